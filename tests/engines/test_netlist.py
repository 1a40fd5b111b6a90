"""The netlist engine and the synthesis figures, on one hand-written core that Icarus also runs from its source."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from xnorflow.engines import netlist as engine
from xnorflow.errors import ToolError, VerificationError
from xnorflow.generate.scripts import TEMPLATES
from xnorflow.system.find import require
from xnorflow.system.run import run
from xnorflow.target.boards import ZYNQ_7000, ZYNQ_ULTRASCALE
from xnorflow.target.families import ULTRASCALE_PLUS
from xnorflow.toolchains.yosys import netlist, synthesise

BEATS = 1500
BENCH = f"""
module bench;
  logic clk = 0, rst_n = 0;
  logic [127:0] beats[{BEATS}], x = 0;
  wire [767:0] y;
  xnorflow_core core (.clk, .rst_n, .s_axis_tdata(x), .s_axis_tvalid(rst_n), .m_axis_tdata(y), .m_axis_tready(1'b1));
  initial begin
    $readmemh("beats.mem", beats);
    repeat (4) #1 clk = !clk;
    rst_n = 1;
    for (int i = 0; i < {BEATS}; i++) begin
      x = beats[i];
      #1 $display("%b", y);
      repeat (2) #1 clk = !clk;
    end
  end
endmodule
"""


def streams(bytes_in, bytes_out):
    def one(port, size):
        beat = {"port": port, "bits": 8 * size, "elements_per_beat": size}
        return [{**beat, "beats_per_frame": 1, "datatype": "UINT8", "shape": [size]}]

    return {"inputs": one("s_axis", bytes_in), "outputs": one("m_axis", bytes_out)}


def hexadecimal(rows):
    return "\n".join(row[::-1].tobytes().hex() for row in rows)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return written(tmp_path_factory.mktemp("a büild"), ZYNQ_7000)


@pytest.fixture(scope="module")
def ultrascale_folder(tmp_path_factory):
    return written(tmp_path_factory.mktemp("ultrascale"), ZYNQ_ULTRASCALE)


def written(folder, family):
    rng = np.random.default_rng(0)
    rtl = folder / "rtl"
    rtl.mkdir()
    shutil.copy(Path(__file__).with_name("cells_core.sv"), rtl)
    (rtl / "core.f").write_text("cells_core.sv\n")
    (rtl / "wide.mem").write_text(hexadecimal(rng.integers(0, 256, (512, 9), np.uint8)))
    (rtl / "deep.mem").write_text("\n".join(f"{word:x}" for word in rng.integers(0, 2**18, 1024)))
    (folder / "report").mkdir()
    report = {"format": 1, "estimate": {"latency_cycles": 1, "cycles_per_frame": 1}, "streams": streams(16, 96)}
    (folder / "report/report.json").write_text(json.dumps(report | {"board": {"family": family}}))
    return folder


def test_the_core_uses_every_kind_of_cell(folder):
    cells = netlist(folder)["cells"].values()
    expected = "LUT6 LUT6_2 MUXF7 MUXF8 CARRY4 FDRE FDSE FDCE FDPE SRL16E SRLC32E RAM32M RAM64M RAM64X1S RAM128X1S "
    expected += "RAM256X1S RAM64X1D RAM128X1D RAMB18E1 RAMB36E1 DSP48E1"
    assert set(expected.split()) <= {cell["type"] for cell in cells}
    modes = {value for cell in cells if cell["type"].startswith("RAMB") for value in cell["parameters"].values()}
    assert {"SDP", "TDP", "READ_FIRST", "WRITE_FIRST", "NO_CHANGE", "UPPER", "LOWER"} <= modes


def test_for_an_ultrascale_it_uses_that_familys_cells(ultrascale_folder):
    kinds = {cell["type"] for cell in netlist(ultrascale_folder, family=ULTRASCALE_PLUS)["cells"].values()}
    assert {"CARRY8", "MUXF9", "RAM32M16", "RAM64M8", "RAM256X1D", "RAMB18E2", "RAMB36E2", "DSP48E2"} <= kinds

    figures = synthesise(ultrascale_folder, family=ULTRASCALE_PLUS)
    layers = figures["layers"]
    assert [layers[name]["memory_lut"] for name in ("quad_32", "quad_64", "dual_256")] == [8, 8, 8]
    assert [layers[name]["bram18"] for name in ("half_simple", "full_simple", "registered_e2")] == [1, 2, 1]
    assert (figures["family"], layers["chains"]["carry"], figures["dsp"]) == ("UltraScale+", 2, 5)


@pytest.mark.parametrize("build", ["folder", "ultrascale_folder"])
def test_the_netlist_does_what_its_source_does(build, request, tmp_path):
    folder = request.getfixturevalue(build)
    beats = np.random.default_rng(1).integers(0, 256, (BEATS, 16), np.uint8)
    shutil.copytree(folder / "rtl", tmp_path, dirs_exist_ok=True)
    (tmp_path / "beats.mem").write_text(hexadecimal(beats))
    (tmp_path / "bench.sv").write_text(BENCH)
    run([require("iverilog"), "-g2012", "-s", "bench", "-o", "bench", "bench.sv", "cells_core.sv"], tmp_path)
    lines = run([require("iverilog").with_name("vvp"), "bench"], tmp_path).split()
    expected = np.array([list(line[::-1]) for line in lines])
    defined = expected != "x"
    assert defined[BEATS // 2 :].all()

    (result,) = engine.run(folder, streams(16, 96), [beats])
    bits = np.unpackbits(result.astype(np.uint8), axis=1, bitorder="little")
    wrong_outputs = np.flatnonzero(((bits != (expected == "1")) & defined).any(axis=0))
    assert wrong_outputs.tolist() == []


def test_the_cells_that_openxc7_gets_in_place_of_others_do_the_same(folder, tmp_path):
    (tmp_path / "before.json").write_text(json.dumps({"modules": {"core": netlist(folder)}}))
    for techmap in TEMPLATES.glob("openxc7*.v"):
        shutil.copy(techmap, tmp_path)
    script = "read_json before.json; techmap -map openxc7_cells.v -map openxc7_split_luts.v; "
    script += "opt_lut_ins -tech xilinx; write_json after.json"
    run([require("yosys"), "-p", script], tmp_path)
    after = json.loads((tmp_path / "after.json").read_text())["modules"]["core"]
    assert not [cell for cell in after["cells"].values() if cell["type"].endswith(("X1S", "_2"))]
    beats = np.random.default_rng(2).integers(0, 256, (BEATS, 16), np.uint8)
    expected, found = (engine.simulate(core, streams(16, 96), [beats], 50)[0] for core in (netlist(folder), after))
    np.testing.assert_array_equal(found, expected)


def test_figures_and_their_breakdown(folder):
    figures = synthesise(folder)
    layers = figures["layers"]
    assert [layers[name]["bram18"] for name in ("half_simple", "full_simple", "cascade", "wide_rom")] == [1, 2, 4, 2]
    assert [layers[name]["lut"] for name in ("quad_32", "dual_128", "single_128", "single_256")] == [4, 4, 2, 4]
    assert layers["arithmetic"]["dsp"] == figures["dsp"] == 5
    assert layers["registers"]["ff"] >= 16
    kinds = Counter(cell["type"] for cell in netlist(folder)["cells"].values())
    assert figures["ff"] == kinds["FDRE"] + kinds["FDSE"] + kinds["FDCE"] + kinds["FDPE"]
    for resource in ("lut", "ff", "bram18"):
        assert sum(part[resource] for x in layers.values() for part in x["parts"].values()) == figures[resource]
    assert figures["critical_path"]["cells"].count("DSP48E1") >= 2  # the unregistered 32 x 32 product
    assert figures["critical_path"]["from"].startswith(("s_axis_tdata", "x"))
    assert figures["logic_ns"] > 4


def wires(cells):
    """A core that passes bytes through. Net 30 is its output's valid."""
    data = list(range(10, 18))
    bits = {"clk": [2], "rst_n": [3], "s_axis_tdata": data, "s_axis_tvalid": [4], "s_axis_tready": [5]}
    bits |= {"m_axis_tdata": data, "m_axis_tvalid": [30], "m_axis_tready": [5]}
    named = {
        f"cell{index}": {"type": kind, "parameters": parameters, "connections": {k: [v] for k, v in pins.items()}}
        for index, (kind, parameters, pins) in enumerate(cells)
    }
    return {"ports": {name: {"bits": nets} for name, nets in bits.items()}, "cells": named}


def simulate(cells, frames=3):
    return engine.simulate(wires(cells), streams(1, 1), [np.arange(frames, dtype=np.uint8)[:, None]], patience=50)[0]


@pytest.mark.parametrize("frames", [0, 3])
def test_a_core_of_one_cell(frames):
    assert simulate([("LUT1", {"INIT": "10"}, {"I0": 4, "O": 30})], frames).ravel().tolist() == list(range(frames))


def test_a_core_that_stops_is_reported():
    with pytest.raises(VerificationError, match="0 of 3 frames came out"):
        simulate([("LUT1", {"INIT": "00"}, {"I0": 4, "O": 30})])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (("LDCE", {}, {"Q": 30}), "no model of LDCE"),
        (("FDRE", {}, {"C": 4, "Q": 30}), "a clock other than clk"),
        (("FDRE", {"IS_C_INVERTED": "1"}, {"C": 2, "Q": 30}), "IS_C_INVERTED"),
        (("RAMB18E2", {"CASCADE_ORDER_A": "LAST"}, {"DOUTADOUT": 30}), "CASCADE_ORDER_A"),
        (("DSP48E2", {}, {"P": 30}), "INMODEREG"),
        (("CARRY8", {"CARRY_TYPE": "QUAD"}, {"O": 30}), "CARRY_TYPE = QUAD"),
        (("RAMB18E1", {"READ_WIDTH_A": f"{36:b}"}, {"DOADO": 30}), "READ_WIDTH_A = 36"),
        (("INV", {}, {"I": 30, "O": 30}), "combinational loop"),
    ],
)
def test_what_has_no_model_is_an_error(cell, message):
    with pytest.raises(ToolError, match=message):
        simulate([cell])
