"""Which words go to which taps of a `dealt` window, and how long they wait there. rtl/dealt_window.sv has the idea.

A step makes one beat of windows. Each axis of the map is `stride` times as long as that of the windows, so the same
number of words comes for each step: its share. The words of a pixel count as the innermost axis, with a kernel of one.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.schedule import Steps
from xnorflow.network.layers.window import Window

STORE_DELAY = 2  # cycles from taking a word until a window that needs it is offered


class Axis(NamedTuple):
    size: int  # of the map
    windows: int
    stride: int
    offsets: tuple[int, ...]  # of the kernel's terms: window n reads the positions n * stride + offset

    @property
    def can_be_dealt(self) -> bool:
        """A window also waits for the end of each axis, so that no word is left over after the last."""
        return self.size == self.windows * self.stride and self.offsets[-1] >= self.stride - 1

    @property
    def reach(self) -> int:
        """In windows: beyond so many from either end, all are alike."""
        return ceil_div(max(map(abs, self.offsets)) + 1, self.stride)

    @property
    def newest(self) -> np.ndarray:
        """The last position that each window reads."""
        return np.minimum(np.arange(self.windows) * self.stride + self.offsets[-1], self.size - 1)

    def windows_within(self, offset: int) -> range:
        """Those in which this term is no padding."""
        return range(
            max(0, ceil_div(-offset, self.stride)), min(self.windows, ceil_div(self.size - offset, self.stride))
        )

    def positions(self, offset: int) -> range:
        """Those that this term reads."""
        own = self.windows_within(offset)
        return range(own.start * self.stride + offset, own.stop * self.stride + offset, self.stride)

    def covers(self, offset: int, other: int) -> bool:
        """Whether the first term reads every position that the second does."""
        own = self.positions(offset)
        wanted = self.positions(other)
        return wanted[0] in own and wanted[-1] in own


class Source(NamedTuple):
    """Where a tap gets its words: from a queue if it is its own `leader`, and otherwise `behind` steps after that."""

    leader: int
    behind: int = 0


def axes_of(layer: Window, words: int) -> tuple[Axis, ...]:
    """From the innermost."""
    axes = [Axis(size=words, windows=words, stride=1, offsets=(0,))]
    for axis in reversed(range(len(layer.kernel))):
        terms = range(layer.kernel[axis])
        offsets = tuple(term * layer.dilation[axis] - layer.padding.before[axis] for term in terms)
        axes.append(Axis(layer.inputs[0].shape[axis], layer.output.shape[axis], layer.stride[axis], offsets))
    return tuple(axes)


@dataclass(frozen=True, eq=False)
class Deal:
    axes: tuple[Axis, ...]
    wanted: tuple[bool, ...]  # for each tap, whether anything reads it

    @cached_property
    def share(self) -> int:
        return math.prod(axis.stride for axis in self.axes)

    @cached_property
    def steps(self) -> int:
        return math.prod(axis.windows for axis in self.axes)

    @cached_property
    def taps(self) -> list[tuple[int, ...]]:
        """The offsets of each, from the innermost axis."""
        return [offsets[::-1] for offsets in itertools.product(*(axis.offsets for axis in self.axes[::-1]))]

    @cached_property
    def _pitches(self) -> list[int]:
        """The steps from one window to the next, along each axis."""
        return [math.prod(axis.windows for axis in self.axes[:number]) for number in range(len(self.axes))]

    @property
    def lead(self) -> int:
        """About how many steps pass while the words of the first window come."""
        return sum(axis.offsets[-1] // axis.stride * pitch for axis, pitch in zip(self.axes, self._pitches))

    @cached_property
    def sources(self) -> dict[int, Source]:
        """Of the taps that ever show a word. From the newest, each follows the nearest that it can."""
        sources: dict[int, Source] = {}
        queue_of: dict[int, int] = {}  # at the head of each tap's lines
        for tap in reversed(range(len(self.taps))):
            is_in_the_map = all(axis.positions(offset) for axis, offset in zip(self.axes, self.taps[tap]))
            if not (self.wanted[tap] and is_in_the_map):
                continue
            ways = [
                Source(leader, self._steps_between(leader, tap))
                for leader, queue in queue_of.items()
                if self._covers(queue, tap)
            ]
            ways = [way for way in ways if way.behind > 0]
            sources[tap] = min(ways, key=lambda way: way.behind, default=Source(tap))
            queue_of[tap] = queue_of.get(sources[tap].leader, tap)
        return sources

    @cached_property
    def queued(self) -> list[int]:
        """The taps that have a queue."""
        return [tap for tap, source in self.sources.items() if source.leader == tap]

    def _covers(self, tap: int, other: int) -> bool:
        return all(map(Axis.covers, self.axes, self.taps[tap], self.taps[other]))

    def _steps_between(self, tap: int, later: int) -> int:
        """From when one tap shows a word until another does."""
        along = zip(self.axes, self._pitches, self.taps[tap], self.taps[later])
        return sum((offset - other) // axis.stride * pitch for axis, pitch, offset, other in along)

    @cached_property
    def needs(self) -> Steps:
        """For each word, the first step that waits for it."""
        outer = self.axes[-1]
        short = self._shortened(2 * outer.reach + 1)
        listed = np.searchsorted(short._last_words, np.arange(short.steps * self.share))
        pitch = self._pitches[-1]
        repeats = outer.windows - short.axes[-1].windows
        if not repeats:
            return Steps(listed)
        beats = pitch * self.share
        return Steps(listed, at=(outer.reach + 1) * beats, beats=beats, pitch=pitch, repeats=repeats)

    @cached_property
    def fewest_credits(self) -> int:
        """With which a word can come in every cycle. Two frames show how the end of one holds up the next."""
        short = self._shortened(2 * self.axes[-1].reach + 1)
        steps = np.arange(2 * short.steps)
        ready = np.append(short._last_words, short._last_words + short.steps * self.share) + STORE_DELAY
        times = np.maximum.accumulate(ready - steps) + steps
        return int((ceil_div(times + 1, self.share) - steps).max())

    def most_waiting(self, credits: int) -> dict[int, int]:
        """For each queue, the most words that it can hold: when the writer has used every credit."""
        short = self._shortened(2 * self.axes[-1].reach + ceil_div(credits, self._pitches[-1]) + 2)
        steps = np.arange(short.steps)
        frames, words = np.divmod((steps + credits) * self.share, short.steps * self.share)
        most = {}
        for tap in self.queued:
            pushed = _running_count(short.dealt_to(tap))
            popped = _running_count(short.shown_by(tap))
            most[tap] = int((frames * pushed[-1] + pushed[words] - popped[steps]).max())
        return most

    def dealt_to(self, tap: int) -> list[np.ndarray]:
        """For each axis, whether the tap shows each position."""
        return [_mask(axis.size, axis.positions(offset)) for axis, offset in zip(self.axes, self.taps[tap])]

    def shown_by(self, tap: int) -> list[np.ndarray]:
        """For each axis, whether the tap is in the map in each window."""
        return [_mask(axis.windows, axis.windows_within(offset)) for axis, offset in zip(self.axes, self.taps[tap])]

    @cached_property
    def _last_words(self) -> np.ndarray:
        """For each step, the last word that it or an earlier one reads."""
        words = np.zeros(1, np.int64)
        for axis in self.axes[::-1]:
            words = (words[:, None] * axis.size + axis.newest).ravel()
        return np.maximum.accumulate(words)

    def _shortened(self, count: int) -> Deal:
        """With at most so many windows along the outermost axis, whose middle only repeats."""
        *inner, outer = self.axes
        if outer.windows <= count:
            return self
        return Deal((*inner, outer._replace(size=count * outer.stride, windows=count)), self.wanted)


def _mask(length: int, chosen: range) -> np.ndarray:
    mask = np.zeros(length, bool)
    mask[chosen.start : max(0, chosen.stop) : chosen.step] = True
    return mask


def _running_count(masks: list[np.ndarray]) -> np.ndarray:
    """For each place of a grid and for its end, how many places before it are in the mask of every axis."""
    return np.append(0, np.cumsum(reduce(np.logical_and.outer, masks[::-1])))
