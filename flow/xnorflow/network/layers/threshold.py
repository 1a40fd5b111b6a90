"""Any step function of one integer, for each channel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.network.tensor import ONE_CLASS, Classes


@dataclass(frozen=True, eq=False, kw_only=True)
class Threshold(Layer):
    """The output is `levels[n]`, where n counts the steps that are <= the input.

    With the steps (0, 5) and the levels (7, 2, 3), the input -1 gives 7, 0 to 4 give 2, and 5 or more gives 3.
    Levels need not rise. A step may lie at the type's lowest value (always passed) or one past its highest (never).
    """

    kind = "threshold"

    steps: np.ndarray  # [class, channel, step], sorted along the last axis
    levels: np.ndarray  # [class, channel, step + 1]
    classes: Classes = ONE_CLASS
    monotonic: bool = False  # of a writable layer: in each channel the levels only rise, or only fall
    # [2, channel]: the least and the largest input that can occur. A unit may give anything for others.
    reach: np.ndarray | None = None

    def run(self, *frames: np.ndarray) -> np.ndarray:
        (values,) = frames
        count = self.steps.shape[-1]
        pixel_class = self.classes.of_pixels()[..., None]
        channel = np.arange(self.output.channels)
        # A binary search for all values at once, from the top bit of the number of steps that they pass.
        passed = np.zeros(values.shape, np.intp)
        for bit in reversed(range(count.bit_length())):
            trial = np.minimum(passed + (1 << bit), count)
            passed = np.where(self.steps[pixel_class, channel, trial - 1] <= values, trial, passed)
        return self.levels[pixel_class, channel, passed]

    @cached_property
    def pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges and levels of the pieces of the input's range. An empty piece takes a neighbour's level.

        Piece n runs from edges[n] up to, but not including, edges[n + 1].
        """
        source = self.inputs[0].datatype
        steps = self.steps.astype(np.int64).clip(source.low, source.high + 1)
        first = np.full((*steps.shape[:-1], 1), source.low)
        last = np.full((*steps.shape[:-1], 1), source.high + 1)
        edges = np.concatenate([first, steps, last], axis=-1)

        # Each piece takes the level of the latest one that is not empty, or else of the first such.
        filled = edges[..., 1:] > edges[..., :-1]
        first_filled = filled.argmax(axis=-1, keepdims=True)
        own_or_first = np.where(filled, np.arange(filled.shape[-1]), first_filled)
        latest_filled = np.maximum.accumulate(own_or_first, axis=-1)
        return edges, np.take_along_axis(self.levels.astype(np.int64), latest_filled, axis=-1)
