"""What every kind of layer provides."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from xnorflow.network.tensor import Tensor


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer(ABC):
    """An exact function from integer tensors to one integer tensor. Its fields are what a build folder stores."""

    kind: ClassVar[str]

    inputs: tuple[Tensor, ...]
    output: Tensor
    origin: str = ""  # the ONNX node's name: data, never an identifier
    writable: bool = False  # its tables are loaded, so no hardware may depend on the numbers in them

    @property
    def name(self) -> str:
        """Its kind and position, such as `matvec_0`."""
        return self.output.name

    @abstractmethod
    def run(self, *frames: np.ndarray) -> np.ndarray:
        """Integers of shape (frames, *input.shape) for each input, to (frames, *output.shape)."""

    @cached_property
    def derived(self) -> dict[object, Any]:
        """Room for what later stages work out from this layer, so that it is worked out once and freed with it."""
        return {}

    def replace(self, **changes: Any) -> Layer:
        return dataclasses.replace(self, **changes)
