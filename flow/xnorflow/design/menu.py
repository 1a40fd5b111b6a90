"""The units that each layer offers, and what they cost before anything joins them."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from xnorflow.design.knapsack import Price, cheapest_within
from xnorflow.design.orders import windows_free_to_interleave
from xnorflow.design.overrides import Overrides
from xnorflow.design.search import least_budget
from xnorflow.design.target import NO_LIMIT
from xnorflow.errors import InputError
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units import abreast, interleaved_windows, units_for
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import MatVec
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_MOST_OPTIONS = 28  # in a layer's shortlist, unless over half of them lead
_WORTH_LOADING = 1 << 16  # bits of weights; fewer would leave most of even one UltraRAM empty
_CLEARLY_FASTER = 0.75  # of the cycles of every cheaper unit


class _Offer(NamedTuple):
    """A layer's units for one budget."""

    units: list[Unit]
    costs: np.ndarray  # [unit, resource], as `Cost.sites` gives them

    @staticmethod
    def of(units: list[Unit]) -> _Offer:
        costs = np.array([unit.cost.sites() for unit in units], float)
        return _Offer(units, costs.reshape(-1, len(Cost._fields)))


class _Priced(NamedTuple):
    price: float
    unit: Unit


class Menu:
    """`rates` are the prices of the resources, in the order of `Cost`.

    A layer is offered with several pixels in a cycle only for a budget that it cannot keep with one.
    """

    def __init__(self, device: Device, network: Network, overrides: Overrides, rates: np.ndarray) -> None:
        self._device = device
        self._layers = network.layers
        self._fixed = overrides.layers
        self._may_load = overrides.may_load
        self._free_windows = windows_free_to_interleave(network)
        self._rates = rates
        self._offers: dict[Layer, dict[int, _Offer]] = {layer: {} for layer in self._layers}  # by budget
        self._abreast: dict[tuple[Layer, int], _Offer] = {}  # by layer and budget
        self._pinned: dict[Layer, Unit] = {}  # of the layers whose folding is given in full
        for layer in self._layers:
            units = self._offer(layer, NO_LIMIT).units
            if not units:
                raise InputError(f"{layer.name} cannot be built with {self._fixed.get(layer.name, 'any folding')}")
            if units[0].folding == self._fixed.get(layer.name):
                self._pinned[layer] = units[0]
                self._offers[layer].clear()

    def least_cycles(self, layer: Layer) -> int:
        def quickest_within(budget: int) -> int | None:
            return min((unit.cycles for unit in self._offer(layer, budget).units), default=None)

        reached = quickest_within(NO_LIMIT)
        assert reached is not None
        return min(least_budget(quickest_within, 1, reached), self._fewest_cycles_abreast(layer))

    def reaches(self, cycles: int) -> bool:
        """Units for many pixels take long to build, so first every layer must stand a chance."""
        too_slow = [layer for layer in self._layers if not self._offer(layer, cycles).units]
        if not all(self._fewest_cycles_abreast(layer) <= cycles for layer in too_slow):
            return False
        return all(self._needed(layer, cycles).units for layer in too_slow)

    def cheapest(self, cycles: int, room: np.ndarray | None = None, several_pixels: bool = True) -> list[Unit] | None:
        """A unit for each layer; None if one cannot be that fast, or if their sites cannot stay within `room`."""
        picks = []
        for layer in self._layers:
            pick = self._cheapest_for(layer, cycles)
            if pick is None and several_pixels:
                pick = self._cheapest_of(self._needed(layer, cycles))
            if pick is None:
                return None
            picks.append(pick)
        if room is None or (np.array(total_cost(picks).sites()) <= room).all():
            return picks
        return self.cheapest_by(lambda sums: sums @ self._rates, cycles, room)

    def cheapest_by(self, price: Price, cycles: int, room: np.ndarray) -> list[Unit] | None:
        """As `cheapest`, by a price of all the units together. Every layer must reach `cycles`."""
        if not self._layers:
            return None
        offers = [self._needed(layer, cycles) for layer in self._layers]
        rows = cheapest_within([offer.costs for offer in offers], room, price)
        if rows is None:
            return None
        return [offer.units[row] for offer, row in zip(offers, rows)]

    def at_rates(self, rates: np.ndarray) -> Menu:
        """The same menu with other prices. What either has been offered, the other knows too."""
        menu = copy.copy(self)
        menu._rates = rates
        return menu

    def shortlist(self, layer: Layer, cycles: int, pick: Unit, margin: float, most: np.ndarray) -> list[Unit]:
        """`pick`, and units within `most` that cost at most `margin` more. Faster ones may spare a link, or latency.

        Those lead that are clearly faster than every cheaper one. After them come some that only have other streams.
        """
        found = self._nearly_as_cheap(layer, cycles, pick, margin, most)
        dearest = found[0].price + margin
        leading: list[Unit] = []
        others = []
        quickest_by_streams: dict[object, int] = {}
        for price, unit in found:
            streams = unit.inputs, unit.outputs
            if price > dearest or unit.cycles >= quickest_by_streams.get(streams, NO_LIMIT + 1):
                continue
            quickest_by_streams[streams] = unit.cycles
            if not leading or unit.cycles < _CLEARLY_FASTER * leading[-1].cycles:
                leading.append(unit)
            else:
                others.append(unit)
        places_left = max(_MOST_OPTIONS - len(leading), _MOST_OPTIONS // 2)
        return leading + others[:places_left]

    def _nearly_as_cheap(self, layer: Layer, cycles: int, pick: Unit, margin: float, most: np.ndarray) -> list[_Priced]:
        """From the cheapest. The budget is halved again and again, until its units cost too much."""
        found = [_Priced(float(np.dot(pick.cost, self._rates)), pick)]
        units, costs = self._needed(layer, cycles)
        while units:
            prices = costs @ self._rates
            allowed = np.flatnonzero((costs <= most).all(axis=1))
            offered = sorted((_Priced(float(prices[row]), units[row]) for row in allowed), key=lambda x: x.price)
            if not offered or offered[0].price > found[0].price + margin:
                break
            found = sorted(found + offered, key=lambda x: (x.price, x.unit.cycles))
            cycles = _power_of_two_below(offered[0].unit.cycles)  # a budget that other searches ask for too
            if not cycles:
                break
            units, costs = self._offer(layer, cycles)
        return found

    def _cheapest_for(self, layer: Layer, cycles: int) -> Unit | None:
        """What is cheapest within a looser budget is so within this one too, if it keeps it. That spares an offer."""
        looser = min(known for known in (NO_LIMIT, *self._offers[layer]) if known >= cycles)
        best = self._cheapest_of(self._offer(layer, looser))
        return best if best is None or best.cycles <= cycles else self._cheapest_of(self._offer(layer, cycles))

    def _cheapest_of(self, offer: _Offer) -> Unit | None:
        return offer.units[(offer.costs @ self._rates).argmin()] if offer.units else None

    def _needed(self, layer: Layer, cycles: int) -> _Offer:
        """With several pixels in a cycle, if nothing else will do."""
        if (offer := self._offer(layer, cycles)).units:
            return offer
        if (layer, cycles) not in self._abreast:
            units = abreast(layer, self._device).within(cycles, self._fixed.get(layer.name, {}))
            self._abreast[layer, cycles] = _Offer.of(units)
        return self._abreast[layer, cycles]

    def _fewest_cycles_abreast(self, layer: Layer) -> int:
        return abreast(layer, self._device).fewest_cycles(self._fixed.get(layer.name, {})) or NO_LIMIT

    def _offer(self, layer: Layer, cycles: int) -> _Offer:
        offers = self._offers[layer]
        if cycles not in offers:
            pinned = self._pinned.get(layer)
            if pinned and pinned.cycles <= cycles:
                units = [pinned]
            else:
                fixed = self._fixed.get(layer.name, {})
                offered = units_for(layer, cycles, self._device, fixed)
                may_load = self._may_load or (layer.writable and self._device.has_ultra_ram)
                if may_load and _is_worth_loading(layer, fixed, offered):
                    offered += units_for(layer, cycles, self._device, {**fixed, "weights": "ultra"})
                if layer.name in self._free_windows:
                    offered += interleaved_windows(layer, cycles, self._device, fixed)
                units = [unit for unit in offered if unit.cycles <= cycles]
            offers[cycles] = _Offer.of(units)
        return offers[cycles]


def total_cost(units: Iterable[Unit]) -> Cost:
    return sum((unit.cost for unit in units), Cost())


def _is_worth_loading(layer: Layer, fixed: Mapping[str, object], constant: list[Unit]) -> bool:
    """`constant` are its units with constant weights. If those take one step for a pixel, they have no table."""
    if not isinstance(layer, MatVec) or "weights" in fixed:
        return False
    has_table = any(unit.cycles > layer.output.pixels for unit in constant)
    return has_table and layer.weights.size * layer.weight_type.bits >= _WORTH_LOADING


def _power_of_two_below(number: int) -> int:
    """0 for 1."""
    return (1 << (number - 1).bit_length()) // 2
