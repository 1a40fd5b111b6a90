"""The scripts that a build folder carries, with which a machine that has only the FPGA tools makes its bitstream."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from xnorflow import openxc7
from xnorflow.design.graph import Design
from xnorflow.schema import Streams, every_stream
from xnorflow.system import paths
from xnorflow.target.boards import ZYNQ_7000, Board

TEMPLATES = Path(__file__).with_name("templates")  # scripts and maps, in the tools' own languages
SCRIPT = "make-bitstream.sh"
_TOP_LEVEL = (TEMPLATES / "ps7_top.sv", paths.RTL / "axi3_bridge.sv")  # of the chip, in the open flow


def script_files(design: Design, board: Board, clock_mhz: float, backend: str) -> dict[str, str]:
    """By path within the build folder."""
    streams = design.streams()
    settings = _settings(streams, board, clock_mhz, backend, scripts=".")
    files = {**_flow_files(settings), "hls/vitis.tcl": _filled("vitis.tcl", settings)}
    if board.family == ZYNQ_7000:
        files |= {f"toolchains/{path.name}": path.read_text(encoding="utf-8") for path in _TOP_LEVEL}
    return files


def is_outdated(script: str) -> bool:
    """Whether a build's script is of the first release, which stops in Vivado and can pass a missed clock."""
    return not re.search(r"^scripts=", script, re.MULTILINE)


def later_scripts(streams: Streams, board: Board, clock_mhz: float, backend: str, folder: str) -> dict[str, str]:
    """Today's scripts for a build whose own are outdated, by path within the build. They lie in its `folder`."""
    files = _flow_files(_settings(streams, board, clock_mhz, backend, scripts=folder))
    return {f"{folder}/{name}": text for name, text in files.items()}


def core_ports(streams: Streams) -> list[tuple[str, str, int]]:
    """The direction, name and width of each port of the core."""
    ports = [("input", "clk", 1), ("input", "rst_n", 1)]
    streams = every_stream(streams)
    for side, forward, back in ((streams["inputs"], "input", "output"), (streams["outputs"], "output", "input")):
        for stream in side:
            name = stream["port"]
            ports.append((forward, f"{name}_tdata", stream["bits"]))
            ports.append((forward, f"{name}_tvalid", 1))
            ports.append((back, f"{name}_tready", 1))
    return ports


def _settings(streams: Streams, board: Board, clock_mhz: float, backend: str, scripts: str) -> dict[str, str]:
    # Board files allow no space, brace or quote in any of these.
    return {
        "scripts": scripts,
        "family": board.family,
        "part": board.part,
        "board_part": board.board_part,
        "control_base": f"0x{board.control_base:08X}",
        "crystal_mhz": f"{board.crystal_mhz:.6f}",
        "clock_mhz": f"{clock_mhz:g}",
        "period_ns": f"{math.floor(1e6 / clock_mhz + 1e-6) / 1000:.3f}",  # never longer than the real one
        "core_ports": " ".join(str(word) for port in core_ports(streams) for word in port),
        "backend": backend,
    }


def _flow_files(settings: Mapping[str, str]) -> dict[str, str]:
    """The script and what it runs, without any source of the design."""
    files = {SCRIPT: _filled(SCRIPT, settings)}
    for name in ("synthesis.tcl", "routing.tcl"):
        files[f"toolchains/{name}"] = _filled(name, settings)
    if settings["family"] == ZYNQ_7000:
        for path in sorted(TEMPLATES.glob("openxc7*")):
            files[f"toolchains/{path.name}"] = path.read_text(encoding="utf-8")
        package = Path(openxc7.__file__).parent
        for path in sorted(package.rglob("*")):
            if path.suffix in (".py", ".cpp", ".hpp"):
                files[f"toolchains/openxc7/{path.relative_to(package).as_posix()}"] = path.read_text(encoding="utf-8")
    return files


def _filled(name: str, settings: Mapping[str, str]) -> str:
    """A source, with the settings that it mentions in place of its marker."""
    text = (TEMPLATES / name).read_text(encoding="utf-8")
    mentioned = {key: value for key, value in settings.items() if f"${key}" in text}
    if name.endswith(".tcl"):
        lines = [f"set {key} {{{value}}}\n" for key, value in mentioned.items()]
    else:
        lines = [f"{key}={shlex.quote(value)}\n" for key, value in mentioned.items()]
    return text.replace("@SETTINGS@", "".join(["\n", *lines]))
