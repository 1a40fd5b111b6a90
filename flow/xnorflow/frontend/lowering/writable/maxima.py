"""A pool only ever takes the largest integer, so a channel that falls is first turned round.

Which channels fall depends on the signs of a batch norm's gains. So a *mirror*, an `add` with loaded multipliers of +1
or -1, turns them: it maps the integers 0 to 15 to 15 to 0. Most mirrors end up inside the thresholds after them.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.layer_graph import LayerGraph
from xnorflow.frontend.lowering.streams import Linear
from xnorflow.network.layer import Layer
from xnorflow.network.layers import Add, Pool, Threshold, Window
from xnorflow.network.tensor import Tensor

_SIGN_BITS = 2


def rising(builder: Builder, values: Linear, falls: np.ndarray) -> Linear:
    """The same values, from a stream whose integers run the other way in the channels that fall."""
    stream = values.stream
    output = builder.like(stream, stream.shape, stream.low, stream.high)
    ends = stream.low + stream.high
    builder.layers.append(_mirror(stream.tensor, output.tensor, falls, ends, builder.origin))
    return Linear(output, np.where(falls, -values.slope, values.slope), values.offset + falls * ends * values.slope)


def _mirror(source: Tensor, output: Tensor, falls: np.ndarray, ends: np.ndarray, origin: str) -> Add:
    """`ends` is the sum of the least and the largest integer, for each channel."""
    return Add(
        inputs=(source,),
        output=output,
        origin=origin,
        multipliers=np.where(falls, -1, 1)[None],
        offsets=(falls * ends)[None],
        writable=True,
        multiplier_bits=_SIGN_BITS,
        offset_bits=source.datatype.bits + 2 if ends.any() else 0,
    )


def before_pool(graph: LayerGraph, pool: Pool, threshold: Threshold) -> list[Layer] | None:
    """A ladder moves before the pool, rising in every channel. A mirror after the pool turns back those that fall."""
    (source,) = pool.inputs
    datatype = threshold.output.datatype
    same_in_every_pixel = not threshold.classes.axes and threshold.output.channels == source.channels
    if not threshold.monotonic or not same_in_every_pixel or pool.falling or datatype.bits >= source.datatype.bits:
        return None
    (levels,) = threshold.levels
    falls = levels[:, -1] < levels[:, 0]
    ladder = threshold.replace(levels=np.sort(threshold.levels))

    window = graph.sole_maker(pool)
    passes_window = isinstance(window, Window) and window.groups == 1 and window.inputs[0].channels == source.channels
    if isinstance(window, Window) and passes_window and np.isneginf(window.padding.wanted).all():
        first = ladder.replace(inputs=window.inputs, output=graph.new_tensor(window.inputs[0], datatype))
        never_wins = dataclasses.replace(window.padding, fill=(datatype.low,) * source.channels)
        narrow = window.replace(
            inputs=(first.output,), output=graph.new_tensor(window.output, datatype), padding=never_wins
        )
        graph.remove(window)
        graph.hand_over(window, narrow.name)
        layers = [first, narrow]
    else:
        layers = [ladder.replace(inputs=(source,), output=graph.new_tensor(source, datatype))]

    low, high = levels.min(axis=1), levels.max(axis=1)
    maxima = graph.new_tensor(pool.output, datatype, low, high)
    graph.hand_over(pool, maxima.name)
    return [
        *layers,
        pool.replace(inputs=(dataclasses.replace(layers[-1].output, shape=source.shape),), output=maxima),
        _mirror(
            dataclasses.replace(maxima, shape=threshold.output.shape),
            threshold.output,
            falls,
            low + high,
            threshold.origin,
        ),
    ]
