"""Runs the generated core in Verilator. Frames stream from files, with no Python in the loop."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from xnorflow.engines.contracts import raise_if_broken
from xnorflow.engines.taps import Tap, heard
from xnorflow.engines.weights import streamed_of, weights_of
from xnorflow.errors import InputError, VerificationError
from xnorflow.generate.rtl import CORE
from xnorflow.hardware.verilog import instantiate
from xnorflow.report.stored import read_report
from xnorflow.runtime.packing import pack, unpack
from xnorflow.schema import PortStream, Streams
from xnorflow.system import progress
from xnorflow.system.files import replacing
from xnorflow.system.run import run as run_tool
from xnorflow.toolchains import verilator

BENCH = Path(__file__).with_name("rtl_bench.cpp")
_TAP = Path(__file__).with_name("rtl_tap.sv")
_WEEK = 7 * 86400  # the bench itself notices a core that has stopped


@dataclass(frozen=True)
class Simulation:
    outputs: list[np.ndarray]  # the frames of each output; one that was cut short is filled up with zero bits
    received: list[int]  # how many values of each output came
    ends: np.ndarray  # the cycle of each frame's last output beat, counted from the first input beat
    tapped: dict[str, np.ndarray]  # by wire

    @property
    def latency_cycles(self) -> int:
        """The first frame meets an empty core and cannot be overtaken, so it is timed as if it were alone."""
        return int(self.ends[0])

    @property
    def cycles_per_frame(self) -> float:
        """Over the second half of the frames."""
        half = len(self.ends) // 2
        return float(self.ends[-1] - self.ends[-1 - half]) / half


@dataclass(frozen=True)
class Waves:
    """Where to write every signal of a run, in the format FST."""

    path: Path
    clock_mhz: float

    @staticmethod
    def checked(path: Path, engine: str, clock_mhz: float) -> Waves:
        """Refuses now what would fail after a long run."""
        if engine != "rtl":
            raise InputError(f"the {engine} engine has no waveform; give --engine rtl with --waves")
        if path.suffix.lower() != ".fst":
            raise InputError(f"a waveform is written in the format FST, so its name must end in .fst, not {path}")
        if path.is_dir():
            raise InputError(f"cannot write the waveform to {path}: it is a folder")
        if not path.parent.is_dir():
            raise InputError(f"cannot write the waveform to {path}: there is no folder {path.parent}")
        return Waves(path, clock_mhz)


def run(folder: Path, streams: Streams, inputs: Sequence[np.ndarray], waves: Waves | None = None) -> list[np.ndarray]:
    return _simulator(folder, streams, inputs)(waves=waves).outputs


def listen(folder: Path, streams: Streams, inputs: Sequence[np.ndarray], taps: Sequence[Tap]) -> dict[str, np.ndarray]:
    """Runs the frames, and gives what crossed these wires."""
    return _simulator(folder, streams, inputs)(taps=taps).tapped


def _simulator(folder: Path, streams: Streams, inputs: Sequence[np.ndarray]) -> partial[Simulation]:
    weights = weights_of(folder, streams)
    streamed = streamed_of(folder, streams)
    return partial(simulate, folder / "rtl", streams, inputs, _span(folder), weights=weights, streamed=streamed)


def simulate(
    sources: Path,
    streams: Streams,
    inputs: Sequence[np.ndarray],
    span: int,
    stall_seed: int = 0,
    most_cycles: int = 0,
    taps: Sequence[Tap] = (),
    waves: Waves | None = None,
    weights: bytes = b"",
    streamed: Mapping[str, bytes] | None = None,
) -> Simulation:
    """Send the frames back to back or, with a seed other than 0, under random stalls on every port.

    `span` is about the cycles that two frames take. A core in which nothing moves for a few of those is in a deadlock.
    With `most_cycles`, the run ends there, wherever it is. `waves` are written also if the core is at fault.
    A core with a loader first gets `weights`, in cycles that are not counted. `streamed` are by port.
    """
    tapping = {"taps.sv": _tapping(taps)} if taps else {}
    names = verilator.listed(sources, "core.f")
    program = verilator.build(sources, names, CORE, _harness(streams, waves), tapping, traced=waves is not None)
    frames = len(inputs[0])
    patience = 4 * int(span) + 1000
    # Under stalls the outputs are first kept shut, until every queue is full.
    hold = 2 * int(span) if stall_seed else 0
    if most_cycles:
        hold = min(hold, most_cycles // 4)

    with tempfile.TemporaryDirectory(prefix="xnorflow-") as name, progress.counter("rtl", frames) as reach:
        scratch = Path(name)
        for values, stream in zip(inputs, streams["inputs"], strict=True):
            (scratch / f"{stream['port']}.bin").write_bytes(pack(values, stream).tobytes())
        if "loader" in streams:
            (scratch / f"{streams['loader']['input']['port']}.bin").write_bytes(weights)
        for port, part in (streamed or {}).items():
            (scratch / f"{port}.bin").write_bytes(part)

        def follow(line: str) -> None:
            if line.startswith("frames: "):
                reach(int(line.split()[1]))

        command = [program, scratch, frames, patience, stall_seed, hold, most_cycles]
        with replacing(waves.path) if waves else contextlib.nullcontext() as waveform:
            if waveform:
                waveform.touch()  # Verilator would not say why it cannot write there
                command.append(waveform.absolute())
            lines = run_tool(command, sources, progress=follow, name="the RTL", timeout=_WEEK).splitlines()
        _raise_faults(lines, sources)
        results = [_read_output(scratch, stream) for stream in streams["outputs"]]
        return Simulation(
            outputs=[values for values, _ in results],
            received=[count for _, count in results],
            ends=np.fromfile(scratch / "ends.bin", np.int64),
            tapped=heard(taps, lines),
        )


def _span(folder: Path) -> int:
    estimate = read_report(folder)["estimate"]
    return estimate["latency_cycles"] + estimate["cycles_per_frame"]


def _raise_faults(lines: Sequence[str], sources: Path) -> None:
    for line in lines:
        if line.startswith("%Warning") and "readmem" in line:
            raise InputError(f"a memory file in {sources} is lost or damaged; build again ({line})")
        raise_if_broken(line)
        if line.startswith("fault: "):
            raise VerificationError(f"the RTL's {line.removeprefix('fault: ')}")


def _read_output(scratch: Path, stream: PortStream) -> tuple[np.ndarray, int]:
    """An output's frames, and how many of their values came. An output has no spare lanes."""
    data = np.fromfile(scratch / f"{stream['port']}.bin", np.uint8)
    beat_bytes = stream["bits"] // 8
    missing = -len(data) % (stream["beats_per_frame"] * beat_bytes)
    values = len(data) // beat_bytes * stream["elements_per_beat"]
    return unpack(np.pad(data, (0, missing)), stream), values


def _harness(streams: Streams, waves: Waves | None) -> str:
    lines = [f"#define HALF_PERIOD_PS {round(500_000 / waves.clock_mhz)}"] if waves else []
    for side in ("inputs", "outputs"):
        lines.append(f"#define {side.upper()} {' '.join(map(_port, streams[side]))}")
    loader = [streams["loader"]["input"], streams["loader"]["output"]] if "loader" in streams else []
    lines.append(f"#define LOADER {' '.join(map(_port, loader))}")
    lines.append(f"#define STREAMED {' '.join(map(_port, streams.get('streamed', [])))}")
    return "\n".join([*lines, BENCH.read_text(encoding="utf-8")])


def _port(stream: PortStream) -> str:
    return f"PORT({stream['port']}, {stream['bits'] // 8}, {stream['beats_per_frame']})"


def _tapping(taps: Sequence[Tap]) -> str:
    """SystemVerilog that binds a tap to each of these wires."""
    lines = [_TAP.read_text(encoding="utf-8")]
    for tap in taps:
        parameters: dict[str, int | str] = {
            "WIRE": tap.wire,
            "LANES": tap.stream.lanes,
            "BITS": tap.stream.datatype.bits,
            "FIRST": tap.first_beat,
            "END": tap.end_beat,
        }
        pins = [".clk", ".rst_n", *(f".{end}({tap.wire}_{end})" for end in ("data", "valid", "ready"))]
        lines.append(f"bind {CORE} " + instantiate("xnorflow_tap", parameters, f"{tap.wire}_tap", *pins))
    return "\n".join(lines)
