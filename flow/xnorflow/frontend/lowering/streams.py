"""Streams of integers with the range of each channel, and real values as a slope and an offset of one."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.symbolic.patchwork import Constant, Patchwork
from xnorflow.frontend.symbolic.values import Value
from xnorflow.network.datatype import MAX_BITS
from xnorflow.network.tensor import ONE_CLASS, Classes, Tensor

INTEGERS = "Integers"  # the op of the value that stands for a stream's integers


@dataclass(frozen=True, eq=False)
class IntegerStream:
    """A tensor of the network, with what is known of the integers in it."""

    tensor: Tensor
    low: np.ndarray  # [channel]
    high: np.ndarray  # [channel]
    spacing: int = 1  # 2 if only every other integer occurs, as in sums of signs
    # Whether it is fixed point, whose last bit is below float32's rounding and so may be rounded again.
    fixed_point: bool = False
    # Whether it comes from a sum of branches. Only such fixed point may enter a product without a quantiser.
    joined: bool = False
    # [channel]: by how many integers it may be wrong, because a sum had a term that was too small to keep.
    # That is below float32's rounding, except where the other terms are zero.
    blur: Any = 0.0
    # Whether it holds a sensor's integers. The model has summed nothing yet, so there is no tie to excuse a difference.
    raw: bool = False
    # In a writable build, `low` and `high` hold for every model, and so do the classes that its offsets may need.
    classes: Classes = ONE_CLASS
    used: np.ndarray | None = None  # [channel]: the largest size that this model gives, if that is known to be less

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensor.shape

    @property
    def channels(self) -> int:
        return self.tensor.channels

    @property
    def reach(self) -> np.ndarray:
        """The largest size in each channel."""
        return np.maximum(-self.low, self.high).astype(np.float64)

    @property
    def used_reach(self) -> np.ndarray:
        return self.reach if self.used is None else np.maximum(self.used, 1)  # a fill may have joined it since

    @property
    def count(self) -> int:
        """The most values that one channel takes."""
        return int((self.high - self.low).max()) // self.spacing + 1

    @cached_property
    def integers(self) -> Value:
        """The argument of every function of this stream."""
        return Value(INTEGERS, (), self.shape, np.dtype(np.int64), {"stream": self})

    def replace(self, **changes: Any) -> IntegerStream:
        return dataclasses.replace(self, **changes)

    def viewed(self, shape: Sequence[int]) -> IntegerStream:
        """The same elements in the same order, in another shape."""
        tensor = dataclasses.replace(self.tensor, shape=tuple(shape))
        if tensor.channels == self.channels:
            return self.replace(tensor=tensor)

        def by_new_channel(values: Any) -> np.ndarray:
            """A column for each new channel, with the values of all the old channels that fall on it."""
            repeats = math.lcm(self.channels, tensor.channels) // self.channels
            return np.tile(np.broadcast_to(values, self.channels), repeats).reshape(-1, tensor.channels)

        low = by_new_channel(self.low)
        parities_differ = ((low - low[0]) % self.spacing).any()
        return self.replace(
            tensor=tensor,
            low=low.min(axis=0),
            high=by_new_channel(self.high).max(axis=0),
            spacing=1 if parities_differ else self.spacing,
            used=None,
            blur=by_new_channel(self.blur).max(axis=0),
        )


class Linear(NamedTuple):
    """Real values as slope * stream + offset. Both broadcast against the stream's shape."""

    stream: IntegerStream
    slope: np.ndarray
    offset: Constant

    @staticmethod
    def of(stream: IntegerStream) -> Linear:
        """The integers themselves."""
        return Linear(stream, np.ones(()), np.zeros(()))

    def then(self, slope: Any, offset: Constant = 0.0) -> Linear:
        return Linear(self.stream, self.slope * slope, self.offset * slope + offset)

    def term(self, dtype: np.dtype) -> Value:
        """The start of a function of this stream."""
        offset: Constant = self.offset if isinstance(self.offset, Patchwork) else np.asarray(self.offset)
        return Value("Affine", (self.stream.integers, np.asarray(self.slope), offset), self.stream.shape, dtype)


def stream_of(term: Value) -> IntegerStream:
    """The stream of which this is a function."""
    while term.op != INTEGERS:
        term = term.sources[0]
    return term.attributes["stream"]


def check_width(largest: float) -> None:
    if not largest < 2.0 ** (MAX_BITS - 1):
        raise InputError(
            f"its sums need more than {MAX_BITS} bits, which is the limit; put a quantiser before it, or use fewer bits"
        )
