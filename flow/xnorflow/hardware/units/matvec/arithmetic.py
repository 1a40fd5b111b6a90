"""The netlist that computes what its twin, `xf_dot_product`, does: products, trees, accumulators and thresholds.

It counts only unsigned bits. All that is constant goes into the value at which a sum starts: the signs of the inputs,
the excess of a style, the correction for padding, and the threshold.

For example, bipolar inputs against eight bipolar weights, with a threshold of 2. If n of the XNORs are set, the sum is
2n - 8, which reaches 2 when n is 5 or more. So the count starts at 8 - 5, and its bit worth 8 is the result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from xnorflow.hardware.integers import address_bits
from xnorflow.hardware.netlist.bits import Bit, inverse, is_constant
from xnorflow.hardware.netlist.fan_out import bound_fan_out
from xnorflow.hardware.netlist.heap import Heap, compress
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.units.matvec.digits import present_digits, starts_by_step
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.fed_starts import Arithmetic, fed_start_values, loaded_starts, start_bits
from xnorflow.hardware.units.matvec.starts import start_values
from xnorflow.hardware.units.matvec.styles import multiply
from xnorflow.hardware.units.matvec.styles.operands import Numbers, Operands
from xnorflow.network.datatype import DataType

_AnyNetlist = TypeVar("_AnyNetlist", bound=Netlist)


class InputCoding(NamedTuple):
    """An input is `lowest + stride * u`. The unsigned u is its code, with any sign bit inverted."""

    lowest: int
    stride: int

    @staticmethod
    def of(datatype: DataType) -> InputCoding:
        if datatype.bipolar:
            return InputCoding(lowest=-1, stride=2)
        return InputCoding(lowest=-(1 << (datatype.bits - 1)) if datatype.signed else 0, stride=1)

    def unsigned(self, value: int) -> int:
        return (value - self.lowest) // self.stride


def arithmetic(name: str, dims: Dimensions, weights: np.ndarray, starts: np.ndarray) -> Arithmetic:
    """For weights [row, beat, pe, lane] and start values [class, row, pe]. Its results come as early as they can."""
    netlist = Arithmetic(dims.device)
    inputs = unsigned_inputs(netlist, dims)
    address = netlist.input("address", address_bits(dims.depth))
    row = address if dims.beats == 1 else netlist.input("row", address_bits(dims.rows))
    start_address = row + netlist.input("pixel_class", address_bits(dims.classes))

    if dims.digits > 1:
        inputs = present_digits(netlist, dims, inputs, address)
    heaps, excess = multiply(Operands(netlist, name, dims, inputs, address, weights))

    # With `count` for what a heap's bits add up to over a row, the layer's sum is `constants + stride * count`.
    coding = InputCoding.of(dims.x)
    over_products = coding.stride * excess - coding.lowest * _row_sums(weights)
    constants = starts - over_products
    if dims.threshold:
        width, constants = _comparing_starts(dims, weights, excess, constants)
        dims = dims._replace(sum_bits=width)
    elif coding.stride == 2:
        heaps = [heap.shifted(1) for heap in heaps]

    if dims.digits > 1:
        constants = starts_by_step(dims, constants)
    if loaded_starts(dims):
        read_starts = partial(fed_start_values, netlist, dims, weights, over_products, constants)
    else:
        read_starts = partial(start_values, netlist, name, dims.for_starts, start_address, constants)
    if dims.steps_of_a_sum == 1:
        # With no accumulator, the start value is just more bits for the tree.
        values = read_starts(_earliest_stage(netlist, heaps))
        heaps = [Heap.total([heap, Heap.number(start)]) for heap, start in zip(heaps, values)]
    sums = [compress(netlist, heap, dims.sum_bits, dims.prices) for heap in heaps]
    if dims.steps_of_a_sum > 1:
        sums = _accumulated(netlist, sums, read_starts, shift=dims.digit_bits if dims.digits > 1 else 0)
    netlist.outputs["result"] = [bit for bits in sums for bit in bits[-dims.out_bits :]]
    return netlist


def delay_of(netlist: Netlist) -> int:
    """The first stage in which every result can be written to the queue behind it."""
    return netlist.place(netlist.outputs["result"], netlist.delays.level).stage


def finish(netlist: _AnyNetlist, delay: int) -> _AnyNetlist:
    """The netlist with every result in that stage, nothing that no result needs, and no crowded register."""
    assert delay_of(netlist) <= delay, "the unit has promised too few stages"
    netlist.outputs["result"] = [netlist.at(bit, delay) for bit in netlist.outputs["result"]]
    netlist.prune()
    bound_fan_out(netlist)
    return netlist


def _accumulated(
    netlist: Netlist, addends: list[list[Bit]], read_starts: Callable[[int], list[list[Bit]]], shift: int
) -> list[list[Bit]]:
    all_bits = [bit for addend in addends for bit in addend]
    stage = netlist.place(all_bits, netlist.delays.chain(len(addends[0]))).stage
    stage = max(1, stage)  # `step` comes too late in its own cycle
    controls = netlist.input("first", 1) + netlist.input("step", 1)
    first, step = netlist.shared([netlist.at(bit, stage) for bit in controls], loads=len(all_bits))
    starts = read_starts(stage)
    return [netlist.accumulator(addend, start, first, step, shift) for addend, start in zip(addends, starts)]


def unsigned_inputs(netlist: Netlist, dims: Dimensions) -> list[Numbers]:
    """Adds the port `x`, and gives each group's lanes."""
    bits = netlist.input("x", dims.input_bits, stage=dims.lag, lut_levels=dims.input_levels)
    if dims.x.signed:
        signs = slice(dims.x.bits - 1, None, dims.x.bits)
        bits[signs] = map(inverse, bits[signs])
    return np.reshape(bits, (dims.groups, dims.simd, dims.x.bits)).tolist()


def _row_sums(weights: np.ndarray) -> np.ndarray:
    """[row, pe]"""
    return weights.sum(axis=(1, 3), dtype=np.int64)


def _comparing_starts(
    dims: Dimensions, weights: np.ndarray, excess: np.ndarray, constants: np.ndarray
) -> tuple[int, np.ndarray]:
    """The width of a count, and its start values, such that its top bit says whether the sum is 0 or more."""
    x = dims.x
    coding = InputCoding.of(x)
    low = coding.unsigned(x.low)
    high = coding.unsigned(x.high)
    positive = _row_sums(np.maximum(weights, 0))
    negative = _row_sums(np.minimum(weights, 0))
    least = excess + positive * low + negative * high
    most = excess + positive * high + negative * low

    # The count from which the sum is not negative. One that lies out of reach moves to the edge, and saves bits.
    thresholds = np.clip(-(constants // coding.stride), least, most + 1)
    reach = int(np.maximum(thresholds - least, most + 1 - thresholds).max())
    top_column = start_bits(dims) - 1 if dims.writable else address_bits(reach)
    return top_column + 1, (1 << top_column) - thresholds


def _earliest_stage(netlist: Netlist, heaps: Sequence[Heap]) -> int:
    bits: list[Bit] = [bit for heap in heaps for _, bit in heap.bits if not is_constant(bit)]
    return min((netlist.time(bit).stage for bit in bits), default=0)
