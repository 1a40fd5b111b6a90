"""The parts of the C++ top's dataflow region."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xnorflow.design.graph import CorePort
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.stream import Stream

PIPELINE_ALLOWANCE = 16  # cycles for each unit, whose pipeline in Vitis is deeper by an amount that only Vitis knows


@dataclass(eq=False)
class Channel:
    """An `hls::stream`."""

    name: str
    type: str
    depth: int = 0
    in_ultra_ram: bool = False

    @property
    def parameter(self) -> str:
        return f"{self.type}& {self.name}"


@dataclass(frozen=True)
class Process:
    """One of the calls in the dataflow region, all of which run at once in hardware."""

    name: str
    function: str
    streams: Sequence[Channel]
    one_step: bool = False  # its loop runs once for each frame
    tables: Sequence[str] = ()
    more_streams: Sequence[Channel] = ()  # any number, which C++ allows only at the end

    @property
    def call(self) -> str:
        arguments = [*(x.name for x in self.streams), *self.tables, *(x.name for x in self.more_streams)]
        return f"{self.function}({', '.join(arguments)});"


def port_bytes(port: CorePort) -> int:
    return ceil_div(port.stream.bits, 8)


def port_channel(name: str, port: CorePort) -> Channel:
    return Channel(name, f"xf::Port<{port_bytes(port)}>::Stream")


def format_of(stream: Stream) -> str:
    datatype = stream.datatype
    kind = "BIPOLAR" if datatype.bipolar else "SIGNED" if datatype.signed else "UNSIGNED"
    return f"xf::Format<xf::{kind}, {datatype.bits}, {stream.vectors}, {stream.length}, {stream.lanes}>"
