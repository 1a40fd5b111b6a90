"""Tables that the driver fills: the Python side of `xf_loader` and `xf_ultra_table`.

An UltraRAM is 4,096 rows of 72 bits or, with both of its ports reading, 2,048 rows of 144. A table takes the shape
that needs fewer cells. So 752 rows of 1,408 bits are 10 cells and not 20, and 3,000 rows of 72 bits are one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.ram import ULTRA_CELL, multiplexer_luts
from xnorflow.hardware.integers import Count, address_bits, ceil_div, where
from xnorflow.hardware.verilog import Parameters
from xnorflow.target.cost import Cost

WORD_BITS = 32  # of the loader's stream
LINK_BITS = WORD_BITS + 3  # of its chain
CHAIN_PORTS = f"    input  logic [{LINK_BITS - 1}:0] s_load,\n    output logic [{LINK_BITS - 1}:0] m_load,\n"

CELL_ROWS, CELL_WIDTH = ULTRA_CELL
_READ_CYCLES = 3  # the register of the address, the cell, and its output register

# Fitted to Yosys's cells. tests/weights/test_ultra_tables.py compares a core that has them.
LOADER_COST = Cost(lut=215, ff=125, carry=3)
_TAP = Cost(lut=10, ff=LINK_BITS + 4, carry=2)
_PER_COUNTED_BIT = Cost(lut=1.5, ff=2)


def load_words(bits: np.ndarray) -> bytes:
    """A table [row, column] as `xf_load_tap` takes it: each row in whole words, the lowest bits first."""
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % WORD_BITS)))
    return np.packbits(padded, axis=1, bitorder="little").tobytes()


def tap_cost(depth: Count, row_words: Count) -> Cost:
    """Of a table's `xf_load_tap`, and of what tells each word of a row that it is written."""
    return _TAP + _PER_COUNTED_BIT * (address_bits(depth) + address_bits(row_words)) + Cost(lut=row_words)


class UltraTable(NamedTuple):
    """With arrays for its depth and width, it stands for many tables at once."""

    depth: Count
    width: Count

    @property
    def module(self) -> str:
        return "xf_ultra_table"

    @property
    def parameters(self) -> Parameters:
        return {"DEPTH": self.depth, "WIDTH": self.width, "PAIRED": self.paired}

    @property
    def levels(self) -> int:
        """UltraRAMs stand in a few columns, so the way from one takes as long as so many LUTs."""
        return 1

    @property
    def paired(self) -> Count:
        """Whether its cells are half as deep and twice as wide. Of equals the deeper win, which need fewer banks."""
        return self._cells(ports=2) < self._cells(ports=1)

    @property
    def banks(self) -> Count:
        return ceil_div(self.depth, where(self.paired, CELL_ROWS // 2, CELL_ROWS))

    @property
    def latency(self) -> Count:
        return _READ_CYCLES + where(self.banks > 1, 1, 0)

    @property
    def row_words(self) -> Count:
        return ceil_div(self.width, WORD_BITS)

    @property
    def words(self) -> Count:
        """That the loader sends it."""
        return self.depth * self.row_words

    @property
    def cost(self) -> Cost:
        banks = self.banks
        cells = where(self.paired, self._cells(ports=2), self._cells(ports=1))
        choosing = Cost(lut=self.width * multiplexer_luts(banks) + banks, ff=self.width + 2 * address_bits(banks))
        return tap_cost(self.depth, self.row_words) + Cost(uram=cells) + choosing.only_where(banks > 1)

    def hls_type(self, first: int) -> str:
        storage = "PAIRED_ULTRA_RAM" if self.paired else "ULTRA_RAM"
        return f"xf::UltraTable<{first}, {self.depth}, {self.width}, xf::{storage}>"

    def _cells(self, ports: int) -> Count:
        return ceil_div(self.depth, CELL_ROWS // ports) * ceil_div(self.width, CELL_WIDTH * ports)
