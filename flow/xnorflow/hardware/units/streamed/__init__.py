"""The matrix-vector unit whose weights come from the board's memory. docs/streaming.md says how it works.

`sweep` is the order in which the map is read, and `shares` the arithmetic of one step, which is the matvec's own.
`unit` joins them, `module` writes its SystemVerilog, and `offers` picks the foldings that are worth considering.
"""
