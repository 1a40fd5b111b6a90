"""Describes pipelined arithmetic on lanes once, and gives both its cost and, when asked, its SystemVerilog.

Each method adds to the cost at once, but only leaves a function that will write its statements. The optimiser prices
many datapaths for each one that is built, and writing out their tables would take far longer than pricing them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from xnorflow.hardware.blocks.lanes.bus import Bus
from xnorflow.hardware.blocks.lanes.memory import TableMemory
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.unit import Bits
from xnorflow.hardware.verilog import LARGEST_VARIABLE, Parameters, Text, instantiate
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


class Datapath:
    """The arithmetic beside an `xf_pointwise`. `memory` is "lut", "block" or "auto", for its tables."""

    def __init__(self, device: Device, lanes: int, memory: str = "auto") -> None:
        self.device = device
        self.lanes = lanes
        self.memory = memory
        self.cost = Cost()
        self.longest_stage = 0.0  # planned nanoseconds, of the stages that have been `planned`
        # Whether any table needs that counter.
        self.by_class = False
        self.by_beat = False
        self.copies_beat = False  # then one of the copies also serves as that counter's register
        self._writers: list[Callable[[Text], None]] = []
        self._memories: dict[Table, TableMemory] = {}
        self._registered: dict[Bus, Bus] = {}

    def write(self, prefix: str) -> Text:
        """The statements, and the memory files that they read, whose names begin with `prefix`."""
        text = Text(prefix)
        for writer in self._writers:
            writer(text)
        return text

    def fits(self, nanoseconds: float) -> bool:
        """Whether that much logic fits one stage, behind an input that comes a LUT after its register."""
        return self.device.time_of_levels(1) + nanoseconds <= self.device.stage_time

    def planned(self, nanoseconds: float) -> None:
        """Note a stage with that much logic."""
        self.longest_stage = max(self.longest_stage, self.device.family.delays.registers + nanoseconds)

    def at(self, bus: Bus, time: int) -> Bus:
        """The same, later."""
        while bus.time < time:
            if bus not in self._registered:
                self._registered[bus] = self._register(bus)
            bus = self._registered[bus]
        return bus

    def joined(self, parts: Sequence[Bus], time: int, loads: int = 1) -> Bus:
        """Side by side in each lane, the first highest. `loads` LUTs of each lane will read them."""
        if not parts:
            return self.wired("1'b0", 1, time)
        parts = [self._copied(part, time, loads * self.lanes) for part in parts]
        pieces = ", ".join(part.near("i", self.lanes) if part.shared else part.of("i") for part in parts)
        return self.wired(f"{{{pieces}}}", sum(part.bits for part in parts), time)

    def field(self, bus: Bus, low: int, bits: int, signed: bool = False) -> Bus:
        """`bits` from `low` up, extended as far as need be."""
        if low != 0 or bits != bus.bits:
            number = f"$signed({bus.of('i')})" if bus.signed else bus.of("i")
            bus = self.wired(f"{bits}'({number} >>> {low})", bits, bus.time)
        return bus._replace(signed=signed)

    def wired(self, expression: str, bits: int, time: int) -> Bus:
        """An expression for lane `i`."""
        bus = self._declared("bits", bits, time)
        self._add_lines(
            f"  for (genvar i = 0; i < {self.lanes}; i++) begin : g_{bus.name}",
            f"    assign {bus.of('i')} = {expression};",
            "  end",
        )
        return bus

    def apply(
        self,
        kind: str,
        parameters: Parameters,
        *,
        inputs: Mapping[str, Bus],
        bits: int,
        time: int,
        cost: Cost,
        content: Callable[[], np.ndarray] | None = None,
    ) -> Bus:
        """The `result`, of `bits` at `time`, of a module `xf_KIND` that has LANES lanes, each at `cost`.

        `content` gives the bits [lane, bit] of its parameter CONTENT. If they are more than one parameter may
        hold, several instances share the lanes.
        """
        result = self._declared(kind, bits, time)
        ports = {**inputs, "result": result}

        def write(text: Text) -> None:
            tables = content() if content else None
            together = self.lanes if tables is None else LARGEST_VARIABLE // tables.shape[1]
            for first in range(0, self.lanes, together):
                count = min(together, self.lanes - first)
                settings = {"LANES": count, **parameters}
                if tables is not None:
                    settings["CONTENT"] = Bits.of_array(tables[first : first + count])
                pins = ", ".join(f".{port}({bus.of_lanes(first, count)})" for port, bus in ports.items())
                name = f"{result.name}_step_{first}" if first else f"{result.name}_step"
                text.lines.append(instantiate(f"xf_{kind}", settings, name, f".clk, {pins}"))

        self._writers.append(write)
        self.cost += cost * self.lanes
        return result

    def lane_by_lane(self, build: Callable[[Datapath, int], Bus]) -> Bus:
        """For lanes that are not alike. `build` gets a path of one lane, and that lane's number."""
        own = Datapath(self.device, 1, self.memory)
        own._writers = self._writers
        parts = [build(own, lane) for lane in range(self.lanes)]
        self.cost += own.cost
        self.longest_stage = max(self.longest_stage, own.longest_stage)
        result = self._declared("lanes", parts[0].bits, parts[0].time)
        self._add_lines(*(f"  assign {result.of(lane)} = {part.name};" for lane, part in enumerate(parts)))
        return result

    def address(self, table: Table, entry: Sequence[Bus] = ()) -> list[Bus]:
        """The parts of a lane's address in the table, the first highest."""
        parts = []
        if table.classes > 1:
            self.by_class = True
            parts.append(Bus("pixel_class", address_bits(table.classes), shared=True))
        if table.beats(self.lanes) > 1:
            self.by_beat = True
            parts.append(Bus("beat", table.beat_bits(self.lanes), shared=True))
        if table.entries > 1:
            parts += entry
        return parts

    def latency(self, table: Table) -> int:
        rom = self._memory_of(table).rom
        return rom.latency if rom else 0

    def look_up(self, table: Table, time: int, entry: Sequence[Bus] = ()) -> Bus:
        """The table's numbers at `time`. Where it has several entries, each lane takes its own `entry`."""
        memory = self._memory_of(table)
        address: list[Bus] = []
        if rom := memory.rom:
            loads = rom.address_loads * memory.copies
            address = [self._copied(part, time - rom.latency, loads) for part in self.address(table, entry)]
            self.cost += rom.cost * memory.copies
            self.longest_stage = max(self.longest_stage, rom.read_time)
        result = self._declared("table", table.bits, time)
        self._writers.append(lambda text: memory.write(text, address, result))
        return result

    def _memory_of(self, table: Table) -> TableMemory:
        if table not in self._memories:
            self._memories[table] = TableMemory.of(self.device, table, self.lanes, self.memory)
        return self._memories[table]

    def _copied(self, bus: Bus, time: int, loads: int) -> Bus:
        """As `at`, but a shared bus with many loads gets several registers.

        They need its value a cycle earlier. In the cycle of the step, only the counter of beats can give that.
        """
        if not bus.shared or loads <= self.device.most_loads:
            return self.at(bus, time)
        if time > bus.time:
            earlier = self.at(bus, time - 1)
        elif bus.name == "beat":
            earlier = bus._replace(name="next_beat", time=time - 1)
            self.cost += Cost(lut=bus.bits)
            self.copies_beat = True
        else:
            return bus
        return self._register(earlier, copies=ceil_div(loads, self.device.most_loads))

    def _new_name(self, kind: str) -> str:
        return f"{kind}_{len(self._writers)}"

    def _add_lines(self, *lines: str) -> None:
        self._writers.append(lambda text: text.lines.extend(lines))

    def _declared(self, kind: str, bits: int, time: int) -> Bus:
        bus = Bus(self._new_name(kind), bits, time)
        self._add_lines("", f"  wire [{self.lanes * bits - 1}:0] {bus.name};")
        return bus

    def _register(self, bus: Bus, copies: int = 1) -> Bus:
        late = bus._replace(name=self._new_name("late"), time=bus.time + 1, copies=copies)
        width = bus.bits * (copies if bus.shared else self.lanes)
        source = bus.name if copies == 1 else f"{{{copies}{{{bus.name}}}}}"
        # `keep` stops a chain of registers from becoming a shift register, which is slow and takes a LUT.
        # It also stops copies from being merged.
        self._add_lines(
            f"  logic [{width - 1}:0] {late.name};",
            f"  (* keep *) always_ff @(posedge clk) {late.name} <= {source};",
        )
        self.cost += Cost(ff=width)
        return late
