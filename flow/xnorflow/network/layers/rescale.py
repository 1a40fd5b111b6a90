"""Multiply, shift and clip: an activation with too many levels for thresholds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.network.tensor import ONE_CLASS, Classes


@dataclass(frozen=True, eq=False, kw_only=True)
class Rescale(Layer):
    """clip(round((input * multiplier + offset) / 2**shift), low, high). The product may pass 64 bits."""

    kind = "rescale"

    multipliers: np.ndarray  # [channel]
    offsets: np.ndarray  # [class, channel]
    shift: int
    rounding: str  # ROUND (half to even), FLOOR, CEIL, UP, DOWN, HALF_UP or HALF_DOWN, as in QONNX
    low: np.ndarray  # [channel]
    high: np.ndarray  # [channel]
    classes: Classes = ONE_CLASS
    # What a writable layer has room for, with the sign.
    multiplier_bits: int = 0
    offset_bits: int = 0  # 0 if the offsets are always zero

    def run(self, *frames: np.ndarray) -> np.ndarray:
        exact = self.exact_type()
        offsets = self.offsets.astype(exact)[self.classes.of_pixels()]
        scaled = frames[0].astype(exact) * self.multipliers.astype(exact) + offsets

        floor = scaled >> self.shift
        one = 1 << self.shift
        twice_fraction = 2 * (scaled - (floor << self.shift))  # doubled, so that a half is whole even with no shift
        up = rounds_up(
            self.rounding,
            negative=scaled < 0,
            odd=floor % 2 == 1,
            half=twice_fraction >= one,
            rest=twice_fraction % one > 0,
        )
        rounded = floor + up
        return np.minimum(np.maximum(rounded, self.low), self.high).astype(np.int64)

    def exact_type(self) -> type:
        """int64 where it has room to spare, and otherwise Python's own integers, which are slow."""
        largest_product = int(np.abs(self.multipliers).max()) << self.inputs[0].datatype.bits
        largest = largest_product + int(np.abs(self.offsets).max())
        return np.int64 if max(largest, 1 << self.shift) < 2**61 else object


def rounds_up(mode: str, negative: np.ndarray, odd: np.ndarray, half: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Whether to add one to the floor, given the bit that is worth a half, and whether any below it is set."""
    return {
        "FLOOR": np.zeros_like(half),
        "CEIL": half | rest,
        "UP": (half | rest) & ~negative,
        "DOWN": (half | rest) & negative,
        "ROUND": half & (rest | odd),
        "HALF_UP": half & (rest | ~negative),
        "HALF_DOWN": half & (rest | negative),
    }[mode]
