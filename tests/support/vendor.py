"""Stand-ins for the vendors' programs, and reports laid out as theirs are, with figures of our own."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from xnorflow.system.find import require
from xnorflow.toolchains import DSP48E2_MODEL

STAND_INS = Path(__file__).parents[1] / "toolchains" / "stand_ins"
_TOOLS_VARIABLES = (
    "XILINX_",
    "PRJXRAY_",
    "NEXTPNR_",
    "ZYNQ7_",
    "APIO_",
    "PYPY3",
    "CXX",
    "XNORFLOW_NEXTPNR",
    "XNORFLOW_PLACER",
    "XNORFLOW_XILINX",
)
UTILITIES = "sh cat cksum cp dirname find flock grep head mkdir mktemp mv rm sleep sort tail tee tr"
# A preamble, the fields a to d, and e with the data.
BITSTREAM = b"\0\x09" + bytes(9) + b"\0\x01" + b"".join(key + b"\0\x02x\0" for key in (b"a", b"b", b"c", b"d"))
BITSTREAM += b"e\0\0\0\x40" + bytes(64)


def utilisation_report(site="Slice", mark="", prohibited=False, uram=None):
    def row(name, used, fixed="0", spare="0", available="99999", share="<0.01"):
        cells = [name.ljust(24), used, fixed, *([spare] if prohibited else []), available, share]
        return f"| {' | '.join(cells)} |"

    def table(*rows):
        heading = row("Site Type", "Used", "Fixed", "Prohibited", "Available", "Util%")
        return ["+------+", heading, "+------+", *(row(name, str(used)) for name, used in rows), "+------+", ""]

    lines = ["| Tool Version : Vivado v.2024.1 (lin64) Build 1", "", "1.1 Summary of Registers by Type"]
    lines += table((f"{site} LUTs{mark}", 2345), ("  LUT as Logic", 2000), (f"{site} Registers", 3456))
    lines += ["| Total | Clock Enable | Synchronous |", "| 7 | Yes | Reset |"]
    if not mark:  # a report from before placing has the mark, and no such table
        lines += table((site, 987), (f"  {site.upper()}L", 600), (f"{site} Registers", 3456))
    lines += table(("Block RAM Tile", 3.5), ("  RAMB18", 1), *([] if uram is None else [("URAM", uram)]))
    return "\n".join(lines + table(("DSPs", 6)))


def timing_report(slack=1.25, hold=0.05):
    verdict = (
        "All user specified timing constraints are met." if min(slack, hold) >= 0 else "Timing constraints are not met."
    )
    return f"""
| Design Timing Summary
    WNS(ns)      TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints      WHS(ns)      THS(ns)
    -------      -------  ---------------------  -------------------      -------      -------
    {slack:7.3f}        0.000                      0                 5000      {hold:7.3f}        0.000

{verdict}

Clock         WNS(ns)      TNS(ns)
-----         -------      -------
other           9.000        0.000

  Source:                 core/first_reg[3]/C
                            (rising edge-triggered cell FDRE)
  Destination:            core/second_reg/D
  Requirement:            10.000ns  (clk rise@10.000ns - clk rise@0.000ns)
"""


def hls_report(dsp_tag="DSP", latency="undef"):
    return f"""<profile><ReportVersion><Version>2024.2</Version></ReportVersion><PerformanceEstimates>
<SummaryOfTimingAnalysis><EstimatedClockPeriod>6.5</EstimatedClockPeriod></SummaryOfTimingAnalysis>
<SummaryOfOverallLatency><Worst-caseLatency>{latency}</Worst-caseLatency><Interval-max>70</Interval-max>
</SummaryOfOverallLatency></PerformanceEstimates><AreaEstimates>
<Resources><BRAM_18K>2</BRAM_18K><{dsp_tag}>3</{dsp_tag}><FF>400</FF><LUT>500</LUT><URAM>0</URAM></Resources>
<AvailableResources><BRAM_18K>280</BRAM_18K><LUT>53200</LUT></AvailableResources>
</AreaEstimates><InterfaceSummary></InterfaceSummary></profile>"""


class Machine:
    """A computer on whose PATH are the system's utilities, Yosys, and the stand-ins that have been installed."""

    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        folder.mkdir()
        self._tclsh, yosys = require("tclsh"), require("yosys")
        for program in (yosys, require("iverilog")):
            self._program(program.name, program)
        for name in UTILITIES.split():
            (folder / name).symlink_to(shutil.which(name))
        for name in [name for name in os.environ if name.startswith(_TOOLS_VARIABLES)]:
            monkeypatch.delenv(name)
        (folder / "python3").symlink_to(sys.executable)
        monkeypatch.setenv("HOME", str(folder.parent / "home"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder.parent / "cache"))
        monkeypatch.setenv("NEXTPNR_XILINX_DIR", str(folder.parent / "opt"))  # in place of /opt/openxc7
        monkeypatch.setenv("PATH", str(folder))
        cells = yosys.resolve().parents[1] / "share/yosys/xilinx/cells_sim.v"
        # Yosys only declares an UltraRAM, among hundreds of cells that would slow every elaboration.
        # It has no model of a DSP48E2.
        declared = re.search(r"module URAM288_BASE.*?endmodule", cells.with_name("cells_xtra.v").read_text(), re.S)
        (folder / "ultrascale.v").write_text(declared[0] + "\n" + DSP48E2_MODEL.read_text())
        self.set(record=folder / "record", files=folder, cells=cells, ultrascale=folder / "ultrascale.v")
        self.gives("utilization.rpt", utilisation_report())
        self.gives("timing.rpt", timing_report())
        self.gives("csynth.xml", hls_report())
        self.gives("made.bit", BITSTREAM)

    def install(self, *names):
        for name in names:
            self._program(name, self._tclsh, STAND_INS / ("vivado.tcl" if name == "vivado" else "vitis.tcl"))

    def add_to_path(self, folder):
        self._monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + str(folder))

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"STAND_IN_{name.upper()}", str(value))

    def gives(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def calls(self):
        """The words of each command and program since this was last asked."""
        record = self.folder / "record"
        lines = record.read_text().splitlines() if record.exists() else []
        record.unlink(missing_ok=True)
        return [line.split("\t") for line in lines]

    def _program(self, name, *command):
        text = f'#!/bin/sh\nSTAND_IN_PROGRAM={name} exec {shlex.join(map(str, command))} "$@"\n'
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)
