"""Runs the generated C++ through its own test bench, compiled with the system's compiler."""

from __future__ import annotations

import importlib.util
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from xnorflow.engines.taps import Tap, heard
from xnorflow.engines.weights import streamed_of, weights_of
from xnorflow.errors import InputError, ToolError, VerificationError
from xnorflow.runtime.packing import pack, unpack
from xnorflow.schema import RECEIPT_PORT, WEIGHTS_PORT, Streams
from xnorflow.system import find
from xnorflow.system.cache import cached, identity
from xnorflow.system.run import run as run_tool

FLAGS = ["-std=c++14", "-O1", "-w", "-pipe"]
PRELUDE = "#define AP_INT_MAX_W 4096\n#include <ap_int.h>\n#include <hls_stream.h>\n"
_AS_ONE_UNIT = '#include "xnorflow_hls.cpp"\n#include "testbench.cpp"\n'  # so that the headers are read once
_TAP = Path(__file__).with_name("hls_tap.hpp")
# Buffers that are block RAM in hardware are local arrays in C++.
_WITH_LARGE_STACK = ["/bin/sh", "-c", 'ulimit -s "$(ulimit -H -s)"; exec "$@"', "sh"]


def run(folder: Path, streams: Streams, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    beats = _packed(streams, inputs)
    results = run_packed(folder / "hls", streams, beats, weights_of(folder, streams), streamed_of(folder, streams))
    return [unpack(data, stream) for data, stream in zip(results, streams["outputs"])]


def run_packed(
    sources: Path,
    streams: Streams,
    inputs: Sequence[np.ndarray],
    weights: bytes = b"",
    streamed: Mapping[str, bytes] | None = None,
) -> list[np.ndarray]:
    """The bytes of each input's beats, to those of each output's."""
    program = _compiled(sources.absolute())
    with tempfile.TemporaryDirectory(prefix="xnorflow-") as name:
        scratch = Path(name)
        for line in _run_bench(program, scratch, streams, inputs, {WEIGHTS_PORT: weights, **(streamed or {})}):
            # AMD's streams only warn when they are read while empty, or left with data.
            if line.startswith(("WARNING", "ERROR")):
                raise VerificationError(f"the C++ design misuses a stream: {line}")
        if weights and not weights.endswith((scratch / f"{RECEIPT_PORT}.bin").read_bytes()):
            raise VerificationError(f"{RECEIPT_PORT} of the C++ design gives a wrong checksum of the weights")
        return [np.fromfile(scratch / f"{stream['port']}.bin", np.uint8) for stream in streams["outputs"]]


def listen(folder: Path, streams: Streams, inputs: Sequence[np.ndarray], taps: Sequence[Tap]) -> dict[str, np.ndarray]:
    """Runs the frames with streams that print what crosses these wires."""
    listed = ", ".join(f'{{"{tap.wire}", {{{tap.first_beat}, {tap.end_beat}}}}}' for tap in taps)
    with tempfile.TemporaryDirectory(prefix="xnorflow-") as name:
        scratch = Path(name)
        (scratch / "hls_stream.h").write_text(f"#define XF_TAPPED_WIRES {listed}\n{_TAP.read_text(encoding='utf-8')}")
        (scratch / "all.cpp").write_text(_AS_ONE_UNIT)
        folders = ["-I", scratch, "-isystem", headers(), "-iquote", (folder / "hls").absolute()]
        run_tool([find.require("c++"), *FLAGS, *folders, "all.cpp", "-o", "testbench"], scratch)
        beats = _packed(streams, inputs)
        weights = {WEIGHTS_PORT: weights_of(folder, streams), **streamed_of(folder, streams)}
        return heard(taps, _run_bench(scratch / "testbench", scratch, streams, beats, weights))


def _packed(streams: Streams, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [pack(frames, stream) for frames, stream in zip(inputs, streams["inputs"], strict=True)]


def _run_bench(
    program: Path, scratch: Path, streams: Streams, inputs: Sequence[np.ndarray], weights: Mapping[str, bytes]
) -> list[str]:
    """The lines that it printed. It leaves a file for each output in `scratch`."""
    for data, stream in zip(inputs, streams["inputs"]):
        (scratch / f"{stream['port']}.bin").write_bytes(data.tobytes())
    for port, content in weights.items():
        (scratch / f"{port}.bin").write_bytes(content)
    command = [*_WITH_LARGE_STACK, program, "--write"]
    return run_tool(command, scratch, name="the C++ design", timeout=86400).splitlines()


def headers() -> Path:
    """The folder of ap_int.h: a Vitis install's own, or else the open copy in hls4ml's package."""
    homes = [Path(home) for name in ("XILINX_HLS", "XILINX_VITIS") if (home := os.environ.get(name))]
    homes += [program.resolve().parents[1] for program in find.candidates("vitis")]
    folders = [home / "include" for home in homes]
    if (package := importlib.util.find_spec("hls4ml")) and package.origin:
        folders.append(Path(package.origin).parent / "templates" / "vivado" / "ap_types")
    for folder in folders:
        if (folder / "ap_int.h").is_file():
            return folder
    raise ToolError("the hls engine needs AMD's ap_int.h, from Vitis or from a package: run `pip install hls4ml`")


def _compiled(sources: Path) -> Path:
    if not (sources / "testbench.cpp").is_file():
        raise InputError(f"{sources} has lost testbench.cpp; build again")
    include = headers()
    compiler = find.require("c++")
    command = [compiler, *FLAGS, "-isystem", include, "-pthread"]
    setting = [*command, identity(compiler), identity(include / "ap_int.h"), PRELUDE]

    def precompile(entry: Path) -> None:
        (entry / "prelude.hpp").write_text(PRELUDE)
        run_tool([*command, "-x", "c++-header", "prelude.hpp", "-o", "prelude.hpp.gch"], entry)

    def compile_design(entry: Path) -> None:
        prelude = cached("ap_int", setting, precompile) / "prelude.hpp"
        (entry / "all.cpp").write_text(_AS_ONE_UNIT)
        run_tool([*command, "-include", prelude, "-iquote", sources, "all.cpp", "-o", "testbench"], entry)

    files = sorted(sources.glob("*.[ch]pp"))
    key = [*setting, *(path.name for path in files), *(path.read_bytes() for path in files)]
    return cached("hls", key, compile_design) / "testbench"
