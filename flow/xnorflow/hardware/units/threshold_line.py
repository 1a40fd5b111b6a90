"""Thresholds that lie at even distances, as a multiply, a shift and a clip.

A search keeps 15 thresholds for a channel of 4 bits, and a line keeps two numbers. But a line has a multiplier in each
lane. So it is the cheaper where a lane serves many channels, and the optimiser is offered both.
"""

from __future__ import annotations

from functools import cache, cached_property

import numpy as np

from xnorflow.errors import InputError
from xnorflow.hardware.blocks.choices import MEMORIES, fixed_choice, lane_choices, quick_enough
from xnorflow.hardware.blocks.lanes.line import Stairs, line_through, may_have_line
from xnorflow.hardware.blocks.lanes.linear import product_choices
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units.offers import Fixed
from xnorflow.hardware.units.rescale import Requantiser
from xnorflow.hardware.units.threshold import ThresholdOffers, crossings
from xnorflow.network.layers import Rescale, Threshold
from xnorflow.target.device import Device

_FEW_STEPS = 3  # so few thresholds take no more bits than a line's two numbers


class ThresholdOrLineOffers(ThresholdOffers):
    folding_keys = ("pe", "tables", "products", "queue")

    def __init__(self, layer: Threshold, device: Device) -> None:
        super().__init__(layer, device)
        self._line_units = cache(self._build_line)

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        """`tables` without `products` asks for a search, as it does in the folding files of earlier builds."""
        if "products" in fixed:
            if not self._requantiser:
                raise InputError(
                    f"{self.layer.name}: its thresholds are too few or too uneven for a product; leave products out"
                )
            return self._lines(cycles, fixed)
        searches = super().within(cycles, fixed)
        return searches + self._lines(cycles, fixed) if "tables" not in fixed and self._requantiser else searches

    def _lines(self, cycles: int, fixed: Fixed) -> list[Unit]:
        assert self._requantiser
        memory, *alternatives = fixed_choice(self.layer, fixed, "tables", ("auto", *MEMORIES))
        ways = []
        for products in product_choices(self.layer, fixed, self._requantiser.sums):
            for pe in lane_choices(self.layer, cycles, fixed):
                way = self._line_units(pe, products, memory)
                ways.append(way)
                if alternatives and way["deep"].cost.bram18:  # for a design that is short of block RAM
                    ways.append(self._line_units(pe, products, "lut"))
        return quick_enough(self.layer, cycles, fixed, ways)

    def _build_line(self, pe: int, products: str, memory: str) -> dict[str, Unit]:
        assert self._requantiser
        return self._requantiser.units(self.layer, pe, products, tables=memory)

    @cached_property
    def _requantiser(self) -> Requantiser | None:
        line = line_of(self.layer) if self.layer.steps.shape[-1] > _FEW_STEPS else None
        return Requantiser(line, self.device) if line else None


def line_of(layer: Threshold) -> Rescale | None:
    """None unless it gives the same for every input that can occur."""
    edges, levels = layer.pieces
    least = int(levels.min())
    most = int(levels.max())
    if not may_have_line(layer, levels=most - least + 1):
        return None
    rises = np.diff(levels)
    falling = np.asarray((rises < 0).any(axis=(0, 2)))
    if (rises[:, falling] > 0).any():
        return None
    steps = crossings(edges, levels, np.arange(least, most + 1), falling[:, None])
    firsts = np.where(falling[:, None], 1 - steps, steps)
    source = layer.inputs[0].datatype
    reach = (source.low, source.high) if layer.reach is None else (layer.reach[0], layer.reach[1])
    return line_through(
        layer, Stairs(firsts, falling, reach, np.full(len(falling), least), np.full(len(falling), most))
    )
