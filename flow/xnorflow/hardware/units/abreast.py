"""Units that take several pixels in a cycle.

A folding asks for one by giving a layer more lanes than it has channels: a `pe` of 64 on 32 channels is two pixels.
Such a unit is always wholly unrolled, since otherwise fewer pixels would do as well.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property

from xnorflow.errors import InputError
from xnorflow.hardware.blocks import wide_pixels
from xnorflow.hardware.blocks.maps import window_lanes
from xnorflow.hardware.integers import divisors
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units import wide_pool
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.hardware.units.splice import SpliceOffers
from xnorflow.hardware.units.window import WindowOffers
from xnorflow.network.layer import Layer
from xnorflow.network.layers import Concat, Pool, Slice, Window
from xnorflow.target.device import Device

MOST_PIXELS = 64  # in a beat; more would take long to build, and are of no use behind any board's memory port


class Abreast:
    """`usual` makes the offers of any layer of this one's kind."""

    def __init__(self, layer: Layer, device: Device, usual: Callable[[Layer, Device], Offers]) -> None:
        self._layer = layer
        self._device = device
        self._usual = usual
        self._offers = cache(self._make_offers)
        self._key = "simd" if isinstance(layer, Window) else "pe"
        self._channels = layer.inputs[0].channels if isinstance(layer, Window | Slice) else layer.output.channels

    @cached_property
    def _counts(self) -> list[int]:
        """Of pixels, beyond one, that suit the layer."""
        layer = self._layer
        if isinstance(layer, Window):
            counts = window_lanes.pixel_counts(layer)
        elif isinstance(layer, Pool):
            counts = wide_pool.pixel_counts(layer)
        elif isinstance(layer, Concat | Slice):
            counts = divisors(layer.output.pixels)
        else:
            counts = wide_pixels.pixel_counts(layer)
        return [pixels for pixels in counts if 1 < pixels <= MOST_PIXELS]

    def is_asked_for(self, fixed: Fixed) -> bool:
        lanes = fixed.get(self._key)
        return isinstance(lanes, int) and lanes > self._channels and bool(self._counts)

    def as_asked(self, cycles: int, fixed: Fixed) -> list[Unit]:
        lanes = fixed[self._key]
        allowed = [pixels * self._channels for pixels in self._counts]
        if lanes not in allowed:
            raise InputError(
                f"{self._layer.name}: {self._key} cannot be {lanes}; make it at most {self._channels} or, "
                f"for several pixels in a cycle, {' or '.join(map(str, allowed))}"
            )
        return list(self._offers(lanes // self._channels).within(cycles, fixed))

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        """Those with the fewest pixels that are fast enough, and with up to twice that, which a neighbour may have."""
        found: list[Unit] = []
        too_many = MOST_PIXELS + 1
        for pixels in self._free_counts(fixed):
            if self._beats(pixels) <= cycles and pixels < too_many:
                found += self._units(pixels, cycles, fixed)
                if found:
                    too_many = min(too_many, 2 * pixels)
        return found

    def fewest_cycles(self, fixed: Fixed) -> int | None:
        """None if it cannot take several pixels. Without a window or a folding, no unit need be built to tell."""
        counts = self._free_counts(fixed)
        if counts and not fixed and not isinstance(self._layer, Window):
            return self._beats(counts[-1])
        found = (self._quickest(pixels, fixed) for pixels in counts)
        return min(filter(None, found), default=None)

    def _quickest(self, pixels: int, fixed: Fixed) -> int | None:
        """A loose budget is only offered the slower queue, so the budget is tightened until nothing meets it."""
        quickest = None
        units = self._units(pixels, 1 << 62, fixed)
        while units:
            quickest = min(unit.cycles for unit in units)
            units = self._units(pixels, quickest - 1, fixed)
        return quickest

    def _free_counts(self, fixed: Fixed) -> list[int]:
        """A folding that gives the layer's lanes has thereby said how many pixels."""
        return [] if self._key in fixed else self._counts

    def _beats(self, pixels: int) -> int:
        return self._layer.inputs[0].pixels // pixels

    def _units(self, pixels: int, cycles: int, fixed: Fixed) -> list[Unit]:
        try:
            units = self._offers(pixels).within(cycles, {**fixed, self._key: pixels * self._channels})
            return [unit for unit in units if unit.cycles <= cycles]
        except InputError:  # the rest of the folding, or the padding, suits only fewer pixels
            return []

    def _make_offers(self, pixels: int) -> Offers:
        layer = self._layer
        if isinstance(layer, Window):
            return WindowOffers(layer, self._device, pixels)
        if isinstance(layer, Pool):
            return wide_pool.WidePoolOffers(layer, self._device, pixels)
        if isinstance(layer, Concat | Slice):
            return SpliceOffers(layer, self._device, pixels)
        return self._usual(wide_pixels.widened(layer, pixels), self._device)
