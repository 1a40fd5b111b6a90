"""Turns any element-wise function of a stream into a scale and an offset of another stream.

Scales and offsets at the function's end need no hardware, so they are peeled off. What is left, its core, takes one of
three forms:

- A **line**, if the stream has only two values. Any function of those is a scale and an offset, and needs no layer.
- A **table** of thresholds. It is found by evaluation, so it suits any function and follows float32 to the last bit.
  But it grows with the levels and the channels.
- A **formula** of multiplies, shifts and clips. Its cost does not depend on the levels, but only quantisers, ReLUs and
  their like have one.

So a function without a formula gets a table. One with a formula gets a table only where that is the cheaper, or is
small and more faithful. Behind a convolution with 64 channels:

    BatchNorm, 2-bit Quant            a table: 3 thresholds a channel cost less than a multiplier
    BatchNorm, 8-bit Quant            a formula: the table would have 255 thresholds a channel
    BatchNorm, Sigmoid, 8-bit Quant   a table all the same, as a Sigmoid has no formula
    BatchNorm, Relu                   a formula, in fixed point, as on a float shortcut
"""

from __future__ import annotations

import contextlib
from typing import NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering import formulas
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.fixed_point import evened, in_units, unit_for
from xnorflow.frontend.lowering.formulas import Quantiser
from xnorflow.frontend.lowering.rescaling import add_rescaling, rescaling
from xnorflow.frontend.lowering.steps import NoTable, Steps, find_steps
from xnorflow.frontend.lowering.streams import INTEGERS, IntegerStream, Linear, stream_of
from xnorflow.frontend.lowering.sums import check_blur, combine
from xnorflow.frontend.lowering.tables import classes_of, is_per_channel, tabulate
from xnorflow.frontend.lowering.thresholds import add_thresholds, in_fixed_point
from xnorflow.frontend.lowering.writable.scaling import requantised
from xnorflow.frontend.lowering.writable.thresholds import loaded_thresholds, most_levels
from xnorflow.frontend.symbolic.codes import check_levels, encode
from xnorflow.frontend.symbolic.functions import Function, is_discrete, peel
from xnorflow.frontend.symbolic.patchwork import Constant, compact
from xnorflow.frontend.symbolic.values import Value
from xnorflow.network.tensor import ONE_CLASS

# These five are round numbers, and no benchmark fits them. They decide what a layer costs, and which way a tie within
# float32's rounding falls. Either form passes verification.
_FEW_LEVELS = 64  # up to here thresholds are cheaper than a multiplier for each channel
_FEW_LEVELS_BY_PIXEL = 256  # or than one for each element of a frame, where the scale differs between pixels
_FEWEST_LEVELS = 4  # up to here they are cheaper even than a bare shift
_SMALL_TABLE = 1 << 14  # levels in all that are worth storing so as to match float32 bit for bit
_FEW_VALUES = 1 << 10  # in a stream that is no long sum, such as another quantiser's or a short average's

# Beyond these, float32 would vanish or overflow where exact arithmetic does not.
_LEAST_SLOPE = 1e-30
_LARGEST_VALUE = 1e30


class _Activation(NamedTuple):
    """A function that does not end in a scale or an offset, with what the choice of its form needs."""

    core: Value
    function: Function
    stream: IntegerStream
    quantiser: Quantiser | None  # if it is one
    has_formula: bool
    zero: Constant  # its value that later arithmetic makes zero

    @property
    def most_levels(self) -> float:
        """In one channel."""
        return min(self.stream.count, self.quantiser.levels) if self.quantiser else self.stream.count


def linear(builder: Builder, term: Value) -> Linear:
    """The function's values, from its own stream or from that of the layers which this adds."""
    core, slope, offset = peel(term)
    zero = -offset / np.where(slope == 0, 1, slope)
    result = _of_core(builder, core, zero).then(slope, offset)
    sizes = np.abs(result.slope)
    largest = sizes * result.stream.reach + np.abs(result.offset)
    if not (largest < _LARGEST_VALUE).all() or 0 < sizes.max() < _LEAST_SLOPE:
        raise InputError("its input is too large or too small for float32; check the scales before it")
    return result


def _of_core(builder: Builder, core: Value, zero: Constant) -> Linear:
    """Each core is built once, however many readers it has."""
    if core.op == INTEGERS:
        return Linear.of(core.attributes["stream"])
    if core not in builder.activations:
        stream = stream_of(core)
        activation = _Activation(
            core=core,
            function=Function(core),
            stream=stream,
            quantiser=formulas.as_quantiser(core, stream),
            has_formula=formulas.has_formula(core, stream),
            zero=zero,
        )
        with builder.at_node(core.node):
            builder.activations[core] = _in_its_form(builder, activation)
    return builder.activations[core]


# ---- The choice of a form


def _in_its_form(builder: Builder, activation: _Activation) -> Linear:
    if is_discrete(activation.core) or not activation.has_formula:  # a ReLU only passes the doubt on
        check_blur(activation.function, activation.stream)
    if builder.writable:
        return _for_any_model(builder, activation)
    if line := _as_line(activation):
        return line
    if activation.stream.raw and activation.quantiser:
        return _to_the_bit(builder, activation)
    if activation.has_formula:
        return _table_if_better(builder, activation) or _as_formula(builder, activation)
    return _without_formula(builder, activation)


def _for_any_model(builder: Builder, activation: _Activation) -> Linear:
    """By the levels that are declared, since how many are reached changes with training."""
    few_levels = is_discrete(activation.core) and most_levels(activation.function, activation.stream) <= _FEW_LEVELS
    if activation.has_formula and not few_levels and not (activation.stream.raw and activation.quantiser):
        return _as_formula(builder, activation)
    return loaded_thresholds(builder, activation.function, activation.stream)


def _to_the_bit(builder: Builder, activation: _Activation) -> Linear:
    """A quantiser that gives float32's own result for every integer, whatever that costs."""
    steps = find_steps(activation.function, activation.stream)
    exact = _as_equal_formula(builder, activation, steps) or _as_table(builder, activation, steps)
    return exact or add_thresholds(builder, activation.stream, steps, in_fixed_point(steps), fixed_point=True)


def _table_if_better(builder: Builder, activation: _Activation) -> Linear | None:
    """For a function that has a formula to fall back on."""
    if _table_is_cheaper(activation) or _table_is_more_faithful(activation):
        with contextlib.suppress(NoTable):
            steps = find_steps(activation.function, activation.stream)
            return _as_equal_formula(builder, activation, steps) or _as_table(builder, activation, steps)
    return None


def _without_formula(builder: Builder, activation: _Activation) -> Linear:
    try:
        steps = find_steps(activation.function, activation.stream)
    except NoTable as refusal:
        # Its end may still be a formula, with a smaller table for what comes before that.
        if activation.quantiser or formulas.is_piecewise_linear(activation.core, activation.stream):
            with contextlib.suppress(NoTable):
                return _as_formula(builder, activation)
        raise refusal
    if table := _as_table(builder, activation, steps):
        return table
    return add_thresholds(builder, activation.stream, steps, in_fixed_point(steps), fixed_point=True)


def _table_is_cheaper(activation: _Activation) -> bool:
    quantiser = activation.quantiser
    if quantiser and not is_per_channel(quantiser.operand.slope, activation.stream.channels):
        return activation.most_levels <= _FEW_LEVELS_BY_PIXEL
    return activation.most_levels <= _FEW_LEVELS


def _table_is_more_faithful(activation: _Activation) -> bool:
    """Where the model's own sum is rounded, a table cannot follow it any better than a formula does."""
    stream = activation.stream
    if activation.quantiser is None:
        return False
    rows = stream.channels * classes_of(activation.function.constants, stream.shape).count
    if activation.most_levels * rows > _SMALL_TABLE:
        return False
    return stream.count <= _FEW_VALUES or formulas.starts_exact(activation.core)


# ---- The forms


def _as_line(activation: _Activation) -> Linear | None:
    """Not for a function that is constant in a channel, whose slope of zero would make the next weights ternary."""
    stream = activation.stream
    if stream.count > 2:
        return None
    low = np.asarray(activation.function(stream.low), np.float64)
    high = np.asarray(activation.function(stream.low + stream.spacing), np.float64)
    slope = (high - low) / stream.spacing
    if not (np.isfinite(slope).all() and slope.all() and is_per_channel(slope, stream.channels)):
        return None
    check_levels(np.stack(np.broadcast_arrays(low, high), axis=-1))
    return Linear(stream, slope, low - slope * stream.low)


def _as_table(builder: Builder, activation: _Activation, steps: Steps) -> Linear | None:
    """None if the levels lie on no grid."""
    levels = steps.levels_by_channel()
    (zero,) = tabulate(activation.zero, ONE_CLASS, activation.stream.shape)
    code = encode(levels, zero)
    if code is None:
        return None
    check_levels(levels)
    return add_thresholds(builder, activation.stream, steps, code, fixed_point=False)


def _as_equal_formula(builder: Builder, activation: _Activation, steps: Steps) -> Linear | None:
    """A quantiser's formula after all, where it is cheaper than the table and gives the same for every input."""
    quantiser = activation.quantiser
    stream = activation.stream
    if quantiser is None or quantiser.operand.inner.op != INTEGERS or activation.most_levels <= _FEWEST_LEVELS:
        return None
    if not is_per_channel(quantiser.operand.slope, stream.channels):
        return None
    plan = quantiser.plan(_operand(builder, quantiser))
    only_shifts = np.abs(plan.layer.multipliers).max() <= 1
    is_cheaper = only_shifts or activation.most_levels > _FEW_LEVELS
    if not is_cheaper or not quantiser.agrees(plan.layer, steps, stream):
        return None
    return add_rescaling(builder, stream, plan).then(quantiser.scale, quantiser.shift)


def _as_formula(builder: Builder, activation: _Activation) -> Linear:
    core = activation.core
    if activation.quantiser:
        return _rounded(builder, activation.quantiser, core)
    if core.op in ("Add", "Sub"):
        left, right = (linear(builder, source) for source in core.sources)
        return combine(builder, [left, right.then(1.0 if core.op == "Add" else -1.0)])
    if core.op in ("Min", "Max"):
        return _clipped(builder, formulas.as_clipped(core))
    leak = np.asarray(core.operands[1] if core.op == "PRelu" else -1, float)  # Abs is a PRelu with the leak -1
    return _leaky(builder, linear(builder, core.sources[0]), compact(leak).ravel())


def _operand(builder: Builder, quantiser: Quantiser) -> Linear:
    return _before_clipping(builder, quantiser.operand)


def _before_clipping(builder: Builder, clipped: formulas.Clipped) -> Linear:
    return _of_core(builder, clipped.inner, zero=np.zeros(())).then(clipped.slope, clipped.offset)


def _rounded(builder: Builder, quantiser: Quantiser, core: Value) -> Linear:
    values = _operand(builder, quantiser)
    if not is_per_channel(values.slope, values.stream.channels):
        values = evened(builder, values, by_channel=True)
    if builder.writable:
        return requantised(builder, values, quantiser, core)
    plan = quantiser.plan(values)
    if not quantiser.loose and formulas.misses_ties(values.slope, plan.layer.shift):
        # A first, finer rounding lands on them.
        unit = np.array(2.0**-formulas.GUARD_BITS)
        finer = rescaling(values.then(1 / unit), error=0.25)
        values = add_rescaling(builder, values.stream, finer).then(unit)
        plan = quantiser.plan(values)
    return add_rescaling(builder, values.stream, plan).then(quantiser.scale, quantiser.shift)


def _clipped(builder: Builder, clipped: formulas.Clipped) -> Linear:
    values = _before_clipping(builder, clipped)
    low = compact(clipped.low).ravel()
    high = compact(clipped.high).ravel()
    unit, fixed_point = unit_for(values, limits=(low, high))
    return in_units(builder, values, unit, fixed_point, low, high)


def _leaky(builder: Builder, values: Linear, leak: np.ndarray) -> Linear:
    """The part above zero, plus the leak times the part below."""
    unit, fixed_point = unit_for(values, leak * values.slope, leak * values.offset)
    above = in_units(builder, values, unit, fixed_point, low=0)
    low = np.where(leak < 0, 0, -np.inf)
    high = np.where(leak < 0, np.inf, 0)
    below = in_units(builder, values.then(leak), unit, fixed_point, low, high)
    total = combine(builder, [above, below])
    return total._replace(stream=total.stream.replace(joined=values.stream.joined))  # this sum joins no branches
