"""Makes the layer that pads a map and lays out each of its windows as one pixel."""

from __future__ import annotations

import math

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.deferred import Deferred
from xnorflow.frontend.lowering.fills import choose_fill, note_padding
from xnorflow.frontend.lowering.maps import Map, in_order, read_map
from xnorflow.frontend.lowering.patches import patches
from xnorflow.frontend.lowering.streams import IntegerStream, Linear
from xnorflow.frontend.translating.operators.geometry import Geometry
from xnorflow.network.layers import Window
from xnorflow.network.padding import Padding


def windows_of(
    builder: Builder, stream: IntegerStream, window: Geometry, padding: Padding, groups: int = 1
) -> IntegerStream:
    """A pixel for each window. Where the stream is that already, it is only viewed anew."""
    shape = (*window.sizes, window.taps * stream.channels)
    amounts = padding.before + padding.after
    if not any(amounts) and math.prod(shape) == stream.tensor.size:
        covers_the_map = window.kernel == stream.shape[:-1] and groups == 1
        takes_each_pixel = window.taps == 1 and window.sizes == stream.shape[:-1]
        if covers_the_map or takes_each_pixel:
            return stream.viewed(shape)

    if max(amounts) > 0:
        stream = _with_fill(stream, np.array(padding.fill))

    def for_each_tap(by_channel: np.ndarray) -> np.ndarray:
        return np.tile(by_channel.reshape(groups, 1, -1), (1, window.taps, 1)).ravel()

    output = builder.add(
        Window,
        [stream],
        builder.like(stream, shape, for_each_tap(stream.low), for_each_tap(stream.high)),
        padding=padding,
        kernel=window.kernel,
        stride=window.stride,
        dilation=window.dilation,
        groups=groups,
    )
    note_padding(builder, output, padding)
    return output


def _with_fill(stream: IntegerStream, fill: np.ndarray) -> IntegerStream:
    """What is known of a stream's integers once the fill is among them."""
    off_the_grid = ((fill - stream.low) % stream.spacing).any()
    return stream.replace(
        low=np.minimum(stream.low, fill),
        high=np.maximum(stream.high, fill),
        spacing=1 if off_the_grid else stream.spacing,
    )


def single_pixels(sizes: tuple[int, ...]) -> Geometry:
    """The window that takes each pixel of a map by itself."""
    return Geometry.tiling([1] * len(sizes), sizes)


def as_stream(builder: Builder, source: Map) -> Linear:
    """The tensor from a stream of exactly its pixels, in which `source.channels` still applies."""
    padding, offset = choose_fill(builder, source)
    stream = windows_of(builder, source.stream, single_pixels(source.sizes), padding)
    return Linear(stream, source.slope, offset)


def laid_out(builder: Builder, tensor: Deferred, window: Geometry) -> Linear:
    """Each window as a pixel, tap by tap."""
    source = in_order(builder, read_map(builder, tensor))
    padding, offset = choose_fill(builder, source)
    offsets = patches(offset, source.offset.shape, window)
    stream = windows_of(builder, source.stream, window, padding)
    by_class = offsets.seen.reshape(len(offsets.seen), -1)
    return Linear(stream, np.tile(source.slope, window.taps), offsets.spread(by_class))
