"""One file for each kind of layer: the units that can compute it, and which of them are worth offering."""

from __future__ import annotations

from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units.abreast import Abreast
from xnorflow.hardware.units.add import AddOffers
from xnorflow.hardware.units.centre import CentreOffers
from xnorflow.hardware.units.concat import ConcatOffers
from xnorflow.hardware.units.exponential import ExponentialOffers
from xnorflow.hardware.units.matmul import MatMulOffers
from xnorflow.hardware.units.matvec.offers import MatVecOffers
from xnorflow.hardware.units.multiply import MultiplyOffers
from xnorflow.hardware.units.normalise import NormaliseOffers
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.hardware.units.overlap import OverlapOffers
from xnorflow.hardware.units.pool import PoolOffers
from xnorflow.hardware.units.rescale import RescaleOffers
from xnorflow.hardware.units.resize import ResizeOffers
from xnorflow.hardware.units.slice import SliceOffers
from xnorflow.hardware.units.streamed.by_channel import ByChannelOffers
from xnorflow.hardware.units.streamed.offers import StreamedOffers
from xnorflow.hardware.units.threshold_line import ThresholdOrLineOffers
from xnorflow.hardware.units.transpose import TransposeOffers
from xnorflow.hardware.units.window import WindowOffers
from xnorflow.hardware.units.writable.sums import WritableAddOffers, WritableRescaleOffers
from xnorflow.hardware.units.writable.threshold import WritableThresholdOffers
from xnorflow.network.layer import Layer
from xnorflow.network.layers.streamed import ByChannel
from xnorflow.target.device import Device

OFFERS: dict[str, type[Offers]] = {
    "add": AddOffers,
    "centre": CentreOffers,
    "concat": ConcatOffers,
    "exponential": ExponentialOffers,
    "matmul": MatMulOffers,
    "matvec": MatVecOffers,
    "multiply": MultiplyOffers,
    "normalise": NormaliseOffers,
    "overlap": OverlapOffers,
    "pool": PoolOffers,
    "rescale": RescaleOffers,
    "resize": ResizeOffers,
    "slice": SliceOffers,
    "streamed": StreamedOffers,
    "threshold": ThresholdOrLineOffers,
    "transpose": TransposeOffers,
    "window": WindowOffers,
}
_WRITABLE_OFFERS: dict[str, type[Offers]] = {
    "add": WritableAddOffers,
    "matvec": MatVecOffers,
    "rescale": WritableRescaleOffers,
    "threshold": WritableThresholdOffers,
}


def units_for(layer: Layer, cycles: int, device: Device, fixed: Fixed | None = None) -> list[Unit]:
    """The ways worth considering to build `layer` in at most `cycles` a frame, with the folding keys in `fixed`.

    They take at most one pixel in a cycle, unless `fixed` says otherwise.
    """
    if fixed and abreast(layer, device).is_asked_for(fixed):
        return abreast(layer, device).as_asked(cycles, fixed)
    return list(_offers(layer, device).within(cycles, fixed or {}))


def interleaved_windows(layer: Layer, cycles: int, device: Device, fixed: Fixed) -> list[Unit]:
    """Further ways to build a window, for which its readers must be built anew: design/orders.py does that."""
    offers = _offers(layer, device)
    assert isinstance(offers, WindowOffers)
    return list(offers.interleaved(cycles, fixed))


def _offers(layer: Layer, device: Device) -> Offers:
    if device not in layer.derived and isinstance(layer, ByChannel):
        layer.derived[device] = ByChannelOffers(layer, device, usual=_offers(layer.activation, device))
    if device not in layer.derived:
        layer.derived[device] = _offers_of(layer)(layer, device)
    return layer.derived[device]


def abreast(layer: Layer, device: Device) -> Abreast:
    """The ways to build `layer` for several pixels in a cycle."""
    if (Abreast, device) not in layer.derived:
        layer.derived[Abreast, device] = Abreast(layer, device, _offers_of(layer))
    return layer.derived[Abreast, device]


def folding_keys(layer: Layer) -> tuple[str, ...]:
    """What a folding file may say of `layer`."""
    return _offers_of(layer).folding_keys


def _offers_of(layer: Layer) -> type[Offers]:
    if isinstance(layer, ByChannel):
        layer = layer.activation
    return (_WRITABLE_OFFERS if layer.writable else OFFERS)[layer.kind]
