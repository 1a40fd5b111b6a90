"""Makes a `threshold` layer from a function's steps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.steps import NoTable, Steps, find_steps
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, stream_of
from xnorflow.frontend.lowering.tables import merged
from xnorflow.frontend.symbolic.codes import Code, encode
from xnorflow.frontend.symbolic.functions import Function
from xnorflow.frontend.symbolic.grids import multiples
from xnorflow.frontend.symbolic.patchwork import compact
from xnorflow.frontend.symbolic.values import Value
from xnorflow.network.datatype import DataType
from xnorflow.network.layers import Threshold

_FIXED_POINT_BITS = 32  # of levels that lie on no grid: float32's 24, for levels down to 1/256 of the largest
_MOST_VALUES_OF_A_LINE = 1 << 14  # a line steps at every integer, so beyond these a multiplier is cheaper
# Thresholds for levels that never occur are worth adding, up to this many for each piece, or this many in all.
_RUNGS_A_PIECE = 4
_SHORT_LADDER = 16


def add_thresholds(builder: Builder, stream: IntegerStream, steps: Steps, code: Code, fixed_point: bool) -> Linear:
    """`code` gives the integers for `steps.levels_by_channel()`."""
    datatype = code.datatype
    ladder: Sequence[int]
    if datatype.bits == 1:
        ladder = (datatype.low, datatype.high)
        output = builder.stream(stream.shape, datatype.low, datatype.high, datatype, fixed_point=fixed_point)
    else:
        low = code.integers.min(axis=1)
        high = code.integers.max(axis=1)
        ladder = range(low.min(), high.max() + 1)
        output = builder.stream(stream.shape, low, high, datatype, fixed_point=fixed_point)
    classes, (thresholds, levels) = merged(steps.classes, *_on_one_ladder(steps, code.integers, ladder))
    builder.add(Threshold, [stream], output, steps=thresholds, levels=levels, classes=classes)
    return Linear(output, compact(code.slope), compact(code.offset))


def as_table(builder: Builder, term: Value) -> Linear | None:
    """Even a scale and an offset as a table, for those whose scale differs between pixels."""
    stream = stream_of(term)
    if builder.writable or stream.count > _MOST_VALUES_OF_A_LINE:
        return None
    try:
        steps = find_steps(Function(term), stream)
    except NoTable:
        return None
    code = encode(steps.levels_by_channel(), np.zeros(()))
    return add_thresholds(builder, stream, steps, code, fixed_point=False) if code else None


def in_fixed_point(steps: Steps) -> Code:
    """A code for levels that lie on no grid, which holds all but the smallest of them exactly."""
    levels = steps.levels_by_channel()
    _, exponents = np.frexp(np.abs(levels).max(axis=1))
    units = np.ldexp(1.0, exponents - _FIXED_POINT_BITS)
    integers = multiples(levels, units)
    integers = np.where(integers == 0, np.sign(levels).astype(np.int64), integers)  # a product keeps their signs
    return Code(integers, units, np.zeros(()), DataType.spanning(integers.min(), integers.max()))


def _on_one_ladder(steps: Steps, integers: np.ndarray, ladder: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The layer's thresholds and levels, as [class, channel, ...]. They are on the ladder, if that is possible."""
    levels, rises, falls = _directions(steps, integers)
    if (rises & falls).any() or len(ladder) > max(_RUNGS_A_PIECE * levels.shape[-1], _SHORT_LADDER):
        return steps.starts[..., 1:], levels
    return on_ladder(steps, integers, ladder)


def _directions(steps: Steps, integers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The integers as [class, channel, piece], and whether each row rises anywhere, and falls anywhere."""
    classes, channels, pieces = steps.levels.shape
    levels = integers.reshape(channels, classes, pieces).transpose(1, 0, 2)
    changes = np.diff(levels)
    return levels, np.any(changes > 0, axis=2), np.any(changes < 0, axis=2)


def on_ladder(steps: Steps, integers: np.ndarray, ladder: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Every row climbs or descends the whole ladder, so that the hardware need only count the thresholds passed.

    On the ladder 0, 1, 2, 3, a row that jumps from 0 to 2 at the input 7 and ends at 9 gets the thresholds 7, 7 and 10.
    """
    levels, rises, falls = _directions(steps, integers)
    classes, channels, _ = levels.shape
    assert not (rises & falls).any()
    channel_falls = np.any(falls, axis=0)
    descends = np.expand_dims(falls | (~rises & channel_falls), 2)  # a constant row goes its channel's way
    rungs = np.array(ladder)
    from_bottom = np.searchsorted(rungs, levels)
    climbed = np.where(descends, len(rungs) - 1 - from_bottom, from_bottom)

    # The threshold that leaves a rung is the start of the first piece beyond it.
    row = np.arange(classes * channels).reshape(classes, channels, 1)
    pieces_on_rung = np.bincount((row * len(rungs) + climbed).ravel(), minlength=row.size * len(rungs))
    first_beyond = pieces_on_rung.reshape(classes, channels, -1).cumsum(axis=2)[..., :-1]
    never = np.broadcast_to(steps.ends[:, None], (classes, channels, 1))
    starts = np.concatenate([steps.starts, never], axis=2)
    return np.take_along_axis(starts, first_beyond, axis=2), np.where(descends, rungs[::-1], rungs)
