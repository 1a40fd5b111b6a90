"""Runs a design's C++ as Vitis would build it: all processes at once, with streams no deeper than their pragmas.

A C++ compiler ignores pragmas, so here those that matter are rewritten as code, for tests/hls/concurrent/hls_stream.h.
The model knows no pipeline's depth: each unit answers in one cycle.
"""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xnorflow.engines.hls import headers
from xnorflow.generate.hls import TOP, hls_files
from xnorflow.generate.loader import weights_file
from xnorflow.generate.streamed import streamed_parts
from xnorflow.system.cache import cached, identity
from xnorflow.system.find import require

STREAMS = Path(__file__).parents[1] / "hls" / "concurrent" / "hls_stream.h"
LONGEST_STALLS = 2000  # cycles

PRAGMAS_AS_CODE = {
    # UG1399 says that the code before a rewinding loop runs only once. The loop is then in effect endless.
    r"^( *(?:for \(|do \{).*)\n#pragma HLS PIPELINE II = 1 rewind style = flp$": (
        r"for (bool again = true; again; again = sim::STARTS_ONCE) \1\nsim::begin_iteration();"
    ),
    r"^#pragma HLS STREAM variable = (\w+) depth = (\d+)$": r"\1.set_depth(\2);",
    r"^#pragma HLS DEPENDENCE variable = (\w+) inter RAW distance = (\w+) true$": (
        r'static bool \1_distance = sim::promise_distance(\1, "\1", \2);'
    ),
    r"^#pragma HLS DEPENDENCE variable = (\w+) intra false$": r"static bool \1_apart = sim::promise_apart(\1);",
    r"^#pragma HLS AGGREGATE variable = cells compact = bit$": "",  # an UltraRAM's 72 bits, whatever the unit
    r"^#pragma HLS AGGREGATE variable = (\w+) compact = bit$": (
        r'static bool \1_fits = sim::check_aggregate<Config>(\1, "\1");'
    ),
}


class Run(NamedTuple):
    outputs: list[np.ndarray]  # the bytes of each output's beats
    frame_ends: list[np.ndarray]  # for each output, the cycle of each frame's last beat


class Misbehaves(AssertionError):
    pass


def run_concurrently(design, inputs, **conditions):
    """`inputs` are the bytes of each input's beats. hls_stream.h lists the `conditions`, in capitals."""
    program = compiled(design, _bench(design))
    streams = design.streams()
    settings = {name.upper(): str(int(value)) for name, value in conditions.items()}
    settings["PATIENCE"] = str(design.cycles + LONGEST_STALLS)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for data, stream in zip(inputs, streams["inputs"], strict=True):
            data.tofile(folder / f"{stream['port']}.bin")
        (folder / "w_axis.bin").write_bytes(weights_file(design))
        for port, part in streamed_parts(design).items():
            (folder / f"{port}.bin").write_bytes(part)
        done = subprocess.run([program], cwd=folder, env=settings, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise Misbehaves(done.stdout + done.stderr)
        outputs = [np.fromfile(folder / f"{stream['port']}.bin", np.uint8) for stream in streams["outputs"]]

    frame_ends = []
    for line, port in zip(done.stdout.splitlines(), design.outputs, strict=True):
        cycles = np.array(line.split(), int)
        frame_ends.append(cycles[port.stream.beats - 1 :: port.stream.beats])
    return Run(outputs, frame_ends)


def compiled(design, bench):
    """The program of that bench, which includes the top."""
    files = {name: _with_pragmas_as_code(text) for name, text in hls_files(design).items()}
    files[f"{TOP}.cpp"] = _with_processes_started(files[f"{TOP}.cpp"])
    files["testbench.cpp"] = bench
    compiler = require("c++")
    command = [compiler, "-std=c++17", "-w", "-pipe", "-I", STREAMS.parent, "-isystem", headers()]
    setting = [*command, identity(compiler), STREAMS.read_text()]

    def precompile(folder):
        (folder / "prelude.hpp").write_text("#define AP_INT_MAX_W 4096\n#include <ap_int.h>\n#include <hls_stream.h>\n")
        subprocess.run([*command, "-x", "c++-header", "prelude.hpp"], cwd=folder, check=True)

    def build(folder):
        prelude = cached("concurrent-prelude", setting, precompile) / "prelude.hpp"
        for name, text in files.items():
            (folder / name).write_text(text)
        subprocess.run([*command, "-include", prelude, "testbench.cpp", "-o", "testbench"], cwd=folder, check=True)

    return cached("concurrent", [*setting, *files.values()], build) / "testbench"


def _with_pragmas_as_code(text):
    text = as_synthesised(text)
    for memory in set(re.findall(r"#pragma HLS DEPENDENCE variable = (\w+)", text)):
        text = re.sub(rf"static (\S+) {memory}\[", rf"static sim::Watched<\1> {memory}[", text)
    for pragma, code in PRAGMAS_AS_CODE.items():
        text = re.sub(pragma, code, text, flags=re.MULTILINE)
    left = re.search(r"#pragma HLS (STREAM|DEPENDENCE|AGGREGATE|PIPELINE.*rewind).*", text)
    assert not left, f"the model does not know {left[0]}"
    return text


def as_synthesised(text):
    return re.sub(r"^#ifndef __SYNTHESIS__\n.*?^#endif\n", "", text, flags=re.MULTILINE | re.DOTALL)


def _with_processes_started(top):
    """Each call in the dataflow region starts a process, and the region's end runs them all."""
    before, region = top.split("#pragma HLS DATAFLOW")
    region = re.sub(r"^  ([\w:]+(<.*>)?\(.*\);)$", r"sim::start([&] { \1 });", region, flags=re.MULTILINE)
    region = region.rstrip().removesuffix("}")
    return f"{before}#pragma HLS DATAFLOW{region}sim::run();\n}}\n"


def _bench(design):
    """Sends every frame, runs until nothing moves, and wants as many frames back: none is behind the last."""
    streams = design.streams()
    inputs = [stream["port"] for stream in streams["inputs"]]
    outputs = [stream["port"] for stream in streams["outputs"]]

    lines = ['#include "bench.hpp"', f'#include "{TOP}.cpp"', "int main() {"]
    for name, port in zip(inputs + outputs, design.inputs + design.outputs):
        mode = "rb" if name in inputs else "wb"
        size = (port.stream.bits + 7) // 8
        lines.append(f'xf::FilePort<{size}, {port.stream.beats}> {name}("{name}.bin", "{mode}");')
    sends = " && ".join(f"{name}.send()" for name in inputs)
    streamed = [port.wire for port in design.streamed_ports]
    for port in design.streamed_ports:
        lines.append(f'xf::FilePort<{port.stream.lanes}, {port.stream.beats}> {port.wire}("{port.wire}.bin", "rb");')
    names = inputs + streamed + outputs
    if design.loaded_words:
        lines.append(f'xf::FilePort<4, {design.loaded_words + 1}> w_axis("w_axis.bin", "rb");')
        lines += ['xf::FilePort<4, 1> r_axis("r_axis.bin", "wb");', "w_axis.send();"]
        names = [*inputs, "w_axis", *streamed, *outputs, "r_axis"]
    ports = ", ".join(f"{name}.stream" for name in names)
    for_a_frame = "".join(f"{name}.send_again(), " for name in streamed)
    lines += ["int frames = 0;", f"while ({sends}) {for_a_frame}frames++;", f"{TOP}({ports});"]
    for name in outputs:
        lines.append(f"for (int frame = 0; frame < frames; frame++) {name}.receive(false);")
        lines.append(f'for (long cycle : {name}.stream.write_cycles) std::printf("%ld ", cycle);')
        lines.append('std::puts("");')
    return "\n".join([*lines, "}"])
