"""Softmax before a quantiser: an `exponential` layer, and a `normalise` layer that divides by each row's sum.

The scores are unit * x, for integers x. Only their gaps below the row's largest matter, so exp(-unit * gap) is a table.
The result is fixed point, and the quantiser after it is a function of that stream like any other. Fixed point is
coarse for small numbers where float32 is not. So it gets as many bits as the quantiser's lowest step needs.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.deferred import Deferred
from xnorflow.frontend.lowering.fixed_point import in_units
from xnorflow.frontend.lowering.norms import PRECISE_BITS
from xnorflow.frontend.lowering.rows import check_sharp, read_rows
from xnorflow.frontend.lowering.streams import IntegerStream, Linear
from xnorflow.frontend.lowering.writable.rooms import FIXED_POINT_BITS
from xnorflow.frontend.lowering.writable.scaling import in_unit
from xnorflow.frontend.symbolic.functions import DECISIONS
from xnorflow.frontend.symbolic.grids import ROUNDING, whole
from xnorflow.frontend.symbolic.patchwork import compact, gathered
from xnorflow.frontend.symbolic.values import ELEMENTWISE, FLOAT, Value, compute, ordered
from xnorflow.network.layers import Exponential, Normalise

_SIGNIFICANT_BITS = 26  # of a result at the lowest step of its quantiser: two more than float32 has
_LOWEST_STEP_BITS = 24  # that step may lie this many halvings below 1, as an E4M3's does
_PRODUCT_GUARD_BITS = 2  # for the errors of several tables and their products
_FINEST_SCORE = 2.0**-26  # an error in a score is a relative error in its result
_MOST_BITS_OF_ONE_TABLE = 11  # of its address; beyond these, two tables and a multiplier are cheaper
_MOST_DIGIT_BITS = 9  # the depth of one block RAM that is as wide as an entry
_MASKING = -1e4  # a constant this low hides a score. PyTorch uses -inf, and other code -1e4, -1e9 or the least float

_Readers = Mapping[Value, Sequence[Value]]


def lower_softmax(builder: Builder, value: Value, tensors: Mapping[Value, Deferred], readers: _Readers) -> Deferred:
    lowest_step_bits = _lowest_step_bits(value, readers)
    if builder.writable:
        lowest_step_bits = _LOWEST_STEP_BITS
    scores, gain, mask = _without_mask(value.sources[0])
    rows = read_rows(builder, tensors[scores], [value.attributes["axis"]])
    rows = rows._replace(values=rows.values.then(gain))
    check_sharp(rows.values, ROUNDING)
    length = rows.values.stream.channels
    fraction_bits = _SIGNIFICANT_BITS + max(lowest_step_bits, (length - 1).bit_length() - 2)  # for the sum's errors

    cutoff = (fraction_bits + _PRODUCT_GUARD_BITS + 1) * math.log(2)  # beyond this gap, the exponential rounds to zero
    values = _masked(rows.values, np.asarray(gathered(mask, value.shape, rows.view)), cutoff)
    exponentials, fraction_bits = _exponentials(builder, *_in_one_unit(builder, values), cutoff, fraction_bits)
    results = builder.add(
        Normalise,
        [exponentials],
        builder.stream(exponentials.shape, 0, 1 << fraction_bits, fixed_point=True),
        fraction_bits=fraction_bits,
        least_bits=fraction_bits,  # the largest score alone gives 1
        factor_bits=PRECISE_BITS + 1 + (length - 1).bit_length(),
    )
    return rows.as_tensor(Linear(results, np.asarray(2.0**-fraction_bits), np.zeros(())), value.shape)


def _lowest_step_bits(softmax: Value, readers: _Readers) -> int:
    """The halvings of 1 below which the quantisers after it take every result for zero."""
    decisions = _decisions_after(softmax, readers)
    steps = ordered(decisions)
    steps = steps[steps.index(softmax) + 1 :]

    def decided(result: float) -> list[np.ndarray]:
        """If every element of the Softmax were that."""
        known = {softmax: np.asarray(result, FLOAT)}
        for step in steps:
            operands = [known[x] if isinstance(x, Value) else x for x in step.operands]
            if step.op != "Arrange":
                known[step] = compute(step.op, operands, step.dtype)
            elif operands[0].ndim:
                known[step] = np.broadcast_to(operands[0], step.sources[0].shape).take(step.attributes["order"])
            else:
                known[step] = operands[0]
        return [known[decision] for decision in decisions]

    at_zero = decided(0)
    bits = _LOWEST_STEP_BITS
    while bits >= 0 and all(map(np.array_equal, decided(2.0**-bits), at_zero)):
        bits -= 1
    if bits == _LOWEST_STEP_BITS:
        raise InputError(
            f"its quantiser, {decisions[0].node}, tells results below 2^-{bits} from zero, which fixed point cannot; "
            "use one of at most 16 bits that rounds to the nearest level, or put a Clip with a least value before it"
        )
    return bits + 1


def _decisions_after(softmax: Value, readers: _Readers) -> list[Value]:
    """The first on each path from it. Only functions of its own elements may come before them."""
    reached = [softmax]
    for value in reached:
        if value is not softmax and value.op not in ELEMENTWISE | {"Arrange"}:
            raise _not_quantised(value)
        if value.op not in DECISIONS:
            reached += [reader for reader in readers[value] if reader not in reached]
    for value in reached[1:]:
        ends_the_model = value.op not in DECISIONS and not readers[value]
        if ends_the_model or not all(source in reached for source in value.sources):
            raise _not_quantised(value)
    return [value for value in reached if value.op in DECISIONS]


def _not_quantised(reader: Value) -> InputError:
    return InputError(
        f"its result reaches {reader.node} with no quantiser between, and between two layers a Softmax is built only "
        "before one; put an unsigned QuantIdentity straight after it"
    )


class _Masked(NamedTuple):
    """Scores as gain * unmasked + mask. A score that a mask replaces gets -inf."""

    unmasked: Value
    gain: float
    mask: np.ndarray


def _without_mask(scores: Value) -> _Masked:
    """Goes back to before the first mask. Some models divide by the size of a head only after it."""
    gain = 1.0
    mask = np.zeros(())
    found = _Masked(scores, gain, mask)
    while len(scores.sources) == 1:
        (source,) = scores.sources
        constants = [operand for operand in scores.operands if isinstance(operand, np.ndarray)]
        constant = constants[-1].astype(np.float64) * gain if constants else np.zeros(())
        comes_first = scores.operands[0] is source
        if scores.op == "Sub" and comes_first:
            constant = -constant
        if (scores.op == "Add" or (scores.op == "Sub" and comes_first)) and constant.min() <= _MASKING:
            mask = mask + constant
            found = _Masked(source, gain, mask)
        elif scores.op == "Where" and len(constants) == 2 and not comes_first and constant.max() <= _MASKING:
            condition, fill = constants
            replaced = condition if fill is scores.operands[1] else ~condition
            mask = np.where(replaced, -np.inf, mask)
            found = _Masked(source, gain, mask)
        elif factor := _factor_of(scores):
            gain *= factor
        else:
            break
        scores = source
    return found


def _factor_of(value: Value) -> float | None:
    """The one positive number by which it multiplies its source, if that is all that it does."""
    match value.op, *value.operands:
        case "Cast", Value() as x if x.dtype == FLOAT:
            return 1.0
        case ("Mul", Value(), np.ndarray() as number) | ("Mul", np.ndarray() as number, Value()):
            factor = number.astype(np.float64)
        case "Div", Value(), np.ndarray() as number:
            factor = 1 / number.astype(np.float64)
        case _:
            return None
    return float(factor.max()) if factor.min() == factor.max() > 0 else None


def _masked(values: Linear, mask: np.ndarray, cutoff: float) -> Linear:
    """The same Softmax, from offsets that are at most 0, and no lower than it takes to make a result zero."""
    stream, slopes, _ = values
    if np.atleast_1d(mask).max(axis=-1).min() <= _MASKING:
        raise InputError("its mask hides every score of a row, whose result then means nothing; leave one in each row")
    offsets = np.atleast_1d(np.asarray(values.offset))
    ends = slopes * np.stack([stream.low, stream.high])
    if mask.any() and np.abs(ends).max() + np.abs(offsets).max() + cutoff > -_MASKING / 2:
        raise InputError("its scores can be as large as its mask; divide them by the root of the size of a head")

    offsets = offsets + mask
    offsets = offsets - offsets.max(axis=-1, keepdims=True)
    step = np.abs(slopes).max() or 1
    lowest = -step * math.ceil((np.ptp(ends) + cutoff) / step)
    return Linear(stream, slopes, compact(np.maximum(offsets, lowest)))


def _in_one_unit(builder: Builder, values: Linear) -> tuple[IntegerStream, float]:
    """Integers with no offset, and what one of them is worth, which is more than zero."""
    if builder.writable:  # in a unit that no model changes, the tables are constants
        return in_unit(builder, values, _FINEST_SCORE, FIXED_POINT_BITS), _FINEST_SCORE
    slopes = values.slope
    unit = float(np.abs(slopes).max())
    if unit >= _FINEST_SCORE and (slopes == unit).all() and not values.offset.any():
        return values.stream, unit
    is_exact = unit >= _FINEST_SCORE and whole(slopes / unit).all() and whole(np.asarray(values.offset) / unit).all()
    if not is_exact:
        unit = _FINEST_SCORE
    return in_units(builder, values, np.asarray(unit), fixed_point=not is_exact).stream, unit


def _exponentials(
    builder: Builder, scores: IntegerStream, unit: float, cutoff: float, fraction_bits: int
) -> tuple[IntegerStream, int]:
    """Their stream, and its bits after the point: those that are asked for, or a few more."""
    largest_gap = min(int(scores.high.max() - scores.low.min()), math.ceil(cutoff / unit))
    gap_bits = max(1, largest_gap.bit_length())
    digits = 1 if gap_bits <= _MOST_BITS_OF_ONE_TABLE else math.ceil(gap_bits / _MOST_DIGIT_BITS)
    digit_bits = math.ceil(gap_bits / digits)
    if digits > 1:
        fraction_bits += _PRODUCT_GUARD_BITS

    gaps = np.arange(1 << digit_bits) << digit_bits * np.arange(digits)[:, None]
    tables = np.rint(np.exp(-unit * gaps) * 2.0**fraction_bits).astype(np.int64)
    output = builder.stream(scores.shape, 0, 1 << fraction_bits, fixed_point=True)
    return builder.add(Exponential, [scores], output, tables=tables, fraction_bits=fraction_bits), fraction_bits
