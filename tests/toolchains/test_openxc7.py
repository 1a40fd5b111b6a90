"""The open flow. Yosys is real; the programs after it are stand-ins."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from tests.support.openxc7 import install_openxc7, log_with_verdict, write_stand_in
from tests.support.vendor import BITSTREAM
from xnorflow.errors import InputError, ToolError
from xnorflow.generate.shell import bus_ports
from xnorflow.system.find import require
from xnorflow.system.paths import RTL
from xnorflow.system.run import run
from xnorflow.target.boards import load_board
from xnorflow.toolchains.bitstream import choose_toolchain, make_bitstream


@pytest.fixture
def quick(machine):
    """A machine with the current generation, on which Yosys is a stand-in too."""
    install_openxc7(machine)
    write_stand_in(machine.folder / "yosys", "yosys")
    return machine


def seeds_routed(machine):
    return [int(words[words.index("--seed") + 1]) for words in machine.calls() if "--seed" in words]


def by_hand(folder, **variables):
    return subprocess.run(
        ["sh", folder / "make-bitstream.sh"], capture_output=True, text=True, env=os.environ | variables
    )


def add_a_dsp(rtl):
    square = "wire [47:0] p; xf_dsp dsp (clk, 27'(out1_data), 18'(out1_data), 48'b0, p); assign m1_axis_tdata = p[7:0];"
    text, count = re.subn(r"assign m1_axis_tdata = .*", square, (rtl / "xnorflow_core.sv").read_text())
    assert count == 1
    (rtl / "xnorflow_core.sv").write_text(
        "".join((RTL / name).read_text() for name in ("dsp.sv", "dsp_cell.sv")) + text
    )


def test_the_netlist_of_the_whole_chip(machine, generated):
    install_openxc7(machine)
    folder, report = generated()
    add_a_dsp(folder / "rtl")
    make_bitstream(folder, report, "openxc7")

    top = json.loads((folder / "bitstream/openxc7_synthesis/top.json").read_text())["modules"]["xnorflow_ps7"]
    kinds = Counter(cell["type"] for cell in top["cells"].values())
    assert sum(kinds[f"LUT{inputs}"] for inputs in range(1, 7)) > 500  # a top with no pins has kept its logic
    assert (kinds["PS7"], kinds["BUFG"]) == (1, 1)
    assert not [kind for kind in kinds if kind.startswith(("$", "DSP", "LUT6_2")) or kind.endswith("X1S")]
    log = (folder / "bitstream/openxc7_synthesis.log").read_text()
    assert not [line for line in log.splitlines() if "Resizing cell port" in line and "RAM" not in line]
    pins = top["cells"]["processor"]["connections"]
    for _, name, _ in bus_ports(64):
        signal = name.removeprefix("m_axi_")
        if signal != name and not signal.endswith(("lock", "wid", "rid", "bid")):
            wire = top["netnames"][name]["bits"]
            assert (pin := pins[f"SAXIHP0{signal.upper()}"]) == wire[: len(pin)], name
    for name in (name for name in top["netnames"] if name.startswith("gp_")):
        assert pins[f"MAXIGP0{name[3:].upper()}"] == top["netnames"][name]["bits"], name


def test_a_netlist_that_is_cut_short_does_not_count_as_finished(quick, generated):
    folder, report = generated()
    yosys = quick.folder / "yosys"
    whole = yosys.rename(quick.folder / "whole-yosys")
    yosys.write_text(f'#!/bin/sh\n"{whole}" "$@" && if [ -f top.json ]; then echo "{{" >top.json; fi\n')
    yosys.chmod(0o755)
    with pytest.raises(ToolError, match="cut short, as when a disk is full"):
        make_bitstream(folder, report, "openxc7")
    assert not (folder / "bitstream/openxc7_synthesis/finished").exists()


def test_a_router_that_leaves_pins_off_the_ground_gives_no_bitstream(quick, generated):
    # The line is from the report of that fault, in openXC7/nextpnr-xilinx's regressions/const-holdout.
    line = "Info:     $PACKER_GND_NET: 7/19 sinks bridged ({} left to main router; max BFS 50000)\n"
    folder, report = generated()
    quick.gives("seed_1.log", line.format(12) + log_with_verdict(125))
    with pytest.raises(ToolError, match="left 12 pins unconnected"):
        make_bitstream(folder, report, "openxc7")
    quick.gives("seed_1.log", line.format(0) + log_with_verdict(125))
    assert make_bitstream(folder, report, "openxc7")["seed"] == 1


def test_an_error_of_yosys_is_quoted_whole(machine, generated):
    install_openxc7(machine)
    folder, report = generated()
    (folder / "toolchains/ps7_top.sv").write_text("module xnorflow_ps7; xf_absent lost (); endmodule")
    with pytest.raises(ToolError, match=r"status 1: ERROR: Module `.xf_absent' .* is not part of the design.\n"):
        make_bitstream(folder, report, "openxc7")
    assert "openxc7_synthesis failed: ERROR: Module `" in by_hand(folder).stderr


@pytest.mark.parametrize("layout", ["nix", "archived nix"])
def test_to_a_bitstream_through_a_fault(machine, generated, layout):
    install_openxc7(machine, layout)
    write_stand_in(machine.folder / "yosys", "yosys")
    folder, report = generated()
    machine.set(fails="xc7frames2bit", error="Unable to open part file")
    with pytest.raises(ToolError, match="Unable to open part file"):
        make_bitstream(folder, report, "openxc7")
    assert not (folder / "deploy/xnorflow.bit").exists()
    assert seeds_routed(machine) == [1]

    machine.set(fails="")
    phases = []
    figures = make_bitstream(folder, report, "openxc7", phases.append)
    assert phases == [
        f"openXC7: {x}" for x in ("synthesis is done already", "routing is done already", "starting packing")
    ]
    assert (folder / "deploy/xnorflow.bit").read_bytes() == BITSTREAM
    assert (figures["tool"], figures["ff"], figures["bram18"], figures["seed"]) == ("openXC7", 9, 1, 1)
    assert figures["slack_ns"] == pytest.approx(10 - 1000 / figures["fmax_mhz"], abs=0.002)
    assert figures["fmax_mhz"] <= figures["router_fmax_mhz"]
    assert figures["true_wires"] == (layout == "nix")
    assert not list(folder.rglob("__pycache__"))


def test_a_slow_path_that_the_router_passes_gives_no_bitstream(quick, generated):
    for name in ("top.sdf", "reloaded.sdf"):
        path = quick.folder / "recorded/current" / name
        path.write_text(re.sub(r"(processor/SAXIHP0WVALID) .*", r"\1 (1:1:11000) (1:1:11000))", path.read_text()))
    folder, report = generated()
    with pytest.raises(ToolError, match=r"slack is -2.3\d+ ns, from valid to processor/SAXIHP0WVALID.*-mhz 76.92,"):
        make_bitstream(folder, report, "openxc7")
    assert "timing is missed at 100 MHz. The slack is -2.3" in by_hand(folder).stderr
    assert not (folder / "deploy/xnorflow.bit").exists()
    assert seeds_routed(quick) == [1]  # it is no near miss


def test_a_missed_hold_time_gives_no_bitstream(quick, generated):
    for name in ("top.sdf", "reloaded.sdf"):
        path = quick.folder / "recorded/current" / name
        path.write_text(re.sub(r"(memory.0.0/DIADI0) .*", r"\1 (1:1:1) (1:1:1))", path.read_text()))
    folder, report = generated()
    with pytest.raises(ToolError, match=r"hold slack -0\.\d+ ns"):
        make_bitstream(folder, report, "openxc7", seed=3)
    assert not (folder / "deploy/xnorflow.bit").exists()


def test_delays_that_change_on_loading_are_not_trusted(quick, generated):
    path = quick.folder / "recorded/current/reloaded.sdf"
    path.write_text(re.sub(r"(processor/SAXIHP0WVALID) .*", r"\1 (1:1:1) (1:1:1))", path.read_text()))
    folder, report = generated()
    figures = make_bitstream(folder, report, "openxc7")
    left_out = re.search(r"leaves out takes (\S+) ns", (folder / "bitstream/openxc7_routing/timing.txt").read_text())
    assert not figures["true_wires"]
    assert 1000 / figures["fmax_mhz"] > 1.1 * float(left_out[1])


def test_seeds(quick, generated):
    folder, report = generated()
    for seed, mhz in enumerate([90, 97, 80, 95], start=1):
        quick.gives(f"seed_{seed}.log", log_with_verdict(mhz))
    with pytest.raises(ToolError, match=r"slack is -0.309 ns"):
        make_bitstream(folder, report, "openxc7")
    assert seeds_routed(quick) == [1, 2, 3, 4]
    assert "97.00 MHz" in (folder / "bitstream/openxc7_routing/nextpnr.log").read_text()

    with pytest.raises(ToolError, match=r"slack is -1.111 ns"):
        make_bitstream(folder, report, "openxc7", seed=1)
    assert seeds_routed(quick) == [1]

    quick.gives("seed_2.log", log_with_verdict(101))
    assert make_bitstream(folder, report, "openxc7")["seed"] == 2
    assert by_hand(folder, XNORFLOW_SEED="7").returncode == 0
    assert by_hand(folder, XNORFLOW_SEED="seven").returncode == 2
    assert seeds_routed(quick) == [1, 2, 7]


def test_luts_stay_whole_for_a_router_that_can_place_them(quick, generated):
    def splits(**variables):
        assert by_hand(folder, **variables).returncode == 0
        (words,) = (words for words in quick.calls() if words[0] == "yosys")
        return "openxc7_split_luts.ys" in words[-1]

    folder, _ = generated()
    assert not splits(STAND_IN_WHOLE_LUTS="1")
    assert splits(STAND_IN_WHOLE_LUTS="1", XNORFLOW_SPLIT_LUTS="1")
    shutil.rmtree(folder / "bitstream")
    assert splits()


def test_our_own_placer_is_for_the_router_that_it_was_tried_with_and_needs_a_compiler(quick, generated):
    def placer(**variables):
        ended = by_hand(folder, **variables)
        return json.loads((folder / "bitstream/openxc7_tools.json").read_text())["placer_compiler"], ended

    folder, _ = generated()
    compiler, ended = placer()
    assert (compiler, ended.returncode) == (None, 0)
    assert "own placer needs c++" in ended.stderr

    some_program = str(quick.folder / "cat")
    assert placer(CXX=some_program)[0] == some_program
    assert placer(CXX=some_program, XNORFLOW_PLACER="nextpnr")[0] is None
    assert placer(CXX=some_program, STAND_IN_WHOLE_LUTS="1")[0] is None
    assert "can only be nextpnr, not heap" in placer(XNORFLOW_PLACER="heap")[1].stderr
    assert (folder / "toolchains/openxc7/placer/annealer/main.cpp").is_file()


def test_a_build_of_the_first_release_gets_todays_scripts_and_keeps_its_own(quick, generated):
    folder, report = generated()
    shutil.rmtree(folder / "toolchains/openxc7")
    outdated = {"make-bitstream.sh": "echo passed anyway >deploy/xnorflow.bit", "toolchains/openxc7.ys": "outdated"}
    for name, text in outdated.items():
        (folder / name).write_text(text)
    (folder / "toolchains/ps7_top.sv").write_text("its own")

    assert make_bitstream(folder, report, "openxc7")["ff"] == 9
    assert {name: (folder / name).read_text() for name in outdated} == outdated
    assert (folder / "bitstream/openxc7_synthesis/ps7_top.sv").read_text() == "its own"
    assert "synth_xilinx" in (folder / "bitstream/openxc7_synthesis/openxc7.ys").read_text()


def test_another_chip_is_never_built_from_the_xc7z020s_data(quick):
    assert choose_toolchain("openxc7", load_board("arty-z7-20"), "rtl") == "openxc7"
    with pytest.raises(ToolError, match=r"xc7z010clg400-1/part.yaml is missing"):
        choose_toolchain("openxc7", load_board("zybo-z7-10"), "rtl")
    for name in ("aup-zu3", "kr260", "zcu111", "rfsoc-2x2"):
        with pytest.raises(InputError, match=r"cannot make a bitstream .* use vivado"):
            choose_toolchain("openxc7", load_board(name), "rtl")


def test_what_is_missing_or_too_large_is_named_before_any_work(quick, generated):
    with pytest.raises(ToolError, match=r"xc7z020clg484-1/part.yaml is missing: set PRJXRAY_DB_DIR"):
        make_bitstream(*generated("zedboard", name="other"), "openxc7")
    folder, report = generated()
    for larger in ({"lut": 45_000}, {"dsp": 200}):
        with pytest.raises(InputError, match=r"openXC7 would place about .* has 53,200"):
            make_bitstream(folder, report | {"estimate": report["estimate"] | larger}, "openxc7")
    assert not [words for words in quick.calls() if "-p" in words]


@pytest.mark.slow
def test_the_top_for_an_ultrascale_goes_through_yosys(generated):
    rtl = generated("kv260")[0] / "rtl"
    sources = " ".join(((rtl / "core.f").read_text() + (rtl / "top.f").read_text()).split())
    script = f"read_verilog -defer -sv -DXNORFLOW_XILINX {sources}; "
    script += "synth_xilinx -family xcup -top xnorflow_top -flatten -noiopad -noclkbuf; "
    script += "setattr -mod -unset keep_hierarchy; setattr -unset keep_hierarchy; flatten; "
    script += "check -assert; json -o top.json xnorflow_top"
    run([require("yosys"), "-q", "-p", script], rtl)
    top = json.loads((rtl / "top.json").read_text())["modules"]["xnorflow_top"]
    assert len(top["ports"]["m_axi_wdata"]["bits"]) == 128
    assert all(isinstance(bit, int) for bit in top["ports"]["m_axi_wdata"]["bits"][:8])
    assert not [
        cell["type"] for cell in top["cells"].values() if cell["type"][0] == "$" and "scope" not in cell["type"]
    ]
