"""The units with streamed weights that are worth considering for a layer."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from xnorflow.errors import InputError
from xnorflow.hardware.blocks.choices import fixed_choice
from xnorflow.hardware.integers import ceil_div, divisors
from xnorflow.hardware.stream import Stream, useful_lanes
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units.matvec.dimensions import Dimensions, Style
from xnorflow.hardware.units.matvec.foldings import Foldings, dimensions
from xnorflow.hardware.units.matvec.matrix import Matrix
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.hardware.units.streamed.shares import shares_cost
from xnorflow.hardware.units.streamed.sweep import Sweep, axes_of
from xnorflow.hardware.units.streamed.unit import StreamedUnit, beat_bits
from xnorflow.network.layers.streamed import Streamed
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_MOST_TRAFFIC = 1.04  # times that of the folding which reads least; the memory port is shared, and has no price
_MOST_PRODUCTS = 4  # in a step, times those of the smallest folding that is fast enough
_OFFERED = 5  # of each style


class StreamedOffers(Offers[Streamed]):
    folding_keys = ("pe", "simd", "weights", "products")

    def __init__(self, layer: Streamed, device: Device) -> None:
        super().__init__(layer, device)
        self._matrix = Matrix(layer.product)
        self._axes = axes_of(layer)
        self._groups, self._outputs, inputs = layer.product.weights.shape
        self._taps = math.prod(axis.taps for axis in self._axes)
        self._channels = inputs // self._taps  # of a group
        self._pixels = layer.product.output.pixels
        self._units = cache(self._build)

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        for key in fixed.keys() - self.folding_keys:
            raise InputError(f"{self.layer.name}: a matrix with streamed weights has no {key}; leave it out")
        pairs = tuple(itertools.product(self._pe_choices(fixed), self._simd_choices(fixed)))
        dsps = Foldings(self.device, self._matrix).dsp_choices(fixed.get("products"))
        if self.layer.product.weight_type.bipolar:  # a DSP would need two bits of traffic for each
            dsps = dsps[:1]
        offered: list[Unit] = []
        for dsp in dsps:
            units = self._units(self._promising(pairs, cycles), "dsp" if dsp else "stored")
            quick_enough = (unit for unit in units if unit.cycles <= cycles)
            offered += itertools.islice(quick_enough, _OFFERED)
        return offered

    def _pe_choices(self, fixed: Fixed) -> Sequence[int]:
        return self._choices(fixed, "pe", divisors(self._outputs), f"divide the {self._outputs} outputs of a group")

    def _simd_choices(self, fixed: Fixed) -> Sequence[int]:
        """A spare lane has the weight 0, which a bipolar one cannot be."""
        channels = f"the {self._channels} channels of a group"
        if self.layer.product.weight_type.bipolar:
            return self._choices(fixed, "simd", divisors(self._channels), f"divide {channels}")
        if "simd" in fixed:
            return self._choices(fixed, "simd", range(1, self._channels + 1), f"be at most {channels}")
        return useful_lanes(self._channels)

    def _choices(self, fixed: Fixed, key: str, allowed: Sequence[int], rule: str) -> Sequence[int]:
        if key in fixed and fixed[key] not in allowed:
            raise InputError(f"{self.layer.name}: with streamed weights, {key} must {rule}, and is {fixed[key]!r}")
        return fixed_choice(self.layer, fixed, key, allowed)

    def _sweeps(self, pe: int, simd: int) -> int:
        """In a frame."""
        return self._groups * self._outputs // pe * self._taps * ceil_div(self._channels, simd)

    def _traffic(self, pe: int, simd: int) -> int:
        word_bits = pe * simd * self.layer.product.weight_type.bits
        return self._sweeps(pe, simd) * (word_bits + -word_bits % beat_bits(word_bits, self._pixels))

    def _least_cycles(self, pe: int, simd: int) -> int:
        giving = self.layer.output.size + self.layer.output.size // pe
        taking = self.layer.inputs[0].size // simd
        return max(self._sweeps(pe, simd) * self._pixels, giving) + taking

    def _promising(self, pairs: Sequence[tuple[int, int]], cycles: int) -> tuple[tuple[int, int], ...]:
        """Of those that may be fast enough, the ones that waste little of the memory port and are not far too wide."""
        traffic = {pair: self._traffic(*pair) for pair in pairs if self._least_cycles(*pair) <= cycles}
        most_traffic = _MOST_TRAFFIC * min(traffic.values(), default=0)
        thrifty = [pair for pair, bits in traffic.items() if bits <= most_traffic]
        most_products = _MOST_PRODUCTS * min(map(math.prod, thrifty), default=0)
        return tuple(pair for pair in thrifty if math.prod(pair) <= most_products)

    def _build(self, pairs: tuple[tuple[int, int], ...], style: Style) -> list[StreamedUnit]:
        """The cheapest first."""
        if not pairs:
            return []
        pe, simd = np.transpose(pairs)
        dims = self._dimensions(pe, simd, style)
        costs = np.array(np.broadcast_arrays(*shares_cost(dims, self._matrix)), float).T
        units = [self._unit(dims.folding(index), Cost(*cost.tolist())) for index, cost in enumerate(costs)]
        return sorted(units, key=lambda unit: self.device.in_luts(unit.cost) + self.device.luts_per_dsp * unit.cost.dsp)

    def _dimensions(self, pe: np.ndarray, simd: np.ndarray, style: Style) -> Dimensions:
        """Of a single step, whose weights come on a port, and whose inputs come with them."""
        one = np.ones_like(pe)
        dims = dimensions(self.device, self._matrix, pe, simd)._replace(
            classes=1,
            sum_bits=self.layer.output.datatype.bits,
            threshold=False,
            style=style,
            block=True,
            ultra=True,
            rounds=one,
            passes=one,
            beats=one,
        )
        return dims._replace(lag=one * dims.weight_table.lead(0))

    def _unit(self, dims: Dimensions, arithmetic_cost: Cost) -> StreamedUnit:
        (source,) = self.layer.inputs
        window = self.layer.window
        is_padded = window is not None and any(axis.outside.any() for axis in self._axes)
        sweep = Sweep(
            device=self.device,
            axes=self._axes,
            source=Stream(source.datatype, source.size // self._channels, self._channels, dims.simd),
            groups=self._groups,
            passes=self._outputs // dims.pe,
            fill=window.fill if window and is_padded else (),
        )
        return StreamedUnit(self.device, self.layer, dims, sweep, arithmetic_cost)
