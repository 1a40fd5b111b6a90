"""Brings real values to whole numbers of a chosen unit.

The unit is exact where one divides all the numbers involved: 0.5 * x + 0.25 is a whole number of quarters. Where none
does, it is made so small that rounding to it loses less than float32 does, and the stream is marked as fixed point.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.rescaling import add_layer, channel_slopes, rescaling, zero_of
from xnorflow.frontend.lowering.streams import Linear
from xnorflow.frontend.lowering.tables import per_channel, pixel_rows
from xnorflow.frontend.lowering.writable import scaling
from xnorflow.frontend.symbolic.grids import common_steps, fraction_bits
from xnorflow.frontend.symbolic.patchwork import Constant, table_of

FINE_BITS = 23  # a number of at least 2**23 units is as precise as a float32
WIDEST_FIXED_POINT = 47  # bits and a sign: one DSP's accumulator
_SHORT_FRACTION = 8  # an exact unit may be this many halvings below the slope
_LIMIT_BITS = FINE_BITS + 3  # a clip's limit is at least 2**26 units, so that float32 reads it back unchanged
_LARGEST_MULTIPLE = 1024  # of a unit that several slopes share exactly


def in_units(
    builder: Builder, values: Linear, unit: np.ndarray, fixed_point: bool, low: Any = -np.inf, high: Any = np.inf
) -> Linear:
    """These values, clipped, from a stream of whole numbers of `unit`. A writable build chooses its own unit."""
    if builder.writable:
        return scaling.in_fixed_point(builder, values, low, high)
    plan = rescaling(values.then(1 / unit), "ROUND", np.rint(low / unit), np.rint(high / unit))
    return Linear(add_layer(builder, values.stream, plan, fixed_point), unit, np.zeros(()))


def around_zero(builder: Builder, values: Linear, unit: np.ndarray) -> Linear:
    """In fixed point of another unit. The offset stays outside the stream, but for a zero point, which gives zero."""
    zero = zero_of(values)
    scaled = in_units(builder, values._replace(offset=-values.slope * zero), unit, fixed_point=True)
    return scaled._replace(offset=np.where(zero == 0, values.offset, 0))


def evened(builder: Builder, values: Linear, by_channel: bool) -> Linear:
    """The same values with one slope in all, or one for each channel: the differences go into the stream."""
    if builder.writable:
        return scaling.evened(builder, values, by_channel)
    stream = values.stream
    slopes = per_channel(values.slope, stream.channels)
    if slopes is None:  # each element of a frame becomes a channel, with a multiplier of its own
        slopes = np.broadcast_to(values.slope, stream.shape)
        stream = stream.viewed((stream.tensor.size,))
    table = np.abs(slopes.reshape(-1, values.stream.channels))
    unit, only_nearly = _shared_unit(table.T if by_channel else table.reshape(1, -1), stream.fixed_point)

    factors = values.slope / unit
    if not (only_nearly and stream.fixed_point):  # fixed point may be rounded again, so its factors need not be whole
        factors = np.rint(factors)
    offset = values.offset + (values.slope - factors * unit) * zero_of(values)  # what was exactly zero stays so
    multipliers = np.broadcast_to(factors, values.stream.shape).flat[: stream.channels]
    products = Linear(stream, multipliers, np.zeros(()))
    scaled = in_units(builder, products, np.ones(()), fixed_point=only_nearly or stream.fixed_point)
    return Linear(scaled.stream.viewed(values.stream.shape), unit, offset)


def _shared_unit(sizes: np.ndarray, of_fixed_point: bool) -> tuple[np.ndarray, bool]:
    """For each row a unit of which its slopes are multiples, and whether only nearly."""
    unit = common_steps(sizes, _LARGEST_MULTIPLE)
    only_nearly = bool(np.isnan(unit).any())
    if only_nearly:
        largest = sizes.max(axis=1)
        smallest = np.where(sizes > 0, sizes, largest[:, None]).min(axis=1)
        unit = largest if of_fixed_point else smallest / 2.0**FINE_BITS
    return np.where(unit > 0, unit, 1), only_nearly


def unit_for(values: Linear, *others: Constant, limits: Sequence[np.ndarray] = ()) -> tuple[np.ndarray, bool]:
    """A unit for each channel that divides the slope, the offset and these other numbers; and whether only nearly.

    A value clipped to one of the `limits` has no error at all in float32, and nor may what is later added to it. So a
    unit that is only nearly right is a power of two, and small enough to hold the limits.
    """
    stream = values.stream
    slopes = np.abs(channel_slopes(values))
    offsets = np.abs(pixel_rows(values.offset, stream.channels)).max(axis=0)
    base = np.where(slopes > 0, slopes, np.where(offsets > 0, offsets, 1))
    in_bases = [table_of(number / base) for number in (values.offset, *others, *limits)]
    bits = fraction_bits(*in_bases, most=_SHORT_FRACTION)
    if bits is not None and not stream.fixed_point:
        return base / 2**bits, False

    base = np.exp2(np.floor(np.log2(base)))
    shifts = np.where(stream.fixed_point & (slopes > 0), 0, FINE_BITS)  # fixed point is fine enough as it is
    for limit in limits:
        holds_limit = np.minimum(np.abs(limit) / 2.0**_LIMIT_BITS, base)
        shifts = np.maximum(shifts, halvings(base, holds_limit, np.ceil))
    finest = (slopes * stream.reach + offsets) / 2.0**WIDEST_FIXED_POINT
    shifts = np.minimum(shifts, halvings(base, finest, np.floor))
    return base / 2.0**shifts, True


def halvings(large: np.ndarray, small: np.ndarray, rounding: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """How often `large` must be halved to give `small`; not at all, where that is zero."""
    return rounding(np.log2(large / np.where(small > 0, small, large)))
