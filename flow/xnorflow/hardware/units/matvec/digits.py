"""A wired unit that has several cycles for a pixel takes its inputs a digit at a time, the highest first.

Its trees are then only as wide as a digit. An accumulator shifts the sum so far up by a digit, and adds the next.
For example, with digits of two bits, a weight of 5 and the input 45, which is 10 11 01:

    5 * 2 = 10,  then  4 * 10 + 5 * 3 = 55,  then  4 * 55 + 5 * 1 = 225

The start value goes in piece by piece too: its top part in the first step, and each further digit in the places that
the shift leaves empty.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xnorflow.hardware.integers import all_ones, ceil_div
from xnorflow.hardware.netlist.bits import ZERO, Bit
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.styles.operands import Numbers
from xnorflow.hardware.units.matvec.tables import chosen


def useful_digits(bits: int) -> list[int]:
    """The numbers of digits in which none is empty: 1, 2, 3, 4 and 8 for eight bits."""
    return sorted({ceil_div(bits, digit_bits) for digit_bits in range(1, bits + 1)})


def present_digits(netlist: Netlist, dims: Dimensions, inputs: Sequence[Numbers], step: Sequence[Bit]) -> list[Numbers]:
    """Of each input, the digit for the step of that number."""
    spare_bits = dims.digits * dims.digit_bits - dims.x.bits
    padded = np.pad(np.array(inputs), ((0, 0), (0, 0), (0, spare_bits)), constant_values=ZERO)
    digits = padded.reshape(-1, dims.digits, dims.digit_bits)
    by_step = [digits[:, place].ravel().tolist() for place in reversed(range(dims.digits))]
    picked = chosen(netlist, by_step, step)

    # Here there are fewer bits than anywhere in the trees, so this is the cheapest place for a stage to end.
    stage = netlist.latest_stage(picked) + 1
    held = [netlist.at(bit, stage) for bit in picked]
    return np.reshape(held, (dims.groups, dims.simd, dims.digit_bits)).tolist()


def starts_by_step(dims: Dimensions, starts: np.ndarray) -> np.ndarray:
    """`starts` [class, 1, pe] as [class, step, pe].

    Only the first step reads more than a digit. The other bits stay as they are then, so that they need no table.
    """
    shifts = dims.digit_bits * np.arange(dims.digits)[::-1, None]
    digit = all_ones(dims.digit_bits)
    return (starts >> shifts[0]) & ~digit | (starts >> shifts) & digit
