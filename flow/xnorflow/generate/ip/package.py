"""The files of the package, around the RTL core in `ip/` and waiting for Vitis's in `hls/ip/`."""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from xnorflow.generate.dataflow import PIPELINE_ALLOWANCE
from xnorflow.generate.ip.component import DIALOGUE, component_xml, dialogue_script
from xnorflow.generate.ip.interface import TOP, Interface
from xnorflow.generate.ip.page import page
from xnorflow.generate.ip.top import top_module
from xnorflow.generate.rtl import contract_files, is_source, library_files
from xnorflow.generate.scripts import TEMPLATES
from xnorflow.hardware.integers import ceil_div
from xnorflow.schema import Report
from xnorflow.system.files import json_text

if TYPE_CHECKING:
    from xnorflow.runtime.host import Host

_SPARE_FRAMES = 4  # for the cycles in which a note's place comes round, and for an estimate that is a little low
_LARGEST_REVISION = 2**31 - 1
_HLS_CORE = "@CORE@"  # stands for Vitis's files, which vitis.tcl lists in its place


def ip_files(
    core: Mapping[str, str], report: Report, host: Host, bench_data: Mapping[str, bytes]
) -> dict[str, str | bytes]:
    """By path within `ip/`. `core` is what `rtl_files` gave, and `bench_data` has the beats of each port."""
    interface = Interface.of(report["streams"])
    top = top_module(interface, frames_inside(report, more_cycles=0))
    memories = {name: text for name, text in core.items() if not is_source(name) and name != "core.f"}
    estimate = report["estimate"]
    lone_frame_cycles = estimate["latency_cycles"] + estimate["cycles_per_frame"]
    sources = {name: core[name] for name in core["core.f"].split()}
    sources |= {name: text for name, text in wrapper_files(top).items() if name not in sources}
    return {
        **_package(interface, sources | memories, report),
        "README.md": page(interface, host, report, library_name(report["model_name"])),
        "bench/bench.py": (TEMPLATES / "ip_bench.py").read_bytes(),
        "bench/streams.json": json_text({**report["streams"], "lone_frame_cycles": lone_frame_cycles}),
        **{f"bench/{name}": beats for name, beats in bench_data.items()},
    }


def hls_ip_files(report: Report, core_identifier: int) -> dict[str, str]:
    """By path within `hls/ip/`: a package that lacks only the core."""
    interface = Interface.of(report["streams"])
    more_cycles = PIPELINE_ALLOWANCE * len(report["layers"])
    top = top_module(interface, frames_inside(report, more_cycles))
    files = _package(interface, {_HLS_CORE: f"{core_identifier}"} | wrapper_files(top), report)
    del files[f"src/{_HLS_CORE}"]
    files["component.xml.in"] = files.pop("component.xml")  # under its own name, Vivado's catalogue would find it
    return files


def library_name(model_name: str) -> str:
    """The model's name as Vivado allows it: `My net.onnx` is my_net."""
    words = re.findall(r"[a-z0-9]+", model_name.lower().removesuffix(".onnx"))
    name = "_".join(words)[:40].rstrip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def frames_inside(report: Report, more_cycles: int) -> int:
    """Enough for the full rate. A core with deep queues could take in more, but they would only wait there."""
    estimate = report["estimate"]
    return ceil_div(estimate["latency_cycles"] + more_cycles, estimate["cycles_per_frame"]) + _SPARE_FRAMES


def wrapper_files(top: str) -> dict[str, str]:
    """All but the core, in compile order."""
    return contract_files() | library_files([top]) | {f"{TOP}.v": top}


def _package(interface: Interface, sources: Mapping[str, str], report: Report) -> dict[str, str]:
    files = {f"src/{name}": _without_define(text) if is_source(name) else text for name, text in sources.items()}
    # Vivado reuses an IP's netlist while its revision stays the same, so that must follow the weights.
    checksum = zlib.crc32("".join(files.values()).encode())
    revision = 1 + checksum % _LARGEST_REVISION
    description = component_xml(interface, list(files), library_name(report["model_name"]), revision)
    return {"component.xml": description, DIALOGUE: dialogue_script(interface), **files}


def _without_define(source: str) -> str:
    """A package cannot ask for a macro. So its sources take the primitives under the one that synthesis defines."""
    return re.sub(r"\bXNORFLOW_XILINX\b", "SYNTHESIS", source)
