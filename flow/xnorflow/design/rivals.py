"""Sizes the buffers of a sketch, and sees whether a design close to it is better.

A sketch is priced without its FIFOs, since only the analysis of a whole design can find those. So it has two kinds of
rival. One costs a little more on paper, but needs fewer FIFOs: each design that is sized teaches the problem what its
FIFOs cost, and the problem is solved again. The other costs up to 3% more and has less latency: the problem is solved
with a price on each cycle of waiting, and that price is raised until the 3% are spent.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from xnorflow.design import fit
from xnorflow.design.buffers import buffered
from xnorflow.design.graph import Design
from xnorflow.design.problem import Choice, Problem
from xnorflow.design.timing import latency
from xnorflow.target.boards import Board

NEAR = 0.03  # designs this close to the cheapest are ranked by their latency

_THRIFT = 0.25  # among near equals, logic weighs this much more: less can be used, and it is what crowds the routing
_BANDS = (0.8, 0.4, 0.2)  # the parts of NEAR to spend on latency, in turn; the rest is for buffers
_URGENCIES = (1 / 16, 256)  # the range of prices for a cycle, over the one at which all the latency is worth the spare
_URGENCY_TRIES = 6

# How much analysis a design gets. `python -m benchmarks speed large` shows the time that these allow.
_MOST_TRIES = 12
_EFFORT = 400_000  # beats, for one design and its rivals
_HUGE_EFFORT = 5_000_000  # beyond it, only the quicker rival is sized: it has far fewer beats
_WIRE_EFFORT = 3_000  # what each wire adds, however few its beats


class Sketch(NamedTuple):
    """The cheapest design before its buffers are known."""

    problem: Problem
    choice: Choice
    design: Design

    @staticmethod
    def solving(problem: Problem) -> Sketch:
        choice = problem.solve()
        return Sketch(problem, choice, problem.design(choice))


def effort(design: Design) -> int:
    """About how much work it is to size the design's buffers, at the most."""
    streams = [stream for instance in design.instances for stream in instance.unit.inputs]
    return sum(_WIRE_EFFORT + stream.beats for stream in streams) or _WIRE_EFFORT


def finish(sketch: Sketch, board: Board, most: float = math.inf) -> Design:
    """Of the sketch and its rivals, with their buffers, the best that fits and costs at most `most`."""
    rivals = _Rivals(sketch.problem, board, most)
    work = effort(sketch.design)
    if sketch.design.streaming and work > _EFFORT:  # its latency is whole frames, which no near rival shortens
        return buffered(sketch.design)
    if work > _HUGE_EFFORT:
        choice = rivals.quicker(sketch.choice, sketch.design, _BANDS[0])
        return buffered(sketch.problem.design(choice))
    tries = max(1, min(_MOST_TRIES, _EFFORT // work - 1))
    rivals.look_for_cheaper(sketch.choice, tries)
    rivals.look_for_quicker(tries)
    return rivals.winner()


class _Rivals:
    def __init__(self, problem: Problem, board: Board, most: float) -> None:
        self._problem = problem
        self._board = board
        self._most = most
        self._built: dict[Choice, Design] = {}

    def look_for_cheaper(self, choice: Choice, tries: int) -> None:
        """Until the problem, with all that it has learnt, gives a choice that has been built."""
        while choice not in self._built and len(self._built) < tries:
            self._build(choice)
            choice = self._problem.solve()

    def look_for_quicker(self, tries: int) -> None:
        """If its buffers make the quicker design too dear, spend less on speed."""
        for band in _BANDS[:tries]:
            choice, cheapest = min(self._allowed().items(), key=lambda entry: self._burden(entry[1]))
            quick = self.quicker(choice, cheapest, band)
            self._build(quick)
            if quick in self._allowed() and self._burden(self._built[quick]) <= (1 + NEAR) * self._burden(cheapest):
                return

    def winner(self) -> Design:
        designs = self._allowed().values()
        least = min(map(self._burden, designs))
        near = [design for design in designs if self._burden(design) <= (1 + NEAR) * least]
        return min(near, key=lambda design: (latency(design), self._burden(design)))

    def quicker(self, choice: Choice, design: Design, band: float) -> Choice:
        """A choice that should have less latency than `design`, which is that of `choice`; or else the same."""
        spare = band * min(NEAR * self._burden(design), self._most - self._price(design))
        if spare <= 0:
            return choice
        fits = self._fits_likewise(choice, design)
        for thrift in (_THRIFT, 0):
            other = self._quickest(choice, spare, thrift, fits)
            if other != choice:
                return other
        return choice

    def _quickest(self, start: Choice, spare: float, thrift: float, fits: Callable[[Choice], bool]) -> Choice:
        """The choice with the least latency among those that cost at most `spare` more than `start`."""
        price, least_latency = self._problem.price_and_latency(start)
        low, high = (spare / least_latency * times for times in _URGENCIES)
        best = start
        for _ in range(_URGENCY_TRIES):
            urgency = (low * high) ** 0.5
            choice = self._problem.solve(urgency, thrift)
            own_price, own_latency = self._problem.price_and_latency(choice)
            if own_price > price + spare or not fits(choice):
                high = urgency
                continue
            low = urgency
            if own_latency < least_latency:
                best = choice
                least_latency = own_latency
        return best

    def _fits_likewise(self, choice: Choice, design: Design) -> Callable[[Choice], bool]:
        """Whether another choice would fit as this design does, with the same buffers."""
        if not fit.fits(design, self._board):
            return lambda other: True
        buffers = fit.buffer_cost(design, bare=self._problem.design(choice))
        return lambda other: fit.fits(self._problem.design(other), self._board, buffers)

    def _build(self, choice: Choice) -> None:
        if choice not in self._built:
            self._built[choice] = buffered(self._problem.design(choice))
            self._problem.learn(choice, self._built[choice])

    def _allowed(self) -> dict[Choice, Design]:
        """Those that fit and are not too dear; or all, if none is."""
        good = {
            choice: design
            for choice, design in self._built.items()
            if self._price(design) <= self._most and fit.fits(design, self._board)
        }
        return good or self._built

    def _burden(self, design: Design) -> float:
        return fit.burden(design.cost, self._board, design.device)

    def _price(self, design: Design) -> float:
        return fit.price(design.cost, self._board, design.device)
