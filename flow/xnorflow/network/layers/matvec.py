"""Matrix times vector, for each pixel, with an optional one-bit activation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xnorflow.network.datatype import DataType
from xnorflow.network.layer import Layer
from xnorflow.network.tensor import ONE_CLASS, Classes

# Inputs are widened to floats a band of pixels at a time, so that a large map takes no more memory than it has.
_BAND_VALUES = 1 << 22
_FEWEST_PIXELS = 256


@dataclass(frozen=True, eq=False, kw_only=True)
class MatVec(Layer):
    """The input's channels are `groups` vectors in a row, each with its own matrix; so are the output's.

    With `thresholds` the output is BIPOLAR or BINARY, and high where sum >= threshold. Without, it is the sum.
    """

    kind = "matvec"

    weights: np.ndarray  # integers: [group, output, input]
    thresholds: np.ndarray | None = None  # [class, channel]
    classes: Classes = ONE_CLASS
    # What the neighbours show, and an unrolled unit can leave out.
    known: tuple[tuple[int, int], ...] = ()  # inputs that never change, with their values
    unread: tuple[int, ...] = ()  # outputs on which nothing depends
    # What a writable layer has room for.
    declared: DataType | None = None  # the type of its weights
    narrow: bool = False  # none is that type's most negative value

    def run(self, *frames: np.ndarray) -> np.ndarray:
        groups, outputs, columns = self.weights.shape
        exact = self._exact_type()
        matrices: np.ndarray = self.weights.transpose(0, 2, 1).astype(exact)  # [group, input, output]
        pixels = frames[0].reshape(-1, groups, columns)
        sums = np.empty((len(pixels), groups, outputs), np.int64)
        band = max(_FEWEST_PIXELS, _BAND_VALUES // (groups * columns))
        for start in range(0, len(pixels), band):
            # [group, pixel, input]
            vectors: np.ndarray = pixels[start : start + band].transpose(1, 0, 2).astype(exact)
            sums[start : start + band] = (vectors @ matrices).transpose(1, 0, 2)
        sums = sums.reshape(-1, *self.output.shape)
        if self.thresholds is None:
            return sums
        high = sums >= self.thresholds[self.classes.of_pixels()]
        return np.where(high, np.int8(1), np.int8(self.output.datatype.low))

    def _exact_type(self) -> type:
        """The quickest type that holds every sum exactly. NumPy has fast products only for floats."""
        source = self.inputs[0].datatype
        largest_input = max(-source.low, source.high)
        largest_weight = max(-int(self.weights.min()), int(self.weights.max()))
        largest_sum = self.weights.shape[-1] * largest_input * largest_weight
        if largest_sum < 2**24:
            return np.float32
        if largest_sum < 2**53:
            return np.float64
        return np.int64

    @cached_property
    def weight_type(self) -> DataType:
        return self.declared or DataType.holding(self.weights)

    @cached_property
    def varying(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the inputs that change, and [group, output] the sums over the others."""
        if not self.known:
            return self.weights, np.zeros(self.weights.shape[:2], np.int64)
        columns, values = np.transpose(self.known)
        weights = self.weights.copy()
        weights[..., columns] = 0
        return weights, self.weights[..., columns].astype(np.int64) @ values

    @cached_property
    def sum_range(self) -> tuple[np.ndarray, np.ndarray]:
        """For each [group, output], the least and the largest sum."""
        source = self.inputs[0].datatype
        weights, fixed = self.varying
        positive = np.maximum(weights, 0).sum(axis=-1, dtype=np.int64)
        negative = weights.sum(axis=-1, dtype=np.int64) - positive
        least = fixed + positive * source.low + negative * source.high
        most = fixed + positive * source.high + negative * source.low
        return least, most

    @property
    def compares(self) -> bool:
        """Whether the output is a comparison. A sum that is itself bipolar is high where it is not negative."""
        return self.thresholds is not None or self.output.datatype.bipolar

    @cached_property
    def starts(self) -> np.ndarray:
        """[class, group, output]: what each sum begins at, so that its sign is the comparison.

        "sum >= 5" is "-5 + sum >= 0". A threshold that the sum can never reach, or never miss, is first moved to
        the edge of the sum's range, which gives the same result and keeps the accumulator narrow.
        """
        least, most = self.sum_range
        if self.thresholds is None:
            return np.zeros((self.classes.count, *least.shape), np.int64)
        return -np.clip(self.thresholds.reshape(-1, *least.shape), least, most + 1)

    @cached_property
    def constant(self) -> np.ndarray:
        """[group, output]: whether no input can change the comparison."""
        least, most = self.sum_range
        always_high = (least + self.starts >= 0).all(axis=0)
        always_low = (most + self.starts < 0).all(axis=0)
        return (always_high | always_low) & self.compares
