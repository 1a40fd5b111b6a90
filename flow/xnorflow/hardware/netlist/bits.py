"""The bits that flow through a netlist, and the truth tables of functions of them.

A net is a wire, known by its number. A bit is a net or its inverse: twice the net's number, plus one if it is
inverted. So net 7 is bit 14, and NOT net 7 is bit 15. An inverse needs no cell, because the LUT that reads it takes
the inversion into its table. Net 0 is the constant zero, which makes bit 0 false and bit 1 true.

A truth table is an integer of 64 bits: bit r is the output when the LUT's six pins spell r. Python's &, |, ^ and ~
work on all 64 rows at once, so a function is written as if on single bits. Given the tables of the pins,
`lambda a, b: [a ^ b, a & b]` returns the two tables of a half adder.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xnorflow.hardware.integers import Whole

Net = int
Bit = int
ZERO = 0
ONE = 1

TruthTable = int
Function = Callable[..., Sequence[TruthTable]]  # takes a table for each input, and gives one for each output

LUT_PINS = 6
SHARED_PINS = 5  # two functions of this many inputs fit in one LUT
TABLE_ROWS = 1 << LUT_PINS
ALWAYS = (1 << TABLE_ROWS) - 1
LOW_HALF = (1 << TABLE_ROWS // 2) - 1  # the rows in which the sixth pin is low


def _table_of_pin(pin: int) -> TruthTable:
    return sum(1 << row for row in range(TABLE_ROWS) if row & (1 << pin))


PINS = tuple(_table_of_pin(pin) for pin in range(LUT_PINS))


def bit_of(net: Net) -> Bit:
    return 2 * net


def net_of(bit: Bit) -> Net:
    return bit >> 1


def is_inverted(bit: Bit) -> bool:
    return bit & 1 == 1


def is_constant(bit: Bit) -> bool:
    return bit <= ONE


def inverse(bit: Bit) -> Bit:
    return bit ^ 1


def inverse_if(condition: bool, bit: Bit) -> Bit:
    return bit ^ 1 if condition else bit


def constant_bits(value: int, width: int) -> list[Bit]:
    """Of a number in two's complement, the lowest first."""
    return [ONE if value >> column & 1 else ZERO for column in range(width)]


def majority(a: Whole, b: Whole, c: Whole) -> Whole:
    """Of truth tables: the carry of a full adder."""
    return (a & b) | (c & (a | b))


def tabulate(bits: Sequence[Bit], function: Function) -> tuple[list[Net], list[TruthTable]]:
    """The distinct nets among the bits, which take a LUT's pins in that order, and the function's tables over them."""
    pins: dict[Net, TruthTable] = {}
    operands = []
    for bit in bits:
        net = net_of(bit)
        table = pins.setdefault(net, PINS[len(pins) % LUT_PINS]) if net else 0
        operands.append(~table if is_inverted(bit) else table)
    assert len(pins) <= LUT_PINS, "a LUT has six pins"
    return list(pins), [table & ALWAYS for table in function(*operands)]
