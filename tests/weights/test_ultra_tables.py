"""Matrices in UltraRAM: every coding of a weight and every shape of a table, in one core."""

import functools

import numpy as np
import pytest

from tests.support.matvecs import random_values, reference_of
from tests.support.networks import Layers
from xnorflow.design.fold import fold
from xnorflow.design.overrides import Overrides
from xnorflow.design.target import Target
from xnorflow.engines import hls, netlist, rtl
from xnorflow.errors import ToolError
from xnorflow.generate.hls import hls_files
from xnorflow.generate.loader import weights_file
from xnorflow.generate.rtl import rtl_files
from xnorflow.hardware.blocks.loaded import UltraTable
from xnorflow.runtime.packing import pack, unpack
from xnorflow.target.boards import load_board
from xnorflow.toolchains import yosys

BOARD = load_board("zcu104")
SPAN = 20_000
# Each reads the same 50 inputs: the type of the weights, outputs, pe, simd, products, and the activation.
MATRICES = [
    ("BIPOLAR", 7, 2, 9, "lut", "BIPOLAR"),
    ("BIPOLAR", 5, 3, 4, "dsp", None),
    ("TERNARY", 4, 1, 50, "lut", None),
    ("UINT3", 3, 3, 17, "lut", None),  # two cells side by side
    ("UINT2", 4, 2, 3, "dsp", "BINARY"),
    ("INT4", 90, 1, 1, "lut", None),  # two banks
    ("INT19", 330, 2, 2, "dsp", None),  # three banks of paired cells
]


@pytest.mark.parametrize(
    ("depth", "width", "cells"), [(2048, 144, 1), (4096, 72, 1), (2049, 73, 2), (752, 1408, 10), (4125, 76, 3)]
)
def test_a_table_takes_the_shape_with_fewer_cells(depth, width, cells):
    assert UltraTable(depth, width).cost.uram == cells


@functools.cache
def case(datatype, clock_mhz):
    layers = Layers((2, 50), datatype)
    outputs = []
    fixed = {}
    for weights, count, pe, simd, products, activation in MATRICES:
        outputs.append(layers.dense(layers.input, count, activation, weights))
        fixed[outputs[-1].name] = {"pe": pe, "simd": simd, "weights": "ultra", "products": products}
    design = fold(layers.network(*outputs), BOARD, clock_mhz, Target(cycles=SPAN // 2), Overrides(fixed)).counted()
    frames = random_values(layers.input.datatype, (2, 2, 50), np.random.default_rng(0))
    return design, frames, [reference_of(layer)(frames) for layer in layers.layers]


def written(design, folder):
    (folder / "rtl").mkdir()
    for name, text in rtl_files(design).items():
        (folder / "rtl" / name).write_text(text)
    return folder


@pytest.mark.parametrize("datatype", ["INT3", pytest.param("BIPOLAR", marks=pytest.mark.slow)])
def test_the_twins_are_exact_under_stalls(datatype, tmp_path):
    design, frames, wanted = case(datatype, 300)
    sources = written(design, tmp_path) / "rtl"
    run = rtl.simulate(sources, design.streams(), [frames], SPAN, stall_seed=1, weights=weights_file(design))
    np.testing.assert_equal(run.outputs, wanted)


@pytest.mark.slow
@pytest.mark.parametrize("datatype", ["INT3", "BIPOLAR"])
def test_the_cpp_takes_the_same_file_and_no_other(datatype, tmp_path):
    design, frames, wanted = case(datatype, 300)
    for name, text in hls_files(design).items():
        (tmp_path / name).write_text(text)
    streams = design.streams()
    beats = [pack(frames, streams["inputs"][0])]
    found = hls.run_packed(tmp_path, streams, beats, weights_file(design))
    np.testing.assert_equal([unpack(data, stream) for data, stream in zip(found, streams["outputs"])], wanted)
    for wrong in (b"", weights_file(design)[::-1]):
        with pytest.raises(ToolError, match="the core has no weights, or has refused them"):
            hls.run_packed(tmp_path, streams, beats, wrong)


@pytest.mark.slow
def test_the_netlists_are_exact_and_as_large_as_estimated(tmp_path):
    design, frames, wanted = case("INT3", 300)
    streams = design.streams()
    folder = written(design, tmp_path)
    core = yosys.netlist(folder, family=BOARD.fabric)
    found = netlist.simulate(core, streams, [pack(frames, streams["inputs"][0])], SPAN, weights_file(design))
    np.testing.assert_equal([unpack(data, stream) for data, stream in zip(found, streams["outputs"])], wanted)

    synthesis = yosys.synthesise(folder, family=BOARD.fabric)
    assert synthesis["uram"] == design.cost.uram == 11
    assert design.cost.lut == pytest.approx(synthesis["lut"], rel=0.1)
