"""The start values of a writable unit, which reach the netlist on a port from a loaded table beside it.

They are the netlist's own, so they hold its excess, and that depends on the weights. The twin has the same table, and
must count as the netlist does. So it is told what each weight adds to the excess.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.ram_table import RamTable
from xnorflow.hardware.blocks.rom import pack_rows
from xnorflow.hardware.integers import address_bits, all_ones
from xnorflow.hardware.netlist.bits import Bit
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.unit import Bits
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.verilog import Parameters
from xnorflow.target.cost import Cost

_EXCESS_BITS = 64  # of two of the twin's parameters


class Excess(NamedTuple):
    """How far a count, doubled for bipolar inputs, lies above the sum of the products, apart from a constant."""

    of_weight: int  # times each weight
    of_negative: int  # for each weight below zero

    @staticmethod
    def of(dims: Dimensions) -> Excess:
        by_xnor = dims.weight.bipolar and dims.style != "dsp"
        if dims.x.bipolar and by_xnor:
            return Excess(0, 0)  # each lane adds 1, whatever its weight
        half = 1 << (dims.x.bits - 1)
        stride = 2 if dims.x.bipolar else 1
        raised_by = half if dims.x.low < 0 else 0  # the netlist's inputs are unsigned
        lowered_by = stride * half if dims.style == "dsp" and dims.packing.centred else 0
        return Excess(raised_by - lowered_by, of_negative=all_ones(dims.x.bits) if by_xnor else 0)


def start_bits(dims: Dimensions) -> int:
    """Of a writable unit's start value. A count that is compared may lie its whole range from the threshold."""
    if not dims.threshold:
        return dims.sum_bits
    codes = 1 if dims.x.bipolar else dims.x.high - dims.x.low
    largest_weight = max(-dims.weight.low, dims.weight.high)
    return 1 + address_bits(dims.beats * dims.simd * largest_weight * codes + 1)


def loaded_starts(dims: Dimensions) -> RamTable | None:
    """None if the start values are constants, as they are where no weight changes them."""
    if not dims.writable or not (dims.threshold or any(Excess.of(dims))):
        return None
    return RamTable.cheapest(dims.device, dims.start_table.rom.depth, dims.pe * start_bits(dims))


class FedStarts(NamedTuple):
    table: RamTable
    lag: int  # cycles from a step to its start values
    load: bytes
    twin: Parameters
    constant_excess: np.ndarray  # of each PE: the part that no weight changes

    @property
    def wait(self) -> int:
        """The cycles for which the table's address is held back."""
        return self.lag - self.table.latency

    @property
    def cost(self) -> Cost:
        return self.table.cost + Cost(ff=self.wait * address_bits(self.table.depth))


class Arithmetic(Netlist):
    """A unit's netlist. It has `fed_starts` if it has the port `starts`."""

    fed_starts: FedStarts | None = None


def fed_start_values(
    netlist: Arithmetic, dims: Dimensions, weights: np.ndarray, excess: np.ndarray, values: np.ndarray, stage: int
) -> list[list[Bit]]:
    """Adds the port, and gives each PE's bits in time for a chain in that stage.

    `weights` are [row, beat, pe, lane], the `excess` over their products is [row, pe], and `values` [class, row, pe].
    """
    table = loaded_starts(dims)
    assert table
    bits = start_bits(dims)
    arrival = dims.device.time_of_levels(table.levels)
    has_time = arrival + netlist.delays.chain(bits) <= dims.device.stage_time
    lag = max(table.latency, stage if has_time else stage - 1)

    spare_rows = (1 << address_bits(dims.rows)) - dims.rows
    rows = np.pad(values, ((0, 0), (0, spare_rows), (0, 0))).reshape(-1, dims.pe)[: table.depth]
    constant = _constant_excess(dims, weights, excess)
    twin = {"START_FED": True, "START_BITS": bits, "START_LAG": lag, **_counting(dims, constant, bits + 1)}
    netlist.fed_starts = FedStarts(table, lag, table.load(pack_rows(rows, bits)), twin, constant)
    port = netlist.input("starts", table.width, stage=lag, lut_levels=table.levels)
    return np.reshape(port, (dims.pe, bits)).tolist()


def _constant_excess(dims: Dimensions, weights: np.ndarray, excess: np.ndarray) -> np.ndarray:
    rule = Excess.of(dims)
    sums = weights.sum(axis=(1, 3), dtype=np.int64)
    negatives = (weights < 0).sum(axis=(1, 3))
    constant = excess - rule.of_weight * sums - rule.of_negative * negatives
    assert (constant == constant[0]).all(), "the style's excess must follow from the weights as `Excess` says"
    return constant[0]


def _counting(dims: Dimensions, constant_excess: np.ndarray, sum_bits: int) -> Parameters:
    """What makes the twin's sum the netlist's count."""
    rule = Excess.of(dims)
    return {
        "SUM_BITS": sum_bits,
        "EXCESS_OF_WEIGHT": Bits.packing(rule.of_weight, _EXCESS_BITS),
        "EXCESS_OF_NEGATIVE": Bits.packing(rule.of_negative, _EXCESS_BITS),
        "EXCESS": Bits.packing(constant_excess, sum_bits),
    }
