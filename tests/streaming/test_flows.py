"""Streamed weights in the flows that make a bitstream, and what they cost there."""

import pytest

import xnorflow
from tests.generate.test_shell import synthesise_shells
from tests.streaming.test_build import FOLDING, model
from tests.support.device import DEVICE
from tests.support.networks import perceptron
from tests.support.openxc7 import install_openxc7, write_stand_in
from tests.support.vendor import Machine
from xnorflow.design.fold import fold
from xnorflow.design.overrides import read_folding
from xnorflow.design.shell import shell_cost
from xnorflow.design.target import Target
from xnorflow.pipeline.stages import STAGES
from xnorflow.target.boards import load_board


@pytest.fixture
def machine(tmp_path, monkeypatch):
    for slow in ("verify", "synth"):
        monkeypatch.setitem(STAGES, slow, lambda job: "left out")
    return Machine(tmp_path / "machine", monkeypatch)


def build(folder, **options):
    layers = {name: keys | {"products": "lut"} for name, keys in FOLDING["layers"].items()}
    return xnorflow.build(model(), "pynq-z2", folder, folding={"layers": layers}, target_cycles=1000, **options)


@pytest.mark.slow
def test_the_open_flow_takes_it(machine, tmp_path):
    install_openxc7(machine)
    write_stand_in(machine.folder / "yosys", "yosys")
    build(tmp_path / "build", toolchain="openxc7")
    assert (tmp_path / "build/deploy/xnorflow.bit").exists()


@pytest.mark.slow
def test_the_core_from_vitis_has_the_streams_too(machine, tmp_path):
    machine.install("vitis-run")
    machine.install("vivado")
    build(tmp_path / "build", toolchain="vivado", backend="hls")
    (wrapper,) = (tmp_path / "build").glob("bitstream/hls_synthesis/project/core/xnorflow_core.v")
    assert ".w3_axis_TDATA(w3_axis_tdata)" in wrapper.read_text()


@pytest.mark.slow
def test_the_shell_costs_what_is_estimated(tmp_path):
    network = perceptron(60, 100, 90, 50, 10, datatype="UINT4", weights="INT4")
    cases = []
    for board, count in ((load_board("pynq-z2"), 4), (load_board("kv260"), 1)):
        layers = {f"matvec_{number}": {"weights": "stream", "pe": 2, "simd": 2 + number} for number in range(count)}
        cases.append(
            (fold(network, board, 100, Target(10_000), read_folding({"layers": layers}, network, DEVICE)), board)
        )
    for (design, board), (cells, delay) in zip(cases, synthesise_shells(cases, tmp_path)):
        assert shell_cost(design, board).cells() == pytest.approx(cells, rel=0.1)
        assert delay <= 3
