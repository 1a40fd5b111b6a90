"""A cocotb bench for the IP block, to start your own from. Once you edit it, no build replaces it.

    pip install 'cocotb>=2' cocotbext-axi
    PATH="$(xnorflow tools path):$PATH" python bench.py

It runs in Icarus Verilog, with the IP's default parameters. Beside it, streams.json describes each stream, and PORT.bin
holds the beats of a few frames: what an input is sent, and what an output must then give. Each build writes those anew.
"""

from __future__ import annotations

import json
import logging
import math
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

HERE = Path(__file__).resolve().parent
STREAMS = json.loads((HERE / "streams.json").read_text())
LOADER = STREAMS.get("loader")  # its two streams, if weights are loaded
LOAD_CYCLES = LOADER["input"]["beats_per_frame"] if LOADER else 0
PERIOD_NS = 10
STALLS = 0.3  # the share of the cycles in which each port pauses
PATIENCE = 10  # a test fails after so many times the cycles that the core needs for a lone frame, for each frame
TIMEOUT_NS = PERIOD_NS * PATIENCE * (4 * (STREAMS["lone_frame_cycles"] + 100) + LOAD_CYCLES)


class Port:
    """One stream: its frames as bytes, and cocotbext-axi's source or sink on its pins."""

    def __init__(self, dut: Any, stream: dict[str, Any], model: type) -> None:
        self.stream = stream
        self.beat_bytes = stream["bits"] // 8
        size = stream["beats_per_frame"] * self.beat_bytes
        data = (HERE / f"{stream['port']}.bin").read_bytes()
        self.frames = [data[start : start + size] for start in range(0, len(data), size)]

        self.end = model(AxiStreamBus.from_prefix(dut, stream["port"]), dut.clk, dut.rst_n, reset_active_level=False)
        self.end.log.setLevel(logging.WARNING)
        self.end.set_pause_generator(pauses())

    def values(self, frame: bytes) -> list[int]:
        """The integers of a frame, in the row-major order of its shape."""
        datatype = self.stream["datatype"]
        bits = {"BIPOLAR": 1, "BINARY": 1, "TERNARY": 2}.get(datatype) or int(datatype.partition("INT")[2])
        codes = []
        for start in range(0, len(frame), self.beat_bytes):
            beat = int.from_bytes(frame[start : start + self.beat_bytes], "little")
            codes += [(beat >> bits * lane) % 2**bits for lane in range(self.stream["elements_per_beat"])]
        codes = codes[: math.prod(self.stream["shape"])]
        if datatype == "BIPOLAR":
            return [2 * code - 1 for code in codes]
        if datatype.startswith(("INT", "TERNARY")):
            return [code - 2**bits if code >> (bits - 1) else code for code in codes]
        return codes

    async def send_for_ever(self) -> None:
        """Streamed weights are the same for every frame."""
        while True:
            await self.end.send(self.frames[0])
            await self.end.wait()

    async def packet(self) -> bytes:
        """What an output gives up to its next TLAST."""
        return bytes((await self.end.recv()).tdata)


def pauses() -> Iterator[bool]:
    while True:
        yield random.random() < STALLS


async def start(dut: Any) -> tuple[list[Port], list[Port]]:
    """Resets the IP, loads or streams any weights, and gives its inputs and its outputs."""
    dut.rst_n.value = 0
    Clock(dut.clk, PERIOD_NS, "ns").start()
    await ClockCycles(dut.clk, 4)
    inputs = [Port(dut, stream, AxiStreamSource) for stream in STREAMS["inputs"]]
    outputs = [Port(dut, stream, AxiStreamSink) for stream in STREAMS["outputs"]]
    streamed = [Port(dut, stream, AxiStreamSource) for stream in STREAMS.get("streamed", [])]
    if LOADER:
        weights = Port(dut, LOADER["input"], AxiStreamSource)
        receipts = AxiStreamSink(AxiStreamBus.from_prefix(dut, LOADER["output"]["port"]), dut.clk, dut.rst_n, False)
    await ClockCycles(dut.clk, 2)
    dut.rst_n.value = 1
    for port in streamed:
        cocotb.start_soon(port.send_for_ever())
    if LOADER:
        (words,) = weights.frames
        await weights.end.send(words)
        assert bytes((await receipts.recv()).tdata) == words[-4:]
    return inputs, outputs


@cocotb.test(timeout_time=TIMEOUT_NS, timeout_unit="ns")
async def a_dma_transfer_of_several_frames_gives_one_packet_of_results(dut: Any) -> None:
    inputs, outputs = await start(dut)
    for port in inputs:
        await port.end.send(b"".join(port.frames))

    for port in outputs:
        results = await port.packet()
        assert results == b"".join(port.frames)
        cocotb.log.info("%s begins with %s", port.stream["port"], port.values(results)[:16])
    assert dut.fault_count.value == 0


@cocotb.test(timeout_time=TIMEOUT_NS, timeout_unit="ns")
async def video_is_right_again_after_a_frame_that_is_too_long(dut: Any) -> None:
    inputs, outputs = await start(dut)
    for port in inputs:
        frame = port.frames[0]
        first_beat_only = [1] * port.beat_bytes + [0]  # a mark for each byte; the last one is repeated
        await port.end.send(AxiStreamFrame(frame + bytes(3 * port.beat_bytes), tuser=list(first_beat_only)))
        await port.end.send(AxiStreamFrame(port.frames[-1], tuser=list(first_beat_only)))

    for port in outputs:
        assert port.values(await port.packet()) == port.values(port.frames[0])
        assert port.values(await port.packet()) == port.values(port.frames[-1])
    assert dut.fault_count.value != 0


def main() -> int:
    package = HERE.parent
    listed = ElementTree.parse(package / "component.xml").find("{*}fileSets/{*}fileSet")
    assert listed is not None
    files = [package / str(name.text) for name in listed.findall("{*}file/{*}name")]
    sources = [path for path in files if path.suffix in (".v", ".sv")]

    work = HERE / "sim_build"
    work.mkdir(exist_ok=True)
    for memory in set(files) - set(sources):  # the simulator reads these from its working folder
        shutil.copy(memory, work)

    runner = get_runner("icarus")
    design: dict[str, Any] = {"hdl_toplevel": "xnorflow_axis", "build_dir": work, "timescale": ("1ns", "1ps")}
    runner.build(sources=sources, always=True, **design)
    tests, failures = get_results(runner.test(test_module=Path(__file__).stem, **design))
    return 1 if failures or not tests else 0


if __name__ == "__main__":
    sys.exit(main())
