"""A weighted sum of streams."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.network.tensor import ONE_CLASS, Classes


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Layer):
    """The sum of one or more inputs of the same shape, each times an integer for each channel, plus an offset."""

    kind = "add"

    multipliers: np.ndarray  # [input, channel], or [input, class, channel] if they differ between pixels
    offsets: np.ndarray  # [class, channel]
    classes: Classes = ONE_CLASS
    # What a writable layer has room for, with the sign.
    multiplier_bits: int = 0
    offset_bits: int = 0  # 0 if the offsets are always zero

    def run(self, *frames: np.ndarray) -> np.ndarray:
        classes = self.classes.of_pixels()
        total = self.offsets[classes]
        for values, multipliers in zip(frames, self.multipliers):
            own = multipliers if multipliers.ndim == 1 else multipliers[classes]
            total = total + values.astype(np.int64) * own
        return total
