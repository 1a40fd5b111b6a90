"""The cells that a family of chips offers: its slice, their delays, the shapes of its memories, and its multiplier."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from xnorflow.target.cost import Cost
from xnorflow.target.delays import SERIES_7_DELAYS, ULTRASCALE_DELAYS, Delays


class Slice(NamedTuple):
    """What a chip's logic is made of. On an UltraScale+ it is also called a CLB.

    It has one carry cell, with a position beside each LUT.
    """

    luts: int
    flip_flops: int
    sharing_controls: int  # so many of its flip-flops must have the same enable and the same reset
    carry_cell: str

    def chain(self, positions: Any, idle: Any = 0) -> Cost:
        """A carry chain in cells of its own, without its LUTs. `idle` of its positions have no logic before them."""
        return Cost(carry=-(-positions // self.luts), idle_lut=idle)

    def sites(self, cost: Cost, control_sets: float) -> Cost:
        """The places that these cells take. Each control set leaves, on average, half a group of flip-flops empty."""
        return cost.sites() + Cost(ff=control_sets * (self.sharing_controls - 1) / 2)

    def needs(self, sites: Cost) -> dict[str, int]:
        """The slices that each kind of site would fill, by its name in a message."""
        return {
            "LUTs": math.ceil(sites.lut / self.luts),
            "flip-flops": math.ceil(sites.ff / self.flip_flops),
            "carry chains": math.ceil(sites.carry),
        }

    def fewest(self, sites: Cost) -> int:
        """No placer could use fewer slices than this."""
        return max(self.needs(sites).values())


class MemoryShape(NamedTuple):
    depth: int
    width: int


class Dsp(NamedTuple):
    """The bits of a DSP's ports, all signed: it computes `wide * narrow + sum`."""

    wide: int
    narrow: int
    sum: int


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    yosys_name: str  # for `synth_xilinx -family`
    slice: Slice
    memory_share: float  # of its slices, those whose LUTs can be memory: the least in any Zynq of the family
    easy_share: float  # of its slices: a design that takes more is charged for crowding them
    delays: Delays
    lut_ram_shapes: tuple[MemoryShape, ...]  # of all the LUTs of a slice, the deepest first
    block_ram_shapes: tuple[MemoryShape, ...]  # of one BRAM18, the deepest first
    dsp: Dsp


SERIES_7 = Family(
    name="7-series",
    yosys_name="xc7",
    slice=Slice(luts=4, flip_flops=8, sharing_controls=8, carry_cell="CARRY4"),
    memory_share=0.32,
    easy_share=0.45,  # designs of about that size have been routed at 200 MHz
    delays=SERIES_7_DELAYS,
    lut_ram_shapes=(MemoryShape(64, 3), MemoryShape(32, 6)),
    block_ram_shapes=(
        MemoryShape(16384, 1),
        MemoryShape(8192, 2),
        MemoryShape(4096, 4),
        MemoryShape(2048, 9),
        MemoryShape(1024, 18),
        MemoryShape(512, 36),
    ),
    dsp=Dsp(wide=25, narrow=18, sum=48),
)

ULTRASCALE_PLUS = Family(
    name="UltraScale+",
    yosys_name="xcup",
    slice=Slice(luts=8, flip_flops=16, sharing_controls=4, carry_cell="CARRY8"),
    memory_share=0.4,
    easy_share=0.2,  # nothing has been routed; on a KV260 this is as many LUTs as are easy on a Zynq-7020
    delays=ULTRASCALE_DELAYS,
    lut_ram_shapes=(MemoryShape(64, 7), MemoryShape(32, 14)),
    block_ram_shapes=SERIES_7.block_ram_shapes,
    dsp=Dsp(wide=27, narrow=18, sum=48),
)
