"""The arithmetic of one step: each PE's share of its sum, from the products of the matrix-vector unit.

Those count unsigned bits, and leave it to the start values to undo their coding. A start value follows from the
weights, which a streamed unit does not know. But what it undoes is always a multiple of each weight, plus a constant:
with inputs that are raised by 8 to be unsigned, a count is 8 times the sum of the weights too large. So here the
weights of each PE are added up as they come, and that multiple of them goes into its heap.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.integers import address_bits, all_ones
from xnorflow.hardware.netlist.bits import Bit, constant_bits, inverse_if
from xnorflow.hardware.netlist.heap import Heap, compress, compressed
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.netlist.tree_size import tree_size
from xnorflow.hardware.units.matvec.arithmetic import InputCoding, finish, unsigned_inputs
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.matrix import Matrix
from xnorflow.hardware.units.matvec.module import weight_coding
from xnorflow.hardware.units.matvec.products import excess_follows_weights, products_of
from xnorflow.hardware.units.matvec.styles import multiply
from xnorflow.hardware.units.matvec.styles.operands import Operands
from xnorflow.target.cost import Cost


class Shares(NamedTuple):
    netlist: Netlist  # with the ports x, weights and result
    delay: int  # cycles from both operands to the result


def share_bits(dims: Dimensions) -> int:
    """Of one PE's result, which is signed. It is known modulo the sum's own width, which `dims` has."""
    largest_product = max(-dims.x.low, dims.x.high) * max(-dims.weight.low, dims.weight.high)
    return min(1 + (dims.simd * largest_product).bit_length(), dims.sum_bits)


def shares(name: str, dims: Dimensions) -> Shares:
    """For `dims` of a single step, whose inputs lag just as its weights do."""
    netlist = Netlist(dims.device)
    heaps, of_zero = _counts(netlist, name, dims, number=0)
    _, of_one = _counts(Netlist(dims.device), name, dims, number=1)
    width = share_bits(dims)

    is_signed = bool(weight_coding(dims)["W_SIGNED"])
    codes = np.reshape(netlist.inputs["weights"], (dims.pe, dims.simd, -1)).tolist()
    result: list[Bit] = []
    for heap, own_codes in zip(heaps, codes):
        numbers = ([*lower, inverse_if(is_signed, top)] for *lower, top in own_codes)  # steps above the lowest
        heap = Heap.total([heap, _multiple(netlist, dims, Heap.total(map(Heap.number, numbers)), of_one - of_zero)])
        constant = heap.offset + dims.simd * of_zero
        start = Heap.number(constant_bits(constant, width))
        result += compress(netlist, Heap.total([heap, start]), width, dims.prices)

    netlist.outputs["result"] = result
    stage = max(netlist.place(result, accumulating_time(dims)).stage, dims.lag + 1)  # the twin needs one cycle
    return Shares(finish(netlist, stage), delay=stage - dims.lag)


def accumulating_time(dims: Dimensions) -> float:
    """From a share to the register or the memory that takes the new sum."""
    return dims.device.family.delays.chain(dims.sum_bits)


def _counts(netlist: Netlist, name: str, dims: Dimensions, number: int) -> tuple[list[Heap], int]:
    """Each PE's heap, and by how much a lane's product is more than what it adds to that.

    That holds for one weight: that which is so many steps above the lowest. The heaps are the same for all.
    """
    stored = weight_coding(dims)
    lowest = -(1 << (dims.stored_bits - 1)) if stored["W_SIGNED"] else 0
    weight = 2 * number - 1 if stored["W_BIPOLAR"] else lowest + number
    weights = np.full((1, 1, dims.pe, dims.simd), weight)
    heaps, excess = multiply(Operands(netlist, name, dims, unsigned_inputs(netlist, dims), [], weights))
    excess_of_a_lane = (int(excess[0, 0]) + heaps[0].offset) // dims.simd

    coding = InputCoding.of(dims.x)
    heaps = [heap.shifted(address_bits(coding.stride)) for heap in heaps]
    return heaps, coding.lowest * weight - coding.stride * excess_of_a_lane


def _multiple(netlist: Netlist, dims: Dimensions, heap: Heap, factor: int) -> Heap:
    if not factor:
        return Heap()
    number = compressed(netlist, heap, dims.prices)
    size = abs(factor)
    multiple = Heap.total(number.shifted(column) for column in range(size.bit_length()) if size >> column & 1)
    return multiple if factor > 0 else multiple.negated()


def shares_cost(dims: Dimensions, matrix: Matrix) -> Cost:
    """By formulas, for `dims` that hold arrays."""
    products = products_of(dims, matrix)
    adds_weights = excess_follows_weights(dims)
    _, weight_sum_bits = np.frexp(dims.simd * float(all_ones(dims.stored_bits)))
    of_weights = tree_size(dims.prices, dims.stored_bits, dims.simd * dims.stored_bits)
    of_products = tree_size(dims.prices, products.columns, products.bits + adds_weights * weight_sum_bits)

    waiting = weight_sum_bits * np.maximum(0, products.staging.stage - dims.lag)
    weights_cost = of_weights.cost + Cost(ff=of_weights.bit_time / dims.prices.logic_time + waiting)
    trees = of_products.cost + Cost(ff=of_products.bit_time / dims.prices.logic_time)
    trees += weights_cost.only_where(adds_weights)
    without_table = Cost(*(whole - part for whole, part in zip(products.cost, dims.weight_table.cost)))
    return without_table + Cost(ff=products.staging.flip_flops) + trees * dims.pe
