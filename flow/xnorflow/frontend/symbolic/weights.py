"""Reads a product's weights as integers, times one step for each output."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.symbolic.grids import ROUNDING, common_steps, narrowed
from xnorflow.network.datatype import DataType

_MOST_PLAIN = 255  # plain floats count as quantised up to 8 bits
_MOST_BITS = 24  # float32 holds every integer up to this width
WIDEST_MINIFLOATS = 2**30  # with a sign, what a matvec can hold


@dataclass(frozen=True, eq=False)
class Declared:
    """What a quantiser says of a constant. Its values alone would not tell the step of 16-bit weights."""

    scale: np.ndarray  # broadcasts against the constant
    datatype: DataType
    digits: int | None = None  # of a minifloat: the significant bits of each integer, below which it is zeros
    span: tuple[int, int] | None = None  # of the integers, less their zero point, that any training may give


@dataclass(frozen=True, eq=False)
class Weights:
    integers: np.ndarray  # [output, tap, input]
    steps: np.ndarray  # [output]
    datatype: DataType  # as the model declares it
    nonzero: int  # how many of the model's weights are not zero
    plain: np.ndarray | None = None  # the model's own numbers, if no quantiser made them
    span: tuple[int, int] | None = None  # as in `Declared`

    @property
    def shape(self) -> tuple[int, ...]:
        return self.integers.shape


@dataclass(frozen=True, eq=False)
class FloatWeights:
    """Weights that no quantiser made, and that are not small integers times a step. Only the host can use them."""

    values: np.ndarray  # [output, tap, input]
    operand: int  # which of its node's inputs they are
    stored_shape: tuple[int, ...]  # as that input has them
    layout: Callable[[np.ndarray], np.ndarray]  # from that shape to the one of `values`

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape


class NotQuantised(InputError):
    """Weights are not small integers times a step, and no quantiser says that they should be."""


def read_weights(values: np.ndarray, declared: Declared | None) -> Weights:
    """`values`, and the declared scale unless it is one number, are laid out as [output, tap, input]."""
    if not values.size:
        raise InputError("it has no weights; export the model again")
    if not np.isfinite(values).all():
        raise InputError("its weights are not finite; check that training converged, and export again")
    steps, integers = _factored(values.reshape(len(values), -1), declared)
    if declared and declared.digits:
        steps, integers = _as_minifloats(steps, integers, declared.digits)
    elif np.abs(integers).max() >= 2**_MOST_BITS:
        raise InputError(f"its weights need more than {_MOST_BITS} bits; quantise them to 16 bits or fewer")
    integers = narrowed(integers)
    nonzero = int(np.count_nonzero(integers))

    # An output that is always zero must not make bipolar weights ternary, so its zero goes into its step.
    dead = ~integers.any(axis=1)
    steps[dead] = 0
    integers[dead] = 1

    # If each output's weights have one size, such as -127, 0 and 127, only their signs are needed.
    sizes = np.abs(integers)
    largest = sizes.max(axis=1)
    if ((sizes == largest[:, None]) | (sizes == 0)).all():
        steps = steps * largest
        integers = np.sign(integers).astype(np.int8)

    return Weights(
        integers=integers.reshape(values.shape),
        steps=steps,
        datatype=declared.datatype if declared else DataType.holding(integers),
        nonzero=nonzero,
        plain=None if declared else values,
        span=declared.span if declared else None,
    )


def _factored(rows: np.ndarray, declared: Declared | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's step and integers. The declared scale is tried first; where it fails, the values must show a step."""
    steps = np.full(len(rows), np.nan)
    integers = np.zeros(rows.shape, np.float32)
    if declared is not None:
        if declared.scale.size == 1:
            steps[:] = np.abs(declared.scale.flat[0])
        else:
            steps[:] = common_steps(declared.scale.reshape(rows.shape), _MOST_PLAIN)
        integers, fits = _divided(rows, steps)
        steps[~fits] = np.nan

    unknown = np.isnan(steps)
    if unknown.any():
        steps[unknown] = common_steps(rows[unknown], _MOST_PLAIN)
        if np.isnan(steps).any():
            raise _not_quantised(int(np.argmax(np.isnan(steps))), declared)
        integers[unknown], _ = _divided(rows[unknown], steps[unknown])
    return steps, integers


def _as_minifloats(steps: np.ndarray, integers: np.ndarray, digits: int) -> tuple[np.ndarray, np.ndarray]:
    """Without the noise that float32 leaves in the low bits of wide integers, or a row's common factor."""
    fractions, lengths = np.frexp(integers)
    exact = np.ldexp(np.rint(np.ldexp(fractions, digits)), lengths - digits)
    # A scale that differs along a row has multiplied its levels, which then have more digits.
    is_noise = np.abs(exact - integers) <= 4 * ROUNDING * np.abs(integers)
    whole = np.where(is_noise, exact, integers).astype(np.int64)
    common = np.maximum(np.gcd.reduce(whole, axis=1), 1)
    whole //= common[:, None]
    too_wide = np.abs(whole).max(axis=1) >= WIDEST_MINIFLOATS
    if too_wide.any():
        raise InputError(
            f"the weights of its output {np.argmax(too_wide)} span more than 30 bits from the smallest to the largest; "
            "set those below a hundred-millionth of the largest to zero, or use a format with 4 bits of exponent"
        )
    return steps * common, whole


def _not_quantised(output: int, declared: Declared | None) -> InputError:
    if declared is not None and declared.datatype.bits <= _MOST_BITS:
        return InputError(
            f"the quantised weights of its output {output} are not one scale times integers; "
            "give each output channel one scale, and a whole zero point (Brevitas's quantize_zero_point=True)"
        )
    return (InputError if declared else NotQuantised)(
        f"its weights are not quantised: those of output {output} are not one scale times "
        "integers of at most 8 bits; train it as a Brevitas QuantLinear or QuantConv with a weight_quant, "
        "and export with export_qonnx"
    )


def _divided(rows: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest multiples, and which rows hold nothing else. It works in float32, since weights can be many."""
    with np.errstate(all="ignore"):
        divisors = np.where(steps == 0, 1, steps).astype(np.float32)
        ratios = rows / divisors[:, None]
        integers = np.rint(ratios)
        near = np.abs(ratios - integers) <= np.float32(4 * ROUNDING) * np.abs(ratios)
    lost = (steps == 0) & rows.any(axis=1)  # a step of zero fits only zeros
    return integers, near.all(axis=1) & ~lost
