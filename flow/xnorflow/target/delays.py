"""How long a family's cells take, in nanoseconds, each with the wire that leads to it.

Most of a path is wire, and a wire's length is not known until the chip is placed. So these are the figures of the
slowest paths of routed designs, and not those of a data sheet.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

SHORT_CHAIN = 4  # positions of a carry chain: a CARRY4, or half a CARRY8
FEW_LOADS = 4  # that `level` allows for


class Routed(NamedTuple):
    """How the longest path of a routed design follows from the longest stage that was planned for it."""

    fixed: float
    share_of_plan: float
    crowding: float  # what a full chip would add; a half-full one adds a quarter of that

    def period(self, planned: float, share_of_slices: float) -> float:
        return self.fixed + self.share_of_plan * planned + self.crowding * min(1, share_of_slices) ** 2


@dataclass(frozen=True, eq=False)
class Delays:
    registers: float  # at the two ends of a path: clock to output, and setup
    level: float  # a LUT, and the wire to it
    doubled_loads: float  # what a wire takes longer, each time that its loads double
    wide_multiplexers: float  # those of a slice, which join up to four of its LUTs
    short_chain: float  # from the LUTs beside a short carry chain to its outputs
    longer_chain: float  # for each four positions more
    sixth_pin: float  # more, where a LUT beside a chain has six inputs
    block_read: float  # in place of `registers`, on a path from block RAM without its output register
    routed: Routed
    ultra_read: float = 0  # as `block_read`, for UltraRAM

    def spread(self, loads: Any) -> Any:
        """What a wire to that many LUTs takes, beyond one to a few. `loads` may be an array."""
        return self.doubled_loads * np.log2(np.maximum(1, loads / FEW_LOADS))

    def chain(self, positions: Any, six_pins: bool = False) -> Any:
        """A carry chain and its LUTs. `positions` may be an array."""
        further = (positions - 1) // SHORT_CHAIN
        return self.level + self.short_chain + further * self.longer_chain + (self.sixth_pin if six_pins else 0)


# From nextpnr on the xc7z020, with its own placer, so they leave a margin for any other.
# nextpnr cannot put a LUT of six inputs beside a chain, and leads that through a second LUT.
SERIES_7_DELAYS = Delays(
    registers=0.5,
    level=1.1,
    doubled_loads=0.25,
    wide_multiplexers=0.45,
    short_chain=0.8,
    longer_chain=0.12,
    sixth_pin=0.7,
    block_read=3.1,
    routed=Routed(fixed=2.1, share_of_plan=0.4, crowding=5),  # with our placer; docs/benchmarks.md has the routes
)

# Nothing has been routed for this family. The cells are from the timing model of AMD's RapidWright
# (timing/ultrascaleplus/intrasite_delay_terms.txt), plus a fifth for the slowest speed grade. Wires are taken to be
# a little over half as slow as the 7-series'.
ULTRASCALE_DELAYS = Delays(
    registers=0.2,
    level=0.7,
    doubled_loads=0.15,
    wide_multiplexers=0.2,
    short_chain=0.3,
    longer_chain=0.03,
    sixth_pin=0,
    block_read=1.7,
    ultra_read=2.4,  # an allowance: a larger cell than block RAM, and in only a few of the chip's columns
    routed=Routed(fixed=0, share_of_plan=1, crowding=0),
)
