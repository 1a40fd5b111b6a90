"""Sums of branches whose scales are loaded.

No two trainings have the same ratio of scales, so every sum is fixed point. Each channel's step is chosen to fill the
sum's width. Where the scales are multiples of one step, it is that step halved some times, and the sum is exact.

Quantised branches have their multipliers in the `add`. A wider branch, such as a float shortcut or a product's sums,
would leave a whole multiplier too few bits. Each then passes a `rescale`, and the `add` has no multipliers.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.rescaling import channel_slopes, zero_of
from xnorflow.frontend.lowering.streams import Linear
from xnorflow.frontend.lowering.tables import classes_of, commonest, is_per_channel, tabulate
from xnorflow.frontend.lowering.writable.rooms import (
    FIXED_POINT_BITS,
    fitting_step,
    fixed_point_stream,
    passes_its_width,
    reserved_classes,
    size_bits,
)
from xnorflow.frontend.lowering.writable.scaling import EVENED_BITS, finest_unit, without_offset_in_unit
from xnorflow.frontend.symbolic.grids import ROUNDING
from xnorflow.frontend.symbolic.patchwork import compact
from xnorflow.network.layers import Add
from xnorflow.network.tensor import Classes

_PRECISE = 2.0**24  # beyond this many steps, one step is within float32's rounding
_BORDER_BITS = 24  # after the point of a correction for padding


def loaded_sum(builder: Builder, terms: Sequence[Linear], shared_step: np.ndarray, least_offsets: np.ndarray) -> Linear:
    """For each channel, `shared_step` divides all slopes, or is NaN. `least_offsets` are those of the sum."""
    streams = [term.stream for term in terms]
    slopes = np.stack([channel_slopes(term) for term in terms])
    base = np.where(np.isnan(shared_step), np.abs(slopes).max(axis=0), shared_step)
    built = np.where(shared_step > 0, np.rint(slopes / np.where(base > 0, base, 1)) * base, slopes)
    reaches = np.stack([stream.used_reach for stream in streams])

    bits = max(map(size_bits, streams)) + EVENED_BITS + 1
    is_wide = bits > FIXED_POINT_BITS or any(stream.fixed_point for stream in streams)
    bits = FIXED_POINT_BITS if is_wide else bits
    finest = (np.abs(built) * reaches).sum(axis=0) / (
        2.0 ** (bits - 1) - 2 * len(terms) - reaches.sum(axis=0) * (not is_wide)
    )
    if is_wide:
        of_terms = [finest_unit(Linear(stream, slope, np.zeros(())), bits) for stream, slope in zip(streams, built)]
    else:
        of_terms = list(np.abs(built) / (2.0 ** (EVENED_BITS - 1) - 1))
    step = fitting_step(base, np.max([finest, *of_terms], axis=0))

    factors = np.rint(built / step)
    if is_wide:
        exact_terms = [term._replace(slope=slope, offset=_zero_kept(term, slope)) for term, slope in zip(terms, built)]
        addends = [without_offset_in_unit(builder, term, step, bits) for term in exact_terms]
        used = sum(addend.stream.used_reach for addend in addends)
        tables: dict[str, Any] = {"multipliers": np.ones(slopes.shape, np.int64)}
    else:
        addends = [term._replace(offset=_zero_kept(term, factor * step)) for term, factor in zip(terms, factors)]
        used = (np.abs(factors) * reaches).sum(axis=0)
        tables = {"multipliers": factors.astype(np.int64), "writable": True, "multiplier_bits": EVENED_BITS}

    total = fixed_point_stream(
        builder,
        streams[0].shape,
        bits,
        used,
        joined=len({stream.tensor.name for stream in streams}) > 1 or streams[0].joined,
        blur=_blur(terms, built / step, least_offsets / step, is_wide),
        classes=functools.reduce(Classes.joined, map(reserved_classes, streams)),
    )
    offsets = np.zeros((1, total.channels), np.int64)
    builder.add(Add, [addend.stream for addend in addends], total, offsets=offsets, **tables)
    offset = compact(sum((addend.offset for addend in addends), np.zeros(())))
    return Linear(total, np.where(slopes.any(axis=0), step, 0), offset)


def _zero_kept(term: Linear, built_slope: np.ndarray) -> np.ndarray:
    """The offset with which a term that is exactly zero stays so."""
    return term.offset + (channel_slopes(term) - built_slope) * zero_of(term)


def _blur(terms: Sequence[Linear], gains: np.ndarray, offsets: np.ndarray, is_wide: bool) -> np.ndarray:
    """The whole of any term that has lost more than float32 would. `gains` and `offsets` are in steps."""
    blur = np.zeros(gains.shape[1])
    for term, gain in zip(terms, np.abs(gains)):
        reach = np.maximum(term.stream.used_reach, 1)
        too_coarse = np.abs(gain - np.rint(gain)) > 2 * ROUNDING * (gain + offsets / (4 * reach))
        lost = too_coarse & (gain * reach < _PRECISE) if is_wide else too_coarse
        inherited = np.where(offsets < _PRECISE, np.ceil(gain * term.stream.blur), 0)
        blur += np.where(lost, gain * reach + 1, inherited)
    return blur


def loaded_without_classes(builder: Builder, values: Linear) -> Linear:
    """The same values with one offset for each channel: the differences between pixels go into the stream."""
    stream = values.stream
    if is_per_channel(values.offset, stream.channels) and not reserved_classes(stream).axes:
        return values
    classes = classes_of([values.offset], stream.shape).joined(reserved_classes(stream))
    table = tabulate(values.offset, classes, stream.shape)
    usual = table[commonest(classes)]
    differences = table - usual

    fraction_bits = 0 if stream.fixed_point else min(_BORDER_BITS, max(0, FIXED_POINT_BITS - size_bits(stream)))
    half_bits = size_bits(stream) + fraction_bits + 1  # of the products, and of the offsets
    slopes = channel_slopes(values)
    finest = np.maximum(np.abs(slopes) / 2.0 ** (fraction_bits + 1), np.abs(differences).max(axis=0) / 2.0**half_bits)
    unit = fitting_step(np.abs(slopes), finest)
    multipliers = slopes / unit
    if (lost := multipliers != np.rint(multipliers)).any():
        what = "the offsets of its input's pixels lie far further apart than its values"
        raise passes_its_width(what, lost, "put a quantiser before it")
    offsets = np.rint(differences / unit)
    used = np.abs(multipliers) * stream.used_reach + np.abs(offsets).max(axis=0)
    blur = np.abs(multipliers) * stream.blur
    total = fixed_point_stream(builder, stream.shape, half_bits + 2, used, joined=stream.joined, blur=blur)
    builder.add(
        Add,
        [stream],
        total,
        multipliers=multipliers.astype(np.int64)[None],
        offsets=offsets.astype(np.int64),
        classes=classes,
        writable=True,
        multiplier_bits=fraction_bits + 2,
        offset_bits=half_bits + 2,
    )
    return Linear(total, unit, usual)
