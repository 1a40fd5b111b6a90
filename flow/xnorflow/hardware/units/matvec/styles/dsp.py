"""The DSP style: one input is multiplied by the weights of several PEs at once.

The weights lie side by side on the DSP's wide port, far enough apart that their products cannot touch. With inputs
and weights of four bits, three fit:

    (w0 + (w1 << 8) + (w2 << 16)) * x  =  w0 x + (w1 x << 8) + (w2 x << 16)

and each product is a field of eight bits. A negative product would borrow from its neighbour, so signed weights are
first raised to be unsigned: by 8, for four bits. Every sum is then 8 times the sum of the inputs too large. That sum
is made once for all PEs, and taken away in each heap.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xnorflow.hardware.netlist.bits import ZERO, Bit
from xnorflow.hardware.netlist.heap import Heap
from xnorflow.hardware.units.matvec.dimensions import DSP_CYCLES
from xnorflow.hardware.units.matvec.styles.operands import Numbers, Operands
from xnorflow.target.cost import Cost


def dsp_heaps(operands: Operands) -> list[Heap]:
    dims = operands.dims
    signed = dims.weight.low < 0
    sign_column = dims.stored_bits - 1
    raised_by = 1 << sign_column if signed else 0
    groups = operands.shared_inputs()
    weights = operands.read_weights(operands.weights.astype(np.int64) + raised_by, groups, lut_levels=1)

    heaps = []
    for group, inputs in enumerate(groups):
        correction = Heap()
        if signed:
            sum_of_inputs = operands.for_all_pes(Heap.total(map(Heap.number, inputs)))
            correction = sum_of_inputs.negated().shifted(sign_column)
        own = weights[group * dims.group_pe : (group + 1) * dims.group_pe]
        for start in range(0, len(own), dims.products_in_a_dsp):
            together = own[start : start + dims.products_in_a_dsp]
            by_lane = [_multiply(operands, number, lane_weights) for number, *lane_weights in zip(inputs, *together)]
            for products in zip(*by_lane):
                heaps.append(Heap.total([*map(Heap.number, products), correction]))
    return heaps


def _multiply(operands: Operands, number: Sequence[Bit], weights: Numbers) -> Numbers:
    """One DSP, and the product of the number with each of the weights."""
    netlist = operands.netlist
    dsp = operands.dims.device.family.dsp
    field_bits = len(number) + operands.dims.stored_bits
    packed = [bit for weight in weights[:-1] for bit in _extended(weight, field_bits)]
    packed += weights[-1]
    product = netlist.submodule(
        "xf_dsp",
        parameters={},
        inputs={"a": _extended(packed, 27), "b": _extended(number, dsp.narrow), "c": _extended([], dsp.sum)},
        output="p",
        width=dsp.sum,
        latency=DSP_CYCLES,
        arrival=netlist.delays.registers + netlist.delays.level / 2,  # its wires are long
        cost=Cost(dsp=1),
    )
    return [product[low : low + field_bits] for low in range(0, field_bits * len(weights), field_bits)]


def _extended(bits: Sequence[Bit], width: int) -> list[Bit]:
    return [*bits, *[ZERO] * (width - len(bits))]
