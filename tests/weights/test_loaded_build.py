"""A build with weights in UltraRAM, on every engine and under both drivers."""

import json
import shutil
import subprocess
import sys
import zlib

import numpy as np
import pytest

import xnorflow
from tests.support.c_driver import CError, SimulatedBoard, c_driver
from tests.support.graphs import Graph
from tests.support.packages import check_package
from tests.support.product import expected, xnorflow_command
from tests.support.vendor import Machine
from xnorflow.engines import rtl
from xnorflow.engines.pynq import import_driver, simulated_board
from xnorflow.errors import InputError, VerificationError
from xnorflow.toolchains.bitstream import make_bitstream, package

FOLDING = {
    "layers": {
        "matvec_0": {"pe": 4, "simd": 7, "weights": "ultra", "products": "lut"},  # 84 bits a row: both ports
        "matvec_1": {"pe": 2, "simd": 3, "weights": "ultra", "products": "dsp"},
    }
}
FRAMES = np.random.default_rng(1).normal(size=(6, 20)).astype(np.float32)


def model(seed=0):
    g = Graph(seed)
    hidden = g.bipolar(g.dense(g.quant(g.input(20), 3, 0.5), 20, 12, bits=3))
    return g.model(g.dense(hidden, 12, 5, bits=4, scale=0.5))


def build(folder, seed=0, until="generate", **options):
    xnorflow.build(model(seed), out=folder, board="kv260", folding=FOLDING, target_cycles=24, until=until, **options)
    (folder / "deploy/xnorflow.bit").write_bytes(b"")  # a simulated board does not read it
    return folder


def report_of(folder):
    return json.loads((folder / "report/report.json").read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build(tmp_path_factory.mktemp("loaded") / "build")


@pytest.fixture(scope="module")
def weights(folder):
    return (folder / "deploy/weights.bin").read_bytes()


@pytest.fixture(scope="module")
def other_weights(tmp_path_factory):
    return (build(tmp_path_factory.mktemp("other") / "build", seed=1) / "deploy/weights.bin").read_bytes()


@pytest.fixture(scope="module")
def wanted():
    return expected(model(), FRAMES)


@pytest.fixture
def device(folder):
    with simulated_board(folder) as device:
        yield device


@pytest.fixture
def driver(folder):
    return import_driver(folder / "deploy")


def flipped(data, place=9):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize("engine", ["python", "rtl", "pynq", pytest.param("hls", marks=pytest.mark.slow)])
def test_an_engine_gives_the_models_results(folder, wanted, engine):
    np.testing.assert_array_equal(xnorflow.Build(folder).run(FRAMES, engine), wanted)


@pytest.mark.slow
def test_the_synthesised_core_is_exact_and_as_large_as_estimated(tmp_path, wanted):
    folder = build(tmp_path / "build", until="synth")
    np.testing.assert_array_equal(xnorflow.Build(folder).run(FRAMES, "netlist"), wanted)
    report = report_of(folder)
    assert report["synthesis"]["uram"] == report["estimate"]["uram"] == 2
    assert report["estimate"]["lut"] == pytest.approx(report["synthesis"]["lut"], rel=0.1)


@pytest.mark.slow
def test_the_ip_blocks_bench_loads_the_weights(folder, tmp_path):
    block = shutil.copytree(folder / "ip", tmp_path / "ip")
    done = subprocess.run([sys.executable, block / "bench/bench.py"], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_ip_block_describes_the_loaders_streams(folder):
    check_package(folder / "ip")
    assert "s_axis:m_axis:w_axis:r_axis" in (folder / "ip/component.xml").read_text()


def test_vivados_scripts_take_it(folder, weights, tmp_path, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "copy")
    Machine(tmp_path / "programs", monkeypatch).install("vivado")
    make_bitstream(copy, report_of(copy), "vivado")
    assert "python3 driver.py" in package(copy)
    (copy / "deploy/weights.bin").write_bytes(flipped(weights))
    with pytest.raises(InputError, match=r"weights\.bin is damaged"):
        package(copy)


def test_vitis_gives_a_core_and_an_ip_block_with_the_loaders_streams(tmp_path, monkeypatch):
    folder = build(tmp_path / "build", backend="hls")
    Machine(tmp_path / "programs", monkeypatch).install("vivado", "vitis-run")
    make_bitstream(folder, report_of(folder), "vivado")
    wrapper = (folder / "bitstream/vivado_synthesis/xnorflow_core.v").read_text()
    assert ".w_axis_TREADY(w_axis_tready)" in wrapper
    assert ".r_axis_TDATA(r_axis_tdata)" in wrapper
    block = folder / "bitstream/hls_synthesis/project/ip"
    check_package(block)
    assert "s_axis:m_axis:w_axis:r_axis" in (block / "component.xml").read_text()


def test_the_report_says_where_the_weights_lie(folder, weights):
    report = report_of(folder)
    # 9 rows of 84 bits take three words each, and 12 rows of 24 bits one.
    assert report["weights"] == {
        "layers": [
            {"layer": "matvec_0", "memory": "ultra", "bits": 20 * 12 * 3, "loaded_bytes": 9 * 12, "frame_bytes": 0},
            {"layer": "matvec_1", "memory": "ultra", "bits": 12 * 5 * 4, "loaded_bytes": 12 * 4, "frame_bytes": 0},
        ],
        "loaded_bytes": len(weights),
        "frame_bytes": 0,
    }
    assert [stream["port"] for stream in report["streams"]["loader"].values()] == ["w_axis", "r_axis"]


def test_the_file_ends_with_the_checksum_that_the_manual_gives(weights):
    tables = weights[:-4]
    assert int.from_bytes(weights[-4:], "little") == zlib.crc32(tables, zlib.crc32(tables))


def test_the_core_itself_refuses_wrong_weights(folder, weights, other_weights):
    streams = report_of(folder)["streams"]
    for wrong in (flipped(weights), other_weights):
        with pytest.raises(VerificationError, match="r_axis gives a wrong checksum"):
            rtl.simulate(folder / "rtl", streams, [np.zeros((1, 20), int)], span=100, weights=wrong)


def test_a_bad_file_is_refused_before_the_fpga_is_touched(folder, weights, other_weights, tmp_path, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "copy")
    np.save(tmp_path / "frames.npy", FRAMES)
    driver = import_driver(copy / "deploy")
    with simulated_board(folder) as device:
        for name in ("download", "write_registers"):
            monkeypatch.setattr(device, name, lambda *_: pytest.fail("the FPGA was written to"))
        for wrong in (flipped(weights), weights[:-4], b"", other_weights):
            (copy / "deploy/weights.bin").write_bytes(wrong)
            with pytest.raises(driver.ManifestError, match=r"weights\.bin is damaged, or from another build"):
                driver.Accelerator()
    for engine in ("rtl", "hls"):
        outcome = xnorflow_command(
            "run", copy, "--input", tmp_path / "frames.npy", "--engine", engine, "--output", tmp_path / "y.npy"
        )
        assert outcome.status == 2
        assert "weights.bin is damaged" in outcome.err


def test_too_little_memory_is_told_with_its_size(device, driver, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("Allocate failed: 4294967295")

    monkeypatch.setattr(device, "allocate", refuse)
    with pytest.raises(driver.DriverError, match="The weights need 256 bytes of contiguous memory"):
        driver.Accelerator()


def test_weights_are_loaded_once(device, driver, wanted, monkeypatch):
    with driver.Accelerator(chunk_frames=4) as accelerator:
        monkeypatch.setattr(accelerator._loader, "filled_buffers", lambda _: pytest.fail("they are loaded again"))
        accelerator.self_test()
        np.testing.assert_array_equal(accelerator.predict(FRAMES), wanted)


def test_a_batch_that_is_too_large_does_not_cost_the_weights(device, driver, wanted, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("Allocate failed: 4294967295")

    with driver.Accelerator() as accelerator:
        with monkeypatch.context() as patch:
            patch.setattr(device, "allocate", refuse)
            with pytest.raises(driver.DriverError, match="fewer frames"):
                accelerator.predict(FRAMES)
        monkeypatch.setattr(accelerator._loader, "filled_buffers", lambda _: pytest.fail("they are loaded again"))
        np.testing.assert_array_equal(accelerator.predict(FRAMES), wanted)


def test_a_second_load_needs_no_more_memory_than_the_first(device, driver, wanted, monkeypatch):
    allocate = device.allocate

    def allocate_two_at_most(*arguments, **options):
        if len(device.buffers) == 2:
            raise RuntimeError("Allocate failed: 4294967295")
        return allocate(*arguments, **options)

    monkeypatch.setattr(device, "allocate", allocate_two_at_most)
    with driver.Accelerator(timeout=0.05) as accelerator:
        device.command("reset")
        with pytest.raises(driver.HardwareTimeout):
            accelerator.predict(FRAMES)
        np.testing.assert_array_equal(accelerator.predict(FRAMES), wanted)


def test_a_core_without_weights_gives_nothing_and_an_interrupted_load_is_repeated(device, driver, wanted, monkeypatch):
    with driver.Accelerator(timeout=0.05) as accelerator:
        device.command("reset")  # the bitstream is loaded anew, as by another program
        with pytest.raises(driver.HardwareTimeout, match=r"s_axis moved 0 of.*m_axis moved 0 of.*loaded anew"):
            accelerator.predict(FRAMES)

        def interrupt_midway(_):
            left = 40
            while left == 40:
                left = device.command("read", 0x118)  # the beats of w_axis that are still to go
            assert left > 0
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(accelerator._shell, "wait", interrupt_midway)
            with pytest.raises(KeyboardInterrupt):
                accelerator.predict(FRAMES)
        np.testing.assert_array_equal(accelerator.predict(FRAMES), wanted)


def test_the_c_driver_checks_and_loads_the_weights(folder, device, driver, weights, other_weights, wanted, monkeypatch):
    driver.Accelerator().close()  # for the clock
    device.command("reset")
    board = SimulatedBoard(device, folder)
    with c_driver(folder / "deploy", board) as c:
        for wrong, cause in ((b"", "must be loaded"), (flipped(weights), "damaged"), (other_weights, "another build")):
            with pytest.raises(CError, match=f"BAD_SETTING: .*{cause}"):
                c.open(weights=wrong)
        with pytest.raises(CError, match="has 256 bytes, and loading the weights needs 512"):
            c.open(weights=weights, memory_bytes=256)
        assert c.calls == []

        c.open(weights=weights, timeout_ms=20)
        c.self_test()
        frames = {model().graph.input[0].name: FRAMES}

        # A load that goes wrong in memory leaves the core without weights, and the next call mends that.
        device.command("reset")
        with pytest.raises(CError, match=r"TIMEOUT.*loads the weights again"):
            c.predict(frames)
        with monkeypatch.context() as patch:
            flush = board.flush
            patch.setattr(board, "flush", lambda offset, data: flush(offset, flipped(data)))
            with pytest.raises(CError, match="RUN_FAILED: The weights were damaged on their way"):
                c.predict(frames)
        (found,) = c.predict(frames).values()
        np.testing.assert_array_equal(found, wanted)
