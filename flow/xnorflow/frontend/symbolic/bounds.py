"""What one element-wise primitive does to a range of values: the bounds of its result, and its direction.

Most primitives keep or reverse the order of each operand, so the ends of the result come from the ends of the
operands: Sub of [0, 5] and [1, 2] lies in [0 - 2, 5 - 1]. Rounding to float32 keeps order too, so the bounds hold for
the values exactly as the model computes them. All of it works on arrays, with a range for each element.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xnorflow.frontend.symbolic.values import BOOL, Value, compute
from xnorflow.runtime.operators import CONDITIONS, MINIFLOAT_ROUNDINGS, RISING_CURVES, ROUNDINGS

Range = tuple[np.ndarray, np.ndarray]  # the lowest and the highest value; NaN stands for unknown
_Primitive = Callable[..., np.ndarray]

_RISING = frozenset({*ROUNDINGS, *RISING_CURVES, "Add", "Min", "Max", "Sign", "Cast", "And", "Or", "Count"})
_RISING |= {*MINIFLOAT_ROUNDINGS, "Level"}  # their second operand is constant
# For each operand, 1 if the result rises with it, and -1 if it falls.
_DIRECTIONS = {
    "Sub": (1, -1),
    "Greater": (1, -1),
    "GreaterOrEqual": (1, -1),
    "Less": (-1, 1),
    "LessOrEqual": (-1, 1),
    "Not": (-1,),
}
_TURNING_AT_ZERO = frozenset({"PRelu", "Abs", "Pow", "Cosh"})
_EXTREME_AT_CORNERS = _TURNING_AT_ZERO | {"Affine", "Mul", "Div", "Acos"}


def bound(step: Value, ranges: Sequence[Any]) -> Range:
    """The range of a primitive's result, given a range for each operand."""
    dtype = np.dtype(float) if step.dtype.kind in "iu" else step.dtype  # integers could not hold the NaN

    def primitive(*operands: np.ndarray) -> np.ndarray:
        return compute(step.op, operands, dtype)

    if step.op in _RISING:
        ends = _monotonic(primitive, ranges, [1] * len(ranges))
    elif step.op in _DIRECTIONS:
        ends = _monotonic(primitive, ranges, _DIRECTIONS[step.op])
    elif step.op == "Where":
        ends = _chosen(primitive, *ranges)
    elif step.op in _EXTREME_AT_CORNERS:
        ends = _at_corners(step.op, primitive, ranges)
    else:
        ends = _only_at_points(step.op, primitive, ranges, dtype)

    if step.op == "Count":
        return _widened_where_unknown(ends, ranges[:1], most=np.asarray(max(1, len(ranges) - 1), dtype))
    if step.op in CONDITIONS:
        return _widened_where_unknown(ends, ranges, most=np.asarray(1, dtype))
    return ends


def _monotonic(primitive: _Primitive, ranges: Sequence[Range], directions: Sequence[int]) -> Range:
    for_least = []
    for_most = []
    for (low, high), direction in zip(ranges, directions):
        for_least.append(low if direction > 0 else high)
        for_most.append(high if direction > 0 else low)
    return primitive(*for_least), primitive(*for_most)


def _chosen(where: _Primitive, condition: Range, if_true: Range, if_false: Range) -> Range:
    """One branch's range where the condition is certain, and elsewhere a range that covers both."""
    surely, possibly = condition
    lowest = np.minimum(if_true[0], if_false[0])
    highest = np.maximum(if_true[1], if_false[1])
    least = where(surely, if_true[0], where(possibly, lowest, if_false[0]))
    most = where(surely, if_true[1], where(possibly, highest, if_false[1]))
    return least, most


def _at_corners(op: str, primitive: _Primitive, ranges: Sequence[Range]) -> Range:
    """For primitives that keep their direction in each operand, at least on either side of zero."""
    (low, high), *others = ranges
    firsts = [low] if low is high else [low, high]
    if op in _TURNING_AT_ZERO:
        nearest_zero = np.clip(np.zeros((), low.dtype), low, high)
        firsts.append(nearest_zero)

    other_lows = [ends[0] for ends in others]
    other_highs = [ends[1] for ends in others]
    second_varies = bool(others) and other_lows[0] is not other_highs[0]  # a constant is one array at both ends
    rests = [other_lows, other_highs] if second_varies else [other_lows]

    corners = [primitive(first, *rest) for first in firsts for rest in rests]
    least = functools.reduce(np.minimum, corners)
    most = functools.reduce(np.maximum, corners)
    if op not in ("Div", "Pow"):
        return least, most

    # The corners say nothing of a pole between them.
    if op == "Div":
        unbounded = second_varies & (other_lows[0] <= 0) & (other_highs[0] >= 0)
    elif second_varies:
        unbounded = low <= 0
    else:
        unbounded = (low <= 0) & (high >= 0) & (other_lows[0] < 0)
    least = np.where(unbounded, np.nan, least)
    return least, np.where(np.isnan(least), least, most)


def _only_at_points(op: str, primitive: _Primitive, ranges: Sequence[Range], dtype: np.dtype) -> Range:
    """For primitives with no direction, such as Sin and Mod: known only where every operand has a single value."""
    is_point = functools.reduce(np.logical_and, (low == high for low, high in ranges))
    at_point = primitive(*(low for low, _ in ranges))
    if dtype != BOOL:
        return np.where(is_point, at_point, np.nan), np.where(is_point, at_point, np.nan)
    may_hold: Any = True
    if op == "Equal":  # only if the two ranges overlap
        (left_low, left_high), (right_low, right_high) = ranges
        may_hold = (left_low <= right_high) & (right_low <= left_high)
    return np.where(is_point, at_point, False), np.where(is_point, at_point, may_hold)


def _widened_where_unknown(ends: Range, compared: Sequence[Range], most: np.ndarray) -> Range:
    """A comparison with NaN is false, which would pass for knowledge. There the result is anything from 0 to `most`."""
    unknown = functools.reduce(np.logical_or, (np.isnan(low) | np.isnan(high) for low, high in compared))
    if not unknown.any():
        return ends
    return np.where(unknown, np.zeros_like(most), ends[0]), np.where(unknown, most, ends[1])


def has_one_direction(step: Value) -> bool:
    """Whether a primitive reads one value, and for any constants only rises or only falls with it."""
    first = step.operands[0]
    if sum(isinstance(operand, Value) for operand in step.operands) != 1:
        return False
    if step.op in ("Div", "Where"):
        return isinstance(first, Value)
    if step.op == "PRelu":  # a LeakyRelu's slope is not trained
        return step.node is not None and step.node.op == "LeakyRelu" and not np.isnan(directions(step)).any()
    return step.op in _RISING or step.op in _DIRECTIONS or step.op in ("Affine", "Mul")


def directions(step: Value) -> Sequence[Any]:
    """For each operand of a primitive: 1 where the result rises with it, -1 where it falls, and NaN if unknown."""
    first = step.operands[0]
    last = step.operands[-1]
    if step.op in _RISING:
        return [1] * len(step.operands)
    if step.op in _DIRECTIONS:
        return _DIRECTIONS[step.op]
    if step.op == "Affine":
        slope: Any = step.operands[1]
        return [np.sign(slope)]
    if step.op in ("Mul", "Div") and isinstance(last, np.ndarray):
        return [np.sign(last)]
    if step.op == "Mul" and isinstance(first, np.ndarray):
        return [0, np.sign(first)]
    if step.op == "PRelu" and isinstance(last, np.ndarray):
        return [np.where(last >= 0, 1, np.nan)]
    return [np.nan] * len(step.operands)
