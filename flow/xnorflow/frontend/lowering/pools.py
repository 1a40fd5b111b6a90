"""Sums and maxima over windows."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering import maps
from xnorflow.frontend.lowering.activations import linear
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.deferred import Deferred, activated
from xnorflow.frontend.lowering.fills import border_classes, choose_fill, note_padding
from xnorflow.frontend.lowering.patches import patches, window_sums
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.sums import without_classes
from xnorflow.frontend.lowering.tables import is_per_channel, per_channel
from xnorflow.frontend.lowering.windows import windows_of
from xnorflow.frontend.lowering.writable.maxima import rising
from xnorflow.frontend.model import Node
from xnorflow.frontend.symbolic.declared import is_monotonic
from xnorflow.frontend.symbolic.functions import Function, is_discrete, peel, with_constants
from xnorflow.frontend.symbolic.lined import places
from xnorflow.frontend.symbolic.orders import channels_first, has_constants, trimmed
from xnorflow.frontend.symbolic.patchwork import Constant, compact, gathered
from xnorflow.frontend.symbolic.values import FLOAT, Value, elementwise, with_operands
from xnorflow.frontend.translating.operators.geometry import Geometry
from xnorflow.network.layers import Pool
from xnorflow.network.padding import Padding


def lower_pool(builder: Builder, value: Value, tensor: Deferred) -> Deferred:
    term = pooled(builder, value.attributes["operation"], tensor.channels_last(), value.attributes["window"])
    return Deferred(term, channels_first(term.shape))


def pooled(builder: Builder, operation: str, tensor: Deferred, window: Geometry) -> Value:
    """The "max" or the "sum" of each window of a channels-last tensor, as a function of the pool's stream."""
    return _maximum(builder, tensor, window) if operation == "max" else _total(builder, tensor, window)


def _total(builder: Builder, tensor: Deferred, window: Geometry) -> Value:
    source = maps.in_order(builder, maps.read_map(builder, tensor))
    padding, offset = choose_fill(builder, source)
    stream = source.stream
    fill = np.array(padding.fill)
    low = stream.low
    high = stream.high
    spacing = stream.spacing
    if source.border.any():
        low = np.minimum(low, fill)
        high = np.maximum(high, fill)
        spacing = 1
    check_width(float(max(-low.min(), high.max())) * window.taps)
    sums = builder.sums_of(stream, (*window.sizes, stream.channels), low * window.taps, high * window.taps)
    sums = sums.replace(spacing=spacing)
    sums = _add_pool(builder, stream, sums, window, padding, fill_is_neutral=not fill.any(), operation="sum")
    if builder.writable:
        sums = sums.replace(classes=border_classes(source, window, builder.arrival))
    return Linear(sums, source.slope, window_sums(offset, source.offset.shape, window)).term(FLOAT)


def _maximum(builder: Builder, tensor: Deferred, window: Geometry) -> Value:
    """The integers are pooled, and the function waits until after the pool.

    The largest of f(x) is f of the largest x in a channel where f rises, and f of the least x in one where it falls,
    as behind a BatchNormalization with a negative scale.
    """
    if is_discrete(tensor.term):
        tensor = activated(builder, tensor)
    if not _can_wait(tensor) or (builder.writable and not is_monotonic(Function(tensor.term))):
        tensor = tensor.replace(term=linear(builder, tensor.term).term(FLOAT))
    first_step = Function(tensor.term).steps[0]  # the stream's slope and offset
    source = maps.in_order(builder, maps.read_map(builder, tensor, linear(builder, first_step)))
    # Pixels can be compared by their integers only if they all have the same offset.
    values = without_classes(builder, Linear(source.stream, source.slope, _stream_offsets(source)))
    may_fall = builder.writable and not builder.arrival.rises
    if may_fall:
        values = rising(builder, values, _falling(tensor, values))
    stream = values.stream

    function = Function(_restarted(tensor, values))
    falls = _falling(tensor, values)
    never_wins = np.where(falls, stream.high, stream.low)
    wanted = source.padded_with
    fill_may_change = may_fall or (builder.writable and (wanted.any() or not builder.arrival.centred))
    exact_fill = _integers_for(function, stream, wanted) if wanted.size and not fill_may_change else None
    fill = never_wins if exact_fill is None else exact_fill
    fill_is_neutral = np.array_equal(fill, never_wins)
    maxima = _add_pool(
        builder,
        stream,
        builder.like(stream, (*window.sizes, stream.channels), stream.low, stream.high),
        window,
        Padding(source.before, source.after, tuple(fill.tolist()), tuple(np.unique(wanted).tolist())),
        fill_is_neutral,
        operation="max",
        falling=tuple(np.flatnonzero(falls).tolist()),
    )
    term = _restarted(tensor, values._replace(stream=maxima))
    if not wanted.size or not fill_is_neutral:
        return term
    least = np.asarray(function(never_wins)).ravel()
    return _against_padding(term, source, window, least, builder.node)


def _falling(tensor: Deferred, start: Linear) -> np.ndarray:
    """For each channel, whether the tensor's function falls as the integers of `start` rise."""
    return np.broadcast_to(Function(_restarted(tensor, start)).direction().ravel() < 0, start.stream.channels)


def _can_wait(tensor: Deferred) -> bool:
    """Whether the function is monotonic, and the same for every pixel once its first offset is set aside."""
    function = Function(tensor.term)
    first, *others = function.steps
    if any(step.op == "Affine" for step in others) or np.isnan(function.direction()).any():
        return False
    _, slope, _ = first.operands
    constants = [slope, *(x for step in others for x in step.operands if not isinstance(x, Value))]
    if not all(is_per_channel(constant, tensor.stream.channels) for constant in constants):
        return False
    return _stream_channels(tensor) is not None


def _stream_channels(tensor: Deferred) -> np.ndarray | None:
    """The stream's channel for each of the tensor's, if each has one, and the same one in every pixel."""
    streamed = trimmed(tensor.order)
    channels = tensor.shape[-1]
    if streamed.shape[-1] != channels or has_constants(streamed):
        return None
    stream = tensor.stream
    return per_channel(gathered(np.arange(stream.channels), stream.shape, streamed), channels)


def _restarted(tensor: Deferred, start: Linear) -> Value:
    """The tensor's function with `start` as its first step, whose stream has the tensor's own channels."""
    first, *others = Function(tensor.term).steps
    channels = _stream_channels(tensor)

    def reordered(constant: np.ndarray) -> np.ndarray:
        return constant.ravel()[channels] if constant.size > 1 else constant.reshape(())

    made = {first: start.term(first.dtype)}
    for step in others:
        moved = step.replace(operands=with_constants(step, reordered), shape=start.stream.shape)
        made[step] = with_operands(moved, made)
    return made[tensor.term]


def _stream_offsets(source: maps.Map) -> Constant:
    """The offsets of the stream's own pixels. One that is cropped takes those of the nearest that is not."""
    inner = compact(source.inner_offsets)
    if len(inner) == 1:
        return inner.reshape((1,) * len(source.sizes) + (-1,))
    positions = []
    for before, after, size, in_stream in zip(source.before, source.after, source.sizes, source.stream.shape):
        first = max(before, 0)
        last = size - 1 - max(after, 0)
        positions.append((np.arange(in_stream) + before).clip(first, last))
    shape = source.offset.shape
    return gathered(source.offset, shape, places(shape)[np.ix_(*positions, np.arange(shape[-1]))])


def _integers_for(function: Function, stream: IntegerStream, wanted: np.ndarray) -> np.ndarray | None:
    """The integers within the stream's range that stand for the model's fill, if there are any."""
    core, slope, offset = peel(function.result)
    if core is not function.argument or not slope.all() or not np.isfinite(wanted).all():
        return None
    nearest = np.rint((wanted[0] - offset) / slope).ravel().clip(stream.low, stream.high).astype(np.int64)
    gives_the_fill = (function(nearest).ravel() == wanted).all()
    can_occur = not ((nearest - stream.low) % stream.spacing).any()
    return nearest if gives_the_fill and can_occur else None


def _against_padding(term: Value, source: maps.Map, window: Geometry, least: np.ndarray, node: Node | None) -> Value:
    """The hardware's fill never wins. Where the model's can, it joins the function after the pool.

    `least` is the least that the function gives in each channel, and so what a window of nothing but fill gives.
    """

    def largest_in_each_window(table: np.ndarray) -> Constant:
        constant = source.with_patches(table)
        found = patches(constant, constant.shape, window)
        return found.spread(found.seen.max(axis=1))

    border = source.border[..., None]
    only_fill = largest_in_each_window(~border) == 0
    if np.isneginf(source.padded_with).all():
        if only_fill.any():
            raise InputError("some of its windows hold nothing but a fill of -inf; pad less")
        return term
    best_fill = largest_in_each_window(np.where(border, source.offset.table, -np.inf)).astype(FLOAT)
    if (best_fill > least).any():
        term = elementwise("Max", term, np.asarray(compact(best_fill)), node=node)
    if (only_fill & (best_fill < least)).any():
        term = elementwise("Where", np.asarray(only_fill), np.asarray(compact(best_fill)), term, node=node)
    return term


def _add_pool(
    builder: Builder,
    stream: IntegerStream,
    output: IntegerStream,
    window: Geometry,
    padding: Padding,
    fill_is_neutral: bool,
    **fields: Any,
) -> IntegerStream:
    """Tiles are pooled as they arrive. Any other windows are laid out first, each as a row that is one tile."""
    axes = range(len(window.kernel))
    if all(_is_tiled(axis, stream.shape[axis], window, padding, fill_is_neutral) for axis in axes):
        output = builder.add(Pool, [stream], output, tile=window.kernel, **fields)
        note_padding(builder, output, padding)
        return output
    pixels = math.prod(window.sizes)
    rows = windows_of(builder, stream, window, padding).viewed((pixels, window.taps, stream.channels))
    column = output.replace(tensor=dataclasses.replace(output.tensor, shape=(pixels, 1, stream.channels)))
    return builder.add(Pool, [rows], column, tile=(1, window.taps), **fields).viewed(output.shape)


def _is_tiled(axis: int, size: int, window: Geometry, padding: Padding, fill_is_neutral: bool) -> bool:
    """Whether the windows along an axis lie edge to edge from its first pixel, and need no fill."""
    taps = window.kernel[axis]
    count = window.sizes[axis]
    edge_to_edge = window.dilation[axis] == 1 and (window.stride[axis] == taps or count == 1)
    if not edge_to_edge or padding.before[axis] != 0:
        return False
    all_whole = taps * count <= size
    last_is_cut_short = padding.after[axis] > 0 and taps * (count - 1) < size
    return all_whole or (last_is_cut_short and fill_is_neutral)
