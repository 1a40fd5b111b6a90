"""Whole builds through stand-ins for openXC7: the seed, and the room that the flow needs."""

import onnx
import pytest

import xnorflow
from tests.support.graphs import Graph
from tests.support.openxc7 import PART, install_openxc7, write_stand_in
from tests.support.product import build_dataflow, small_model, xnorflow_command
from tests.support.vendor import Machine
from xnorflow.pipeline.stages import STAGES


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    for slow in ("verify", "synth"):
        monkeypatch.setitem(STAGES, slow, lambda job: "left out")
    machine = Machine(tmp_path / "machine", monkeypatch)
    install_openxc7(machine)
    write_stand_in(machine.folder / "yosys", "yosys")
    return machine


def board_with(luts, folder):
    path = folder / "board.toml"
    path.write_text(f'part = "{PART}"\n[resources]\nlut = {luts}\nff = 100000\nbram18 = 100\ndsp = 0\n')
    return path


def luts_of(report):
    return report["estimate"]["lut"] + report["shell"]["lut"]


def test_the_seed_reaches_the_router_from_both_commands(tmp_path):
    model, folder = tmp_path / "model.onnx", tmp_path / "build"
    onnx.save(small_model(), model)
    assert build_dataflow(model, "--board", "pynq-z2", "--out", folder, "--seed", "0").status == 0
    assert xnorflow.Build(folder).report["vendor"]["seed"] == 0
    again = xnorflow_command("bitstream", folder, "--seed", "12")
    assert again.status == 0 and "slices" in again.out
    assert xnorflow.Build(folder).report["vendor"]["seed"] == 12


def test_the_fastest_design_leaves_room_for_the_toolchain(tmp_path):
    fastest = xnorflow.estimate(small_model(), "pynq-z2", target_fps="max").report
    board = board_with(round(luts_of(fastest) / 0.52), tmp_path)  # placed, it would take 88%

    def built(toolchain):
        return xnorflow.build(small_model(), board, tmp_path / toolchain, target_fps="max", toolchain=toolchain).report

    anywhere, opened = built("none"), built("openxc7")
    assert luts_of(opened) < luts_of(anywhere)
    assert any("leave room for openXC7" in warning for warning in opened["warnings"])


def test_the_open_flow_gets_a_design_without_dsps(tmp_path):
    g = Graph()
    model = g.model(g.dense(g.quant(g.input(8), 16), 8, 8, bits=16))

    def dsps(toolchain):
        options = {"target_cycles": 64, "toolchain": toolchain}
        return xnorflow.build(model, "pynq-z2", tmp_path / toolchain, **options).report["estimate"]["dsp"]

    assert dsps("none") > dsps("openxc7") == 0


def test_a_design_that_fits_only_by_its_estimate_is_refused_before_any_tool_runs(machine, tmp_path):
    smallest = {"target_cycles": 10**6}
    luts = luts_of(xnorflow.estimate(small_model(), "pynq-z2", **smallest).report)
    board = board_with(int(luts * 1.2) - 2, tmp_path)  # which is the least that the open flow has made of a LUT
    assert xnorflow.estimate(small_model(), board, **smallest).fits
    with pytest.raises(xnorflow.InputError, match="openXC7 would place about"):
        xnorflow.build(small_model(), board, tmp_path / "build", **smallest)
    assert not [words for words in machine.calls() if "--json" in words]
