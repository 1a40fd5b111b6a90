"""Units that take several pixels in a cycle, and the dealt window, with their references."""

import random
from types import MethodType

from tests.support import maps, matvecs, multiplies, pointwise
from tests.support.device import DEVICE, FAST_DEVICE, ULTRASCALE_DEVICE
from tests.support.maps import DEALT, SHIFT, UINT2, UINT8, built, pool, window
from xnorflow.errors import InputError
from xnorflow.hardware.units import units_for
from xnorflow.network.datatype import BIPOLAR
from xnorflow.network.layers import MatVec, Multiply, Pool, Slice, Window
from xnorflow.network.tensor import Classes

PADDED_ROWS = Classes(((0, 1, 2), (0, 1, 1, 1, 1, 2)))
BORDERS = {"pixels": (3, 6), "classes": PADDED_ROWS.axes}
DEEP = {"queue": "deep"}

# A layer, the pixels in a beat, and the rest of its folding.
CASES = {
    "padded window": (window((4, 8, 2), 3, before=1, fill=(-3, 2)), 2, DEALT),
    "a whole row of windows": (window((5, 4, 1), 3, before=1), 4, DEALT),
    "two pixels for a window": (window((4, 8, 2), 3, 2, before=1), 2, DEALT),
    "depthwise window": (window((3, 6, 2), 3, before=1, groups=2, fill=(1, 2)), 3, DEALT),
    "dilated signal": (window((32, 1), 3, dilation=5, before=10, after=0, datatype=BIPOLAR), 2, DEALT),
    "valid window": (window((4, 10, 2), 3), 2, SHIFT | DEEP),
    "a whole row of valid windows": (window((4, 7, 1), 3), 7, SHIFT | DEEP),
    "every other pixel": (window((4, 8, 2), 1, 2), 4, SHIFT),
    "pool of pairs": (pool((12, 3), 2, falling=(1,)), 2, DEEP),
    "pool of two tiles a beat": (pool((4, 12, 2), (2, 3), falling=(0,), datatype=UINT8), 6, {}),
    "global sum": (pool((2, 10, 2), (2, 10), "sum", datatype=BIPOLAR), 5, {}),
    "pool over the taps of two windows": (pool((4, 3, 2), (1, 3), datatype=UINT2), 6, DEEP),
    "matrix with borders": (matvecs.random_matvec("BIPOLAR", "BIPOLAR", 3, 9, activation="BIPOLAR", **BORDERS), 2, {}),
    "depthwise matrix": (matvecs.random_matvec("UINT4", "INT4", 1, 9, groups=2, pixels=(2, 3)), 3, {}),
    "threshold with borders": (pointwise.threshold("INT8", "UINT2", 2, range(4), classes=PADDED_ROWS), 3, DEEP),
    "rescale with borders": (pointwise.rescale("INT8", "INT4", 2, 6, classes=PADDED_ROWS), 2, DEEP),
    "add": (pointwise.add(["INT4", "UINT3"], 2, 3, 4, pixels=8), 4, DEEP),
    "blend": (pointwise.blend("UINT3", 2, [0, 1, 3, 4], 4), 2, DEEP),
    "multiply": (multiplies.multiply("INT3", "UINT2", 2), 2, DEEP),
    "concat": (pointwise.concat("INT4", ("BIPOLAR", 1), ("UINT3", 2), pixels=6), 3, DEEP),
    "slice": (pointwise.sliced("INT3", 4, 1, 3, pixels=4), 2, {"queue": "registers"}),
}


def unit_of(layer, pixels, device=DEVICE, **folding):
    if isinstance(layer, Window):
        return built(layer, device, simd=pixels * layer.inputs[0].channels, **folding)
    tensor = layer.inputs[0] if isinstance(layer, Slice) else layer.output
    return built(layer, device, pe=pixels * tensor.channels, **folding)


def reference_of(layer):
    """As a method of the layer, so that it gets frames in the layer's shapes. A unit's own layer is the wide one."""
    if isinstance(layer, Window | Pool):
        run = layer.run
    elif isinstance(layer, MatVec):
        run = matvecs.reference_of(layer)
    elif isinstance(layer, Multiply):
        run = multiplies.reference(layer.shift)
    else:
        run = pointwise.reference(layer)
    return MethodType(lambda _, *frames: run(*frames), layer)


def case(name, device=DEVICE):
    layer, pixels, folding = CASES[name]
    return unit_of(layer, pixels, device, **folding), reference_of(layer)


def random_same_window(rng, longest=6):
    """Its map is exactly the stride times as large as its result, however the padding is shared out."""
    rank = rng.choice([1, 2, 2, 2, 3])
    axes = []
    for _ in range(rank):
        kernel = rng.choice([1, 2, 3, 3, 5] if rank < 3 else [1, 2, 3])
        stride = rng.choice([1, 1, 1, 2, 2, 3])
        dilation = rng.choice([1, 1, 1, 2, 3])
        padding = (kernel - 1) * dilation + 1 - stride
        before = rng.randint(-1, max(0, padding))
        windows = rng.randint(1, {1: 5 * longest, 2: longest, 3: 3}[rank])
        axes.append((windows * stride, kernel, stride, dilation, before, padding - before))
    sizes, *geometry = zip(*axes)
    channels = rng.choice([1, 2, 4])
    fill = [rng.randint(-4, 3) for _ in range(rng.choice([1, channels]))]
    return window((*sizes, channels), *geometry, fill=fill, groups=rng.choice([1, channels]))


def random_case(seed):
    """In turn a dealt window with any store, and a same window, any window and a pool with several pixels."""
    rng = random.Random(seed)
    device = rng.choice([DEVICE, FAST_DEVICE, ULTRASCALE_DEVICE])
    while True:
        kind = ("dealt", "same", "window", "pool")[seed % 4]
        layer = maps.random_layer(rng, kind, longest=12) if kind in ("window", "pool") else random_same_window(rng)
        lanes = layer.inputs[0].channels * rng.randint(2, 8)
        folding = DEALT if kind == "dealt" else {"pe" if kind == "pool" else "simd": lanes}
        try:
            unit = rng.choice(units_for(layer, 10**6, device, folding))
        except InputError:
            continue
        unit = unit.with_store(unit.schedule().store + rng.choice([0, 0, 3, 20])) or rng.choice([unit, *unit.leaner()])
        if unit.cycles <= 300:
            return unit, reference_of(layer)
