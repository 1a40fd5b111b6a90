"""The DSP style: chains of DSPs, each of which makes several products. `packing` says where their bits lie.

Each DSP of a chain works a cycle after the one before, whose result it adds. So its operands come a cycle later too.
The inputs wait in registers, which all outputs share. A table in LUTs is read in parts, each at its own time.

Signed weights cannot simply lie side by side. The code of -3 in four bits is 13, which is 16 too much. So the DSP's
pre-adder subtracts each weight's sign bit from the place just above that weight.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from xnorflow.hardware.blocks.product import DSP_CYCLES, DSP_WIDE_PINS
from xnorflow.hardware.netlist.bits import ZERO, Bit, constant_bits, inverse, is_inverted
from xnorflow.hardware.netlist.heap import Heap
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.packing import Field, Packing
from xnorflow.hardware.units.matvec.styles.operands import Numbers, Operands
from xnorflow.target.cost import Cost

_PINS_OF_A_WEIGHT_BIT = 2  # a sign also goes to the pre-adder


class _Link(NamedTuple):
    """The operands of one DSP."""

    inputs: Numbers
    weights: Numbers  # in the order of the packing's places


def dsp_heaps(operands: Operands) -> list[Heap]:
    dims = operands.dims
    netlist = operands.netlist
    grid = dims.dsp_grid
    packing = dims.packing
    groups = [[_as_packed(netlist, packing, number, grid.columns) for number in group] for group in operands.inputs]
    lanes_of_links = [range(start, min(start + grid.lanes, dims.simd)) for start in range(0, dims.simd, grid.lanes)]
    lateness = [lane // grid.lanes % grid.length for lane in range(dims.simd)]
    weights = _upright(netlist, operands.read_staggered_weights(groups, lateness, _PINS_OF_A_WEIGHT_BIT))

    heaps = []
    for group, inputs in enumerate(groups):
        of_group = weights[group * dims.group_pe : (group + 1) * dims.group_pe]
        for start in range(0, dims.group_pe, grid.outputs):
            of_column = of_group[start : start + grid.outputs]
            links = [
                _Link([inputs[lane] for lane in lanes], [own[lane] for own in of_column for lane in lanes])
                for lanes in lanes_of_links
            ]
            chains = [
                _chain(netlist, dims, packing, links[first : first + grid.length])
                for first in range(0, len(links), grid.length)
            ]
            heaps += [Heap.total(parts) for parts in zip(*chains)][: len(of_column)]
    return heaps


def subtracts(dims: Dimensions, weights_in_a_dsp: int) -> bool:
    """Whether the pre-adder is used, which takes a cycle."""
    return dims.weight.low < 0 and weights_in_a_dsp > 1


def _as_packed(netlist: Netlist, packing: Packing, number: Sequence[Bit], columns: int) -> list[Bit]:
    """An unsigned input, centred if need be, and ready for the DSPs of every column."""
    *lower, top = number
    bits = [*lower, inverse(top) if packing.centred else top]
    return netlist.shared([netlist.plain(bit) for bit in bits], columns)


def _upright(netlist: Netlist, weights: list[Numbers]) -> list[Numbers]:
    """A table in LUTs stores opposite columns once, but a DSP cannot invert. One inverter may serve hundreds."""
    inverted = Counter(bit for own in weights for number in own for bit in number if is_inverted(bit))
    made = {
        bit: netlist.shared([netlist.plain(bit)], _PINS_OF_A_WEIGHT_BIT * uses)[0] for bit, uses in inverted.items()
    }
    return [[[made.get(bit, bit) for bit in number] for number in own] for own in weights]


def _chain(netlist: Netlist, dims: Dimensions, packing: Packing, links: Sequence[_Link]) -> list[Heap]:
    """For each output of the DSPs, the sum of its products."""
    ports = dims.device.family.dsp
    subtracting = subtracts(dims, len(packing.weight_places))
    stage = max(_first_stage(netlist, link) - position for position, link in enumerate(links))
    parts: list[list[Heap]] = [[] for _ in packing.fields]

    total = [ZERO] * ports.sum
    for field in packing.fields:
        total[field.low : field.low + field.bits] = constant_bits(field.base, field.bits)
    for position, link in enumerate(links):
        begins_a_run = position % packing.run == 0
        ends_a_run = (position + 1) % packing.run == 0 or position + 1 == len(links)
        if position and begins_a_run:
            for field, own in zip(packing.fields, parts):
                own.append(_cut(total, field))
        pins = _wide_pins(dims, packing, link.weights) | {"b": _narrow_pins(dims, packing, link.inputs)}
        total = netlist.submodule(
            "xf_dsp_cell",
            parameters={"SUBTRACTS": subtracting, "FROM_CASCADE": not begins_a_run, "TO_CASCADE": not ends_a_run},
            inputs={port: [netlist.at(bit, stage + position) for bit in bits] for port, bits in pins.items()},
            last_inputs={"c": total},
            output="p",
            width=ports.sum,
            latency=DSP_CYCLES + subtracting,
            arrival=netlist.delays.registers + netlist.delays.level / 2,  # its wires are long
            cost=Cost(dsp=1),
        )

    sums = []
    for field, own in zip(packing.fields, parts):
        if field.output is not None:
            last = Heap.number(total[field.low : field.low + field.bits])._replace(offset=-field.base)
            heap = Heap.total([*own, last])
            sums.append(heap._replace(most=min(heap.most, len(links) * field.adds.most - heap.offset)))
    if packing.sign_apart and len(links[0].weights) == len(sums):
        sums[-1] = Heap.total([sums[-1], *(_product_of_the_sign(netlist, packing, link) for link in links)])
    return sums


def _first_stage(netlist: Netlist, link: _Link) -> int:
    """In which a DSP could take these operands."""
    bits = [bit for number in (*link.inputs, *link.weights) for bit in number]
    return netlist.place(bits, netlist.delays.level).stage


def _cut(total: list[Bit], field: Field) -> Heap:
    """Puts the base in the place of the field's top bits, and gives what that takes away."""
    if field.kept == field.bits:
        return Heap()
    top = slice(field.low + field.kept, field.low + field.bits)
    taken = Heap.number(total[top]).shifted(field.kept)
    total[top] = constant_bits(field.base >> field.kept, field.bits - field.kept)
    return taken._replace(offset=-field.base)


def _wide_pins(dims: Dimensions, packing: Packing, weights: Numbers) -> dict[str, list[Bit]]:
    """A DSP that is not full has no weight in its last places."""
    joined = [ZERO] * DSP_WIDE_PINS
    signs = [ZERO] * DSP_WIDE_PINS
    for place, bits in zip(packing.weight_places, weights):
        *lower, top = bits
        if dims.weight.low >= 0:
            joined[place : place + len(bits)] = bits
        elif place < max(packing.weight_places):
            joined[place : place + len(bits)] = bits
            signs[place + len(bits)] = top
        else:
            extension = ZERO if packing.sign_apart else top
            joined[place:] = lower + [extension] * (DSP_WIDE_PINS - place - len(lower))
    return {"a": joined, "less": signs}


def _narrow_pins(dims: Dimensions, packing: Packing, inputs: Numbers) -> list[Bit]:
    joined = [ZERO] * dims.device.family.dsp.narrow
    for place, bits in zip(packing.input_places, inputs):
        joined[place : place + len(bits)] = bits
    return joined


def _product_of_the_sign(netlist: Netlist, packing: Packing, link: _Link) -> Heap:
    """The input times the highest weight's sign bit, which counts negatively."""
    (number,) = link.inputs
    *lower_weight, sign = link.weights[-1]
    products: list[Bit] = []
    for start in range(0, len(number), 2):
        products += netlist.luts([sign, *number[start : start + 2]], lambda gate, *bits: [gate & bit for bit in bits])
    *lower, top = products
    of_top = Heap.number([top]).shifted(len(lower))
    heap = Heap.total([Heap.number(lower).negated(), of_top if packing.centred else of_top.negated()])
    return heap.shifted(len(lower_weight))
