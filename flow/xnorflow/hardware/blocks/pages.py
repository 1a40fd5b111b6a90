"""The store of whole pages, `xf_pages`, and the nested loops that address it, `xf_strides`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.counters import last_cost
from xnorflow.hardware.blocks.credit import CreditFifo, credit_cost
from xnorflow.hardware.blocks.ram import Ram, memory_name
from xnorflow.hardware.integers import address_bits, all_ones, ceil_div
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

# Checked by `python -m benchmarks.cost_model transpose`.
_LOOP_CONTROL = Cost(lut=1)
_ADDRESS_CONTROL = Cost(lut=2)
_HANDSHAKES = Cost(lut=3)

_MOST_PAGES_IN_HLS = 2  # there a page need not wait


class Loop(NamedTuple):
    length: int
    stride: int  # what each turn adds to the address


def strides_cost(device: Device, loops: Sequence[Loop]) -> Cost:
    """Of `xf_strides`, with the innermost loop first. A bit of the address takes a LUT if its addend varies."""
    cost = Cost()
    jumps = []
    reached = 0
    for length, stride in loops:
        if length > 1:
            jumps.append(stride - reached)
            reached += (length - 1) * stride
            cost += last_cost(device, length) + _LOOP_CONTROL
    bits = reached.bit_length()
    if not bits:
        return cost
    varying = (reduce(or_, (jump ^ jumps[0] for jump in jumps)) & all_ones(bits)).bit_count()
    return cost + _ADDRESS_CONTROL + Cost(lut=varying, ff=bits) + _counter_chain(device, bits, varying)


def _counter_chain(device: Device, bits: int, with_luts: int = 1) -> Cost:
    """One bit needs none."""
    return device.family.slice.chain(bits, idle=bits - with_luts).only_where(bits > 1)


class Pages(NamedTuple):
    """A unit that makes a beat for each that it takes, but reads none of a page before the whole of it has come."""

    device: Device
    source: Stream
    output: Stream
    loops: tuple[Loop, ...]  # the order in which a page is read, the innermost first
    overlapped: bool  # pages are written while others are read, so that a beat passes in every cycle
    block: bool
    wait: int = 1  # cycles from a page's last beat until its first step
    pipeline: int = 0  # cycles of the arithmetic behind the memory
    banks: int = 1  # memories side by side, each with its own address
    ultra: bool = False

    @property
    def beats(self) -> int:
        """In a page."""
        return math.prod(loop.length for loop in self.loops)

    @property
    def _round_trip(self) -> int:
        """The cycles for which a page takes its place: it is written, waits, and is read."""
        return 2 * self.beats + self.wait - 1

    @property
    def places(self) -> int:
        """The pages that it holds."""
        return ceil_div(self._round_trip, self.beats) if self.overlapped else 1

    @property
    def cycles(self) -> int:
        return self.source.beats if self.overlapped else self.source.beats // self.beats * self._round_trip

    @property
    def _memory(self) -> Ram:
        return Ram(self.device, self.places * self.beats, self.source.bits // self.banks, self.block, ultra=self.ultra)

    @property
    def read_time(self) -> float:
        return self._memory.read_time

    @property
    def _to_queue(self) -> int:
        """Cycles from a step."""
        return self._memory.latency + self.pipeline

    @property
    def _results(self) -> CreditFifo:
        return CreditFifo.sustaining(self.output.bits, self._to_queue)

    @property
    def cost(self) -> Cost:
        by_page = Loop(self.places, self.beats)
        writes = strides_cost(self.device, [Loop(self.beats, 1), by_page])
        reads = strides_cost(self.device, [*self.loops, by_page])
        count_bits = address_bits(self.places) + 1
        ripe = Cost(lut=count_bits, ff=count_bits) + _counter_chain(self.device, count_bits)
        counts = credit_cost(self.device, self.places) + ripe
        pulses = Cost(ff=self.wait - 1 + self._to_queue)
        control = writes + reads + counts + pulses + _HANDSHAKES
        return self._memory.cost * self.banks + control + self._results.cost(self.device)

    def schedule(self) -> Schedule:
        """All of a page is needed by its first step, and freed by its last.

        With one place, the next page then takes a known time to come. That time is listed as idle steps. They delay
        nothing, but without them the analysis would need a round for each page to find the rate.
        """
        pages = self.source.beats // self.beats
        pitch = self.cycles // pages
        firsts = np.zeros(self.beats, np.int64)
        return Schedule(
            steps=self.cycles,
            needs=(Steps.every(pitch, firsts, pages),),
            frees=(Steps.every(pitch, firsts + self.beats - 1, pages),),
            makes=Steps.each(self.cycles) if self.overlapped else Steps.every(pitch, np.arange(self.beats), pages),
            delay=self._to_queue + self._results.delay,
            slack=self._results.depth,
            store=self.places * self.beats,
            store_delay=self.wait,
        )

    @property
    def folding(self) -> dict[str, int | str]:
        return {
            "pe": self.source.lanes,
            "pages": "several" if self.overlapped else "one",
            "memory": memory_name(self.block, self.ultra),
        }

    @property
    def parameters(self) -> dict[str, int]:
        """Those that every module around an `xf_pages` hands on."""
        return {
            "BEATS": self.beats,
            "PAGES": self.places,
            "BLOCK": int(self.block),
            "BANK_BITS": self._memory.bank_bits,
            **self._results.parameters(self.device),
        }

    @property
    def hls_constants(self) -> dict[str, int]:
        return {"BEATS": self.beats, "PAGES": min(self.places, _MOST_PAGES_IN_HLS)}
