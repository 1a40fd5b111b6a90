"""Small Window, Pool, Resize and Overlap layers, and the units of them that the benches run."""

import math

import numpy as np

from tests.support.device import DEVICE
from xnorflow.hardware.units import units_for
from xnorflow.network.datatype import BINARY, BIPOLAR, DataType
from xnorflow.network.layers import Overlap, Pool, Resize, Window
from xnorflow.network.padding import Padding
from xnorflow.network.tensor import Tensor

INT3, UINT2, UINT8 = map(DataType.named, ("INT3", "UINT2", "UINT8"))


def _each(value, sizes):
    return (value,) * len(sizes) if isinstance(value, int) else tuple(value)


def _ends(shape, datatype, result_shape, result_type=None):
    result = Tensor("layer_0", tuple(result_shape), result_type or datatype)
    return {"inputs": (Tensor("input_0", tuple(shape), datatype),), "output": result}


def _sum_type(datatype, terms):
    return DataType.spanning(min(0, terms * datatype.low), terms * datatype.high)


def window(shape, kernel, stride=1, dilation=1, before=0, after=None, fill=1, groups=1, datatype=INT3):
    *sizes, channels = shape
    after = before if after is None else after
    kernel, stride, dilation, before, after = (_each(x, sizes) for x in (kernel, stride, dilation, before, after))
    padding = Padding(before, after, tuple(np.resize(fill, channels).tolist()))
    counts = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in zip(padding.padded(sizes), kernel, stride, dilation)]
    ends = _ends(shape, datatype, (*counts, channels * math.prod(kernel)))
    return Window(**ends, kernel=kernel, stride=stride, dilation=dilation, padding=padding, groups=groups)


def pool(shape, tile, operation="max", partial=False, falling=(), datatype=INT3):
    tile = _each(tile, shape[:-1])
    counts = [(size + partial * (step - 1)) // step for size, step in zip(shape, tile)]
    result_type = _sum_type(datatype, math.prod(tile)) if operation == "sum" else datatype
    ends = _ends(shape, datatype, (*counts, shape[-1]), result_type)
    return Pool(**ends, tile=tile, operation=operation, falling=tuple(falling))


def resize(shape, sizes, datatype=INT3):
    sources = tuple(tuple(at * old // new for at in range(new)) for old, new in zip(shape, sizes))
    return Resize(**_ends(shape, datatype, (*sizes, shape[-1])), sources=sources)


def copied(shape, amounts, mode, datatype=INT3):
    """Padded in one of NumPy's modes."""
    sources = tuple(tuple(np.pad(np.arange(size), amounts, mode).tolist()) for size in shape[:-1])
    return Resize(**_ends(shape, datatype, (*map(len, sources), shape[-1])), sources=sources)


def overlap(shape, kernel, stride, dilation=1, crop=0, crop_after=None, datatype=INT3):
    """`shape` has the output's channels."""
    *sizes, channels = shape
    crop_after = crop if crop_after is None else crop_after
    kernel, stride, dilation, crop, after = (_each(x, sizes) for x in (kernel, stride, dilation, crop, crop_after))
    axes = zip(sizes, kernel, stride, dilation, crop, after)
    counts = [(n - 1) * s + (k - 1) * d + 1 - a - b for n, k, s, d, a, b in axes]
    terms = math.prod(-(-k * math.gcd(s, d) // s) for k, s, d in zip(kernel, stride, dilation))
    ends = _ends((*sizes, channels * math.prod(kernel)), datatype, (*counts, channels), _sum_type(datatype, terms))
    return Overlap(**ends, kernel=kernel, stride=stride, dilation=dilation, crop=crop)


def random_layer(rng, kind, longest=7, channels=(1, 2, 3, 4, 6)):
    """`rng` is a `random.Random`."""
    while True:
        rank = rng.choice([1, 2, 2, 2, 3])

        def each(*values, rank=rank):
            return tuple(rng.choice(values) for _ in range(rank))

        shape = (*each(*range(1, 1 + (longest if rank < 3 else 2 + longest // 3))), rng.choice(channels))
        datatype = rng.choice([BIPOLAR, BIPOLAR, BINARY, UINT2, INT3, UINT8])
        kernel = each(1, 2, 3, 3, 4 if rank < 3 else 2)
        stride, dilation, amounts = each(1, 1, 1, 2, 2, 3), each(1, 1, 1, 2, 3), rng.choice([[0], [0, 1], range(-2, 5)])
        if kind == "window":
            fill = [rng.choice([datatype.low, datatype.high]) for _ in range(rng.choice([1, 1, shape[-1]]))]
            groups = rng.choice([1, 1, shape[-1], math.gcd(2, shape[-1])])
            layer = window(shape, kernel, stride, dilation, each(*amounts), each(*amounts), fill, groups, datatype)
        elif kind == "pool":
            operation = rng.choice(["max", "max", "sum"])
            falling = [n for n in range(shape[-1]) if rng.random() < 0.3] * (operation == "max" and rng.random() < 0.4)
            layer = pool(shape, kernel, operation, rng.random() < 0.5, falling, datatype)
        elif kind == "copies":
            layer = copied(shape, each(0, 1, 2, 3, rank=2), rng.choice(["reflect", "edge", "wrap"]), datatype)
            if rng.random() < 0.3:
                layer = layer.replace(sources=tuple(tuple(rng.sample(axis, len(axis))) for axis in layer.sources))
        elif kind == "resize":
            sizes = [rng.choice([size, 2 * size, 2 * size, 3 * size, rng.randint(1, 2 * size)]) for size in shape[:-1]]
            layer = resize(shape, sizes, datatype)
        else:
            layer = overlap(shape, kernel, stride, dilation, each(0, 0, 1, 2, -1), each(0, 0, 1, 2, -1), datatype)
        if min(layer.output.shape) > 0:
            return layer


def random_unit(rng, layer, device=DEVICE):
    """One of those that it offers for any speed."""
    units = {str(unit.folding): unit for power in range(32) for unit in units_for(layer, 1 << power, device)}
    return rng.choice(list(units.values()))


def built(layer, device=DEVICE, **folding):
    return next(iter(units_for(layer, 10**12, device, folding)))


RING = {"style": "ring"}
SHIFT = {"style": "shift"}
DEALT = {"style": "dealt"}
CASES = {
    "valid window": (window((5, 6, 4), 3, datatype=BIPOLAR), RING | {"simd": 2}),
    "same window in block RAM": (window((4, 5, 2), 3, before=1, fill=(-2, 3)), RING | {"simd": 1, "memory": "block"}),
    "strided and dilated window": (window((7, 8, 2), (2, 3), (3, 2), (2, 1), (1, 0), (0, 2)), RING | {"simd": 2}),
    "cropped window": (window((6, 7, 1), 2, before=(-2, -1), after=(1, -2)), RING),
    "padding beyond the kernel": (window((2, 3, 2), 1, before=(2, 1), after=(1, 3), fill=(0, -1)), RING),
    "ring that wraps": (window((5, 9, 4), (3, 1), datatype=UINT2), RING | {"simd": 1, "memory": "lut"}),
    "grouped window": (window((6, 4), 3, before=2, after=0, groups=2, fill=(1, 2, 3, -4)), RING | {"simd": 1}),
    "a row a beat": (window((4, 4, 2), 3, before=1, datatype=BIPOLAR), RING | {"taps": 3}),
    "a window a cycle": (window((4, 5, 4), 3, before=1, groups=2), RING | {"taps": 9, "simd": 4}),
    "window of three axes": (window((3, 4, 3, 1), 2, (1, 2, 1), before=(1, 0, 0), after=(0, 1, 1)), RING),
    "valid shift window": (window((5, 8, 2), 3, datatype=BIPOLAR), SHIFT | {"queue": "deep"}),
    "padded shift window": (window((5, 6, 2), 3, 2, before=1, after=(2, 1), fill=(-3, 2)), SHIFT),
    "depthwise shift window": (window((3, 35, 4), 2, before=1, groups=4, fill=range(4)), SHIFT | {"simd": 2}),
    "shift window in block RAM": (window((3, 70, 1), 2, dilation=(1, 3)), SHIFT | {"memory": "block"}),
    "shift window of three axes": (window((3, 4, 3, 1), 2, (1, 2, 1), before=(1, -1, 0), after=1), SHIFT),
    "dealt window": (window((5, 6, 2), 3, before=1, fill=(-3, 2)), DEALT),
    "strided dealt window": (window((6, 8, 2), 3, 2, before=1), DEALT),
    "depthwise dealt window": (window((3, 4, 4), 3, before=1, groups=4, fill=range(4)), DEALT | {"simd": 2}),
    "dilated dealt signal": (window((24, 1), 3, dilation=3, before=3, datatype=BIPOLAR), DEALT),
    "binary pool": (pool((4, 6, 5), 2, falling=(1, 4), datatype=BIPOLAR), {"pe": 2, "queue": "deep"}),
    "pool that drops the rest": (pool((5, 7, 2), (2, 3), falling=(0,)), {"pe": 2}),
    "pool with partial tiles": (pool((5, 7, 3), (3, 2), partial=True, datatype=UINT8), {"pe": 1}),
    "global sum": (pool((3, 3, 4), 3, "sum", datatype=BIPOLAR), {"pe": 2}),
    "sum of taps": (pool((5, 4, 2), (1, 4), "sum"), {"pe": 2}),
    "pool in block RAM": (pool((2, 4, 35), 2, "sum", datatype=BINARY), {"pe": 1, "memory": "block"}),
    "pool of three axes": (pool((2, 5, 4, 1), 2, partial=True), {}),
    "doubling": (resize((3, 4, 2), (6, 8)), {"pe": 1}),
    "uneven resize": (resize((7, 4, 2), (3, 11)), {"pe": 2, "memory": "block"}),
    "reflection": (copied((4, 5, 2), (2, 1), "reflect"), {"pe": 1}),
    "a tall reflection": (copied((24, 3, 1), (2, 2), "reflect"), {"memory": "block"}),
    "circular padding": (copied((4, 3, 2), (1, 2), "wrap"), {"pe": 2}),
    "overlapping patches": (overlap((3, 3, 2), 3, 2, crop=1, crop_after=0), {"pe": 1}),
    "patches side by side": (overlap((2, 3, 2), 2, 2), {"pe": 2}),
    "patches with holes": (overlap((3, 2, 1), (3, 2), (2, 3), (2, 1), 0, -1, BIPOLAR), {"memory": "block"}),
}
