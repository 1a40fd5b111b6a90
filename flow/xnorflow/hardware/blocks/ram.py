"""The memory with one write port and one read port, `xf_ram`.

It is cut into banks that each have the depth of a cell, so that synthesis does not choose a dearer shape. In block RAM,
1,500 words of 36 bits are three banks of 512, with one BRAM18 each; cells of 2,048 × 9 would be four.

UltraRAM has one shape, 4,096 × 72, but is written by the byte. So one, two or four words share a row, each in whole
bytes, and a bank is 4,096 to 16,384 words. 20,000 words of 15 bits are two banks of one cell, where they would be five.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from xnorflow.hardware.blocks.clocking import enable_loads, register_cost, repeater_cost
from xnorflow.hardware.integers import Count, address_bits, ceil_div
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device
from xnorflow.target.families import MemoryShape

# Of LUT RAM, as in ram.sv.
_WHOLE_CELLS = 42  # bits; a multiple of the width of every shape
_PAIRED_WORDS = 32  # up to here, a LUT reads two bits

LOADS_OF_A_BLOCK = 4  # in LUTs; block RAMs lie far apart
ULTRA_CELL = MemoryShape(4096, 72)
_SLOTS = (1, 2, 4)  # words in a row of UltraRAM; one LUT chooses among them


def multiplexer_luts(ways: Count) -> Count:
    """For one bit. A LUT chooses among four, and so leaves three fewer."""
    return ceil_div(ways - 1, 3)


def multiplexer_levels(ways: int) -> int:
    """Of LUTs that each choose among four."""
    return ceil_div(address_bits(ways), 2)


class Ram(NamedTuple):
    device: Device
    depth: int
    width: int
    block: bool
    registered: bool = True
    ultra: bool = False  # with `block`

    @property
    def latency(self) -> int:
        unregistered = 1 if self.block else 0
        return unregistered + 1 if self.registered else unregistered

    @property
    def shape(self) -> MemoryShape:
        """Of its cells. This is the one place where that is chosen: the RTL is told."""
        family = self.device.family
        if self.ultra:
            return MemoryShape(self._slots * ULTRA_CELL.depth, self.width)  # of a whole bank
        if not self.block:
            # A shallower cell would only need more multiplexers, unless one of them is enough.
            deepest, shallowest = family.lut_ram_shapes
            return shallowest if self.depth <= shallowest.depth else deepest

        def cells(shape: MemoryShape) -> int:
            return ceil_div(self.depth, shape.depth) * ceil_div(self.width, shape.width)

        return min(family.block_ram_shapes, key=cells)  # of equals the deepest, which has the fewest banks

    @property
    def _slots(self) -> int:
        """Those that need the fewest cells of UltraRAM, and of equals the fewest."""
        return min(_SLOTS, key=self._ultra_cells)

    def _ultra_cells(self, slots: int) -> int:
        row_bits = slots * 8 * ceil_div(self.width, 8)
        return ceil_div(self.depth, slots * ULTRA_CELL.depth) * ceil_div(row_bits, ULTRA_CELL.width)

    @property
    def bank_bits(self) -> int:
        """The parameter BANK_BITS."""
        return address_bits(self.shape.depth)

    @property
    def read_time(self) -> float:
        """The planned nanoseconds from the register of its read address, or from block RAM, to the next register."""
        delays = self.device.family.delays
        if self.ultra:
            return delays.ultra_read + multiplexer_levels(self._slots) * delays.level
        if self.block:
            return delays.block_read
        banks = ceil_div(self.depth, self.shape.depth)
        loads = min(self.width * banks, enable_loads(self.device))
        return self.device.time_of_levels(1 + multiplexer_levels(banks)) + delays.spread(loads)

    @property
    def cost(self) -> Cost:
        return _cost(self)


def block_bank_bits(device: Device, width: int) -> list[int]:
    """The address bits, from the fewest, at which a block RAM of that width is best made just one cell deep.

    A queue or a ring cuts itself into such banks, each with its own output register. A multiplexer straight behind
    block RAM would be too slow.
    """
    depths = sorted(shape.depth for shape in device.family.block_ram_shapes)
    return [address_bits(depth) for depth in depths if Ram(device, depth, width, block=True).shape.depth >= depth]


@lru_cache(maxsize=4096)
def _cost(ram: Ram) -> Cost:
    shape = ram.shape
    banks = ceil_div(ram.depth, shape.depth)
    cells = banks * ceil_div(ram.width, shape.width)
    write_enables = banks if banks > 1 else 0
    choice = ram.width * multiplexer_luts(banks) + write_enables
    register = ram.width if ram.registered else 0
    if ram.block:  # each bank has the register, and the choice comes after it
        logic = Cost(lut=choice, ff=banks * register + ram.latency * address_bits(banks))
        return logic + (_ultra_cost(ram, banks) if ram.ultra else Cost(bram18=cells))
    storage = ram.device.family.slice.luts * cells
    addresses = repeater_cost(_address_copies(ram, banks), min(address_bits(ram.depth), ram.bank_bits))
    return Cost(lut=choice + storage, memory_lut=storage) + register_cost(ram.device, register) + addresses


def _ultra_cost(ram: Ram, banks: int) -> Cost:
    """Of its `xf_ultra_bank`s. Each chooses the slot that is read, and they share the rest."""
    slots = ram._slots
    choosing = Cost(lut=banks * ram.width * multiplexer_luts(slots) + slots, ff=address_bits(slots))
    return Cost(uram=ram._ultra_cells(slots)) + choosing.only_where(slots > 1)


def cheaper_ram(device: Device, depth: int, width: int) -> Ram:
    """In LUTs, or in block RAM."""
    memories = (Ram(device, depth, width, block) for block in (False, True))
    return min(memories, key=lambda ram: device.in_luts(ram.cost))


def ultra_banks(device: Device, words: int, width: int) -> tuple[int, int]:
    """The bits of a bank's address, and the banks, of a queue or a ring in UltraRAM."""
    bank_bits = Ram(device, words, width, block=True, ultra=True).bank_bits
    return bank_bits, ceil_div(words, 1 << bank_bits)


def memory_name(block: bool, ultra: bool) -> str:
    """As a folding file has it."""
    return "ultra" if ultra else "block" if block else "lut"


def _address_copies(ram: Ram, banks: int) -> int:
    """Of the read address of a memory in LUTs. A wide bank is cut into parts, and narrow ones share a copy."""
    bits_a_copy = enable_loads(ram.device) * (2 if ram.depth <= _PAIRED_WORDS else 1)
    if ram.width <= bits_a_copy:
        return ceil_div(banks, bits_a_copy // ram.width)
    return banks * ceil_div(ram.width, bits_a_copy - bits_a_copy % _WHOLE_CELLS)
