"""The end of a pipeline that never stalls, `xf_credit_fifo`, and the parts that it shares with a FIFO.

A pipeline that could stall would need an enable on every register. Instead, a step that will make a beat first claims
a place in a queue at the end. Without a free place, the step does not begin; once begun, it runs freely, and pushes
its beat some cycles later. The place is free again in the cycle after the reader has taken the beat.

So the queue's depth sets the rate. With 4 cycles from claim to push, and 2 more until the beat is offered, a place
comes round in 7 cycles. Seven places pass a beat in every cycle. For a unit that makes a beat only every eighth
cycle, one register will do.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from xnorflow.hardware.blocks.clocking import enable_loads, register_cost
from xnorflow.hardware.blocks.counters import tally_cost
from xnorflow.hardware.blocks.ram import Ram, multiplexer_luts
from xnorflow.hardware.integers import address_bits, ceil_div, is_power_of_two
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

MOST_IN_REGISTERS = 2  # places; a deeper queue is a memory
LEAST_BANK_BITS = 3  # of the address of a queue in LUT memory
_MOST_IN_ONE_COUNTER = 4  # places; beyond them, `xf_credit` counts claims and returns apart

# Checked by `python -m benchmarks.cost_model fifo`.
_BITS_COMPARED_BY_A_LUT = 3  # of two counters
_BITS_DECODED_BY_A_LUT = 5  # of one counter, against a constant
_CREDIT_CONTROL_LUTS = 2
_QUEUE_CONTROL_LUTS = 5


class CreditFifo(NamedTuple):
    """A unit that ends in one has `slack = depth`, and `delay = pipeline + self.delay`.

    Here `pipeline` is always the cycles from a claim to its push.
    """

    width: int
    depth: int
    direct: bool = False  # a cycle sooner, with the data from LUT memory rather than from registers
    in_place: bool = False  # the first place is the writer's own register

    @staticmethod
    def sustaining(width: int, pipeline: int, period: int = 1) -> CreditFifo:
        """The least that passes a beat every `period` cycles."""
        one_register = CreditFifo(width, depth=1)
        if one_register.round_trip(pipeline) <= period:
            return one_register
        round_trip = CreditFifo(width, depth=2).round_trip(pipeline)  # the same at any greater depth
        return CreditFifo(width, ceil_div(round_trip, period))

    @staticmethod
    def within(width: int, pipeline: int, beats: int, cycles: int) -> CreditFifo:
        """The least that passes `beats` in whole rounds and at most `cycles`; failing that, at full rate."""
        for depth in range(1, MOST_IN_REGISTERS + 1):
            fifo = CreditFifo(width, depth)
            if beats % depth == 0 and fifo.cycles(pipeline, beats) <= cycles:
                return fifo
        return CreditFifo.sustaining(width, pipeline)

    @property
    def delay(self) -> int:
        """Cycles from a push until the beat is offered."""
        return 1 if self.direct or self.depth == 1 else 2

    def round_trip(self, pipeline: int) -> int:
        """The fewest cycles from one claim of a place to the next."""
        return pipeline + self.delay + 1

    def cycles(self, pipeline: int, beats: int) -> int:
        """That so many beats take to pass."""
        return max(beats, ceil_div(beats * self.round_trip(pipeline), self.depth))

    def cost(self, device: Device) -> Cost:
        return _cost(device, self)

    def parameters(self, device: Device) -> dict[str, int]:
        """DEPTH and LOADS, which a module that ends in it passes on."""
        return {"DEPTH": self.depth, "LOADS": enable_loads(device)}


@lru_cache(maxsize=4096)
def _cost(device: Device, fifo: CreditFifo) -> Cost:
    if fifo.depth <= MOST_IN_REGISTERS and not fifo.direct:
        return credit_cost(device, fifo.depth) + register_queue_cost(device, fifo.width, fifo.depth, fifo.in_place)
    bits = max(LEAST_BANK_BITS, address_bits(fifo.depth))
    queue = memory_queue_cost(device, fifo.width, bits, banks=1, block=False)
    if fifo.direct:  # it has one more pointer, and no register for the data
        queue += Cost(ff=bits - fifo.width)
    return credit_cost(device, fifo.depth) + queue


def credit_cost(device: Device, depth: int) -> Cost:
    """Of `xf_credit`."""
    bits = address_bits(depth)
    if depth <= _MOST_IN_ONE_COUNTER:
        return Cost(lut=bits + 1, ff=bits + 1)
    comparison = Cost(lut=_CREDIT_CONTROL_LUTS + ceil_div(bits, _BITS_COMPARED_BY_A_LUT), ff=1)
    return 2 * tally_cost(device, bits) + comparison


def register_queue_cost(device: Device, width: int, stages: int, in_place: bool = False) -> Cost:
    """Of `xf_register_queue`. Each stage has a bit that says whether it is full, and an enable."""
    own_stages = stages - 1 if in_place else stages
    return Cost(lut=stages + own_stages, ff=stages) + register_cost(device, width) * own_stages


def memory_queue_cost(device: Device, width: int, bank_bits: int, banks: int, block: bool, ultra: bool = False) -> Cost:
    """Of `xf_memory_queue`."""
    choice_bits = address_bits(banks)
    pointer_bits = bank_bits + choice_bits
    pointers = 2 * tally_cost(device, pointer_bits, binary=not is_power_of_two(banks))
    pointers += Cost(lut=ceil_div(pointer_bits, _BITS_COMPARED_BY_A_LUT))
    if not is_power_of_two(banks):  # each pointer must be told when to wrap, from its bits, its enable and the reset
        pointers += Cost(lut=2 * ceil_div(pointer_bits + 2, _BITS_DECODED_BY_A_LUT))

    # A word that is read passes one register, or two in block RAM, and so do its valid bit and its bank's number.
    control = Cost(lut=_QUEUE_CONTROL_LUTS, ff=1 + choice_bits)
    if block:
        control += Cost(lut=1, ff=1 + choice_bits)
    if banks > 1:
        control += Cost(lut=banks + width * multiplexer_luts(banks))

    bank = Ram(device, 1 << bank_bits, width, block, registered=False, ultra=ultra).cost
    return bank * banks + register_cost(device, banks * width) + pointers + control
