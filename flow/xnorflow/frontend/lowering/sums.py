"""Sums of streams: with small integer factors where their scales allow it, and otherwise in fixed point.

0.5 * a + 0.75 * b is exactly 0.25 * (2 * a + 3 * b). The scales 0.3 and 0.7071 have no such step, so one is chosen that
is so small that rounding the factors loses less than float32 does. The width of a sum is limited, though. A term that
is millions of times smaller than the others may then be lost. That is recorded as the stream's blur, and `check_blur`
refuses a later decision that could turn on it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.fixed_point import FINE_BITS, WIDEST_FIXED_POINT, around_zero, halvings, unit_for
from xnorflow.frontend.lowering.rescaling import channel_slopes, zero_of
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.tables import classes_of, commonest, is_per_channel, pixel_rows, tabulate
from xnorflow.frontend.lowering.writable.sums import loaded_sum, loaded_without_classes
from xnorflow.frontend.symbolic.functions import Function, peel
from xnorflow.frontend.symbolic.grids import ROUNDING, common_steps, multiples, steps_of_means, whole
from xnorflow.frontend.symbolic.patchwork import compact
from xnorflow.network.layers import Add
from xnorflow.network.tensor import ONE_CLASS, Classes

_LARGEST_FACTOR = 256
_FACTOR_TOLERANCE = 1.5 * ROUNDING  # scales that are meant to be multiples have each been rounded to float32
_PRECISE = 2**24  # beyond this many steps, one step is within float32's rounding
_EXACT_BITS = 22  # float32 adds such multiples of a power of two without rounding, so their ties are real
_SPARE_BITS = 6  # worth spending on one shift for all channels


class _Grid(NamedTuple):
    """How the terms of a sum are counted."""

    step: np.ndarray  # [channel]: what one integer of the sum is worth
    factors: np.ndarray  # [term, channel]: each term's slope in steps, rounded
    only_nearly: bool


def combine(builder: Builder, terms: Sequence[Linear]) -> Linear:
    """The sum of streams of one shape. Their offsets stay outside it, so they cost nothing and lose nothing."""
    streams = [term.stream for term in terms]
    slopes = np.stack([channel_slopes(term) for term in terms])
    least_offsets = _least_offsets(terms)
    if builder.writable:
        return loaded_sum(builder, terms, _shared_step(slopes), least_offsets)
    allowed = _allowed_errors(streams, slopes, least_offsets)
    step, factors, only_nearly = _grid(streams, slopes, allowed)

    addends = []
    multipliers = []
    offset = np.zeros(())
    blur = np.zeros(len(step))
    for term, slope, factor, allowed_error in zip(terms, slopes, factors, allowed):
        error = slope - factor * step
        too_coarse = np.abs(error) > allowed_error  # as happens at the limit of the width
        gain = np.abs(slope / np.where(step, step, 1))
        reach = gain * term.stream.reach  # the term's largest size, in steps
        inherited = np.where(least_offsets < np.abs(step) * _PRECISE, np.ceil(gain * term.stream.blur), 0)
        blur += np.where(too_coarse & (reach < _PRECISE), reach + 1, inherited)

        if term.stream.fixed_point:
            needs_a_fraction = not whole(slope / step).all()
        else:
            needs_a_fraction = (too_coarse & (reach >= 0.5)).any()
        if only_nearly and needs_a_fraction:  # a layer of its own rounds the product, rather than the factor
            scaled = around_zero(builder, term, np.abs(step))
            addends.append(scaled.stream)
            multipliers.append(np.sign(step))
            offset = offset + scaled.offset
        else:
            addends.append(term.stream)
            multipliers.append(factor)
            offset = offset + term.offset + error * zero_of(term)  # a term that is exactly zero stays so

    fixed_point = only_nearly or any(stream.fixed_point for stream in streams)
    total = _add_layer(builder, addends, np.stack(multipliers), fixed_point).replace(blur=blur)
    if only_nearly:
        builder.note(total, f"adds unquantised values in fixed point, {total.tensor.datatype.bits} bits wide")
    return Linear(total, step, compact(offset))


def _least_offsets(terms: Sequence[Linear]) -> np.ndarray:
    """[channel]: the least size of the sum's offset. A zero point does not count, as it cancels with no rounding."""
    offset = sum(term.offset + term.slope * zero_of(term) for term in terms)
    return np.abs(pixel_rows(offset, terms[0].stream.channels)).min(axis=0)


def _reaches(streams: Sequence[IntegerStream]) -> np.ndarray:
    return np.stack([np.maximum(stream.reach, 1) for stream in streams])


def _allowed_errors(streams: Sequence[IntegerStream], slopes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """How far each slope may move. A term that is small beside the offset is rounded at its size, in float32 too."""
    sizes = np.abs(slopes)
    allowed = (sizes + offsets / (4 * _reaches(streams))) / 2.0**FINE_BITS
    in_fixed_point = [stream.fixed_point for stream in streams]
    if any(in_fixed_point):  # their last bit is below float32's rounding already
        allowed[in_fixed_point] = np.maximum(sizes[in_fixed_point].max(axis=0), allowed[in_fixed_point])
    return allowed


def _shared_step(slopes: np.ndarray) -> np.ndarray:
    """[channel]: one of which all terms' slopes are small multiples, or NaN."""
    step = common_steps(slopes.T, _LARGEST_FACTOR, _FACTOR_TOLERANCE, _EXACT_BITS)
    if (unsolved := np.isnan(step)).any():
        step[unsolved] = steps_of_means(slopes.T[unsolved], _EXACT_BITS)
    return step


def _grid(streams: Sequence[IntegerStream], slopes: np.ndarray, allowed: np.ndarray) -> _Grid:
    step = _shared_step(slopes)
    factors = multiples(slopes.T, np.nan_to_num(step)).T.astype(float)
    would_widen_fixed_point = any(stream.fixed_point for stream in streams) and np.abs(factors).max() > 1
    if np.isnan(step).any() or would_widen_fixed_point:
        step = _fixed_point_step(streams, slopes, allowed)
        return _Grid(step, np.rint(slopes / step), only_nearly=True)
    least_squares = (slopes * factors).sum(axis=0) / np.maximum((factors**2).sum(axis=0), 1)
    return _Grid(least_squares, factors, only_nearly=False)


def _fixed_point_step(streams: Sequence[IntegerStream], slopes: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The widest stream's slope over a power of two: it needs no multiplier, and a chain of sums stays narrow."""
    widths = [(stream.fixed_point, stream.tensor.datatype.bits) for stream in streams]
    widest = widths.index(max(widths))
    sizes = np.abs(slopes)

    # The largest step that the other terms can bear.
    bearable = np.where(sizes > 0, allowed, np.inf)
    bearable[widest] = np.inf
    wanted = bearable.min(axis=0)
    wanted = np.where(np.isfinite(wanted), wanted, allowed[widest])

    live = sizes[widest] > 0
    power_of_two = np.exp2(np.floor(np.log2(np.where(wanted > 0, wanted, 1))))
    base = np.where(live, sizes[widest], power_of_two)
    shifts = np.maximum(halvings(base, wanted, np.ceil), 0)
    if live.any() and shifts.max() <= np.median(shifts[live]) + _SPARE_BITS:
        shifts[live] = shifts.max()
    finest = (sizes * _reaches(streams)).sum(axis=0) / 2.0**WIDEST_FIXED_POINT
    shifts = np.minimum(shifts, halvings(base, finest, np.floor))
    return np.where(slopes[widest] < 0, -base, base) / 2.0**shifts


def without_classes(builder: Builder, values: Linear) -> Linear:
    """The same values with one offset for each channel: the differences between pixels go into the stream."""
    if builder.writable:
        return loaded_without_classes(builder, values)
    stream = values.stream
    if is_per_channel(values.offset, stream.channels):
        return values
    classes = classes_of([values.offset], stream.shape)
    table = tabulate(values.offset, classes, stream.shape)
    usual = table[commonest(classes)]
    differences = table - usual

    slopes = channel_slopes(values)
    unit, fixed_point = unit_for(Linear(stream, slopes, differences))
    shifts = np.maximum(halvings(np.abs(slopes), unit, np.floor), 0)  # so that the stream needs no multiplier
    unit = np.where(slopes == 0, unit, np.abs(slopes) / np.exp2(shifts))
    multipliers = np.rint(slopes / unit)[None]
    total = _add_layer(builder, [stream], multipliers, fixed_point, np.rint(differences / unit), classes)
    return Linear(total, unit, usual)


def check_blur(function: Function, stream: IntegerStream) -> None:
    """A term that fixed point has lost does no harm to a function that is flat around zero."""
    if not np.any(stream.blur):
        return
    _, slope, offset = peel(function.steps[0])
    zero = np.asarray(-offset / np.where(slope == 0, np.inf, slope))
    least, most = function.bounds(zero - stream.blur, zero + stream.blur)
    unsure = (least != most) & (stream.blur > 0)
    if unsure.any():
        channel = np.argwhere(np.atleast_1d(unsure))[0, -1]
        raise InputError(
            f"in channel {channel} its result depends on a branch whose scale is so much smaller than the "
            "other's that fixed point cannot hold it; set that branch's weight and bias in that channel to zero, as "
            "in its BatchNorm, or put one quantiser on both branches before the sum"
        )


def _add_layer(
    builder: Builder,
    streams: Sequence[IntegerStream],
    multipliers: np.ndarray,
    fixed_point: bool,
    offsets: np.ndarray | None = None,
    classes: Classes = ONE_CLASS,
) -> IntegerStream:
    """`multipliers` is [stream, channel] and `offsets` [class, channel]. Both hold whole numbers as floats."""
    if offsets is None:
        offsets = np.zeros((1, streams[0].channels))
    largest = (np.abs(multipliers) * _reaches(streams)).sum(axis=0) + np.abs(offsets)
    check_width(largest.max())
    multipliers = multipliers.astype(np.int64)
    offsets = offsets.astype(np.int64)

    low = offsets.min(axis=0)
    high = offsets.max(axis=0)
    keeps_parity = not ((offsets - offsets[0]) % 2).any()
    for multiplier, stream in zip(multipliers, streams):
        low = low + np.minimum(multiplier * stream.low, multiplier * stream.high)
        high = high + np.maximum(multiplier * stream.low, multiplier * stream.high)
        if ((multiplier * stream.spacing) % 2).any():
            keeps_parity = False
    joins_branches = len({stream.tensor.name for stream in streams}) > 1
    output = builder.stream(
        streams[0].shape,
        low,
        high,
        spacing=2 if keeps_parity else 1,
        fixed_point=fixed_point,
        joined=joins_branches or streams[0].joined,
    )
    return builder.add(Add, streams, output, multipliers=multipliers, offsets=offsets, classes=classes)
