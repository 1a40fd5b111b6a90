"""Prepares a product's input, whose scales can leave the sum only if they are small multiples of one step.

Where they are not, the input is split into parts that each have such scales, and each part gets a product of its own.
A Concat of a map with the scale 0.3 and one with the scale 0.7071 is two parts, each of them zero in the other's
channels. With too many scales for that, a layer brings them all to one, in fixed point.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.deferred import Deferred
from xnorflow.frontend.lowering.fixed_point import around_zero, evened
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.tables import is_per_channel, per_channel
from xnorflow.frontend.lowering.writable import scaling
from xnorflow.frontend.lowering.writable.rooms import FIXED_POINT_BITS
from xnorflow.frontend.symbolic.declared import Arrival
from xnorflow.frontend.symbolic.functions import DECISIONS
from xnorflow.frontend.symbolic.grids import common_steps
from xnorflow.frontend.symbolic.lined import Order, composed, places
from xnorflow.frontend.symbolic.lines import CONSTANT, Line
from xnorflow.frontend.symbolic.orders import has_constants, is_all_constant
from xnorflow.frontend.symbolic.patchwork import Patchwork, compact, gathered, is_streamed
from xnorflow.frontend.symbolic.values import Value
from xnorflow.network.datatype import MAX_BITS

LARGEST_MULTIPLE = 256  # of the common step; it makes the weights up to 8 bits wider
_SPARE_SUM_BITS = 3  # a sum's leading bit, its sign, and one for the width of its range
_FEWEST_KEPT_BITS = 40  # a shortcut's range is far above its usual values, which must keep float32's 24 bits
_MOST_PARTS = 4  # beyond this, one product of wide numbers is cheaper


class Part(NamedTuple):
    tensor: Deferred
    values: Linear  # stands in for the tensor's function


def operand_parts(builder: Builder, product: Value, tensor: Deferred, values: Linear) -> list[Part]:
    """Tensors that add up to the product's input."""
    (source,) = product.sources
    groups = product.attributes.get("groups", 1)
    stream = values.stream
    if builder.writable:
        return _for_any_scales(builder, product, tensor, values, builder.arrival)
    if stream.fixed_point:
        return [Part(tensor, _short_enough(builder, product, _with_one_unit(builder, source, values)))]
    if _slopes_are_related(tensor, values, groups):
        return [Part(tensor, values)]
    if groups == 1 and stream.tensor in builder.arms:
        arms = _without_empty(tensor, _by_arm(builder, tensor, values))
        return [part for arm in arms for part in operand_parts(builder, product, arm.tensor, arm.values)]
    if not _is_quantised(source):
        return [Part(tensor, values)]  # which the product refuses

    slopes = per_channel(values.slope, stream.channels)
    if groups == 1 and slopes is not None and len(np.unique(np.abs(slopes))) <= _MOST_PARTS:
        return list(_without_empty(tensor, _by_scale(tensor, values, np.abs(slopes))))

    values = evened(builder, values, by_channel=False)
    bits = values.stream.tensor.datatype.bits
    builder.note(values.stream, f"brings unrelated scales to one, {bits} bits wide; one shared scale is cheaper")
    return [Part(tensor, values)]


def _for_any_scales(builder: Builder, product: Value, tensor: Deferred, values: Linear, arrival: Arrival) -> list[Part]:
    """In a writable build. Scales that are small multiples of one step in this model would not be in the next."""
    stream = values.stream
    weights = product.attributes["weights"]
    _, taps, inputs = weights.shape
    groups = product.attributes.get("groups", 1)
    if stream.fixed_point:
        _check_quantised(product.sources[0], stream)
    elif groups == 1 and arrival.one_scale and stream.tensor in builder.arms:
        of_an_arm = arrival._replace(joined=False)
        arms = _without_empty(tensor, _by_arm(builder, tensor, values))
        return [part for arm in arms for part in _for_any_scales(builder, product, arm.tensor, arm.values, of_an_arm)]
    elif inputs == 1 or (arrival.one_scale and not arrival.joined and np.ptp(values.slope) == 0):
        return [Part(tensor, values)]

    largest_weight = max(map(abs, weights.span or (weights.datatype.low, weights.datatype.high)))
    most_bits = MAX_BITS - _SPARE_SUM_BITS - (largest_weight * taps * inputs).bit_length()
    if most_bits < (_FEWEST_KEPT_BITS if stream.fixed_point else stream.tensor.datatype.bits):
        check_width(math.inf)
    values = scaling.evened(builder, values, by_channel=False, most_bits=min(most_bits, FIXED_POINT_BITS))
    bits = values.stream.tensor.datatype.bits
    builder.note(values.stream, f"brings any scales to one, {bits} bits wide; a quantiser with one scale is cheaper")
    return [Part(tensor, values)]


def _slopes_are_related(tensor: Deferred, values: Linear, groups: int) -> bool:
    """Whether the slopes within each group are small multiples of one step."""
    rows = np.unique(values.slope)[None]
    if rows.size > 1 and groups > 1:
        slopes = Patchwork.of(np.where(is_streamed(tensor.order), tensor.gather(values.slope), 0), len(tensor.shape))
        batch, _, *pixels = slopes.starts
        channels = tensor.shape[1]
        table = slopes.sampled([batch, np.arange(channels), *pixels])
        rows = compact(np.broadcast_to(table, (1, channels, *table.shape[2:])).reshape(groups, -1))
    return not np.isnan(common_steps(rows, LARGEST_MULTIPLE)).any()


def _is_quantised(value: Value) -> bool:
    """Whether every path to it from a product passes a quantiser."""
    pending = [value]
    seen = {value}
    while pending:
        value = pending.pop()
        if "weights" in value.attributes:
            return False
        if value.op not in DECISIONS:
            pending += [source for source in value.sources if source not in seen]
            seen.update(value.sources)
    return True


def _by_scale(tensor: Deferred, values: Linear, scales: np.ndarray) -> Iterator[Part]:
    """For each scale, the tensor with only the stream's channels that have it."""
    shape = values.stream.shape
    for scale in np.unique(scales):
        channels = np.where(scales == scale, np.arange(len(scales)), CONSTANT)
        order = composed(_with_channels(shape, channels), tensor.order)
        yield Part(tensor.replace(order=order), values)


def _by_arm(builder: Builder, tensor: Deferred, values: Linear) -> Iterator[Part]:
    """A concatenation, from the streams of its arms."""
    whole = values.stream
    start = 0
    for arm in builder.arms[whole.tensor]:
        own = np.arange(start, start + arm.channels)
        in_whole = _with_channels(whole.shape, own)  # where each of the arm's elements lies in the concatenation
        slope = np.asarray(compact(gathered(values.slope, whole.shape, in_whole)))
        offset = compact(gathered(values.offset, whole.shape, in_whole))
        arm_values = Linear(arm, slope, offset)

        channels = np.full(whole.channels, CONSTANT)
        channels[own] = np.arange(arm.channels)
        in_arm = _with_channels((*whole.shape[:-1], arm.channels), channels)  # and the reverse
        yield Part(Deferred.of(arm_values, composed(in_arm, tensor.order)), arm_values)
        start += arm.channels


def _with_channels(shape: tuple[int, ...], channels: np.ndarray) -> Order:
    """The places of these channels in each pixel of a stream."""
    return places(shape).along(-1, Line.of(channels))


def _without_empty(tensor: Deferred, parts: Iterable[Part]) -> Iterator[Part]:
    """The parts that hold anything, with zero where they do not. The first also takes the tensor's own constants."""
    constants = np.where(is_streamed(tensor.order), 0, tensor.constants_or_zero())
    for part in parts:
        order = part.tensor.order
        if not is_all_constant(order):
            yield Part(part.tensor.replace(constants=constants if has_constants(order) else None), part.values)
            constants = np.zeros((), constants.dtype)


def _short_enough(builder: Builder, product: Value, values: Linear) -> Linear:
    """Fixed point without its last bits, where the sums would otherwise be too wide and those bits can be spared."""
    integers = product.attributes["weights"].integers
    gain = np.abs(integers, dtype=np.float64).sum(axis=(1, 2)).max()
    reach = max(values.stream.reach.max(), 1)
    excess = math.floor(math.log2(reach * gain)) + _SPARE_SUM_BITS - MAX_BITS
    if excess <= 0 or math.log2(reach) - excess < _FEWEST_KEPT_BITS:
        return values
    return around_zero(builder, values, np.abs(values.slope).max() * np.asarray(2.0**excess))


def _check_quantised(source: Value, stream: IntegerStream) -> None:
    if not (stream.joined or _is_quantised(source)):
        while source.op in ("Pad", "Arrange"):
            (source,) = source.sources
        raise InputError(
            f"its input, from {source.node}, is not quantised; put a quantiser such as QuantIdentity or QuantReLU there"
        )


def _with_one_unit(builder: Builder, source: Value, values: Linear) -> Linear:
    """Fixed point in which all channels count in the same unit."""
    _check_quantised(source, values.stream)
    unit = np.asarray(np.abs(values.slope).max())
    if (np.abs(values.slope) == unit).all():
        return values
    if not is_per_channel(values.slope, values.stream.channels):
        return evened(builder, values, by_channel=False)
    return around_zero(builder, values, unit)
