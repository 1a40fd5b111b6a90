"""The window that deals a map's words out to its taps: `xf_dealt_window`.

It never spends a step on padding, and its results wait as words rather than as whole windows. So it suits a reader
that takes a whole window in a beat and has no cycle to spare.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xnorflow.hardware.blocks.clocking import enable_loads, register_cost, runs_ahead
from xnorflow.hardware.blocks.counters import last_cost, tally_cost
from xnorflow.hardware.blocks.credit import LEAST_BANK_BITS, credit_cost
from xnorflow.hardware.blocks.maps.deal import STORE_DELAY, Deal, axes_of
from xnorflow.hardware.blocks.maps.scan import line_cost
from xnorflow.hardware.blocks.maps.sequencer import Loop, Sequencer, fill_words, loops_cost, words_cost
from xnorflow.hardware.blocks.maps.window_lanes import WindowLanes
from xnorflow.hardware.blocks.ram import Ram
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import INT_BITS, Bits, Hls, Rtl, Unit
from xnorflow.network.layers.window import Window
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

COMPLETES, DEALT = range(2)  # the fields of a word's control word; DEALT is one for each tap
HAS_ITS_WORDS, PADDED = range(2)  # and of a window's

_MOST_CREDITS = 256  # its queues are in LUTs, and are read within a cycle

# Fitted to Yosys's cells; check them with `python -m benchmarks.cost_model dealt`.
_CONTROL = Cost(lut=4, ff=12)
_RULES_APART = Cost(lut=20)  # more, in sequencers that run ahead
_QUEUE_CONTROL = Cost(lut=3)  # the enables of its two pointers, and the rule that deals to it
_PADDED_TAP = Cost(lut=2)  # its rule, and the LUT that sets or resets its register


def dealt_window(device: Device, picks: WindowLanes, lanes: int) -> DealtWindow | None:
    """None if the geometry does not suit the style."""
    layer = picks.wide
    axes = axes_of(layer, words=layer.inputs[0].channels // lanes)
    if not all(axis.can_be_dealt for axis in axes):
        return None
    deal = Deal(axes, wanted=tuple(map(bool, picks.used)))
    if deal.lead > _MOST_CREDITS or deal.fewest_credits > _MOST_CREDITS or not deal.queued:
        return None
    return DealtWindow(device, picks, lanes, deal, deal.fewest_credits)


@dataclass(frozen=True, eq=False)
class DealtWindow(Unit):
    kind = "window"

    device: Device
    picks: WindowLanes
    lanes: int
    deal: Deal
    credits: int  # the steps whose words it can hold

    @property
    def layer(self) -> Window:
        return self.picks.wide

    @cached_property
    def inputs(self) -> tuple[Stream, ...]:
        return (Stream.of(self.layer.inputs[0], self.lanes),)

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return (self.picks.output(self.inputs[0]),)

    @property
    def cycles(self) -> int:
        return self.inputs[0].beats

    @property
    def folding(self) -> dict[str, int | str]:
        return {"simd": self.lanes, "taps": self.picks.layer.taps, "style": "dealt"}

    def schedule(self) -> Schedule:
        """A step is the first cycle in which its window is offered, since the taps are the output's register."""
        deal = self.deal
        return Schedule(
            steps=deal.steps,
            needs=(deal.needs,),
            frees=(Steps.every(1, np.zeros(deal.share, np.int64), deal.steps),),
            makes=Steps.each(deal.steps),
            delay=0,
            slack=1,
            store=self.credits * deal.share,
            store_delay=STORE_DELAY,
        )

    def with_store(self, beats: int) -> Unit | None:
        credits = max(self.credits, ceil_div(beats, self.deal.share))
        return dataclasses.replace(self, credits=credits) if credits <= _MOST_CREDITS else None

    @cached_property
    def _lengths(self) -> list[int]:
        """For each tap, the words of its queue or of its line; none if it only ever shows the fill."""
        lengths = [0] * self.layer.taps
        for tap, source in self.deal.sources.items():
            lengths[tap] = source.behind
        for tap, words in self.deal.most_waiting(self.credits).items():
            lengths[tap] = 1 << max(LEAST_BANK_BITS, address_bits(words))
        return lengths

    @property
    def _leaders(self) -> list[int]:
        sources = self.deal.sources
        return [sources[tap].leader if tap in sources else tap for tap in range(self.layer.taps)]

    @cached_property
    def _widths(self) -> dict[int, int]:
        """Of each queue and line. Synthesis drops the pixels that no window reads, unless they lead into a line."""
        sources = self.deal.sources
        word_bits = self.inputs[0].bits
        widths = {tap: len(self.picks.used[tap]) * word_bits // self.picks.pixels for tap in sources}
        for tap, source in sources.items():
            if source.leader != tap:
                widths[tap] = word_bits
                widths[source.leader] = word_bits
        return widths

    def _queue(self, tap: int) -> Ram:
        return Ram(self.device, self._lengths[tap], self._widths[tap], block=False, registered=False)

    @property
    def longest_stage(self) -> float:
        return max(super().longest_stage, *(self._queue(tap).read_time for tap in self.deal.queued))

    @cached_property
    def _padded_taps(self) -> list[int]:
        """Those that are in the map in some windows, but not in all."""
        deal = self.deal
        return [
            tap
            for tap in deal.sources
            if any(len(axis.positions(offset)) < axis.windows for axis, offset in zip(deal.axes, deal.taps[tap]))
        ]

    @cached_property
    def _fills(self) -> list[int]:
        return fill_words(self.layer.fill, self.inputs[0])

    @cached_property
    def cost(self) -> Cost:
        device = self.device
        deal = self.deal
        cost = _CONTROL + 2 * credit_cost(device, self.credits) + last_cost(device, deal.share)
        cost += self._sequencers_cost + _PADDED_TAP * len(self._padded_taps)
        for tap, width in self._widths.items():
            if tap in deal.queued:
                pointers = 2 * tally_cost(device, address_bits(self._lengths[tap]))
                cost += self._queue(tap).cost + pointers + _QUEUE_CONTROL
            else:
                cost += line_cost(device, width, self._lengths[tap], block=False)
        if 2 * self.layer.taps * self.inputs[0].bits > enable_loads(device):  # each line has a copy of its enable
            cost += Cost(lut=len(deal.sources) - len(deal.queued))
        shown_pixels = sum(len(self.picks.used[tap]) for tap in deal.sources)
        return cost + register_cost(device, shown_pixels * self.inputs[0].bits // self.picks.pixels)

    @property
    def _sequencers_cost(self) -> Cost:
        """A mark stands wherever a term enters the map or leaves it, but the last position has one anyway."""
        deal = self.deal
        word_marks = 0
        window_marks = 0
        for number, axis in enumerate(deal.axes):
            dealt = [axis.positions(deal.taps[tap][number]) for tap in deal.queued]
            word_marks += len({own.start // axis.stride for own in dealt} - {0})
            shown = [axis.windows_within(offset) for offset in axis.offsets]
            ends = {end for own in shown if own for end in (own.start, own.stop)}
            window_marks += len(ends - {0, axis.windows - 1, axis.windows})
        cost = loops_cost(self.device, self._word_loops, word_marks)
        cost += loops_cost(self.device, self._window_loops, window_marks) + words_cost(self._fills)
        if runs_ahead(self.device):
            cost += _RULES_APART + Cost(ff=DEALT + len(deal.queued) + PADDED + len(self._padded_taps))
        return cost

    @property
    def _word_loops(self) -> list[Loop]:
        return [Loop(axis.size, axis.stride) for axis in self.deal.axes]

    @property
    def _window_loops(self) -> list[Loop]:
        return [Loop(axis.windows) for axis in self.deal.axes]

    def _dealing(self) -> Sequencer:
        deal = self.deal
        sequencer = Sequencer(self._word_loops)
        are_newest = (np.bincount(axis.newest, minlength=axis.size) > 0 for axis in deal.axes)
        sequencer.add(COMPLETES, 1, dict(enumerate(are_newest)))
        for tap in deal.queued:
            sequencer.add(DEALT + tap, 1, dict(enumerate(deal.dealt_to(tap))))
        return sequencer

    def _showing(self) -> Sequencer:
        deal = self.deal
        sequencer = Sequencer(self._window_loops)
        for loop, axis in enumerate(deal.axes):
            sequencer.add(HAS_ITS_WORDS, 1, {loop: np.diff(axis.newest, prepend=-1) == 0})
        for tap in self._padded_taps:
            for loop, is_in_the_map in enumerate(deal.shown_by(tap)):
                sequencer.add(PADDED + tap, 1, {loop: ~is_in_the_map})
        return sequencer

    def rtl(self, name: str) -> Rtl:
        (word,) = self.inputs
        taps = self.layer.taps
        dealing = self._dealing().parameters([1] * (DEALT + taps))
        showing = self._showing()
        showing.add_words(PADDED + taps, self._fills)
        parameters: dict[str, int | Bits] = {
            "WIDTH": word.bits,
            "TAPS": taps,
            "SHARE": self.deal.share,
            "CREDITS": self.credits,
            "LEADERS": Bits.packing(self._leaders, INT_BITS),
            "LENGTHS": Bits.packing(self._lengths, INT_BITS),
            "LOADS": enable_loads(self.device),
            **self.picks.parameters(word),
            **{f"DEAL_{key}": value for key, value in dealing.items()},
            **showing.parameters([*[1] * (PADDED + taps), word.bits]),
            "AHEAD": int(runs_ahead(self.device)),
        }
        return Rtl("xf_dealt_window", parameters)

    def hls(self) -> Hls:
        deal = self.deal
        deal_constants, deal_tables = self._dealing().hls()
        constants, tables = self._showing().hls()
        long_lines = [source.behind for source in deal.sources.values() if source.behind > 1]
        constants |= {f"DEAL_{key}": value for key, value in deal_constants.items()}
        constants |= self.picks.parameters(self.inputs[0])
        constants |= {
            "TAPS": self.layer.taps,
            "STORE": self.credits * deal.share,
            "SHARE": deal.share,
            "DEPTH": max(self._lengths[tap] for tap in deal.queued),
            "SHORTEST_LINE": min(long_lines, default=1),
            "LONGEST_LINE": max(long_lines, default=1),
        }
        tables |= {f"deal_{key}": table for key, table in deal_tables.items()}
        tables["sources"] = np.array([self._leaders, self._lengths], np.int32).T
        tables["fill"] = np.array(self.layer.fill, np.int64).reshape(-1, self.lanes)
        return Hls("dealt_window", constants, tables)
