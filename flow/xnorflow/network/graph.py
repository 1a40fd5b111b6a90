"""A graph of integer layers, with the host's steps at both ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.network.tensor import Tensor
from xnorflow.runtime.host import Host


@dataclass(frozen=True, eq=False)
class Network:
    inputs: tuple[Tensor, ...]  # what `host.quantise` gives, in order
    layers: tuple[Layer, ...]  # each after the layers that it reads
    outputs: tuple[Tensor, ...]  # what `host.dequantise` takes, in order
    host: Host

    @property
    def writable(self) -> bool:
        """Whether its hardware serves other models too."""
        return any(layer.writable for layer in self.layers)

    def validate(self) -> None:
        """Raise ValueError unless every tensor is made once, before it is read, with the reader's size and type."""
        made: dict[str, Tensor] = {}

        def check_made(tensors: Sequence[Tensor]) -> None:
            for tensor in tensors:
                source = made.get(tensor.name)
                if source is None or source.size != tensor.size or source.datatype != tensor.datatype:
                    raise ValueError(f"{tensor} is read, but {source} is made")

        def make(tensor: Tensor) -> None:
            if tensor.name in made:
                raise ValueError(f"{tensor.name} is made twice")
            made[tensor.name] = tensor

        for tensor in self.inputs:
            make(tensor)
        for layer in self.layers:
            check_made(layer.inputs)
            make(layer.output)
        check_made(self.outputs)

    def trace(self, inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Every tensor, by name, for integer frames stacked on the first axis. Each is in a narrow signed type."""
        values = {tensor.name: _narrowed(frames) for tensor, frames in zip(self.inputs, inputs, strict=True)}
        for layer in self.layers:
            values[layer.name] = _narrowed(layer.run(*_read(values, layer.inputs)))
        return values

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [values.astype(np.int64) for values in _read(self.trace(inputs), self.outputs)]

    def __str__(self) -> str:
        lines = []
        for layer in self.layers:
            sources = ", ".join(tensor.name for tensor in layer.inputs)
            lines.append(f"{layer.name}: {layer.output.datatype}{list(layer.output.shape)} from {sources}")
        return "\n".join(lines)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """The windows of one full HD picture are 150 million values: over a gigabyte in int64."""
    if values.dtype == np.int8 or not values.size:
        return values
    reach = max(-int(values.min()), int(values.max()) + 1)
    return values.astype(np.min_scalar_type(-reach), copy=False)


def _read(values: dict[str, np.ndarray], tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """Each in the shape that its reader gives it."""
    return [values[tensor.name].reshape(-1, *tensor.shape) for tensor in tensors]
