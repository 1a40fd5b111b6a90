"""ONNX Runtime's QOperator form, in which each operator takes bytes and gives bytes.

An operand comes as three inputs: its integers, its scale and its zero point. Each operator here is ONNX's plain one on
those integers less their zero points, and then a rounding to the result's scale. The float32 arithmetic is in ONNX
Runtime's order: a convolution sums whole numbers, and multiplies once, by x_scale * w_scale / y_scale.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.model import MICROSOFT
from xnorflow.frontend.symbolic.values import FLOAT, Operand
from xnorflow.frontend.symbolic.weights import Declared
from xnorflow.frontend.translating.operators.arithmetic import cast, clip
from xnorflow.frontend.translating.operators.call import TRANSLATORS, Call, along_axis, translates
from xnorflow.frontend.translating.operators.channels_last import channels_to_back, channels_to_front
from xnorflow.network.datatype import DataType

_BYTE_LESS_A_BYTE = (-255, 255)
_PLAIN_OPSET = 13  # in which the plain operators are read


@translates("QLinearConv")
def _convolution(call: Call) -> Any:
    """x, w, then the result's scale and zero point, then the bias."""
    weights = call.constant(3, "weights")
    weights = weights.astype(FLOAT) - _per_output(_zero(call, 5), weights, axis=0)
    weight_scale = _per_output(_scale(call, 4), weights, axis=0)
    sums = _product(call, "Conv", [_centred(call, 0), weights, _bias(call, 8)])
    factor = _one_scale(call, 1) * weight_scale / _one_scale(call, 6)
    return _stored(call, call.apply("Mul", sums, along_axis(factor, axis=1, rank=weights.ndim)), 7)


@translates("QLinearMatMul")
def _matmul(call: Call) -> Any:
    """a, b, then the result's scale and zero point."""
    right, right_scale = _by_column(call, axis=-1)
    sums = _product(call, "MatMul", [_centred(call, 0), right])
    factor = _one_scale(call, 1) * right_scale / _one_scale(call, 6)
    return _stored(call, call.apply("Mul", sums, factor), 7)


@translates("QGemm", domain=MICROSOFT)
def _gemm(call: Call) -> Any:
    """a, b, the bias, then the result's scale and zero point. Without those two, the result is float."""
    right, right_scale = _by_column(call, axis=0 if call.get("transB") else 1)
    sums = _product(call, "Gemm", [_centred(call, 0), right, _bias(call, 6)], alpha=1.0)
    factor = np.float32(call.get("alpha", 1)) * _one_scale(call, 1) * right_scale
    if call.optional(7) is None:
        return call.apply("Mul", sums, factor)
    return _stored(call, call.apply("Mul", sums, factor / _one_scale(call, 7)), 8)


@translates("QLinearAdd", domain=MICROSOFT)
def _add(call: Call) -> Any:
    scale = _one_scale(call, 6)
    left, right = (call.apply("Mul", _centred(call, at), _one_scale(call, at + 1) / scale) for at in (0, 3))
    return _stored(call, call.apply("Add", left, right), 7, zero_first=True)


@translates("QLinearMul", domain=MICROSOFT)
def _multiply(call: Call) -> Any:
    product = _plain(call, "Mul", [_centred(call, 0), _centred(call, 3)])
    factor = _one_scale(call, 1) * _one_scale(call, 4) / _one_scale(call, 6)
    return _stored(call, call.apply("Mul", product, factor), 7, zero_first=True)


@translates("QLinearSigmoid", "QLinearLeakyRelu", domain=MICROSOFT)
def _activation(call: Call) -> Any:
    curve = _plain(call, call.node.op.removeprefix("QLinear"), [_real(call, 0)])
    return _quantised(call, curve, 3)


@translates("QLinearSoftmax", domain=MICROSOFT)
def _softmax(call: Call) -> Any:
    shares = _plain(call, "Softmax", [_real(call, 0)], opset=call.node.attributes["opset"])
    steps_in_one = np.floor(1 / _one_scale(call, 3))  # ONNX Runtime takes a whole number
    return _stored(call, call.apply("Mul", shares, steps_in_one), 4)


@translates("QLinearAveragePool", "QLinearGlobalAveragePool", domain=MICROSOFT)
def _average(call: Call) -> Any:
    channels_last = call.choice("channels_last", 0, [0, 1])
    x = channels_to_front(call, _centred(call, 0)) if channels_last else _centred(call, 0)
    covers_the_map = call.get("kernel_shape") == x.shape[2:] and not any(call.get("pads", ()))
    if call.node.op == "QLinearGlobalAveragePool" or (covers_the_map and "SAME" not in call.get("auto_pad", "")):
        sums = _plain(call, "ReduceSum", [x, np.arange(2, len(x.shape))])
        factor = _one_scale(call, 1) / (_one_scale(call, 3) * np.float32(math.prod(x.shape[2:])))
        result = _stored(call, call.apply("Mul", sums, factor), 4)
    else:
        if call.get("ceil_mode") and call.get("count_include_pad"):
            raise InputError("runtimes disagree on ceil_mode with count_include_pad; turn one of them off")
        mean = _plain(call, "AveragePool", [call.apply("Mul", x, _one_scale(call, 1))])
        result = _stored(call, call.apply("Div", mean, _one_scale(call, 3)), 4, zero_first=True)
    return channels_to_back(call, result) if channels_last else result


@translates("QLinearConcat", domain=MICROSOFT)
def _concat(call: Call) -> Any:
    """The result's scale and zero point, then the parts."""
    parts = [_requantised(call, at, to=0) for at in range(2, len(call.operands), 3)]
    return _plain(call, "Concat", parts)


@translates("QLinearWhere", domain=MICROSOFT)
def _where(call: Call) -> Any:
    """The condition, the two choices, then the result's scale and zero point."""
    return _plain(call, "Where", [call[0], _requantised(call, 1, to=7), _requantised(call, 4, to=7)])


# ---- The plain operator


def _plain(
    call: Call,
    op: str,
    operands: Sequence[Operand | None],
    declared: Sequence[Declared | None] = (),
    opset: int = _PLAIN_OPSET,
    **changed: Any,
) -> Any:
    """ONNX's operator `op` on these operands, with the node's attributes."""
    attributes = {**call.node.attributes, **changed}
    node = dataclasses.replace(call.node, op=op, domain="", opset=opset, attributes=attributes)
    plain = dataclasses.replace(call, node=node, operands=operands, declared=declared or [None] * len(operands))
    return TRANSLATORS["", op](plain)


def _product(call: Call, op: str, operands: Sequence[Operand | None], **changed: Any) -> Any:
    """Its constants are whole numbers, and so count as quantised."""
    declared = [
        Declared(np.ones((), FLOAT), DataType.holding(x), span=_BYTE_LESS_A_BYTE) if isinstance(x, np.ndarray) else None
        for x in operands[:2]
    ]
    return _plain(call, op, operands, declared, **changed)


# ---- Operands. `at` is the place of an input among the node's


def _centred(call: Call, at: int) -> Any:
    """An operand's integers less their zero point, as float32."""
    return call.apply("Sub", _integers(call, at), _single(_zero(call, at + 2), "zero point"))


def _real(call: Call, at: int) -> Any:
    return call.apply("Mul", _centred(call, at), _one_scale(call, at + 1))


def _by_column(call: Call, axis: int) -> tuple[Any, np.ndarray]:
    """The second matrix of a product, centred, and its scale. Both may differ between the outputs, on this axis."""
    matrix = _integers(call, 3)
    centred = call.apply("Sub", matrix, _per_output(_zero(call, 5), matrix, axis))
    scale = _per_output(_scale(call, 4), matrix, axis)
    return centred, scale.ravel() if scale.ndim else scale


def _integers(call: Call, at: int) -> Any:
    if call[at].dtype not in (np.int8, np.uint8):
        raise InputError(f"it takes {call[at].dtype} values, and only bytes are built; quantise to QUInt8 or QInt8")
    return cast(call, call[at], FLOAT)


def _bias(call: Call, at: int) -> np.ndarray | None:
    """In the units of the sum."""
    return None if call.optional(at) is None else call.constant(at, "bias").astype(FLOAT)


def _zero(call: Call, at: int) -> np.ndarray:
    return call.constant(at, "zero point", 0).astype(FLOAT)


def _scale(call: Call, at: int) -> np.ndarray:
    scale = call.constant(at, "scale")
    if scale.dtype != FLOAT or not (np.isfinite(scale) & (scale > 0)).all():
        raise InputError("its scales must be positive float32 numbers; quantise a float32 model, on typical inputs")
    return scale


def _one_scale(call: Call, at: int) -> np.ndarray:
    return _single(_scale(call, at), "scale")


def _single(numbers: np.ndarray, what: str) -> np.ndarray:
    if numbers.size != 1:
        raise ValueError(f"only weights may have more than one {what}")
    return numbers.reshape(())


def _per_output(numbers: np.ndarray, weights: Operand, axis: int) -> np.ndarray:
    """One number, or one for each place on an axis of the weights, shaped to broadcast against them."""
    if numbers.size == 1:
        return numbers.reshape(())
    rank = len(weights.shape)
    one_for_each = numbers.reshape(weights.shape[axis])  # raises ValueError if they are not
    return along_axis(one_for_each, axis % rank, rank)


# ---- Results


def _stored(call: Call, steps: Operand, at: int, zero_first: bool = False) -> Any:
    """A result, in steps of its scale, as bytes with the zero point that is the input `at`.

    Some kernels add the zero point before they round, and some after. If it is odd, that decides which way a half goes.
    """
    zero = _single(_zero(call, at), "zero point")
    if zero_first:
        rounded = call.apply("ROUND", call.apply("Add", steps, zero))
    else:
        rounded = call.apply("Add", call.apply("ROUND", steps), zero)
    dtype = call.optional(at, call[0]).dtype
    limits = np.iinfo(dtype)
    return call.apply("Cast", clip(call, rounded, limits.min, limits.max), dtype=dtype)


def _quantised(call: Call, real: Operand, at: int) -> Any:
    """As bytes, with the scale that is the input `at` and the zero point after it."""
    return _stored(call, call.apply("Div", real, _one_scale(call, at)), at + 1)


def _requantised(call: Call, at: int, to: int) -> Any:
    """An operand in the scale and zero point of the result, which start at the input `to`."""
    same_scale = _one_scale(call, at + 1) == _one_scale(call, to)
    if same_scale and np.array_equal(_zero(call, at + 2), _zero(call, to + 1)):
        return call[at]
    return _quantised(call, _real(call, at), to)
