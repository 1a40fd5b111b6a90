"""What every style multiplies, and the table from which two of them read their weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.rom import pack_rows
from xnorflow.hardware.netlist.bits import Bit
from xnorflow.hardware.netlist.heap import Heap, compressed
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.fed import FedTable
from xnorflow.hardware.units.matvec.tables import Table

Numbers = Sequence[Sequence[Bit]]  # for each lane its bits, the lowest first


class Operands(NamedTuple):
    netlist: Netlist
    name: str  # of the unit
    dims: Dimensions
    inputs: Sequence[Numbers]  # for each group; unsigned
    address: Sequence[Bit]  # the number of the step within its pixel
    weights: np.ndarray  # [row, beat, pe, lane]

    def shared_inputs(self) -> list[Numbers]:
        """The inputs, ready for all the PEs of their group."""
        loads = self.dims.input_loads
        return [[self.netlist.shared(number, loads) for number in group] for group in self.inputs]

    def for_all_pes(self, heap: Heap) -> Heap:
        """The heap added up, and ready to go into that of every PE of a group."""
        number = compressed(self.netlist, heap, self.dims.prices)
        bits = self.netlist.shared([bit for _, bit in number.bits], self.dims.group_pe)
        return number._replace(bits=tuple((column, bit) for (column, _), bit in zip(number.bits, bits)))

    def read_weights(self, codes: np.ndarray, inputs: Sequence[Numbers], lut_levels: int) -> list[Numbers]:
        """Stores `codes`, one for each weight, and gives each PE's for the present step.

        They come no sooner than they must, to meet the inputs in that many levels of LUTs.
        """
        stage = self.netlist.latest_stage(inputs[0][0])
        return self._read(self.dims.weight_table, codes, stage, lut_levels, loads=self.dims.x.bits)

    def read_staggered_weights(self, inputs: Sequence[Numbers], lateness: Sequence[int], loads: int) -> list[Numbers]:
        """The same for weights in two's complement, where each lane's are needed so many stages after the inputs."""
        dims = self.dims
        stage = self.netlist.place(inputs[0][0], self.netlist.delays.level).stage
        if not dims.weights_are_logic:
            return self._read(dims.weight_table, self.weights, stage, lut_levels=1, loads=loads)

        by_lane: dict[int, Numbers] = {}
        for late in range(max(lateness) + 1):
            lanes = [lane for lane, own in enumerate(lateness) if own == late]
            table = Table(dims.weight_table.rom._replace(width=dims.pe * len(lanes) * dims.stored_bits))
            part = self._read(table, self.weights[..., lanes], stage + late, lut_levels=1, loads=loads)
            by_lane.update(zip(lanes, zip(*part)))
            if late == 0:  # its address may have needed a stage to be copied, and the other parts must not come early
                stage = max(stage, self.netlist.latest_stage(bit for own in part for number in own for bit in number))
        return [[by_lane[lane][pe] for lane in range(dims.simd)] for pe in range(dims.pe)]

    def _read(
        self, table: Table | FedTable, codes: np.ndarray, stage: int, lut_levels: int, loads: int
    ) -> list[Numbers]:
        dims = self.dims
        smallest_type = np.min_scalar_type(-(1 << dims.stored_bits))  # a table may hold millions
        rows = pack_rows(codes.reshape(dims.depth, -1).astype(smallest_type), dims.stored_bits)
        lead = int(table.lead(lut_levels * self.netlist.delays.level))
        bits = table.read(self.netlist, f"{self.name}_weight_table", rows, self.address, stage - lead, loads)
        return np.reshape(bits, (dims.pe, -1, dims.stored_bits)).tolist()
