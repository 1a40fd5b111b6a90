"""How the taps of a window become a beat: the Python side of `xf_window_lanes` and hls/window_lanes.hpp.

A unit that takes several pixels in a cycle sees them as one wide pixel, and slides a wide window over those. The real
windows are then picked from its taps by wiring. Take a padded kernel of three over a row of eight, two pixels at a
time. The wide row has four pixels, and its kernel is three again, with one wide pixel of padding at each end:

    wide window 0     . .   a b   c d      holds the windows  . a b  and  a b c
    wide window 1     a b   c d   e f      holds the windows  b c d  and  c d e

With a stride of two, the same two pixels give one window.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property

from xnorflow.hardware.integers import divisors
from xnorflow.hardware.stream import Stream
from xnorflow.network.layers.window import Window


def pixel_counts(layer: Window) -> list[int]:
    """The pixels that a beat can hold, so that both a row of the map and a row of windows are whole beats."""
    windows_in_a_row = layer.output.shape[-2]
    counts = divisors(layer.inputs[0].shape[-2])
    return [pixels for pixels in counts if windows_in_a_row % WindowLanes(layer, pixels).windows == 0]


@dataclass(frozen=True, eq=False)
class WindowLanes:
    layer: Window
    pixels: int = 1  # in an input beat

    @property
    def windows(self) -> int:
        """In an output beat. A whole row of pixels gives a whole row of windows, however many those are."""
        if self.pixels == self.layer.inputs[0].shape[-2] > 1:
            return self.layer.output.shape[-2]
        return self.pixels // math.gcd(self.pixels, self.layer.stride[-1])

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """Each pixel of a row that a beat's windows read: its wide pixel, counted from their origin, and its place."""
        layer = self.layer
        starts = (window * layer.stride[-1] - layer.padding.before[-1] for window in range(self.windows))
        offsets = {start + term * layer.dilation[-1] for start in starts for term in range(layer.kernel[-1])}
        return [divmod(offset, self.pixels) for offset in sorted(offsets)]

    @cached_property
    def wide(self) -> Window:
        """The window that the unit slides."""
        layer = self.layer
        if self.pixels == 1:
            return layer
        (source,) = layer.inputs
        first = self._places[0][0]
        last = self._places[-1][0]
        spacing = math.gcd(*(wide_pixel - first for wide_pixel, _ in self._places)) or 1
        kernel = (*layer.kernel[:-1], (last - first) // spacing + 1)
        size = source.shape[-2] // self.pixels
        stride = self.windows * layer.stride[-1] // self.pixels if size > 1 else 1
        count = layer.output.shape[-2] // self.windows
        channels = source.channels * self.pixels
        padding = dataclasses.replace(
            layer.padding,
            before=(*layer.padding.before[:-1], -first),
            after=(*layer.padding.after[:-1], (count - 1) * stride + last + 1 - size),
            fill=layer.fill * self.pixels,
        )
        return Window(
            inputs=(dataclasses.replace(source, shape=(*source.shape[:-2], size, channels)),),
            output=dataclasses.replace(
                layer.output, shape=(*layer.output.shape[:-2], count, channels * math.prod(kernel))
            ),
            origin=layer.origin,
            kernel=kernel,
            stride=(*layer.stride[:-1], stride),
            dilation=(*layer.dilation[:-1], spacing),
            padding=padding,
        )

    @cached_property
    def used(self) -> list[frozenset[int]]:
        """For each tap of the wide window, those of its pixels that some window reads."""
        row: list[set[int]] = [set() for _ in range(self.wide.kernel[-1])]
        first = self._places[0][0]
        for wide_pixel, place in self._places:
            row[(wide_pixel - first) // self.wide.dilation[-1]].add(place)
        return [frozenset(places) for places in row] * math.prod(self.wide.kernel[:-1])

    def used_bits(self, word: Stream) -> int:
        """Of all the taps. Synthesis drops the others."""
        return sum(map(len, self.used)) * word.bits // self.pixels

    def output(self, word: Stream) -> Stream:
        """Of a unit whose input is `word`."""
        result = self.layer.output
        return Stream(
            datatype=result.datatype,
            vectors=result.pixels // self.windows,
            length=result.channels * self.windows,
            lanes=word.lanes // self.pixels * self.layer.taps * self.windows,
        )

    def parameters(self, word: Stream) -> dict[str, int]:
        """For the RTL and the C++ alike."""
        layer = self.layer
        return {
            "GROUPS": word.lanes // self.pixels // layer.group_size,
            "PIXELS": self.pixels,
            "WINDOWS": self.windows,
            "ROW_TAPS": self.wide.kernel[-1],
            "SPACING": self.wide.dilation[-1],
            "KERNEL": layer.kernel[-1],
            "STRIDE": layer.stride[-1],
            "DILATION": layer.dilation[-1],
            "FIRST": self._places[0][1],
        }
