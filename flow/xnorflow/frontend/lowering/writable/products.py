"""A matrix with room for any weights of its declared type."""

from __future__ import annotations

import dataclasses

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.streams import IntegerStream, check_width
from xnorflow.frontend.symbolic.weights import Weights
from xnorflow.network.datatype import DataType
from xnorflow.network.layers import MatVec


def within_their_span(weights: Weights) -> Weights:
    """A negative scale has made -8 into 8. Such an output's sign goes back into its step."""
    if weights.span is None:
        return weights
    low, high = weights.span
    rows = weights.integers.reshape(len(weights.integers), -1)
    signs = np.where((rows.min(axis=1) < low) | (rows.max(axis=1) > high), -1, 1).astype(np.int8)
    return dataclasses.replace(weights, integers=weights.integers * signs[:, None, None], steps=weights.steps * signs)


def loaded_matvec(builder: Builder, vectors: IntegerStream, integers: np.ndarray, weights: Weights) -> IntegerStream:
    """`integers` are [group, output, input], and come from `weights`."""
    datatype, least = _room(integers, weights)
    groups, outputs, inputs = integers.shape
    check_width(2.0 * max(-least, datatype.high) * vectors.reach.reshape(groups, inputs).sum(axis=1).max())
    corners = np.stack([weight * ends for weight in (least, datatype.high) for ends in (vectors.low, vectors.high)])
    low = corners.min(axis=0).reshape(groups, inputs).sum(axis=1).repeat(outputs)
    high = corners.max(axis=0).reshape(groups, inputs).sum(axis=1).repeat(outputs)
    used = np.einsum("goi,gi->go", np.abs(integers), vectors.used_reach.reshape(groups, inputs)).ravel()

    sums = builder.sums_of(vectors, (*vectors.shape[:-1], len(low)), low, high)
    sums = sums.replace(used=used, blur=sums.blur if groups > 1 else np.min(vectors.blur))
    room = {"writable": True, "declared": datatype, "narrow": least > datatype.low}
    return builder.add(MatVec, [vectors], sums, weights=integers, **room)


def _room(integers: np.ndarray, weights: Weights) -> tuple[DataType, int]:
    """The type, and its least weight. Weights that declare none, or pass theirs, get the narrowest that holds them."""
    if weights.datatype.bipolar and weights.datatype.holds(integers).all():
        return weights.datatype, -1
    if weights.span and weights.span[0] <= integers.min() and integers.max() <= weights.span[1]:
        datatype = DataType.spanning(*weights.span)
        return datatype, max(datatype.low, min(weights.span[0], -datatype.high))
    datatype = DataType.holding(integers)
    return datatype, datatype.low
