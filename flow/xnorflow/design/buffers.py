"""Finds the least buffers with which a design keeps the rate of its slowest unit.

Every wire begins with a FIFO without bounds. One after another, from the dearest to buffer, each loses it if the
events can still repeat in every frame. The rest get the least depth that allows that. Times that obey every rule
also show that no rule waits for itself, so no pattern of stalls can bring a deadlock.

Bounding a wire makes its writer wait, and that wait travels up through every wire that is bounded already. So a deep
design is taken in sections, from its outputs back. The wait then ends with the section, and the work grows only in
proportion to the depth.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable

from xnorflow.design.graph import Design, Instance
from xnorflow.design.timing.events import UNSET, Events, Rule
from xnorflow.design.timing.laps import Laps, find_laps
from xnorflow.design.timing.rules import Rules, Timeline, shared_laps
from xnorflow.design.timing.wiring import Part, Wire, Wiring
from xnorflow.errors import Error
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.hardware.schedule import Schedule
from xnorflow.hardware.unit import Unit

_DETOUR = 3  # the most cycles that a FIFO takes to pass
_ROUNDS = 8  # a depth that has not settled by then counts as too small
_FIRST_ROUNDS = 800  # for the design whose FIFOs have no bounds, and for one in which no depth settles sooner
_MANY_BEATS = 4_000_000  # analysed, on all wires; beyond, each try is slow, and depths are found only roughly
_ROUGH_PART = 4  # a rough depth is within this part of the least
_FINE_PART = 32  # and any other within this part, where that costs nothing
_GROWTH = 4  # of the depths that are tried, until one works
_DEEPEST = 1 << 40
_ONE_SECTION = 100  # parts, up to which a design is taken whole
_SECTION = 24  # the fewest parts in a section of a larger one


def buffered(design: Design) -> Design:
    """The design with FIFOs added, and with the stores of its units grown."""
    while True:
        sizing = _sized(design)
        instances = [
            dataclasses.replace(instance, unit=sizing.grown.get(instance.name, instance.unit))
            for instance in design.instances
        ]
        design = dataclasses.replace(design, instances=tuple(instances))
        if not sizing.retimed:
            return _with_fifos(design, sizing.fifos)


def _sized(design: Design) -> _Sizing:
    wiring = Wiring.of(design)
    laps = find_laps(wiring, design.cycles)
    sizing = _Sizing(design, wiring, laps)
    started = sizing.start()
    if laps and not started:  # some unit cannot keep the pace that was chosen for it
        sizing = _Sizing(design, wiring, laps={})
        started = sizing.start()
    if not started:
        raise Error("a unit's schedule does not keep its stated rate; this is a fault in xnorflow")
    for section in reversed(_sections(wiring)):
        sizing.bound(sorted(section, key=lambda wire: _precedence(wiring, wire)))
    return sizing


def _sections(wiring: Wiring) -> list[list[Wire]]:
    """The wires, by their writers. A section ends only where a single wire leads on, so that no branch is divided."""
    if len(wiring.parts) <= _ONE_SECTION:
        return [wiring.wires]
    opened = [0] * len(wiring.parts)
    for wire in wiring.wires:
        opened[wire.writer] += 1
        opened[wire.reader] -= 1
    # Where whole frames may have to wait, the wire that ends a section gets them. So it must not be a wide one.
    holds_frames = any(part.instance and part.instance.unit.weight_stream for part in wiring.parts)
    section_of = []
    section = 0
    size = 0
    for next_part, leading_on in zip(wiring.parts[1:] + wiring.parts[-1:], itertools.accumulate(opened)):
        section_of.append(section)
        size += 1
        if leading_on == 1 and size >= _SECTION and not (holds_frames and _narrows(next_part)):
            section += 1
            size = 0
    sections: list[list[Wire]] = [[] for _ in range(section + 1)]
    for wire in wiring.wires:
        sections[section_of[wire.writer]].append(wire)
    return sections


def _narrows(part: Part) -> bool:
    """Whether it gives fewer bits of a frame than it takes."""
    if part.instance is None:
        return False
    unit = part.instance.unit
    taken, given = (stream.elements * stream.datatype.bits for stream in (unit.inputs[0], unit.outputs[0]))
    return given < taken


def _precedence(wiring: Wiring, wire: Wire) -> tuple[int, ...]:
    """The last wires get the buffers: those that carry least, and of these, those that are cheapest to buffer."""
    writer = wiring.parts[wire.writer]
    reader = wiring.parts[wire.reader]
    is_inside = writer.instance is not None and reader.instance is not None
    stream = wire.stream
    bits_a_frame = stream.datatype.bits * stream.vectors * stream.length
    return is_inside, -bits_a_frame, reader.grows, -stream.lanes


class _Sizing:
    """Holds times that keep the rate with the buffers that have been chosen so far."""

    def __init__(self, design: Design, wiring: Wiring, laps: dict[int, Laps]) -> None:
        self.fifos: dict[str, Fifo] = {}  # by wire
        self.grown: dict[str, Unit] = {}  # by instance
        self.retimed = False  # a store has grown into a slower memory, which the analysis has not seen
        self._device = design.device
        self._rounds = _ROUNDS
        self._wiring = wiring
        self._timelines = [
            Timeline(part.schedule, laps.get(number), rank=number, lag=0) for number, part in enumerate(wiring.parts)
        ]
        self._rules = Rules(design.cycles)
        self._events = Events(design.cycles)
        self._present: dict[str, list[Rule]] = {}  # by wire
        self._rough = sum(len(self._timelines[wire.writer].makes.steps) for wire in wiring.wires) > _MANY_BEATS

    def start(self) -> bool:
        """Whether the rate is kept with a FIFO without bounds on every wire."""
        for wire in self._wiring.wires:
            store = None if self._wiring.parts[wire.reader].grows else self._own_store(wire)
            self._present[wire.name] = self._straight(wire, store, _DETOUR)
            self._events.add(self._present[wire.name])
        settled = self._events.settle(_FIRST_ROUNDS)
        self._events.keep()
        return settled

    def bound(self, wires: list[Wire]) -> None:
        """Give each of these no buffer, or the least. The earlier ones have the better chance of none."""
        waiting = [wire for wire in wires if not self._try_store(wire, self._own_store(wire))]
        for wire in waiting:
            if not self._try_store(wire, self._own_store(wire)):
                self._buffer(wire)
        if not self._rough:
            for wire in waiting[:-1]:
                self._trim(wire)

    def _buffer(self, wire: Wire) -> None:
        """Add a FIFO, or grow the reader's store if that is cheaper."""
        reader = self._wiring.parts[wire.reader]
        grown = None
        price_of_growing = math.inf
        if reader.instance and reader.grows:
            grown = self._least_store(wire, reader.instance.unit)
            price_of_growing = _price(grown) - _price(reader.instance.unit)
        depth = self._least(
            works=lambda depth: self._try_fifo(wire, depth),
            price=lambda depth: _price(self._fifo(wire, depth)),
            below=price_of_growing,
        )
        if depth:
            self.fifos[wire.name] = self._fifo(wire, depth)
        elif reader.instance and grown:
            self.grown[reader.instance.name] = grown
            schedule = grown.schedule()
            self.retimed |= _delays(schedule) != _delays(reader.schedule)
            self._try_store(wire, schedule.store)  # what it has to spare may serve other wires

    def _least_store(self, wire: Wire, unit: Unit) -> Unit | None:
        own = self._own_store(wire)
        more = self._least(
            works=lambda more: self._try_store(wire, own + more),
            price=lambda more: _price(unit.with_store(own + more)),
        )
        return unit.with_store(own + more) if more else None

    def _trim(self, wire: Wire) -> None:
        """A FIFO may have been sized against the detour of another, which then turned out shorter."""
        for _ in range(_DETOUR):
            fifo = self.fifos.get(wire.name)
            if fifo is None or fifo.depth == 1 or not self._try_fifo(wire, fifo.depth - 1):
                return
            self.fifos[wire.name] = self._fifo(wire, fifo.depth - 1)

    def _least(self, works: Callable[[int], bool], price: Callable[[int], float], below: float = math.inf) -> int:
        """The least depth that works, or nearly; 0 if it would cost `below` or more."""
        too_small = 0
        enough = _GROWTH  # it works, or else it costs too much to be tried
        while price(enough) < below and not works(enough):
            too_small = enough
            enough *= _GROWTH
            if enough >= _DEEPEST and self._rounds < _FIRST_ROUNDS:
                # A streamed unit's row may wait for the sums of the row before, and a round follows only one such wait.
                self._rounds = _FIRST_ROUNDS
                return self._least(works, price, below)
            if enough >= _DEEPEST:
                raise Error("no buffer lets the design keep its rate; this is a fault in xnorflow")
        found = enough if price(enough) < below else 0
        while enough - too_small > 1 and price(too_small + 1) < below:
            doubt = enough - too_small
            if self._rough and doubt <= enough // _ROUGH_PART:
                break
            if doubt <= enough // _FINE_PART and price(too_small + 1) == price(enough):
                break
            middle = (too_small + enough) // 2
            if price(middle) >= below:
                enough = middle
            elif works(middle):
                enough = middle
                found = middle
            else:
                too_small = middle
        return found

    def _own_store(self, wire: Wire) -> int:
        return self._wiring.parts[wire.reader].schedule.store

    def _fifo(self, wire: Wire, depth: int) -> Fifo:
        return Fifo(self._device, wire.stream, depth)

    def _straight(self, wire: Wire, store: int | None, detour: int = 0) -> list[Rule]:
        writer = self._timelines[wire.writer]
        reader = self._timelines[wire.reader]
        return self._rules.hop(writer, reader, wire.port, store, detour).rules

    def _try_store(self, wire: Wire, store: int) -> bool:
        return self._try(wire, self._straight(wire, store))

    def _try_fifo(self, wire: Wire, depth: int) -> bool:
        writer = self._timelines[wire.writer]
        reader = self._timelines[wire.reader]
        # The FIFOs of a reader's inputs share the half rank before its store.
        gap = 1 / (2 * len(reader.needs))
        fifo = Timeline(
            self._fifo(wire, depth).schedule(),
            shared_laps(reader.needs[wire.port]),
            rank=reader.chain.rank - 0.5 - wire.port * gap,
            lag=UNSET,
            gap=gap,
        )
        entering = self._rules.hop(writer, fifo, 0, depth)
        leaving = self._rules.hop(fifo, reader, wire.port, self._own_store(wire))
        return self._try(wire, entering.rules + leaving.rules)

    def _try(self, wire: Wire, rules: list[Rule]) -> bool:
        """Give the wire these rules in place of its own, if the rate can be kept with them."""
        settled = self._events.exchange(self._present[wire.name], rules, self._rounds, wire.writer, wire.reader)
        if settled:
            self._present[wire.name] = rules
        return settled


def _price(unit: Unit | None) -> float:
    return unit.device.in_luts(unit.cost) if unit else math.inf


def _delays(schedule: Schedule) -> tuple[int, ...]:
    return schedule.steps, schedule.delay, schedule.slack, schedule.store_delay


def _with_fifos(design: Design, fifos: dict[str, Fifo]) -> Design:
    instances: list[Instance] = []
    numbers = itertools.count()

    def through_fifo(wire: str) -> str:
        if wire not in fifos:
            return wire
        name = f"fifo_{next(numbers)}"
        instances.append(Instance(name, fifos[wire], (wire,), (f"{name}_out",)))
        return f"{name}_out"

    for instance in design.instances:
        inputs = tuple(map(through_fifo, instance.inputs))
        instances.append(dataclasses.replace(instance, inputs=inputs))
    outputs = tuple(dataclasses.replace(port, wire=through_fifo(port.wire)) for port in design.outputs)
    return Design(design.device, design.inputs, tuple(instances), outputs)
