"""Tables in LUT RAM or block RAM that the driver fills: the Python side of `xf_loaded_table`.

Each word of a row is a memory of its own. So 100 rows of 40 bits are one memory of 32 bits and one of 8, and the
loader sends 200 words.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.loaded import WORD_BITS, load_words, tap_cost
from xnorflow.hardware.blocks.ram import LOADS_OF_A_BLOCK, Ram, multiplexer_levels
from xnorflow.hardware.integers import Count, ceil_div, for_each, port_bits
from xnorflow.hardware.verilog import Parameters
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


class RamTable(NamedTuple):
    """Each of its `readers` has `width` columns and an address of its own.

    With arrays for its depth and width, `latency`, `levels`, `words` and `cost` are those of many tables at once.
    """

    device: Device
    depth: Count
    width: Count
    block: bool
    readers: int = 1

    @staticmethod
    def cheapest(device: Device, depth: int, width: int, readers: int = 1) -> RamTable:
        choices = (RamTable(device, depth, width, block, readers) for block in (False, True))
        return min(choices, key=lambda table: device.in_luts(table.cost))

    @property
    def module(self) -> str:
        return "xf_loaded_table"

    @property
    def parameters(self) -> Parameters:
        first, *_, last = self._memories * 2
        return {
            "DEPTH": self.depth,
            "WIDTH": self.width,
            "READERS": self.readers,
            "BLOCK": self.block,
            "COPIED": self._copies_address,
            "BANK_BITS": first.bank_bits,
            "LAST_BANK_BITS": last.bank_bits,
        }

    @property
    def words(self) -> Count:
        """That the loader sends it."""
        return self.depth * self.readers * ceil_div(self.width, WORD_BITS)

    def hls_type(self, first: int) -> str:
        storage = "ANY_STORAGE" if self.depth == 1 else "BLOCK_RAM" if self.block else "LUT_RAM"
        return f"xf::RamTable<{first}, {self.depth}, {self.width}, {self.readers}, xf::{storage}>"

    def load(self, bits: np.ndarray) -> bytes:
        """Those words, for the bits [row, column] of all readers side by side."""
        return load_words(bits.reshape(-1, self.width))

    @property
    def latency(self) -> Count:
        return self._of_each(_latency)

    @property
    def levels(self) -> Count:
        """Of LUTs, between its last register and `data`. Banks of block RAM are chosen among after theirs."""
        return self._of_each(_levels)

    @property
    def cost(self) -> Cost:
        return Cost(*self._of_each(_cost))

    @property
    def read_time(self) -> float:
        """The planned nanoseconds of its slowest stage."""
        return self._memories[0].read_time if self.depth > 1 else 0.0

    @property
    def _memories(self) -> list[Ram]:
        """Of one reader."""
        widths = [min(WORD_BITS, self.width - first) for first in range(0, self.width, WORD_BITS)]
        return [Ram(self.device, self.depth, width, self.block) for width in widths]

    @property
    def _banks(self) -> int:
        return ceil_div(self.depth, Ram(self.device, self.depth, min(WORD_BITS, self.width), self.block).shape.depth)

    @property
    def _copies_address(self) -> bool:
        """Whether the address has too many loads for one register."""
        loads = LOADS_OF_A_BLOCK * ceil_div(self.width, WORD_BITS) if self.block else self.width
        return bool(self.depth > 1 and loads * self._banks * self.readers > self.device.most_loads)

    def _of_each(self, figure: Callable[[RamTable], Count]) -> Count:
        if not isinstance(self.depth, np.ndarray):
            return figure(self)
        return for_each(partial(_of_one, figure, self.device, self.block), self.depth, self.width)


@lru_cache(maxsize=1 << 16)
def _of_one(figure: Callable[[RamTable], Count], device: Device, block: bool, depth: int, width: int) -> Count:
    return figure(RamTable(device, depth, width, block))


def _latency(table: RamTable) -> int:
    return 0 if table.depth == 1 else 1 + table.block + table._copies_address


def _levels(table: RamTable) -> int:
    return multiplexer_levels(table._banks) if table.block else 0


def _cost(table: RamTable) -> Cost:
    whole_words, rest = divmod(table.width, WORD_BITS)
    words = whole_words + (rest > 0)
    if table.depth == 1:
        storage = Cost(ff=table.width)
    else:
        memory = Ram(table.device, table.depth, WORD_BITS, table.block)
        storage = memory.cost * whole_words + (memory._replace(width=rest).cost if rest else Cost())
    addresses = Cost(ff=words * port_bits(table.depth) if table._copies_address else 0)
    return (storage + addresses) * table.readers + tap_cost(table.depth, words * table.readers)
