"""Small floating-point formats, as QONNX's FloatQuant and ONNX's float8 types have them.

Every level of such a format is a whole multiple of its smallest: E2M1 has 0.5 times 0, 1, 2, 3, 4, 6, 8 and 12.
The core carries those whole numbers, so its sums stay exact, and it needs no floating-point hardware.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.symbolic.values import FLOAT, Operand
from xnorflow.frontend.symbolic.weights import WIDEST_MINIFLOATS, Declared
from xnorflow.frontend.translating.operators.arithmetic import clip
from xnorflow.frontend.translating.operators.call import Call
from xnorflow.network.datatype import DataType
from xnorflow.runtime.operators import ROUNDINGS

_MOST_BITS = 8  # of exponent and mantissa together, as an unsigned format may have
_MOST_EXPONENT_BITS = 5  # with 6, the largest level is 2**62 times the smallest
_LARGEST_BIAS = 64  # which keeps every level well within float32's range


class Minifloat(NamedTuple):
    mantissa_bits: int
    bias: int  # of the exponent
    largest: float

    @property
    def smallest(self) -> float:
        return 2.0 ** (1 - self.bias - self.mantissa_bits)

    def declared(self, scale: np.ndarray) -> Declared:
        reach = round(self.largest / self.smallest)
        datatype = DataType.spanning(-reach, reach)
        widest = min(reach, WIDEST_MINIFLOATS - 1)
        return Declared(scale * np.float32(self.smallest), datatype, self.mantissa_bits + 1, span=(-widest, widest))


# By the names of their types in NumPy.
STORED_FORMATS = {
    "float8_e4m3fn": Minifloat(mantissa_bits=3, bias=7, largest=448),
    "float8_e4m3fnuz": Minifloat(mantissa_bits=3, bias=8, largest=240),
    "float8_e5m2": Minifloat(mantissa_bits=2, bias=15, largest=57344),
    "float8_e5m2fnuz": Minifloat(mantissa_bits=2, bias=16, largest=57344),
}


def format_of(call: Call) -> Minifloat:
    """That of a FloatQuant, whose inputs after the scale describe it."""
    names = ("exponent's width", "mantissa's width", "exponent's bias", "largest value")
    numbers = [call.constant(index, name) for index, name in enumerate(names, start=2)]
    if any(number.size != 1 for number in numbers):
        raise InputError("its format differs between elements; give it one exponent_bit_width and mantissa_bit_width")
    exponent_bits, mantissa_bits, bias, limit = (float(number.item()) for number in numbers)
    fits = exponent_bits in range(1, _MOST_EXPONENT_BITS + 1) and mantissa_bits in range(_MOST_BITS)
    if not fits or exponent_bits + mantissa_bits > _MOST_BITS:
        raise InputError(
            f"it has {exponent_bits:g} bits of exponent and {mantissa_bits:g} of mantissa; use a format of at most "
            f"{_MOST_BITS} bits with 1 to {_MOST_EXPONENT_BITS} of exponent, such as Fp8e4m3OCPActPerTensorFloat's"
        )
    if bias not in range(-_LARGEST_BIAS, _LARGEST_BIAS + 1):
        raise InputError(f"its exponent's bias is {bias:g}; use a whole number of at most {_LARGEST_BIAS}")

    all_ones = (2 - 2**-mantissa_bits) * 2 ** (2**exponent_bits - 1 - bias)
    found = Minifloat(int(mantissa_bits), int(bias), largest=min(limit, all_ones))
    fraction, _ = math.frexp(found.largest)
    is_level = (found.largest / found.smallest).is_integer() and (fraction * 2 ** (mantissa_bits + 1)).is_integer()
    if not is_level or found.largest <= 0:
        raise InputError(f"its largest value, {limit:g}, is no positive level of its format; give it one that is")
    return found


def rounded_to(call: Call, x: Operand, minifloat: Minifloat, rounding: str, saturates: bool) -> Any:
    """`x` at one of the format's levels."""
    if isinstance(x, np.ndarray):
        return _rounded_constant(x, minifloat, rounding, saturates)
    if not saturates:
        raise InputError("it gives inf or NaN beyond its range, which integers cannot hold; set saturating=True")
    in_smallest = call.apply("Div", clip(call, x, -minifloat.largest, minifloat.largest), minifloat.smallest)
    place = call.apply(f"Place{rounding}", in_smallest, minifloat.mantissa_bits)
    return call.apply("Mul", call.apply("Level", place, minifloat.mantissa_bits), minifloat.smallest)


def _rounded_constant(x: np.ndarray, minifloat: Minifloat, rounding: str, saturates: bool) -> np.ndarray:
    """Brevitas and qonnx take the exponent from a float32 logarithm, which just below a power of two is one too high.

    Rounding down then skips a level. Weights follow that, since they are no ties that verification could count.
    """
    exponents = np.floor(np.log2(np.abs(x) + np.finfo(FLOAT).tiny))
    spacing = np.maximum(np.exp2(exponents - minifloat.mantissa_bits), np.float32(minifloat.smallest))
    levels = ROUNDINGS[rounding](x / spacing) * spacing
    if not saturates and (np.abs(levels) > minifloat.largest).any():
        raise InputError("some of its values are beyond its range, and become inf or NaN; set saturating=True")
    return np.asarray(np.clip(levels, -minifloat.largest, minifloat.largest), FLOAT)
