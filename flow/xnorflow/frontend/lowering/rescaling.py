"""Multiply, shift and clip: exact where the numbers allow it, and otherwise finer than float32's own rounding.

round(0.375 * x + 0.5) is round((3 * x + 4) / 2**3). A slope such as 0.3 has no such form, so the shift is made long
enough that the multiplier's error cannot be told from the model's own.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.tables import classes_of, per_channel, spread, tabulate
from xnorflow.frontend.symbolic.grids import ROUNDING, whole
from xnorflow.frontend.symbolic.patchwork import Constant
from xnorflow.network.datatype import MAX_BITS
from xnorflow.network.layers import Rescale
from xnorflow.network.tensor import Classes

_LEAST_ERROR = 2.0**-30  # of a result, in its own units; asking for less would only widen the multipliers


class Rescaling(NamedTuple):
    """A layer that has been planned and not yet added."""

    layer: Rescale  # not yet with its output
    low: np.ndarray  # the range that it gives in each channel
    high: np.ndarray


def channel_slopes(values: Linear) -> np.ndarray:
    slopes = per_channel(values.slope, values.stream.channels)
    if slopes is None:
        raise InputError(
            "the scale of its input differs from pixel to pixel; put a quantiser with one scale straight before it"
        )
    return slopes


def rescaling(
    values: Linear, rounding: str = "ROUND", low: Any = -np.inf, high: Any = np.inf, error: Any = None, zero: Any = 0.0
) -> Rescaling:
    """Rounds and clips these values, with the least shift at which none of them moves by more than `error`.

    By default that is as much as float32's rounding of the slope would move the largest. An integer that gives exactly
    `zero` still does, as float32 has no error there.
    """
    stream = values.stream
    slopes = channel_slopes(values)
    classes = classes_of([values.offset], stream.shape)
    offsets = tabulate(values.offset, classes, stream.shape)
    largest = np.abs(slopes) * stream.reach + np.abs(offsets).max(axis=0)
    largest_limit = np.maximum(np.abs(low), np.abs(high))
    check_width(np.minimum(2 * largest, largest_limit).max())

    if error is None:
        error = ROUNDING * (np.abs(slopes) * (stream.reach + 1) + np.abs(offsets).min(axis=0) / 4)
    # A slope's error counts up to `reach` times, and an offset's once.
    allowed = np.maximum(error, _LEAST_ERROR) / (stream.reach + 1)
    shift = _least_shift(np.vstack([slopes, offsets]), allowed)
    multipliers = rounded_integers(slopes * 2.0**shift)
    zeros = tabulate(np.asarray(zero, float), classes, stream.shape)

    never_reached = np.minimum(np.ceil(2 * largest + 2), 2.0**MAX_BITS)  # stands in for a limit that is infinite
    layer = Rescale(
        inputs=(stream.tensor,),
        output=stream.tensor,
        multipliers=multipliers,
        offsets=anchored_offsets(Linear(stream, slopes, offsets), zeros, multipliers, shift),
        shift=shift,
        rounding=rounding,
        low=np.clip(-never_reached, low, high).astype(np.int64),
        high=np.clip(never_reached, low, high).astype(np.int64),
        classes=classes,
    )
    ends = np.stack([stream.low, stream.high])[:, None]
    reached = at_integers(layer, ends).reshape(-1, stream.channels)
    return Rescaling(layer, reached.min(axis=0), reached.max(axis=0))


def _least_shift(numbers: np.ndarray, allowed: np.ndarray) -> int:
    """The fewest bits after the point with which each number is within its allowed error."""
    shift = 0
    while not (np.abs(np.rint(numbers * 2.0**shift) / 2.0**shift - numbers) <= allowed).all():
        shift += 1
    return shift


def anchored_offsets(values: Linear, zeros: np.ndarray, multipliers: np.ndarray, shift: int) -> np.ndarray:
    """Integer offsets that make the line exact at one input: the one that gives `zeros`, or failing that 0.

    The offsets of `values`, and `zeros`, are [class, channel].
    """
    anchors = zero_of(values._replace(offset=values.offset - zeros))
    at_anchors = np.where(anchors == 0, values.offset, zeros)
    offsets = rounded_integers(at_anchors * 2.0**shift).astype(object) - rounded_integers(anchors) * multipliers.astype(
        object
    )
    return offsets.astype(np.int64) if np.abs(offsets).max() < 2**MAX_BITS else offsets


def zero_of(values: Linear) -> Constant:
    """The integer that stands for exactly zero, such as a zero point. It is 0 if the stream's range has none."""
    at = -values.offset / np.where(values.slope == 0, np.inf, values.slope)
    in_range = (at >= values.stream.low - 0.5) & (at <= values.stream.high + 0.5)
    return np.where(whole(at) & in_range, np.rint(at), 0)


def at_integers(layer: Rescale, integers: np.ndarray) -> np.ndarray:
    """The layer's results for integers [any, class, channel]."""
    one_pixel_each = Classes((tuple(range(layer.classes.count)),))
    return layer.replace(classes=one_pixel_each).run(integers)


def add_rescaling(builder: Builder, source: IntegerStream, plan: Rescaling) -> Linear:
    """The integers that the plan gives. If they are only the source's, moved along, that needs no layer."""
    layer = plan.layer
    if layer.shift == 0 and (layer.multipliers == 1).all():
        unclipped = (source.low + layer.offsets.min(axis=0), source.high + layer.offsets.max(axis=0))
        if np.array_equal(unclipped, (plan.low, plan.high)):
            return Linear(source, np.ones(()), spread(layer.offsets.astype(float), layer.classes))
    return Linear.of(add_layer(builder, source, plan, fixed_point=False))


def add_layer(builder: Builder, source: IntegerStream, plan: Rescaling, fixed_point: bool) -> IntegerStream:
    layer = plan.layer
    joined = fixed_point and source.joined
    output = builder.stream(source.shape, plan.low, plan.high, fixed_point=fixed_point, joined=joined)
    if fixed_point and np.any(source.blur):
        blur = source.blur * np.abs(layer.multipliers).astype(float) / 2.0**layer.shift
        output = output.replace(blur=np.ceil(blur))
    # A limit that its channel never meets may be the same as the others', which saves a table.
    low = np.where(layer.low == plan.low, plan.low, plan.low.min())
    high = np.where(layer.high == plan.high, plan.high, plan.high.max())
    builder.layers.append(layer.replace(output=output.tensor, origin=builder.origin, low=low, high=high))
    return output


def rounded_integers(values: np.ndarray) -> np.ndarray:
    """Rounded, as Python's integers if NumPy's are too small."""
    if np.abs(values).max() < 2.0**MAX_BITS:
        return np.rint(values).astype(np.int64)
    return np.frompyfunc(round, 1, 1)(values.astype(object))
