"""Constants that depend on the channel and on the class of a pixel, and how lanes find them in a memory."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.rom import pack_rows
from xnorflow.hardware.integers import address_bits, all_ones, ceil_div

CONSTANTS = 2  # the sources 0 and 1 are those bits themselves; the stored columns follow
_WORD_BITS = 32  # in C++


class Columns(NamedTuple):
    """How a table of bits is stored without its constant and its repeated columns.

    If four columns are a, all ones, b and a again, then `kept` is [0, 2], and `sources` is [2, 1, 3, 2].
    """

    kept: list[int]
    sources: list[int]  # for every column

    @staticmethod
    def of(bits: np.ndarray) -> Columns:
        """From the bits [row, column]."""
        constants = np.repeat(np.arange(CONSTANTS, dtype=np.uint8)[:, None], len(bits), axis=1)
        source_of = {column.tobytes(): value for value, column in enumerate(np.packbits(constants, axis=1))}
        columns = Columns(kept=[], sources=[])
        for number, column in enumerate(np.packbits(bits.T, axis=1)):
            key = column.tobytes()
            if key not in source_of:
                source_of[key] = len(source_of)
                columns.kept.append(number)
            columns.sources.append(source_of[key])
        return columns

    def side_by_side(self, lanes: int) -> Columns:
        """Of that many tables that are each stored like this one."""
        columns = Columns(kept=[], sources=[])
        for _ in range(lanes):
            first_column = len(columns.sources)
            stored_before = len(columns.kept)
            columns.kept.extend(first_column + column for column in self.kept)
            columns.sources.extend(source if source < CONSTANTS else source + stored_before for source in self.sources)
        return columns


class Table:
    """Integers of `bits` each, by [class, channel, entry]. An axis along which nothing changes costs no address."""

    loaded = False  # by the driver, so that its numbers cannot go into logic

    def __init__(self, values: np.ndarray, bits: int) -> None:
        if (values == values[:1]).all():
            values = values[:1]
        if (values == values[:, :1]).all():
            values = values[:, :1]
        self.values = values
        self.classes, self.channels, self.entries = values.shape
        self.bits = bits

    @cached_property
    def columns(self) -> Columns:
        """Of all the numbers, so it holds in every lane."""
        return Columns.of(pack_rows(self.values.ravel(), self.bits))

    def beats(self, lanes: int) -> int:
        return ceil_div(self.channels, lanes)

    def beat_bits(self, lanes: int) -> int:
        return address_bits(self.beats(lanes))

    def depth(self, lanes: int) -> int:
        """An address is the class, the beat and the entry, side by side. So only the last class has no spare beats."""
        beats_before_last_class = (self.classes - 1) << self.beat_bits(lanes)
        return (beats_before_last_class + self.beats(lanes)) * self.entries

    def rows(self, lanes: int) -> np.ndarray:
        """The numbers by [address, lane]."""
        by_beat = self._by_beat(1 << self.beat_bits(lanes), lanes)
        return by_beat.transpose(0, 1, 3, 2).reshape(-1, lanes)[: self.depth(lanes)]

    def hls(self, lanes: int) -> np.ndarray:
        """The numbers by [class, beat, lane, entry, word], in two's complement, the lowest 32 bits first."""
        values = self._by_beat(self.beats(lanes), lanes)
        if self.bits <= _WORD_BITS:
            lowest = -(1 << (self.bits - 1))
            return values[..., None].astype(np.min_scalar_type(lowest))
        wide = values.astype(object)
        words = [(wide >> low) & all_ones(_WORD_BITS) for low in range(0, self.bits, _WORD_BITS)]
        return np.stack(words, axis=-1).astype(np.uint32)

    def _by_beat(self, beats: int, lanes: int) -> np.ndarray:
        """The numbers by [class, beat, lane, entry]. Spare places repeat the last channel."""
        channels = np.minimum(np.arange(beats * lanes), self.channels - 1)
        return self.values[:, channels].reshape(self.classes, beats, lanes, self.entries)
