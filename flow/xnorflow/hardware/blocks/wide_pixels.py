"""Layers that work pixel by pixel, seen with several neighbouring pixels as one.

A threshold over 1,024 pixels of 32 channels is also one over 512 pixels of 64, whose tables say everything twice. A
matrix becomes twice as many groups. The elements cross a wire in the same order either way, so the usual units of the
wide layer compute the real one, several pixels in a cycle.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from xnorflow.hardware.integers import divisors
from xnorflow.network.layer import Layer
from xnorflow.network.layers import Add, MatVec, Multiply, Rescale, Threshold
from xnorflow.network.tensor import ONE_CLASS, Classes, Tensor


def pixel_counts(layer: Layer) -> list[int]:
    """The pixels that can be taken as one. Where their place in a row matters, they must all be of one row."""
    if isinstance(layer, MatVec | Threshold | Rescale | Add):
        return divisors(len(layer.classes.axes[-1]) if layer.classes.count > 1 else layer.output.pixels)
    if isinstance(layer, Multiply) and not layer.shares_second:
        return divisors(layer.output.pixels)
    return [1]


def widened(layer: Layer, pixels: int) -> Layer:
    tables = _Tables(getattr(layer, "classes", ONE_CLASS), pixels)
    changes: dict[str, object] = {}
    match layer:
        case MatVec():
            changes["weights"] = np.tile(layer.weights, (pixels, 1, 1))
            if layer.thresholds is not None:
                changes["thresholds"] = tables.by_class(layer.thresholds)
        case Threshold():
            changes["steps"] = tables.by_class(layer.steps)
            changes["levels"] = tables.by_class(layer.levels)
            changes["reach"] = None if layer.reach is None else np.tile(layer.reach, pixels)
        case Rescale():
            changes["offsets"] = tables.by_class(layer.offsets)
            changes |= {name: np.tile(getattr(layer, name), pixels) for name in ("multipliers", "low", "high")}
        case Add() if layer.multipliers.ndim == 2:
            changes["offsets"] = tables.by_class(layer.offsets)
            changes["multipliers"] = np.tile(layer.multipliers, pixels)
        case Add():
            changes["offsets"] = tables.by_class(layer.offsets)
            changes["multipliers"] = np.stack([tables.by_class(own) for own in layer.multipliers])
    if hasattr(layer, "classes"):
        changes["classes"] = tables.classes
    return layer.replace(inputs=tuple(map(tables.tensor, layer.inputs)), output=tables.tensor(layer.output), **changes)


class _Tables:
    """Wide pixels are of one class if their real pixels are, each with each.

    A padded row of eight has the classes 0 1 1 1 1 1 1 2. In twos those are (0, 1), (1, 1), (1, 1) and (1, 2).
    """

    def __init__(self, classes: Classes, pixels: int) -> None:
        self._pixels = pixels
        if classes.count == 1:
            self.classes = ONE_CLASS
            self._members = np.zeros((1, pixels), np.intp)
            return
        *outer, row = classes.axes
        kinds, wide_row = np.unique(np.reshape(row, (-1, pixels)), axis=0, return_inverse=True)
        self.classes = Classes((*outer, tuple(wide_row.ravel().tolist())))
        first_of_each_row = np.arange(0, classes.count, classes.counts[-1])
        self._members = (first_of_each_row[:, None, None] + kinds).reshape(-1, pixels)  # [wide class, pixel]

    def by_class(self, table: np.ndarray) -> np.ndarray:
        """Both are [class, channel, ...]."""
        return table[self._members].reshape(len(self._members), self._pixels * table.shape[1], *table.shape[2:])

    def tensor(self, tensor: Tensor) -> Tensor:
        sizes = [len(axis) for axis in self.classes.axes]
        outermost = tensor.pixels // self._pixels // int(np.prod(sizes))
        shape = sizes if sizes and outermost == 1 else [outermost, *sizes]
        return dataclasses.replace(tensor, shape=(*shape, tensor.channels * self._pixels))
