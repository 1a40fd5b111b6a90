"""An activation behind a streamed matrix: its usual unit of one lane, which counts pixels within channels."""

from __future__ import annotations

import dataclasses
from functools import cache

from xnorflow.hardware.blocks.lanes.pointwise import PointwiseUnit
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.network.layers.streamed import ByChannel
from xnorflow.target.device import Device


class ByChannelOffers(Offers[ByChannel]):
    """`usual` are the activation's own offers."""

    def __init__(self, layer: ByChannel, device: Device, usual: Offers) -> None:
        super().__init__(layer, device)
        self._usual = usual
        self._by_channel = cache(_by_channel)

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        return [self._by_channel(unit) for unit in self._usual.within(cycles, {**fixed, "pe": 1})]


def _by_channel(unit: Unit) -> Unit:
    assert isinstance(unit, PointwiseUnit)
    return dataclasses.replace(unit, by_channel=True)
