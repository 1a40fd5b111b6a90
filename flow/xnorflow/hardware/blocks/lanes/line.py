"""Finds the line with the fewest bits that gives exactly a layer's staircase.

A quantiser behind a scale steps at even distances, rounded to whole inputs. Say that the levels 1, 2 and 3 are first
reached at the inputs 3, 5 and 8. Then (3 x + 1) >> 3, clipped to 0 and 3, is the same function: it gives 0 at 2 and 1
at 3, 1 at 4 and 2 at 5, 2 at 7 and 3 at 8. A line only rises, so if it is right on both sides of every step it is right
for every input. Two numbers then take the place of a channel's thresholds, or of a multiplier as long as a float's.

If level j is first reached at the input t, a line (m x + o) >> s must obey

    m t + o >= j 2^s        and        m (t - 1) + o < j 2^s

The first kind bounds the offset from below, and the second from above. The least slope at which the bounds meet is
found in floats. The multiplier just above it is then tried in integers, so no result rests on those floats.

Where a scale has few bits, inputs land exactly between two levels. The model rounds those to even, so now up and now
down, and no line that takes the floor can follow. One that rounds to even is then looked for in the same way.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np

from xnorflow.network.layers.rescale import Rescale, rounds_up
from xnorflow.network.layers.threshold import Threshold

MOST_LEVELS = 256
_MOST_INPUT_BITS = 32
_MOST_STEPS = 1 << 20  # in a layer; more would slow an estimate down
_SAFE_BITS = 60  # of a number, so that a sum of a few stays within int64
_FAR = 1 << 62  # stands for a bound that is missing
_MULTIPLIERS_TRIED = 3  # from the least slope up
_MOST_ROUNDS = 32  # of the search for a slope, which seldom takes over six


class Stairs(NamedTuple):
    """A function that only rises or only falls in each channel, by whole levels from `low` to `high`."""

    # [class, channel, step]: for each level above the least of `low`, the lowest input that reaches it. In a falling
    # channel, that is the lowest of the negated inputs.
    firsts: np.ndarray
    falling: np.ndarray  # [channel]
    reach: tuple[Any, Any]  # the least and the largest input, of all channels or of each
    low: np.ndarray  # [channel]
    high: np.ndarray


class _Lines(NamedTuple):
    multipliers: np.ndarray  # [channel]
    offsets: np.ndarray  # [class, channel]
    shift: int


class _Bounds(NamedTuple):
    """The inputs of a falling channel are negated, so that all channels rise."""

    levels: np.ndarray  # [step]
    firsts: np.ndarray  # [class, channel, step]: the lowest input that reaches the level
    from_below: np.ndarray  # whether that input exists, and its level is not the clip's doing
    from_above: np.ndarray  # the same for the input before it

    def least_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The rise and the run [class, channel] of a slope that no line can be below.

        The two bounds that contradict each other most meet at some steeper slope. That is taken, and so on.
        """
        rise = np.zeros(self.firsts.shape[:2], np.int64)
        run = np.ones_like(rise)
        has_step = (self.from_below & self.from_above).any(axis=-1)
        for _ in range(_MOST_ROUNDS):
            slopes = (rise / run)[..., None]
            offsets = self.levels - slopes * self.firsts
            lower = np.where(self.from_below, offsets, -np.inf).argmax(axis=-1, keepdims=True)
            upper = np.where(self.from_above, offsets, np.inf).argmin(axis=-1, keepdims=True)
            new_rise = (self.levels[lower] - self.levels[upper])[..., 0]
            new_run = (np.take_along_axis(self.firsts, lower, -1) - np.take_along_axis(self.firsts, upper, -1))[..., 0]
            new_run += 1
            steeper = has_step & (new_run > 0) & (new_rise * run > rise * new_run)
            if not steeper.any():
                break
            rise = np.where(steeper, new_rise, rise)
            run = np.where(steeper, new_run, run)
        return rise, run

    def lines(self, slopes: tuple[np.ndarray, np.ndarray], shift: int, to_even: bool) -> _Lines | None:
        """With the least multipliers that are exact. None if any channel has none."""
        rise, run = slopes
        multipliers = ((rise << shift) // run).max(axis=0)
        least_sums = (self.levels << shift) + (self.levels & to_even)  # a tie below an odd level goes down
        for _ in range(_MULTIPLIERS_TRIED):
            on_the_step = least_sums - multipliers[:, None] * self.firsts
            least = np.where(self.from_below, on_the_step, -_FAR).max(axis=-1)
            most = np.where(self.from_above, on_the_step, _FAR).min(axis=-1) + multipliers - 1
            too_flat = (least > most).any(axis=0)
            if not too_flat.any():
                return _Lines(multipliers, offsets=np.where(least > -_FAR, least, np.minimum(most, 0)), shift=shift)
            multipliers = multipliers + too_flat
        return None

    def shortest_lines(self, slopes: tuple[np.ndarray, np.ndarray], shifts: range, to_even: bool) -> _Lines | None:
        """What can be done with one shift can be done with any longer one."""
        if not shifts or not self.lines(slopes, shifts[-1], to_even):
            return None
        place = bisect_left(shifts, True, key=lambda shift: self.lines(slopes, shift, to_even) is not None)
        return self.lines(slopes, shifts[place], to_even) if place < len(shifts) else None


def may_have_line(layer: Threshold | Rescale, levels: int) -> bool:
    """Whether a layer with so many levels is worth a search."""
    source = layer.inputs[0].datatype
    if source.bipolar or layer.output.datatype.bipolar or source.bits > _MOST_INPUT_BITS:
        return False
    return 1 < levels <= MOST_LEVELS and layer.classes.count * layer.output.channels * levels <= _MOST_STEPS


def line_through(layer: Threshold | Rescale, stairs: Stairs) -> Rescale | None:
    """A layer that gives the same for every input within reach. None if no line does."""
    firsts, falling, (least_input, most_input), low, high = stairs
    lowest = np.where(falling, -most_input, least_input)[:, None]
    highest = np.where(falling, -least_input, most_input)[:, None]
    levels = low.min() + 1 + np.arange(firsts.shape[-1])
    firsts = np.clip(firsts, lowest, highest + 1).astype(np.int64)
    unclipped = (levels > low[:, None]) & (levels <= high[:, None])
    bounds = _Bounds(levels, firsts, unclipped & (firsts <= highest), unclipped & (firsts > lowest))
    slopes = bounds.least_slopes()

    largest_product = (MOST_LEVELS + _MULTIPLIERS_TRIED) << layer.inputs[0].datatype.bits
    room = _SAFE_BITS - max(largest_product, int(np.abs(levels).max())).bit_length()
    for rounding, to_even in (("FLOOR", False), ("ROUND", True)):
        if lines := bounds.shortest_lines(slopes, range(int(to_even), room), to_even):
            half = 1 << (lines.shift - 1) if to_even else 0  # the bounds are on the sum with it
            return Rescale(
                inputs=layer.inputs,
                output=layer.output,
                origin=layer.origin,
                multipliers=np.where(falling, -lines.multipliers, lines.multipliers),
                offsets=lines.offsets - half,
                shift=lines.shift,
                rounding=rounding,
                low=low,
                high=high,
                classes=layer.classes,
            )
    return None


def shortest_line(layer: Rescale) -> Rescale | None:
    """The front end keeps a slope as finely as a float32 does. Most of those bits decide no result."""
    least = int(layer.low.min())
    most = int(layer.high.max())
    if layer.shift == 0 or not may_have_line(layer, levels=most - least + 1):
        return None
    exact = layer.exact_type() if max(-least, most).bit_length() + layer.shift < _SAFE_BITS else object
    sums: np.ndarray = np.array([_least_sum(layer, level) for level in range(least + 1, most + 1)], exact)
    lacking = sums - layer.offsets.astype(exact)[..., None]
    sizes = np.abs(layer.multipliers.astype(exact))[:, None]
    firsts = np.where(sizes > 0, -(-lacking // np.maximum(sizes, 1)), np.where(lacking > 0, _FAR, -_FAR))
    source = layer.inputs[0].datatype
    return line_through(layer, Stairs(firsts, layer.multipliers < 0, (source.low, source.high), layer.low, layer.high))


def _least_sum(layer: Rescale, level: int) -> int:
    """That is rounded to `level`. It has the floor below that, with the least fraction that is rounded up."""
    floor = level - 1
    half = 1 << (layer.shift - 1)
    for fraction in (1, half, half + 1):
        facts = floor < 0, floor % 2 == 1, fraction >= half, fraction % half > 0
        if fraction < 2 * half and rounds_up(layer.rounding, *map(np.asarray, facts)):
            return (floor << layer.shift) + fraction
    return level << layer.shift
