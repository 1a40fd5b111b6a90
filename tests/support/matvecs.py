"""Random matrix-vector layers, and a reference for them in plain NumPy."""

import random

import numpy as np

from tests.support.device import DEVICE
from xnorflow.hardware.units import units_for
from xnorflow.network.datatype import DataType
from xnorflow.network.layers.matvec import MatVec
from xnorflow.network.tensor import Classes, Tensor


def random_values(datatype, shape, rng):
    return rng.choice([-1, 1], shape) if datatype.bipolar else rng.integers(datatype.low, datatype.high + 1, shape)


def random_matvec(x, w, outputs, inputs, *, groups=1, pixels=(), classes=(), activation=None, zeros=0, seed=0):
    """`activation` is the type of a thresholded output; without one, the output is the sum."""
    rng, x = np.random.default_rng(seed), DataType.named(x)
    weights = random_values(DataType.named(w), (groups, outputs, inputs), rng)
    if zeros:
        weights *= rng.random(weights.shape) > zeros
    ends = np.stack([weights * x.low, weights * x.high])
    least, most = ends.min(axis=0).sum(axis=-1), ends.max(axis=0).sum(axis=-1)
    thresholds, classes = None, Classes(classes if activation else ())
    if activation:
        # Near the sums of random inputs, so that a wrong sum shows; now and then out of every sum's reach.
        sums = np.einsum("goi,cgi->cgo", weights, random_values(x, (classes.count, groups, inputs), rng))
        thresholds = np.where(rng.random(least.shape) < 0.1, rng.choice([-3, 3]) * (most - least), sums)
        thresholds = thresholds.reshape(classes.count, -1)
    output = DataType.named(activation) if activation else DataType.spanning(least.min(), most.max())
    return MatVec(
        inputs=(Tensor("input_0", (*pixels, groups * inputs), x),),
        output=Tensor("matvec_0", (*pixels, groups * outputs), output),
        weights=weights,
        thresholds=thresholds,
        classes=classes,
    )


def extreme_case(x, w, outputs, inputs, *, groups=1, narrow=False, seed=0):
    """A layer, and frames for it. An output has one weight throughout, or a mix of both ends, or any."""
    rng, x, w = np.random.default_rng(seed), DataType.named(x), DataType.named(w)
    least = w.low + 1 if narrow and w.low < -1 else w.low

    def rows(datatype, low, count):
        """The first third lie at one end together with their neighbours, and half of the others at either end."""
        ends = [low, datatype.high]
        values = np.maximum(low, random_values(datatype, (count, inputs), rng))
        values[1::3] = rng.choice(ends, values[1::3].shape)
        values[: count // 3] = np.resize(np.repeat(ends, max(1, count // 6)), count // 3)[:, None]
        values[count // 3 :: 2] = rng.choice(ends, (len(values[count // 3 :: 2]), 1))
        return values

    weights = rows(w, least, groups * outputs).reshape(groups, outputs, inputs)
    ends = np.stack([weights * x.low, weights * x.high])
    output = DataType.spanning(ends.min(axis=0).sum(axis=-1).min(), ends.max(axis=0).sum(axis=-1).max())
    layer = MatVec(
        inputs=(Tensor("input_0", (8, groups * inputs), x),),
        output=Tensor("matvec_0", (8, groups * outputs), output),
        weights=weights,
    )
    return layer, np.tile(rows(x, x.low, 16), groups).reshape(2, 8, -1)


def reference_of(layer):
    def reference(frames):
        vectors = frames.reshape(len(frames), *layer.output.shape[:-1], len(layer.weights), -1)
        sums = np.einsum("goi,...gi->...go", layer.weights, vectors).reshape(len(frames), *layer.output.shape)
        if layer.thresholds is None:
            return sums
        return np.where(sums >= layer.thresholds[layer.classes.of_pixels()], 1, layer.output.datatype.low)

    return reference


def unit_of(layer, pe, simd, weights="lut", products="lut", device=DEVICE, **more):
    fixed = {"pe": pe, "simd": simd, "weights": weights, "products": products, **more}
    (unit,) = units_for(layer, 10**12, device, fixed)
    return unit


BORDERS = {"pixels": (3, 4), "classes": ((0, 1, 2), (0, 1, 1, 2))}
CASES = {
    "xnor, replayed, with spare lanes": (random_matvec("BIPOLAR", "BIPOLAR", 7, 23, activation="BIPOLAR"), 2, 5),
    "xnor, merged, with borders": (random_matvec("BIPOLAR", "BIPOLAR", 10, 36, activation="BINARY", **BORDERS), 2, 36),
    "xnor, paired, an odd lane": (random_matvec("BIPOLAR", "BIPOLAR", 20, 161, activation="BIPOLAR"), 4, 161),
    "signs, paired, replayed": (random_matvec("INT3", "BIPOLAR", 15, 65, groups=2), 5, 33),
    "xnor, many borders": (
        random_matvec("BIPOLAR", "BIPOLAR", 16, 70, activation="BIPOLAR", **BORDERS),
        1,
        70,
    ),
    "bytes, many borders": (
        random_matvec("INT8", "BIPOLAR", 66, 4, activation="BIPOLAR", **BORDERS),
        2,
        2,
    ),
    "xnor, unrolled": (random_matvec("BIPOLAR", "BIPOLAR", 12, 50, pixels=(4,), activation="BIPOLAR"), 12, 50),
    "xnor, one pass of sums": (random_matvec("BIPOLAR", "BIPOLAR", 3, 40), 3, 3),
    "xnor, replayed from block RAM": (random_matvec("BIPOLAR", "BIPOLAR", 2, 2100), 1, 7),
    "bytes by signs": (random_matvec("INT8", "BIPOLAR", 6, 9, pixels=(2,), activation="BIPOLAR"), 3, 5),
    "ternary, in groups": (random_matvec("TERNARY", "TERNARY", 5, 7, groups=3, pixels=(2,)), 2, 4),
    "pruned": (random_matvec("UINT2", "INT3", 6, 20, zeros=0.8, activation="BINARY"), 3, 10),
    "groups side by side": (random_matvec("UINT3", "INT4", 2, 4, groups=5, activation="BINARY", **BORDERS), 4, 4),
    "wide, unrolled": (random_matvec("INT5", "INT6", 3, 5, pixels=(5,)), 3, 5),
    "products in DSPs": (random_matvec("INT4", "INT5", 5, 6), 5, 2, "lut", "dsp"),
    "weights in block RAM": (random_matvec("BINARY", "UINT2", 6, 10), 1, 3, "block"),
}


def random_case(seed, device):
    """Any types, sizes and folding, down to a single weight."""
    rng = random.Random(seed)
    x, w = (rng.choice(["BIPOLAR", "BIPOLAR", "BINARY", "TERNARY", "INT2", "UINT3", "INT7", "UINT9"]) for _ in range(2))
    outputs, inputs, groups = rng.choice([1, 2, 5, 8]), rng.choice([1, 2, 7, 16, 29]), rng.choice([1, 1, 3])
    activation, borders = rng.choice([None, "BIPOLAR", "BINARY"]), rng.choice([{}, {"pixels": (2,)}, BORDERS])
    zeros = rng.choice([0, 0, 0.6, 0.97])
    layer = random_matvec(
        x, w, outputs, inputs, groups=groups, activation=activation, zeros=zeros, seed=seed, **borders
    )
    pe, simd = rng.choice(
        [(rng.randint(1, outputs), rng.randint(1, inputs))] * 3 + [(outputs * rng.randint(1, groups), inputs)]
    )
    unit = unit_of(layer, pe, simd, products=rng.choice(["lut"] * 4 + ["dsp"]), device=device)
    return unit, reference_of(layer)
