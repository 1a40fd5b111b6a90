"""What stands around the arithmetic, in `xf_matvec`: the counters, the replay of a vector, and the queue of results."""

from __future__ import annotations

from functools import lru_cache, partial

import numpy as np

from xnorflow.hardware.blocks.clocking import runs_ahead
from xnorflow.hardware.blocks.counters import last_cost, step_counter_cost
from xnorflow.hardware.blocks.credit import CreditFifo
from xnorflow.hardware.blocks.position import position_cost
from xnorflow.hardware.blocks.ram import Ram, cheaper_ram
from xnorflow.hardware.integers import Count, address_bits, for_each
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.network.tensor import Classes
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

# Fitted to Yosys's cells. Check them with `python -m benchmarks.cost_model matvec`.
_HANDSHAKE = Cost(lut=2, ff=1)
_REPLAY_CONTROL = Cost(lut=9, ff=4)
_LUTS_PER_BIT_COMPARED = 0.5  # of the replay's two counts
_LUTS_PER_BIT_COMPARED_AHEAD = 2
_LUTS_TO_CLEAR_A_REPLAYED_BIT = 0.5  # of a spare lane; without a replay it takes a whole one


@lru_cache(maxsize=1 << 14)
def replay_memory(device: Device, beats: int, bits: int) -> Ram:
    """It repeats a vector for each pass. It holds two, so that the next can come meanwhile."""
    return cheaper_ram(device, 2 << address_bits(beats), bits)


def results_queue(dims: Dimensions, delay: int) -> CreditFifo:
    fifo = CreditFifo.sustaining(dims.pe * dims.out_bits, delay, period=dims.steps_of_a_sum)
    return fifo._replace(direct=_is_direct(dims))


def control_cost(dims: Dimensions, classes: Classes, delay: Count) -> Cost:
    """For `dims` that hold arrays, and the delay of each."""
    finishing = Cost(ff=delay)  # the pulse that tells the queue of a result
    parts = _counters_cost(dims) + position_cost(classes) + _input_cost(dims) + _queue_cost(dims, delay)
    return _HANDSHAKE + parts + finishing


def one_control_cost(dims: Dimensions, classes: Classes, delay: int) -> Cost:
    """The same for one folding."""
    cost = control_cost(dims.as_arrays(), classes, np.array([delay]))
    return Cost(*(np.asarray(amount, float).item() for amount in cost))


def _counter_cost(device: Device, count: np.ndarray) -> Cost:
    return Cost(*for_each(partial(step_counter_cost, device), count))


def _counters_cost(dims: Dimensions) -> Cost:
    cost = _counter_cost(dims.device, dims.steps_of_a_sum) + _counter_cost(dims.device, dims.rows)
    # If the beats are a power of two, the address is the row beside the beat. Otherwise it has its own counter.
    counts_address = (dims.rows > 1) & (dims.beats != 1 << address_bits(dims.beats))
    cost += _counter_cost(dims.device, dims.depth).only_where(counts_address)
    if (dims.rounds > 1).any():
        passes = Cost(*for_each(partial(last_cost, dims.device), dims.passes))
        cost += passes.only_where(dims.rounds > 1)
    return cost


def _input_cost(dims: Dimensions) -> Cost:
    """The replay, and the gates that clear the spare lanes of a vector's last beat."""

    def memory_cost(beats: int, bits: int) -> Cost:
        return replay_memory(dims.device, beats, bits).cost

    memory = Cost(*for_each(memory_cost, dims.beats, dims.input_bits))
    comparing = _LUTS_PER_BIT_COMPARED_AHEAD if runs_ahead(dims.device) else _LUTS_PER_BIT_COMPARED
    pointers = _counter_cost(dims.device, dims.beats) + Cost(lut=comparing * address_bits(dims.beats))
    clearing = dims.spare_lanes * dims.x.bits * np.where(dims.replays, _LUTS_TO_CLEAR_A_REPLAYED_BIT, 1)
    return (memory + pointers + _REPLAY_CONTROL).only_where(dims.replays) + Cost(lut=clearing)


def _queue_cost(dims: Dimensions, delay: np.ndarray) -> Cost:
    def depth(stages: int, beats: int) -> int:
        return CreditFifo.sustaining(1, stages, period=beats).depth

    def cost(width: int, depth: int) -> Cost:
        return CreditFifo(width, depth, direct=_is_direct(dims)).cost(dims.device)

    depths = for_each(depth, delay, dims.steps_of_a_sum)
    return Cost(*for_each(cost, dims.pe * dims.out_bits, depths))


def _is_direct(dims: Dimensions) -> bool:
    """Where a layer takes one step, every cycle of latency shows."""
    return dims.style == "wired"
