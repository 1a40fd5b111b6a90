"""Multiply, shift and clip, in a pipeline of lanes: `xf_rescale`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from xnorflow.errors import InputError
from xnorflow.hardware.blocks.choices import QUEUES, fixed_choice, lane_choices, quick_enough
from xnorflow.hardware.blocks.lanes.bus import Bus
from xnorflow.hardware.blocks.lanes.datapath import Datapath
from xnorflow.hardware.blocks.lanes.line import shortest_line
from xnorflow.hardware.blocks.lanes.linear import WeightedSum, signed_table, sum_span, weighted_sums
from xnorflow.hardware.blocks.lanes.pointwise import PointwiseUnit, encoded, input_buses, number_bits
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.blocks.lanes.terms import Span
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.unit import Bits, Hls, Unit
from xnorflow.hardware.units.offers import Fixed
from xnorflow.hardware.units.ramp import LONGEST_RAMP, Ramps
from xnorflow.hardware.units.sum_offers import SumOffers
from xnorflow.network.layer import Layer
from xnorflow.network.layers.rescale import Rescale, rounds_up
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_MOST_STAGES = 3  # of `xf_rescale`, which decides, adds and clips
_DECIDING_LEVELS = 2
_LUTS_OF_A_SHORT_RAMP = 16  # in a lane; a table is not offered in place of adders that take no more
_SHORT_MULTIPLIER = 8  # bits; no shorter one is looked for

# Checked by `python -m benchmarks.cost_model rescale`.
_DROPPED_BITS_IN_A_LUT = 4  # to see whether any is set
_COMPARED_BITS_IN_A_LUT = 3


class RescaleOffers(SumOffers[Rescale]):
    def __init__(self, layer: Rescale, device: Device) -> None:
        super().__init__(layer, device)
        self._tables = cache(lambda: self._ramps.units(device) if self._ramps else {})

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        layer = self.layer
        channels = layer.output.channels
        if fixed.get("products") == "table":
            self._check_tables(fixed)
            return quick_enough(layer, cycles, fixed, [self._tables()])
        fixed_choice(layer, fixed, "products", ("lut", "dsp", "table"))
        units = super().within(cycles, fixed)
        may_look_up = "products" not in fixed and self._sums["lut"].cost.lut > _LUTS_OF_A_SHORT_RAMP
        if may_look_up and channels in lane_choices(layer, cycles, fixed) and self._ramps:
            units += quick_enough(layer, cycles, fixed, [self._tables()])
        return units

    def _check_tables(self, fixed: Fixed) -> None:
        layer = self.layer
        channels = layer.output.channels
        if not self._ramps:
            raise InputError(
                f"{layer.name}: a table needs results that change over at most {LONGEST_RAMP:,} inputs, and are the "
                "same for all pixels; make products 'lut' or 'dsp'"
            )
        if fixed.get("pe", channels) != channels:
            raise InputError(f"{layer.name}: a table has a lane for each channel; make pe {channels}")

    @cached_property
    def _ramps(self) -> Ramps | None:
        return Ramps.of(self.layer)

    @cached_property
    def _requantiser(self) -> Requantiser:
        ways = [Requantiser(self.layer, self.device)]
        if Span.of(self.layer.multipliers).bits > _SHORT_MULTIPLIER and (line := shortest_line(self.layer)):
            ways.append(Requantiser(line, self.device))
        return min(ways, key=lambda way: (way.sums["dsp"].cost.dsp, way.sums["lut"].cost.lut))

    def _weighted_sums(self) -> dict[str, WeightedSum]:
        return self._requantiser.sums

    def _build(self, pe: int, products: str) -> Mapping[str, Unit]:
        return self._requantiser.units(self.layer, pe, products)


class Requantiser:
    """The arithmetic of `line`.

    Where it can, the rounding goes into the offset, which an adder or a DSP adds anyway. To round to nearest, add
    a half and take the floor. That takes every tie up. For ties to even, the lowest bit is then cleared where no
    fraction is left.
    """

    def __init__(self, line: Rescale, device: Device) -> None:
        self._line = line
        self._device = device
        bias = _rounding_bias(line)
        self._floored = line
        if bias is not None:
            self._floored = replace(line, offsets=line.offsets.astype(object) + bias, rounding="FLOOR")
        self._clears_ties = bool(bias) and line.rounding == "ROUND"
        self._adds = bias is None  # one to the floor, or not
        self._sum_bits = max(_sum_bits(self._floored), line.shift + 1 + self._clears_ties)
        self._whole_bits = self._sum_bits - line.shift
        self._limits = _limits(line)
        self.sums = weighted_sums(
            device.family.dsp, line, line.multipliers[None], self._floored.offsets, self._sum_bits
        )

    def units(self, layer: Layer, pe: int, products: str, **choices: str) -> dict[str, Unit]:
        """With each kind of queue, for a layer that gives the same as the line. `choices` may have its `tables`."""
        path = Datapath(self._device, pe, choices.get("tables", "auto"))
        total = self.sums[products].build(path, input_buses(layer))
        result = encoded(
            path, self._clipped(path, path.field(total, low=0, bits=self._sum_bits)), layer.output.datatype
        )
        choices = {**choices, "products": products}
        line = self._line
        return {
            queue: RescaleUnit(self._device, layer, line.classes, path, result, choices | {"queue": queue}, line)
            for queue in QUEUES
        }

    def _clipped(self, path: Datapath, value: Bus) -> Bus:
        low, high = self._limits
        stages = self._stages(path)
        limits_lag = stages - 1
        value = path.at(value, max(path.latency(low), path.latency(high)) - limits_lag)

        bits = number_bits(self._line.output.datatype)
        parameters: dict[str, int | Bits] = {
            "VALUE_BITS": value.bits,
            "SHIFT": self._line.shift,
            "LIMIT_BITS": low.bits,
            "BITS": bits,
            "STAGES": stages,
            "ROUNDS_UP": rounding_table(self._floored),
            "CLEARS_TIES": int(self._clears_ties),
        }
        inputs = {
            "value": value,
            "low": path.look_up(low, value.time + limits_lag),
            "high": path.look_up(high, value.time + limits_lag),
        }
        cost = self._rounding_cost(stages)
        return path.apply("rescale", parameters, inputs=inputs, bits=bits, time=value.time + stages, cost=cost)

    def _stages(self, path: Datapath) -> int:
        """As few as the clock allows."""
        delays = self._device.family.delays
        deciding = _DECIDING_LEVELS * delays.level if self._adds or self._clears_ties else 0
        adding = delays.chain(self._whole_bits + 1) if self._adds else 0
        clipping = delays.chain(ceil_div(self._whole_bits, _COMPARED_BITS_IN_A_LUT)) + delays.level
        path.planned(max(adding, clipping))
        if path.fits(deciding + adding + clipping):
            return 1
        return 2 if not adding or path.fits(deciding + adding) else _MOST_STAGES

    def _rounding_cost(self, stages: int) -> Cost:
        """Of a lane of `xf_rescale`."""
        line = self._line
        bits = line.output.datatype.bits
        whole_bits = self._whole_bits
        rounding = 1 + line.shift / _DROPPED_BITS_IN_A_LUT if self._adds or self._clears_ties else 0

        # Clipping at a power of two looks only at the bits above it. Any other limit takes a comparison.
        above = whole_bits - bits - 1
        only_looks = not self._adds and not line.low.any()  # Yosys then finds that no chain is needed
        clipping = bits + max(1, above / _COMPARED_BITS_IN_A_LUT if only_looks else above)
        compared = [end for end in (line.low, line.high + 1) if np.ptp(end) or int(end[0]).bit_count() > 1]
        comparing = len(compared) * bits / _COMPARED_BITS_IN_A_LUT
        chain = self._device.family.slice.chain
        chains = chain(ceil_div(whole_bits, _COMPARED_BITS_IN_A_LUT)) * len(compared)
        if self._adds:
            chains += chain(whole_bits + 1, idle=whole_bits)
        return Cost(lut=round(rounding + clipping + comparing), ff=(stages - 1) * (whole_bits + 1) + bits) + chains


@dataclass(frozen=True, eq=False)
class RescaleUnit(PointwiseUnit):
    kind = "rescale"
    line: Rescale  # gives the same as `layer`

    def hls(self) -> Hls:
        line = self.line
        low, high = _limits(line)
        multipliers = signed_table(line.multipliers[None, :, None])
        offsets = signed_table(line.offsets[..., None])
        constants = {
            "SUM_BITS": _sum_bits(line),
            "MULTIPLIER_BITS": multipliers.bits,
            "LIMIT_BITS": low.bits,
            "SHIFT": line.shift,
            "ROUNDS_UP": rounding_table(line).value,
        }
        return self._hls(constants, multipliers=multipliers, offsets=offsets, low=low, high=high)


def _rounding_bias(layer: Rescale) -> int | None:
    """What to add so that the floor is the rounded value, ties to even apart. None if that would not be cheaper.

    The modes that look at the sign have such a number only if all that is negative is clipped away.
    """
    if layer.shift == 0 or layer.rounding == "FLOOR":
        return 0
    if not layer.offsets.any() and (layer.multipliers == 1).all():  # it has no adder
        return None
    one = 1 << layer.shift
    half = one // 2
    biases = {"ROUND": half, "CEIL": one - 1}
    if layer.low.min() >= 0:
        biases |= {"UP": one - 1, "DOWN": 0, "HALF_UP": half, "HALF_DOWN": half - 1}
    return biases.get(layer.rounding)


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
