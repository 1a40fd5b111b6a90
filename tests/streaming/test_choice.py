"""When weights are streamed, what a folding file may ask, and the rate that the memory port then allows."""

import dataclasses

import pytest

import xnorflow
from tests.support.device import DEVICE
from tests.support.graphs import Graph
from tests.support.networks import perceptron
from xnorflow.design import fit
from xnorflow.design.advice import advice
from xnorflow.design.fold import fold, fold_to_fit
from xnorflow.design.overrides import folding_file, read_folding
from xnorflow.design.shell import board_cycles
from xnorflow.design.target import Target
from xnorflow.engines.pynq import import_driver, simulated_board
from xnorflow.errors import InputError
from xnorflow.target.boards import load_board

Z2 = load_board("pynq-z2")
TARGET = Target(fps=1000)
NETWORK = perceptron(256, 512, 128, 10, datatype="UINT4", weights="INT4")  # 512, 256 and 5 kilobits
STREAM = {"weights": "stream"}


def with_block_ram(cells):
    return dataclasses.replace(Z2, resources=Z2.resources._replace(lut=5000, bram18=cells))


def streamed(design):
    return [instance.name for instance in design.streaming]


def convolution(size=4):
    g = Graph()
    x = g.conv(g.quant(g.input(8, size, size), 3, 0.5), 8, 12, bits=4, scale=0.125, pads=[1] * 4)
    return g.model(g.dense(g.op("Flatten", g.quant(g.norm(x, 12), 2, 0.5)), 12 * size * size, 3, bits=2))


def estimate(layers, **options):
    return xnorflow.estimate(convolution(), "pynq-z2", folding={"layers": layers}, **options).report


@pytest.mark.parametrize(("cells", "names"), [(60, []), (24, ["matvec_0"]), (4, ["matvec_0", "matvec_1"])])
def test_as_few_are_streamed_as_must_be(cells, names):
    board = with_block_ram(cells)
    design, _ = fold_to_fit(NETWORK, board, 100, TARGET)
    assert fit.fits(design, board)
    assert streamed(design) == names
    assert ("streamed" in design.streams()) == bool(names)

    again, _ = fold_to_fit(NETWORK, board, 100, TARGET, read_folding(folding_file(design), NETWORK, design.device))
    assert folding_file(again) == folding_file(design)


def test_a_matrix_whose_memory_is_fixed_is_not_streamed():
    board = with_block_ram(4)
    overrides = read_folding({"layers": {"matvec_0": {"weights": "block"}}}, NETWORK, DEVICE)
    design, _ = fold_to_fit(NETWORK, board, 100, TARGET, overrides)
    assert not fit.fits(design, board)
    assert not streamed(design)


@pytest.mark.slow
def test_nothing_is_streamed_at_a_rate_that_the_port_cannot_carry_and_the_advice_is_to_slow_down():
    """The two large matrices are 12,288 words of 64 bits."""
    board = with_block_ram(4)
    target = Target(fps=100e6 / 12_000)
    design, _ = fold_to_fit(NETWORK, board, 100, target)
    assert not fit.fits(design, board)
    assert not streamed(design)
    assert "A slower target would fit" in advice(NETWORK, design, board, target)

    fastest, _ = fold_to_fit(NETWORK, board, 100, Target.of(target_fps="max"))
    assert fit.fits(fastest, board)


def test_a_target_beyond_the_port_is_refused_with_its_cause():
    overrides = read_folding({"layers": {"matvec_0": STREAM}}, NETWORK, DEVICE)
    with pytest.raises(InputError, match=r"takes 8,208 cycles.*carrying the input and the streamed weights"):
        fold(NETWORK, Z2, 100, Target(fps=20_000), overrides)
    design = fold(NETWORK, Z2, 100, Target(cycles=5000), overrides)  # this speaks of the core alone
    assert design.cycles <= 5000 < 256 * 512 * 4 // 64 <= board_cycles(design, Z2)


def test_the_map_is_held_and_each_weight_is_read_once():
    report = estimate({"matvec_0": {**STREAM, "pe": 2, "simd": 8}})
    assert report["wires"][report["layers"][0]["inputs"][0]]["beats"] == 4 * 4
    assert [unit["name"] for unit in report["layers"][:3]] == ["matvec_0", "threshold_0", "reorder_0"]
    assert report["weights"]["frame_bytes"] == 12 * 8 * 9 * 4 // 8
    assert any("As the folding asks, the weights of matvec_0" in note for note in report["notes"])


def test_an_activation_of_several_lanes_follows_the_reordering():
    report = estimate({"matvec_0": STREAM, "threshold_0": {"pe": 2}})
    names = [unit["name"] for unit in report["layers"]]
    assert names.index("reorder_0") < names.index("threshold_0")


def test_the_folding_of_a_window_that_is_not_built_is_told_of():
    report = estimate({"matvec_0": STREAM, "window_0": {"simd": 2}})
    assert any("the folding of window_0 is passed over" in warning for warning in report["warnings"])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"pe": 5}, "pe must divide the 12 outputs"),
        ({"simd": 9}, "simd must be at most the 8 channels"),
        ({"products": "table"}, "products is 'table'"),
        ({"digits": 2}, "digits"),
    ],
)
def test_a_folding_that_cannot_be_streamed_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        estimate({"matvec_0": STREAM | keys})


@pytest.mark.slow
@pytest.mark.parametrize("layers", [["matvec_0"], ["matvec_0", "matvec_1", "matvec_2"]], ids=["one", "three"])
def test_the_shell_keeps_the_rate_of_the_port_behind_a_late_memory(layers, tmp_path):
    """The core alone would be faster, so the weights set the pace."""
    g = Graph()
    x = g.input(128)
    for _ in range(3):
        x = g.dense(g.quant(x, 2, 8), 128, 128, bits=4)
    folding = {"layers": {name: {**STREAM, "pe": 8, "simd": 4} for name in layers}}
    built = xnorflow.build(g.model(x), "pynq-z2", tmp_path, folding=folding, target_cycles=700, until="generate")
    estimated = 100e6 / built.report["estimate"]["board_fps"]
    assert estimated >= len(layers) * 128 * 128 * 4 // 64

    (tmp_path / "deploy/xnorflow.bit").write_bytes(b"")
    with simulated_board(tmp_path) as device, import_driver(tmp_path / "deploy").Accelerator() as accelerator:
        device.command("latency", 30)
        few, many = (accelerator.throughput_test(frames) for frames in (8, 24))
    assert (many["cycles"] - few["cycles"]) / 16 == pytest.approx(estimated, rel=0.1)
    assert many["held_back_by"] == "memory"


def test_a_layer_whose_every_row_waits_for_the_last_gets_its_fifo():
    """Each of its 16 rows takes longer to give than to make, and the reordering has no cycle to spare."""
    g = Graph()
    x = g.conv(g.quant(g.input(8, 3, 3), 3, 0.5), 8, 128, bits=2, scale=0.125, pads=[1] * 4)
    model = g.model(g.dense(g.op("Flatten", g.quant(g.norm(x, 128), 2, 0.5)), 1152, 3, bits=2))
    folding = {"layers": {"matvec_0": {**STREAM, "pe": 8, "simd": 8}}}
    report = xnorflow.estimate(model, "pynq-z2", folding=folding, target_cycles=2304).report
    assert report["estimate"]["cycles_per_frame"] == 2 * 1152
    assert "fifo" in [unit["kind"] for unit in report["layers"]]
