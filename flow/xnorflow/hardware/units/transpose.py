"""Exchanges the axes of a frame: `xf_transpose`.

The leading axes that stay in place are not stored, so a page is only the rest. From [window, token, head, channel] to
[window, head, token, channel], a page is one window, and its beats stay whole. If the last axis moves, the lanes lie
along another axis afterwards, and `xf_skewed_ram` takes the beats apart.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.counters import last_cost, step_counter_cost
from xnorflow.hardware.blocks.pages import Loop, Pages
from xnorflow.hardware.integers import address_bits, ceil_div, divisors
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import INT_BITS, Bits, Hls, Rtl, Unit
from xnorflow.hardware.units.paged import PagedOffers, PagedUnit
from xnorflow.network.layers.transpose import Transpose
from xnorflow.target.cost import Cost

_SKEW_CYCLES = 2  # more than a plain memory takes: one for the banks' addresses, and one to turn the lanes back
_TURN_BITS_IN_A_LUT = 2


class _Skew(NamedTuple):
    """The parameters of `xf_skewed_ram`. With one lane there is none."""

    lanes: int = 1
    stride: int = 1
    run: int = 1


class TransposeOffers(PagedOffers[Transpose]):
    @property
    def _lanes(self) -> Sequence[int]:
        return divisors(math.gcd(self.layer.inputs[0].channels, self.layer.output.channels))

    def _build(self, pe: int, overlapped: bool, block: bool) -> Unit:
        layer = self.layer
        (source,) = layer.inputs
        last = len(layer.axes) - 1
        in_beats = (*source.shape[:-1], source.channels // pe)
        first_moved = next((place for place, axis in enumerate(layer.axes) if axis != place), last)
        inside_out = layer.axes[first_moved:][::-1]
        loops = [Loop(in_beats[axis], math.prod(in_beats[axis + 1 :])) for axis in inside_out]

        skew = _Skew()
        if pe > 1 and inside_out[0] != last:
            # A step reads `pe` positions of the new last axis. And each beat of the old one serves `pe` turns.
            rows = loops[0]
            loops[0] = Loop(rows.length // pe, rows.stride * pe)
            inner = inside_out.index(last)
            loops.insert(inner, Loop(pe, 0))
            skew = _Skew(pe, rows.stride, run=math.prod(loop.length for loop in loops[:inner]))

        streams = Stream.of(source, pe), Stream.of(layer.output, pe)
        pipeline = _SKEW_CYCLES if skew.lanes > 1 else 0
        pages = Pages(self.device, *streams, tuple(loops), overlapped, block, pipeline=pipeline, banks=skew.lanes)
        return TransposeUnit(self.device, pages, layer, skew)


@dataclass(frozen=True, eq=False)
class TransposeUnit(PagedUnit):
    kind = "transpose"

    layer: Transpose
    skew: _Skew

    @property
    def _rotation_levels(self) -> int:
        """Of LUTs."""
        return ceil_div(address_bits(self.skew.lanes), _TURN_BITS_IN_A_LUT)

    @property
    def longest_stage(self) -> float:
        reading = self.pages.read_time if self.pages.ultra else 0
        return max(super().longest_stage, self.device.time_of_levels(self._rotation_levels + 1), reading)

    def in_ultra_ram(self) -> TransposeUnit | None:
        return replace(self, pages=self.pages._replace(ultra=True)) if self.pages.block else None

    @cached_property
    def cost(self) -> Cost:
        lanes, stride, run = self.skew
        if lanes == 1:
            return self.pages.cost
        device = self.device
        width = self.pages.source.bits
        bits = address_bits(self.pages.places * self.pages.beats)
        counters = last_cost(device, stride) + last_cost(device, run) + step_counter_cost(device, lanes) * 2
        delays = Cost(ff=bits + 1 + _SKEW_CYCLES * address_bits(lanes))
        rotation = Cost(lut=width * self._rotation_levels, ff=width)

        # A bank's offset is a multiple of the stride, so only a few of its bits vary.
        low = (stride & -stride).bit_length() - 1
        varying = ((lanes - 1) * stride).bit_length() - low
        adder = Cost(lut=varying, ff=bits - low) + device.family.slice.chain(bits - low, idle=bits - low - varying)
        return self.pages.cost + counters + delays + rotation * 2 + adder * lanes + Cost(ff=low)

    def rtl(self, name: str) -> Rtl:
        lengths, strides = zip(*self.pages.loops)
        parameters: dict[str, int | Bits] = {
            "WIDTH": self.pages.source.bits,
            "LOOPS": len(lengths),
            "LENGTHS": Bits.packing(lengths, INT_BITS),
            "STRIDES": Bits.packing(strides, INT_BITS),
            "SKEWED_LANES": self.skew.lanes,
            "SKEW_STRIDE": self.skew.stride,
            "SKEW_RUN": self.skew.run,
            "ULTRA": int(self.pages.ultra),
            **self.pages.parameters,
        }
        return Rtl("xf_transpose", parameters)

    def hls(self) -> Hls:
        lengths, strides = np.array(self.pages.loops, np.int32).T
        constants = {
            "LOOPS": len(lengths),
            "BANKS": self.skew.lanes,
            "SKEW_STRIDE": self.skew.stride,
            "SKEW_RUN": self.skew.run,
            "ULTRA": int(self.pages.ultra),
            **self.pages.hls_constants,
        }
        return Hls("transpose", constants, {"lengths": lengths, "strides": strides})
