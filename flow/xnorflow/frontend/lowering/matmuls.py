"""Products of two branches' matrices, as in attention.

Each operand is slope * integers + offset. A scale that is the same all along a row leaves the sum, even if each head or
token has its own. An offset goes into the stream, which is exact for a zero point: 0.5 * x - 1.5 is 0.5 * (x - 3).
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering import joins
from xnorflow.frontend.lowering.activations import linear
from xnorflow.frontend.lowering.builder import Builder, ProductCost
from xnorflow.frontend.lowering.deferred import Deferred
from xnorflow.frontend.lowering.fixed_point import in_units, unit_for
from xnorflow.frontend.lowering.operands import LARGEST_MULTIPLE
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.transposes import in_turn
from xnorflow.frontend.symbolic.grids import ROUNDING, common_steps, multiples, whole
from xnorflow.frontend.symbolic.lined import places
from xnorflow.frontend.symbolic.patchwork import by_patch, compact
from xnorflow.frontend.symbolic.values import Value
from xnorflow.network.layers import MatMul


class _Operand(NamedTuple):
    stream: IntegerStream  # [matrix, row, column]
    scales: np.ndarray  # of each row; it broadcasts against [matrix, row, 1]


def lower_matmul(builder: Builder, value: Value, tensors: Mapping[Value, Deferred]) -> Deferred:
    """Its operands are [..., m, k] and [..., n, k], of one rank.

    A leading axis that only one of them has joins that one's rows. So heads that share their keys store those once.
    """
    left, right = value.sources[0], value.sources[-1]
    *leading, rows, columns = range(len(value.shape))
    shared = [axis for axis in leading if left.shape[axis] == right.shape[axis]]
    of_left = [axis for axis in leading if left.shape[axis] > right.shape[axis]]
    of_right = [axis for axis in leading if left.shape[axis] < right.shape[axis]]

    def operand(source: Value) -> _Operand:
        matrices = math.prod(source.shape[axis] for axis in shared)
        in_groups = places(source.shape).transpose([*shared, *of_left, *of_right, rows, columns])
        view = in_groups.reshape(matrices, -1, source.shape[-1])
        return _operand(builder, source, in_turn(builder, tensors[source], view).take(view))

    first = operand(left)
    second = operand(right)
    sums = _matmul_layer(builder, first.stream, second.stream)
    slope = compact(first.scales * second.scales.swapaxes(-1, -2))
    axes = [*shared, *of_left, rows, *of_right, columns]
    order = places([value.shape[axis] for axis in axes]).transpose(np.argsort(axes).tolist())
    return Deferred.of(Linear(sums, np.asarray(slope), np.zeros(())), order)


def _operand(builder: Builder, source: Value, tensor: Deferred) -> _Operand:
    tensor, scales = _without_row_scales(builder, tensor)
    values = joins.streamed(builder, tensor)
    (step,) = common_steps(values.slope[None], LARGEST_MULTIPLE)
    if values.stream.fixed_point or not step > 0:
        raise _not_quantised(source)
    if np.ptp(values.slope) == 0 and not values.offset.any():
        return _Operand(values.stream, scales * values.slope[0])
    if builder.writable:
        raise InputError(
            f"it multiplies two branches, and the one from {source.node} has a zero point, a constant token or several "
            "scales along the axis that is summed, which cannot be loaded; use one scale, or --weights constant"
        )

    # A constant token that has been through the quantiser is a level times the step, but rounded to float32.
    offset = by_patch(lambda steps: np.where(whole(steps, 4 * ROUNDING), np.rint(steps), steps), values.offset / step)
    in_steps = Linear(values.stream, multiples(values.slope[None], step[None])[0], offset)
    unit, only_nearly = unit_for(in_steps._replace(slope=np.ones(())))
    if only_nearly:
        raise _not_quantised(source)
    return _Operand(in_units(builder, in_steps, unit, fixed_point=False).stream, scales * step * unit[0])


def _without_row_scales(builder: Builder, tensor: Deferred) -> tuple[Deferred, np.ndarray]:
    """The tensor over each row's largest slope, and those slopes."""
    values = linear(builder, tensor.term)
    slopes = np.abs(np.asarray(compact(tensor.gather(values.slope))))
    scales = slopes.reshape((1,) * (3 - slopes.ndim) + slopes.shape).max(axis=-1, keepdims=True)
    scales = np.where(scales > 0, scales, 1)
    divisors = tensor.scatter(scales)
    if scales.size == 1 or divisors is None or tensor.constants is not None:
        return tensor, np.ones((1, 1, 1))
    return tensor.computed_as(Linear(values.stream, values.slope / divisors, values.offset / divisors)), scales


def _not_quantised(source: Value) -> InputError:
    while source.op in ("Arrange", "Cast"):
        (source,) = source.sources
    return InputError(
        f"it multiplies two branches, and the one from {source.node or 'the input'} is not quantised with one scale "
        "along the axis that is summed; put a quantiser with one scale, such as a QuantIdentity, after that node"
    )


def _matmul_layer(builder: Builder, left: IntegerStream, right: IntegerStream) -> IntegerStream:
    check_width(float(left.reach @ right.reach))
    corners = np.stack([one * other for one in (left.low, left.high) for other in (right.low, right.high)])
    signs_only = left.tensor.datatype.bipolar and right.tensor.datatype.bipolar
    shape = (*left.shape[:-1], right.shape[1])
    sums = builder.stream(shape, corners.min(axis=0).sum(), corners.max(axis=0).sum(), spacing=2 if signs_only else 1)
    sums = builder.add(MatMul, [left, right], sums)
    builder.products.append(_cost(builder, sums, [left, right]))
    return sums


def _cost(builder: Builder, sums: IntegerStream, operands: Sequence[IntegerStream]) -> ProductCost:
    """The second operand stands where the weights would, but is not counted among them."""
    left, right = (stream.tensor for stream in operands)
    macs = sums.tensor.size * left.channels
    return ProductCost(
        layer=sums.tensor.name,
        node=builder.origin,
        input_datatype=left.datatype.name,
        weight_datatype=right.datatype.name,
        macs=macs,
        bops=macs * left.datatype.bits * right.datatype.bits,
        weight_bits=0,
        weights=0,
        nonzero_weights=0,
    )
