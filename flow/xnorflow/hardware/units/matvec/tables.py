"""Constant tables inside a netlist. They are cells like any other, so they get registers only where the clock asks.

A table is in pieces, and LUTs choose among those, four at a time, by the top bits of the address. In block RAM the
pieces are its banks. In LUTs a piece is up to 256 rows, which one slice holds for a column.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.ram import LOADS_OF_A_BLOCK
from xnorflow.hardware.blocks.rom import PAIRED_ROWS, Rom, block_files
from xnorflow.hardware.integers import Count, address_bits, ceil_div, larger, port_bits, where
from xnorflow.hardware.netlist.bits import LUT_PINS, TABLE_ROWS, Bit, net_of
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.units.matvec.staging import Staging
from xnorflow.target.cost import Cost

_SLICE_ROWS = 4 * TABLE_ROWS
WAYS = 4  # that a LUT chooses among
_CHOICE_BITS = 2
_LEVELS_WORTH_A_STAGE = 3  # where block RAM leaves no time for so many LUTs, it gets its output register


class Table(NamedTuple):
    """With arrays for the depth and width of `rom`, all but `read` are for many tables at once."""

    rom: Rom

    @property
    def piece_rows(self) -> Count:
        """Nine classes of pixels are just over a power of two. A few rows beyond 128 are cheaper on their own."""
        if self.rom.block:
            return self.rom.bank_rows
        half = _SLICE_ROWS // 2
        return where((self.rom.depth > half) & (self.rom.depth <= half + PAIRED_ROWS), half, _SLICE_ROWS)

    @property
    def pieces(self) -> Count:
        return ceil_div(self.rom.depth, self.piece_rows)

    @property
    def held(self) -> bool:
        """Whether block RAM has its output register. Vivado takes the RAM's own for it, and Yosys flip-flops."""
        device = self.rom.device
        delays = device.family.delays
        return delays.block_read + _LEVELS_WORTH_A_STAGE * delays.level > device.stage_time

    @property
    def address_loads(self) -> Count:
        """Of its lowest bit, in LUTs."""
        if self.rom.block:
            return LOADS_OF_A_BLOCK * self.rom.cost.bram18
        return np.ceil(self.rom.width * self._luts_of_pieces).astype(np.int64)

    @property
    def cost(self) -> Cost:
        """Without the registers, which `staging` counts."""
        choosing = sum(np.where(ways > 1, choosing_luts(ways), 0) for ways in self._ways)
        if self.rom.block:
            return Cost(lut=self.rom.width * choosing, bram18=self.rom.cost.bram18)
        return Cost(lut=self.rom.width * (self._luts_of_pieces + choosing))

    def staging(self, address: Staging) -> Staging:
        """Of a row, given that of one bit of the address."""
        delays = self.rom.device.family.delays
        width = self.rom.width
        address = address._replace(flip_flops=address.flip_flops * address_bits(self.rom.depth))
        if self.rom.block:
            row = address._replace(
                stage=address.stage + self._block_latency,
                arrival=self._block_arrival,
                flip_flops=address.flip_flops + self.held * width * self.pieces,
            )
        else:
            joining = np.where(self.rom.depth > TABLE_ROWS, delays.wide_multiplexers, 0)
            row = address._replace(arrival=address.arrival + (self.rom.depth > 1) * (delays.level + joining))
        for ways in self._ways:
            row = row.through((ways > 1) * delays.level, bits=width * ways)
        return row

    def lead(self, spare_time: Count) -> Count:
        """The stages by which the address must come earlier than a reader that needs so many nanoseconds."""
        device = self.rom.device
        address = Staging.shared(device, np.minimum(self.address_loads, device.most_loads))
        return self.staging(address).through(spare_time, bits=0).stage

    def read(
        self, netlist: Netlist, name: str, bits: np.ndarray, address: Sequence[Bit], stage: int, loads: int = 1
    ) -> list[Bit]:
        """The row of `bits` [row, column] at the address, for that many loads on each column.

        The address is delayed until `stage`, if it comes sooner.
        """
        delayed = [netlist.at(bit, stage) for bit in address[: port_bits(self.rom.depth)]]
        low_bits = address_bits(self.piece_rows)
        low = netlist.shared(delayed[:low_bits], int(self.address_loads))
        if self.rom.block:
            pieces = self._banks(netlist, name, bits, low)
        else:
            starts = range(0, len(bits), self.piece_rows)
            pieces = [look_up(netlist, bits[start : start + self.piece_rows], low) for start in starts]
        row = chosen(netlist, pieces, delayed[low_bits:])

        # A shallow table has few different columns, so one net may stand for hundreds.
        columns = Counter(map(net_of, row))
        return [netlist.shared([bit], loads * columns[net_of(bit)])[0] for bit in row]

    @property
    def _block_latency(self) -> int:
        return 2 if self.held else 1

    @property
    def _block_arrival(self) -> float:
        delays = self.rom.device.family.delays
        return delays.registers + delays.level / 2 if self.held else delays.block_read  # its wires are long

    @property
    def _ways(self) -> list[Count]:
        """How many pieces are left before each level that chooses."""
        ways = []
        left = self.pieces
        while np.max(left) > 1:
            ways.append(left)
            left = ceil_div(left, WAYS)
        return ways

    @property
    def _luts_of_pieces(self) -> Count:
        """For one column."""
        whole, rest = divmod(self.rom.depth, self.piece_rows)
        of_rest = np.where(rest > 1, np.maximum(PAIRED_ROWS, 1 << address_bits(larger(1, rest))), 0)
        return (whole * self.piece_rows + of_rest) / TABLE_ROWS

    def _banks(self, netlist: Netlist, name: str, bits: np.ndarray, address: Sequence[Bit]) -> list[list[Bit]]:
        memory = self.rom.unbanked(bits)
        depth, width = memory.shape
        file = f"{name}.mem"
        netlist.files |= block_files(file, memory)
        row = netlist.submodule(
            "xf_rom",
            {"DEPTH": depth, "WIDTH": width, "BLOCK": 1, "HELD": self.held, "FILE": file},
            {"address": address},
            output="data",
            width=width,
            latency=self._block_latency,
            arrival=self._block_arrival,
            loads=self.address_loads,
            cost=Cost(ff=self.held * width, bram18=self.rom.cost.bram18),
        )
        return [row[bank :: self.pieces] for bank in range(self.pieces)]


def choosing_luts(ways: Count) -> Count:
    """For one column and one level. A LUT chooses between two for two columns, and one way alone needs none."""
    whole, rest = divmod(ways, WAYS)
    return whole + np.maximum(0, rest - 1) / 2


def look_up(netlist: Netlist, bits: np.ndarray, address: Sequence[Bit]) -> list[Bit]:
    """The row of `bits` [row, column], of up to 256, at an address of distinct nets that are not inverted.

    A column that never changes is a constant, and equal columns are stored once.
    """
    address = address[: address_bits(len(bits))]
    # The rows that no address reaches repeat the first ones, which keeps a constant column constant.
    rows = np.arange(max(TABLE_ROWS, 1 << len(address))) % (1 << len(address)) % len(bits)
    columns = np.packbits(bits[rows].T, axis=1, bitorder="little")
    tables = [int.from_bytes(column.tobytes(), "little") for column in columns]
    if len(address) > LUT_PINS:
        return netlist.wide_luts(address, tables)
    return netlist.luts(address, lambda *_: tables)


def chosen(netlist: Netlist, rows: Sequence[Sequence[Bit]], number: Sequence[Bit]) -> list[Bit]:
    """The row of that number."""
    if len(rows) == 1:
        return list(rows[0])
    stage = netlist.latest_stage(bit for row in rows for bit in row)
    loads = len(rows[0]) * ceil_div(len(rows), WAYS)
    select = netlist.shared([netlist.at(bit, stage) for bit in number[:_CHOICE_BITS]], loads)
    groups = [rows[start : start + WAYS] for start in range(0, len(rows), WAYS)]
    return chosen(netlist, [_one_of(netlist, group, select) for group in groups], number[_CHOICE_BITS:])


def _one_of(netlist: Netlist, rows: Sequence[Sequence[Bit]], select: Sequence[Bit]) -> list[Bit]:
    """Of up to four rows."""
    ways = len(rows)
    select = select[: address_bits(ways)]

    def choose(*tables: int) -> list[int]:
        """From the tables of the select bits, and then those of each column's ways."""
        columns = [list(tables[start : start + ways]) for start in range(len(select), len(tables), ways)]
        for pin in tables[: len(select)]:
            columns = [_halved(column, pin) for column in columns]
        return [table for (table,) in columns]

    columns = list(zip(*rows))
    together = 2 if ways == 2 else 1
    picked = []
    for start in range(0, len(columns), together):
        options = [bit for column in columns[start : start + together] for bit in column]
        picked += netlist.luts([*select, *options], choose)
    return picked


def _halved(tables: list[int], select: int) -> list[int]:
    """One of each two, by the select bit. An odd last one stays."""
    picked = [(~select & low) | (select & high) for low, high in zip(tables[::2], tables[1::2])]
    return picked + tables[2 * len(picked) :]
