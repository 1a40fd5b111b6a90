"""A pool that takes several pixels in a cycle.

Those of a beat that share a tile are merged first, by `xf_pool_tree`. What is left is an ordinary pool over a shorter
row. With tiles of 2 and four pixels in a beat, the trees leave two, which count as one pixel of twice the channels,
in tiles of 1. With tiles of 4 and two pixels in a beat, they leave one, in tiles of 2.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, field
from functools import cached_property

from xnorflow.hardware.blocks.maps.scan import scan_variants
from xnorflow.hardware.integers import address_bits, divisors
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Bits, Hls, Rtl, Unit
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.hardware.units.pool import PoolUnit
from xnorflow.network.layers.pool import Pool
from xnorflow.network.tensor import Tensor
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


def pixel_counts(layer: Pool) -> list[int]:
    """The pixels that a beat can hold: whole tiles of a row, or an even part of one."""
    layer = _in_longest_rows(layer)
    row = layer.inputs[0].shape[-2]
    tile = layer.tile[-1]
    tiles_fill_the_row = row == tile * layer.output.shape[-2]
    return [pixels for pixels in divisors(row) if tile % pixels == 0 or (pixels % tile == 0 and tiles_fill_the_row)]


class WidePoolOffers(Offers[Pool]):
    def __init__(self, layer: Pool, device: Device, pixels: int) -> None:
        super().__init__(layer, device)
        layer = _in_longest_rows(layer)
        merged = math.gcd(pixels, layer.tile[-1])
        left = pixels // merged
        (source,) = layer.inputs
        channels = source.channels
        rest = dataclasses.replace(
            layer,
            inputs=(_with_row(source, source.shape[-2] // pixels, left * channels),),
            output=_with_row(layer.output, layer.output.shape[-2] // left, left * channels),
            tile=(*layer.tile[:-1], layer.tile[-1] // merged),
            falling=tuple(pixel * channels + channel for pixel in range(left) for channel in layer.falling),
        )
        self._plain = WidePoolUnit(device, rest, left * channels, merged=merged, channels=channels)

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        return list(scan_variants([self._plain], cycles, fixed))


def _in_longest_rows(layer: Pool) -> Pool:
    """Rows that have nothing to do with each other are one long row, as in a pool over the taps of a window."""
    (source,) = layer.inputs
    *outer_tiles, tile = layer.tile
    if math.prod(outer_tiles) > 1 or source.pixels != tile * layer.output.pixels or source.shape[-2] % tile:
        return layer
    return dataclasses.replace(
        layer,
        inputs=(dataclasses.replace(source, shape=(source.pixels, source.channels)),),
        output=dataclasses.replace(layer.output, shape=(layer.output.pixels, source.channels)),
        tile=(tile,),
    )


def _with_row(tensor: Tensor, pixels: int, channels: int) -> Tensor:
    return dataclasses.replace(tensor, shape=(*tensor.shape[:-2], pixels, channels))


@dataclass(frozen=True, eq=False)
class WidePoolUnit(PoolUnit):
    """Its `layer` and its `lanes` are those of the pool behind the trees."""

    merged: int = field(kw_only=True)  # pixels, by each tree
    channels: int = field(kw_only=True)  # of a real pixel

    @cached_property
    def inputs(self) -> tuple[Stream, ...]:
        (source,) = self.layer.inputs
        lanes = self.lanes * self.merged
        return (Stream(source.datatype, source.pixels, lanes, lanes),)

    @property
    def folding(self) -> dict[str, int | str]:
        return super().folding | {"pe": self.inputs[0].lanes}

    @property
    def pipeline(self) -> int:
        return address_bits(self.merged) + super().pipeline

    @cached_property
    def cost(self) -> Cost:
        """The first level sees the numbers as they came, so it needs no cells for the bits that a sum adds."""
        cost = super().cost
        bits = self.inputs[0].datatype.bits
        pixels = self.merged
        while pixels > 1:
            pairs = pixels // 2
            lane = Cost(ff=bits * pixels) + (Cost(lut=bits) + self._merging_cost) * pairs
            cost += lane * self.lanes + Cost(ff=1 + 2 * len(self.stages))
            bits = self.outputs[0].datatype.bits
            pixels -= pairs
        return cost

    def rtl(self, name: str) -> Rtl:
        plain = super().rtl(name)
        falling = Bits.of_array(self._falling[: self.channels])
        trees: dict[str, int | Bits] = {"MERGED": self.merged, "CHANNELS": self.channels, "FALLING": falling}
        return dataclasses.replace(plain, parameters={**plain.parameters, **trees})

    def hls(self) -> Hls:
        plain = super().hls()
        return dataclasses.replace(plain, constants={**plain.constants, "CHANNELS": self.channels})
