"""Writable units: their sources do not depend on their numbers, and they compute what they are loaded with."""

import functools

import numpy as np
import pytest

from tests.support.concurrent_hls import run_concurrently
from tests.support.conformance import check_together, side_by_side
from tests.support.matvecs import random_values, reference_of
from xnorflow.engines import netlist, rtl
from xnorflow.engines.hls import run_packed
from xnorflow.generate.hls import hls_files
from xnorflow.generate.loader import weights_file
from xnorflow.generate.rtl import rtl_files
from xnorflow.hardware.units import units_for
from xnorflow.network.datatype import DataType
from xnorflow.network.layers import Add, MatVec, Rescale, Threshold
from xnorflow.network.tensor import ONE_CLASS, Classes, Tensor
from xnorflow.runtime.packing import pack, unpack
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device
from xnorflow.toolchains import yosys

BOARD = load_board("kv260")
DEVICE = Device.of(BOARD, 250)
PIXELS = (2, 3)
BORDERS = Classes(((0, 1), (0, 1, 2)))
SPAN = 2_000
FRAMES = 6


def tensor(name, datatype, channels):
    return Tensor(name, (*PIXELS, channels), DataType.named(datatype))


def numbers(rng, bits, shape):
    """Signed, of every size that the width holds, and with both of its ends."""
    most = (1 << (bits - 1)) - 1
    sizes = [most >> int(shift) for shift in rng.integers(0, bits, np.prod(shape))]
    values = [most, -most, *(size * int(rng.integers(-999, 1000)) // 999 for size in sizes[2:])]
    return rng.permutation(np.array(values, object)).reshape(shape)


def matvec(rng, x, weight, outputs, inputs, compares=False):
    source, declared = tensor("input_0", x, inputs), DataType.named(weight)
    weights = random_values(declared, (1, outputs, inputs), rng)
    weights[0, rng.permutation(outputs)[:2]] = [[declared.low], [declared.high]]
    reach = inputs * max(-declared.low, declared.high) * max(-source.datatype.low, source.datatype.high)
    thresholds = None
    if compares:
        thresholds = random_values(source.datatype, (BORDERS.count, inputs), rng) @ weights[0].T
        thresholds[rng.integers(BORDERS.count), :2] = rng.permutation([-reach - 9, reach + 9])
    layer = MatVec(
        inputs=(source,),
        output=tensor("matvec_0", "BIPOLAR" if compares else DataType.spanning(-reach, reach).name, outputs),
        weights=weights,
        thresholds=thresholds,
        classes=BORDERS if compares else ONE_CLASS,
        writable=True,
        declared=declared,
    )
    return layer, reference_of(layer)


def threshold(rng, x, y, channels, count, monotonic=True, classes=ONE_CLASS):
    source, output = tensor("input_0", x, channels), tensor("threshold_0", y, channels)
    rows = (classes.count, channels)
    steps = np.sort(rng.integers(source.datatype.low, source.datatype.high + 2, (*rows, count)))
    levels = random_values(output.datatype, (*rows, count + 1), rng)
    if monotonic:
        levels = np.where(rng.random((*rows, 1)) < 0.5, np.sort(levels), np.sort(levels)[..., ::-1])

    def reference(frames):
        passed = (frames[..., None] >= steps[classes.of_pixels()]).sum(axis=-1, keepdims=True)
        own_levels = np.broadcast_to(levels[classes.of_pixels()], (*frames.shape, count + 1))
        return np.take_along_axis(own_levels, passed, axis=-1)[..., 0]

    fields = {"steps": steps, "levels": levels, "classes": classes, "monotonic": monotonic}
    return Threshold(inputs=(source,), output=output, writable=True, **fields), reference


def add(rng, types, y, channels, bits, offset_bits=0):
    classes = BORDERS if offset_bits else ONE_CLASS
    multipliers = numbers(rng, bits, (len(types), channels)).astype(np.int64)
    offsets = numbers(rng, offset_bits or 1, (classes.count, channels)).astype(np.int64)
    layer = Add(
        inputs=tuple(tensor(f"input_{number}", x, channels) for number, x in enumerate(types)),
        output=tensor("add_0", y, channels),
        multipliers=multipliers,
        offsets=offsets,
        classes=classes,
        writable=True,
        multiplier_bits=bits,
        offset_bits=offset_bits,
    )
    return layer, lambda *frames: sum(map(np.multiply, frames, multipliers)) + offsets[classes.of_pixels()]


def rescale(rng, x, y, channels, bits, shift):
    source, output = tensor("input_0", x, channels), tensor("rescale_0", y, channels)
    offset_bits = source.datatype.bits + bits
    multipliers, offsets = numbers(rng, bits, (channels,)), numbers(rng, offset_bits, (BORDERS.count, channels)) >> 6
    low, high = np.sort(random_values(output.datatype, (2, channels), rng), axis=0)
    layer = Rescale(
        inputs=(source,),
        output=output,
        multipliers=multipliers,
        offsets=offsets,
        shift=shift,
        rounding="FLOOR",
        low=low,
        high=high,
        classes=BORDERS,
        writable=True,
        multiplier_bits=bits,
        offset_bits=offset_bits,
    )
    return layer, lambda x: np.clip((x * multipliers + offsets[BORDERS.of_pixels()]) >> shift, low, high).astype(int)


def folded(pe, simd, weights="lut", products="lut"):
    return {"pe": pe, "simd": simd, "weights": weights, "products": products}


CASES = [
    (matvec, ("BIPOLAR", "BIPOLAR", 7, 23, True), folded(2, 5)),
    (matvec, ("BIPOLAR", "BIPOLAR", 4, 6), folded(4, 6)),  # one step, so the table is registers
    (matvec, ("INT3", "BIPOLAR", 5, 9, True), folded(1, 9, "block")),
    (matvec, ("BIPOLAR", "INT3", 5, 9), folded(3, 4)),
    (matvec, ("BIPOLAR", "TERNARY", 4, 7, True), folded(4, 2, products="dsp")),
    (matvec, ("INT4", "INT4", 6, 10), folded(6, 5, products="dsp")),
    (matvec, ("UINT4", "INT4", 8, 40), folded(4, 20, products="dsp")),
    (matvec, ("UINT3", "UINT2", 3, 8, True), folded(1, 3, "ultra")),
    (threshold, ("INT9", "INT4", 5, 15, True, BORDERS), {"pe": 2, "tables": "lut"}),
    (threshold, ("UINT40", "TERNARY", 3, 2), {"pe": 3, "tables": "block"}),
    (threshold, ("BIPOLAR", "BINARY", 4, 1), {"pe": 4}),
    (threshold, ("INT5", "INT7", 3, 5, False), {"pe": 2}),
    (add, (["INT4", "BIPOLAR"], "INT41", 5, 35), {"pe": 2, "products": "lut"}),
    (add, (["UINT8", "INT9"], "INT48", 3, 35, 30), {"pe": 1, "products": "dsp"}),
    (add, (["INT3"], "INT5", 4, 2, 3), {"pe": 4}),
    (rescale, ("INT30", "INT12", 3, 50, 58), {"pe": 2, "products": "dsp"}),
    (rescale, ("UINT7", "UINT8", 4, 20, 14), {"pe": 1, "products": "lut"}),
]


@functools.cache
def units(seed):
    rng = np.random.default_rng(seed)
    cases = []
    for make, arguments, folding in CASES:
        layer, reference = make(rng, *arguments)
        cases.append((units_for(layer, 10**9, DEVICE, folding)[-1].counted(), reference))
    return cases


def design_of(seed):
    return side_by_side([unit for unit, _ in units(seed)])


def test_the_sources_do_not_depend_on_the_numbers():
    assert rtl_files(design_of(0)) == rtl_files(design_of(1))
    assert hls_files(design_of(0)) == hls_files(design_of(1))
    assert weights_file(design_of(0)) != weights_file(design_of(1))


def test_one_models_cpp_computes_anothers_layers(tmp_path):
    def run(design, sent):
        for name, text in hls_files(design_of(0)).items():
            (tmp_path / name).write_text(text)
        return run_packed(tmp_path, design.streams(), sent, weights=weights_file(design))

    for seed in (1, 2):
        check_together(units(seed), run, FRAMES, seed)


@pytest.mark.slow
@pytest.mark.parametrize("conditions", [{"starts_once": True}, {"stall_seed": 1}], ids=str)
def test_the_cpp_keeps_its_promises_with_all_processes_at_once(conditions):
    check_together(units(0), lambda design, sent: run_concurrently(design, sent, **conditions).outputs, FRAMES, seed=0)


def written(design, folder):
    (folder / "rtl").mkdir()
    for name, text in rtl_files(design).items():
        (folder / "rtl" / name).write_text(text)
    return folder


def with_spare_lanes(streams):
    """As if every lane of every beat held an element."""
    for stream in streams["inputs"] + streams["outputs"]:
        stream["shape"] = [stream["beats_per_frame"] * stream["elements_per_beat"]]
    return streams


def test_one_models_rtl_computes_anothers_layers_under_stalls(tmp_path):
    sources = written(design_of(0), tmp_path) / "rtl"

    def run(design, sent):
        streams = with_spare_lanes(design.streams())
        frames = [unpack(data, stream) for data, stream in zip(sent, streams["inputs"])]
        found = rtl.simulate(sources, streams, frames, SPAN, stall_seed=1, weights=weights_file(design))
        return [pack(values, stream) for values, stream in zip(found.outputs, streams["outputs"])]

    for seed in (1, 2):
        check_together(units(seed), run, FRAMES, seed)


@pytest.mark.slow
def test_so_do_its_cells_and_they_are_as_many_as_estimated(tmp_path):
    folder = written(design_of(0), tmp_path)
    core = yosys.netlist(folder, family=BOARD.fabric)

    def run(design, sent):
        beats = [packed.reshape(FRAMES, -1) for packed in sent]
        return netlist.simulate(core, design.streams(), beats, SPAN, weights_file(design))

    check_together(units(1), run, FRAMES, seed=1)
    synthesis = yosys.synthesise(folder, family=BOARD.fabric)
    estimate = design_of(0).cost
    assert (synthesis["bram18"], synthesis["uram"], synthesis["dsp"]) == (estimate.bram18, estimate.uram, estimate.dsp)
    assert estimate.lut == pytest.approx(synthesis["lut"], rel=0.1)
