"""Collects the layers that the walk makes, and what is to be reported of them."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.model import Node
from xnorflow.frontend.symbolic.declared import Arrival
from xnorflow.frontend.symbolic.values import Value
from xnorflow.network.datatype import DataType
from xnorflow.network.layer import Layer
from xnorflow.network.tensor import Tensor

# A stream is never stored, so the limit on tensors is not its limit. But the RTL and the C++ work out the sizes of a
# frame in 32-bit integers.
MOST_STREAMED = 2**31 - 1


@dataclass(frozen=True)
class ProductCost:
    """The model's own cost of one product, with the types that it declares, whatever is built for it."""

    layer: str
    node: str
    input_datatype: str
    weight_datatype: str
    macs: int
    bops: int
    weight_bits: int
    weights: int
    nonzero_weights: int


@dataclass(frozen=True)
class PaddingNote:
    layer: str
    origin: str
    corrected: bool
    text: str


class Builder:
    """Its names are temporary: layers get theirs once they have been fused."""

    def __init__(self, writable: bool = False) -> None:
        self.writable = writable  # `writable/` then makes the layers that hold trained numbers
        self.value: Value | None = None  # the one at hand
        self.layers: list[Layer] = []
        self.streams: dict[str, IntegerStream] = {}
        self.node: Node | None = None  # and the node that is to blame
        self.products: list[ProductCost] = []
        self.paddings: list[PaddingNote] = []
        self.notes: list[tuple[str, str]] = []  # a layer's name, and what follows it in a sentence
        self.activations: dict[Value, Linear] = {}  # functions that layers already compute
        self.arms: dict[Tensor, Sequence[IntegerStream]] = {}  # of each concatenation
        self.turning: list[str] = []  # writable thresholds that may rise in one pixel, and fall in the next
        self._shared: dict[Hashable, IntegerStream] = {}
        self._numbers = itertools.count()

    @property
    def origin(self) -> str:
        return self.node.name if self.node else ""

    @property
    def arrival(self) -> Arrival:
        """What holds in every model for the input of the value at hand."""
        assert self.value
        return Arrival.of(self.value.sources[0])

    @contextlib.contextmanager
    def at_node(self, node: Node | None) -> Iterator[None]:
        """Layers that are added meanwhile have this node as their origin, if there is one."""
        outer = self.node
        self.node = node or outer
        try:
            yield
        finally:
            self.node = outer

    @contextlib.contextmanager
    def undone_if_refused(self) -> Iterator[None]:
        """If the block raises InputError, all that it has added is forgotten."""
        earlier = {name: held.copy() for name, held in vars(self).items() if isinstance(held, list | dict)}
        try:
            yield
        except InputError:
            vars(self).update(earlier)
            raise

    def stream(
        self, shape: Sequence[int], low: Any, high: Any, datatype: DataType | None = None, **facts: Any
    ) -> IntegerStream:
        """A new stream, by default of the narrowest type. `facts` are further fields of `IntegerStream`."""
        _check_length(shape)
        low = np.broadcast_to(low, shape[-1])
        high = np.broadcast_to(high, shape[-1])
        check_width(max(-float(low.min()), float(high.max())))
        datatype = datatype or DataType.spanning(low.min(), high.max())
        if datatype.bipolar:
            facts["spacing"] = 2
        tensor = Tensor(f"stream_{next(self._numbers)}", tuple(map(int, shape)), datatype)
        stream = IntegerStream(tensor, low.astype(np.int64), high.astype(np.int64), **facts)
        self.streams[tensor.name] = stream
        return stream

    def like(self, source: IntegerStream, shape: Sequence[int], low: Any, high: Any) -> IntegerStream:
        """A new stream whose elements are some of the source's."""
        return self.stream(
            shape,
            low,
            high,
            source.tensor.datatype,
            spacing=source.spacing,
            raw=source.raw,
            **_passed_on(source, shape),
        )

    def sums_of(self, source: IntegerStream, shape: Sequence[int], low: Any, high: Any) -> IntegerStream:
        """A new stream whose elements are sums of the source's."""
        return self.stream(shape, low, high, **_passed_on(source, shape))

    def add(
        self, kind: type[Layer], inputs: Sequence[IntegerStream], output: IntegerStream, **fields: Any
    ) -> IntegerStream:
        """Adds a layer, and gives its output. Two branches that ask for the same window or pool share one."""
        tensors = tuple(stream.tensor for stream in inputs)
        has_tables = any(isinstance(field, np.ndarray) for field in fields.values())
        if not has_tables:
            key = (kind, tensors, output.shape, tuple(fields.items()))
            existing = self._shared.setdefault(key, output)
            if existing is not output:
                return existing
        self.layers.append(kind(inputs=tensors, output=output.tensor, origin=self.origin, **fields))
        return output

    def note(self, stream: IntegerStream, text: str) -> None:
        """Tells the user something of the layer that makes this stream."""
        self.notes.append((stream.tensor.name, text))


def _passed_on(source: IntegerStream, shape: Sequence[int]) -> dict[str, Any]:
    blur = source.blur if shape[-1] == source.channels else np.max(source.blur)
    return {"fixed_point": source.fixed_point, "joined": source.joined, "blur": blur}


def _check_length(shape: Sequence[int]) -> None:
    elements = math.prod(shape)
    if elements > MOST_STREAMED:
        raise InputError(
            f"it would stream {elements:,} elements a frame, counting each once for every window that holds it, and "
            f"the limit is {MOST_STREAMED:,}; use a smaller input, a smaller kernel or fewer channels"
        )
