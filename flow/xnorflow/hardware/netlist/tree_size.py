"""What trees take, for thousands of heaps at once and without planning each.

A heap is taken to be a rectangle. A few heights of it are really planned, at the prices that the netlist will use, and
the others lie on the lines between those. So these figures follow the planner, the family and the clock by themselves.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.integers import Count, all_ones
from xnorflow.hardware.netlist.counters import Prices
from xnorflow.hardware.netlist.plan import heights_after, level_delay, plan
from xnorflow.target.cost import Cost
from xnorflow.target.delays import SHORT_CHAIN

_PLANNED_HEIGHTS = (1, 2, 3, 4, 6, 9, 14, 24, 48, 160)
_PLANNED_COLUMNS = (1, 2, 3, 4, 6, 9, 14)
_IDLE_SHARE = 0.035  # of the positions that a plan counts, those that turn out to need no LUT
_PAIRED_SHARE = 0.95  # of short chains, those that find a partner for their carry cell


class TreeSize(NamedTuple):
    """Its numbers may be arrays."""

    luts: Count
    carries: Count
    idle_luts: Count
    bit_time: Count  # the nanoseconds of each level times the bits that enter it, which is what needs registers
    levels: Count
    delay: Count

    @property
    def cost(self) -> Cost:
        """Without registers."""
        return Cost(lut=self.luts, carry=self.carries, idle_lut=self.idle_luts)


def tree_size(prices: Prices, columns: float, bits: Count) -> TreeSize:
    """For heaps of that many bits, spread over that many columns."""
    planned_columns = min(_PLANNED_COLUMNS, key=lambda planned: abs(planned - columns))
    return _like_planned(prices, planned_columns, columns, bits)


def tree_sizes(prices: Prices, columns: np.ndarray, bits: np.ndarray) -> TreeSize:
    """The same, where each heap has its own number of columns."""
    nearest = np.abs(columns[:, None] - _PLANNED_COLUMNS).argmin(axis=1)
    sizes = np.empty((len(TreeSize._fields), len(bits)))
    for place in np.flatnonzero(np.bincount(nearest)):
        own = nearest == place
        sizes[:, own] = _like_planned(prices, _PLANNED_COLUMNS[place], columns[own], bits[own])
    return TreeSize(*sizes)


def _like_planned(prices: Prices, planned_columns: int, columns: Count, bits: Count) -> TreeSize:
    planned = _planned(prices, planned_columns)
    height = np.maximum(1, bits / columns)

    # Beyond the tallest that was planned, the cells grow in proportion, and the levels with the logarithm.
    tallest = _PLANNED_HEIGHTS[-1]
    taller = np.maximum(1, height / tallest)
    more_cells = taller * columns / planned_columns
    more_time = 1 + np.log(taller) / np.log(tallest)
    scales = TreeSize(more_cells, more_cells, more_cells, more_cells, more_time, more_time)
    return TreeSize(*(np.interp(height, _PLANNED_HEIGHTS, own) * scale for own, scale in zip(planned, scales)))


@lru_cache(maxsize=256)
def _planned(prices: Prices, columns: int) -> np.ndarray:
    """[field of a TreeSize, height]"""
    return np.array([_size_of_plan(prices, columns, height) for height in _PLANNED_HEIGHTS], float).T


def _size_of_plan(prices: Prices, columns: int, height: int) -> TreeSize:
    width = (height * all_ones(columns)).bit_length()
    heights = (height,) * columns + (0,) * (width - columns)
    levels = plan(heights, prices).levels
    bit_time = 0.0
    for level in levels:
        bit_time += level_delay(level) * sum(heights)
        heights = heights_after(level, heights)

    counters = [entry for level in levels for entry in level]
    luts: float = sum(counter.luts * count for counter, count in counters)
    carries: float = sum(counter.short_chains * count for counter, count in counters)
    idle_luts = _IDLE_SHARE * luts
    luts -= idle_luts
    if prices.device.family.slice.luts > SHORT_CHAIN:
        # Two share a cell, and what the lower one leaves empty lies idle.
        empty = sum(-len(counter.takes) % SHORT_CHAIN * count for counter, count in counters if counter.atoms)
        idle_luts += _PAIRED_SHARE * empty / 2
        carries *= 1 - _PAIRED_SHARE / 2
    return TreeSize(luts, carries, idle_luts, bit_time, len(levels), sum(map(level_delay, levels)))
