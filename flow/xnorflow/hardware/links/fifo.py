"""A buffer between two units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from xnorflow.hardware.blocks.clocking import enable_loads
from xnorflow.hardware.blocks.credit import LEAST_BANK_BITS, credit_cost, memory_queue_cost, register_queue_cost
from xnorflow.hardware.blocks.ram import Ram, block_bank_bits, ultra_banks
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Rtl, Unit
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

# Logic chooses among the banks behind the output registers, in the time of the reader's first stage.
_MOST_BANKS = 16
_FEW_BANKS = 4  # one LUT a bit
_LEVELS_FOR_MOST_BANKS = 5

# Cycles from a push until the beat is offered.
_LUT_DELAY = 2
_BLOCK_DELAY = 3


class _Storage(NamedTuple):
    cost: Cost
    delay: int
    bank_bits: int = 0
    banks: int = 0  # none in registers
    block: bool = False
    read_time: float = 0


@dataclass(frozen=True)
class Fifo(Unit):
    """Holds `depth` beats besides the one on offer. It passes one in every cycle if `depth` is over its delay."""

    kind = "fifo"

    device: Device
    stream: Stream
    depth: int
    memory: str = "auto"  # or "registers", "lut", "block" or "ultra"

    @property
    def inputs(self) -> tuple[Stream, ...]:
        return (self.stream,)

    outputs = inputs

    @property
    def _storage(self) -> _Storage:
        return _storage(self.device, self.stream.bits, self.depth, self.memory)

    @property
    def cycles(self) -> int:
        round_trip = self._storage.delay + 1  # of a place
        return max(self.stream.beats, ceil_div(self.stream.beats * round_trip, self.depth))

    @property
    def cost(self) -> Cost:
        return self._storage.cost + credit_cost(self.device, self.depth) + Cost(lut=1, ff=1)

    @property
    def longest_stage(self) -> float:
        return max(super().longest_stage, self._storage.read_time)

    def schedule(self) -> Schedule:
        each = Steps.each(self.stream.beats)
        return Schedule(
            steps=self.stream.beats,
            needs=(each,),
            frees=(each,),
            makes=each,
            delay=0,
            slack=1,
            store=self.depth,
            store_delay=self._storage.delay,
        )

    def with_store(self, beats: int) -> Fifo:
        return Fifo(self.device, self.stream, max(beats, self.depth))

    def in_ultra_ram(self) -> Fifo | None:
        return Fifo(self.device, self.stream, self.depth, "ultra") if self.cost.bram18 else None

    def rtl(self, name: str) -> Rtl:
        storage = self._storage
        parameters = {
            "WIDTH": self.stream.bits,
            "DEPTH": self.depth,
            "BANK_BITS": storage.bank_bits,
            "BANKS": storage.banks,
            "BLOCK": int(storage.block),
            "ULTRA": int(self.memory == "ultra"),
            "LOADS": enable_loads(self.device),
        }
        return Rtl("xf_fifo", parameters)

    def hls(self) -> None:
        return None


@lru_cache(maxsize=4096)
def _storage(device: Device, width: int, depth: int, memory: str) -> _Storage:
    if depth < 1 or memory not in ("auto", "registers", "lut", "block", "ultra"):
        raise ValueError(f"no FIFO holds {depth} beats in {memory!r}")
    if memory == "registers" or (memory == "auto" and depth == 1):
        return _Storage(register_queue_cost(device, width, depth + 1), delay=depth + 1)
    if memory == "ultra":
        bank_bits, banks = ultra_banks(device, depth + 1, width)
        cost = memory_queue_cost(device, width, bank_bits, banks, block=True, ultra=True)
        read_time = Ram(device, 1 << bank_bits, width, block=True, ultra=True).read_time
        return _Storage(cost, _BLOCK_DELAY, bank_bits, banks, block=True, read_time=read_time)
    choices = []
    if memory != "block":
        choices += _memories(device, width, depth, block=False)
    if memory != "lut":
        choices += _memories(device, width, depth, block=True)
    slowest = max(device.stage_time, min(choice.read_time for choice in choices))
    return min(choices, key=lambda choice: (choice.read_time > slowest, device.in_luts(choice.cost)))


def _memories(device: Device, width: int, depth: int, block: bool) -> list[_Storage]:
    """One for each size of bank that does not make too many of them. The largest size is always possible."""
    words = depth + 1  # the writer always leaves one free
    if block:
        sizes = block_bank_bits(device, width)
        in_one_bank = max(address_bits(words), sizes[0])
    else:
        in_one_bank = max(address_bits(words), LEAST_BANK_BITS)
        sizes = [*sorted(address_bits(shape.depth) for shape in device.family.lut_ram_shapes), in_one_bank]

    most_banks = _MOST_BANKS if device.lut_levels >= _LEVELS_FOR_MOST_BANKS else _FEW_BANKS
    memories = []
    for size in sizes:
        bank_bits = min(size, in_one_bank)
        banks = ceil_div(words, 1 << bank_bits)
        if banks <= most_banks or bank_bits == sizes[-1]:
            cost = memory_queue_cost(device, width, bank_bits, banks, block)
            delay = _BLOCK_DELAY if block else _LUT_DELAY
            read_time = Ram(device, 1 << bank_bits, width, block).read_time
            memories.append(_Storage(cost, delay, bank_bits, banks, block, read_time))
    return memories
