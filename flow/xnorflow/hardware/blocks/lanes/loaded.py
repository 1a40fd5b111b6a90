"""A pipeline of lanes whose tables the driver fills.

A constant `Table` is stored without whatever its numbers happen to have in common. A loaded one keeps every class,
channel and bit, so its hardware follows from its shape alone.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.lanes.bus import Bus
from xnorflow.hardware.blocks.lanes.datapath import Datapath
from xnorflow.hardware.blocks.lanes.pointwise import PointwiseUnit
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.blocks.lanes.terms import Span
from xnorflow.hardware.blocks.loaded import CHAIN_PORTS, LINK_BITS
from xnorflow.hardware.blocks.position import position_hls
from xnorflow.hardware.blocks.ram_table import RamTable
from xnorflow.hardware.blocks.rom import pack_rows
from xnorflow.hardware.integers import all_ones
from xnorflow.hardware.unit import Hls, Rtl
from xnorflow.hardware.verilog import Text, instantiate
from xnorflow.target.device import Device


class LoadedTable(Table):
    loaded = True

    def __init__(self, values: np.ndarray, bits: int, field_bits: Sequence[int] = ()) -> None:
        self.field_bits = field_bits  # if each number is several side by side
        self.values = values
        self.classes, self.channels, self.entries = values.shape
        self.bits = bits


class Field(Table):
    """Some bits of a loaded table's numbers. To the arithmetic, it is a table of the two ends of its `span`."""

    def __init__(self, whole: LoadedTable, low: int, span: Span) -> None:
        super().__init__(np.array(span, object).reshape(1, -1, 1), span.bits)
        self.whole = whole
        self.low = low


def side_by_side(parts: Sequence[tuple[np.ndarray, Span]]) -> list[Field]:
    """Numbers [class, channel] within their spans, as the fields of one table: one place in the loader's chain."""
    joined = np.zeros((1, 1), object)
    lows = []
    bits = 0
    for values, span in parts:
        assert span.low <= values.min() and values.max() <= span.high, "the front end keeps to the layer's widths"
        joined = joined | (values.astype(object) & all_ones(span.bits)) << bits
        lows.append(bits)
        bits += span.bits
    whole = LoadedTable(joined[..., None], bits, [span.bits for _, span in parts])
    return [Field(whole, low, span) for low, (_, span) in zip(lows, parts)]


class _Filled(NamedTuple):
    memory: RamTable
    table: LoadedTable
    lanes: int

    @property
    def words(self) -> int:
        return self.memory.words

    def hls_type(self, first: int) -> str:
        table = self.table
        shape = f"{table.classes}, {table.beat_bits(self.lanes)}, {table.entries}, {table.bits}"
        return f"xf::LaneTable<{self.memory.hls_type(first)}, {shape}>"


class LoadedPath(Datapath):
    """Its statements join its tables into a chain, from `s_load` to `m_load`."""

    def __init__(self, device: Device, lanes: int, memory: str = "auto") -> None:
        super().__init__(device, lanes, memory)
        self.filled: list[_Filled] = []
        self._rows: dict[LoadedTable, Bus] = {}

    @property
    def words(self) -> int:
        return sum(filled.words for filled in self.filled)

    def load(self) -> bytes:
        return b"".join(memory.load(pack_rows(table.rows(lanes), table.bits)) for memory, table, lanes in self.filled)

    def write(self, prefix: str) -> Text:
        text = super().write(prefix)
        links = ", ".join(f"load_{number}" for number in range(len(self.filled) + 1))
        text.lines[:0] = [f"  wire [{LINK_BITS - 1}:0] {links};", "  assign load_0 = s_load;"]
        text.lines.append(f"  assign m_load = load_{len(self.filled)};")
        return text

    def latency(self, table: Table) -> int:
        if isinstance(table, Field):
            return self.latency(table.whole)
        return self._ram_of(table).latency if table.loaded else super().latency(table)

    def look_up(self, table: Table, time: int, entry: Sequence[Bus] = ()) -> Bus:
        if isinstance(table, Field):
            if table.whole not in self._rows:
                self._rows[table.whole] = self.look_up(table.whole, self.latency(table))
            part = self.field(self._rows[table.whole], table.low, table.bits)
            return part._replace(time=time) if self._ram_of(table.whole).depth == 1 else self.at(part, time)
        if not isinstance(table, LoadedTable):
            return super().look_up(table, time, entry)

        memory = self._ram_of(table)
        parts = [self.at(part, time - memory.latency) for part in self.address(table, entry)]
        by_reader = ["{" + ", ".join(part.of(lane) for part in parts) + "}" for lane in range(memory.readers)]
        address = "{" + ", ".join(reversed(by_reader)) + "}" if parts else "'0"
        result = self._declared("table", table.bits, time)
        number = len(self.filled)
        pins = f".clk, .s_load(load_{number}), .m_load(load_{number + 1}), .address({address}), .data({result.name})"
        self._add_lines(instantiate(memory.module, memory.parameters, f"{result.name}_memory", pins))
        self.filled.append(_Filled(memory, table, self.lanes))
        self.cost += memory.cost
        self.longest_stage = max(self.longest_stage, memory.read_time)
        return result

    def _ram_of(self, table: Table) -> RamTable:
        """All lanes read the same row, unless each chooses its own entry."""
        readers = self.lanes if table.entries > 1 else 1
        depth = table.depth(self.lanes)
        width = table.bits * self.lanes // readers
        if self.memory == "auto":
            return RamTable.cheapest(self.device, depth, width, readers)
        return RamTable(self.device, depth, width, self.memory == "block", readers)


class LoadedUnit(PointwiseUnit):
    path: LoadedPath
    further_ports = CHAIN_PORTS

    @property
    def writable(self) -> bool:
        return True

    @property
    def loaded_words(self) -> int:
        return self.path.words

    def rtl(self, name: str) -> Rtl:
        return dataclasses.replace(super().rtl(name), load=self.path.load())

    def _loaded_call(self, function: str, constants: Mapping[str, int]) -> Hls:
        counts, positions = position_hls(self.classes)
        return Hls(function, {**constants, **counts, "RUN": self._run}, positions, loaded=self.path.filled)
