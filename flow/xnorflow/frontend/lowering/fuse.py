"""Exact rewrites of the integer layers, which move each activation up to the product that feeds it, and into it.

    matvec, pool, threshold    as the walk makes a convolution, a MaxPool, a BatchNormalization and a sign
    matvec, threshold, pool    after `_before_pool`: the pool keeps one bit of each element, and not a whole sum
    matvec, pool               after `_into_product`: the matvec compares its own sums

Each rewrite is a `Rule` of `layer_graph.py`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.channels import Regroup, Select, expand
from xnorflow.frontend.lowering.layer_graph import LayerGraph
from xnorflow.frontend.lowering.tables import merged
from xnorflow.frontend.lowering.writable import maxima
from xnorflow.network.datatype import DataType
from xnorflow.network.layer import Layer
from xnorflow.network.layers import Add, Concat, MatVec, Pool, Rescale, Threshold, Window
from xnorflow.network.tensor import Classes, Tensor


def fuse(builder: Builder, outputs: Sequence[Tensor]) -> LayerGraph:
    graph = LayerGraph(builder, outputs)
    graph.apply(_before_pool, _into_offsets, _before_concat, _fewer_thresholds, _before_rescale, _fewer_rows)
    graph.apply(_into_product)
    layers: list[Layer] = []
    for layer in graph.layers:
        layers += expand(builder, layer) if isinstance(layer, Select) else [layer]
    graph.layers = [_with_reach(graph, layer) if isinstance(layer, Threshold) else layer for layer in layers]
    return graph


def _with_reach(graph: LayerGraph, threshold: Threshold) -> Layer:
    """Steps beyond a channel's reach were never looked for, and stand at its end. A unit may pass over those."""
    return threshold.replace(reach=np.array(graph.range_of(threshold.inputs[0])))


def _before_pool(graph: LayerGraph, pool: Layer, threshold: Layer) -> list[Layer] | None:
    """A monotonic activation commutes with a maximum, which then has fewer bits to keep."""
    if not (isinstance(pool, Pool) and pool.operation == "max" and isinstance(threshold, Threshold)):
        return None
    if threshold.writable:
        return maxima.before_pool(graph, pool, threshold)
    (source,) = pool.inputs
    datatype = threshold.output.datatype
    falls = _falling(threshold)
    same_in_every_pixel = not threshold.classes.axes and threshold.output.channels == source.channels
    if falls is None or not same_in_every_pixel or datatype.bits >= source.datatype.bits:
        return None

    window = graph.sole_maker(pool)
    if isinstance(window, Window) and window.groups == 1 and window.inputs[0].channels == source.channels:
        layers = _before_window(graph, window, threshold)
    else:
        layers = [threshold.replace(inputs=(source,), output=graph.new_tensor(source, datatype))]
    graph.hand_over(pool, threshold.name)
    turned = set(pool.falling) ^ set(np.flatnonzero(falls).tolist())  # a falling activation swaps largest and least
    narrow_pool = pool.replace(
        inputs=(dataclasses.replace(layers[-1].output, shape=source.shape),),
        output=dataclasses.replace(threshold.output, shape=pool.output.shape),
        falling=tuple(sorted(turned)),
    )
    return [*layers, narrow_pool]


def _before_window(graph: LayerGraph, window: Window, threshold: Threshold) -> list[Layer]:
    """The activation also passes the window that feeds a pool, whose fill then goes through it too."""
    datatype = threshold.output.datatype
    first = threshold.replace(inputs=window.inputs, output=graph.new_tensor(window.inputs[0], datatype))
    (fill,) = threshold.run(np.array([window.padding.fill]))
    narrow_window = window.replace(
        inputs=(first.output,),
        output=graph.new_tensor(window.output, datatype),
        padding=dataclasses.replace(window.padding, fill=tuple(fill.tolist())),
    )
    graph.remove(window)
    graph.hand_over(window, narrow_window.name)
    return [first, narrow_window]


def _into_offsets(graph: LayerGraph, add: Layer, threshold: Layer) -> list[Layer] | None:
    """Offsets that were added only to make a border's pixels comparable move into the thresholds.

    factor * x + offset >= step is x >= (step - offset) / factor, rounded up.
    """
    if not (isinstance(add, Add) and len(add.inputs) == 1 and isinstance(threshold, Threshold)):
        return None
    if threshold.classes.axes or threshold.output.shape != add.output.shape:
        return None
    low, high = graph.range_of(add.inputs[0])
    always = low[:, None]
    never = high[:, None] + 1
    (factors,) = add.multipliers
    sizes = np.abs(factors)[:, None]

    wanted = threshold.steps - add.offsets[..., None]  # [class, channel, step]
    rounded_up = -(-wanted // np.maximum(sizes, 1))
    steps = np.where(sizes == 0, np.where(wanted > 0, never, always), rounded_up)
    levels = np.repeat(threshold.levels, len(steps), axis=0)
    steps, levels = _mirrored(steps, levels, factors < 0)
    return [_with_tables(threshold, add.classes, steps.clip(always, never), levels).replace(inputs=add.inputs)]


def _before_concat(graph: LayerGraph, concat: Layer, threshold: Layer) -> list[Layer] | None:
    """Each arm gets its own share of an activation, so that the narrow streams are joined."""
    if not (isinstance(concat, Concat) and isinstance(threshold, Threshold)):
        return None
    datatype = threshold.output.datatype
    if threshold.output.shape != concat.output.shape or datatype.bits >= concat.output.datatype.bits:
        return None
    if any(graph.builder.streams[arm.name].channels != arm.channels for arm in concat.inputs):
        return None  # whole frames are joined, so a table would have a row for each element
    shares = []
    start = 0
    for arm in concat.inputs:
        channels = range(start, start + arm.channels)
        shares.append(_of_channels(threshold, channels, arm, graph.new_tensor(arm, datatype)))
        start += arm.channels
    return [*shares, concat.replace(inputs=tuple(share.output for share in shares), output=threshold.output)]


def _fewer_thresholds(graph: LayerGraph, threshold: Layer, select: Layer) -> list[Layer] | None:
    """A choice of channels moves before an activation, on its way to the product."""
    if not (isinstance(threshold, Threshold) and isinstance(select, Select)):
        return None
    (source,) = threshold.inputs
    if source.shape != select.inputs[0].shape:
        return None
    channels = list(select.channels)
    low, high = graph.range_of(source)
    chosen = graph.new_tensor(select.output, source.datatype, low[channels], high[channels])
    return [select.replace(inputs=(source,), output=chosen), _of_channels(threshold, channels, chosen, select.output)]


def _before_rescale(graph: LayerGraph, rescale: Layer, select: Layer) -> list[Layer] | None:
    """The same before a formula, if the product is there to take the choice over."""
    if not (isinstance(rescale, Rescale) and isinstance(select, Regroup)):
        return None
    (source,) = rescale.inputs
    if source.shape != select.inputs[0].shape or not isinstance(graph.sole_maker(rescale), MatVec):
        return None
    channels = list(select.channels)
    low, high = graph.range_of(source)
    chosen = graph.new_tensor(select.output, source.datatype, low[channels], high[channels])
    tables = {field: getattr(rescale, field)[..., channels] for field in ("multipliers", "offsets", "low", "high")}
    reordered = rescale.replace(inputs=(chosen,), output=select.output, **tables)
    return [select.replace(inputs=(source,), output=chosen), reordered]


def _fewer_rows(graph: LayerGraph, product: Layer, select: Layer) -> list[Layer] | None:
    """A product takes a choice of its channels over, by having those rows of weights."""
    if not (isinstance(product, MatVec) and len(product.weights) == 1 and isinstance(select, Select)):
        return None
    if product.output.channels != select.inputs[0].channels:
        return None
    graph.hand_over(product, select.name)
    output = dataclasses.replace(select.output, shape=(*product.output.shape[:-1], len(select.channels)))
    return [product.replace(output=output, weights=product.weights[:, list(select.channels)])]


def _into_product(graph: LayerGraph, product: Layer, threshold: Layer) -> list[Layer] | None:
    """A falling channel's weights are negated, so that all rise. One step to one bit then needs no layer."""
    if not (isinstance(product, MatVec) and product.thresholds is None and isinstance(threshold, Threshold)):
        return None
    falls = _falling(threshold)
    if falls is None or threshold.output.shape != product.output.shape:
        return None
    if product.writable and (threshold.name in graph.builder.turning or not _takes_any_sign(product, threshold)):
        return None
    weights = product.weights
    low, high = graph.range_of(product.output)
    steps = threshold.steps.clip(low[:, None], high[:, None] + 1)
    levels = threshold.levels
    if falls.any():
        weights = np.where(falls.reshape(len(weights), -1, 1), -weights, weights)
        is_wider = DataType.holding(weights).bits > DataType.holding(product.weights).bits  # as -8 becomes 8
        if is_wider and not product.writable:
            return None
        steps, levels = _mirrored(steps, levels, falls)

    datatype = threshold.output.datatype
    is_one_step = datatype.bits == 1 and levels.shape[-1] == 2 and (levels == [datatype.low, datatype.high]).all()
    if is_one_step:
        graph.hand_over(product, threshold.name)
        thresholds = steps[..., 0]
        return [
            product.replace(output=threshold.output, weights=weights, thresholds=thresholds, classes=threshold.classes)
        ]
    if not falls.any():
        return None
    new_low = np.where(falls, -high, low)
    new_high = np.where(falls, -low, high)
    sums = graph.new_tensor(product.output, DataType.spanning(new_low.min(), new_high.max()), new_low, new_high)
    graph.hand_over(product, sums.name)
    return [
        product.replace(output=sums, weights=weights),
        threshold.replace(inputs=(sums,), steps=steps, levels=levels),
    ]


def _takes_any_sign(product: MatVec, threshold: Threshold) -> bool:
    """Whether every model has one step here, and weights that can be negated if that step falls."""
    weight = product.weight_type
    return threshold.monotonic and threshold.output.datatype.bits == 1 and weight.low + product.narrow == -weight.high


def _falling(threshold: Threshold) -> np.ndarray | None:
    """Which channels fall. None unless every channel keeps one direction."""
    changes = np.diff(threshold.levels)
    falls = (changes < 0).any(axis=(0, 2))
    rises = (changes > 0).any(axis=(0, 2))
    return None if (falls & rises).any() else np.asarray(falls)


def _mirrored(steps: np.ndarray, levels: np.ndarray, negated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same function, for an input that is negated in some channels: x >= 5 is not -x >= -4."""
    which = negated[:, None]
    return np.where(which, 1 - steps[..., ::-1], steps), np.where(which, levels[..., ::-1], levels)


def _of_channels(threshold: Threshold, channels: Sequence[int], source: Tensor, output: Tensor) -> Layer:
    chosen = list(channels)
    fewer = _with_tables(threshold, threshold.classes, threshold.steps[:, chosen], threshold.levels[:, chosen])
    return fewer.replace(inputs=(source,), output=output)


def _with_tables(threshold: Threshold, classes: Classes, steps: np.ndarray, levels: np.ndarray) -> Layer:
    """Classes that the tables do not tell apart become one, unless the next model's tables might."""
    if not threshold.writable:
        classes, (steps, levels) = merged(classes, steps, levels)
    return threshold.replace(steps=steps, levels=levels, classes=classes)
