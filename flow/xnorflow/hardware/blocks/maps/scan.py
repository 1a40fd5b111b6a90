"""What the units share that take a map as it comes, and keep its past in delay lines."""

from __future__ import annotations

import dataclasses
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from xnorflow.hardware.blocks.choices import MEMORIES, QUEUES, Fixed, fixed_choice
from xnorflow.hardware.blocks.clocking import enable_loads, repeater_cost, runs_ahead
from xnorflow.hardware.blocks.counters import step_counter_cost
from xnorflow.hardware.blocks.credit import MOST_IN_REGISTERS, CreditFifo
from xnorflow.hardware.blocks.ram import Ram, memory_name
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.round_trips import frame_passage, steady_cycles
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import INT_BITS, Bits, Unit
from xnorflow.network.layer import Layer
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_MEMORY_LENGTH = 65  # of a one-port memory in a LUT, with its register
_MEMORY_ADDRESS = Cost(lut=1, ff=6)  # the counter that all those memories share
_SHIFT_LENGTH = 32  # of a shift register in a LUT

# Checked by `python -m benchmarks.cost_model pool window`.
_LONGEST_IN_FLIP_FLOPS = 3  # Yosys makes a shift register of any more
_MOST_CELLS_IN_A_REST = 3  # for each bit, as delay_line.sv reckons


def line_cost(device: Device, width: int, length: int, block: bool, ultra: bool = False) -> Cost:
    """Of `xf_delay_line`."""
    memories, rest = divmod(length, _MEMORY_LENGTH)
    if block and memories:
        ram = _line_ram(device, width, length, ultra)
        return ram.cost + step_counter_cost(device, ram.depth) + Cost(ff=address_bits(ram.depth))
    cost = (Cost(lut=memories, ff=memories, memory_lut=memories) + _shift_cost(rest)) * width
    pieces = ceil_div(width, max(1, enable_loads(device) // line_loads(length)))
    return cost + repeater_cost(pieces) + _MEMORY_ADDRESS * (pieces if memories else 0)


def line_loads(length: int) -> int:
    """About how many cells each bit of a delay line in LUTs has on its enable."""
    memories, rest = divmod(length, _MEMORY_LENGTH)
    return 2 * memories + min(rest, _MOST_CELLS_IN_A_REST)


def _line_ram(device: Device, width: int, length: int, ultra: bool) -> Ram:
    """Its output register is the line's last place."""
    return Ram(device, length - 1, width, block=True, ultra=ultra)


def _shift_cost(length: int) -> Cost:
    """For one bit. The last place is always a flip-flop, and so is one that is left over from a full LUT."""
    if length <= _LONGEST_IN_FLIP_FLOPS:
        return Cost(ff=length)
    if length == _SHIFT_LENGTH + 2:
        return Cost(lut=1, ff=2, memory_lut=1)
    luts = ceil_div(length - 1, _SHIFT_LENGTH)
    return Cost(lut=luts, ff=1, memory_lut=luts)


def grid_steps(lengths: Sequence[int], chosen: Sequence[Steps]) -> Steps:
    """The steps of nested loops, listed from the innermost, in which every loop is at one of its `chosen` positions."""
    steps = Steps.each(1)
    pitch = 1
    for length, positions in zip(lengths, chosen):
        if length == 1:
            continue
        inner = steps.whole()
        steps = Steps(
            (positions.listed[:, None] * pitch + inner).ravel(),
            at=positions.at * len(inner),
            beats=positions.beats * len(inner),
            pitch=positions.pitch * pitch,
            repeats=positions.repeats,
        )
        pitch *= length
    return steps


@dataclass(frozen=True, eq=False)
class Scan(Unit):
    """It ends in a credit FIFO: two registers, which take no LUTs, or a `deep` one that passes a beat a cycle."""

    device: Device
    layer: Layer
    lanes: int
    block: bool = False
    deep: bool = False
    ultra_length: int = 0  # the lines of this length lie in UltraRAM

    @property
    @abstractmethod
    def steps(self) -> int: ...

    @property
    @abstractmethod
    def pipeline(self) -> int:
        """Cycles from a step to its push."""

    @property
    @abstractmethod
    def lines(self) -> list[int]:
        """The length of each delay line."""

    @property
    @abstractmethod
    def makes(self) -> Steps:
        """The step that completes each output beat."""

    @property
    def reads(self) -> Steps:
        """The step that takes each input beat."""
        return Steps.each(self.steps)

    @cached_property
    def inputs(self) -> tuple[Stream, ...]:
        return (Stream.of(self.layer.inputs[0], self.lanes),)

    @property
    def folding(self) -> dict[str, int | str]:
        memory = memory_name(self.block, ultra=self.ultra_length > 0)
        return {"memory": memory, "queue": "deep" if self.deep else "registers"}

    @property
    def line_width(self) -> int:
        return self.inputs[0].bits

    def in_ultra_ram(self) -> Scan | None:
        """Only the longest lines move: a row's, and not those between the pixels of a row."""
        longest = max(self.lines, default=0)
        return dataclasses.replace(self, ultra_length=longest) if self.block and longest >= _MEMORY_LENGTH else None

    @property
    def longest_stage(self) -> float:
        if not self.ultra_length:
            return super().longest_stage
        ram = _line_ram(self.device, self.line_width, self.ultra_length, ultra=True)
        return max(super().longest_stage, ram.read_time)

    @property
    def lines_cost(self) -> Cost:
        costs = (line_cost(self.device, self.line_width, x, self.block, x == self.ultra_length) for x in self.lines)
        return sum(costs, Cost())

    def line_parameters(self, lengths: Sequence[int]) -> dict[str, int | Bits]:
        """Those that say in which memories the module's delay lines lie."""
        rams = [_line_ram(self.device, self.line_width, x, ultra=0 < x == self.ultra_length) for x in lengths]
        return {
            "BANK_BITS": Bits.packing([ram.bank_bits for ram in rams], INT_BITS),
            "ULTRA": Bits.packing([ram.ultra for ram in rams], 1),
            "BLOCK": int(self.block),
        }

    @property
    def result_bits(self) -> int:
        """Of a place in its queue."""
        return self.outputs[0].bits

    @cached_property
    def results(self) -> CreditFifo:
        depth = self.round_trip if self.deep else MOST_IN_REGISTERS
        return CreditFifo(self.result_bits, depth)

    @property
    def clock_parameters(self) -> dict[str, int]:
        """Those of its queue and its sequencer."""
        return self.results.parameters(self.device) | {"AHEAD": int(runs_ahead(self.device))}

    @cached_property
    def round_trip(self) -> int:
        """Cycles from one claim of a place in the FIFO to the next."""
        return CreditFifo(self.result_bits, MOST_IN_REGISTERS).round_trip(self.pipeline)

    @cached_property
    def closest_three(self) -> int:
        """The fewest steps from an output beat to the next but one."""
        left_out = max(0, self.makes.repeats - 2)  # further repeats bring no new neighbours
        makes = dataclasses.replace(self.makes, repeats=self.makes.repeats - left_out).whole()
        steps = self.steps - left_out * self.makes.pitch
        gaps = np.diff(makes, prepend=makes[-1] - steps)
        return int((gaps + np.roll(gaps, 1)).min())

    @cached_property
    def cycles(self) -> int:
        if self.deep or self.closest_three >= self.round_trip:
            return self.steps
        return steady_cycles(frame_passage(self.makes, self.steps, self.results.depth, self.round_trip))

    def schedule(self) -> Schedule:
        reads = (self.reads,)
        return Schedule(
            steps=self.steps,
            needs=reads,
            frees=reads,
            makes=self.makes,
            delay=self.pipeline + self.results.delay,
            slack=self.results.depth,
        )


def scan_variants(plain: Iterable[Scan], cycles: int, fixed: Fixed) -> Iterator[Scan]:
    """Each unit in the memories worth trying, with the least queue that keeps up with an evenly paced input."""
    for unit in plain:
        memories = fixed_choice(unit.layer, fixed, "memory", MEMORIES)
        queues = fixed_choice(unit.layer, fixed, "queue", QUEUES)
        if unit.steps > cycles:
            continue
        if len(queues) > 1:
            # At `cycles / steps` for a step, a place must have come round before the next beat but one.
            registers_keep_up = unit.closest_three * cycles >= unit.round_trip * unit.steps
            queues = ["registers" if registers_keep_up else "deep"]
        if len(memories) > 1 and max(unit.lines, default=0) < _MEMORY_LENGTH:
            memories = ["lut"]
        for memory in memories:
            variant = _variant(unit, block=memory == "block", deep=queues == ["deep"])
            if variant.cycles <= cycles:
                yield variant


@lru_cache(maxsize=4096)
def _variant(unit: Scan, block: bool, deep: bool) -> Scan:
    return dataclasses.replace(unit, block=block, deep=deep) if block or deep else unit
