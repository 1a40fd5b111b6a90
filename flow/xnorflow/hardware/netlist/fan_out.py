"""Copies the registers that too many cells read.

Nearly all of a slow path on the chip is wire. A net that feeds a thousand LUTs winds across the whole layer, and the
open router does not copy its driver. So each run of neighbouring readers gets a register of its own, with the same
input as the original. For example, an address that feeds 1,152 LUTs comes from 18 registers. No cycle is added.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from xnorflow.hardware.netlist.bits import Bit, Net, bit_of, inverse_if, is_inverted, net_of
from xnorflow.hardware.netlist.cells import Carry, Cell, Lut, Register, Submodule, WideLut
from xnorflow.hardware.netlist.netlist import Netlist


def bound_fan_out(netlist: Netlist) -> None:
    """Afterwards no register has more than the device's `most_loads`, unless they all lie in one submodule."""
    most_loads = netlist.device.most_loads
    # The copies are new readers of the stage before, which may then need copies in its turn.
    while crowded := _crowded_registers(netlist, most_loads):
        _share_out(netlist, crowded, most_loads)


def _loads(cell: Cell) -> Mapping[Net, int]:
    """That it puts on each net that it reads. A DSP may take one net on many of its pins."""
    if isinstance(cell, Submodule):
        return {net: pins * cell.loads for net, pins in Counter(cell.read).items()}
    return dict.fromkeys(cell.read, cell.luts if isinstance(cell, WideLut) else 1)


def _crowded_registers(netlist: Netlist, most_loads: int) -> dict[Net, Register]:
    """By the net that each drives."""
    loads = Counter(net for cell in netlist.cells for net in set(cell.read))
    shared = {net for net, readers in loads.items() if readers > 1}
    for cell in netlist.cells:
        if isinstance(cell, Submodule | WideLut):
            loads.update({net: own - 1 for net, own in _loads(cell).items()})
    registers = (cell for cell in netlist.cells if isinstance(cell, Register))
    return {cell.output: cell for cell in registers if cell.output in shared and loads[cell.output] > most_loads}


def _share_out(netlist: Netlist, crowded: Mapping[Net, Register], most_loads: int) -> None:
    """Cells are made in the order of their lanes, so those that follow each other belong together on the chip."""
    newest_copy = {net: net for net in crowded}
    loads: Counter[Net] = Counter()
    copies = []
    for index, cell in enumerate(netlist.cells):
        if crowded.keys().isdisjoint(cell.read):
            continue
        for net, own in _loads(cell).items():
            if net in crowded and loads[net] and loads[net] + own > most_loads:
                newest_copy[net] = netlist.net_like(net)
                copies.append(crowded[net]._replace(output=newest_copy[net]))
                loads[net] = 0
            loads[net] += own
        netlist.cells[index] = _rewired(cell, newest_copy)
    netlist.cells += copies


def _rewired(cell: Cell, replacements: Mapping[Net, Net]) -> Cell:
    def net(old: Net) -> Net:
        return replacements.get(old, old)

    def bit(old: Bit) -> Bit:
        return inverse_if(is_inverted(old), bit_of(net(net_of(old))))

    match cell:
        case Lut() | WideLut():
            return cell._replace(inputs=tuple(map(net, cell.inputs)))
        case Register():
            return cell._replace(source=net(cell.source), enable=bit(cell.enable))
        case Carry():
            return cell._replace(
                carry_in=bit(cell.carry_in),
                selects=tuple(map(bit, cell.selects)),
                generates=tuple(map(bit, cell.generates)),
            )
        case Submodule():
            return cell._replace(inputs={port: list(map(bit, bits)) for port, bits in cell.inputs.items()})
