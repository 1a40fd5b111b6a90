"""An activation as a loaded table, with a step for each level that its quantiser declares.

A function that can only rise or fall gets a ladder of all those levels, whether or not this model reaches them. Any
other gets twice the steps, which is enough for a PReLU or a GELU before the quantiser, and a table of its levels.
"""

from __future__ import annotations

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.steps import MOST_LEVELS, Steps, find_steps
from xnorflow.frontend.lowering.streams import IntegerStream, Linear
from xnorflow.frontend.lowering.tables import is_per_channel
from xnorflow.frontend.lowering.thresholds import in_fixed_point, on_ladder
from xnorflow.frontend.lowering.writable.rooms import reserved_classes
from xnorflow.frontend.symbolic.codes import Code, check_levels, encode
from xnorflow.frontend.symbolic.declared import declared_levels, is_monotonic
from xnorflow.frontend.symbolic.functions import Function, is_discrete
from xnorflow.frontend.symbolic.grids import multiples
from xnorflow.frontend.symbolic.patchwork import compact
from xnorflow.network.datatype import DataType
from xnorflow.network.layers import Threshold
from xnorflow.runtime.operators import CONDITIONS

_FIXED_POINT = DataType.integer(34, signed=True)  # holds what `in_fixed_point` gives
_CODES_FOR_A_LEVEL = 2  # a ladder has a step for each code, so levels that lie further apart get a table


def most_levels(function: Function, stream: IntegerStream) -> int:
    """In one channel, of any model. Where no limits are declared, each of the stream's values may have its own."""
    declared = declared_levels(function.result)
    return stream.count if declared is None else min(stream.count, len(declared))


def loaded_thresholds(builder: Builder, function: Function, stream: IntegerStream) -> Linear:
    declared = declared_levels(function.result)
    if declared is None and not is_discrete(function.result):
        _check_length(function, stream.count * stream.channels)
    steps = find_steps(function, stream)
    levels = _levels_by_channel(declared, steps)
    code = encode(levels, zero=np.zeros(())) if is_discrete(function.result) else None
    fixed_point = code is None
    if code is None:
        code = in_fixed_point(steps)
        output = builder.stream(stream.shape, -_FIXED_POINT.high, _FIXED_POINT.high, fixed_point=True)
        integers = code.integers
    else:
        check_levels(levels)
        integers = multiples(steps.levels_by_channel() - code.offset[:, None], code.slope)
        output = builder.stream(stream.shape, *_ends(code, declared is not None), code.datatype)

    rungs = output.count
    is_ladder = not fixed_point and is_monotonic(function) and rungs <= _CODES_FOR_A_LEVEL * levels.shape[1]
    if is_ladder:
        thresholds, table = on_ladder(steps, integers, range(output.low[0], output.high[0] + 1, output.spacing))
    else:
        thresholds, table = _lengthened(steps, integers, _room_for_steps(function, stream, declared, steps))
    classes = steps.classes.joined(reserved_classes(stream))
    _check_length(function, classes.count * table[0].size)
    rows = steps.classes.rows_for(classes)
    fields = {"steps": thresholds[rows], "levels": table[rows], "classes": classes, "monotonic": is_ladder}
    builder.add(Threshold, [stream], output, writable=True, **fields)
    if not _has_factors_by_channel(function, stream):
        builder.turning.append(output.tensor.name)
    return Linear(output, compact(code.slope), compact(code.offset))


def _has_factors_by_channel(function: Function, stream: IntegerStream) -> bool:
    """Whether they are the same in every pixel, as they are not for a batch norm behind a Flatten."""
    factors = [step.operands[:2] for step in function.steps if step.op in ("Affine", "Mul", "Div")]
    return all(is_per_channel(x, stream.channels) for pair in factors for x in pair if isinstance(x, np.ndarray))


def _levels_by_channel(declared: np.ndarray | None, steps: Steps) -> np.ndarray:
    """[channel or 1, level]: those that are declared, or else those that occur."""
    if declared is None:
        return steps.levels_by_channel()
    return np.moveaxis(declared, -1, 0).reshape(declared.shape[-1], -1)


def _ends(code: Code, are_declared: bool) -> tuple[int, int]:
    if are_declared:
        return int(code.integers.min()), int(code.integers.max())
    return code.datatype.low, code.datatype.high


def _room_for_steps(function: Function, stream: IntegerStream, declared: np.ndarray | None, steps: Steps) -> int:
    """One less than a power of two, since a binary search has those anyway."""
    found = steps.starts.shape[-1] - 1
    if declared is None and not is_discrete(function.result):
        wanted = stream.count - 1
    else:
        between_levels = found if declared is None else len(declared) - 1
        conditions = sum(step.op in CONDITIONS for step in function.steps)  # several may lead to the same two levels
        wanted = between_levels if is_monotonic(function) else 2 * max(between_levels, conditions)
        wanted = min(stream.count - 1, wanted)
    return (1 << max(wanted, found, 1).bit_length()) - 1


def _lengthened(steps: Steps, integers: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Thresholds and levels [class, channel, ...], with steps that are never reached after the function's own."""
    classes, channels, pieces = steps.levels.shape
    levels = integers.reshape(channels, classes, pieces).transpose(1, 0, 2)
    never = np.broadcast_to(steps.ends[:, None], (classes, channels, count + 1 - pieces))
    return np.concatenate([steps.starts[..., 1:], never], -1), levels[..., np.minimum(np.arange(count + 1), pieces - 1)]


def _check_length(function: Function, levels: int) -> None:
    if levels > MOST_LEVELS:
        raise InputError(
            f"its input, from {function.result.node}, would need a table of {levels:,} levels to be writable, and the "
            f"limit is {MOST_LEVELS:,}; put a quantiser of fewer bits after that node, or use --weights constant"
        )
