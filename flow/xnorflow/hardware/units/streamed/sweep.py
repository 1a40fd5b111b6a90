"""The order in which a held map is read: the Python side of `xf_sweep`.

The loops are those of a convolution turned inside out. From the innermost:

    for each output position, on each axis      a sweep, with one word of weights
      for each word of a pixel's channels
        for each tap, on each axis              after the last, PE channels are finished at every pixel
          for each pass over a group's outputs
            for each group

A layer without a window has one axis, with one tap.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.clocking import enable_loads, runs_ahead
from xnorflow.hardware.blocks.counters import step_counter_cost
from xnorflow.hardware.blocks.maps.sequencer import Loop, Sequencer, lane_words, loops_cost, words_cost
from xnorflow.hardware.blocks.ram import Ram, cheaper_ram
from xnorflow.hardware.integers import port_bits
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Bits
from xnorflow.network.layers.streamed import Streamed
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

JUMP, PADDED, OPENS_SWEEP, OPENS_SUMS, CLOSES_SUMS, ENDS_FRAME, FILL = range(7)  # the control word's fields

# Fitted to Yosys's cells. tests/streaming/test_build.py compares a core.
_LUTS_PER_MOVING_LOOP = 4  # for its rules
_MARKS_PER_PADDED_AXIS = 2
_HANDSHAKE = Cost(lut=6, ff=2)


class Axis(NamedTuple):
    size: int  # of the input
    outputs: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0  # of padding

    @property
    def outside(self) -> np.ndarray:
        """[tap, output position]: whether it reads the padding."""
        positions = self.stride * np.arange(self.outputs) + self.dilation * np.arange(self.taps)[:, None] - self.before
        return (positions < 0) | (positions >= self.size)


def axes_of(layer: Streamed) -> list[Axis]:
    """From the innermost."""
    window = layer.window
    if window is None:
        pixels = layer.product.output.pixels
        return [Axis(size=pixels, outputs=pixels)]
    sizes = window.inputs[0].shape[:-1]
    outputs = window.output.shape[:-1]
    return list(map(Axis, sizes, outputs, window.kernel, window.stride, window.dilation, window.padding.before))[::-1]


@dataclass(frozen=True, eq=False)
class Sweep:
    device: Device
    axes: Sequence[Axis]
    source: Stream  # a vector for each group of each pixel
    groups: int
    passes: int
    fill: Sequence[int]  # for each channel; none without padding

    @property
    def words(self) -> int:
        """In one group's channels."""
        return self.source.beats_per_vector

    @cached_property
    def sweeps(self) -> int:
        """For one pass."""
        return self.words * math.prod(axis.taps for axis in self.axes)

    @cached_property
    def memory(self) -> Ram:
        return cheaper_ram(self.device, self.source.beats, self.source.bits)

    @property
    def address_bits(self) -> int:
        return port_bits(self.source.beats)

    @property
    def _lengths(self) -> list[int]:
        """Of the loops."""
        outputs = [axis.outputs for axis in self.axes]
        taps = [axis.taps for axis in self.axes]
        return [*outputs, self.words, *taps, self.passes, self.groups]

    @property
    def _word_loop(self) -> int:
        return len(self.axes)

    @property
    def _group_loop(self) -> int:
        return len(self._lengths) - 1

    @property
    def _pitches(self) -> list[int]:
        """The words from one position of each axis to the next."""
        sizes = [axis.size for axis in self.axes]
        return [self.groups * self.words * math.prod(sizes[:number]) for number in range(len(sizes))]

    @property
    def _first_address(self) -> int:
        return -sum(axis.before * pitch for axis, pitch in zip(self.axes, self._pitches)) % (1 << self.address_bits)

    @cached_property
    def _fill(self) -> np.ndarray:
        """[word of a pixel, lane]. Spare lanes repeat the last channel, so that an even fill stays even."""
        by_group = np.resize(self.fill or 0, (self.groups, self.source.length))
        spare_lanes = self.words * self.source.lanes - self.source.length
        return np.pad(by_group, ((0, 0), (0, spare_lanes)), "edge").reshape(-1, self.source.lanes).astype(np.int64)

    @cached_property
    def _fill_words(self) -> list[int]:
        """Just one, if they are all alike."""
        fill = self._fill[:1] if len(set(self.fill)) <= 1 else self._fill
        datatype = self.source.datatype
        return lane_words(datatype.encode(fill.ravel()), self.source.lanes, datatype.bits)

    @cached_property
    def cost(self) -> Cost:
        loops = [Loop(length) for length in self._lengths]
        moving_loops = sum(loop.length > 1 for loop in loops)
        marks = moving_loops + _MARKS_PER_PADDED_AXIS * len(self.axes) * bool(self.fill)
        sequencer = loops_cost(self.device, loops, marks) + Cost(lut=_LUTS_PER_MOVING_LOOP * moving_loops)
        bits = self.address_bits
        if runs_ahead(self.device):
            sequencer += Cost(ff=bits + FILL)
        reads = Cost(lut=bits, ff=bits) + self.device.family.slice.chain(bits)
        writes = step_counter_cost(self.device, self.source.beats)
        cost = self.memory.cost + sequencer + reads + writes + _HANDSHAKE
        if self.fill:
            cost += Cost(lut=self.source.bits, ff=self.memory.latency) + words_cost(self._fill_words)
        return cost

    def _sequencer(self) -> Sequencer:
        lengths = self._lengths
        sequencer = Sequencer([*map(Loop, lengths)])
        self._add_jumps(sequencer)
        for number, axis in enumerate(self.axes):
            for tap, outside in enumerate(axis.outside):
                sequencer.add(PADDED, 1, {number: outside, self._word_loop + 1 + number: np.arange(axis.taps) == tap})

        def at(loops: range, position: int) -> dict[int, np.ndarray]:
            return {loop: np.arange(lengths[loop]) == position % lengths[loop] for loop in loops}

        over_inputs = range(self._word_loop, self._word_loop + 1 + len(self.axes))
        sequencer.add(OPENS_SWEEP, 1, at(range(self._word_loop), 0))
        sequencer.add(OPENS_SUMS, 1, at(over_inputs, 0))
        sequencer.add(CLOSES_SUMS, 1, at(over_inputs, -1))
        sequencer.add(ENDS_FRAME, 1, {}, ending=len(lengths))
        return sequencer

    def _add_jumps(self, sequencer: Sequencer) -> None:
        """When a loop moves on, the address makes that loop's move, and takes back all that the inner ones made."""
        strides = [axis.stride * pitch for axis, pitch in zip(self.axes, self._pitches)]
        dilations = [axis.dilation * pitch for axis, pitch in zip(self.axes, self._pitches)]
        moves = [*strides, 1, *dilations, 0, self.words]
        addresses = 1 << self.address_bits
        travelled = 0
        for loop, (length, move) in enumerate(zip(self._lengths, moves)):
            sequencer.add(JUMP, (move - travelled) % addresses, {loop: np.ones(length - 1)}, ending=loop)
            travelled += move * (length - 1)
        sequencer.add(JUMP, -travelled % addresses, {}, ending=len(moves))

    def _add_fill(self, sequencer: Sequencer) -> None:
        words = self._fill_words
        if len(words) == 1:
            sequencer.add(FILL, words[0], {})
            return
        for group in range(self.groups):
            own = words[group * self.words : (group + 1) * self.words]
            for word in dict.fromkeys(own):
                holds = np.array([other == word for other in own])
                sequencer.add(FILL, word, {self._word_loop: holds, self._group_loop: np.arange(self.groups) == group})

    def parameters(self) -> dict[str, int | Bits]:
        sequencer = self._sequencer()
        self._add_fill(sequencer)
        flags = [1] * (FILL - PADDED)
        return {
            "WIDTH": self.source.bits,
            "WORDS": self.source.beats,
            "BLOCK": int(self.memory.block),
            "BANK_BITS": self.memory.bank_bits,
            "LOADS": enable_loads(self.device),
            "FIRST": self._first_address,
            "AHEAD": int(runs_ahead(self.device)),
            **sequencer.parameters([self.address_bits, *flags, self.source.bits]),
        }

    def hls(self) -> tuple[dict[str, int], dict[str, np.ndarray]]:
        constants, tables = self._sequencer().hls()
        constants |= {
            "SWEEPS": self.sweeps,
            "FIRST": self._first_address,
            "ADDRESS_MASK": (1 << self.address_bits) - 1,
            "WORD_LOOP": self._word_loop,
            "GROUP_LOOP": self._group_loop,
        }
        return constants, tables | {"fill": self._fill}
