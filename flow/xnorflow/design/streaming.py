"""The network that is folded, where weights are streamed.

A streamed matrix goes over its whole map for each few outputs, so it gives its sums channel by channel, and not pixel
by pixel. They must all be held before the order can be put right. That is cheapest after the activation, where they
have the fewest bits. So three layers become three others:

    window_3, matvec_3, threshold_2        matvec_3, threshold_2, reorder_3

The first holds the map and reads the windows out of it. The threshold now goes channel by channel too. The last is
a transposition. A matrix that compares its own sums is followed by a threshold called `sign_3`. That and the reordering
are links: they have no entry in a folding file, and so their folding is fixed here.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from xnorflow.design.assemble import readers
from xnorflow.hardware.blocks.ram import cheaper_ram
from xnorflow.network.datatype import DataType
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import MatVec, Rescale, Threshold, Transpose, Window
from xnorflow.network.layers.streamed import ByChannel, Streamed
from xnorflow.network.tensor import Tensor
from xnorflow.schema import REORDER, SIGN, link_of
from xnorflow.target.device import Device

STREAM = "stream"  # as a matrix's `weights`, in a folding file

Foldings = Mapping[str, dict[str, int | str]]  # by layer
Activation = Threshold | Rescale


class Replacement(NamedTuple):
    old: tuple[Layer, ...]  # in order; the last is the one that others read
    new: tuple[Layer, ...]  # likewise

    @property
    def streamed(self) -> Streamed:
        first = self.new[0]
        assert isinstance(first, Streamed)
        return first


def is_streamed(layer: Layer, fixed: Foldings) -> bool:
    return fixed.get(layer.name, {}).get("weights") == STREAM


def with_streams(network: Network, fixed: Foldings, device: Device) -> tuple[Network, dict[str, dict[str, int | str]]]:
    """The network to fold, and what is fixed of it. Equal layers are the same objects, and keep their prices."""
    replacements = [replacement(network, x, fixed) for x in network.layers if is_streamed(x, fixed)]
    if not replacements:
        return network, dict(fixed)
    gone = {layer for each in replacements for layer in each.old}
    in_place_of = {each.old[-1]: each.new for each in replacements}
    names = {each.old[-1].name: each.new[-1].name for each in replacements}

    layers: list[Layer] = []
    for layer in network.layers:
        if layer in in_place_of:
            first, *others = in_place_of[layer]
            layers += [_reading(first, names), *others]
        elif layer not in gone:
            layers.append(_reading(layer, names))
    outputs = tuple(_renamed(tensor, names) for tensor in network.outputs)

    folded = dataclasses.replace(network, layers=tuple(layers), outputs=outputs)
    quick = {layer.name: {"queue": "deep"} | fixed.get(layer.name, {}) for layer in _between_maps(folded)}
    links = {layer.name: _link_folding(layer, device) for each in replacements for layer in each.new}
    return folded, {**fixed, **quick, **{name: folding for name, folding in links.items() if folding}}


def _between_maps(network: Network) -> list[Layer]:
    """The sums and activations that a frame passes on its way from a reordering into a streamed matrix's map.

    Both wait meanwhile. Behind a queue of registers that would take so long that the frame needed a FIFO.
    """
    light = [layer for layer in network.layers if layer.kind in ("add", "rescale", "threshold")]
    after_reordering = {layer.name for layer in network.layers if layer.name.startswith(REORDER)}
    for layer in light:
        if any(tensor.name in after_reordering for tensor in layer.inputs):
            after_reordering.add(layer.name)
    before_map = {layer.inputs[0].name for layer in network.layers if isinstance(layer, Streamed)}
    for layer in reversed(light):
        if layer.name in before_map:
            before_map.update(tensor.name for tensor in layer.inputs)
    return [layer for layer in light if layer.name in after_reordering & before_map]


def replacement(network: Network, product: Layer, fixed: Foldings) -> Replacement:
    """What streaming this matrix does to it and its neighbours."""
    assert isinstance(product, MatVec)
    layers = {layer.name: layer for layer in network.layers}
    reading = readers(network)

    def only_reader(name: str) -> Layer | None:
        (reader, _), *others = reading[name]
        return None if others else layers.get(reader)

    before = layers.get(product.inputs[0].name)
    window = before if isinstance(before, Window) and only_reader(before.name) and _spares(before, product) else None
    after = only_reader(product.name)
    activation = after if isinstance(after, Activation) and _can_go_first(after, product, fixed) else None

    key = (STREAM, window, activation)
    if key not in product.derived:
        old = tuple(layer for layer in (window, product, activation) if layer)
        product.derived[key] = Replacement(old, _new_layers(window, product, activation))
    return product.derived[key]


def _spares(window: Window, product: MatVec) -> bool:
    """Whether to hold its map, rather than its windows. Those of a strided 1 × 1 kernel are the smaller."""
    is_its_own = window.output.shape == product.inputs[0].shape and window.groups == len(product.weights)
    return is_its_own and window.output.size > window.inputs[0].size


def _can_go_first(activation: Activation, product: MatVec, fixed: Foldings) -> bool:
    """Before the order is put right. There it gets one channel at a time."""
    sums = product.output
    narrows = activation.output.datatype.bits < sums.datatype.bits
    has_one_lane = fixed.get(activation.name, {}).get("pe", 1) == 1
    return sums.pixels > 1 and activation.inputs[0].shape == sums.shape and narrows and has_one_lane


def _new_layers(window: Window | None, product: MatVec, activation: Activation | None) -> tuple[Layer, ...]:
    sums = product.output
    if product.compares:
        sums = dataclasses.replace(sums, datatype=_type_of_sums(product))
        activation = _sign(product, sums)
    streamed = Streamed(
        inputs=(window or product).inputs, output=sums, origin=product.origin, product=product, window=window
    )
    if sums.pixels == 1:  # there is only one order
        return (streamed, activation) if activation else (streamed,)

    layers = [streamed.replace(output=_by_channel(sums))]
    if activation:
        layers.append(_activation_by_channel(activation))
    last = layers[-1].output
    reorder = Transpose(
        inputs=(dataclasses.replace(last, shape=(sums.channels, sums.pixels)),),
        output=Tensor(link_of(product.name, REORDER), (sums.pixels, sums.channels), last.datatype),
        origin=product.origin,
        axes=(1, 0),
    )
    return *layers, reorder


def _type_of_sums(product: MatVec) -> DataType:
    """If it is writable, with any weights."""
    if not product.writable:
        least, most = product.sum_range
        return DataType.spanning(least.min(), most.max())
    factors = product.inputs[0].datatype, product.weight_type
    reach = product.weights.shape[-1] * math.prod(max(-factor.low, factor.high) for factor in factors)
    return DataType.spanning(-reach, reach)


def _sign(product: MatVec, sums: Tensor) -> Threshold:
    steps = -product.starts.reshape(product.classes.count, sums.channels, 1)
    return Threshold(
        inputs=(sums,),
        output=dataclasses.replace(product.output, name=link_of(product.name, SIGN)),
        origin=product.origin,
        steps=steps,
        levels=np.broadcast_to([product.output.datatype.low, 1], (*steps.shape[:2], 2)),
        classes=product.classes,
        writable=product.writable,
        monotonic=product.writable,
    )


def _by_channel(tensor: Tensor) -> Tensor:
    return dataclasses.replace(tensor, shape=(tensor.channels, *tensor.shape[:-1], 1))


def _activation_by_channel(activation: Activation) -> Layer:
    return ByChannel(
        inputs=(_by_channel(activation.inputs[0]),),
        output=_by_channel(activation.output),
        origin=activation.origin,
        writable=activation.writable,
        activation=activation,
    )


def _link_folding(layer: Layer, device: Device) -> dict[str, int | str]:
    """Nothing for a layer that is no link. One page is enough: the next layer's map is the other, or else a FIFO."""
    if layer.name.startswith(SIGN):
        return {"pe": 1, "tables": "auto", "queue": "deep"}
    if layer.name.startswith(REORDER):
        memory = cheaper_ram(device, layer.output.size, layer.output.datatype.bits)
        return {"pe": 1, "pages": "one", "memory": "block" if memory.block else "lut"}
    return {}


def _renamed(tensor: Tensor, names: Mapping[str, str]) -> Tensor:
    return dataclasses.replace(tensor, name=names.get(tensor.name, tensor.name))


def _reading(layer: Layer, names: Mapping[str, str]) -> Layer:
    """The layer, with its inputs under their new names."""
    inputs = tuple(_renamed(tensor, names) for tensor in layer.inputs)
    if inputs == layer.inputs:
        return layer
    if inputs not in layer.derived:
        layer.derived[inputs] = layer.replace(inputs=inputs)
    return layer.derived[inputs]
