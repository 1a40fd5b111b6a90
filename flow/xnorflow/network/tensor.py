"""Channels-last integer tensors, and the classes into which borders sort their pixels."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from xnorflow.network.datatype import DataType


@dataclass(frozen=True)
class Tensor:
    """One frame of a stream. A reader may give it another shape of the same size: the order stays row-major."""

    name: str  # of the layer that makes it, or `input_0`
    shape: tuple[int, ...]
    datatype: DataType

    @property
    def channels(self) -> int:
        return self.shape[-1]

    @property
    def pixels(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Classes:
    """Sorts a map's pixels into classes that share their constants: nine around a zero-padded 3×3 kernel.

    `axes[a][i]` is the class, counted from 0, of position `i` along axis `a`. A pixel's class is the row-major
    combination of those. With no axes there is one class.

    For that kernel on a 4×4 map, both axes are (0, 1, 1, 2): the first position, the inner ones and the last. The top
    left pixel has class 0, the four inner pixels class 4, and the bottom right one class 8.
    """

    axes: tuple[tuple[int, ...], ...] = ()

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(max(axis) + 1 for axis in self.axes)

    @property
    def count(self) -> int:
        return math.prod(self.counts)

    def of_pixels(self) -> np.ndarray:
        """Each pixel's class, in the map's shape; `table[classes.of_pixels()]` broadcasts against frames."""
        index = np.zeros((), np.intp)
        for axis, count in zip(self.axes, self.counts):
            index = index[..., None] * count + np.array(axis)
        return index

    def joined(self, other: Classes) -> Classes:
        """The fewest classes that tell apart all the pixels that these or the other do."""
        if not self.axes or not other.axes:
            return self if self.axes else other
        return Classes(tuple(labels(zip(own, others)) for own, others in zip(self.axes, other.axes, strict=True)))

    def rows_for(self, finer: Classes) -> np.ndarray:
        """For each of the finer classes, the one of these that holds its pixels."""
        if not self.axes:
            return np.zeros(finer.count, np.intp)
        examples = [np.unique(axis, return_index=True)[1] for axis in finer.axes]
        own = [np.array(axis)[positions] for axis, positions in zip(self.axes, examples, strict=True)]
        return np.ravel_multi_index(np.ix_(*own), self.counts).ravel()


def labels(items: Iterable[Hashable]) -> tuple[int, ...]:
    """Numbers things by their first appearance: a, b, b, c gives 0, 1, 1, 2."""
    seen: dict[Hashable, int] = {}
    return tuple(seen.setdefault(item, len(seen)) for item in items)


ONE_CLASS = Classes()
