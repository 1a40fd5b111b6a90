"""When weights go to UltraRAM."""

import dataclasses

import pytest

import xnorflow
from tests.support.networks import Layers, perceptron
from tests.support.product import small_model
from xnorflow.design import fit
from xnorflow.design.advice import advice
from xnorflow.design.fold import fold, fold_to_fit
from xnorflow.design.overrides import folding_file, read_folding
from xnorflow.design.target import Target
from xnorflow.errors import InputError
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device

KV260 = load_board("kv260")
TARGET = Target(cycles=20_000)
NETWORK = perceptron(512, 256, 10, datatype="UINT4", weights="INT4")  # half a megabit in its first layer
FINN = {"MVAU_hls_0": {"PE": 2, "SIMD": 4, "ram_style": "ultra"}}


def shrunk(**resources):
    return dataclasses.replace(KV260, resources=KV260.resources._replace(**resources))


def memories(estimate):
    return [entry["memory"] for entry in estimate.report["weights"]["layers"]]


def test_a_design_that_fits_with_constants_keeps_them():
    design, _ = fold_to_fit(NETWORK, KV260, 100, TARGET)
    assert "loader" not in design.streams()
    assert folding_file(design) == folding_file(fold(NETWORK, KV260, 100, TARGET))


@pytest.mark.parametrize("target", [TARGET, Target()], ids=["a target", "none"])
def test_one_that_does_not_is_loaded_and_its_folding_file_repeats_it(target):
    board = shrunk(lut=6000, bram18=8)
    assert not fit.fits(fold(NETWORK, board, 100, target), board)
    design, _ = fold_to_fit(NETWORK, board, 100, target)
    assert fit.fits(design, board)
    folding = folding_file(design)
    assert [keys["weights"] == "ultra" for keys in folding["layers"].values()] == [True, False]

    again, _ = fold_to_fit(NETWORK, board, 100, target, read_folding(folding, NETWORK, design.device))
    assert folding_file(again) == folding


def test_fifos_go_first_and_need_no_loader():
    layers = Layers((64, 64, 8), "INT8")
    whole_map_later = layers.total(layers.input)
    for _ in range(6):
        whole_map_later = layers.doubled(whole_map_later)
    network = layers.network(layers.add(layers.input, whole_map_later))
    board = shrunk(lut=4000, bram18=12)
    constant = fold(network, board, 100, TARGET)
    assert not fit.fits(constant, board)

    design, _ = fold_to_fit(network, board, 100, TARGET)
    assert fit.fits(design, board)
    assert design.cost.uram > 0
    assert design.streams() == constant.streams()


def wide_rows():
    layers = Layers((8, 2000, 16), "INT8")
    return layers.network(layers.dense(layers.window(layers.input), 4))


@pytest.mark.parametrize("target", [Target(cycles=300_000), Target.of(target_fps="max")], ids=["a target", "max"])
def test_rows_move_too_and_the_folding_file_repeats_that(target):
    network = wide_rows()
    board = shrunk(lut=6000, bram18=8)
    design, _ = fold_to_fit(network, board, 100, target)
    assert fit.fits(design, board)
    assert design.cycles <= 300_000
    assert "loader" not in design.streams()
    folding = folding_file(design)
    assert folding["layers"]["window_0"]["memory"] == "ultra"

    again, _ = fold_to_fit(network, board, 100, Target(design.cycles), read_folding(folding, network, design.device))
    assert (folding_file(again), again.cost) == (folding, design.cost)


def test_rows_stay_where_a_folding_file_puts_them():
    network = wide_rows()
    for board, memory in ((shrunk(lut=6000, bram18=8), "block"), (KV260, "ultra")):
        overrides = read_folding({"layers": {"window_0": {"memory": memory}}}, network, Device.of(board, 100))
        design, _ = fold_to_fit(network, board, 100, Target(cycles=300_000), overrides)
        assert folding_file(design)["layers"]["window_0"]["memory"] == memory
        assert (design.cost.uram > 0) == (memory == "ultra")


def test_nothing_is_loaded_where_that_would_not_help():
    board = shrunk(lut=6000, bram18=8, uram=1)
    design, _ = fold_to_fit(NETWORK, board, 100, TARGET)
    assert "loader" not in design.streams()
    assert design.streaming


def test_the_advice_knows_that_a_slower_design_could_be_loaded():
    board = shrunk(lut=6000, bram18=8)
    fast = Target(cycles=100)
    design, _ = fold_to_fit(NETWORK, board, 100, fast)
    assert not fit.fits(design, board)
    assert advice(NETWORK, design, board, fast).startswith("A slower target would fit")


@pytest.mark.parametrize("backend", ["rtl", "hls"])
def test_finns_ultra_is_ultra_ram(backend):
    estimate = xnorflow.estimate(small_model(), "kv260", folding=FINN, backend=backend)
    assert memories(estimate)[0] == "ultra"
    assert estimate.uram == 1
    assert not any("URAM" in warning for warning in estimate.report["warnings"])


def test_without_ultra_ram_finns_file_gets_block_ram_and_ours_is_refused():
    estimate = xnorflow.estimate(small_model(), "pynq-z2", folding=FINN)
    assert memories(estimate)[0] == "block"
    assert any("MVAU_hls_0 gets block RAM" in warning for warning in estimate.report["warnings"])
    with pytest.raises(InputError, match="matvec_0 asks for UltraRAM, which needs a board that has some"):
        xnorflow.estimate(small_model(), "pynq-z2", folding={"layers": {"matvec_0": {"weights": "ultra"}}})
