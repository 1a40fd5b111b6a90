"""The unit that keeps a map's latest rows in a ring and reads them along a route: `xf_gather`.

A word is one input beat. The unit has a single read address, and in each step its sequencer says how far that jumps.
For a 3 × 3 window over rows of 8 words, the jumps are 1, 1, 6, 1, 1, 6, 1, 1, and then -17 to the start of the next
window. The same control word says how many more words must have come before the next step, and how many are now free
to be overwritten.

To give several taps in a beat there is a port for each, with its own copy of the ring. Each copy is written at its own
offset, so that the one address finds the right tap in all of them.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xnorflow.hardware.blocks.clocking import enable_loads, repeater_cost, runs_ahead
from xnorflow.hardware.blocks.credit import LEAST_BANK_BITS, memory_queue_cost
from xnorflow.hardware.blocks.maps.ring import Ring
from xnorflow.hardware.blocks.maps.route import Progress, Route
from xnorflow.hardware.blocks.maps.sequencer import Loop, Sequencer, fill_words, loops_cost, words_cost
from xnorflow.hardware.blocks.ram import memory_name
from xnorflow.hardware.blocks.select import kinds
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import INT_BITS, Bits, Hls, Rtl, Unit
from xnorflow.network.layer import Layer
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

JUMP, NEEDS, FREES, COMPLETES, PADDED = range(5)  # the control word's fields; PADDED is one for each port
_TURNAROUND = 4  # cycles from the last fetch of a word to the first fetch of the one that takes its place, and one
_SUM_DELAY = 3  # cycles through the running sum and its queue

# Fitted to Yosys's cells. Check them with `python -m benchmarks.cost_model window resize overlap`.
_LUTS_PER_MOVING_LOOP = 3  # for its rules
_LUTS_PER_AXIS = 2
_LUTS_PER_MARK = 1
_LUTS_SHARED_BY_RULES = 4  # unless they are kept apart for a fast clock
_LUTS_TO_KEEP_RULES_APART = 12
_PER_COUNT_BIT = Cost(lut=2, ff=2.5)  # of `xf_ring_control`
_PADDING_LUTS = 2
_LUTS_TO_WRAP_A_BANK_BIT = 3
_SUM_CONTROL = Cost(lut=3, ff=2)


@dataclass(frozen=True, eq=False)
class Gather(Unit):
    """For each output pixel it reads: for each round, each term, a run of words. A step fetches one on every port."""

    device: Device
    layer: Layer
    route: Route
    lanes: int  # of a word
    block: bool
    run: int = 1  # words
    groups: int = 1  # in a word
    wide_axes: int = 0  # the innermost axes, whose terms are read side by side
    fill: tuple[int, ...] = ()  # for each channel
    summed: bool = False  # the terms are added up, rather than passed on
    least_store: int = 0
    ultra: bool = False

    @cached_property
    def ports(self) -> int:
        return math.prod(self.route.terms[: self.wide_axes])

    @cached_property
    def inputs(self) -> tuple[Stream, ...]:
        return (Stream.of(self.layer.inputs[0], self.lanes),)

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return (Stream.of(self.layer.output, self.lanes * self.ports),)

    @property
    def folding(self) -> dict[str, int | str]:
        return {"pe": self.lanes, "memory": memory_name(self.block, self.ultra)}

    @cached_property
    def _words(self) -> int:
        """In an input pixel."""
        return self.inputs[0].beats_per_vector

    @property
    def _part_words(self) -> int:
        """From one of the route's places to the next."""
        return self._words // self.route.parts

    @cached_property
    def _inner_loops(self) -> list[int]:
        """The run, the terms of each axis, and the rounds."""
        terms = [1] * self.wide_axes + list(self.route.terms[self.wide_axes :])
        return [self.run, *terms, self._part_words // self.run]

    @property
    def _rounds_loop(self) -> int:
        return len(self._inner_loops) - 1

    def _terms_loop(self, axis: int) -> int:
        return 1 + axis

    def _positions_loop(self, axis: int) -> int:
        """The loops over the output's positions follow the inner ones."""
        return len(self._inner_loops) + axis

    @cached_property
    def _steps(self) -> int:
        return self.layer.output.pixels * math.prod(self._inner_loops)

    @cached_property
    def cycles(self) -> int:
        return max(self._steps, self.inputs[0].beats)

    @cached_property
    def ring(self) -> Ring:
        written_meanwhile = _TURNAROUND * self.inputs[0].beats / self.cycles
        words = math.ceil(self.route.held * self._words + written_meanwhile)
        ring = Ring.holding(self.device, max(words, self.least_store), self.inputs[0].bits, self.block)
        return ring._replace(ultra=self.ultra)

    @cached_property
    def _count_bits(self) -> int:
        """Of the signed counts of words that are free, and of those that are still missing."""
        skipped, needed = (pixels * self._words for pixels in self.route.swings)
        most_free = self.ring.depth + max(0, skipped + 1)
        return 1 + address_bits(max(most_free, needed))

    @property
    def longest_stage(self) -> float:
        """A fetch comes from the reader's `ready`, and goes into a count."""
        counting = self.device.time_of_levels(1) + self.device.family.delays.chain(self._count_bits)
        return max(super().longest_stage, counting, self.ring.read_time)

    def with_store(self, beats: int) -> Gather:
        return dataclasses.replace(self, least_store=beats) if beats > self.ring.depth else self

    def in_ultra_ram(self) -> Gather | None:
        return dataclasses.replace(self, ultra=True) if self.block else None

    @cached_property
    def _fills(self) -> list[int]:
        return fill_words(self.fill, self.inputs[0]) if self.route.padded else []

    @cached_property
    def cost(self) -> Cost:
        ring = self.ring
        route = self.route
        # A port that only ever reads padding needs no ring.
        rings = math.prod(int(axis.real.any(axis=1).sum()) for axis in route.axes[: self.wide_axes])
        cost = ring.cost * rings + self._address_cost + self._counts_cost + self._sequencer_cost
        if ring.wraps:
            cost += Cost(lut=_LUTS_TO_WRAP_A_BANK_BIT * address_bits(ring.banks))
        if route.padded:  # a flag for each port, which waits a cycle for block RAM
            cost += Cost(lut=_PADDING_LUTS + self.ports // 2, ff=self.ports if self.block else 0)
        if self.summed:
            bits = self.outputs[0].bits
            adders = Cost(lut=bits if max(route.terms) > 1 else 0, ff=bits)
            if max(route.terms) > 1:
                adders += self.device.family.slice.chain(self.layer.output.datatype.bits) * self.lanes
            cost += adders + _SUM_CONTROL + memory_queue_cost(self.device, bits, LEAST_BANK_BITS, banks=1, block=False)
        return cost

    @property
    def _address_cost(self) -> Cost:
        """Its adder, and its copies with those of `show`. Ports share one, as far as their loads allow."""
        ring = self.ring
        port_loads = ring.width if self.block else ring.width * ring.banks
        copies = ceil_div(self.ports, max(1, enable_loads(self.device) // port_loads))
        adder = Cost(lut=ring.address_bits) + self.device.family.slice.chain(ring.address_bits)
        return adder + Cost(ff=copies * ring.address_bits) + repeater_cost(copies)

    @property
    def _counts_cost(self) -> Cost:
        """Of `xf_ring_control`."""
        return _PER_COUNT_BIT * self._count_bits + 2 * self.device.family.slice.chain(self._count_bits)

    @property
    def _sequencer_cost(self) -> Cost:
        route = self.route
        loops = [*map(Loop, self._inner_loops), *(Loop(axis.full_length, axis.period) for axis in route.axes)]
        moving_loops = sum(loop.length > 1 for loop in loops)
        rules = _LUTS_PER_MOVING_LOOP * moving_loops + _LUTS_PER_AXIS * len(route.axes) + _LUTS_PER_MARK * route.marks
        logic = Cost(lut=rules - _LUTS_SHARED_BY_RULES, ff=route.marks)
        if runs_ahead(self.device):  # about half of the bits of the three numbers in its word are distinct
            logic += Cost(lut=_LUTS_TO_KEEP_RULES_APART)
            logic += Cost(ff=self.ring.address_bits // 2 + self._count_bits + self.ports * route.padded)
        return loops_cost(self.device, loops, route.marks) + logic + words_cost(self._fills)

    def schedule(self) -> Schedule:
        """A step is the cycle after its fetch."""
        steps_a_pixel = math.prod(self._inner_loops)
        beats = self.outputs[0].beats
        steps_a_beat = self._steps // beats
        delay = 1 if self.block else 0
        if self.summed:
            delay += _SUM_DELAY
        return Schedule(
            steps=self._steps,
            needs=(self.route.needs(self._words, steps_a_pixel),),
            frees=(self.route.frees(self._words, steps_a_pixel),),
            makes=Steps.every(steps_a_beat, steps_a_beat - 1, beats),
            delay=delay,
            slack=delay + 1,
            store=self.ring.depth,
            store_delay=2,
        )

    @cached_property
    def _port_terms(self) -> list[tuple[int, ...]]:
        """Each port's term on each wide axis."""
        outermost_first = self.route.terms[: self.wide_axes][::-1]
        return [terms[::-1] for terms in np.ndindex(outermost_first)]

    @cached_property
    def _starts(self) -> list[int]:
        """Where each port's ring puts the first word, so that the first step reads them all at address 0."""
        axes = self.route.axes
        first_place = sum(int(axis.places[0]) for axis in axes)
        starts = []
        for terms in self._port_terms:
            place = first_place + sum(term * axis.gap for term, axis in zip(terms, axes))
            starts.append((-place * self._part_words) % self.ring.depth)
        return starts

    @property
    def _first_need(self) -> int:
        """The words that must have come before the first step."""
        return int(self.route.needed[0]) * self._words

    def _sequencer(self) -> Sequencer:
        axes = self.route.axes
        position_loops = [Loop(len(axis.places), axis.period) for axis in axes]
        sequencer = Sequencer([*map(Loop, self._inner_loops), *position_loops])
        self._add_jumps(sequencer)
        self._add_progress(sequencer, NEEDS, self.route.needing)
        self._add_progress(sequencer, FREES, self.route.freeing)
        if self.summed:
            sequencer.add(COMPLETES, 1, {}, ending=self._rounds_loop)
        self._add_padding(sequencer)
        for number, axis in enumerate(axes):
            sequencer.lengthen(self._positions_loop(number), at=axis.middle.at, by=axis.outputs_left_out)
        return sequencer

    def _add_jumps(self, sequencer: Sequencer) -> None:
        """When a loop moves on, the address makes that loop's move, and takes back all that the inner ones made."""
        axes = self.route.axes
        gaps = [1, *(axis.gap * self._part_words for axis in axes), self.run]
        moves = [np.full(length - 1, gap) for length, gap in zip(self._inner_loops, gaps)]
        moves += [np.diff(axis.places) * self._part_words for axis in axes]
        travelled = 0
        for loop, move in enumerate(moves):
            sequencer.add(JUMP, 1, {loop: (move - travelled) % self.ring.depth}, ending=loop)
            travelled += int(move.sum())
        to_next_frame = self.route.pixels * self._words - travelled
        sequencer.add(JUMP, to_next_frame % self.ring.depth, {}, ending=len(moves))

    def _add_progress(self, sequencer: Sequencer, field: int, progress: Progress) -> None:
        """The field is minus the words by which the amount rises. The frame's last step brings what is left."""
        loops = [self._positions_loop(axis) for axis in range(len(progress.rises))]
        for axis, (loop, rises) in enumerate(zip(loops, progress.rises)):
            outer_axes_open = dict(zip(loops[axis + 1 :], progress.open[axis + 1 :]))
            sequencer.add(field, -self._words, {loop: rises} | outer_axes_open, ending=loop)
        pixels_left = self.route.pixels - progress.total
        sequencer.add(field, -self._words * pixels_left, {}, ending=len(sequencer.loops))

    def _add_padding(self, sequencer: Sequencer) -> None:
        """On a wide axis a term belongs to certain ports. On any other, it comes to all ports in turn."""
        for number, axis in enumerate(self.route.axes):
            for term in np.flatnonzero(~axis.real.all(axis=1)):
                when = {self._positions_loop(number): ~axis.real[term]}
                if number < self.wide_axes:
                    ports = [port for port, terms in enumerate(self._port_terms) if terms[number] == term]
                else:
                    ports = list(range(self.ports))
                    when[self._terms_loop(number)] = np.arange(len(axis.real)) == term
                for port in ports:
                    sequencer.add(PADDED + port, 1, when)

    def rtl(self, name: str) -> Rtl:
        ring = self.ring
        sequencer = self._sequencer()
        sequencer.add_words(PADDED + self.ports, self._fills, outer=self._rounds_loop)
        flags = [1] * (1 + self.ports)  # COMPLETES, and PADDED
        field_widths = [ring.address_bits, self._count_bits, self._count_bits, *flags, ring.width]
        parameters: dict[str, int | Bits] = {
            "WIDTH": ring.width,
            "GROUPS": self.groups,
            "PORTS": self.ports,
            "STARTS": Bits.packing(self._starts, INT_BITS),
            "BANK_BITS": ring.bank_bits,
            "BANKS": ring.banks,
            "BLOCK": int(self.block),
            "ULTRA_BITS": ring.ultra_bits,
            "FIRST_NEED": self._first_need,
            "COUNT_BITS": self._count_bits,
            "LANES": self.lanes,
            "SUM_BITS": self.layer.output.datatype.bits if self.summed else 0,
            "KIND": kinds(self.inputs[0].datatype),
            "LOADS": enable_loads(self.device),
            "AHEAD": int(runs_ahead(self.device)),
        }
        return Rtl("xf_gather", parameters | sequencer.parameters(field_widths))

    def hls(self) -> Hls:
        constants, tables = self._sequencer().hls()
        constants |= {
            "STEPS": self._steps,
            "GROUPS": self.groups,
            "PORTS": self.ports,
            "DEPTH": self.ring.depth,
            "FIRST_NEED": self._first_need,
            "SUMMED": int(self.summed),
            "ROUND_LOOP": self._rounds_loop,
            "RUN": self.run,
            "ULTRA": int(self.ultra),
        }
        fill = np.resize(self.fill or 0, (self._part_words, self.lanes)).astype(np.int64)
        return Hls("gather", constants, tables | {"starts": np.array(self._starts, np.int32), "fill": fill})
