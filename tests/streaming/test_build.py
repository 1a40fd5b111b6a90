"""A build with streamed weights, on every engine and under both drivers."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

import xnorflow
from tests.support.c_driver import CError, SimulatedBoard, c_driver
from tests.support.graphs import Graph
from tests.support.packages import check_package
from tests.support.product import expected, snapshot, xnorflow_command
from tests.support.vendor import Machine
from xnorflow.engines.pynq import import_driver, simulated_board
from xnorflow.errors import InputError
from xnorflow.toolchains.bitstream import make_bitstream, package

STREAM = {"weights": "stream"}
FOLDING = {
    "layers": {
        "matvec_0": {**STREAM, "pe": 2, "simd": 4, "products": "dsp"},
        "matvec_1": {**STREAM, "pe": 2, "simd": 3},
        "matvec_2": {**STREAM, "pe": 2, "simd": 2},  # it compares its own sums, with classes for its padding
        "matvec_3": {**STREAM, "pe": 1, "simd": 8},
    }
}
FRAMES = np.random.default_rng(1).normal(size=(5, 4, 4, 3)).astype(np.float32)


def model(seed=0):
    """A shortcut round two convolutions, and then a binary one and a dense layer."""
    g = Graph(seed)
    x = g.quant(g.input(4, 4, 3), 3, 0.5)
    inner = g.norm(g.conv(x, 4, 6, bits=4, scale=0.125, pads=[1] * 4), 6)
    inner = g.quant(g.op("Relu", inner), 2, 0.5, signed=False)
    inner = g.quant(g.conv(inner, 6, 4, bits=3, scale=0.25, pads=[1] * 4), 3, 0.5)
    joined = g.bipolar(g.op("Add", x, inner))
    signs = g.bipolar(g.conv(joined, 4, 4, pads=[1] * 4))
    return g.model(g.dense(g.op("Flatten", signs), 48, 5, bits=4, scale=0.5))


def build(folder, seed=0, until="generate", **options):
    options = {"board": "pynq-z2", "folding": FOLDING, "target_cycles": 1000, **options}
    xnorflow.build(model(seed), out=folder, until=until, **options)
    (folder / "deploy/xnorflow.bit").write_bytes(b"")  # a simulated board does not read it
    return folder


def report_of(folder):
    return json.loads((folder / "report/report.json").read_text())


def flipped(data, place=9):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build(tmp_path_factory.mktemp("streamed") / "build")


@pytest.fixture(scope="module")
def weights(folder):
    return (folder / "deploy/streamed.bin").read_bytes()


@pytest.fixture(scope="module")
def other_weights(tmp_path_factory):
    return (build(tmp_path_factory.mktemp("other") / "build", seed=1) / "deploy/streamed.bin").read_bytes()


@pytest.fixture(scope="module")
def wanted():
    results = expected(model(), FRAMES)
    assert len(np.unique(results, axis=0)) == len(FRAMES)
    return results


@pytest.fixture
def device(folder):
    with simulated_board(folder) as device:
        yield device


@pytest.fixture
def driver(folder):
    return import_driver(folder / "deploy")


@pytest.mark.parametrize("engine", ["pynq", *(pytest.param(x, marks=pytest.mark.slow) for x in ("rtl", "hls"))])
def test_an_engine_gives_the_models_results(folder, wanted, engine):
    np.testing.assert_array_equal(xnorflow.Build(folder).run(FRAMES, engine), wanted)


@pytest.mark.slow
def test_the_core_passes_its_checks_and_is_as_large_as_estimated(tmp_path, wanted):
    """They include random stalls of every stream of weights."""
    folder = build(tmp_path / "build", until="synth")
    np.testing.assert_array_equal(xnorflow.Build(folder).run(FRAMES, "netlist"), wanted)
    report = report_of(folder)
    assert report["measured"]["latency_cycles"] == report["estimate"]["latency_cycles"]
    assert report["estimate"]["dsp"] == report["synthesis"]["dsp"]
    for cells in ("lut", "ff"):
        assert report["estimate"][cells] == pytest.approx(report["synthesis"][cells], rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["rtl", "hls"])
def test_a_dump_has_each_layer_in_its_own_order(folder, tmp_path, engine):
    np.save(tmp_path / "x.npy", FRAMES[:2])
    for each in ("python", engine):
        files = "--input", tmp_path / "x.npy", "--output", tmp_path / f"{each}.npy", "--dump", tmp_path / each
        assert xnorflow_command("run", folder, "--engine", each, *files).status == 0
    names = {path.name for path in (tmp_path / engine).glob("*.npy")}
    assert names == {path.name for path in (tmp_path / "python").glob("*.npy") if ".window_" not in path.name}
    for name in names:
        np.testing.assert_array_equal(np.load(tmp_path / engine / name), np.load(tmp_path / "python" / name), name)


@pytest.mark.slow
def test_the_ip_blocks_bench_streams_the_weights(folder, tmp_path):
    block = shutil.copytree(folder / "ip", tmp_path / "ip")
    done = subprocess.run([sys.executable, block / "bench/bench.py"], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_ip_block_describes_the_streams(folder):
    check_package(folder / "ip")
    assert "s_axis:m_axis:w0_axis:w1_axis:w2_axis:w3_axis" in (folder / "ip/component.xml").read_text()
    assert "| `w3_axis` | matvec_3 | 32 | 120 | `bench/w3_axis.bin` |" in (folder / "ip/README.md").read_text()


def test_vivados_scripts_take_it(folder, weights, tmp_path, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "copy")
    Machine(tmp_path / "programs", monkeypatch).install("vivado")
    make_bitstream(copy, report_of(copy), "vivado")
    assert "python3 driver.py" in package(copy)
    (copy / "deploy/streamed.bin").write_bytes(flipped(weights))
    with pytest.raises(InputError, match=r"streamed\.bin is damaged"):
        package(copy)


def test_the_report_gives_the_bytes_of_a_frame(folder, weights):
    report = report_of(folder)
    # Each weight once. A word of 18 bits takes three bytes, and one of 4 bits a whole byte.
    sizes = [6 * 36 * 4 // 8, 2 * 18 * 3, 2 * 18, 5 * 48 * 4 // 8]
    assert [(layer["memory"], layer["frame_bytes"]) for layer in report["weights"]["layers"]] == [
        ("stream", size) for size in sizes
    ]
    assert report["weights"]["frame_bytes"] == sum(sizes)
    assert [part["offset"] for part in report["streams"]["streamed"]] == [0, 256, 512, 768]
    assert len(weights) == 1024
    assert not [unit for unit in report["layers"] if unit["kind"] == "window"]


def test_its_own_folding_file_gives_the_same_sources(folder, tmp_path):
    again = build(tmp_path / "again", folding=folder / "folding.json", target_cycles=None)
    assert report_of(again)["identifier"] == report_of(folder)["identifier"]


def test_a_bad_file_is_refused_before_the_fpga_is_touched(folder, weights, other_weights, tmp_path, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "copy")
    np.save(tmp_path / "frames.npy", FRAMES)
    driver = import_driver(copy / "deploy")
    with simulated_board(folder) as device:
        for name in ("download", "write_registers"):
            monkeypatch.setattr(device, name, lambda *_: pytest.fail("the FPGA was written to"))
        for wrong in (flipped(weights), weights[:-4], b"", other_weights):
            (copy / "deploy/streamed.bin").write_bytes(wrong)
            with pytest.raises(driver.ManifestError, match=r"streamed\.bin is damaged, or from another build"):
                driver.Accelerator()
    files = "--input", tmp_path / "frames.npy", "--output", tmp_path / "y.npy"
    outcome = xnorflow_command("run", copy, "--engine", "rtl", *files)
    assert outcome.status == 2
    assert "streamed.bin is damaged" in outcome.err


def test_too_little_memory_is_told_with_its_size(device, driver, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("Allocate failed: 4294967295")

    monkeypatch.setattr(device, "allocate", refuse)
    with pytest.raises(driver.DriverError, match="The streamed weights need 1,024 bytes of contiguous memory"):
        driver.Accelerator()


@pytest.mark.parametrize("latency", [0, 30, 2000])
def test_no_delay_of_the_memory_changes_a_result(device, driver, wanted, latency):
    """Several runs, each of which must begin at the first weights again."""
    with driver.Accelerator(chunk_frames=2) as accelerator:
        device.command("latency", latency)
        np.testing.assert_array_equal(accelerator.predict(FRAMES), wanted)


def test_the_c_driver_checks_and_places_the_weights(folder, device, driver, weights, other_weights, wanted):
    driver.Accelerator().close()  # for the clock
    device.command("reset")
    with c_driver(folder / "deploy", SimulatedBoard(device, folder)) as c:
        for wrong, cause in ((b"", "give the content"), (flipped(weights), "damaged"), (other_weights, "another")):
            with pytest.raises(CError, match=f"BAD_SETTING: .*{cause}"):
                c.open(streamed=wrong)
        with pytest.raises(CError, match=r"has 1152 bytes\. The streamed weights need 1024, and one frame 256 more"):
            c.open(streamed=weights, memory_bytes=1152)
        assert c.calls == []

        c.open(streamed=weights, memory_bytes=1024 + 256)
        c.self_test()
        (found,) = c.predict({model().graph.input[0].name: FRAMES}).values()
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.slow
def test_the_c_driver_never_runs_on_another_models_streamed_weights(tmp_path):
    """Two accelerators that are given the same memory put their weights in the same place."""
    folders = [build(tmp_path / f"seed_{seed}", seed, weights="writable") for seed in (0, 1)]
    files = [{name: (x / f"deploy/{name}.bin").read_bytes() for name in ("weights", "streamed")} for x in folders]
    with simulated_board(folders[0]) as device:
        import_driver(folders[0] / "deploy").Accelerator().close()  # for the clock
        board = SimulatedBoard(device, folders[0])
        with c_driver(folders[0] / "deploy", board) as one, c_driver(folders[1] / "deploy", board) as other:
            one.open(**files[0])
            other.open(**files[1])
            with pytest.raises(CError, match=r"BAD_SETTING: The streamed weights .* were overwritten"):
                one.predict({"x": FRAMES})
            np.testing.assert_array_equal(*other.predict({"x": FRAMES}).values(), expected(model(1), FRAMES))
            one.open(**files[0])
            np.testing.assert_array_equal(*one.predict({"x": FRAMES}).values(), expected(model(0), FRAMES))


@pytest.mark.slow
def test_a_writable_build_changes_its_streamed_weights_too(tmp_path):
    first = build(tmp_path / "first", weights="writable")
    bitstream = (first / "deploy/xnorflow.bit").rename(tmp_path / "empty.bit")  # it would be refused
    onnx.save(model(seed=1), tmp_path / "other.onnx")
    outcome = xnorflow_command("weights", first, tmp_path / "other.onnx", "--out", tmp_path / "second")
    assert outcome.status == 0, outcome.err
    assert snapshot(first / "rtl") == snapshot(tmp_path / "second/rtl")
    with simulated_board(first), import_driver(first / "deploy").Accelerator(bitstream=bitstream) as accelerator:
        for seed, name in ((1, "second"), (0, "first")):
            accelerator.change_weights(tmp_path / name / "deploy")
            np.testing.assert_array_equal(accelerator.predict(FRAMES), expected(model(seed), FRAMES))


@pytest.mark.slow
def test_loaded_and_streamed_weights_share_a_core(tmp_path, wanted):
    layers = FOLDING["layers"] | {"matvec_1": {"pe": 1, "simd": 6, "weights": "ultra"}}
    folder = build(tmp_path / "build", board="kv260", folding={"layers": layers})
    np.testing.assert_array_equal(xnorflow.Build(folder).run(FRAMES, "pynq"), wanted)
    files = {name: (folder / f"deploy/{name}.bin").read_bytes() for name in ("weights", "streamed")}
    with simulated_board(folder) as device:
        import_driver(folder / "deploy").Accelerator().close()  # for the clock
        device.command("reset")
        with c_driver(folder / "deploy", SimulatedBoard(device, folder)) as c:
            c.open(**files)
            c.self_test()
