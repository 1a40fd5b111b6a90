"""A memory that is written in order, round and round, and read anywhere: `xf_ring_memory`."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from xnorflow.hardware.blocks.counters import tally_cost
from xnorflow.hardware.blocks.ram import Ram, block_bank_bits, multiplexer_luts, ultra_banks
from xnorflow.hardware.integers import address_bits, ceil_div, is_power_of_two
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_LEAST_BANK_BITS = 2

# What it takes to wrap at a depth that is no power of two. Checked by `python -m benchmarks.cost_model window`.
_LUTS_TO_WRAP_THE_WRITER = 3
_LUTS_TO_WRAP_THE_READER = 4  # roughly; they are in `xf_gather`


class Ring(NamedTuple):
    device: Device
    width: int
    bank_bits: int
    banks: int
    block: bool
    ultra: bool = False  # it keeps its depth, and only the cells change

    @staticmethod
    @lru_cache(maxsize=4096)
    def holding(device: Device, words: int, width: int, block: bool) -> Ring:
        """The cheapest of at least that many words."""
        in_one_bank = max(_LEAST_BANK_BITS, address_bits(words))
        sizes = block_bank_bits(device, width) if block else [address_bits(device.family.lut_ram_shapes[0].depth)]
        sizes = [min(bits, in_one_bank) for bits in sizes]
        tight = [Ring(device, width, bits, ceil_div(words, 1 << bits), block) for bits in sizes]
        rounded_up = [ring._replace(banks=1 << address_bits(ring.banks)) for ring in tight]

        def price(ring: Ring) -> float:
            return device.in_luts(ring.cost) + (_LUTS_TO_WRAP_THE_READER if ring.wraps else 0)

        return min(tight + rounded_up, key=price)

    @property
    def depth(self) -> int:
        return self.banks << self.bank_bits

    @property
    def address_bits(self) -> int:
        return address_bits(self.depth)

    @property
    def wraps(self) -> bool:
        """Whether an address needs logic to go round."""
        return not is_power_of_two(self.depth)

    @property
    def read_time(self) -> float:
        return Ram(self.device, self.depth, self.width, self.block, ultra=self.ultra).read_time

    @property
    def ultra_bits(self) -> int:
        """The parameter ULTRA_BITS."""
        return self._parts[0] if self.ultra else 0

    @property
    def _parts(self) -> tuple[int, int]:
        """The address bits of each memory that has its own output register, and how many there are."""
        return ultra_banks(self.device, self.depth, self.width) if self.ultra else (self.bank_bits, self.banks)

    @property
    def cost(self) -> Cost:
        cost = tally_cost(self.device, self.address_bits, binary=True)  # the writer's address
        if self.wraps:
            cost += Cost(lut=_LUTS_TO_WRAP_THE_WRITER)
        if not self.block:
            return cost + Ram(self.device, self.depth, self.width, block=False).cost

        part_bits, parts = self._parts
        cost += Ram(self.device, 1 << part_bits, self.width, block=True, ultra=self.ultra).cost * parts
        if parts > 1:  # the choice among them, and the part's number in two registers
            cost += Cost(lut=self.width * multiplexer_luts(parts) + parts, ff=2 * address_bits(parts))
        return cost
