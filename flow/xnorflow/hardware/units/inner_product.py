"""One PE of a product of two matrices: the netlist that computes what its twin, `xf_inner_product`, does.

In LUTs, a product of two numbers is a one-bit product for each pair of their bits, as in a matvec's stored style. A
sign bit counts negatively, and minus a bit is NOT it, less one. The ones go into the value at which a sum starts.
Two bipolar numbers are one XNOR: if n of 16 pairs agree, their sum is 2n - 16.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from operator import and_
from typing import NamedTuple

from xnorflow.hardware.blocks.product import DSP_CYCLES, DSP_WIDE_PINS
from xnorflow.hardware.netlist.bits import ONE, ZERO, Bit, inverse
from xnorflow.hardware.netlist.count import count_cells
from xnorflow.hardware.netlist.counters import Prices
from xnorflow.hardware.netlist.heap import Heap, compress
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.units.matvec.arithmetic import delay_of, finish
from xnorflow.hardware.units.matvec.styles.stored import BitProduct, count_products, nand, xnor
from xnorflow.network.datatype import DataType
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


class InnerProduct(NamedTuple):
    device: Device
    left: DataType
    right: DataType
    simd: int
    beats: int  # that are added up
    sum_bits: int
    in_dsps: bool
    sharers: int  # about so many of these read the same left operands


class Built(NamedTuple):
    netlist: Netlist
    delay: int
    cost: Cost


class _Number(NamedTuple):
    bits: Sequence[Bit]  # the lowest first
    signed: bool

    def extended(self, width: int) -> list[Bit]:
        fill = self.bits[-1] if self.signed else ZERO
        return [*self.bits, *[fill] * (width - len(self.bits))]


@lru_cache(maxsize=256)
def build(plan: InnerProduct) -> Built:
    netlist = Netlist(plan.device)
    # Both may come from a memory in LUTs, or through a choice of banks.
    lefts = netlist.input("left", plan.simd * plan.left.bits, lut_levels=1)
    rights = netlist.input("right", plan.simd * plan.right.bits, lut_levels=1)
    lefts = netlist.shared(lefts, plan.sharers * (1 if plan.in_dsps else plan.right.bits))
    if plan.left.bipolar and plan.right.bipolar:
        agreements = count_products(netlist, [BitProduct(xnor, *pair) for pair in zip(lefts, rights)])
        heap = agreements.shifted(1)._replace(offset=-plan.simd)
    else:
        multiply = _in_dsps if plan.in_dsps else _in_luts
        heap = multiply(netlist, _numbers(lefts, plan.left), _numbers(rights, plan.right))

    start = [ONE if heap.offset * plan.beats >> column & 1 else ZERO for column in range(plan.sum_bits)]
    prices = Prices.of(plan.device)
    if plan.beats == 1:
        result = compress(netlist, Heap.total([heap, Heap.number(start)]), plan.sum_bits, prices)
    else:
        (first,) = netlist.input("first", 1)
        (step,) = netlist.input("step", 1)
        result = netlist.accumulator(compress(netlist, heap, plan.sum_bits, prices), start, first, step)
    netlist.outputs["result"] = result
    delay = delay_of(netlist)
    finish(netlist, delay)
    return Built(netlist, delay, count_cells(netlist) + Cost(dsp=plan.simd * plan.in_dsps))


def _numbers(bits: Sequence[Bit], datatype: DataType) -> list[_Number]:
    """Beside a wider number, a bipolar one is taken as 11 or 01 in two's complement."""
    if datatype.bipolar:
        return [_Number([ONE, inverse(bit)], signed=True) for bit in bits]
    return [_Number(bits[low : low + datatype.bits], datatype.signed) for low in range(0, len(bits), datatype.bits)]


def _in_luts(netlist: Netlist, lefts: Sequence[_Number], rights: Sequence[_Number]) -> Heap:
    columns: dict[int, list[BitProduct]] = defaultdict(list)
    offset = 0
    for left, right in zip(lefts, rights):
        for left_column, left_bit in enumerate(left.bits):
            for right_column, right_bit in enumerate(right.bits):
                column = left_column + right_column
                negative = _is_sign(left, left_column) != _is_sign(right, right_column)
                columns[column].append(BitProduct(nand if negative else and_, left_bit, right_bit))
                offset -= negative << column
    counts = [count_products(netlist, products).shifted(column) for column, products in columns.items()]
    return Heap.total(counts)._replace(offset=offset)


def _is_sign(number: _Number, column: int) -> bool:
    return number.signed and column == len(number.bits) - 1


def _in_dsps(netlist: Netlist, lefts: Sequence[_Number], rights: Sequence[_Number]) -> Heap:
    """A DSP for each product. The wider operand takes its wider port."""
    ports = netlist.device.family.dsp
    heaps = []
    for pair in zip(lefts, rights):
        narrow, wide = sorted(pair, key=lambda number: len(number.bits) - number.signed)
        product = netlist.submodule(
            "xf_dsp",
            parameters={},
            inputs={"a": wide.extended(DSP_WIDE_PINS), "b": narrow.extended(ports.narrow), "c": [ZERO] * ports.sum},
            output="p",
            width=ports.sum,
            latency=DSP_CYCLES,
            arrival=netlist.delays.registers + netlist.delays.level / 2,  # its wires are long
        )
        *lower, top = product[: len(narrow.bits) + len(wide.bits)]
        top_heap = Heap.number([top]).shifted(len(lower))
        heaps += [Heap.number(lower), top_heap.negated() if narrow.signed or wide.signed else top_heap]
    return Heap.total(heaps)
