"""Moves FIFOs, rows and pages from block RAM to UltraRAM, in a finished design. No timing changes, and no port."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from xnorflow.design import fit
from xnorflow.design.graph import Design
from xnorflow.design.overrides import WITH_LARGE_STORES, Overrides
from xnorflow.errors import InputError
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units import units_for
from xnorflow.network.graph import Network
from xnorflow.target.boards import Board
from xnorflow.target.device import Device

_BLOCKS_IN_A_CELL = 16  # BRAM18, by their bits
_WORTH_MOVING = 8  # BRAM18; a smaller store would leave most of its cells empty


def with_ultra_stores(design: Design, board: Board, overrides: Overrides) -> Design:
    """Those move that a folding file asks for, and then as few more as the board's block RAM makes necessary.

    The design's own folding file names the layers that have moved, but no FIFO. So the FIFOs are chosen anew once the
    layers are settled, just as they will be when that file is read.
    """
    asked = _moved(design, overrides.in_ultra_ram)
    moves = _moves(asked, overrides)
    fifos = {instance.name for instance in design.instances if isinstance(instance.unit, Fifo)}
    settled = _moved(asked, _needed(asked, board, moves) - fifos)
    return _moved(settled, _needed(settled, board, {name: moves[name] for name in moves if name in fifos}))


def board_with_room_for_stores(
    network: Network, board: Board, device: Device, cycles: int, overrides: Overrides
) -> Board:
    """The board as it looks to an optimiser that counts all stores as block RAM: it has more by those that can move."""
    freed = 0.0
    for layer in network.layers:
        fixed = overrides.layers.get(layer.name, {})
        is_asked = layer.name in overrides.in_ultra_ram
        if layer.kind in WITH_LARGE_STORES and (is_asked or "memory" not in fixed):
            try:
                units = units_for(layer, cycles, device, {**fixed, "memory": "block"})
            except InputError:  # its folding asks for a style that has no such store
                continue
            blocks = min((unit.cost.bram18 for unit in units), default=0)
            freed += blocks if is_asked or blocks >= _WORTH_MOVING else 0
    resources = board.resources
    more = min(round(freed), _BLOCKS_IN_A_CELL * resources.uram)
    return replace(board, resources=resources._replace(bram18=resources.bram18 + more)) if more else board


def _moves(design: Design, overrides: Overrides) -> dict[str, Unit]:
    """By name, each unit that may move, as it would then be."""
    return {
        instance.name: moved
        for instance in design.instances
        if "memory" not in overrides.layers.get(instance.name, {}) and (moved := instance.unit.in_ultra_ram())
    }


def _needed(design: Design, board: Board, moves: Mapping[str, Unit]) -> set[str]:
    """First those that free the most block RAM for each UltraRAM."""
    freed = {x.name: x.unit.cost.bram18 - moves[x.name].cost.bram18 for x in design.instances if x.name in moves}
    room = fit.room(board)
    lacking = design.cost.bram18 - room.bram18
    free_cells = room.uram - design.cost.uram
    chosen = set()
    for name in sorted(filter(freed.get, freed), key=lambda name: moves[name].cost.uram / freed[name]):
        if lacking > 0 and moves[name].cost.uram <= free_cells:
            chosen.add(name)
            lacking -= freed[name]
            free_cells -= moves[name].cost.uram
    return chosen


def _moved(design: Design, names: Collection[str]) -> Design:
    if not names:
        return design
    instances = (replace(x, unit=x.unit.in_ultra_ram() or x.unit) if x.name in names else x for x in design.instances)
    return replace(design, instances=tuple(instances))
