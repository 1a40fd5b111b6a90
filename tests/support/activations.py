"""Seeded activations that have a cheap form: even thresholds, long multipliers and short ramps. With hard frames."""

import numpy as np

from tests.support.pointwise import BORDERS, ROUNDINGS, reference, rescale, unit_of
from xnorflow.network.datatype import DataType
from xnorflow.network.layers import Threshold
from xnorflow.network.tensor import ONE_CLASS, Tensor


def even_thresholds(source, target, channels, *, ties=False, narrow_reach=False, classes=ONE_CLASS, seed=0):
    """A quantiser behind a scale and an offset for each channel, some of them falling, found by trying every input.

    With `ties` the scales have few bits. With a `narrow_reach`, the steps beyond it stand at its ends.
    """
    rng = np.random.default_rng(seed)
    source, target = DataType.named(source), DataType.named(target)
    inputs = np.arange(source.low, source.high + 1)
    slopes = 2.0 ** (target.bits - source.bits) * rng.uniform(0.7, 9, channels) * rng.choice([-1, 1], channels)
    middles = rng.uniform(source.low, source.high, (classes.count, channels))
    if ties:
        slopes = np.round(slopes * 2 ** (source.bits - target.bits)) / 2 ** (source.bits - target.bits)
        middles = np.round(middles)
    slopes[rng.random(channels) < 0.1] = 0
    real = (inputs - middles[..., None]) * slopes[:, None] + (target.low + target.high + 1) // 2
    results = np.rint(real).clip(target.low, target.high)

    rungs = np.arange(target.low, target.high + 1)
    falls = (slopes < 0)[:, None]
    climbed = np.where(falls, target.high - results, results - target.low)
    steps = source.low + (climbed[..., None] < np.arange(1, len(rungs))).sum(axis=2)
    levels = np.broadcast_to(np.where(falls, rungs[::-1], rungs), (classes.count, channels, len(rungs)))
    reach = None
    if narrow_reach:
        reach = np.sort(rng.integers(source.low, source.high + 1, (2, channels)), axis=0)
        steps = steps.clip(reach[0][:, None], reach[1][:, None] + 1)
    shape = (*(map(len, classes.axes) if classes.axes else [3]), channels)
    tensors = {"inputs": (Tensor("input_0", shape, source),), "output": Tensor("threshold_0", shape, target)}
    return Threshold(**tensors, steps=steps, levels=levels, classes=classes, reach=reach)


def short_ramps(source, target, channels, rounding="ROUND", seed=0):
    """Results that change over 1 to some 300 inputs or not at all, anywhere in the type or across its ends."""
    rng = np.random.default_rng(seed)
    layer = rescale(source, target, channels, 8, rounding, seed=seed)
    source, target = layer.inputs[0].datatype, layer.output.datatype
    lengths = 2 ** rng.uniform(0, 8.2, channels)
    multipliers = np.rint(2 ** (target.bits + 20) / lengths).astype(np.int64) * rng.choice([-1, 0, 1, 1], channels)
    middles = rng.choice([source.low, source.high, *rng.integers(source.low, source.high, 4)], channels)
    offsets = ((target.low + target.high + 1) << 19) - middles * multipliers
    return layer.replace(multipliers=multipliers, offsets=offsets[None], shift=20)


def reach_of(layer):
    source = layer.inputs[0].datatype
    reach = getattr(layer, "reach", None)
    return np.repeat([[source.low], [source.high]], layer.output.channels, axis=1) if reach is None else reach


def every_input(layer):
    """As frames. Each channel stays within its reach."""
    source = layer.inputs[0].datatype
    inputs = np.arange(source.low, source.high + 1).reshape(-1, *[1] * len(layer.output.shape))
    return np.broadcast_to(inputs, (len(inputs), *layer.output.shape)).clip(*reach_of(layer))


def hard_frames(layer, count=12):
    """The least and the largest inputs, and then inputs on either side of a step."""
    rng = np.random.default_rng(0)
    inputs = every_input(layer)
    changes = np.diff(layer.run(inputs), axis=0) != 0
    some_steps = np.argsort(rng.random(changes.shape) + changes, axis=0)[-count:]
    beside = np.take_along_axis(inputs, some_steps + rng.integers(0, 2, some_steps.shape), axis=0)
    return np.concatenate([inputs[[0, -1]], beside[::-1][: count - 2]])


def random_case(seed, device):
    """A unit of each cheap form in turn, with its reference and its frames."""
    rng = np.random.default_rng(seed)
    source = f"{rng.choice(['INT', 'UINT'])}{rng.integers(7, 14)}"
    target = f"{rng.choice(['INT', 'UINT'])}{rng.integers(3, 7)}"
    channels = int(rng.integers(2, 9))
    classes = BORDERS if rng.random() < 0.3 else ONE_CLASS
    rounding = str(rng.choice(list(ROUNDINGS)))
    folding = {"pe": int(rng.integers(1, channels + 1)), "products": ["lut", "dsp"][seed // 5 % 2]}
    match seed % 5:
        case 0 | 1:
            options = {"ties": seed % 5 == 1, "narrow_reach": rng.random() < 0.5, "classes": classes}
            layer = even_thresholds(source, target, channels, **options, seed=seed)
        case 2:
            layer = rescale(source, target, channels, 34, rounding, classes=classes, seed=seed)
        case 3:  # many ties, and a rounding that goes into the offset
            layer = rescale("INT6", target, channels, 3, "ROUND" if seed % 2 else rounding, seed=seed)
        case _:
            layer = short_ramps(source, target, channels, rounding, seed)
            folding = {"products": "table"}
    return unit_of(layer, device, **folding), reference(layer), hard_frames(layer)
