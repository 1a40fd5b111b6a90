"""Multipliers of a fixed width: wide quantisers, and real values in fixed point.

A constant `rescale` has the least shift that its numbers need. A loaded one has a shift that is enough for any slope:
with inputs below 2**20, a multiplier with 48 bits after its point is wrong by less than 2**-28 in all.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.formulas import GUARD_BITS, Quantiser
from xnorflow.frontend.lowering.rescaling import anchored_offsets, channel_slopes, rounded_integers, zero_of
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.tables import classes_of, per_channel, pixel_rows, tabulate
from xnorflow.frontend.lowering.writable.rooms import (
    FIXED_POINT_BITS,
    fitting_step,
    fixed_point_stream,
    passes_its_width,
    reserved_classes,
    size_bits,
)
from xnorflow.frontend.symbolic.declared import declared_levels
from xnorflow.frontend.symbolic.grids import common_steps
from xnorflow.frontend.symbolic.values import Value, ordered
from xnorflow.network.datatype import DataType
from xnorflow.network.layers import Rescale
from xnorflow.runtime.operators import ROUNDINGS

EVENED_BITS = 35  # more than its input has: scales may lie 2**11 apart, and each keeps float32's 24 bits
_ERROR_BITS = GUARD_BITS + 2  # a quantiser's operand is right to so many after its point
_STEEPEST_FIXED_POINT = 22  # bits; fixed point fills its width, and may span its quantiser 2**22 times
_LEAST_FACTOR = 2.0**22  # below this, rounding a multiplier loses more than float32 does
_LARGEST_MULTIPLE = 1024  # of a unit that several slopes share exactly
_FLATTEST = 2.0**-24  # slope at which a quantiser that rounds one way still tells a value from zero
_TO_NEAREST = ("ROUND", "HALF_UP", "HALF_DOWN")


class _Room(NamedTuple):
    shift: int
    multiplier_bits: int


def finest_unit(values: Linear, bits: int) -> np.ndarray:
    """[channel]: below this, the values or their multiplier would not fit `in_unit` with that many bits."""
    stream = values.stream
    slopes = np.abs(channel_slopes(values))
    offsets = np.abs(pixel_rows(values.offset, stream.channels)).max(axis=0)
    by_results = (slopes * stream.used_reach + offsets) / (2.0 ** (bits - 1) - 2)
    return np.maximum(by_results, slopes * 2.0 ** (size_bits(stream) - bits - 1))


def in_fixed_point(builder: Builder, values: Linear, low: Any = -np.inf, high: Any = np.inf) -> Linear:
    """These values, clipped. Each channel's unit is a power of two, so it holds float32's limits exactly."""
    ends = np.maximum(np.maximum(low, 0), np.maximum(-np.asarray(high), 0))  # a limit can carry a value outwards
    finest = np.maximum(finest_unit(values, FIXED_POINT_BITS), ends / 2.0 ** (FIXED_POINT_BITS - 2))
    unit = fitting_step(np.ones(()), finest)
    stream = in_unit(builder, values, unit, FIXED_POINT_BITS, low, high)
    return Linear(stream, np.where(finest > 0, unit, 0), np.zeros(()))  # a later sum leaves no room for zeros


def in_unit(
    builder: Builder, values: Linear, unit: Any, bits: int, low: Any = -np.inf, high: Any = np.inf
) -> IntegerStream:
    """A stream of whole numbers of `unit`, with that many bits."""
    stream = values.stream
    if (too_large := finest_unit(values, bits) > unit).any():
        largest = float(np.max(unit)) * 2.0 ** (bits - 1)
        raise passes_its_width(f"its input can be larger than {largest:.3g}", too_large, "put a quantiser before it")
    scaled = values.then(1 / unit)
    most = DataType.integer(bits, signed=True).high
    low, high = (np.broadcast_to(np.rint(limit / unit).clip(-most, most), stream.channels) for limit in (low, high))

    gains = np.abs(channel_slopes(scaled))
    reach = gains * stream.used_reach + np.abs(pixel_rows(scaled.offset, stream.channels)).max(axis=0) + 2
    used = np.maximum(np.abs(reach.clip(low, high)), np.abs((-reach).clip(low, high)))
    output = fixed_point_stream(
        builder, stream.shape, bits, used, joined=stream.joined, blur=np.ceil(stream.blur * gains)
    )
    return _add_rescale(builder, scaled, output, _Room(size_bits(stream), bits + 2), "ROUND", low, high)


def without_offset_in_unit(builder: Builder, values: Linear, unit: np.ndarray, bits: int) -> Linear:
    """The offset stays outside the stream. It is moved by as little as keeps a zero point exactly zero."""
    products = in_unit(builder, values._replace(offset=np.zeros(())), unit, bits)
    at_zero = values.slope * zero_of(values)
    return Linear(products, unit, values.offset + at_zero - unit * np.rint(at_zero / unit))


def evened(builder: Builder, values: Linear, by_channel: bool, most_bits: int = FIXED_POINT_BITS) -> Linear:
    """The same values with one slope in all, or one for each channel."""
    shape = values.stream.shape
    stream = values.stream
    slopes = per_channel(values.slope, stream.channels)
    if slopes is None:  # each element of a frame becomes a channel, with a multiplier of its own
        slopes = np.broadcast_to(values.slope, shape).ravel()
        stream = stream.viewed((stream.tensor.size,))
    bits = min(most_bits, size_bits(stream) + EVENED_BITS)

    def rows_of(numbers: np.ndarray) -> np.ndarray:
        return numbers.reshape(-1, shape[-1]).T if by_channel else numbers.reshape(1, -1)

    def for_each_slope(numbers: np.ndarray) -> np.ndarray:
        return np.resize(numbers, stream.channels)

    shared = common_steps(rows_of(slopes), _LARGEST_MULTIPLE)
    base = np.where(np.isnan(shared), np.abs(rows_of(slopes)).max(axis=1), shared)
    is_exact = for_each_slope(shared > 0)
    steps = for_each_slope(np.where(shared > 0, shared, 1))
    slopes = np.where(is_exact, np.rint(slopes / steps) * steps, slopes)

    products = Linear(stream, slopes, np.zeros(()))
    unit = fitting_step(base, rows_of(finest_unit(products, bits)).max(axis=1))
    factors = np.abs(slopes) / for_each_slope(unit)
    if not stream.fixed_point and (coarse := (factors < _LEAST_FACTOR) & (factors != np.rint(factors))).any():
        advice = "give its input one scale, with a quantiser such as a QuantIdentity"
        raise passes_its_width("its input's scale is thousands of times below another's", coarse, advice)

    scaled = in_unit(builder, products, for_each_slope(unit), bits).viewed(shape)
    zero = zero_of(values)
    built_slopes = slopes if stream is values.stream else slopes.reshape(shape)
    offset = values.offset + values.slope * zero - unit * np.rint(built_slopes * zero / unit)
    return Linear(scaled.replace(classes=values.stream.classes), unit, offset)


def requantised(builder: Builder, values: Linear, quantiser: Quantiser, core: Value) -> Linear:
    """The levels of `core`, which is that quantiser of these values."""
    stream = values.stream
    datatype = _rounded_type(values, quantiser, core)
    low, high = (
        np.broadcast_to(limit.clip(datatype.low, datatype.high), stream.channels)
        for limit in (quantiser.operand.low, quantiser.operand.high)
    )
    sizes = np.abs(channel_slopes(values))
    too_flat = (sizes > 0) & (sizes < _FLATTEST)
    if quantiser.rounding not in _TO_NEAREST and not stream.fixed_point and too_flat.any():
        raise passes_its_width("its input's scale is all but zero", too_flat, "make that scale exactly zero")

    output = builder.stream(stream.shape, datatype.low, datatype.high, datatype)
    steepest_bits = datatype.bits + 3  # from such a slope on, only one input gives anything but a limit
    input_bits = min(size_bits(stream), _STEEPEST_FIXED_POINT) if stream.fixed_point else size_bits(stream)
    multiplier_bits = input_bits + _ERROR_BITS + steepest_bits + 1
    room = _Room(size_bits(stream) + _ERROR_BITS, multiplier_bits)
    if any(step.node and step.node.op == "BatchNormalization" for step in ordered([core])):
        rounded = _add_rescale(builder, values, output, room, quantiser.rounding, low, high, quantiser.zero_point)
    else:
        # A slope such as 1/6 has true ties, which no multiplier hits. A first, finer rounding lands on them.
        one = 2.0**GUARD_BITS
        finer = builder.stream(stream.shape, datatype.low * one, datatype.high * one)
        room = room._replace(shift=room.shift - GUARD_BITS)
        _add_rescale(builder, values.then(one), finer, room, "ROUND", low * one, high * one, quantiser.zero_point * one)
        rounded = _rounded_off(builder, finer, output, quantiser.rounding)
    return Linear(rounded, quantiser.scale, quantiser.shift)


def _rounded_type(values: Linear, quantiser: Quantiser, core: Value) -> DataType:
    """Of the rounded numbers. A zero point that is added only afterwards may put them anywhere within a whole span."""
    declared = declared_levels(core)
    if declared is not None and (quantiser.scale == 1).all():
        low, high = int(declared.min()), int(declared.max())
        adds_afterwards = quantiser.shift.any() or core.op not in ROUNDINGS
        if not adds_afterwards:
            return DataType.spanning(low, high)
        least = min(low - high, low - quantiser.shift.max())
        return DataType.spanning(least, max(high - low, high - quantiser.shift.min()))
    offsets = pixel_rows(values.offset, values.stream.channels)
    ends = channel_slopes(values) * np.stack([values.stream.low, values.stream.high])
    least = np.floor(ends.min(axis=0) + offsets.min(axis=0)).clip(quantiser.operand.low, quantiser.operand.high).min()
    most = np.ceil(ends.max(axis=0) + offsets.max(axis=0)).clip(quantiser.operand.low, quantiser.operand.high).max()
    check_width(max(-least, most) * 2.0**GUARD_BITS)
    return DataType.spanning(least, most)


def _rounded_off(builder: Builder, finer: IntegerStream, output: IntegerStream, rounding: str) -> IntegerStream:
    """A layer that is the same in every model."""
    ones = np.ones(finer.channels, np.int64)
    tables = {"multipliers": ones, "offsets": 0 * ones[None], "low": output.low, "high": output.high}
    return builder.add(Rescale, [finer], output, shift=GUARD_BITS, rounding=rounding, **tables)


def _add_rescale(
    builder: Builder,
    values: Linear,
    output: IntegerStream,
    room: _Room,
    rounding: str,
    low: np.ndarray,
    high: np.ndarray,
    zero: Any = 0.0,
) -> IntegerStream:
    """The output is `values`, rounded and clipped. An integer that gives exactly `zero` still does."""
    stream = values.stream
    classes = classes_of([values.offset], stream.shape).joined(reserved_classes(stream))
    line = Linear(stream, channel_slopes(values), tabulate(values.offset, classes, stream.shape))
    beyond = 2.0**output.tensor.datatype.bits  # any value of this size is clipped
    line = _within_room(line, 2.0 ** (room.multiplier_bits - 1 - room.shift), beyond)
    multipliers = rounded_integers(line.slope * 2.0**room.shift)
    zeros = tabulate(np.asarray(zero, float), classes, stream.shape)
    return builder.add(
        Rescale,
        [stream],
        output,
        multipliers=multipliers,
        offsets=anchored_offsets(line, zeros, multipliers, room.shift),
        shift=room.shift,
        rounding=rounding,
        low=np.minimum(low, high).astype(np.int64),
        high=high.astype(np.int64),
        classes=classes,
        writable=True,
        multiplier_bits=room.multiplier_bits,
        offset_bits=2 + max(size_bits(stream) + room.multiplier_bits, room.shift + output.tensor.datatype.bits),
    )


def _within_room(line: Linear, steepest: float, beyond: float) -> Linear:
    """A line that is less steep than that, and gives the same wherever either is within `beyond` of zero.

    A very steep line crosses all levels between two inputs. Any other steep one through the same point will do.
    """
    stream, slopes, offsets = line
    too_steep = np.abs(slopes) >= steepest
    if too_steep.any():
        if steepest < 4 * beyond:
            advice = "make its quantiser's scale larger"
            raise passes_its_width("its input spans its quantiser millions of times over", too_steep, advice)
        outside = stream.reach + 1
        crossings = np.rint(-offsets / np.where(too_steep, slopes, np.inf))
        at_crossings = np.where(np.abs(crossings) < outside, slopes * crossings + offsets, 0).clip(-beyond, beyond)
        slopes = np.where(too_steep, np.sign(slopes) * steepest / 2, slopes)
        offsets = np.where(too_steep, at_crossings - slopes * crossings.clip(-outside, outside), offsets)
    furthest = np.abs(slopes) * stream.reach + beyond
    return Linear(stream, slopes, np.clip(offsets, -furthest, furthest))
