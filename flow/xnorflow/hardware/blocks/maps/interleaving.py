"""A window that gives all its taps of a few channels in each beat, in place of a few taps of all its channels.

A window's vector lists every channel of the first tap, then every channel of the second. A beat that holds all taps
would so be the whole vector, and a matrix that wants a part of it would need a wide converter. But a matrix does not
mind in which order its inputs come, if its columns are in that order too. With the channels a b c d, the taps 0 and 1,
and two channels at a time:

    the layer's order    a0 b0 c0 d0 a1 b1 c1 d1
    on the wire          a0 b0 a1 b1,  c0 d0 c1 d1

That is the order of a window with more groups, so the unit is simply built for such a window.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.network.layers import MatVec, Window


def interleaved_channels(layer: Layer, folding: Mapping[str, object]) -> int | None:
    """How many a unit of this folding takes at a time. None if it keeps the layer's own order."""
    lanes = folding.get("simd")
    if not isinstance(layer, Window) or not isinstance(lanes, int):
        return None
    has_all_taps = folding.get("taps") == layer.taps or folding.get("style") in ("shift", "dealt")
    return lanes if has_all_taps and lanes < layer.group_size and layer.group_size % lanes == 0 else None


def regrouped(layer: Window, channels: int) -> Window:
    """The window whose own order is the interleaved one."""
    return dataclasses.replace(layer, groups=layer.inputs[0].channels // channels)


def wire_order(layer: Layer, folding: Mapping[str, object]) -> np.ndarray:
    """The channels of the layer's output, in the order in which a unit of this folding gives them."""
    places = np.arange(layer.output.channels)
    if channels := interleaved_channels(layer, folding):
        assert isinstance(layer, Window)
        by_group_tap_and_run = places.reshape(layer.groups, layer.taps, -1, channels)
        return by_group_tap_and_run.swapaxes(1, 2).ravel()
    return places


def can_follow(window: Window, reader: MatVec) -> bool:
    """Whether `reader` has a matrix for each of the window's groups."""
    return reader.inputs[0].channels == window.output.channels and len(reader.weights) == window.groups


def reordered(matrix: MatVec, order: np.ndarray) -> MatVec:
    """The same sums, from inputs that come in this order. It is the same within each group."""
    columns = order[: matrix.weights.shape[-1]]
    places = np.argsort(columns)
    known = tuple((int(places[column]), value) for column, value in matrix.known)
    return dataclasses.replace(matrix, weights=matrix.weights[..., columns], known=known)
