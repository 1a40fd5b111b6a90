"""LayerNorm and its like: a `centre` layer takes each row's mean away, and a `normalise` layer divides by its size.

The input is unit * x, for integers x in rows of n. Centred, they are d = n x - sum(x). The unit then cancels, but for
the epsilon:

    (x - mean) / sqrt(variance + epsilon)  =  sqrt(n) * d / sqrt(sum(d²) + n³ epsilon / unit²)

Everything up to the root is exact. The result is fixed point, finer than float32. The norm's own scale and bias, and
the quantiser after it, are a function of that stream like any other.
"""

from __future__ import annotations

import math

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.deferred import Deferred
from xnorflow.frontend.lowering.fixed_point import in_units
from xnorflow.frontend.lowering.rows import check_sharp, read_rows
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.writable.rooms import FIXED_POINT_BITS
from xnorflow.frontend.lowering.writable.scaling import in_unit
from xnorflow.frontend.symbolic.grids import ROUNDING, whole
from xnorflow.frontend.symbolic.values import Value
from xnorflow.network.layers import Centre, Normalise

PRECISE_BITS = 28  # of a size and of its inverse: four more than float32 has
_RESULT_BITS = 30  # after the point of a result, whose mean square is 1
_EPSILON_BITS = 53  # that a double has


def lower_norm(builder: Builder, value: Value, tensor: Deferred) -> Deferred:
    epsilon = value.attributes["epsilon"]
    centred = value.attributes["centred"]
    if not 0 < epsilon < math.inf:
        raise InputError(f"its epsilon is {epsilon:g}, so a row with no spread has no result; use one such as 1e-5")
    rows = read_rows(builder, tensor, value.attributes["axes"])
    check_sharp(rows.values, ROUNDING * math.sqrt(epsilon))
    stream, unit = _in_one_unit(builder, rows.values, epsilon, centred)

    length = stream.channels
    least_squares = 1  # of a row that is not all zeros
    if centred:
        stream = _centred(builder, stream)
        unit /= length
        least_squares = length * (length - 1)
    results = _over_root(builder, stream, length * epsilon / unit**2, least_squares)
    return rows.as_tensor(results.then(math.copysign(math.sqrt(length), unit)), value.shape)


def _in_one_unit(builder: Builder, values: Linear, epsilon: float, centred: bool) -> tuple[IntegerStream, float]:
    """Integers with no offset, and what one of them is worth."""
    stream, slopes, _ = values
    offsets = np.atleast_1d(np.asarray(values.offset))
    if centred:  # what a whole row shares does not matter
        offsets = offsets - offsets[..., :1]
    if builder.writable:  # in a unit that no model changes, the epsilon is a constant
        unit = 2.0 ** math.floor(math.log2(math.sqrt(epsilon) * ROUNDING))
        return in_unit(builder, Linear(stream, slopes, offsets), unit, FIXED_POINT_BITS), unit
    if np.ptp(slopes) == 0 and slopes[0] and not offsets.any():
        return stream, float(slopes[0])

    least_slope = np.abs(slopes[slopes != 0]).min(initial=1)
    unit = least_slope
    is_exact = whole(slopes / unit).all() and whole(offsets / unit).all()
    if not is_exact:
        # An error counts against a row's spread. That is at least the epsilon's root, or else about what one step of
        # one element gives, unless the row is nothing but its offsets.
        least_offsets = np.abs(offsets).mean(axis=-1).min() if offsets.any() else np.inf
        spread = max(math.sqrt(epsilon), min(least_slope / math.sqrt(stream.channels), least_offsets))
        unit = 2.0 ** math.floor(math.log2(spread * ROUNDING))
    values = in_units(builder, Linear(stream, slopes, offsets), np.asarray(unit), fixed_point=not is_exact)
    if not is_exact:
        bits = values.stream.tensor.datatype.bits
        builder.note(values.stream, f"brings a norm's input to one scale, {bits} bits wide; a quantiser is cheaper")
    return values.stream, float(unit)


def _centred(builder: Builder, stream: IntegerStream) -> IntegerStream:
    others = stream.channels - 1
    check_width(2 * stream.channels * stream.reach.max())
    low = others * stream.low - (stream.high.sum() - stream.high)
    high = others * stream.high - (stream.low.sum() - stream.low)
    return builder.add(Centre, [stream], builder.stream(stream.shape, low, high))


def _over_root(builder: Builder, stream: IntegerStream, epsilon: float, least_squares: int) -> Linear:
    """Each element over sqrt(the sum of its row's squares + epsilon)."""
    guard_bits = max(0, PRECISE_BITS - math.floor(math.log2(least_squares + epsilon) / 2))
    whole_epsilon = round(math.ldexp(epsilon, 2 * guard_bits))
    epsilon_shift = max(0, whole_epsilon.bit_length() - _EPSILON_BITS)
    least_bits = math.isqrt((least_squares << 2 * guard_bits) + whole_epsilon).bit_length() - 1

    # Where the epsilon outweighs every row, all results are small, and need more bits after the point.
    small_by = math.sqrt(max(stream.channels, epsilon / max(1, stream.reach.max()) ** 2))
    fraction_bits = _RESULT_BITS + math.ceil(math.log2(small_by))
    one = 2.0**fraction_bits
    output = builder.stream(stream.shape, -one, one, fixed_point=True)
    layer = Normalise(
        inputs=(stream.tensor,),
        output=output.tensor,
        origin=builder.origin,
        fraction_bits=fraction_bits,
        least_bits=least_bits,
        factor_bits=1,
        squares=True,
        guard_bits=guard_bits,
        epsilon=whole_epsilon >> epsilon_shift,
        epsilon_shift=epsilon_shift,
    )
    # The largest size has the smallest factor, which must still be precise. And no shift may be negative.
    more_bits = max(PRECISE_BITS + layer.size_bits - least_bits, -layer.shift)
    builder.layers.append(layer.replace(factor_bits=1 + more_bits))
    return Linear(output, np.asarray(1 / one), np.zeros(()))
