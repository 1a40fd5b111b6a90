"""What the small counters cost: `xf_tally`, `xf_last` and `xf_step_counter`.

Up to six bits they take no carry chain, which would fill a LUT site for each bit and a cell that others could use.
Check the figures with `python -m benchmarks.cost_model fifo widen narrow`.
"""

from __future__ import annotations

from functools import lru_cache

from xnorflow.hardware.integers import address_bits, ceil_div, port_bits
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

MOST_BITS_IN_GATES = 6
_BITS_IN_A_MARK = 5  # that its own LUT can test


def tally_cost(device: Device, bits: int, binary: bool = False) -> Cost:
    """Of `xf_tally`, without its marks and its restart."""
    if bits > MOST_BITS_IN_GATES:  # only the lowest position of the chain has logic
        return Cost(lut=1, ff=bits) + device.family.slice.chain(bits, idle=bits - 1)
    return Cost(lut=bits if binary else 1, ff=bits)


def mark_cost(bits: int) -> Cost:
    """Of a mark on a tally of that many bits. A binary one compares only its ones, which are about half."""
    compared = bits if bits <= MOST_BITS_IN_GATES else bits // 2 + 1
    return Cost(lut=ceil_div(compared, _BITS_IN_A_MARK), ff=1)


@lru_cache(maxsize=1 << 14)
def last_cost(device: Device, count: int) -> Cost:
    """Of `xf_last`."""
    if count == 1:
        return Cost()
    if count == 2:  # the mark is all that it needs
        return Cost(lut=1, ff=1)
    bits = address_bits(count - 1)
    restart = Cost(lut=1)
    if bits > MOST_BITS_IN_GATES:
        return tally_cost(device, bits + 1) + restart
    return tally_cost(device, bits) + mark_cost(bits) + restart


@lru_cache(maxsize=1 << 14)
def step_counter_cost(device: Device, count: int) -> Cost:
    """Of `xf_step_counter`."""
    if count == 1:
        return Cost()
    return tally_cost(device, port_bits(count), binary=True) + Cost(lut=2, ff=1)
