"""The classes and widths that writable layers share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.streams import IntegerStream
from xnorflow.network.datatype import DataType
from xnorflow.network.tensor import ONE_CLASS, Classes

FIXED_POINT_BITS = 48  # with the sign: one DSP's accumulator
_HAIR = 1 + 2.0**-30  # keeps a number that fills its room, and is then rounded, inside it


def reserved_classes(stream: IntegerStream) -> Classes:
    """Those that its offsets may need in some model. A view in another shape has none."""
    sizes = tuple(len(axis) for axis in stream.classes.axes)
    return stream.classes if sizes == stream.shape[:-1] else ONE_CLASS


def size_bits(stream: IntegerStream) -> int:
    """No integer of the stream is larger in size than 2 to this power."""
    return (int(max(1, -stream.low.min(), stream.high.max())) - 1).bit_length()


def fixed_point_stream(builder: Builder, shape: Sequence[int], bits: int, used: Any, **facts: Any) -> IntegerStream:
    datatype = DataType.integer(bits, signed=True)
    assert np.max(used) <= datatype.high
    return builder.stream(shape, -datatype.high, datatype.high, datatype, fixed_point=True, used=used, **facts)


def fitting_step(base: np.ndarray, finest: np.ndarray) -> np.ndarray:
    """The least of `base` times a power of two that is above `finest`. Multiples of the base then stay exact."""
    base = np.where(base > 0, base, 1)
    return base * np.exp2(np.ceil(np.log2(np.where(finest > 0, finest * _HAIR / base, 1))))


def passes_its_width(what: str, channels: np.ndarray, advice: str) -> InputError:
    """`channels` says for each whether it is at fault."""
    channel = np.argwhere(np.atleast_1d(channels))[0, -1]
    return InputError(f"in channel {channel}, {what}, which passes the width of a writable build; {advice}")
