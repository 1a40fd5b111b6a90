"""The units of writable layers whose constant kin are shaped by their numbers. docs/writable.md says what is loaded.

A writable matrix needs no unit of its own: `matvec/` reads its tables from ports.
"""
