"""What a design costs on a board, and whether it fits.

A design fits when its slices do, and it needs as many as the most of three counts: its LUT sites, its flip-flops and
its carry cells. So each count has a limit of its own, and the search need only add costs and compare them with `room`.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from xnorflow.design.crowding import Crowding
from xnorflow.design.graph import Design
from xnorflow.design.shell import shell_cost
from xnorflow.target.boards import Board
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

NOTHING = Cost()
NAMES = {"lut": "LUTs", "ff": "flip-flops", "bram18": "BRAM18", "uram": "URAM", "dsp": "DSPs"}

_USABLE_LOGIC = 0.85  # no placer fills every slice, and the estimate may be low
_USABLE_BLOCKS = 0.95
_LUTS_SAVED_BY_PACKING = 56  # for each DSP; the first release took from that to 150 more in ResNet-8
_NEARLY_ALL = 0.8  # of the room for block RAM

# Flip-flops with the same enable and reset are a control set. `benchmarks.cost_model --each` counts those of units.
CONTROL_SETS_PER_UNIT = 7
_CONTROL_SETS_PER_PORT = 20  # in the shell


@cache
def rates(board: Board, device: Device) -> Cost:
    """The price of one of each resource: its share of the board. One that the board lacks counts as all of it."""
    resources = board.resources
    return Cost(
        lut=1 / resources.lut,
        ff=device.luts_per_flip_flop / resources.lut,
        carry=device.luts_per_carry / resources.lut,
        idle_lut=1 / resources.lut,
        bram18=1 / max(resources.bram18, 1),
        uram=1 / max(resources.uram, 1),
        dsp=1 / max(resources.dsp, 1),
    )


def price(cost: Cost, board: Board, device: Device) -> float:
    """The sum of the shares of the board's logic, block RAM, URAM and DSPs."""
    return sum(amount * rate for amount, rate in zip(cost, rates(board, device)))


def crowding(cost: Cost, board: Board) -> float:
    return float(Crowding(board).charge(cost.sites()))


def burden(cost: Cost, board: Board, device: Device) -> float:
    """What the optimiser makes least."""
    return price(cost, board, device) + crowding(cost, board)


class _Limit(NamedTuple):
    most: int
    text: str  # as a refusal names it


@cache
def _limits(board: Board) -> dict[str, _Limit]:
    """By resource: what can be used of the board, or the cap if that is lower."""
    resources = board.resources
    usable = {
        "slices": (board.slices, _USABLE_LOGIC),
        "lut": (resources.lut, _USABLE_LOGIC),
        "ff": (resources.ff, _USABLE_LOGIC),
        "memory_lut": (board.memory_luts, _USABLE_LOGIC),
        "bram18": (resources.bram18, _USABLE_BLOCKS),
        "uram": (resources.uram, _USABLE_BLOCKS),
        "dsp": (resources.dsp, _USABLE_BLOCKS),
    }
    limits = {}
    for resource, (all_of, share) in usable.items():
        most = _usable(all_of, share)
        limits[resource] = _Limit(most, f"the {most:,} that can be used ({share:.0%} of {all_of:,})")
    for resource, most in board.allowed.items():
        if most < limits[resource].most:
            limits[resource] = _Limit(most, f"the {most:,} that --cap allows")
    return limits


@cache
def room(board: Board) -> Cost:
    """What the `sites` of a design may come to."""
    most = {resource: limit.most for resource, limit in _limits(board).items()}
    slices = most.pop("slices")
    return Cost(**most)._replace(
        lut=min(most["lut"], slices * board.fabric.slice.luts),
        ff=min(most["ff"], slices * board.fabric.slice.flip_flops),
        carry=slices,
    )


def buffer_cost(design: Design, bare: Design) -> Cost:
    """What its FIFOs and larger stores add to `bare`, the same design without them."""
    return Cost(*(total - own for total, own in zip(core_sites(design), core_sites(bare))))


def with_shell(design: Design, board: Board) -> Cost:
    return Cost(*map(round, design.cost)) + shell_cost(design, board)


def unit_sites(design: Design, cost: Cost, units: int = 1) -> Cost:
    """The places on the chip that so many of the design's units take, if together they cost that."""
    return design.device.family.slice.sites(cost, control_sets=units * CONTROL_SETS_PER_UNIT)


def core_sites(design: Design) -> Cost:
    return unit_sites(design, design.cost, len(design.instances))


def shell_sites(design: Design, board: Board) -> Cost:
    ports = sum(map(len, design.every_port())) + len(design.streamed_ports)
    return board.fabric.slice.sites(shell_cost(design, board), control_sets=ports * _CONTROL_SETS_PER_PORT)


def sites(design: Design, board: Board) -> Cost:
    """The places that the core and the shell take."""
    return Cost(*map(round, core_sites(design) + shell_sites(design, board)))


def share_of_slices(design: Design, board: Board) -> float:
    """The least that the core and the shell take."""
    return board.fabric.slice.fewest(sites(design, board)) / max(board.slices, 1)


def within(taken: Cost, board: Board) -> bool:
    """Whether the board has room for these sites."""
    return all(amount <= most for amount, most in zip(taken, room(board)))


def fits(design: Design, board: Board, besides: Cost = NOTHING) -> bool:
    return within(sites(design, board) + besides.sites(), board)


def fits_only_by_packing(taken: Cost, board: Board) -> bool:
    """Whether these sites fit, but use up the block RAM, and would use up the LUTs if DSPs were not packed and chained.

    A design that an earlier release built with constant weights must keep its ports. One that is this full it refused,
    so there the weights are free to go to UltraRAM, which leaves a chip that is far easier to route.
    """
    unpacked = taken + Cost(lut=taken.dsp * _LUTS_SAVED_BY_PACKING)
    whole = room(board.capped(()))
    return within(taken, board) and taken.bram18 > _NEARLY_ALL * whole.bram18 and unpacked.lut > whole.lut


def shortage(design: Design, board: Board) -> str | None:
    """Which resources are short, and by how much; None if the design fits."""
    taken = sites(design, board)
    limits = _limits(board)
    one_slice = board.fabric.slice
    needs = one_slice.needs(taken)
    cause = max(needs, key=needs.__getitem__)

    slices = limits["slices"].most
    short = _too_many(f"slices for its {cause}", needs[cause], limits["slices"])
    # These are named only where they run out before the slices do: by a cap, or by a board file with few flip-flops.
    if limits["lut"].most < slices * one_slice.luts:
        short += _too_many("LUTs, with those that carry chains take", taken.lut, limits["lut"])
    if limits["ff"].most < slices * one_slice.flip_flops:
        short += _too_many(NAMES["ff"], taken.ff, limits["ff"])
    short += _too_many("LUTs as memory", taken.memory_lut, limits["memory_lut"])
    for resource in ("bram18", "uram", "dsp"):
        short += _too_many(NAMES[resource], getattr(taken, resource), limits[resource])
    if not short:
        return None
    return f"The design does not fit the {board.title}: with the shell it needs {'; and '.join(short)}."


def _too_many(name: str, amount: float, limit: _Limit) -> list[str]:
    if amount <= limit.most:
        return []
    return [f"{amount:,} {name}, {amount - limit.most:,} more than {limit.text}"]


def _usable(amount: float, share: float) -> int:
    """The small addition keeps a whole number from being rounded down to the one below."""
    return int(amount * share + 1e-9)
