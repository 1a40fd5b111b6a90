"""Seeded units of every kind, in shapes and foldings such as networks have."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from functools import partial

import numpy as np

from tests.support import maps, multiplies, pointwise, sequences
from tests.support.matvecs import random_matvec
from xnorflow.errors import InputError
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.hardware.links.fork import Fork
from xnorflow.hardware.links.width import Narrow, Widen
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units import units_for
from xnorflow.hardware.units.matvec.digits import useful_digits
from xnorflow.network.datatype import DataType
from xnorflow.network.layer import Layer
from xnorflow.network.tensor import ONE_CLASS, Classes
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device

DEVICE = Device.of(load_board("pynq-z2"), 100)

Draw = Callable[[random.Random, Device], Unit | None]  # None if this draw gives no unit

# Of one unit, to keep a sweep to minutes.
MOST_LUTS = 1200
MOST_BRAM18 = 16
MOST_CYCLES = 20_000

ANY_SPEED = 10**12  # cycles
OPERANDS = [("BIPOLAR", "BIPOLAR")] * 3 + [("INT8", "BIPOLAR"), ("TERNARY", "TERNARY"), ("UINT4", "INT4")]
ACTIVATIONS = ["BIPOLAR", "BIPOLAR", "TERNARY", "UINT2", "UINT3", "INT4", "UINT4", "INT8"]


def _between(rng: random.Random, low: int, high: int) -> int:
    """Small numbers as often as large ones, and powers of two as often as others."""
    number = 2 ** rng.uniform(math.log2(low), math.log2(high))
    rounded = 1 << round(math.log2(number)) if rng.random() < 0.5 else round(number)
    return min(high, max(low, rounded))


def _seed(rng: random.Random) -> int:
    return rng.getrandbits(16)


def _classes(rng: random.Random) -> Classes:
    """One time in four, those of a padded map."""
    axis = (0, *[1] * rng.randint(2, 30), 2)
    return Classes((axis, axis)) if rng.random() < 0.25 else ONE_CLASS


def _activation(rng: random.Random) -> DataType:
    return DataType.named(rng.choice(ACTIVATIONS))


def _map(rng: random.Random) -> tuple[int, int, int]:
    side = _between(rng, 6, 40)
    return side, side, _between(rng, 2, 96)


def _stream(rng: random.Random, lanes: int, beats: int) -> Stream:
    return Stream(_activation(rng), 16, lanes * beats, lanes)


def matvec(rng: random.Random) -> Layer:
    x, weight = rng.choice(OPERANDS)
    return random_matvec(
        x,
        weight,
        outputs=_between(rng, 8, 128),
        inputs=_between(rng, 16, 600),
        pixels=(16,),
        activation=rng.choice(["BIPOLAR", None]),
        seed=_seed(rng),
    )


def window(rng: random.Random) -> Layer:
    shape = _map(rng)
    kernel = rng.choice([2, 3, 3, 3, 5])
    before = rng.choice([0, kernel // 2])
    groups = rng.choice([1, 1, shape[-1]])
    stride = rng.choice([1, 1, 2])
    return maps.window(shape, kernel, stride, datatype=_activation(rng), before=before, groups=groups)


def pool(rng: random.Random) -> Layer:
    shape = _map(rng)
    tile = rng.choice([2, 2, 3])
    operation = rng.choice(["max", "max", "sum"])
    return maps.pool(shape, tile, operation, datatype=_activation(rng))


def resize(rng: random.Random) -> Layer:
    shape = _map(rng)
    side = shape[0] * rng.choice([2, 2, 3])
    return maps.resize(shape, [side, side], _activation(rng))


def overlap(rng: random.Random) -> Layer:
    side = _between(rng, 4, 16)
    datatype = DataType.integer(rng.randint(6, 12), signed=True)
    channels = _between(rng, 2, 24)
    kernel = rng.randint(2, 4)
    return maps.overlap((side, side, channels), kernel, 2, datatype=datatype)


def threshold(rng: random.Random) -> Layer:
    target = _activation(rng)
    levels = [-1, 1] if target.bipolar else range(target.low, target.high + 1)
    source = f"INT{target.bits + rng.randint(5, 14)}"
    order = rng.choice(["rising", "mixed", "mixed", "any"])
    classes = _classes(rng)
    seed = _seed(rng)
    channels = _between(rng, 4, 256)
    return pointwise.threshold(source, target.name, channels, levels, order=order, classes=classes, seed=seed)


def add(rng: random.Random) -> Layer:
    sources = [f"{rng.choice(['INT', 'UINT'])}{rng.randint(2, 20)}" for _ in range(rng.choice([2, 2, 3]))]
    ones = [1] * len(sources)
    one_for_each_input = [rng.randint(-40, 40) for _ in sources]
    bits_for_each_channel = rng.randint(8, 28)
    multipliers = rng.choice([ones, one_for_each_input, bits_for_each_channel])
    offset_bits = multipliers + 8 if isinstance(multipliers, int) else rng.choice([0, 6])
    classes = _classes(rng)
    seed = _seed(rng)
    channels = _between(rng, 4, 256)
    return pointwise.add(sources, channels, multipliers, offset_bits, classes=classes, seed=seed)


def rescale(rng: random.Random) -> Layer:
    source = f"INT{rng.randint(12, 36)}"
    target = DataType.named(rng.choice(["INT8", "UINT8", "UINT8", "INT12", "INT16"]))
    channels = _between(rng, 4, 256)
    bits = rng.randint(8, 32)
    rounding = rng.choice(["ROUND", "ROUND", "FLOOR", "HALF_UP"])
    classes = _classes(rng)
    shared = rng.random() < 0.3
    layer = pointwise.rescale(
        source, target.name, channels, bits, rounding, classes=classes, shared=shared, seed=_seed(rng)
    )
    return layer.replace(low=np.full_like(layer.low, target.low), high=np.full_like(layer.high, target.high))


def multiply(rng: random.Random) -> Layer:
    first = rng.choice([*ACTIVATIONS, "INT12", "INT16"])
    return multiplies.multiply(first, rng.choice(ACTIVATIONS), _between(rng, 4, 128), shared=rng.random() < 0.4)


def concat(rng: random.Random) -> Layer:
    datatype = rng.choice(ACTIVATIONS)
    step = _between(rng, 1, 16)
    inputs = [(datatype, step * rng.randint(1, 6)) for _ in range(rng.choice([2, 2, 3, 5]))]
    return pointwise.concat(datatype, *inputs)


def sliced(rng: random.Random) -> Layer:
    step = _between(rng, 1, 16)
    start = step * rng.randint(0, 3)
    end = start + step * rng.randint(1, 4)
    return pointwise.sliced(rng.choice(ACTIVATIONS), end + step, start, end)


def _in_any_form(rng: random.Random, unit: Unit) -> Unit:
    """As it is offered, or as a finished design may have it."""
    leaner = unit.leaner()
    return rng.choice([unit, *leaner]) if leaner else unit


def _folded(make: Callable[[random.Random], Layer]) -> Draw:
    """Any of the units that the optimiser would be offered, at any speed."""

    def draw(rng: random.Random, device: Device) -> Unit | None:
        layer = make(rng)
        slowest = max(unit.cycles for unit in units_for(layer, ANY_SPEED, device))
        speed_up = _between(rng, 1, min(slowest, 1024))
        units = units_for(layer, slowest // speed_up, device)
        return _in_any_form(rng, rng.choice(units)) if units else None

    return draw


def dealt(rng: random.Random, device: Device) -> Unit | None:
    """Of a padded convolution, with a part of a pixel in each beat, or one, or several."""
    rows, columns, channels = _map(rng)
    shape = (rows // 4 * 4, columns // 4 * 4, channels)
    layer = maps.window(shape, 3, rng.choice([1, 1, 2]), before=1, datatype=_activation(rng))
    lanes = rng.choice([channels // 2 if channels % 2 == 0 else channels, channels, 2 * channels, 4 * channels])
    try:
        (unit,) = units_for(layer, ANY_SPEED, device, {"style": "dealt", "simd": lanes})
    except InputError:  # its rows are too long
        return None
    return unit


def _in_style(style: str) -> Draw:
    """A matrix-vector unit in one style, whether or not the optimiser would choose it."""

    def draw(rng: random.Random, device: Device) -> Unit | None:
        layer = matvec(rng)
        _, outputs, inputs = layer.weights.shape
        most_steps = {"wired": 1, "serial": 1, "merged": 4, "paired": 8}.get(style, 64)
        fixed = {
            "pe": max(1, outputs // _between(rng, 1, most_steps)),
            "simd": max(1, inputs // _between(rng, 1, most_steps)),
            "weights": "lut",
            "products": "dsp" if style == "dsp" else "lut",
        }
        if style == "serial":
            digits = useful_digits(layer.inputs[0].datatype.bits)[1:]
            if not digits or len(layer.weights) > 1:
                return None
            fixed["digits"] = rng.choice(digits)
        (unit,) = units_for(layer, ANY_SPEED, device, fixed)
        return unit if style in (unit.dims.style, "serial") else None

    return draw


def _nested(rng: random.Random) -> tuple[Stream, Stream]:
    """A narrow stream and a wide one. One time in three, a vector's last wide beat is short."""
    parts = _between(rng, 2, 32)
    lanes = _between(rng, 1, 16)
    beats = parts * rng.randint(1, 9) + rng.choice([0, 0, 1])
    narrow = _stream(rng, lanes, beats)
    return narrow, narrow._replace(lanes=lanes * parts)


def fifo(rng: random.Random, device: Device) -> Unit:
    stream = _stream(rng, _between(rng, 1, 32), beats=4)
    return Fifo(device, stream, depth=_between(rng, 1, 2000))


def fork(rng: random.Random, device: Device) -> Unit:
    stream = _stream(rng, _between(rng, 1, 32), beats=4)
    return Fork(device, stream, ways=rng.choice([2, 2, 3]), depth=rng.randint(1, 3))


def widen(rng: random.Random, device: Device) -> Unit:
    return _in_any_form(rng, Widen(device, *_nested(rng)))


def narrow(rng: random.Random, device: Device) -> Unit:
    return Narrow(device, *_nested(rng), budget=rng.choice([0, 10**6]))


KINDS: dict[str, Draw] = {
    "matvec": _folded(matvec),
    "window": _folded(window),
    "dealt": dealt,
    "pool": _folded(pool),
    "resize": _folded(resize),
    "overlap": _folded(overlap),
    "threshold": _folded(threshold),
    "add": _folded(add),
    "multiply": _folded(multiply),
    "rescale": _folded(rescale),
    "concat": _folded(concat),
    "slice": _folded(sliced),
    **{kind: _folded(partial(sequences.random_layer, kind=kind)) for kind in sequences.KINDS},
    "fifo": fifo,
    "fork": fork,
    "widen": widen,
    "narrow": narrow,
}
STYLES = {style: _in_style(style) for style in ("stored", "merged", "paired", "wired", "serial", "dsp")}


def sample(kind: str, count: int, seed: int, device: Device = DEVICE) -> list[Unit]:
    """Of a kind of unit, or of a style of matrix-vector unit."""
    draw = (KINDS | STYLES)[kind]
    rng = random.Random(f"{kind} {seed}")
    units: list[Unit] = []
    while len(units) < count:
        unit = draw(rng, device)
        if unit and unit.cost.lut <= MOST_LUTS and unit.cost.bram18 <= MOST_BRAM18 and unit.cycles <= MOST_CYCLES:
            units.append(unit)
    return units
