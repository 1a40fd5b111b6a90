"""Where an input becomes integers: the code for its levels, and the host's steps that make that code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.cutting.levels import Levels
from xnorflow.frontend.streamlining.input_order import sensor_order, stream_order
from xnorflow.frontend.symbolic.codes import encode
from xnorflow.frontend.symbolic.declared import declared_levels
from xnorflow.frontend.symbolic.functions import peel
from xnorflow.frontend.symbolic.lined import Order
from xnorflow.frontend.symbolic.orders import inverse
from xnorflow.frontend.symbolic.values import FLOAT, Value, arranged, elementwise, with_operands
from xnorflow.network.datatype import DataType
from xnorflow.runtime.ports import Grid

RAW_INTEGERS = "RawIntegers"  # the op of the value that stands for an input's integers, which no step has to compute


@dataclass(frozen=True, eq=False)
class Entry:
    """A tensor of the model, as slope * integer + offset of one of the core's inputs."""

    integers: Value  # what the host computes, in the stream's shape
    datatype: DataType
    low: int
    high: int
    order: Order  # for each element of the tensor, its place in the stream
    slope: np.ndarray  # these two broadcast against the tensor
    offset: np.ndarray
    fixed_point: bool = False  # real numbers, rounded to a fine step, and not a quantiser's levels
    raw: bool = False  # a sensor's integers, which the host gets as they are


class _InputCode(NamedTuple):
    datatype: DataType
    low: int
    high: int
    slope: np.ndarray
    offset: np.ndarray


def before_scaling(value: Value, levels: Levels) -> tuple[Value, float]:
    """Goes back over scales, offsets and reorderings, to the levels as they were decided.

    Also gives the level that those make zero, which tells BINARY from BIPOLAR. For 2 * (x > 0) - 1 the result is the
    comparison, and 0.5.
    """
    zero = 0.0
    while value.op != "LookUp" and len(value.sources) == 1 and value.sources[0] in levels.discrete:
        (source,) = value.sources
        if value.op != "Arrange":
            stand_in = Value("Input", (), source.shape)  # so that only this one step is peeled
            core, slope, offset = peel(with_operands(value, {source: stand_in}))
            if core is not stand_in:
                break
            zero = (zero - offset.flat[0]) / (slope.flat[0] or 1)
        value = source
    return value, zero


def entry_at(
    value: Value, zero: float, levels: Levels, readers: Mapping[Value, Sequence[Value]], writable: bool
) -> Entry:
    if (grid := levels.grids.get(value)) and grid.raw:
        return _raw_entry(value, grid, readers)
    code = _code(value, 0.0 if writable else zero, levels, writable)
    integers = value if value.dtype == FLOAT else elementwise("Cast", value, dtype=FLOAT)
    if code.offset.any() or (code.slope != 1).any():
        shifted = elementwise("Sub", integers, code.offset.astype(FLOAT))
        integers = elementwise("ROUND", elementwise("Div", shifted, code.slope.astype(FLOAT)))
    elif value in levels.grids:  # frames are accepted if they are only near the grid
        integers = elementwise("ROUND", integers)
    narrowest = np.min_scalar_type(-max(-code.low, code.high) - 1)
    integers = elementwise("Cast", integers, dtype=narrowest)

    streamed = stream_order(value, readers)
    return Entry(
        integers=arranged(integers, streamed),
        datatype=code.datatype,
        low=code.low,
        high=code.high,
        order=inverse(streamed, value.shape),
        slope=code.slope,
        offset=code.offset,
    )


def _raw_entry(value: Value, grid: Grid, readers: Mapping[Value, Sequence[Value]]) -> Entry:
    streamed = sensor_order(value, readers)
    given = Value(RAW_INTEGERS, (value,), value.shape, grid.holder)
    return Entry(
        integers=arranged(given, streamed),
        datatype=DataType.named(grid.datatype),
        low=grid.low,
        high=grid.high,
        order=inverse(streamed, value.shape),
        slope=np.array(grid.scale),
        offset=np.zeros(()),
        raw=True,
    )


def _code(value: Value, zero: float, levels: Levels, writable: bool) -> _InputCode:
    if grid := levels.grids.get(value):
        return _InputCode(DataType.named(grid.datatype), grid.low, grid.high, np.array(grid.scale), np.zeros(()))

    declared = declared_levels(value) if writable else None
    table = levels.table(value) if declared is None else declared
    rows = table.reshape(len(table), -1).T
    code = encode(rows, np.asarray(zero)) if np.isfinite(rows).all() else None
    if code is None:
        raise InputError("the levels of its input are not evenly spaced; put a QuantIdentity straight before it")
    bipolar = code.datatype.bipolar
    return _InputCode(
        datatype=code.datatype,
        low=-1 if bipolar else int(code.integers.min()),
        high=1 if bipolar else int(code.integers.max()),
        slope=code.slope.reshape(table.shape[1:]),
        offset=code.offset.reshape(table.shape[1:]),
    )
