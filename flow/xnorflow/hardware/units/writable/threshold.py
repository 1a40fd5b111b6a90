"""A step function whose tests are loaded, as a binary search.

A monotonic layer has a test for each code of its output but the lowest, and the search's results are that code. A bit
in each test turns it round, so a channel may rise in one model and fall in the next. Any other layer has a test for
each of its steps, and looks its levels up in one more loaded table.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from xnorflow.hardware.blocks.lanes.loaded import LoadedPath, LoadedTable, LoadedUnit
from xnorflow.hardware.blocks.lanes.pointwise import input_buses
from xnorflow.hardware.blocks.lanes.search import Search, tests_of
from xnorflow.hardware.integers import all_ones
from xnorflow.hardware.unit import Hls, Unit
from xnorflow.hardware.units.threshold import ThresholdOffers, crossings
from xnorflow.network.datatype import BINARY, DataType
from xnorflow.network.layers.threshold import Threshold


class WritableThresholdOffers(ThresholdOffers):
    @cached_property
    def _search(self) -> Search:
        return _counting(self.layer) if self.layer.monotonic else _looking_up(self.layer)

    def _build(self, pe: int, memory: str) -> dict[str, Unit]:
        layer = self.layer
        (value,) = input_buses(layer)
        path = LoadedPath(self.device, pe, memory)
        result = self._search.build(path, value)
        return {**WritableThresholdUnit.with_each_queue(layer, layer.classes, path, result, tables=memory)}


class WritableThresholdUnit(LoadedUnit):
    kind = "threshold"
    layer: Threshold

    def hls(self) -> Hls:
        return self._loaded_call("loaded_threshold", {"LEVELS": int(not self.layer.monotonic)})


def _counting(layer: Threshold) -> Search:
    target = layer.output.datatype
    edges, levels = layer.pieces
    falling = levels[..., -1:] < levels[..., :1]
    wanted = np.sort(target.decode(np.arange(1 << target.bits)))
    return _search(layer, crossings(edges, levels, wanted, falling), falling, target.encode(wanted))


def _looking_up(layer: Threshold) -> Search:
    target = layer.output.datatype
    edges, levels = layer.pieces
    count = all_ones(max(1, layer.steps.shape[-1].bit_length()))
    steps = edges[..., np.minimum(np.arange(1, count + 1), levels.shape[-1])]  # the last edge is never reached
    codes = target.encode(levels[..., np.minimum(np.arange(count + 1), levels.shape[-1] - 1)])
    return _search(layer, steps, False, np.arange(count + 1))._replace(levels=LoadedTable(codes, target.bits))


def _search(layer: Threshold, steps: np.ndarray, falling: np.ndarray | bool, codes: np.ndarray) -> Search:
    """`codes` are what it gives for each number of tests that pass, and need no table."""
    source: DataType = layer.inputs[0].datatype
    if source.bipolar:  # its bit is compared: -1 is 0, and +1 is 1
        source = BINARY
        steps = steps // 2 + 1
    search = Search.binary(tests_of(steps, source, falling), source, codes[None, None], steps.shape[-1].bit_length())
    assert search.levels is None
    rows = steps.shape[:-1]
    probes = [LoadedTable(np.broadcast_to(probe.values, (*rows, probe.entries)), probe.bits) for probe in search.probes]
    return Search(tuple(probes), None)
