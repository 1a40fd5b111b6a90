"""One step's products of unsigned inputs and weights, as a heap of bits for each PE, in five styles."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.integers import all_ones
from xnorflow.hardware.netlist.heap import Heap
from xnorflow.hardware.units.matvec.styles.dsp import dsp_heaps
from xnorflow.hardware.units.matvec.styles.merged import merged_heaps
from xnorflow.hardware.units.matvec.styles.operands import Operands
from xnorflow.hardware.units.matvec.styles.paired import differing_pairs, paired_heaps
from xnorflow.hardware.units.matvec.styles.stored import stored_heaps
from xnorflow.hardware.units.matvec.styles.wired import wired_heaps

_STYLES = {
    "stored": stored_heaps,
    "merged": merged_heaps,
    "paired": paired_heaps,
    "wired": wired_heaps,
    "dsp": dsp_heaps,
}


class ProductHeaps(NamedTuple):
    """Over a row's beats, the bits of a heap add up to its products plus a constant, the excess.

    The sum's start value takes the excess away again, so it costs nothing.
    """

    heaps: list[Heap]  # for each PE
    excess: np.ndarray  # [row, pe]


def multiply(operands: Operands) -> ProductHeaps:
    dims = operands.dims
    heaps = _STYLES[dims.style](operands)

    excess = np.zeros((dims.rows, dims.pe), np.int64)
    worth_of_digits = sum(1 << (dims.digit_bits * place) for place in range(dims.digits))
    excess -= dims.beats * worth_of_digits * np.array([heap.offset for heap in heaps])
    if dims.weight.bipolar and dims.style in ("merged", "paired", "stored"):
        # These multiply by XNOR. With a weight of -1 that gives 1 - bit, not -bit, for each bit of the input.
        negative_weights = (operands.weights < 0).sum(axis=(1, 3))
        excess += negative_weights * all_ones(dims.x.bits)
    if dims.style == "dsp" and dims.packing.centred:
        excess -= operands.weights.sum(axis=(1, 3), dtype=np.int64) << (dims.x.bits - 1)
    if dims.style == "paired":
        excess -= differing_pairs(operands.weights) * all_ones(dims.x.bits)
    return ProductHeaps(heaps, excess)
