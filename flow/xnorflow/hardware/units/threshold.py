"""A step function, as a table or a search in a pipeline of lanes.

A layer gives each channel's `edges`, and the `levels` between them. A ladder is the same in the terms of a search: some
tests, and the level for each number of them that pass.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from xnorflow.hardware.blocks.choices import MEMORIES, fixed_choice, lane_choices, quick_enough
from xnorflow.hardware.blocks.lanes.datapath import Datapath
from xnorflow.hardware.blocks.lanes.pointwise import PointwiseUnit, input_buses
from xnorflow.hardware.blocks.lanes.search import Search, tests_of
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.unit import Hls, Unit
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.network.layers.threshold import Threshold
from xnorflow.target.device import Device

_FEW_STEPS = 3  # beyond these, a search is always cheaper than a comparison with each
_MOST_GROWTH = 8  # a simpler circuit is worth trying if its tables are at most this many times as long


class _Ladder(NamedTuple):
    tests: np.ndarray  # [class, channel, test]
    levels: np.ndarray  # [class, channel, tests that pass]


class ThresholdOffers(Offers[Threshold]):
    folding_keys: ClassVar[tuple[str, ...]] = ("pe", "tables", "queue")

    def __init__(self, layer: Threshold, device: Device) -> None:
        super().__init__(layer, device)
        self._units = cache(self._build)

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        memory, *alternatives = fixed_choice(self.layer, fixed, "tables", ("auto", *MEMORIES))
        ways = []
        for pe in lane_choices(self.layer, cycles, fixed):
            way = self._units(pe, memory)
            ways.append(way)
            if alternatives and way["deep"].cost.bram18:  # for a design that is short of block RAM
                ways.append(self._units(pe, "lut"))
        return quick_enough(self.layer, cycles, fixed, ways)

    def _build(self, pe: int, memory: str) -> Mapping[str, Unit]:
        (value,) = input_buses(self.layer)
        results = {}
        for search in self._searches:
            path = Datapath(self.device, pe, memory)
            results[path] = search.build(path, value)
        path = min(results, key=lambda path: self.device.in_luts(path.cost))
        return ThresholdUnit.with_each_queue(self.layer, self.layer.classes, path, results[path], tables=memory)

    @cached_property
    def _searches(self) -> list[Search]:
        """The ways to find the level, of which each number of lanes takes its cheapest."""
        source = self.layer.inputs[0].datatype
        target = self.layer.output.datatype
        edges, levels = self.layer.pieces
        pieces = levels.shape[-1]

        def looking_up(codes: int) -> Search:
            values = source.decode(np.arange(codes))
            return Search.looking_up(target.encode(_levels_at(values, edges, levels)), target.bits)

        if pieces == 1:  # the input makes no difference
            return [looking_up(1)]
        searches = []
        if 1 << source.bits <= _MOST_GROWTH * pieces:
            searches.append(looking_up(1 << source.bits))
        if source.bipolar:
            return searches
        for ladder in self._ladders():
            codes = target.encode(ladder.levels)
            if 1 < ladder.tests.shape[-1] <= _FEW_STEPS:
                searches.append(Search.direct(ladder.tests, source, codes, target.bits))
            searches.append(Search.binary(ladder.tests, source, codes, target.bits))
        return searches

    def _ladders(self) -> list[_Ladder]:
        source = self.layer.inputs[0].datatype
        target = self.layer.output.datatype
        edges, levels = self.layer.pieces
        pieces = levels.shape[-1]
        own = _Ladder(tests_of(edges[..., 1:-1], source), levels)

        falling = levels[..., -1:] < levels[..., :1]
        rises = np.diff(levels)
        monotonic = (np.where(falling, -rises, rises) >= 0).all()
        if not monotonic:
            return [own]

        # Monotonic channels can all test for the same levels: those in use, or every code, which needs no table.
        used = np.unique(levels)
        common_levels = [used]
        codes = 1 << target.bits
        if len(used) < codes <= _MOST_GROWTH * pieces and not target.bipolar:
            lowest = -codes // 2 if target.signed else 0
            common_levels.append(lowest + np.arange(codes))
        ladders = [
            _Ladder(tests_of(crossings(edges, levels, wanted, falling), source, falling), wanted[None, None])
            for wanted in common_levels
            if 1 < len(wanted) <= _MOST_GROWTH * pieces
        ]
        own_is_no_shorter = 1 < len(used) <= pieces
        return ladders if own_is_no_shorter else [*ladders, own]


class ThresholdUnit(PointwiseUnit):
    kind = "threshold"
    layer: Threshold

    def hls(self) -> Hls:
        edges, levels = self.layer.pieces
        steps = levels.shape[-1] - 1
        return self._hls(
            {"STEPS": steps, "STAGES": steps.bit_length()},
            edges=Table(edges, self.inputs[0].datatype.bits + 2),
            levels=Table(levels, self.outputs[0].datatype.bits + 1),
        )


def _counts_below(values: np.ndarray, limit: int) -> np.ndarray:
    """For each number from 0 to `limit`, how many along the last axis are below it. `values` lie in that range.

    With a limit of 3, the values 0, 2, 2 give 0, 1, 1, 3. It is `searchsorted` for all channels at once.
    """
    channels = values.shape[:-1]
    bins = limit + 2  # for each channel; a value counts in the bin above its own
    first_bins = bins * np.arange(np.prod(channels)).reshape(*channels, 1)
    counts = np.bincount((first_bins + values + 1).ravel(), minlength=first_bins.size * bins)
    return counts.reshape(*channels, bins).cumsum(axis=-1)[..., :-1]


def _levels_at(values: np.ndarray, edges: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """[class, channel, value]"""
    order = np.argsort(values)
    edge_ranks = np.searchsorted(values[order], edges[..., 1:])
    edges_reached = _counts_below(edge_ranks, len(values))[..., 1:]
    pieces = np.minimum(edges_reached, levels.shape[-1] - 1)
    return np.take_along_axis(levels, pieces, axis=-1)[..., np.argsort(order)]


def crossings(edges: np.ndarray, levels: np.ndarray, wanted: np.ndarray, falling: np.ndarray) -> np.ndarray:
    """For each of `wanted` but the first, the lowest input whose level reaches it or, if `falling`, is below it."""
    level_ranks = np.searchsorted(wanted, levels)
    pieces_below = _counts_below(level_ranks, len(wanted))[..., 1:-1]
    pieces_before = np.where(falling, levels.shape[-1] - pieces_below, pieces_below)
    return np.take_along_axis(edges, pieces_before, axis=-1)
