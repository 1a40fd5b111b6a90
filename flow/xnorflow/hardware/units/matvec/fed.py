"""Weights that reach the netlist on a port, from a loaded table beside it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.loaded import UltraTable
from xnorflow.hardware.blocks.ram_table import RamTable
from xnorflow.hardware.blocks.rom import Rom
from xnorflow.hardware.integers import Count
from xnorflow.hardware.netlist.bits import Bit
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.units.matvec.staging import Staging
from xnorflow.target.cost import Cost


class FedTable(NamedTuple):
    """It takes the place of a `Table`, and has the same members. `rom` only gives its size."""

    rom: Rom
    memory: UltraTable | RamTable

    @property
    def address_loads(self) -> Count:
        return 1  # the memory sees to them

    @property
    def cost(self) -> Cost:
        return self.memory.cost

    def staging(self, address: Staging) -> Staging:
        """The memory takes its address straight from the unit's counters."""
        device = self.rom.device
        return Staging(device, self.memory.latency, device.time_of_levels(self.memory.levels))

    def lead(self, spare_time: Count) -> Count:
        return self.memory.latency

    def read(
        self, netlist: Netlist, name: str, bits: np.ndarray, address: Sequence[Bit], stage: int, loads: int = 1
    ) -> list[Bit]:
        """Adds the port `weights`. Nothing that is built from it depends on the values in `bits`."""
        row = netlist.input("weights", self.rom.width, stage=self.memory.latency, lut_levels=self.memory.levels)
        return [netlist.shared([bit], loads)[0] for bit in row]
