"""The sliding window, in three styles: a ring of rows, a shift register, or queues to which the map is dealt.

The ring reads each window out of a memory, and so can give any number of taps at a time. The other two give whole
windows, and can take several pixels in a beat; shift_window.py and dealt_window.py have them.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from xnorflow.errors import InputError
from xnorflow.hardware.blocks.choices import fixed_choice
from xnorflow.hardware.blocks.maps.gather import Gather
from xnorflow.hardware.blocks.maps.gather_choices import in_memories
from xnorflow.hardware.blocks.maps.interleaving import interleaved_channels, regrouped
from xnorflow.hardware.blocks.maps.route import NO_MIDDLE, Axis, Middle, Route
from xnorflow.hardware.blocks.maps.scan import scan_variants
from xnorflow.hardware.blocks.maps.window_lanes import WindowLanes
from xnorflow.hardware.integers import ceil_div, divisors
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units.dealt_window import DealtWindow, dealt_window
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.hardware.units.shift_window import ShiftWindow
from xnorflow.network.layers.window import Window
from xnorflow.target.device import Device

_WIDTHS = 4  # how many are offered of each style
_INTERLEAVINGS = 2
_WORTH_INTERLEAVING = 256  # bits in a whole window


class WindowOffers(Offers[Window]):
    folding_keys = ("simd", "taps", "style", "memory", "queue")

    def __init__(self, layer: Window, device: Device, pixels: int = 1) -> None:
        self._picks = WindowLanes(layer, pixels)
        super().__init__(self._picks.wide, device)
        self._regrouped = cache(lambda channels: WindowOffers(regrouped(layer, channels), device))

    def within(self, cycles: int, fixed: Fixed) -> Iterator[Unit]:
        """`simd` channels come in a beat, and `taps` times as many go out."""
        if channels := interleaved_channels(self._picks.layer, fixed):
            yield from self._regrouped(channels).whole_windows(cycles, fixed)
        else:
            yield from self._in_own_order(cycles, fixed)

    def interleaved(self, cycles: int, fixed: Fixed) -> Iterator[Unit]:
        """Further ways, for a window whose readers can take its taps in any order.

        A small window has none, and neither has a map of single bits: their converters cost little.
        """
        is_free = "simd" not in fixed and fixed.get("taps", self.layer.taps) == self.layer.taps
        result = self.layer.output
        if not is_free or result.datatype.bits == 1 or result.channels * result.datatype.bits < _WORTH_INTERLEAVING:
            return
        fewest = ceil_div(self.layer.inputs[0].size, cycles)
        counts = [channels for channels in divisors(self.layer.group_size)[:-1] if channels >= fewest]
        for channels in counts[:_INTERLEAVINGS]:
            with contextlib.suppress(InputError):  # the rest of the folding, or the padding, needs a ring
                yield from self._regrouped(channels).whole_windows(cycles, {**fixed, "simd": channels})

    def whole_windows(self, cycles: int, fixed: Fixed) -> Iterator[Unit]:
        """In the styles that hold each row once or twice, and not once for each tap."""
        return self._in_own_order(cycles, fixed, may_be_ring=False)

    def _in_own_order(self, cycles: int, fixed: Fixed, may_be_ring: bool = True) -> Iterator[Unit]:
        styles = fixed_choice(self.layer, fixed, "style", ("ring", "shift", "dealt"))
        all_taps = self._picks.layer.taps
        lane_counts = {*self._whole_groups, *(unit.lanes for unit in self._rings)}
        lanes = fixed_choice(self.layer, fixed, "simd", sorted(lane_counts))
        taps = fixed_choice(self.layer, fixed, "taps", sorted({all_taps, *(unit.ports for unit in self._rings)}))
        rings = []
        if may_be_ring and "ring" in styles and "queue" not in fixed:
            rings = [unit for unit in self._rings if unit.lanes in lanes and unit.ports in taps]
        shifts = []
        if "shift" in styles and all_taps in taps:
            shifts = [unit for unit in self._shifts if unit.lanes in lanes]
        dealt = []
        if "dealt" in styles and all_taps in taps and "queue" not in fixed and "memory" not in fixed:
            dealt = [unit for unit in self._dealt if unit.lanes in lanes]
        if not rings and not shifts and not dealt:
            asked = ", ".join(f"{key} {value!r}" for key, value in fixed.items())
            raise InputError(
                f"{self.layer.name} cannot be built with {asked}. "
                f"A 'ring' takes one pixel at a time; several taps a beat need a simd of whole groups of channels, "
                f"and several groups need all {all_taps} taps. "
                "Only the style 'shift' has a queue; it needs all taps, and padding that is small "
                "beside the kernel and the map. The style 'dealt' has no choice of memory; it needs all taps, "
                "short rows, and a map that is exactly the stride times as large as the result"
            )

        rings = [unit for unit in rings if unit.cycles <= cycles]
        with_fewest_ports = [unit for unit in rings if unit.ports == rings[0].ports]
        yield from in_memories(with_fewest_ports[:_WIDTHS], fixed)
        shifts = [unit for unit in shifts if unit.steps <= cycles]
        if fixed.get("queue") == "registers":  # it cannot be made deep, so the narrowest may be slower than their steps
            shifts = [unit for unit in shifts if unit.cycles <= cycles]
        dealt = [unit for unit in dealt if unit.cycles <= cycles][:_WIDTHS]
        # A shift window that leaves its reader waiting needs a FIFO of whole windows, which its own cost does not show.
        can_be_dealt = {unit.lanes for unit in dealt}
        shifts = [unit for unit in shifts[:_WIDTHS] if unit.lanes not in can_be_dealt or not unit.starves(cycles)]
        yield from scan_variants(shifts, cycles, fixed)
        yield from dealt

    @cached_property
    def route(self) -> Route:
        return Route.along(len(self.layer.kernel), self._axis)

    def _axis(self, axis: int, without_middle: bool) -> Axis:
        """The terms of an output position are its taps."""
        layer = self.layer
        sizes = layer.inputs[0].shape[:-1]
        middle = self._middle(axis) if without_middle else NO_MIDDLE
        size = sizes[axis] - middle.inputs
        pitch = math.prod(sizes[axis + 1 :])
        positions = np.arange(layer.output.shape[axis] - middle.repeats)
        origins = positions * layer.stride[axis] - layer.padding.before[axis]
        taps = origins + layer.dilation[axis] * np.arange(layer.kernel[axis])[:, None]
        return Axis(
            size=size,
            period=1,
            places=origins * pitch,
            gap=layer.dilation[axis] * pitch,
            real=(taps >= 0) & (taps < size),
            lowest=taps[0],
            highest=taps[-1],
            middle=middle,
        )

    def _middle(self, axis: int) -> Middle:
        """Among the windows that touch no padding."""
        layer = self.layer
        stride = layer.stride[axis]
        before = layer.padding.before[axis]
        extent = (layer.kernel[axis] - 1) * layer.dilation[axis] + 1
        first = max(0, ceil_div(before, stride))
        last = (layer.inputs[0].shape[axis] + before - extent) // stride
        regular = range(first, min(last + 1, layer.output.shape[axis]))
        return Middle.within(regular, period=1, stride=stride, reach=ceil_div(extent, stride))

    @cached_property
    def _whole_groups(self) -> list[int]:
        """The lanes that hold whole groups of channels, and divide a pixel. Several pixels come whole."""
        if self._picks.pixels > 1:
            return [self.layer.inputs[0].channels]
        size = self.layer.group_size
        return [count * size for count in divisors(self.layer.inputs[0].channels // size)]

    @cached_property
    def _rings(self) -> list[WindowRing]:
        """From the slowest: one tap of part of a group, more taps of one group, and all taps of several groups."""
        if self._picks.pixels > 1:
            return []
        size = self.layer.group_size
        rank = len(self.layer.kernel)
        units = [self._ring(lanes, wide_axes=0) for lanes in divisors(size)]
        units += [self._ring(size, wide_axes) for wide_axes in range(1, rank)]
        units += [self._ring(lanes, wide_axes=rank) for lanes in self._whole_groups]
        distinct = {(unit.ports, unit.lanes): unit for unit in units}  # an axis with one tap adds no port
        return list(distinct.values())

    def _ring(self, lanes: int, wide_axes: int) -> WindowRing:
        size = self.layer.group_size
        return WindowRing(
            device=self.device,
            layer=self.layer,
            route=self.route,
            lanes=lanes,
            block=False,
            run=max(1, size // lanes),
            groups=max(1, lanes // size),
            wide_axes=wide_axes,
            fill=self.layer.fill,
        )

    @cached_property
    def _shifts(self) -> list[ShiftWindow]:
        units = [
            ShiftWindow(self.device, self.layer, lanes, picks=self._picks, route=self.route)
            for lanes in self._whole_groups
        ]
        first_window_reaches_the_map = all(axis.highest[0] >= 0 for axis in self.route.axes)
        kernel_fits_the_rows = all(length > 0 for length in units[0].lines)
        return units if first_window_reaches_the_map and kernel_fits_the_rows else []

    @cached_property
    def _dealt(self) -> list[DealtWindow]:
        units = (dealt_window(self.device, self._picks, lanes) for lanes in self._whole_groups)
        return [unit for unit in units if unit]


class WindowRing(Gather):
    """Takes and gives a word in every cycle. Each further tap in a beat costs a copy of the memory."""

    kind = "window"

    @property
    def folding(self) -> dict[str, int | str]:
        return {"simd": self.lanes, "taps": self.ports, "style": "ring", "memory": super().folding["memory"]}
