"""The matrix-vector units that are worth considering for a layer."""

from __future__ import annotations

from xnorflow.errors import InputError
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.foldings import Foldings, Priced
from xnorflow.hardware.units.matvec.matrix import Matrix
from xnorflow.hardware.units.matvec.unit import MatVecUnit
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.network.layers.matvec import MatVec
from xnorflow.target.device import Device

_MOST_WEIGHT_BITS = 31  # the C++ keeps them, with a sign, in words of 32


class MatVecOffers(Offers[MatVec]):
    folding_keys = ("pe", "simd", "weights", "products", "digits")

    def __init__(self, layer: MatVec, device: Device) -> None:
        super().__init__(layer, device)
        if layer.weight_type.bits > _MOST_WEIGHT_BITS:
            raise InputError(f"node {layer.origin!r} has weights of {layer.weight_type.bits} bits; use fewer")
        self._matrix = Matrix(layer)
        self._foldings = Foldings(device, self._matrix)
        self._units: dict[Dimensions, MatVecUnit] = {}

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        steps = cycles // self.layer.output.pixels
        return [self._unit(folding) for folding in self._foldings.within(steps, **fixed)]

    def _unit(self, folding: Priced) -> MatVecUnit:
        """The same object whenever it is asked for, so that what it has worked out is kept."""
        if folding.dims not in self._units:
            self._units[folding.dims] = MatVecUnit(self.device, self._matrix, folding.dims, folding.size)
        return self._units[folding.dims]
