"""Whether the hardware of one writable network can take another's numbers, and that network in the hardware's tables.

The front end makes the same layers for every model of the same shapes and declared types. A model may still need less
than the hardware has: its offsets may happen to be the same in all pixels, or its function may step less often. Its
tables are then spread over the room that there is. Anything else that differs is refused.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from xnorflow.errors import InputError
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import Add, MatVec, Rescale, Threshold
from xnorflow.network.padding import Padding
from xnorflow.network.tensor import Tensor

_BY_CLASS = ("thresholds", "steps", "levels", "offsets")  # the tables whose first axis is the class
_MOST_SHOWN = 60  # characters of a field's value


def fitted(network: Network, built: Network) -> Network:
    """`network`, in the layers of `built`. Raises InputError with the first layer that differs, and how."""
    _check_ports("input", network.inputs, built.inputs)
    layers = []
    for layer, room in zip(network.layers, built.layers):
        layers.append(_spread(layer, room))
        for difference in _differences(layers[-1], room):
            raise InputError(f"{_title(layer)} {difference}")
    if len(network.layers) > len(layers):
        raise InputError(f"{_title(network.layers[len(layers)])} comes after the build's last layer")
    if len(built.layers) > len(layers):
        raise InputError(f"it ends before the build's {_title(built.layers[len(layers)])}")
    _check_ports("output", network.outputs, built.outputs)
    return dataclasses.replace(network, layers=tuple(layers))


def _title(layer: Layer) -> str:
    return f"{layer.name} (node {layer.origin!r})" if layer.origin else layer.name


def _check_ports(side: str, tensors: tuple[Tensor, ...], built: tuple[Tensor, ...]) -> None:
    if len(tensors) != len(built):
        raise InputError(f"its core has {len(tensors)} {side}s, and the build's has {len(built)}")
    for number, (tensor, room) in enumerate(zip(tensors, built)):
        for difference in _tensor_differences(f"{side}_{number}", tensor, room):
            raise InputError(f"its core {difference}")


def _spread(layer: Layer, room: Layer) -> Layer:
    """With the classes and the number of steps that the hardware has, if those are no fewer than its own."""
    is_alike = type(layer) is type(room) and layer.output.shape == room.output.shape
    if not (is_alike and layer.writable and room.writable):
        return layer
    assert isinstance(layer, MatVec | Threshold | Add | Rescale) and isinstance(room, type(layer))
    if layer.classes.joined(room.classes) == room.classes:
        rows = layer.classes.rows_for(room.classes)
        tables = {name: table[rows] for name in _BY_CLASS if (table := getattr(layer, name, None)) is not None}
        layer = layer.replace(classes=room.classes, **tables)
    if isinstance(layer, Threshold) and isinstance(room, Threshold) and not layer.monotonic:
        more = ((0, 0), (0, 0), (0, max(0, room.steps.shape[-1] - layer.steps.shape[-1])))
        never = layer.inputs[0].datatype.high + 1
        steps = np.pad(layer.steps, more, constant_values=never)
        layer = layer.replace(steps=steps, levels=np.pad(layer.levels, more, "edge"))
    return layer


def _differences(layer: Layer, room: Layer) -> Iterator[str]:
    """What a user would look for first comes first."""
    if type(layer) is not type(room):
        yield f"stands where the build has {_title(room)}"
    if isinstance(layer, MatVec) and isinstance(room, MatVec):
        yield from _weight_differences(layer, room)
    if len(layer.inputs) != len(room.inputs):
        yield f"has {len(layer.inputs)} inputs, and in the build {len(room.inputs)}"
    for pair in zip(layer.inputs, room.inputs):
        yield from _tensor_differences("an input", *pair)
    yield from _tensor_differences("an output", layer.output, room.output)
    if getattr(layer, "classes", None) != getattr(room, "classes", None):
        yield "needs other constants for some pixels, as for a border that is not padded with the integer zero"

    for field in dataclasses.fields(layer):
        own, built = (_as_built(getattr(x, field.name)) for x in (layer, room))
        if field.name in ("origin", "inputs", "output"):
            continue
        if not isinstance(own, np.ndarray) and not isinstance(built, np.ndarray):
            if own != built:
                yield f"has the {field.name} {own!s:.{_MOST_SHOWN}}, and in the build {built!s:.{_MOST_SHOWN}}"
        elif np.shape(own) != np.shape(built):
            yield f"has {field.name} of the shape {list(np.shape(own))}, and in the build {list(np.shape(built))}"
        elif not layer.writable and not np.array_equal(own, built):
            yield f"has other {field.name} than in the build, where they are constants"


def _weight_differences(layer: MatVec, room: MatVec) -> Iterator[str]:
    if layer.weights.shape != room.weights.shape:
        yield f"has {_matrix(layer)} weights, and in the build {_matrix(room)}"
    if (layer.weight_type, layer.narrow) != (room.weight_type, room.narrow):
        yield f"has weights of {_weight_type(layer)}, and in the build of {_weight_type(room)}"


def _matrix(layer: MatVec) -> str:
    groups, outputs, inputs = layer.weights.shape
    return f"{outputs} x {inputs}" if groups == 1 else f"{groups} groups of {outputs} x {inputs}"


def _weight_type(layer: MatVec) -> str:
    return f"{layer.weight_type} with a narrow range" if layer.narrow else str(layer.weight_type)


def _tensor_differences(role: str, tensor: Tensor, built: Tensor) -> Iterator[str]:
    if tensor.shape != built.shape:
        yield f"has {role} of the shape {list(tensor.shape)}, and in the build {list(built.shape)}"
    if tensor.datatype != built.datatype:
        yield f"has {role} of {tensor.datatype}, and in the build of {built.datatype}"
    if tensor.name != built.name:
        yield f"has {role} from {tensor.name}, and in the build from {built.name}"


def _as_built(value: Any) -> Any:
    """Without what is there only for the report."""
    return dataclasses.replace(value, wanted=(), corrected=False) if isinstance(value, Padding) else value
