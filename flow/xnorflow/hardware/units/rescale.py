"""Multiply, shift and clip, in a pipeline of lanes: `xf_rescale`."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from xnorflow.hardware.blocks.lanes.datapath import Datapath
from xnorflow.hardware.blocks.lanes.linear import WeightedSum, signed_table, sum_span, weighted_sums
from xnorflow.hardware.blocks.lanes.pointwise import PointwiseUnit, encoded, input_buses, number_bits
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.blocks.lanes.terms import Span
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.unit import Bits, Hls, Unit
from xnorflow.hardware.units.sum_offers import SumOffers
from xnorflow.network.layers.rescale import Rescale, rounds_up
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_MOST_STAGES = 3  # of `xf_rescale`, which decides, adds and clips
_DECIDING_LEVELS = 2

# Checked by `python -m benchmarks.cost_model rescale`.
_DROPPED_BITS_IN_A_LUT = 4  # to see whether any is set
_COMPARED_BITS_IN_A_LUT = 3


class RescaleOffers(SumOffers[Rescale]):
    def __init__(self, layer: Rescale, device: Device) -> None:
        super().__init__(layer, device)
        self._sum_bits = _sum_bits(layer)
        self._limits = _limits(layer)

    def _weighted_sums(self) -> dict[str, WeightedSum]:
        layer = self.layer
        return weighted_sums(self.device.family.dsp, layer, layer.multipliers[None], layer.offsets, self._sum_bits)

    def _stages(self, path: Datapath) -> int:
        """As few as the clock allows."""
        delays = self.device.family.delays
        whole_bits = self._sum_bits - self.layer.shift
        deciding = _DECIDING_LEVELS * delays.level
        adding = delays.chain(whole_bits + 1)
        clipping = delays.chain(ceil_div(whole_bits, _COMPARED_BITS_IN_A_LUT)) + delays.level
        path.planned(max(adding, clipping))
        if path.fits(deciding + adding + clipping):
            return 1
        return 2 if path.fits(deciding + adding) else _MOST_STAGES

    def _rounding_cost(self, stages: int) -> Cost:
        """Of a lane of `xf_rescale`."""
        layer = self.layer
        bits = layer.output.datatype.bits
        whole_bits = self._sum_bits - layer.shift
        rounding = 0 if layer.rounding == "FLOOR" else 1 + layer.shift / _DROPPED_BITS_IN_A_LUT

        # Clipping at a power of two looks only at the bits above it. Any other limit takes a comparison.
        clipping = bits + max(1, whole_bits - bits - 1)
        compared = [end for end in (layer.low, layer.high + 1) if np.ptp(end) or int(end[0]).bit_count() > 1]
        comparing = len(compared) * bits / _COMPARED_BITS_IN_A_LUT
        chain = self.device.family.slice.chain
        chains = chain(ceil_div(whole_bits, _COMPARED_BITS_IN_A_LUT)) * len(compared)
        if layer.rounding != "FLOOR":
            chains += chain(whole_bits + 1, idle=whole_bits)
        return Cost(lut=round(rounding + clipping + comparing), ff=(stages - 1) * (whole_bits + 1) + bits) + chains

    def _build(self, pe: int, products: str) -> Mapping[str, Unit]:
        layer = self.layer
        low, high = self._limits
        path = Datapath(self.device, pe)
        total = self._sums[products].build(path, input_buses(layer))
        value = path.field(total, low=0, bits=self._sum_bits)
        stages = self._stages(path)
        limits_lag = stages - 1
        value = path.at(value, max(path.latency(low), path.latency(high)) - limits_lag)

        bits = number_bits(layer.output.datatype)
        parameters: dict[str, int | Bits] = {
            "VALUE_BITS": value.bits,
            "SHIFT": layer.shift,
            "LIMIT_BITS": low.bits,
            "BITS": bits,
            "STAGES": stages,
            "ROUNDS_UP": rounding_table(layer),
        }
        inputs = {
            "value": value,
            "low": path.look_up(low, value.time + limits_lag),
            "high": path.look_up(high, value.time + limits_lag),
        }
        cost = self._rounding_cost(stages)
        clipped = path.apply("rescale", parameters, inputs=inputs, bits=bits, time=value.time + stages, cost=cost)
        result = encoded(path, clipped, layer.output.datatype)
        return RescaleUnit.with_each_queue(layer, layer.classes, path, result, products=products)


class RescaleUnit(PointwiseUnit):
    kind = "rescale"
    layer: Rescale

    def hls(self) -> Hls:
        layer = self.layer
        low, high = _limits(layer)
        multipliers = signed_table(layer.multipliers[None, :, None])
        offsets = signed_table(layer.offsets[..., None])
        constants = {
            "SUM_BITS": _sum_bits(layer),
            "MULTIPLIER_BITS": multipliers.bits,
            "LIMIT_BITS": low.bits,
            "SHIFT": layer.shift,
            "ROUNDS_UP": rounding_table(layer).value,
        }
        return self._hls(constants, multipliers=multipliers, offsets=offsets, low=low, high=high)


def _sum_bits(layer: Rescale) -> int:
    span = sum_span(layer, layer.multipliers[None], layer.offsets)
    return max(span.signed_bits, layer.shift + 1)


def rounding_table(layer: Rescale) -> Bits:
    """`rounds_up` for each of its sixteen cases, the first lowest."""
    negative, odd, half, rest = np.indices((2, 2, 2, 2)).astype(bool)
    return Bits.of_array(rounds_up(layer.rounding, negative, odd, half, rest))


def _limits(layer: Rescale) -> tuple[Table, Table]:
    """The lowest and the highest output of each channel. Where they cross, the highest wins."""
    span = Span.of(np.append(layer.low, layer.high))
    bits = max(span.signed_bits, layer.output.datatype.bits + 1)
    low = np.minimum(layer.low, layer.high)
    return Table(low[None, :, None], bits), Table(layer.high[None, :, None], bits)
