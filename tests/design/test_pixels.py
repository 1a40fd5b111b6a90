"""Whole designs with several pixels in a cycle, and with windows that interleave their taps."""

import numpy as np
import pytest

from tests.support.design_model import rate_of
from tests.support.device import DEVICE
from tests.support.matvecs import random_values
from tests.support.networks import Layers, convolutional, flat
from xnorflow.design.fold import fold, fold_to_fit, speed_curve
from xnorflow.design.overrides import folding_file, read_folding
from xnorflow.design.target import Target
from xnorflow.design.timing import latency
from xnorflow.engines.rtl import simulate
from xnorflow.errors import InputError
from xnorflow.generate.rtl import rtl_files
from xnorflow.hardware.blocks.maps.interleaving import wire_order
from xnorflow.target.boards import load_board

BOARD = load_board("pynq-z2")
NETWORK = convolutional()  # its maps are 8 by 8 and 4 by 4


def strided():
    """A valid convolution, and a strided one with a strided shortcut."""
    layers = Layers((10, 10, 2), "UINT2")
    start = layers.dense(layers.window(layers.input, pad=0), 4)
    arm = layers.dense(layers.window(start, stride=2), 4, activation=None)
    shortcut = layers.dense(layers.window(start, kernel=1, pad=0, stride=2), 4, activation=None)
    return layers.network(layers.dense(flat(layers.total(layers.sign(layers.add(arm, shortcut)))), 3, activation=None))


def deep_convolution():
    layers = Layers((4, 4, 8), "UINT4")
    return layers.network(layers.dense(layers.window(layers.input), 4, activation=None, weights="INT3"))


def pixels_a_beat(design, network):
    """Of each window."""
    units = {instance.name: instance.unit for instance in design.instances}
    windows = [layer for layer in network.layers if layer.kind == "window"]
    return [max(1, units[layer.name].inputs[0].lanes // layer.inputs[0].channels) for layer in windows]


def check_rtl(design, network, folder):
    for file, text in rtl_files(design).items():
        (folder / file).write_text(text)
    frames = [random_values(x.datatype, (24, *x.shape), np.random.default_rng(0)) for x in network.inputs]
    span = latency(design) + design.cycles

    steady = simulate(folder, design.streams(), frames, span)
    assert (steady.cycles_per_frame, steady.latency_cycles) == (design.cycles, latency(design))
    for run in (steady, simulate(folder, design.streams(), frames, span, stall_seed=1)):
        np.testing.assert_array_equal(run.outputs[0], network.run(frames)[0])


@pytest.mark.parametrize(("cycles", "pixels"), [(64, [1, 1]), (63, [2, 1]), (16, [4, 1]), (8, [8, 2])])
def test_only_the_layers_that_need_them_take_several_pixels(cycles, pixels):
    design = fold(NETWORK, BOARD, 100, Target(cycles))
    assert design.cycles <= cycles
    assert pixels_a_beat(design, NETWORK) == pixels


@pytest.mark.parametrize("target", [Target(), Target.of(target_fps="max")], ids=str)
def test_a_search_for_speed_ends_at_one_pixel(target):
    assert fold(NETWORK, BOARD, 100, target).cycles >= 64


def test_the_curve_ends_at_one_pixel():
    assert speed_curve(NETWORK, BOARD, 100)[-1].cycles == 64


def test_a_row_in_a_cycle_is_the_limit():
    with pytest.raises(InputError, match=r"takes 8 cycles .* window_0 at its most parallel"):
        fold(NETWORK, BOARD, 100, Target(7))


def test_a_window_with_no_choice_of_memory_is_read_back_on_a_board_with_ultra_ram():
    board = load_board("kv260")
    design, _ = fold_to_fit(NETWORK, board, 100, Target(64))
    folding = folding_file(design)
    assert any(entry.get("style") == "dealt" for entry in folding["layers"].values())
    again, _ = fold_to_fit(NETWORK, board, 100, overrides=read_folding(folding, NETWORK, design.device))
    assert folding_file(again) == folding


def test_a_folding_file_keeps_its_pixels():
    for cycles in (64, 16):
        design = fold(NETWORK, BOARD, 100, Target(cycles))
        overrides = read_folding(folding_file(design), NETWORK, DEVICE)
        assert rtl_files(fold(NETWORK, BOARD, 100, overrides=overrides)) == rtl_files(design)
        with pytest.raises(InputError, match=f"takes {cycles} cycles"):
            fold(NETWORK, BOARD, 100, Target(cycles // 2), overrides)


@pytest.mark.parametrize(
    ("folding", "message"),
    [
        ({"layers": {"window_0": {"simd": 6}}}, "at most 2 or, for several pixels in a cycle, 4 or 8 or 16"),
        ({"layers": {"window_0": {"simd": 4, "style": "ring"}}}, "A 'ring' takes one pixel at a time"),
        ({"MVAU_hls_0": {"PE": 16, "SIMD": 18}}, "beyond its channels"),
    ],
)
def test_lanes_that_suit_no_row_are_refused(folding, message):
    with pytest.raises(InputError, match=message):
        read_folding(folding, NETWORK, DEVICE)


@pytest.mark.parametrize(("network", "cycles"), [(NETWORK, 32), (NETWORK, 8), (strided(), 50)])
def test_the_fifos_keep_the_rate(network, cycles):
    design = fold(network, BOARD, 100, Target(cycles))
    assert rate_of(design) == design.cycles == cycles


@pytest.mark.parametrize(
    ("network", "cycles"),
    [(NETWORK, 16), *(pytest.param(*x, marks=pytest.mark.slow) for x in [(NETWORK, 8), (strided(), 50)])],
)
def test_the_rtl_keeps_the_estimate(network, cycles, tmp_path):
    check_rtl(fold(network, BOARD, 100, Target(cycles)), network, tmp_path)


@pytest.mark.parametrize("style", ["dealt", pytest.param("shift", marks=pytest.mark.slow)])
def test_a_matrix_reads_interleaved_taps_with_no_converter(style, tmp_path):
    network = deep_convolution()
    folding = {"layers": {"window_0": {"simd": 2, "style": style}, "matvec_0": {"simd": 18, "pe": 4}}}
    design = fold(network, BOARD, 100, overrides=read_folding(folding, network, DEVICE))
    assert not {instance.unit.kind for instance in design.instances} & {"widen", "narrow"}
    check_rtl(design, network, tmp_path)


def test_the_order_on_the_wire():
    layers = Layers((2, 2, 4), "UINT4")
    layers.window(layers.input, kernel=2, pad=0)
    (window,) = layers.layers
    assert wire_order(window, {"simd": 2, "taps": 4}).tolist() == [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15]
    assert wire_order(window, {"simd": 2, "taps": 1}).tolist() == list(range(16))


def test_only_a_matrix_can_read_interleaved_taps():
    layers = Layers((4, 4, 8), "UINT4")
    network = layers.network(layers.window(layers.input))
    chosen = folding_file(fold(network, BOARD, 100, Target(64)))["layers"]["window_0"]
    assert chosen["simd"] == 8
    overrides = read_folding({"layers": {"window_0": {"simd": 2, "taps": 9}}}, network, DEVICE)
    with pytest.raises(InputError, match="window_0 cannot give all its taps with a simd of 2"):
        fold(network, BOARD, 100, overrides=overrides)
