"""The dimensions of a matrix-vector unit's arithmetic, and what follows from them."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from xnorflow.hardware.blocks.loaded import UltraTable
from xnorflow.hardware.blocks.ram_table import RamTable
from xnorflow.hardware.blocks.rom import Rom
from xnorflow.hardware.integers import Count, address_bits, ceil_div, where
from xnorflow.hardware.netlist.counters import Prices
from xnorflow.hardware.units.matvec.fed import FedTable
from xnorflow.hardware.units.matvec.packing import LONGEST_CHAIN, Factors, Grid, Packing, Span, packing
from xnorflow.hardware.units.matvec.tables import Table
from xnorflow.network.datatype import DataType
from xnorflow.target.device import Device

# Where the weights meet the inputs: from a memory, inside the tables of LUTs in two ways, as wiring, or in DSPs.
Style = Literal["stored", "merged", "paired", "wired", "dsp"]

MERGED_DEPTH = 8  # the most steps of the merged style: three address bits and three inputs fill a LUT
PAIRED_DEPTH = 32  # and of the paired style: five address bits and two inputs fill two LUTs

_LEVELS_BEFORE_A_PORT = 2  # of LUTs, in the unit that writes it
_LONGEST_CHAIN_FROM_A_MEMORY = 4  # DSPs; the weights of all but the first wait in registers


class Dimensions(NamedTuple):
    """In each step, `pe` sums take `simd` products each. A sum takes `beats` steps, and a pixel `rows` such runs.

    A matrix of 64 outputs by 784 inputs, with a `pe` of 4 and a `simd` of 196, has 4 beats and 16 rows. Its weights
    are then a table of 64 addresses, one for each step.

    For pricing, the fields from `pe` on may be arrays, with an entry for each of many foldings.
    """

    device: Device
    x: DataType  # of an input
    weight: DataType
    narrow: bool  # no weight is its type's most negative value
    inputs: int  # of one group
    classes: int  # of pixels, each with its own start values
    sum_bits: int  # of the result, or about those of the sum that is compared
    spread_bits: int  # of the range of the thresholds
    threshold: bool  # the result is only whether the sum reaches one
    style: Style
    digits: int  # steps, of the wired style, that each take a part of every input's bits
    block: bool  # the weights are in blocks of memory, and not in LUTs
    ultra: bool  # those blocks are UltraRAM, which is loaded
    writable: bool  # the weights are loaded wherever they lie, and so is all that follows from them

    pe: Count
    simd: Count
    groups: Count  # side by side, each with its own `simd` inputs and its share of the PEs
    rounds: Count  # of such groups, for a pixel
    passes: Count  # over the same inputs, for a round
    beats: Count  # for a pass
    lag: Count  # cycles by which the inputs come after their step

    def subset(self, members: np.ndarray) -> Dimensions:
        """Some of many foldings."""
        return Dimensions._make([field[members] if isinstance(field, np.ndarray) else field for field in self])

    def folding(self, index: int) -> Dimensions:
        """One of many foldings, in plain numbers."""
        return Dimensions._make([field.item(index) if isinstance(field, np.ndarray) else field for field in self])

    def as_arrays(self) -> Dimensions:
        """One folding, as the only one of many."""
        names = self._fields[self._fields.index("pe") :]
        arrays: dict[str, Count] = {name: np.array([getattr(self, name)]) for name in names}
        return self._replace(**arrays)

    @property
    def rows(self) -> Count:
        return self.rounds * self.passes

    @property
    def spare_lanes(self) -> Count:
        """In a vector's last beat."""
        return self.beats * self.simd - self.inputs

    @property
    def replays(self) -> Count:
        """Whether the inputs go through a memory. A single beat that is needed again simply waits on the port."""
        return (self.passes > 1) & (self.beats > 1)

    @property
    def depth(self) -> Count:
        """The steps for a pixel."""
        return self.rows * self.steps_of_a_sum

    @property
    def steps_of_a_sum(self) -> Count:
        return self.beats * self.digits

    @property
    def digit_bits(self) -> int:
        """Of each input, that one step takes."""
        return ceil_div(self.x.bits, self.digits)

    @property
    def for_starts(self) -> Dimensions:
        """As the table of start values sees them: it has a row for each digit."""
        return self._replace(passes=self.passes * self.digits, digits=1)

    @property
    def group_pe(self) -> Count:
        """The PEs that read the same inputs."""
        return self.pe // self.groups

    @property
    def input_bits(self) -> Count:
        """Of a whole beat."""
        return self.groups * self.simd * self.x.bits

    @property
    def out_bits(self) -> int:
        """Of one PE's result."""
        return 1 if self.threshold else self.sum_bits

    @property
    def stored_bits(self) -> int:
        """Of a weight in memory. A DSP takes a bipolar one as any other number, in two bits."""
        return 2 if self.style == "dsp" and self.weight.bipolar else self.weight.bits

    @property
    def weight_table(self) -> Table | FedTable:
        rom = Rom(self.device, self.depth, self.pe * self.simd * self.stored_bits, self.block)
        if self.ultra:
            return FedTable(rom, UltraTable(rom.depth, rom.width))
        return FedTable(rom, RamTable(*rom)) if self.writable else Table(rom)

    @property
    def loaded_table(self) -> UltraTable | RamTable | None:
        table = self.weight_table
        return table.memory if isinstance(table, FedTable) else None

    @property
    def start_table(self) -> Table:
        """Its address is the class above the row, so only the last class goes without spare rows."""
        depth = ((self.classes - 1) << address_bits(self.rows)) + self.rows
        return Table(Rom.cheapest(self.device, depth, self.pe * self.sum_bits))

    @property
    def input_levels(self) -> Count:
        """The LUTs between the inputs and the registers that they come from.

        A replay from LUTs, which lags by one cycle, ends in registers. One from block RAM may choose among banks.
        """
        from_port = _LEVELS_BEFORE_A_PORT + (self.spare_lanes > 0)  # one more clears those
        return where(self.lag == 0, from_port, self.lag - 1)

    @property
    def input_loads(self) -> Count:
        """The cells that read one bit of an input. The wired style's follow from its weights."""
        if self.style == "dsp":
            return self.dsp_grid.columns
        return self.group_pe * self.stored_bits

    @property
    def prices(self) -> Prices:
        """Of the parts of its trees."""
        return Prices.of(self.device)

    @property
    def weights_are_logic(self) -> bool:
        """Whether they are constants in LUTs. Each column of such a table can be read at a time of its own."""
        return not self.block and isinstance(self.weight_table, Table)

    @property
    def factors(self) -> Factors:
        """As a DSP sees them. An input is its code, with any sign bit inverted."""
        lowest = -(1 << (self.x.bits - 1)) if self.x.signed else 0
        return Factors(
            ports=self.device.family.dsp,
            x=Span(0, 1) if self.x.bipolar else Span(self.x.low - lowest, self.x.high - lowest),
            x_bits=self.x.bits,
            x_signed=self.x.signed,
            weight=Span(self.weight.low + self.narrow, self.weight.high),
            weight_bits=self.stored_bits,
        )

    @property
    def dsp_grid(self) -> Grid:
        longest = LONGEST_CHAIN if self.weights_are_logic else _LONGEST_CHAIN_FROM_A_MEMORY
        return Grid.of(self.factors, self.group_pe, self.simd, longest)

    @property
    def packing(self) -> Packing:
        """For one folding."""
        grid = self.dsp_grid
        return packing(self.factors, grid.outputs, grid.lanes, grid.length)
