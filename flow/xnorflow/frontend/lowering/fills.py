"""Chooses the integer that the hardware pads with, and says in the report what it chose.

The model pads with a real value. If the stream can hold the integer that stands for it, that is inserted. Otherwise
another is, and the difference becomes an offset of the border's pixels. A bipolar map that the model pads with 0 gets
+1, and an offset of -1 on its border. The next product turns that offset into a constant for each class of position.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.builder import Builder, PaddingNote
from xnorflow.frontend.lowering.maps import Map
from xnorflow.frontend.lowering.streams import IntegerStream
from xnorflow.frontend.symbolic.declared import Arrival
from xnorflow.frontend.symbolic.grids import ROUNDING
from xnorflow.frontend.symbolic.patchwork import Constant, compact
from xnorflow.frontend.translating.operators.geometry import Geometry
from xnorflow.network.datatype import MAX_BITS
from xnorflow.network.padding import Padding
from xnorflow.network.tensor import ONE_CLASS, Classes, labels

FLOAT64_NOISE = 2.0**-46  # relative: what is left when terms that should cancel have been rounded a few times
_NEARLY_WHOLE = 1e-3  # this close, an integer is worth inserting; any difference that matters is still corrected
_MOST_LISTED = 3


def choose_fill(builder: Builder, source: Map) -> tuple[Padding, Constant]:
    """What the hardware inserts, and the tensor's offsets given that: in the padding, what is still missing."""
    fill = np.full(source.stream.channels, 1 if source.stream.tensor.datatype.bipolar else 0)
    if not source.border.any():
        return Padding(source.before, source.after, tuple(fill.tolist())), compact(source.offset)
    wanted = source.padded_with
    if not np.isfinite(wanted).all():
        raise InputError("its input is padded with a value that is not finite; pad with a number")
    usual = source.inner_offsets[0]
    if not builder.writable:  # a fill is not loaded, so there it must not follow a scale or a zero point
        fill = _nearest_held(source, wanted[0] - usual, fill)

    missing = wanted - source.slope * fill[source.channels]
    exact = np.abs(missing - usual) <= ROUNDING * np.abs(wanted) + FLOAT64_NOISE * np.abs(usual)
    offsets = source.offset.table.copy()
    offsets[source.border] = np.where(exact, usual, missing)
    padding = Padding(
        before=source.before,
        after=source.after,
        fill=tuple(fill.tolist()),
        wanted=tuple(np.unique(wanted).tolist()),
        corrected=not exact.all(),
    )
    return padding, compact(source.offset.with_table(offsets))


def _nearest_held(source: Map, wanted: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """For each of the stream's channels, the integer whose product with the slope is `wanted`, if its type holds it."""
    live = source.slope != 0
    ideal = (wanted[live] / source.slope[live]).clip(-(2.0**MAX_BITS), 2.0**MAX_BITS)
    nearest = np.rint(ideal)
    held = (np.abs(ideal - nearest) < _NEARLY_WHOLE) & source.stream.tensor.datatype.holds(nearest)
    fill = otherwise.copy()
    fill[source.channels[live][held]] = nearest[held]
    if held.all() and len(set(nearest)) == 1:
        fill[:] = nearest[0]  # in unused channels too, as one fill for all needs no table
    return fill


def border_classes(source: Map, window: Geometry, arrival: Arrival) -> Classes:
    """The pixels whose windows meet the padding with the same taps, unless no model needs a correction.

    That is so only where zeros are inserted for zeros. A pad of +1 is exact for one scale of the activation alone.
    """
    zero_is_held = arrival.centred and not source.stream.tensor.datatype.bipolar
    if not source.border.any() or (zero_is_held and not source.padded_with.any()):
        return ONE_CLASS
    axes = []
    for axis, size in enumerate(source.sizes):
        firsts = np.arange(window.sizes[axis]) * window.stride[axis]
        taps = firsts[:, None] + np.arange(window.kernel[axis]) * window.dilation[axis]
        padded = (taps < source.before[axis]) | (taps >= size - source.after[axis])
        axes.append(labels(row.tobytes() for row in padded))
    return Classes(tuple(axes)) if any(map(any, axes)) else ONE_CLASS


def note_padding(builder: Builder, output: IntegerStream, padding: Padding) -> None:
    """Reports the padding, if any, of the layer that makes this stream."""
    if padding.wanted:
        builder.paddings.append(PaddingNote(output.tensor.name, builder.origin, padding.corrected, _described(padding)))


def _described(padding: Padding) -> str:
    asked = f"Padded by {list(padding.before)} before and {list(padding.after)} after, with {_listed(padding.wanted)}."
    if padding.wanted == (-math.inf,):
        return f"{asked} That never wins, so it needs no correction."
    inserted = f"The hardware inserts the integer {_listed(padding.fill)}"
    if padding.corrected:
        return f"{asked} {inserted}, and constants for the border's classes correct for it."
    return f"{asked} {inserted}, which is exact."


def _listed(values: Sequence[float]) -> str:
    distinct = sorted(set(values))
    if len(distinct) > _MOST_LISTED:
        return "a value for each channel"
    return ", ".join(f"{value:+g}" if value else "0" for value in distinct)
