"""`--waves`, `--dump`, and the shell's verdict on a run."""

import json
import shutil

import numpy as np
import pytest
import pywellen

import xnorflow
from tests.support.graphs import Graph, reference
from tests.support.product import expected, small_frames, small_model, snapshot, xnorflow_command
from xnorflow.engines.pynq import import_driver, simulated_board
from xnorflow.network.storage import read_network

FRAMES = np.random.default_rng(0).normal(size=(3, 2, 7, 7)).astype(np.float32) * 4


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", small_frames(40))
    return lambda folder, *options: xnorflow_command("run", folder, "--input", "x.npy", *options)


def signals(path):
    """Each one's changes, by its name."""
    return {variable.full_name: variable.signal for variable in pywellen.Waveform(str(path)).all_vars()}


def test_a_waveform_shows_the_results_at_the_builds_clock(small_build, run):
    assert run(small_build, "--engine", "rtl", "--waves", "my waves.fst").status == 0
    found = signals("my waves.fst")
    assert "TOP.xnorflow_core.matvec_0_out_valid" in found

    rises = [time for time, level in found["TOP.clk"] if level == 1]
    assert set(np.diff(rises)) == {10_000}  # picoseconds
    data, valid, ready = (found[f"TOP.m_axis_t{name}"] for name in ("data", "valid", "ready"))
    beats = [data.value_at(time - 1) for time in rises if valid.value_at(time - 1) and ready.value_at(time - 1)]

    (stream,) = xnorflow.Build(small_build).report["streams"]["outputs"]
    bits = int(stream["datatype"].removeprefix("INT"))
    codes = np.array([beat >> bits * lane for beat in beats for lane in range(stream["elements_per_beat"])])
    integers = (codes + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
    (scores,) = read_network(small_build).host.dequantise([integers.reshape(40, 4)]).values()
    np.testing.assert_array_equal(scores, expected(small_model(), small_frames(40)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("assign m_axis_tvalid = ", "assign m_axis_tvalid = 0 && ", "deadlock"),
        ("endmodule", 'xf_assert #("x") planted (.clk, .rst_n, .holds(!m_axis_tvalid));\nendmodule', "contract"),
    ],
)
def test_the_waveform_of_a_faulty_core_is_kept(small_build, run, tmp_path, old, new, words):
    core = shutil.copytree(small_build, tmp_path / "faulty") / "rtl/xnorflow_core.sv"
    core.write_text(core.read_text().replace(old, new))
    done = run("faulty", "--engine", "rtl", "--waves", "w.fst")
    assert done.status == 1 and words in done.err
    assert any(level == 1 for _, level in signals("w.fst")["TOP.s_axis_tvalid"])


def layered_model():
    """Gives the model, and the name of its pool's result. The pool has no use for the last row."""
    g = Graph(3)
    x = g.op("Conv", g.quant(g.input(2, 7, 7), 4), g.weights(5, 2, 3, 3, bits=2), name="/features/../0/Conv")
    pooled = g.op("MaxPool", g.quant(x, 3, 4.0), kernel_shape=[2, 2], strides=[2, 2], name="pool")
    return g, pooled, g.model(g.dense(g.op("Flatten", pooled), 20, 3))


@pytest.fixture(scope="module")
def layered(tmp_path_factory):
    interleaved = {"simd": 1, "taps": 9}  # its wire has another order than its tensor
    with_spare_lane = {"pe": 2}  # of five channels
    folding = {"format": 1, "layers": {"window_0": interleaved, "matvec_0": with_spare_lane}}
    folder = tmp_path_factory.mktemp("layered")
    return xnorflow.build(layered_model()[2], "pynq-z2", folder, folding=folding, until="generate", quiet=True)


def dumped(folder):
    index = json.loads((folder / "tensors.json").read_text())
    return {entry["file"]: np.load(folder / entry["file"]) for entry in index["tensors"]}


def test_a_dump_holds_the_models_own_tensors_under_their_nodes_names(layered, tmp_path):
    layered.run(FRAMES, dump=tmp_path)
    tensors = dumped(tmp_path)
    assert {"input_0.npy", "features_.._0_Conv.window_0.npy", "features_.._0_Conv.matvec_0.npy"} < set(tensors)

    g, pooled, _ = layered_model()
    wanted = reference(g.model(pooled), FRAMES)[pooled].transpose(0, 2, 3, 1) / 4
    np.testing.assert_array_equal(tensors["pool.pool_0.npy"], wanted)


@pytest.mark.parametrize("engine", ["rtl", pytest.param("hls", marks=pytest.mark.slow)])
def test_a_simulators_dump_equals_the_integer_networks(layered, tmp_path, engine):
    layered.run(FRAMES, dump=tmp_path / "python")
    layered.run(FRAMES, engine, dump=tmp_path / engine)
    np.testing.assert_equal(dumped(tmp_path / engine), dumped(tmp_path / "python"))


@pytest.mark.slow
def test_a_dump_of_the_rtl_shows_where_it_goes_wrong(layered, tmp_path):
    faulty = xnorflow.Build(shutil.copytree(layered.folder, tmp_path / "faulty"))
    weights = faulty.folder / "rtl/matvec_1_weights.mem"
    weights.write_text("\n".join(reversed(weights.read_text().split())) + "\n")
    faulty.run(FRAMES, dump=tmp_path / "python")
    faulty.run(FRAMES, "rtl", dump=tmp_path / "rtl")
    found = dumped(tmp_path / "rtl")
    wrong = [name for name, wanted in dumped(tmp_path / "python").items() if (found[name] != wanted).any()]
    assert [name.split(".")[-2] for name in wrong] == ["matvec_1"]


def test_a_dump_replaces_an_earlier_one_and_nothing_else(layered, small_build, run, tmp_path):
    folder = tmp_path / "new" / "dump"
    layered.run(FRAMES, dump=folder)
    (folder / "notes.npy").write_text("mine")
    assert run(small_build, "--dump", folder).status == 0
    assert set(snapshot(folder)) == {"tensors.json", "notes.npy", *dumped(folder)}

    (folder / "tensors.json").write_text("mine too")
    before = snapshot(folder)
    done = run(small_build, "--dump", folder)
    assert done.status == 2 and "is not of an earlier dump" in done.err
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--waves", "w.fst"], "give --engine rtl"),
        (["--engine", "rtl", "--waves", "w.vcd"], "must end in .fst"),
        (["--engine", "rtl", "--waves", "none/w.fst"], "there is no folder none"),
        (["--engine", "rtl", "--waves", "y.fst", "--output", "y.fst"], "a name of its own"),
        (["--engine", "netlist", "--dump", "d"], "needs the engine python, hls or rtl"),
        (["--dump", "x.npy"], "it is not a folder"),
        (["--dump", "x.npy/d"], "x.npy is not a folder"),
    ],
)
def test_what_could_not_be_written_is_refused_before_the_run(small_build, run, no_tools, tmp_path, options, words):
    done = run(small_build, *options)
    assert done.status == 2 and words in done.err
    assert list(snapshot(tmp_path)) == ["x.npy"]


def test_the_shell_tells_whether_the_core_or_memory_holds_a_run_back(small_build, tmp_path):
    bitstream = tmp_path / "any.bit"
    bitstream.touch()
    with (
        simulated_board(small_build) as device,
        import_driver(small_build / "deploy").Accelerator(bitstream=bitstream) as accelerator,
    ):
        assert accelerator.throughput_test(400)["held_back_by"] == "core"
        device.command("latency", 5000)
        assert accelerator.throughput_test(400)["held_back_by"] == "memory"
