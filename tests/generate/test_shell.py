"""What the shell is said to cost and to carry."""

import json
import re

import pytest

from tests.support.shells import ports_only
from xnorflow.design.shell import board_cycles, shell_cost
from xnorflow.errors import InputError
from xnorflow.generate.shell import bus_ports, identify, shell_files
from xnorflow.schema import every_stream
from xnorflow.system.find import require
from xnorflow.system.run import run
from xnorflow.target.boards import load_board
from xnorflow.toolchains.area import count

Z2 = load_board("pynq-z2")
KV260 = load_board("kv260")


def synthesise_shells(cases, folder):
    """The cells and the logic delay in ns of the shell of each (design, board), all in one run of Yosys."""
    wrappers = []
    top_ports = []
    instances = []
    for index, (design, board) in enumerate(cases):
        files = shell_files(design, board, 0x9E3779B9)
        ports = [("input", "clk", 1), ("input", "rst_n", 1), ("output", "core_rst_n", 1), *bus_ports(board.port_bits)]
        for side, forward, back in (("in", "output", "input"), ("out", "input", "output")):
            streams = every_stream(design.streams())[f"{side}puts"]
            ports += [(forward, f"{side}_data", sum(stream["bits"] for stream in streams))]
            ports += [(forward, f"{side}_valid", len(streams)), (back, f"{side}_ready", len(streams))]
        declared = [f"{way} wire [{bits - 1}:0] {name}" for way, name, bits in ports]
        instance = re.search(r"(?s)xf_shell #.*?;", files["xnorflow_top.v"])[0]
        wrappers.append(f"(* keep_hierarchy *) module case{index}({', '.join(declared)});\n{instance}\nendmodule\n")
        top_ports += [f"{port}_{index}" for port in declared]
        instances.append(f"case{index} u{index}({', '.join(f'{name}_{index}' for _, name, _ in ports)});\n")
    library = "".join(text for name, text in files.items() if name.endswith(".sv"))
    top = f"module top({', '.join(top_ports)});\n{''.join(instances)}endmodule\n"
    (folder / "all.sv").write_text(library + "".join(wrappers) + top)

    synthesis = (
        "read_verilog -defer -sv all.sv; synth_xilinx -family xc7 -top top -flatten -abc9 -noiopad -noclkbuf; "
        "setattr -mod -unset keep_hierarchy *xf_shell_*; flatten; delete t:$scopeinfo; "
        "opt_clean -purge; json -o cells.json case*; write_verilog -noattr netlist.v"
    )
    run([require("yosys"), "-q", "-p", synthesis], folder)
    timing = "read_verilog -lib -specify +/xilinx/cells_sim.v; read_verilog netlist.v; hierarchy -top top; sta case*"
    log = run([require("yosys"), "-p", timing], folder, log=folder / "timing.log")
    delays = dict(re.findall(r"Latest arrival time in '(\S+)' is (\d+)", log))
    modules = json.loads((folder / "cells.json").read_text())["modules"]
    return [
        (count(modules[f"case{index}"]["cells"].values()), int(delays[f"case{index}"]) / 1000)
        for index in range(len(cases))
    ]


@pytest.mark.parametrize(
    "shells",
    [
        pytest.param([(Z2, [784], [80])], id="widest MNIST"),
        pytest.param(
            [(Z2, [8], [16]), (Z2, [24], [640]), (Z2, [16, 200], [8, 96]), (KV260, [24], [8]), (KV260, [784], [320])],
            id="others",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_cost_agrees_with_yosys(shells, tmp_path):
    cases = [(ports_only(inputs, outputs), board) for board, inputs, outputs in shells]
    for (design, board), (cells, delay) in zip(cases, synthesise_shells(cases, tmp_path)):
        assert shell_cost(design, board).cells() == pytest.approx(cells, rel=0.1)
        assert cells["lut"] <= 750 * len(design.inputs + design.outputs)
        assert delay <= 3


@pytest.mark.parametrize(
    ("inputs", "outputs", "board", "cycles"),
    [([24], [8], Z2, 5), ([784], [80], Z2, 130), ([784], [80], KV260, 70), ([8], [72, 64], Z2, 30)],
)
def test_the_memory_port_moves_a_word_each_way_in_a_cycle(inputs, outputs, board, cycles):
    assert board_cycles(ports_only(inputs, outputs, beats=10), board) == cycles


def test_the_identifier_follows_the_weights_and_the_port():
    core = {"core.sv": "module", "weights.mem": "01"}
    others = [identify(core | {"weights.mem": "00"}, Z2), identify(core, KV260)]
    assert identify(core, Z2) == identify(dict(reversed(core.items())), Z2) not in others


def test_more_streams_than_registers_are_refused():
    with pytest.raises(InputError, match="241 inputs and outputs"):
        shell_files(ports_only([8], [8] * 240), Z2, 0)
