"""The parameters and pins of `xnorflow_axis`. Its Verilog, its IP-XACT and its page are all written from these."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from xnorflow.hardware.integers import ceil_div
from xnorflow.runtime.packing import element_bits
from xnorflow.schema import PortStream, Streams

TOP = "xnorflow_axis"
WIDEST_DMA_BYTES = 128  # AMD's AXI DMA takes streams of a power of two of bytes, up to this

Direction = Literal["input", "output"]


@dataclass(frozen=True)
class Parameter:
    name: str
    title: str
    choices: dict[int, str]  # the first is the default

    @property
    def default(self) -> int:
        return next(iter(self.choices))


@dataclass(frozen=True)
class Pin:
    name: str
    direction: Direction
    bits: int = 1  # for each unit of `scale`, if there is one
    scale: Parameter | None = None
    when_open: int | None = None  # what a block design ties an input to, if nothing drives it

    @property
    def is_vector(self) -> bool:
        return self.bits > 1 or self.scale is not None

    @property
    def default_bits(self) -> int:
        return self.bits * (self.scale.default if self.scale else 1)


@dataclass(frozen=True)
class _CoreStream:
    """A stream of the core, as the block shows it."""

    stream: PortStream
    is_input: bool

    @property
    def name(self) -> str:
        return self.stream["port"]


@dataclass(frozen=True)
class Bus(_CoreStream):
    """One AXI4-Stream."""

    @property
    def core_bytes(self) -> int:
        return self.stream["bits"] // 8

    @property
    def dma_bytes(self) -> int | None:
        """The narrowest stream of an AXI DMA that holds a beat, if any does."""
        power_of_two = 1 << (self.core_bytes - 1).bit_length()
        return power_of_two if power_of_two <= WIDEST_DMA_BYTES else None

    @property
    def last_bytes(self) -> int:
        """Those that hold values, in a frame's last beat."""
        earlier = (self.stream["beats_per_frame"] - 1) * self.stream["elements_per_beat"]
        values = math.prod(self.stream["shape"]) - earlier
        return ceil_div(values * element_bits(self.stream["datatype"]), 8)

    @property
    def line_beats(self) -> int | None:
        """Of one row of a picture, if this is one and its rows are whole beats."""
        shape = self.stream["shape"]
        if len(shape) != 3:
            return None
        beats, rest = divmod(shape[1] * shape[2], self.stream["elements_per_beat"])
        return None if rest else beats

    @property
    def width(self) -> Parameter:
        choices = {self.core_bytes: f"{self.core_bytes}, as the core"}
        for count in (1 << power for power in range(WIDEST_DMA_BYTES.bit_length())):
            if count > self.core_bytes:
                choices[count] = f"{count}, of which {count - self.core_bytes} spare"
        return Parameter(f"{self.name.upper()}_BYTES", f"{self.name}: bytes in a beat", choices)

    @property
    def marks(self) -> Parameter:
        """What TLAST and TUSER mean. The numbers are those of rtl/axis/."""
        if self.is_input:
            framings = {
                0: "TLAST ends a transfer of frames, or TUSER begins each",
                1: "TLAST ends each frame",
                2: "TUSER begins each frame",
            }
            return Parameter(f"{self.name.upper()}_FRAMING", f"{self.name}: where frames lie", framings)
        packets = {0: "the results of one transfer", 1: "each result"}
        if self.line_beats:
            packets[2] = "each line of a result"
        return Parameter(f"{self.name.upper()}_PACKETS", f"{self.name}: TLAST ends", packets)

    @property
    def pins(self) -> dict[str, Pin]:
        """By AXI's name for each."""
        forward: Direction = "input" if self.is_input else "output"
        back: Direction = "output" if self.is_input else "input"
        low = 0 if self.is_input else None
        return {
            "TDATA": Pin(f"{self.name}_tdata", forward, 8, self.width, when_open=low),
            "TKEEP": Pin(f"{self.name}_tkeep", forward, 1, self.width, when_open=low),
            "TLAST": Pin(f"{self.name}_tlast", forward, when_open=low),
            "TUSER": Pin(f"{self.name}_tuser", forward, when_open=low),
            "TVALID": Pin(f"{self.name}_tvalid", forward, when_open=low),
            "TREADY": Pin(f"{self.name}_tready", back, when_open=None if self.is_input else 1),
        }


@dataclass(frozen=True)
class LoaderBus(_CoreStream):
    """A stream of the loader, or of streamed weights. It has a fixed length, so it goes to the core without marks."""

    @property
    def pins(self) -> dict[str, Pin]:
        """A DMA that takes the receipt waits for TLAST."""
        if self.is_input:
            return {
                "TDATA": Pin(f"{self.name}_tdata", "input", self.stream["bits"], when_open=0),
                "TVALID": Pin(f"{self.name}_tvalid", "input", when_open=0),
                "TREADY": Pin(f"{self.name}_tready", "output"),
            }
        return {
            "TDATA": Pin(f"{self.name}_tdata", "output", self.stream["bits"]),
            "TLAST": Pin(f"{self.name}_tlast", "output"),
            "TVALID": Pin(f"{self.name}_tvalid", "output"),
            "TREADY": Pin(f"{self.name}_tready", "input", when_open=1),
        }


@dataclass(frozen=True)
class Interface:
    inputs: list[Bus]
    outputs: list[Bus]
    loader: list[LoaderBus]  # the weights and their receipt, or nothing
    streamed: list[LoaderBus]

    @staticmethod
    def of(streams: Streams) -> Interface:
        loader = streams.get("loader")
        return Interface(
            loader=[LoaderBus(loader["input"], True), LoaderBus(loader["output"], False)] if loader else [],
            streamed=[LoaderBus(stream, True) for stream in streams.get("streamed", [])],
            inputs=[Bus(stream, is_input=True) for stream in streams["inputs"]],
            outputs=[Bus(stream, is_input=False) for stream in streams["outputs"]],
        )

    @property
    def buses(self) -> list[Bus]:
        return self.inputs + self.outputs

    @property
    def every_bus(self) -> list[Bus | LoaderBus]:
        return [*self.buses, *self.loader, *self.streamed]

    @property
    def parameters(self) -> list[Parameter]:
        return [parameter for bus in self.buses for parameter in (bus.width, bus.marks)]

    @property
    def pins(self) -> list[Pin]:
        return [
            Pin("clk", "input"),
            Pin("rst_n", "input"),
            *(pin for bus in self.every_bus for pin in bus.pins.values()),
            *(Pin(f"{bus.name}_padded", "output") for bus in self.outputs),
            Pin("short_frame", "output"),
            Pin("long_frame", "output"),
            Pin("fault_count", "output", 8),
        ]
