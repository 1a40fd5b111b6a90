"""Plans the tree that adds up a heap, from the heights of its columns alone.

A tree is levels of counters, until no column holds more than one bit. A level takes the most efficient counters first.
It may stop early, and leave the other bits for a later level that has better use for them, which saves cells and
takes time. A few such rules are tried, and the cheapest plan wins. The last few bits cost the most, so for them every
rule is tried at every level.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from xnorflow.hardware.netlist.bits import LUT_PINS
from xnorflow.hardware.netlist.counters import (
    NARROW_ATOM,
    Atom,
    Counter,
    Heights,
    Prices,
    chain_counter,
    chain_counters,
    lut_counter,
    lut_counters,
    wide_atom,
)
from xnorflow.target.delays import SHORT_CHAIN

Level = tuple[tuple[Counter, int], ...]  # counters that work side by side, and how many of each

# The most bits that a counter takes from each column, from its own on. Columns of none are only for its outputs.
_REACH = (LUT_PINS + 1, LUT_PINS, LUT_PINS, NARROW_ATOM, 0)
_REACH_OF_LUTS = (LUT_PINS, NARROW_ATOM, 0, 0)

_FEW_BITS = 20  # up to here, every rule is tried at every level
_OTHER_WAITING_BITS = 4  # that a slower tree is taken to hold up, such as its accumulator's controls


class _Rule(NamedTuple):
    """Which counters a level takes."""

    least_share: float = 0  # of the efficiency of its best
    most_bits: int | None = None  # if given, only LUTs that take so many


_RULES = (_Rule(), _Rule(least_share=0.8), _Rule(least_share=0.95))
_RULES_FOR_FEW_BITS = (*_RULES, _Rule(most_bits=6), _Rule(most_bits=5), _Rule(most_bits=3))


class Plan(NamedTuple):
    levels: tuple[Level, ...] = ()
    price: float = 0


@lru_cache(maxsize=1 << 16)
def plan(heights: Heights, prices: Prices) -> Plan:
    """Levels that leave one bit in each column. What is carried beyond the last column is dropped."""
    if max(heights, default=0) <= 1:
        return Plan()
    if sum(heights) > _FEW_BITS:
        plans = [_by_one_rule(heights, rule, prices) for rule in _RULES]
    else:
        levels = [_last_level(heights, prices), *(_level(heights, rule, prices) for rule in _RULES_FOR_FEW_BITS)]
        plans = [
            _before(level, heights, plan(heights_after(level, heights), prices), prices)
            for level in dict.fromkeys(levels)
            if level
        ]
    return min(plans, key=lambda plan: plan.price)


def heights_after(level: Level, heights: Heights) -> Heights:
    after = list(heights)
    for counter, count in level:
        for column, taken in enumerate(counter.takes, counter.column):
            after[column] -= count * taken
        for column in range(counter.column, counter.column + counter.outputs):
            after[column] += count
    return tuple(after)


def level_delay(level: Level) -> float:
    return max(counter.delay for counter, _ in level)


def _by_one_rule(heights: Heights, rule: _Rule, prices: Prices) -> Plan:
    if sum(heights) <= _FEW_BITS or max(heights) <= 1:
        return plan(heights, prices)
    level = _last_level(heights, prices) or _level(heights, rule, prices)
    return _before(level, heights, _by_one_rule(heights_after(level, heights), rule, prices), prices)


def _before(level: Level, heights: Heights, rest: Plan, prices: Prices) -> Plan:
    cells = sum(counter.price(prices) * count for counter, count in level)
    registers = prices.waiting * level_delay(level) * (sum(heights) + _OTHER_WAITING_BITS)
    return Plan((level, *rest.levels), cells + registers + rest.price)


def _level(heights: Heights, rule: _Rule, prices: Prices) -> Level:
    """The best counters first, for as long as they are good enough. Empty if no column has three bits."""
    left = list(heights)
    level: list[tuple[Counter, int]] = []
    least = 0.0
    while best := _best_counter(left, rule.most_bits, prices):
        efficiency, counter = best
        if efficiency < least:
            break
        least = least or rule.least_share * efficiency
        takes = list(enumerate(counter.takes, counter.column))
        count = min(left[column] // taken for column, taken in takes if taken)
        for column, taken in takes:
            left[column] -= count * taken
        level.append((counter, count))
    return tuple(level)


class _Rated(NamedTuple):
    efficiency: float
    counter: Counter


def _best_counter(heights: list[int], most_bits: int | None, prices: Prices) -> _Rated | None:
    reach = _REACH if most_bits is None else _REACH_OF_LUTS
    best = None
    best_column = 0
    for column, height in enumerate(heights):
        if height > NARROW_ATOM:
            # A counter sees only so high and so far, so many heaps share each answer in the cache.
            seen = tuple(map(min, heights[column:], reach))
            own = _best_at_the_bottom(seen, most_bits, prices)
            if best is None or own.efficiency > best.efficiency:  # of equals the lowest, whose carries are needed above
                best = own
                best_column = column
    return best and _Rated(best.efficiency, best.counter._replace(column=best_column))


@lru_cache(maxsize=1 << 16)
def _best_at_the_bottom(heights: Heights, most_bits: int | None, prices: Prices) -> _Rated:
    device = prices.device
    counters = [counter for counter in lut_counters(device, heights) if sum(counter.takes) <= (most_bits or LUT_PINS)]
    if most_bits is None:
        spare_time = device.stage_time - device.family.delays.registers
        counters += (counter for counter in chain_counters(device, heights) if counter.delay <= spare_time)
    return max(_Rated(counter.efficiency(prices), counter) for counter in counters)


def _last_level(heights: Heights, prices: Prices) -> Level:
    """Counters of any length that take every bit, and so end the tree. Empty if some column is too tall for that."""
    device = prices.device
    delays = device.family.delays
    has_time_for_six = delays.registers + delays.chain(SHORT_CHAIN, six_pins=True) <= device.stage_time
    tallest_atom = LUT_PINS if has_time_for_six else LUT_PINS - 1

    level = []
    column = 0
    while column < len(heights):
        if heights[column] < 2:
            column += 1
            continue
        first_column = column
        carry_in = 1 if heights[column] > NARROW_ATOM else 0
        atoms: list[Atom] = []
        while column < len(heights) and heights[column]:
            height = heights[column] if atoms else heights[column] - carry_in
            atom = (height,) if height <= NARROW_ATOM else wide_atom(height, heights[column + 1 :])
            leaves_bits = atom[1:] != heights[column + 1 : column + len(atom)]
            if height > tallest_atom or leaves_bits:
                return ()
            atoms.append(atom)
            column += len(atom)
        room = len(heights) - first_column
        counters = [chain_counter(device, first_column, carry_in, tuple(atoms), room)]
        if sum(counters[0].takes) <= LUT_PINS:
            counters.append(lut_counter(device, first_column, counters[0].takes, room))
        level.append((min(counters, key=lambda counter: counter.price(prices)), 1))
    return tuple(level)
