"""A `rescale` as a table in each lane, for channels whose results change over only a few inputs.

A channel that is clipped up to the input 37 and again from 61 on has a *ramp* of 25 inputs. The input is first clipped
to that. Its five lowest bits then tell the 25 apart, so they address a table of 32 rows, with no subtraction. Each lane
has one channel, and a table that is only as long as that channel needs. One whose result never changes has nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.choices import QUEUES
from xnorflow.hardware.blocks.lanes.bus import Bus
from xnorflow.hardware.blocks.lanes.datapath import Datapath
from xnorflow.hardware.blocks.lanes.pointwise import PointwiseUnit, input_buses
from xnorflow.hardware.blocks.lanes.search import Search, tests_of
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.integers import all_ones
from xnorflow.hardware.unit import Hls, Unit
from xnorflow.network.layers.rescale import Rescale
from xnorflow.network.tensor import ONE_CLASS
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

LONGEST_RAMP = 1024  # inputs; a longer table takes more LUTs than any multiplier
_MOST_INPUT_BITS = 48
_CYCLES = 3  # to compare, clip and look up


class Ramps(NamedTuple):
    layer: Rescale
    first: np.ndarray  # [channel]: every lower input gives the same as this one
    last: np.ndarray  # and every higher one as this

    @staticmethod
    def of(layer: Rescale) -> Ramps | None:
        """None if a ramp is too long, or depends on the pixel."""
        source = layer.inputs[0].datatype
        if source.bipolar or source.bits > _MOST_INPUT_BITS or layer.classes.count > 1:
            return None
        at_bottom, at_top = (_results(layer, np.full(layer.output.channels, end)) for end in (source.low, source.high))
        last = _lowest_input(layer, lambda results: results == at_top)
        first = np.minimum(last, _lowest_input(layer, lambda results: results != at_bottom) - 1)
        return Ramps(layer, first, last) if (last - first).max() < LONGEST_RAMP else None

    def levels(self, index_bits: int) -> np.ndarray:
        """[channel, entry]: the results by the lowest bits of an input on the ramp. Spare entries have the last."""
        inputs = self.first + (np.arange(1 << index_bits)[:, None] - self.first) % (1 << index_bits)
        return _results(self.layer, np.minimum(inputs, self.last)).T

    @property
    def index_bits(self) -> list[int]:
        return [int(length).bit_length() for length in self.last - self.first]

    def units(self, device: Device) -> dict[str, Unit]:
        """With each kind of queue."""
        layer = self.layer
        path = Datapath(device, layer.output.channels, memory="lut")
        (value,) = input_buses(layer)
        index_bits = self.index_bits
        codes = {bits: layer.output.datatype.encode(self.levels(bits)) for bits in set(index_bits)}

        def lane(own: Datapath, channel: int) -> Bus:
            table = Table(codes[index_bits[channel]][None, None, channel], layer.output.datatype.bits)
            if table.entries == 1:
                return own.look_up(table, _CYCLES)
            number = own.wired(value.of(channel), value.bits, value.time)._replace(signed=value.signed)
            index = self._clipped(own, number, channel, index_bits[channel])
            return own.look_up(table, _CYCLES, [index])

        result = path.lane_by_lane(lane)
        return {
            queue: RampUnit(device, layer, layer.classes, path, result, {"products": "table", "queue": queue}, self)
            for queue in QUEUES
        }

    def _clipped(self, path: Datapath, number: Bus, channel: int, bits: int) -> Bus:
        """Its lowest bits. An end of the ramp that is also the type's needs no comparison."""
        source = self.layer.inputs[0].datatype
        first = int(self.first[channel])
        last = int(self.last[channel])

        def reaches(step: int) -> str:
            test = tests_of(np.full((1, 1, 1), step), source)
            return Search.binary(test, source, codes=np.arange(2)[None, None], bits=1).build(path, number).name

        low_bits = path.at(path.field(number, low=0, bits=bits), number.time + 1)
        index = low_bits.name
        if first > source.low:
            index = f"{reaches(first)} ? {index} : {bits}'d{first & all_ones(bits)}"
        if last < source.high:
            index = f"{reaches(last)} ? {bits}'d{last & all_ones(bits)} : {index}"
        if index != low_bits.name:
            path.cost += Cost(lut=bits)
        return path.wired(index, bits, low_bits.time)


@dataclass(frozen=True, eq=False)
class RampUnit(PointwiseUnit):
    kind = "ramp"
    ramps: Ramps

    def hls(self) -> Hls:
        ramps = self.ramps
        index_bits = max(1, *ramps.index_bits)
        end_bits = self.inputs[0].datatype.bits + 1
        return self._hls(
            {"INDEX_BITS": index_bits},
            first=Table(ramps.first[None, :, None], end_bits),
            last=Table(ramps.last[None, :, None], end_bits),
            levels=Table(ramps.levels(index_bits)[None], self.outputs[0].datatype.bits + 1),
        )


def _results(layer: Rescale, inputs: np.ndarray) -> np.ndarray:
    """Of inputs [..., channel], for a layer with one class of pixels."""
    return layer.replace(classes=ONE_CLASS).run(inputs)


def _lowest_input(layer: Rescale, holds: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """In each channel, the lowest input of whose result that holds, or one past the highest. It holds from there on."""
    source = layer.inputs[0].datatype
    low = np.full(layer.output.channels, source.low)
    high = np.full(layer.output.channels, source.high + 1)
    while (low < high).any():
        middle = np.minimum((low + high) // 2, source.high)
        found = holds(_results(layer, middle))
        high = np.where(found, middle, high)
        low = np.where(found, low, middle + 1)
    return high
