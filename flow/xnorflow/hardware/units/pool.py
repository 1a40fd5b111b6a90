"""Pooling over tiles, with the partial results in delay lines: `xf_pool`.

There is a stage for each axis. The first combines neighbouring pixels of a row. The second combines that result with
the one from the row above, which a delay line of one row of tiles brings back at the right step.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from xnorflow.hardware.blocks.choices import fixed_choice
from xnorflow.hardware.blocks.clocking import enable_loads, repeater_cost, runs_ahead
from xnorflow.hardware.blocks.maps.scan import Scan, grid_steps, scan_variants
from xnorflow.hardware.blocks.maps.sequencer import Loop, Sequencer, lane_words, loops_cost, words_cost
from xnorflow.hardware.blocks.select import kinds
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.schedule import Steps
from xnorflow.hardware.stream import Stream, useful_lanes
from xnorflow.hardware.unit import INT_BITS, Bits, Hls, Rtl, Unit
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.network.layers.pool import Pool
from xnorflow.target.cost import Cost

_WIDTHS = 8  # how many of the narrowest are offered, besides those that divide the channels
_MOST_STAGES = 3  # a map has no more axes

# Fitted to Yosys's cells. Check them with `python -m benchmarks.cost_model pool`.
_HANDSHAKE = Cost(lut=5)
_STAGE_CONTROL = Cost(lut=4, ff=3)
_BITS_COMPARED_FOR_FREE = 2  # in the LUTs that choose the larger
_MOST_BITS_IN_GATES = 5  # of a comparison, as in pool.sv
_BITS_IN_A_POSITION = 3  # of a longer comparison's chain


class PoolOffers(Offers[Pool]):
    folding_keys = ("pe", "memory", "queue")

    def within(self, cycles: int, fixed: Fixed) -> Iterator[Unit]:
        channels = self.layer.output.channels
        if "pe" in fixed:
            (lanes,) = fixed_choice(self.layer, fixed, "pe", range(1, channels + 1))
            units = [PoolUnit(self.device, self.layer, lanes)]
        else:
            units = [unit for unit in self._plain if unit.steps <= cycles]
            units = units[:_WIDTHS] + [unit for unit in units[_WIDTHS:] if channels % unit.lanes == 0]
        return scan_variants(units, cycles, fixed)

    @cached_property
    def _plain(self) -> list[PoolUnit]:
        return [PoolUnit(self.device, self.layer, lanes) for lanes in useful_lanes(self.layer.output.channels)]


def _tile_ends(size: int, tile: int, tiles: int) -> Steps:
    if tiles * tile <= size:
        return Steps.every(tile, tile - 1, tiles)
    if tiles == 1:
        return Steps(np.array([size - 1]))
    return Steps.every(tile, tile - 1, tiles - 1).followed_by(size - 1)


class PoolUnit(Scan):
    kind = "pool"
    layer: Pool

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return (Stream.of(self.layer.output, self.lanes),)

    @property
    def folding(self) -> dict[str, int | str]:
        return {"pe": self.lanes} | super().folding

    @property
    def line_width(self) -> int:
        return self.outputs[0].bits

    @cached_property
    def steps(self) -> int:
        return self.inputs[0].beats

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        """Of the input's axes, from the innermost."""
        return self.layer.inputs[0].shape[-2::-1]

    @cached_property
    def _tile_ends(self) -> list[Steps]:
        """For each axis from the innermost, the positions that end a tile."""
        axes = zip(self._sizes, self.layer.tile[::-1], self.layer.output.shape[-2::-1])
        return [_tile_ends(size, tile, tiles) for size, tile, tiles in axes]

    @cached_property
    def stages(self) -> list[int]:
        """The axes, counted from the innermost, on which there is something to do."""
        return [axis for axis, size in enumerate(self._sizes) if len(self._tile_ends[axis]) < size] or [0]

    @property
    def pipeline(self) -> int:
        return len(self.stages)

    @cached_property
    def lines(self) -> list[int]:
        """A stage holds a partial result for each tile of the axes inside its own."""
        tiles = self.layer.output.shape[-2::-1]
        return [self.inputs[0].beats_per_vector * math.prod(tiles[:axis]) for axis in self.stages]

    @cached_property
    def makes(self) -> Steps:
        words = self.inputs[0].beats_per_vector
        return grid_steps([words, *self._sizes], [Steps.each(words), *self._tile_ends])

    @property
    def _sums(self) -> bool:
        return self.layer.operation == "sum"

    @property
    def _loops(self) -> list[Loop]:
        axes = map(Loop, self._sizes, self.layer.tile[::-1])
        return [Loop(self.inputs[0].beats_per_vector), *axes]

    @cached_property
    def cost(self) -> Cost:
        width = self.outputs[0].bits
        cost = self.results.cost(self.device) + _HANDSHAKE
        if self.steps == self.outputs[0].beats:  # every tile is one pixel, which only passes a register
            return cost + Cost(ff=width + 1)
        cost += loops_cost(self.device, self._loops, marks=0) + words_cost(self._falling_words)
        if runs_ahead(self.device):
            cost += Cost(ff=2 * len(self.stages))
        stage = _STAGE_CONTROL + Cost(lut=width, ff=width) + self._merging_cost * self.lanes
        stage += repeater_cost(ceil_div(width, enable_loads(self.device)))
        return cost + stage * len(self.lines) + self.lines_cost

    @property
    def _merging_cost(self) -> Cost:
        """Of one lane, besides a LUT for each bit."""
        bits = self.layer.output.datatype.bits
        chain = self.device.family.slice.chain
        if self._sums:
            return chain(bits)
        comparator = Cost(lut=max(0, bits - _BITS_COMPARED_FOR_FREE))
        return comparator if bits <= _MOST_BITS_IN_GATES else comparator + chain(ceil_div(bits, _BITS_IN_A_POSITION))

    @property
    def longest_stage(self) -> float:
        """A result is merged in one cycle, since the very next beat may need it."""
        bits = self.layer.output.datatype.bits
        delays = self.device.family.delays
        if self._sums:
            merging = delays.registers + delays.chain(bits)
        elif bits > _MOST_BITS_IN_GATES:
            comparing = delays.chain(ceil_div(bits, _BITS_IN_A_POSITION))
            merging = comparing + delays.spread(bits) + self.device.time_of_levels(1)
        else:
            merging = 0
        return max(super().longest_stage, merging)

    def _sequencer(self) -> Sequencer:
        """Its fields say for each stage whether a tile opens, and then for each whether one closes."""
        tiles = self.layer.tile[::-1]
        sequencer = Sequencer(self._loops)
        for stage, axis in enumerate(self.stages):
            loop = 1 + axis
            closes = self.layer.closing[axis]
            opens = np.arange(len(closes)) % tiles[axis] == 0
            sequencer.add(stage, 1, {loop: opens})
            sequencer.add(len(self.stages) + stage, 1, {loop: closes})
        return sequencer

    @property
    def _falling(self) -> np.ndarray:
        """For each lane of each beat, whether it takes the least value rather than the largest."""
        channels = np.arange(self.inputs[0].beats_per_vector * self.lanes)
        return np.isin(channels, self.layer.falling).astype(np.uint8)

    @property
    def _falling_words(self) -> list[int]:
        return lane_words(self._falling, self.lanes, 1) if self.layer.falling else []

    def rtl(self, name: str) -> Rtl:
        source = self.inputs[0].datatype
        result = self.outputs[0].datatype
        stages = len(self.stages)
        flags = [1] * (2 * stages)
        sequencer = self._sequencer()
        sequencer.add_words(len(flags), self._falling_words)
        parameters: dict[str, int | Bits] = {
            "LANES": self.lanes,
            "IN_BITS": source.bits,
            "OUT_BITS": result.bits,
            "IN_KIND": kinds(source),
            "OUT_KIND": kinds(result),
            "SUM": int(self._sums),
            "STAGES": stages,
            "LENGTHS": Bits.packing(self.lines, INT_BITS),
            **self.line_parameters(self.lines),
            **self.clock_parameters,
        }
        return Rtl("xf_pool", parameters | sequencer.parameters([*flags, self.lanes]))

    def hls(self) -> Hls:
        constants, tables = self._sequencer().hls()
        constants |= {"SUM": int(self._sums), "STAGES": len(self.lines), "ULTRA_LENGTH": self.ultra_length}
        constants["CHANNELS"] = self.lanes
        for stage, length in itertools.zip_longest(range(_MOST_STAGES), self.lines, fillvalue=1):
            constants[f"LENGTH_{stage}"] = length
        return Hls("pool", constants, tables | {"falling": self._falling.reshape(-1, self.lanes)})
