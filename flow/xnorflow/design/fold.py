"""From a network and a target to a design."""

from __future__ import annotations

import dataclasses
import math
from functools import cache, partial
from itertools import islice

import numpy as np

from xnorflow.design import fit
from xnorflow.design.buffers import buffered
from xnorflow.design.graph import Design
from xnorflow.design.lean import leaner
from xnorflow.design.menu import total_cost
from xnorflow.design.optimiser import Optimiser
from xnorflow.design.overrides import NO_OVERRIDES, Overrides
from xnorflow.design.reach import CARRYING_WEIGHTS, least_streamed_cycles, out_of_reach, reaches, too_slow
from xnorflow.design.rivals import effort, finish
from xnorflow.design.search import least_budget
from xnorflow.design.shell import board_cycles
from xnorflow.design.stream_choice import may_stream, ways_to_stream
from xnorflow.design.target import NO_LIMIT, NO_TARGET, Target
from xnorflow.design.ultra_stores import board_with_room_for_stores, with_ultra_stores
from xnorflow.errors import InputError
from xnorflow.hardware.blocks.ram import ULTRA_CELL
from xnorflow.network.graph import Network
from xnorflow.network.layers import MatVec
from xnorflow.target.boards import Board
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_DEFAULT_PRICE = 2  # times that of the cheapest design
_PRECISION = 0.02  # of the search for the fastest design, in cycles
_FIRST_STEP = 0.06  # by which that search slows down from what the layers allow; each further step is twice as large
_QUICK = 150_000  # the effort up to which buffers are sized in a design that is only compared with
_FAR_TOO_LARGE = 1.5  # times the board's room, by the formulas; no count of the netlists comes out so much lower
_TRIES_TO_STREAM = 6  # designs that are folded in full, each with one more matrix streamed
_BRAM18_BITS = 18 << 10
_CURVE_POINTS = 10
_CURVE_PRICE = 4  # a little past the board's edge; beyond that, designs are of no use and take long to price


def fold_to_fit(
    network: Network, board: Board, clock_mhz: float, target: Target = NO_TARGET, overrides: Overrides = NO_OVERRIDES
) -> tuple[Design, Overrides]:
    """As `fold`, but with FIFOs and rows in UltraRAM, then weights there, and then weights streamed, until it fits.

    The last two give the core more ports, so a design that fits without is always preferred. The overrides that come
    back say which it was.
    """
    on_chip = cache(partial(_on_chip, network, board, clock_mhz, target, overrides))
    if not may_stream(network, overrides):
        return on_chip()
    device = Device.of(board, clock_mhz)
    loading = dataclasses.replace(overrides, may_load=board.resources.uram > 0)
    if not _are_layers_far_too_large(network, board, device, target, loading):
        design, chosen = on_chip()
        if fit.fits(design := design.counted(), board):
            return design, chosen
    return with_streamed_weights(network, board, device, target, loading) or on_chip()


def with_streamed_weights(
    network: Network, board: Board, device: Device, target: Target, overrides: Overrides
) -> tuple[Design, Overrides] | None:
    """The design that fits with the fewest matrices streamed, if there is one."""
    for streaming in islice(ways_to_stream(network, board, device, target, overrides), _TRIES_TO_STREAM):
        try:
            design = fold(network, board, device.clock_mhz, target, streaming).counted()
        except InputError:  # the memory port cannot carry them at this rate
            return None
        if streaming.may_load:
            design = with_ultra_stores(design, board, streaming)
        if fit.fits(design, board):
            return design, streaming
    return None


def _are_layers_far_too_large(
    network: Network, board: Board, device: Device, target: Target, overrides: Overrides
) -> bool:
    """Even without their links, whatever goes to UltraRAM."""
    blocks = board.resources.bram18 * _BRAM18_BITS + board.resources.uram * math.prod(ULTRA_CELL)
    if sum(x.weights.size * x.weight_type.bits for x in network.layers if isinstance(x, MatVec)) <= blocks:
        return False  # which spares pricing them for UltraRAM
    optimiser = Optimiser(network, board, device, overrides, on_board=False)
    cycles = target.budget(device.clock_mhz) or NO_LIMIT
    room = fit.room(board_with_room_for_stores(network, board, device, cycles, overrides)) * _FAR_TOO_LARGE
    return reaches(optimiser, cycles) and optimiser.menu.cheapest(cycles, np.array(room)) is None


def _on_chip(
    network: Network, board: Board, clock_mhz: float, target: Target, overrides: Overrides
) -> tuple[Design, Overrides]:
    """With no weights streamed but those that are asked for."""
    if not board.resources.uram:
        return fold(network, board, clock_mhz, target, overrides), overrides
    constant = None
    device = Device.of(board, clock_mhz)
    roomier = board_with_room_for_stores(network, board, device, target.budget(clock_mhz) or NO_LIMIT, overrides)
    if not _is_far_too_large(network, roomier, device, target, overrides):
        constant = _with_constant_weights(network, board, roomier, device, target, overrides)
        if fit.fits(constant, board):
            return constant, overrides
    loading = dataclasses.replace(overrides, may_load=True)
    design = with_ultra_stores(fold(network, board, clock_mhz, target, loading), board, loading)
    if fit.fits(design, board) and fit.fits(counted := design.counted(), board):
        return counted, loading
    return constant or with_ultra_stores(
        fold(network, board, clock_mhz, target, overrides), board, overrides
    ), overrides


def _with_constant_weights(
    network: Network, board: Board, roomier: Board, device: Device, target: Target, overrides: Overrides
) -> Design:
    """Short of block RAM, the optimiser puts rows into LUTs or settles for the slowest design. `roomier` stops that."""
    design = fold(network, board, device.clock_mhz, target, overrides).counted()
    if roomier != board and not fit.fits(design, board):
        spread = _fold(
            Optimiser(network, roomier, device, overrides, on_board=target.fps is not None), target, overrides
        )
        if fit.fits(moved := with_ultra_stores(spread.counted(), board, overrides), board):
            return moved
    return with_ultra_stores(design, board, overrides)


def _is_far_too_large(network: Network, board: Board, device: Device, target: Target, overrides: Overrides) -> bool:
    """Whether `fold` is sure to give a design that does not fit, or only just. Its buffers would take long to find."""
    optimiser = Optimiser(network, board, device, overrides, on_board=target.fps is not None)
    cycles = target.budget(device.clock_mhz)
    if cycles is None or not reaches(optimiser, cycles):
        return False
    sites = fit.sites(optimiser.sketch(cycles).design, board)
    return not fit.within(sites * (1 / _FAR_TOO_LARGE), board) or fit.fits_only_by_packing(sites, board)


def fold(
    network: Network, board: Board, clock_mhz: float, target: Target = NO_TARGET, overrides: Overrides = NO_OVERRIDES
) -> Design:
    """The design may be too large for the board, if no design that meets the target fits."""
    optimiser = Optimiser(network, board, Device.of(board, clock_mhz), overrides, on_board=target.fps is not None)
    return _fold(optimiser, target, overrides)


def _fold(optimiser: Optimiser, target: Target, overrides: Overrides) -> Design:
    clock_mhz = optimiser.device.clock_mhz
    cycles = target.budget(clock_mhz)
    if cycles is not None:
        if not reaches(optimiser, cycles):
            raise out_of_reach(optimiser, overrides, target, clock_mhz)
        design = optimiser.best(cycles)
        if optimiser.on_board and design.streaming and (memory := board_cycles(design, optimiser.board)) > cycles:
            raise too_slow(target, clock_mhz, math.ceil(memory), CARRYING_WEIGHTS)
        return leaner(design)
    if target.fps == math.inf:
        return leaner(_fastest(optimiser, most=math.inf))
    cheapest = _roughly(optimiser, NO_LIMIT)
    return leaner(_fastest(optimiser, most=_DEFAULT_PRICE * optimiser.price(cheapest)))


def speed_curve(network: Network, board: Board, clock_mhz: float, overrides: Overrides = NO_OVERRIDES) -> list[Design]:
    """The cheapest designs over a range of speeds, from the slowest. Large ones come without their buffers."""
    optimiser = Optimiser(network, board, Device.of(board, clock_mhz), overrides, on_board=False)
    slowest = _roughly(optimiser, NO_LIMIT)
    dearest = max(_CURVE_PRICE, _DEFAULT_PRICE * optimiser.price(slowest))
    fastest = _bound_of_layers(optimiser, slowest.cycles, dearest, room=None)
    budgets = {round(cycles) for cycles in np.geomspace(fastest, slowest.cycles, _CURVE_POINTS)[:-1]}
    designs = [slowest]
    for budget in sorted(budgets, reverse=True):
        if budget < designs[-1].cycles:
            design = _roughly(optimiser, budget)
            cheaper = [slower for slower in designs if optimiser.price(slower) < optimiser.price(design)]
            designs = [*cheaper, design]
    return designs


def rough_design(network: Network, board: Board, clock_mhz: float, cycles: int) -> Design | None:
    """The cheapest of at most so many cycles, only to compare with. None if none is that fast."""
    optimiser = Optimiser(network, board, Device.of(board, clock_mhz), NO_OVERRIDES, on_board=False)
    return _roughly(optimiser, cycles) if reaches(optimiser, cycles) else None


def _roughly(optimiser: Optimiser, cycles: int) -> Design:
    design = optimiser.sketch(cycles).design
    return buffered(design) if effort(design) <= _QUICK else design


def _fastest(optimiser: Optimiser, most: float) -> Design:
    """The fastest design that fits and costs at most `most`; the cheapest if there is none.

    The speed is searched for with sketches, which have no buffers. If the buffers then spoil the one that was found,
    the search goes on from a slower speed, with room kept for buffers like those.
    """
    board = optimiser.board
    search = _SpeedSearch(optimiser, most)
    slowest = search.attempt(NO_LIMIT)
    if slowest is None:
        return optimiser.best(NO_LIMIT)
    low = _bound_of_layers(optimiser, slowest, most, room=np.array(fit.room(board)))
    low = max(low, least_streamed_cycles(optimiser))  # a faster core would only wait for its weights
    while low < slowest:
        budget = search.tightest(low, slowest)
        if budget is None:
            break
        sketch = optimiser.sketch(budget, search.buffers)
        design = finish(sketch, board, most)
        counted = design.counted()
        if fit.fits(counted, board) and optimiser.price(design) <= most:
            return design
        search.buffers = fit.buffer_cost(counted, bare=sketch.design)
        low = math.ceil(budget * (1 + _PRECISION))
    return optimiser.best(NO_LIMIT)


class _SpeedSearch:
    """Among the sketches that, with `buffers`, fit and cost at most `most`."""

    def __init__(self, optimiser: Optimiser, most: float) -> None:
        self.buffers = Cost()
        self._optimiser = optimiser
        self._most = most
        self._budgets: dict[int, int] = {}  # that were asked for, by the cycles that the sketch took

    def attempt(self, budget: int) -> int | None:
        board = self._optimiser.board
        design = self._optimiser.sketch(budget, self.buffers).design
        price = fit.price(design.cost + self.buffers, board, design.device)
        if not fit.fits(design, board, self.buffers) or price > self._most:
            return None
        self._budgets[design.cycles] = budget
        return design.cycles

    def tightest(self, low: int, slowest: int) -> int | None:
        """The answer is mostly just above `low`, so a budget that is met is looked for from there, in growing steps."""
        high = low
        step = _FIRST_STEP
        while (taken := self.attempt(high)) is None:
            if high >= slowest:
                return None
            low = high + 1
            high = min(slowest, math.ceil(high * (1 + step)))
            step *= 2
        return self._budgets[least_budget(self.attempt, low, taken, _PRECISION)]


def _bound_of_layers(optimiser: Optimiser, slowest: int, most: float, room: np.ndarray | None) -> int:
    """The fewest cycles that the layers alone allow. They are much quicker to price than whole designs.

    A search for speed ends at one pixel in a cycle. Beyond that, any design would grow until it filled the board.
    """

    def attempt(cycles: int) -> int | None:
        picks = optimiser.menu.cheapest(cycles, room, several_pixels=False)
        if picks is None or fit.price(total_cost(picks), optimiser.board, optimiser.device) > most:
            return None
        return max((unit.cycles for unit in picks), default=1)

    low = max(optimiser.ports.fixed_beats().values(), default=1)
    return max(low, least_budget(attempt, low, slowest))
