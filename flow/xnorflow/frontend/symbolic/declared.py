"""What a model declares of its activations, as opposed to what its numbers happen to give.

Training changes every scale, bias and gain. It does not change the operators, a quantiser's limits, or whether a
constant has one number or one for each channel. A writable build may depend only on those. So behind a Sigmoid, an
8-bit quantiser has 256 levels here, though with its present scale it might reach only 100.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from xnorflow.frontend.symbolic.bounds import has_one_direction
from xnorflow.frontend.symbolic.functions import DECISIONS, Function
from xnorflow.frontend.symbolic.values import ELEMENTWISE, FLOAT, Value, compute, ordered
from xnorflow.runtime.operators import CONDITIONS, MINIFLOAT_ROUNDINGS, ROUNDINGS

_MOST_LISTED = 1 << 22  # levels, counted for each channel that has its own
_MOVES = frozenset({"Arrange", "Pad", "Cast", "Concat", "Pool", "Reduce", "Windows", "Interpolate"})
_SCALED_BY_A_QUANTISER = frozenset({"BipolarQuant", "Quant", "IntQuant", "FloatQuant", "Trunc", "DequantizeLinear"})


def declared_levels(value: Value) -> np.ndarray | None:
    """[level, *any shape that broadcasts against the value]. A level may be listed twice.

    None if it is not a function of decisions alone, or if no limits close one of them in.
    """
    origins: dict[Value, np.ndarray] = {}
    steps: set[Value] = set()
    pending = [value]
    while pending:
        step = pending.pop()
        if (own := _own_levels(step)) is not None:
            origins[step] = own
        elif step.op in DECISIONS or step.op not in ELEMENTWISE | {"Affine"} or not step.sources:
            return None
        elif step not in steps:
            steps.add(step)
            pending += step.sources

    constants = [x for step in steps for x in step.operands if not isinstance(x, Value)]
    shape = np.broadcast_shapes((1,) * len(value.shape), *(constant.shape for constant in constants))
    counts = [len(levels) for levels in origins.values()]
    if math.prod(counts) * math.prod(shape) > _MOST_LISTED:
        return None
    combinations = np.indices(counts).reshape(len(counts), -1, *(1,) * len(shape))
    known = {step: levels.astype(step.dtype)[rows] for (step, levels), rows in zip(origins.items(), combinations)}
    for step in filter(steps.__contains__, ordered([value])):
        operands = [known[x] if isinstance(x, Value) else np.asarray(x) for x in step.operands]
        known[step] = compute(step.op, operands, step.dtype)
    return known[value].astype(np.float64)


def _own_levels(value: Value) -> np.ndarray | None:
    """Of a decision, or of a rounding with its zero point and its limits."""
    if value.op in CONDITIONS:
        return np.arange(2)
    if value.op == "Count":
        return np.arange(len(value.operands))
    if value.op == "Sign":
        before = declared_levels(value.sources[0]) if _is_nudged_sign(value.sources[0]) else None
        return np.arange(-1, 2) if before is None else np.unique(np.sign(before))
    if value.op in MINIFLOAT_ROUNDINGS:
        return _places(value)
    low, high = _limits(value)
    return np.arange(low, high + 1) if high - low < _MOST_LISTED else None


def _is_nudged_sign(value: Value) -> bool:
    """Whether it is the inside of sign(sign(x) + 0.1), which is how Larq writes a sign that is never zero."""
    constants = [operand for operand in value.operands if isinstance(operand, np.ndarray)]
    return value.op == "Add" and len(constants) == 1 and constants[0].size == 1 and value.sources[0].op == "Sign"


def _places(rounding: Value) -> np.ndarray | None:
    """A minifloat is clipped, counted in its smallest level, and rounded."""
    (scaled,) = rounding.sources
    clipped, smallest = scaled.operands if scaled.op == "Div" else (None, None)
    if not isinstance(clipped, Value) or clipped.op != "Min":
        return None
    largest = compute("Div", [np.asarray(clipped.operands[1]), np.asarray(smallest)], FLOAT)
    last = int(compute(rounding.op, [largest, np.asarray(rounding.operands[1])], FLOAT).max())
    return np.arange(-last, last + 1)


def _limits(value: Value) -> tuple[float, float]:
    """Of whole numbers that come from a rounding, through nothing but clips and zero points. Otherwise infinite.

    The clips may also lie straight before the rounding. The search ends at the first two limits, so that a ReLU6
    further back, whose limit in steps follows from a scale, does not count.
    """
    low, high = -math.inf, math.inf
    shift = 0.0
    rounding = None
    while len(value.sources) == 1 and not (rounding and math.isfinite(high - low)):
        constants = [x.astype(np.float64) for x in value.operands if isinstance(x, np.ndarray)]
        constant = constants[0] if constants else np.zeros(())
        if rounding:
            constant = compute(rounding, [constant.astype(FLOAT)], FLOAT)
        if (constant != np.rint(constant)).any():
            break
        if value.op == "Max":
            low = max(low, min(high, float(constant.min()) + shift))
        elif value.op == "Min":
            high = min(high, max(low, float(constant.max()) + shift))
        elif value.op == "Add" and not rounding and (np.ptp(constant) == 0 or math.isfinite(high - low)):
            shift += float(constant.max())
        elif value.op in ROUNDINGS and not rounding:
            rounding = value.op
        elif value.op != "Cast":
            break
        (value,) = value.sources
    return (low, high) if rounding else (-math.inf, math.inf)


def is_monotonic(function: Function) -> bool:
    """Whether in each channel it only rises or only falls, whatever its constants are."""
    return all(map(has_one_direction, function.steps))


class Arrival(NamedTuple):
    """What holds for a tensor in every model with these operators, since its last quantiser."""

    one_scale: bool = True  # for all channels, or for those of each arm of a Concat
    joined: bool = False  # by a Concat, from several quantisers
    centred: bool = True  # nothing is added, so the integer 0 stands for zero
    rises: bool = True  # with the integers: every factor is a quantiser's scale

    @staticmethod
    def of(value: Value) -> Arrival:
        found = Arrival()
        quantisers = 0
        pending = [value]
        for step in pending:
            constants = [operand for operand in step.operands if isinstance(operand, np.ndarray)]
            has_a_constant = len(constants) == 1 and len(step.operands) == 2
            of_a_quantiser = step.node is not None and step.node.op in _SCALED_BY_A_QUANTISER
            if has_a_constant and (step.op == "Mul" or (step.op == "Div" and step.operands[1] is constants[0])):
                one_scale = found.one_scale and constants[0].size == 1
                found = found._replace(one_scale=one_scale, rises=found.rises and of_a_quantiser)
            elif has_a_constant and step.op in ("Add", "Sub"):
                is_no_bias = step.node is not None and step.node.op == "MultiThreshold" and not constants[0].any()
                found = found._replace(centred=found.centred and is_no_bias)
            elif step.op not in _MOVES:
                if step.op != "Entry" and not _has_levels(step):
                    return Arrival(one_scale=False, centred=False, rises=False)
                quantisers += 1
                continue
            pending += [source for source in step.sources if source not in pending]
        return found._replace(joined=quantisers > 1)


def _has_levels(value: Value) -> bool:
    """Whether every path to it passes a decision, with only element-wise steps and changes of layout since."""
    pending = [value]
    for step in pending:
        if step.op not in DECISIONS | {"Entry"}:
            if step.op not in ELEMENTWISE | {"Arrange", "Pad"}:
                return False
            pending += [source for source in step.sources if source not in pending]
    return True
