"""The quantisers of QONNX, ONNX and FINN, with float32's roundings in the order of qonnx's executor."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx

from xnorflow.errors import InputError
from xnorflow.frontend.model import MICROSOFT, Node
from xnorflow.frontend.symbolic.values import FLOAT, Operand, Value
from xnorflow.frontend.symbolic.weights import Declared
from xnorflow.frontend.translating.operators.arithmetic import cast, clip
from xnorflow.frontend.translating.operators.call import Call, along_axis, translates
from xnorflow.frontend.translating.operators.minifloats import STORED_FORMATS, format_of, rounded_to
from xnorflow.network.datatype import BIPOLAR, TERNARY, DataType
from xnorflow.runtime.operators import ROUNDINGS

QUANTISERS = frozenset(
    {"BipolarQuant", "Quant", "IntQuant", "FloatQuant", "Trunc", "MultiThreshold", "QuantAvgPool2d", "DequantizeLinear"}
)
_MOST_BITS = 32
_MOST_PLAIN_BITS = 16  # of constants that count as quantised because they are rounded, or are integers
_LAYOUTS = {2: "NC", 3: "NWC", 4: "NCHW"}  # by rank, for a MultiThreshold that names none


def is_quantised(value: Value) -> bool:
    """Whether this is the result of one of the model's quantisers."""
    if not value.name or not isinstance(value.node, Node):
        return False
    return value.node.op in QUANTISERS or value.node.op.startswith(("QLinear", "QGemm"))


def stands_for_float8(operand: Operand) -> bool:
    """The board's NumPy has no float8, so a value that is quantised to one stays float32."""
    return isinstance(operand, Value) and operand.dtype == FLOAT and getattr(operand.node, "op", "") == "QuantizeLinear"


def declared_by(call: Call) -> Declared | None:
    """The step and the type that a quantiser, already translated, gives its result."""
    match call.node.op:
        case "BipolarQuant":
            return Declared(_scale(call), BIPOLAR)
        case "Quant" | "IntQuant":
            datatype = _quant_datatype(call)
            ends = _ends(_bits(call, 3), bool(call.get("signed")), bool(call.get("narrow")))
            has_zero_point = _number(call, 2, "zero point").any()
            span = None if datatype.bipolar else _span(*ends, has_zero_point)
            return Declared(_scale(call), datatype, span=span)
        case "FloatQuant":
            return format_of(call).declared(_scale(call))
        case "Round" | "Cast":
            return _plainly_quantised(call)
        case "DequantizeLinear":
            x = call[0]
            if minifloat := STORED_FORMATS.get(call.optional(2, x).dtype.name):
                return minifloat.declared(_per_channel(call, _scale(call)))
            span = None
            if isinstance(x, np.ndarray):
                datatype = DataType.holding(x.astype(np.int64))
                if x.dtype.kind in "iu" and 8 * x.dtype.itemsize <= _MOST_PLAIN_BITS:
                    stored = np.iinfo(x.dtype)
                    span = _span(stored.min, stored.max, call.constant(2, "zero point", 0).any())
            else:
                datatype = DataType.integer(min(8 * x.dtype.itemsize, _MOST_BITS), signed=x.dtype.kind != "u")
            return Declared(_per_channel(call, _scale(call)), datatype, span=span)
    return None


def _span(low: float, high: float, has_zero_point: Any) -> tuple[int, int]:
    """Of integers less their zero point, which may itself be any of them."""
    return (int(low - high), int(high - low)) if has_zero_point else (int(low), int(high))


def _quant_datatype(call: Call) -> DataType:
    bits = _bits(call, 3)
    signed = bool(call.get("signed"))
    if signed and bits == 1:
        return BIPOLAR
    if signed and bits == 2 and call.get("narrow"):
        return TERNARY
    return DataType.integer(bits, signed)


def _plainly_quantised(call: Call) -> Declared | None:
    """Plain ONNX has no quantiser: there, weights are rounded, or are cast from integers."""
    x = call[0]
    if not isinstance(x, np.ndarray) or not x.size:
        return None
    gives_integers = call.node.op == "Round" or x.dtype.kind in "iu"
    if gives_integers and np.abs(x.astype(np.float64)).max() < 2**_MOST_PLAIN_BITS:
        return Declared(np.ones((), FLOAT), DataType.holding(np.rint(x)))
    return None


@translates("BipolarQuant", domain="qonnx")
def _bipolar(call: Call) -> Any:
    scale = _scale(call)
    return call.apply("Mul", _sign(call, _real(call)), scale)


@translates("Quant", "IntQuant", domain="qonnx")
def _quant(call: Call) -> Any:
    """(round(clip(x / scale + zero)) - zero) * scale"""
    scale = _scale(call)
    zero = _number(call, 2, "zero point")
    bits = _bits(call, 3)
    rounding = _rounding(call, "ROUND")
    signed = call.choice("signed", None, [0, 1])
    narrow = call.choice("narrow", None, [0, 1])

    x = _in_steps(call, scale, zero)
    if signed and bits == 1:
        return _from_steps(call, _sign(call, x), scale, zero)
    low, high = _ends(bits, signed, narrow)
    x = call.apply(rounding, clip(call, x, low, high))
    return _from_steps(call, x, scale, zero)


@translates("FloatQuant", domain="qonnx")
def _float_quant(call: Call) -> Any:
    """As in qonnx, it is always signed and always has subnormal levels."""
    scale = _scale(call)
    minifloat = format_of(call)
    rounding = _rounding(call, "ROUND")
    x = call.apply("Div", _real(call), scale)
    return call.apply("Mul", rounded_to(call, x, minifloat, rounding, bool(call.get("saturation", 1))), scale)


@translates("Trunc", domain="qonnx")
def _trunc(call: Call) -> Any:
    """Drops low bits of values that are already quantised. QONNX has two definitions, with five inputs and with six."""
    scale = _scale(call)
    zero = _number(call, 2, "zero point")
    rounding = _rounding(call, None)
    x = call.apply("ROUND", _in_steps(call, scale, zero))
    if len(call.operands) == 5:  # the older one neither clips nor has a scale of its own
        dropped_bits = _bits(call, 3) - _bits(call, 4)
        x = call.apply("Div", x, 2.0**dropped_bits)
        return _from_steps(call, call.apply(rounding, x), scale, zero)

    bits = _bits(call, 5)
    low, high = _ends(bits, signed=call.choice("signed", 1, [0, 1]), narrow=call.choice("narrow", 0, [0, 1]))
    output_scale = _scale(call, 4)
    divisor = np.asarray(2 ** np.round(np.log2(output_scale / scale)), FLOAT)
    x = clip(call, call.apply("Div", x, divisor), low, high)
    return _from_steps(call, call.apply(rounding, x), output_scale, np.asarray(zero / divisor))


def _in_steps(call: Call, scale: np.ndarray, zero: np.ndarray) -> Any:
    return _shifted(call, "Add", call.apply("Div", _real(call), scale), zero)


def _from_steps(call: Call, x: Operand, scale: np.ndarray, zero: np.ndarray) -> Any:
    return call.apply("Mul", _shifted(call, "Sub", x, zero), scale)


@translates("MultiThreshold", domain="qonnx")
def _multi_threshold(call: Call) -> Any:
    """How many of its channel's thresholds each value reaches, times a scale, plus a bias."""
    thresholds = call.constant(1, "thresholds")
    x = _real(call)
    layout = call.get("data_layout") or _LAYOUTS.get(len(x.shape), "NC")
    axis = layout.index("C") if "C" in layout else 1
    if thresholds.ndim != 2 or len(thresholds) not in (1, x.shape[axis]) or not thresholds.size:
        raise ValueError("it needs one row of thresholds, or one for each channel")

    # A float32 reaches a threshold of any type exactly when it reaches the first float32 that is no lower.
    nearest = thresholds.astype(FLOAT)
    rounded_up = np.where(nearest < thresholds, np.nextafter(nearest, np.float32(np.inf)), nearest)
    columns = [along_axis(column, axis, rank=len(x.shape)) for column in rounded_up.T]
    count = call.apply("Count", x, *columns)
    scale = float(call.get("out_scale", 1))
    bias = float(call.get("out_bias", 0))
    return call.apply("Add", call.apply("Mul", count, scale), bias)


@translates("QuantizeLinear")
@translates("QuantizeLinear", domain=MICROSOFT)
def _quantize(call: Call) -> Any:
    kind = onnx.helper.tensor_dtype_to_np_dtype(call.get("output_dtype") or onnx.TensorProto.UINT8)
    zero = call.constant(2, "zero point", np.zeros((), kind))
    minifloat = STORED_FORMATS.get(zero.dtype.name)
    if zero.dtype.kind not in "iu" and not minifloat:
        raise InputError(f"it quantises to {zero.dtype}; use 8 or 16 bits with a Clip, or export with export_qonnx")
    x = call.apply("Div", _real(call), _per_channel(call, _scale(call)))
    if minifloat:
        if zero.astype(FLOAT).any():
            raise ValueError("the zero point of a float8 is not zero")
        levels = rounded_to(call, x, minifloat, "ROUND", bool(call.get("saturate", 1)))
        return levels.astype(zero.dtype) if isinstance(levels, np.ndarray) else levels
    x = call.apply("ROUND", x)
    x = _shifted(call, "Add", x, _per_channel(call, zero.astype(FLOAT)))
    stored = np.iinfo(zero.dtype)
    return call.apply("Cast", clip(call, x, stored.min, stored.max), dtype=zero.dtype)


@translates("DequantizeLinear")
@translates("DequantizeLinear", domain=MICROSOFT)
def _dequantize(call: Call) -> Any:
    scale = _scale(call)
    zero = call.constant(2, "zero point", 0).astype(FLOAT)
    stored = call[0].dtype.name
    is_built = "float" not in stored or stored in STORED_FORMATS or stands_for_float8(call[0])
    if not is_built or call[1].dtype != FLOAT:
        raise InputError("only integers and float8 with a float32 scale are built; export with export_qonnx")
    x = _shifted(call, "Sub", cast(call, call[0], FLOAT), _per_channel(call, zero))
    return call.apply("Mul", x, _per_channel(call, scale))


def _per_channel(call: Call, values: np.ndarray) -> np.ndarray:
    """The scale or zero point of a QuantizeLinear or DequantizeLinear, shaped to broadcast against its input."""
    call.choice("block_size", 0, [0], "use one scale for the tensor, or one for each channel")
    if values.size == 1:
        return values.reshape(())
    shape = call[0].shape
    axis = range(len(shape))[call.get("axis", 1)]
    one_for_each = values.reshape(shape[axis])  # raises ValueError if they are not
    return along_axis(one_for_each, axis, rank=len(shape))


def _real(call: Call) -> Operand:
    """What a quantiser quantises, in float32."""
    x = call[0]
    if isinstance(x, np.ndarray) and x.dtype.kind in "iu":
        return x.astype(FLOAT)
    if x.dtype != FLOAT:
        raise InputError(f"it quantises {x.dtype} values, and only float32 is built; export model.float()")
    return x


def _number(call: Call, index: int, what: str, advice: str = "check that training converged") -> np.ndarray:
    values = call.constant(index, what)
    if not np.isfinite(values).all():
        raise InputError(f"its {what} is not finite (inf or NaN); {advice}")
    may_be_integers = what != "scale"  # as graphs have them that were written by hand, or converted from QDQ
    usable = values.dtype == FLOAT or (may_be_integers and values.dtype.kind in "iu")
    if not usable or not values.size:
        raise ValueError(f"its {what} is not float32")
    return values.astype(FLOAT, copy=False)


def _scale(call: Call, index: int = 1) -> np.ndarray:
    advice = (
        "Brevitas exports that for a plain bit width of 1, so use a binary quantiser such as "
        "SignedBinaryWeightPerTensorConst or SignedBinaryActPerTensorConst"
    )
    return _number(call, index, "scale", advice)


def _bits(call: Call, index: int) -> int:
    bits = _number(call, index, "bit width")
    if bits.size != 1 or bits.flat[0] not in range(1, _MOST_BITS + 1):
        raise InputError(f"its bit width must be one whole number from 1 to {_MOST_BITS}; give it a fixed bit_width")
    return int(bits.flat[0])


def _ends(bits: int, signed: int, narrow: int) -> tuple[int, int]:
    """The lowest and the highest integer. A narrow range lacks the one that is furthest from zero."""
    if signed:
        high = 2 ** (bits - 1) - 1
        return (-high if narrow else -high - 1), high
    high = 2**bits - 1
    return 0, (high - 1 if narrow else high)


def _rounding(call: Call, default: str | None) -> str:
    mode = str(call.get("rounding_mode", default)).upper().replace("HALF_EVEN", "ROUND")
    if mode in ROUNDINGS:
        return mode
    return call.choice("rounding_mode", default, list(ROUNDINGS))  # refuses it, in the model's own spelling


def _sign(call: Call, x: Operand) -> Any:
    """Unlike ONNX's Sign, it gives +1 for zero."""
    return call.apply("Where", call.apply("GreaterOrEqual", x, 0), 1, -1)


def _shifted(call: Call, op: str, x: Operand, zero: np.ndarray) -> Any:
    """`x` with a zero point added or subtracted. The usual one, zero, makes no primitive."""
    unchanged = not zero.any() and np.broadcast_shapes(x.shape, zero.shape) == x.shape
    return x if unchanged else call.apply(op, x, zero)
