"""An `add` and a `rescale` whose multipliers and offsets are loaded.

A constant multiplier has an adder for each of its digits that is not zero. A loaded one has an adder for every digit
of its width, or a DSP for every digit that is as wide as a port. The digits themselves are what is loaded.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from xnorflow.hardware.blocks.lanes.bus import Bus
from xnorflow.hardware.blocks.lanes.linear import WeightedSum
from xnorflow.hardware.blocks.lanes.loaded import Field, LoadedPath, LoadedUnit, side_by_side
from xnorflow.hardware.blocks.lanes.pointwise import encoded, input_buses, number_bits
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.blocks.lanes.terms import LUT_DIGIT, Span, Term, limbs
from xnorflow.hardware.integers import all_ones, ceil_div
from xnorflow.hardware.unit import Bits, Hls, Unit
from xnorflow.hardware.units.rescale import rounding_table
from xnorflow.hardware.units.sum_offers import SumOffers
from xnorflow.network.layers import Add, Rescale
from xnorflow.target.cost import Cost

_AnySum = TypeVar("_AnySum", Add, Rescale)

_ROUNDING_STAGES = 3  # of `xf_rescale`, which decides, adds and clips
_DROPPED_BITS_IN_A_LUT = 4  # to see whether any is set
_COMPARED_BITS_IN_A_LUT = 2  # with those of a loaded limit


class _Cut(NamedTuple):
    """How a product is made of terms."""

    digit_bits: int
    limb_bits: int  # of the input, with a sign


def _signed(bits: int) -> Span:
    return Span(-(1 << (bits - 1)), all_ones(bits - 1))


def _digits(factors: np.ndarray, factor_bits: int, digit_bits: int) -> Iterator[tuple[int, np.ndarray]]:
    """The shift and the values of as many signed digits as any factor of that width may need."""
    half = 1 << (digit_bits - 1)
    factors = factors.astype(object)
    largest = all_ones(factor_bits - 1)  # digits reach further below zero than above, so this needs the most
    shift = 0
    while largest:
        yield shift, (factors + half) % (2 * half) - half
        factors = (factors + half) >> digit_bits
        largest = (largest + half) >> digit_bits
        shift += digit_bits


class _LoadedSumOffers(SumOffers[_AnySum]):
    @property
    def _sum_bits(self) -> int:
        return sum_bits(self.layer)

    def _further_numbers(self) -> list[tuple[np.ndarray, Span]]:
        """That share the table of the digits."""
        return []

    @cached_property
    def _ways(self) -> dict[str, tuple[WeightedSum, list[Field]]]:
        dsp = self.device.family.dsp
        in_luts = self._sum(_Cut(LUT_DIGIT, limb_bits=self._sum_bits + 64))
        in_dsps = [self._sum(_Cut(*ports)) for ports in ((dsp.wide, dsp.narrow), (dsp.narrow, dsp.wide))]
        if self.layer.multiplier_bits <= LUT_DIGIT:
            in_dsps = [in_luts]
        return {"lut": in_luts, "dsp": min(in_dsps, key=lambda way: (not way[0].buildable, way[0].cost.dsp))}

    def _weighted_sums(self) -> dict[str, WeightedSum]:
        return {products: total for products, (total, _) in self._ways.items()}

    def _sum(self, cut: _Cut) -> tuple[WeightedSum, list[Field]]:
        """Also gives the fields of the further numbers."""
        layer = self.layer
        digits = [
            (source, shift, values)
            for source, factors in enumerate(_multipliers(layer))
            for shift, values in _digits(factors, layer.multiplier_bits, cut.digit_bits)
            if shift < self._sum_bits
        ]
        parts = [(values, _signed(cut.digit_bits)) for _, _, values in digits]
        if layer.offset_bits:
            parts.append((layer.offsets, _signed(layer.offset_bits)))
        further = self._further_numbers()
        fields = side_by_side(parts + further)

        terms = []
        for (source, shift, _), field in zip(digits, fields):
            datatype = layer.inputs[source].datatype
            for low, limb in limbs(Span(datatype.low, datatype.high), cut.limb_bits):
                if shift + low < self._sum_bits:
                    terms.append(Term(shift + low, source, low, limb, field))
        terms.sort(key=lambda term: term.shift)
        if layer.offset_bits:  # it comes last, or it would widen every adder
            times_one = Table(np.ones((1, 1, 1), np.int64), LUT_DIGIT)
            terms.append(Term(0, fields[len(digits)], 0, _signed(layer.offset_bits), times_one))
        zero = Table(np.zeros((1, 1, 1), np.int64), 1)
        return WeightedSum(zero, Span(0, 0), terms, self._sum_bits, self.device.family.dsp), fields[len(parts) :]

    def _total(self, path: LoadedPath, products: str) -> Bus:
        return path.field(self._sums[products].build(path, _as_numbers(path, self.layer)), 0, self._sum_bits)


def sum_bits(layer: Add | Rescale) -> int:
    """An `add` may wrap around on its way, since the output's type holds the result."""
    if isinstance(layer, Add):
        return number_bits(layer.output.datatype)
    product_bits = layer.inputs[0].datatype.bits + layer.multiplier_bits
    return max(product_bits, layer.offset_bits, layer.shift) + 1


def _multipliers(layer: Add | Rescale) -> np.ndarray:
    """[input, class, channel], with one class."""
    return layer.multipliers.reshape(len(layer.inputs), 1, layer.output.channels)


def _as_numbers(path: LoadedPath, layer: Add | Rescale) -> Sequence[Bus]:
    """The inputs, with a bipolar bit as the two bits of -1 or +1."""
    return [
        path.wired(f"{{~{bus.of('i')}, 1'b1}}", 2, bus.time)._replace(signed=True) if tensor.datatype.bipolar else bus
        for bus, tensor in zip(input_buses(layer), layer.inputs)
    ]


class WritableAddOffers(_LoadedSumOffers[Add]):
    def _build(self, pe: int, products: str) -> Mapping[str, Unit]:
        layer = self.layer
        path = LoadedPath(self.device, pe)
        result = encoded(path, self._total(path, products), layer.output.datatype)
        return WritableAddUnit.with_each_queue(layer, layer.classes, path, result, products=products)


class WritableAddUnit(LoadedUnit):
    kind = "add"
    layer: Add

    def hls(self) -> Hls:
        return self._loaded_call("loaded_sum", {**_sum_constants(self, self.layer), "RESCALES": 0})


def _sum_constants(unit: LoadedUnit, layer: Add | Rescale) -> dict[str, int]:
    """Those of `xf::loaded_sum` that say how its one table is laid out."""
    (filled,) = unit.path.filled
    digit_bits = filled.table.field_bits[0]
    shifts = [
        shift for shift, _ in _digits(np.zeros(1, int), layer.multiplier_bits, digit_bits) if shift < sum_bits(layer)
    ]
    return {
        "VALUE_BITS": max(stream.datatype.bits for stream in unit.inputs) + 1,
        "SUM_BITS": sum_bits(layer),
        "MULTIPLIER_BITS": min(layer.multiplier_bits, sum_bits(layer)),
        "DIGITS": len(shifts),
        "DIGIT_BITS": digit_bits,
        "OFFSET_BITS": layer.offset_bits,
    }


class WritableRescaleOffers(_LoadedSumOffers[Rescale]):
    def _further_numbers(self) -> list[tuple[np.ndarray, Span]]:
        span = _signed(_limit_bits(self.layer))
        return [(limit[None], span) for limit in (self.layer.low, self.layer.high)]

    def _build(self, pe: int, products: str) -> Mapping[str, Unit]:
        layer = self.layer
        path = LoadedPath(self.device, pe)
        value = self._total(path, products)
        _, (low, high) = self._ways[products]
        limits_time = value.time + _ROUNDING_STAGES - 1
        bits = number_bits(layer.output.datatype)
        parameters: dict[str, int | Bits] = {
            "VALUE_BITS": value.bits,
            "SHIFT": layer.shift,
            "LIMIT_BITS": low.bits,
            "BITS": bits,
            "STAGES": _ROUNDING_STAGES,
            "ROUNDS_UP": rounding_table(layer),
        }
        inputs = {"value": value, "low": path.look_up(low, limits_time), "high": path.look_up(high, limits_time)}
        whole_bits = max(value.bits - layer.shift + 1, low.bits)
        path.planned(self.device.family.delays.chain(whole_bits))
        cost = self._rounding_cost(whole_bits, bits)
        clipped = path.apply("rescale", parameters, inputs=inputs, bits=bits, time=limits_time + 1, cost=cost)
        result = encoded(path, clipped, layer.output.datatype)
        return WritableRescaleUnit.with_each_queue(layer, layer.classes, path, result, products=products)

    def _rounding_cost(self, whole_bits: int, bits: int) -> Cost:
        """Of a lane of `xf_rescale`."""
        chain = self.device.family.slice.chain
        compared = ceil_div(whole_bits, _COMPARED_BITS_IN_A_LUT)
        luts = 1 + ceil_div(self.layer.shift, _DROPPED_BITS_IN_A_LUT) + 2 * compared + bits
        return Cost(lut=luts, ff=2 * whole_bits + bits) + chain(compared) * 2 + chain(whole_bits, idle=whole_bits - 1)


class WritableRescaleUnit(LoadedUnit):
    kind = "rescale"
    layer: Rescale

    def hls(self) -> Hls:
        layer = self.layer
        rounding = {
            "RESCALES": 1,
            "LIMIT_BITS": _limit_bits(layer),
            "SHIFT": layer.shift,
            "ROUNDS_UP": rounding_table(layer).value,
        }
        return self._loaded_call("loaded_sum", _sum_constants(self, layer) | rounding)


def _limit_bits(layer: Rescale) -> int:
    return layer.output.datatype.bits + 1
