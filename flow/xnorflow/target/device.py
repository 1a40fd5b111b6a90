"""What every unit is built for: a family's cells, a clock, and what the board's resources are worth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

from xnorflow.target.boards import Board
from xnorflow.target.cost import Cost
from xnorflow.target.families import Family

_PLANNED_SHARE = 0.9  # of a cycle; the rest is for the router's worst wires, and the clock's skew

# A net's wire grows with its loads, so a cycle that has time for more LUTs also has time for more loads.
_LOADS_BY_LUT_LEVELS = (16, 16, 16, 32, 64, 64, 128, 256)

# A design takes as many slices as its LUTs, its flip-flops or its chains need, whichever need most. But choices are
# made one by one, so each is priced by a sum. The shorter the stages, the more flip-flops a design has for each LUT,
# and the likelier it is that they set its size. `python -m benchmarks hardware` shows what these prices give.
_CARRY_WEIGHT = 0.4  # of the LUTs of its slice
_DEAREST_FLIP_FLOP = 0.25  # LUTs, with stages of up to _SHORT_STAGE LUTs
_CHEAPEST_FLIP_FLOP = 0.05
_SHORT_STAGE = 3
_ALMOST_NONE = 1e-3  # BRAM18, for a cap of 0: dearer than any memory in LUTs, but a price that can still be compared


@dataclass(frozen=True, eq=False)
class Device:
    """Make one with `of`, which gives the same object for the same board and clock. Caches are keyed on it.

    A resource is worth its share of the board. A Zynq-7020 has 53,200 LUTs and 280 BRAM18, so there a BRAM18 is worth
    190 LUTs; on a KV260, which has twice the LUTs and hardly more block RAM, it is worth 407. Where block RAM
    has a cap, it is worth its share of that, so that small memories leave it to those that gain most by it.
    """

    family: Family
    clock_mhz: float
    luts_per_bram18: float
    luts_per_dsp: float
    has_ultra_ram: bool = False

    @staticmethod
    @cache
    def of(board: Board, clock_mhz: float) -> Device:
        resources = board.resources
        bram18 = min(resources.bram18, board.allowed.get("bram18", resources.bram18))
        return Device(
            family=board.fabric,
            clock_mhz=clock_mhz,
            luts_per_bram18=resources.lut / max(bram18, _ALMOST_NONE),
            luts_per_dsp=resources.lut / max(resources.dsp, 1),
            has_ultra_ram=resources.uram > 0,
        )

    @property
    def period(self) -> float:
        """Of the clock, in nanoseconds."""
        return 1000 / self.clock_mhz

    @property
    def stage_time(self) -> float:
        """The nanoseconds that a path between two registers is planned for, with its wires and both registers."""
        return _PLANNED_SHARE * self.period

    @cached_property
    def lut_levels(self) -> int:
        """The most LUTs that hand-written logic may have between two registers.

        On a Zynq-7000 that is 3 at 200 MHz, 4 at 166 and 7 at 100. On an UltraScale+ it is 4 at 250.
        """
        delays = self.family.delays
        return max(1, int((self.stage_time - delays.registers) / delays.level))

    @cached_property
    def most_loads(self) -> int:
        """The LUTs that one register should drive. Where there are more, the register is copied."""
        return _LOADS_BY_LUT_LEVELS[min(self.lut_levels, len(_LOADS_BY_LUT_LEVELS) - 1)]

    def time_of_levels(self, lut_levels: int) -> float:
        """The planned nanoseconds of a path through that many LUTs, to compare with `stage_time`."""
        delays = self.family.delays
        return delays.registers + lut_levels * delays.level

    @cached_property
    def luts_per_flip_flop(self) -> float:
        """On a Zynq-7000 that is 0.25 at 200 MHz, 0.14 at 166 and 0.05 at 100."""
        shortness = min(1, _SHORT_STAGE / self.lut_levels)
        return max(_CHEAPEST_FLIP_FLOP, _DEAREST_FLIP_FLOP * shortness**2)

    @cached_property
    def luts_per_carry(self) -> float:
        return _CARRY_WEIGHT * self.family.slice.luts

    def in_luts(self, cost: Cost) -> float:
        """One price for slices and block RAM, for choices that are too small to leave to the optimiser."""
        logic = cost.lut + cost.idle_lut + self.luts_per_flip_flop * cost.ff + self.luts_per_carry * cost.carry
        return logic + self.luts_per_bram18 * cost.bram18
