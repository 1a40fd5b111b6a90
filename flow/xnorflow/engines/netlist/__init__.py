"""Runs what Yosys made of the core. Its cells become tables, which one small C++ program walks cycle by cycle.

`cell` reads one cell of Yosys's netlist. `cells`, `lut_ram`, `block_ram`, `ultra_ram` and `dsp` rebuild each kind of
cell from the few elements of `circuit`. `table` writes those as the file that simulator.cpp runs.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from xnorflow.engines.netlist.cells import translate
from xnorflow.engines.netlist.table import table_words
from xnorflow.engines.weights import streamed_of, weights_of
from xnorflow.errors import VerificationError
from xnorflow.report.stored import read_report
from xnorflow.runtime.packing import pack, unpack
from xnorflow.schema import Streams
from xnorflow.system import run as tools
from xnorflow.system.cache import cached, identity
from xnorflow.system.find import require
from xnorflow.target.boards import fabric_of
from xnorflow.toolchains.yosys import netlist

_SOURCE = Path(__file__).with_name("simulator.cpp")
_TIME_LIMIT = 7 * 86400  # in effect none: the simulator itself notices a core that has stopped

# How long a core may move no beat: so many times the estimate for one frame, and some cycles more.
_PATIENCE_FACTOR = 4
_PATIENCE_CYCLES = 1000


def run(folder: Path, streams: Streams, inputs: list[np.ndarray]) -> list[np.ndarray]:
    report = read_report(folder)
    estimate = report["estimate"]
    one_frame = int(estimate["latency_cycles"] + estimate["cycles_per_frame"])
    patience = _PATIENCE_CYCLES + _PATIENCE_FACTOR * one_frame
    beats = [pack(frames, stream) for frames, stream in zip(inputs, streams["inputs"])]
    core = netlist(folder, family=fabric_of(report["board"]["family"]))
    results = simulate(core, streams, beats, patience, weights_of(folder, streams), streamed_of(folder, streams))
    return [unpack(data, stream) for data, stream in zip(results, streams["outputs"])]


def simulate(
    core: dict[str, Any],
    streams: Streams,
    inputs: list[np.ndarray],
    patience: int,
    weights: bytes = b"",
    streamed: Mapping[str, bytes] | None = None,
) -> list[np.ndarray]:
    """Bytes in and out, a row for each frame. The core may go `patience` cycles with no beat on any port.

    A core with a loader is offered its `weights` and the frames at once, and so must hold the frames back by itself.
    """
    frames = len(inputs[0])
    if "loader" in streams:
        inputs = [*inputs, np.frombuffer(weights, np.uint8)]
    inputs = [*inputs, *(np.frombuffer(part * frames, np.uint8) for part in (streamed or {}).values())]
    words = table_words(translate(core), core["ports"], streams, frames, patience)

    with tempfile.TemporaryDirectory(prefix="xnorflow-") as name:
        scratch = Path(name)
        np.array(words, np.uint32).tofile(scratch / "circuit")
        for index, beats in enumerate(inputs):
            (scratch / f"input{index}").write_bytes(beats.tobytes())

        verdict = tools.run([_simulator()], scratch, timeout=_TIME_LIMIT, name="The netlist simulator")
        if verdict:
            raise VerificationError(f"The synthesised core stopped: {verdict.strip()}")

        outputs = []
        for index, stream in enumerate(streams["outputs"]):
            frame_bytes = stream["beats_per_frame"] * stream["bits"] // 8
            data = np.fromfile(scratch / f"output{index}", np.uint8)
            outputs.append(data.reshape(frames, frame_bytes))
        return outputs


def _simulator() -> Path:
    compiler = require("c++")

    def make(entry: Path) -> None:
        tools.run([compiler, "-std=c++17", "-O2", _SOURCE, "-o", "simulator"], entry, timeout=600)

    key = [identity(compiler), _SOURCE.read_bytes()]
    return cached("walker", key, make) / "simulator"
