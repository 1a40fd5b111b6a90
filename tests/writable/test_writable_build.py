"""Two trainings of a binary CNN that is padded with zeros, in one bitstream."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest

import xnorflow
from tests.support.c_driver import CError, SimulatedBoard, c_driver
from tests.support.graphs import Graph
from tests.support.product import expected, snapshot, xnorflow_command
from tests.support.vendor import Machine
from xnorflow.engines.pynq import import_driver, simulated_board
from xnorflow.errors import InputError
from xnorflow.toolchains.bitstream import make_bitstream

OPTIONS = {"board": "pynq-z2", "target_cycles": 80}
FRAMES = np.random.default_rng(1).normal(size=(6, 2, 4, 4)).astype(np.float32)


def trained(seed, channels=4, last_bits=1):
    """The signs of the batch norms' gains depend on the seed, and so does every scale."""
    g = Graph(seed)
    first, second, third = g.rng.uniform(0.5, 2, 3)
    x = g.conv(g.bipolar(g.input(2, 4, 4)), 2, 4, scale=first, pads=[1] * 4)
    x = g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = g.conv(g.bipolar(g.norm(x, 4)), 4, channels, scale=second, pads=[1] * 4)
    x = g.op("Flatten", g.bipolar(g.norm(x, channels)))
    return g.model(g.op("Add", g.dense(x, 4 * channels, 3, last_bits, third), g.rng.normal(size=3)))


def give(folder, model, out):
    path = out.with_suffix(".onnx")
    onnx.save(model, path)
    return xnorflow_command("weights", folder, path, "--out", out)


def with_a_bitstream(folder):
    (folder / "deploy/xnorflow.bit").write_bytes(b"")  # a simulated board does not read it
    return folder


def report_of(folder):
    return json.loads((folder / "report/report.json").read_text())


def assert_gives(found, seed):
    np.testing.assert_allclose(found, expected(trained(seed), FRAMES), rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first") / "build"
    xnorflow.build(trained(0), out=folder, weights="writable", until="generate", **OPTIONS)
    return folder


@pytest.fixture(scope="module")
def second(first, tmp_path_factory):
    folder = tmp_path_factory.mktemp("second") / "build"
    outcome = give(first, trained(1), folder)
    assert outcome.status == 0, outcome.err
    return with_a_bitstream(folder)


@pytest.fixture(scope="module")
def runnable(first, tmp_path_factory):
    return with_a_bitstream(shutil.copytree(first, tmp_path_factory.mktemp("runnable") / "build"))


@pytest.fixture
def device(runnable):
    with simulated_board(runnable) as device:
        yield device


@pytest.fixture
def driver(runnable):
    return import_driver(runnable / "deploy")


def test_the_trainings_differ_in_the_signs_of_their_gains():
    def signs(model):
        gains = {node.input[1] for node in model.graph.node if node.op_type == "BatchNormalization"}
        return [np.sign(onnx.numpy_helper.to_array(x)) for x in model.graph.initializer if x.name in gains]

    for own, other in zip(signs(trained(0)), signs(trained(1)), strict=True):
        assert (own != other).any()


def test_the_hardware_is_the_same_byte_for_byte(first, second):
    assert snapshot(second / "rtl") == snapshot(first / "rtl")
    assert (second / "deploy/weights.bin").read_bytes() != (first / "deploy/weights.bin").read_bytes()
    assert report_of(second)["estimate"] == report_of(first)["estimate"]


@pytest.mark.parametrize("engine", ["python", "rtl", "pynq", pytest.param("hls", marks=pytest.mark.slow)])
def test_an_engine_gives_each_models_results(first, second, engine):
    for seed, folder in enumerate((first, second)):
        assert_gives(xnorflow.Build(folder).run(FRAMES, engine), seed)


@pytest.mark.slow
def test_the_first_builds_netlist_serves_the_second(tmp_path):
    xnorflow.build(trained(0), out=tmp_path / "first", weights="writable", until="synth", **OPTIONS)
    assert give(tmp_path / "first", trained(1), tmp_path / "second").status == 0
    assert report_of(tmp_path / "second")["synthesis"] == report_of(tmp_path / "first")["synthesis"]
    assert_gives(xnorflow.Build(tmp_path / "second").run(FRAMES, "netlist"), 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"backend": "hls"}, {"target_cycles": None, "target_fps": "max"}, {"cap": "dsp=0", "clock_mhz": 150}],
    ids=["hls", "fastest", "capped"],
)
def test_the_options_of_the_first_build_hold_for_the_second(tmp_path, options):
    xnorflow.build(trained(0), out=tmp_path / "first", weights="writable", until="generate", **OPTIONS | options)
    outcome = give(tmp_path / "first", trained(1), tmp_path / "second")
    assert outcome.status == 0, outcome.err
    assert_gives(xnorflow.Build(tmp_path / "second").run(FRAMES, "rtl"), 1)


def test_the_bitstream_is_taken_over(first, second, tmp_path, monkeypatch):
    folder = shutil.copytree(first, tmp_path / "first")
    with monkeypatch.context() as patch:
        Machine(tmp_path / "programs", patch).install("vivado")
        make_bitstream(folder, report_of(folder), "vivado")
    outcome = give(folder, trained(1), tmp_path / "second")
    assert outcome.status == 0, outcome.err
    assert (tmp_path / "second/deploy/xnorflow.bit").read_bytes() == (folder / "deploy/xnorflow.bit").read_bytes()
    assert report_of(tmp_path / "second")["until"] == "package"


def test_a_build_can_be_given_another_model_in_place(first, second, tmp_path):
    folder = shutil.copytree(first, tmp_path / "build")
    assert give(folder, trained(1), folder).status == 0
    assert (folder / "deploy/weights.bin").read_bytes() == (second / "deploy/weights.bin").read_bytes()


def test_the_estimate_shows_what_the_freedom_costs(first):
    report = report_of(first)
    constant = xnorflow.estimate(trained(0), **OPTIONS).report
    assert "writable" not in constant and "loader" not in constant["streams"]
    assert report["writable"]["constant"]["lut"] == pytest.approx(constant["estimate"]["lut"], rel=0.25)
    assert report["writable"]["constant"]["lut"] < report["estimate"]["lut"]
    assert "With constant weights the core would take" in (first / "report/index.html").read_text()


def test_a_folding_file_can_ask_for_it(first):
    for folding in (first / "folding.json", {"layers": {"matvec_1": {"writable": True}}}):
        assert "writable" in xnorflow.estimate(trained(0), folding=folding, **OPTIONS).report
        with pytest.raises(InputError, match="asks for writable weights, and --weights is constant"):
            xnorflow.estimate(trained(0), folding=folding, weights="constant", **OPTIONS)
    with pytest.raises(InputError, match="writable of matvec_1 must be true or false"):
        xnorflow.estimate(trained(0), folding={"layers": {"matvec_1": {"writable": "lut"}}}, **OPTIONS)


def test_a_folding_file_may_be_a_pipe():
    """It is asked before the front end whether the weights are writable, and after it for the rest."""
    reader, writer = os.pipe()
    os.write(writer, b'{"layers": {"matvec_1": {"writable": true, "pe": 2}}}')
    os.close(writer)
    report = xnorflow.estimate(trained(0), folding=f"/dev/fd/{reader}", **OPTIONS).report
    os.close(reader)
    assert "writable" in report
    assert [unit["folding"]["pe"] for unit in report["layers"] if unit["name"] == "matvec_1"] == [2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"channels": 5}, "matvec_1 (node 'Conv_7') has 5 x 36 weights, and in the build 4 x 36"),
        ({"last_bits": 2}, "has weights of INT2, and in the build of BIPOLAR"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(first, tmp_path, change, cause):
    outcome = give(first, trained(1, **change), tmp_path / "second")
    assert outcome.status == 2
    assert cause in outcome.err
    assert not (tmp_path / "second").exists()


def test_a_build_that_cannot_serve_is_refused(first, tmp_path):
    xnorflow.build(trained(0), out=tmp_path / "constant", until="generate", **OPTIONS)
    edited = shutil.copytree(first, tmp_path / "edited")
    with (edited / "rtl/xnorflow_core.sv").open("a") as source:
        source.write("// mine\n")
    for folder, cause in (
        ("constant", "with --weights writable"),
        ("edited", "it was edited"),
        ("none", "no finished"),
    ):
        outcome = give(tmp_path / folder, trained(1), tmp_path / "second")
        assert outcome.status == 2
        assert cause in outcome.err


def test_the_new_build_cannot_lie_in_what_is_copied_into_it(first, tmp_path):
    folder = shutil.copytree(first, tmp_path / "first")
    (folder / "bitstream").mkdir()
    outcome = give(folder, trained(1), folder / "bitstream/second")
    assert outcome.status == 2
    assert "is copied into the new build" in outcome.err


def test_the_driver_changes_models_without_the_bitstream(device, driver, runnable, second, monkeypatch):
    with driver.Accelerator() as accelerator:
        monkeypatch.setattr(device, "download", lambda *_: pytest.fail("the bitstream is loaded again"))
        assert_gives(accelerator.predict(FRAMES), 0)
        for seed, folder in ((1, second), (0, runnable)):
            accelerator.change_weights(folder / "deploy")
            accelerator.self_test()
            assert_gives(accelerator.predict(FRAMES), seed)


def test_two_accelerators_never_run_on_each_others_weights(device, driver, second):
    with driver.Accelerator() as one, driver.Accelerator(second / "deploy", download=False) as other:
        for _ in range(2):
            assert_gives(one.predict(FRAMES), 0)
            assert_gives(other.predict(FRAMES), 1)


def test_a_refused_folder_changes_nothing(device, driver, runnable, second, tmp_path, monkeypatch):
    mixed = shutil.copytree(second / "deploy", tmp_path / "mixed")
    shutil.copy(runnable / "deploy/weights.bin", mixed)
    xnorflow.build(trained(1, channels=5), out=tmp_path / "other", weights="writable", until="generate", **OPTIONS)
    with driver.Accelerator() as accelerator:
        with monkeypatch.context() as patch:
            patch.setattr(device, "write_registers", lambda *_: pytest.fail("the FPGA was written to"))
            for folder, cause in ((mixed, r"weights\.bin is damaged"), (tmp_path / "other/deploy", "other hardware")):
                with pytest.raises(driver.ManifestError, match=cause):
                    accelerator.change_weights(folder)
        assert_gives(accelerator.predict(FRAMES), 0)


def test_an_interrupted_change_is_finished_by_the_next_call(device, driver, second, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with driver.Accelerator() as accelerator, driver.Accelerator(download=False) as bystander:
        with monkeypatch.context() as patch:
            patch.setattr(accelerator._shell, "wait", interrupt)
            with pytest.raises(KeyboardInterrupt):
                accelerator.change_weights(second / "deploy")
        assert_gives(bystander.predict(FRAMES), 0)
        assert_gives(accelerator.predict(FRAMES), 1)


def test_the_c_driver_changes_models_too(device, driver, runnable, second):
    driver.Accelerator().close()  # for the clock
    board = SimulatedBoard(device, runnable)
    weights = [(folder / "deploy/c/weights.bin").read_bytes() for folder in (runnable, second)]
    with c_driver(runnable / "deploy", board) as one, c_driver(second / "deploy", board) as other:
        with pytest.raises(CError, match=r"BAD_SETTING: .*another build"):
            other.open(weights=weights[0])
        one.open(weights=weights[0])
        other.open(weights=weights[1])
        for seed, c in ((0, one), (1, other), (0, one)):
            (found,) = c.predict({"x": FRAMES}).values()
            assert_gives(found, seed)
