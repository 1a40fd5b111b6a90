"""The shell and the driver: what they add to a core's time and cost."""

from __future__ import annotations

import json
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import xnorflow
from xnorflow.engines import pynq
from xnorflow.network.storage import read_network
from xnorflow.report.stored import read_report
from xnorflow.runtime.layout import Layout
from xnorflow.runtime.settings import CHUNK_ELEMENTS
from xnorflow.system.find import require
from xnorflow.system.run import run
from xnorflow.toolchains.area import count

TARGET_CYCLES = 64
RUN_FRAMES = 1000
PACKED_FRAMES = 10_000


def measure(model_path: Path) -> list[tuple[str, float, float]]:
    """What was measured, our figure and its limit, for a network of TFC's shape on the PYNQ-Z2."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "build"
        xnorflow.build(
            model_path, board="pynq-z2", out=folder, target_cycles=TARGET_CYCLES, until="generate", quiet=True
        )
        return [
            (f"Cycles of {RUN_FRAMES:,} frames through the shell, over the core's", round(slowdown(folder), 3), 1.05),
            ("LUTs of the shell", shell_luts(folder), 1500),
            (f"Time to quantise and pack {PACKED_FRAMES:,} frames, over packbits'", round(packing(folder), 2), 3),
        ]


def slowdown(folder: Path) -> float:
    """From the start of a run until memory holds its last result, so the core's latency counts against it."""
    return pynq.count_cycles(folder, RUN_FRAMES) / (RUN_FRAMES * read_report(folder)["estimate"]["cycles_per_frame"])


def shell_luts(folder: Path) -> int:
    """The top in Yosys, with the core as a black box."""
    sources = " ".join((folder / "rtl/top.f").read_text().split())
    script = (
        f"read_verilog -defer -sv {sources}; read_verilog -lib -sv xnorflow_core.sv; "
        "synth_xilinx -family xc7 -top xnorflow_top -flatten -abc9 -noiopad -noclkbuf; "
        "setattr -mod -unset keep_hierarchy; flatten; json -o ../top.json xnorflow_top"
    )
    run([require("yosys"), "-q", "-p", script], folder / "rtl")
    return count(json.loads((folder / "top.json").read_text())["modules"]["xnorflow_top"]["cells"].values())["lut"]


def packing(folder: Path) -> float:
    """All that `predict` does to its input, checks included, against `numpy.packbits(x >= t)`. Best of 20 each."""
    host, layout = read_network(folder).host, Layout(read_report(folder)["streams"]["inputs"][0], 64)
    port = host.inputs[0]
    x = np.random.default_rng(0).random((PACKED_FRAMES, *port.shape), np.float32)
    chunk = CHUNK_ELEMENTS // x[0].size
    memory = np.zeros(layout.buffer_bytes(chunk), np.uint8)

    def ours() -> None:
        frames = host.accept(x)[0][port.name]
        for start in range(0, PACKED_FRAMES, chunk):
            layout.store(host.quantise({port.name: frames[start : start + chunk]})[0], memory)

    times = [
        [timeit.timeit(step, timer=time.process_time, number=1) for step in (ours, lambda: np.packbits(x >= 0.5))]
        for _ in range(20)
    ]
    return float(np.divide(*np.min(times, axis=0)))
