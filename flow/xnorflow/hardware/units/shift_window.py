"""The window that shifts a map past its taps: `xf_shift_window`.

It is a row of delay lines with a tap between each two, through which the whole map moves. For a 3 × 3 kernel over rows
of 8 pixels, the lines are 1, 1, 6, 1, 1, 6, 1 and 1 long.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from xnorflow.hardware.blocks.clocking import enable_loads, runs_ahead
from xnorflow.hardware.blocks.credit import MOST_IN_REGISTERS, CreditFifo
from xnorflow.hardware.blocks.maps.route import Route
from xnorflow.hardware.blocks.maps.scan import Scan, grid_steps, line_loads
from xnorflow.hardware.blocks.maps.sequencer import Loop, Sequencer, fill_words, loops_cost, words_cost
from xnorflow.hardware.blocks.maps.window_lanes import WindowLanes
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.round_trips import frame_passage, steady_cycles
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import INT_BITS, Bits, Hls, Rtl, Unit
from xnorflow.network.layers.window import Window
from xnorflow.target.cost import Cost

FLUSHES, MAKES, PADDED = range(3)  # the fields of its control word; PADDED is one for each tap

# Fitted to Yosys's cells; check them with `python -m benchmarks.cost_model window`.
_SHIFT_CONTROL = Cost(lut=6, ff=2)
_LUTS_PER_AXIS = 3
_TAPS_PER_PADDING_FLAG = 2  # many taps are padded in the same steps


@dataclass(frozen=True, eq=False)
class ShiftWindow(Scan):
    """Gives whole windows from one copy of the rows. It spends a step on each padded pixel after an axis."""

    kind = "window"
    layer: Window  # the wide one of `picks`
    picks: WindowLanes = field(kw_only=True)
    route: Route = field(kw_only=True)
    places: int = field(default=0, kw_only=True)  # of a queue whose first place is the taps; none for any other

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return (self.picks.output(self.inputs[0]),)

    @cached_property
    def result_bits(self) -> int:
        return self.picks.used_bits(self.inputs[0])

    @property
    def folding(self) -> dict[str, int | str]:
        return {"simd": self.lanes, "taps": self.picks.layer.taps, "style": "shift", **super().folding}

    @cached_property
    def _listed_lengths(self) -> list[int]:
        """Of the loops, without the route's middle: the words of a pixel, then the axes from the innermost."""
        extents = (max(axis.size, int(axis.highest[-1]) + 1) for axis in self.route.axes)
        return [self.inputs[0].beats_per_vector, *extents]

    @cached_property
    def _lengths(self) -> list[int]:
        words, *extents = self._listed_lengths
        return [words, *(extent + axis.middle.inputs for extent, axis in zip(extents, self.route.axes))]

    @property
    def _loops(self) -> list[Loop]:
        return [*map(Loop, self._lengths, (1, *self.layer.stride[::-1]))]

    @cached_property
    def steps(self) -> int:
        return math.prod(self._lengths)

    @property
    def _masked(self) -> bool:
        """Whether padding needs a register of its own. A queue of registers can set its own to the fill."""
        return self.route.padded and self.deep

    @property
    def pipeline(self) -> int:
        return 2 if self._masked else 1

    @cached_property
    def results(self) -> CreditFifo:
        if self.places:
            return CreditFifo(self.result_bits, self.places, in_place=True)
        return super().results

    @cached_property
    def cycles(self) -> int:
        if not self.places:
            return super().cycles
        round_trip = self.results.round_trip(self.pipeline)
        return steady_cycles(frame_passage(self.makes, self.steps, self.places, round_trip, in_place=True))

    def schedule(self) -> Schedule:
        claims = self.makes.each_after_the_last() if self.places else None
        return dataclasses.replace(super().schedule(), claims=claims)

    def starves(self, cycles: int) -> bool:
        """Whether a reader that spreads its work over `cycles` would use up the queue between two frames."""
        first, last = self.makes.of(np.array([0, len(self.makes) - 1]))
        pause = int(first + self.steps - last)
        return pause * len(self.makes) > MOST_IN_REGISTERS * cycles

    def leaner(self) -> list[Unit]:
        """Taps that are padded need one register after them, to take the fill."""
        ends_in_a_window = self.makes.beats_before(self.steps - 1) < len(self.makes)
        if self.deep or self.places or not ends_in_a_window:
            return []
        fewest = MOST_IN_REGISTERS if self.route.padded else 1
        return [dataclasses.replace(self, places=places) for places in range(MOST_IN_REGISTERS, fewest - 1, -1)]

    @cached_property
    def _axis_gaps(self) -> list[int]:
        """The steps to the next tap, when it is this axis that moves on."""
        gaps = []
        pitch = 1
        travelled = 0
        for length, taps, dilation in zip(self._lengths, self.layer.kernel[::-1], self.layer.dilation[::-1]):
            pitch *= length
            gaps.append(dilation * pitch - travelled)
            travelled += (taps - 1) * dilation * pitch
        return gaps

    @cached_property
    def lines(self) -> list[int]:
        """Along each axis, the lines of the inner axes come once for each tap, with that axis's gap between."""
        lines: list[int] = []
        for taps, gap in zip(self.layer.kernel[::-1], self._axis_gaps):
            lines = [*lines, gap] * (taps - 1) + lines
        return lines

    @cached_property
    def _ends_of_windows(self) -> list[np.ndarray]:
        axes = zip(self._listed_lengths[1:], self.route.axes)
        return [np.bincount(axis.highest, minlength=length) > 0 for length, axis in axes]

    @cached_property
    def makes(self) -> Steps:
        chosen = [Steps.each(self._lengths[0])]
        for axis, stride in zip(self.route.axes, self.layer.stride[::-1]):
            chosen.append(Steps.every(stride, axis.highest[0], axis.full_length))
        return grid_steps(self._lengths, chosen)

    @property
    def reads(self) -> Steps:
        sizes = [self._lengths[0], *self.layer.inputs[0].shape[-2::-1]]
        return grid_steps(self._lengths, [Steps.each(size) for size in sizes])

    @property
    def _fills(self) -> list[int]:
        return fill_words(self.layer.fill, self.inputs[0]) if self.route.padded else []

    @cached_property
    def cost(self) -> Cost:
        route = self.route
        width = self.inputs[0].bits
        cost = _SHIFT_CONTROL + Cost(lut=_LUTS_PER_AXIS * len(route.axes), ff=width) + self.results.cost(self.device)
        cost += loops_cost(self.device, self._loops, route.marks) + words_cost(self._fills) + Cost(ff=self._copies)
        flags = self.layer.taps // _TAPS_PER_PADDING_FLAG if route.padded else 0
        if self._masked:
            cost += Cost(lut=flags, ff=flags + self.result_bits)
        else:  # a flag sets a register of the queue only together with its enable
            cost += Cost(lut=3 * flags, ff=flags)
        if self.places:  # the last tap and the flags must be held
            cost += Cost(ff=width + flags + 1)
        if runs_ahead(self.device):
            cost += Cost(ff=PADDED + flags)
        return cost + self.lines_cost

    @property
    def _copies(self) -> int:
        """Of the register that moves the lines."""
        loads = self.inputs[0].bits * (1 + sum(map(line_loads, self.lines)))
        return min(self.layer.taps, ceil_div(loads, enable_loads(self.device)))

    def _sequencer(self) -> Sequencer:
        layer = self.layer
        loops = [loop._replace(length=length) for loop, length in zip(self._loops, self._listed_lengths)]
        sequencer = Sequencer(loops)
        sequencer.add(MAKES, 1, dict(enumerate(self._ends_of_windows, start=1)))
        terms = np.indices(layer.kernel).reshape(len(layer.kernel), -1)[::-1]  # [axis, tap]
        for loop, (axis, dilation) in enumerate(zip(self.route.axes, layer.dilation[::-1]), start=1):
            newest = np.arange(loops[loop].length)  # the position of a window's last tap
            sequencer.add(FLUSHES, 1, {loop: newest >= axis.size})
            for tap, term in enumerate(terms[loop - 1]):
                behind = (len(axis.real) - 1 - term) * dilation
                if axis.highest[0] < behind:  # in the first window, this tap lies before the map
                    sequencer.add(PADDED + tap, 1, {loop: newest < behind})
                sequencer.add(PADDED + tap, 1, {loop: newest - behind >= axis.size})
        for loop, axis in enumerate(self.route.axes, start=1):
            sequencer.lengthen(loop, at=axis.middle_input, by=axis.middle.inputs)
        return sequencer

    def rtl(self, name: str) -> Rtl:
        layer = self.layer
        (stream,) = self.inputs
        gaps = [*self.lines, 0]  # the last tap has no line behind it
        flags = [1] * (PADDED + layer.taps)
        sequencer = self._sequencer()
        sequencer.add_words(len(flags), self._fills)
        parameters: dict[str, int | Bits] = {
            "WIDTH": stream.bits,
            "TAPS": layer.taps,
            "GAPS": Bits.packing(gaps, INT_BITS),
            **self.line_parameters(gaps),
            "MASKED": int(self._masked),
            "IN_PLACE": int(self.results.in_place),
            "COPIES": self._copies,
            **self.picks.parameters(stream),
            **self.clock_parameters,
        }
        return Rtl("xf_shift_window", parameters | sequencer.parameters([*flags, stream.bits]))

    def hls(self) -> Hls:
        layer = self.layer
        constants, tables = self._sequencer().hls()
        constants |= {"STEPS": self.steps, **self.picks.parameters(self.inputs[0])}
        constants["ULTRA_LENGTH"] = self.ultra_length
        for name, taps, gap in itertools.zip_longest("XYZ", layer.kernel[::-1], self._axis_gaps, fillvalue=1):
            constants |= {f"{name}_TAPS": taps, f"{name}_GAP": gap if taps > 1 else 1}
        return Hls("shift_window", constants, tables | {"fill": np.array(layer.fill, np.int64).reshape(-1, self.lanes)})
