"""Walks the graph once, and makes a layer only when it must.

Every tensor is held as a `Deferred`: a function of an integer stream, and an order. An element-wise operator only makes
the function longer, and a change of layout only changes the order. A product, a pool or a sum of branches needs
integers, so there the function becomes a layer (`activations.py`), and the result starts a new stream.

    Conv                 sums = matvec(window(x))      a new stream
    BatchNormalization   f(sums)                       no layer
    BipolarQuant         g(f(sums))                    no layer
    Conv                 threshold(sums), and so on    g(f) is evaluated, and its steps become thresholds
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.lowering import joins, maps, windows
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.copies import pads_with_copies
from xnorflow.frontend.lowering.deferred import Deferred, activated, extended
from xnorflow.frontend.lowering.gates import lower_gate
from xnorflow.frontend.lowering.interpolation import lower_interpolation
from xnorflow.frontend.lowering.matmuls import lower_matmul
from xnorflow.frontend.lowering.norms import lower_norm
from xnorflow.frontend.lowering.pools import lower_pool
from xnorflow.frontend.lowering.products import lower_product
from xnorflow.frontend.lowering.reductions import lower_reduction
from xnorflow.frontend.lowering.shortcuts import shortcut_entry
from xnorflow.frontend.lowering.softmax import lower_softmax
from xnorflow.frontend.lowering.streams import INTEGERS, IntegerStream, Linear
from xnorflow.frontend.lowering.sums import check_blur
from xnorflow.frontend.lowering.tail import Tail
from xnorflow.frontend.lowering.transposes import as_wanted
from xnorflow.frontend.model import Node
from xnorflow.frontend.streamlining.entries import Entry
from xnorflow.frontend.streamlining.streamline import Streamlined
from xnorflow.frontend.symbolic.functions import (
    DECISIONS,
    Function,
    discrete_steps,
    is_discrete,
    peel,
    substitute,
    tails,
)
from xnorflow.frontend.symbolic.orders import channels_first
from xnorflow.frontend.symbolic.values import ELEMENTWISE, Graph, Value, refuse_all, with_operands
from xnorflow.frontend.translating.operators.quantisers import is_quantised

_ENDS_A_QUANTISER = DECISIONS | {"Where", "Min", "Max"}


class Refusal(InputError):
    """Of these nodes, by the core."""

    nodes: frozenset[Node | None] = frozenset()


class Walk:
    """Making one does the walk. Afterwards `builder` has the layers, and `outputs` the host's work after them."""

    def __init__(self, streamlined: Streamlined, by_cost: bool = True) -> None:
        graph = streamlined.graph
        self.builder = Builder(streamlined.typed.writable)
        self.entries: dict[IntegerStream, Entry] = {}
        self.functions: dict[Value, Deferred] = {}  # each tensor as it was before a layer took its function over
        self._tensors: dict[Value, Deferred] = {}  # each tensor as its readers take it
        self._on_host: dict[Value, Value] = {}  # as the host computes them from the core's outputs
        self._streamlined = streamlined
        self._by_cost = by_cost
        self._datatypes = streamlined.datatypes
        self._readers = graph.readers()
        self._is_output = set(graph.outputs.values())
        self._tail = Tail(graph, streamlined.products, self.builder, by_cost)

        with np.errstate(all="ignore"):
            self._visit_all(graph)
            self.outputs: Mapping[str, Value] = {name: self._for_host(value) for name, value in graph.outputs.items()}

    def _visit_all(self, graph: Graph) -> None:
        causes = {}
        for value in graph.values:
            if not all(source in self._tensors or source in self._on_host for source in value.sources):
                continue  # it follows a node that was refused
            self.builder.value = value
            self.builder.node = value.node
            try:
                self._visit(value)
            except InputError as error:
                causes[value] = f"{value.node}: {error}"
            except RecursionError:
                causes[value] = f"{value.node}: hundreds of activations follow each other before it; use fewer"
        try:
            refuse_all(list(causes.values()))
        except InputError as error:
            refusal = Refusal(str(error))
            refusal.nodes = frozenset(value.node for value in causes)
            raise refusal from None

    def _visit(self, value: Value) -> None:
        if value.op == "Carried":
            self._on_host[value] = value
            return
        tensor = self._in_tail(value) if value in self._tail else self._lowered(value)
        if tensor is None:
            self._leave_to_host(value)
            return
        self.functions[value] = tensor
        if self._forks_after_quantiser(value, tensor):  # so that every branch starts from the narrow stream
            tensor = self._narrowed(value, tensor) if value in self._tail else activated(self.builder, tensor)
        self._tensors[value] = tensor

    def _in_tail(self, value: Value) -> Deferred | None:
        """None if it is the host's work."""
        if not all(source in self._tensors for source in value.sources):
            return None
        if not self._tail.suits_core(value, [self._tensors[source] for source in value.sources]):
            return None
        return self._tail.on_trial(value, lambda: self._lowered(value))

    def _narrowed(self, value: Value, tensor: Deferred) -> Deferred:
        """From the stream of its quantiser's levels, unless the host had better compute those."""
        return self._tail.on_trial(value, lambda: activated(self.builder, tensor)) or tensor

    def _forks_after_quantiser(self, value: Value, tensor: Deferred) -> bool:
        readers = self._readers[value]
        uses = len(readers) + 1 if value in self._is_output else len(readers)
        if uses < 2:
            return False
        needs_integers = is_quantised(value) or any(reader.op not in ELEMENTWISE for reader in readers)
        return needs_integers and is_discrete(tensor.term)

    def _lowered(self, value: Value) -> Deferred:
        operands = as_wanted(self.builder, value, [self._tensors[source] for source in value.sources])
        match value.op:
            case "Entry":
                return self._entered(value, value.attributes["entry"])
            case "Shortcut":
                return self._entered(value, shortcut_entry(value, self._streamlined))
            case "Softmax":
                return lower_softmax(self.builder, value, self._tensors, self._readers)
            case "Standardise":
                return lower_norm(self.builder, value, operands[0])
            case "MatMul":
                return lower_matmul(self.builder, value, self._tensors)
            case "LogSoftmax":
                raise InputError("it is built only after the last layer, on the host; use a Softmax and a quantiser")
            case "Ranking" | "Ranked":
                raise InputError("it is built only after the last layer, on the host; move it to the model's end")
            case "Arrange":
                return self._arranged(value, operands[0])
            case "Pad":
                return operands[0].padded(**value.attributes)
            case "Concat":
                return joins.lower_concat(self.builder, value, self._tensors, self._by_cost)
            case "Pool":
                return lower_pool(self.builder, value, operands[0])
            case "Interpolate":
                return lower_interpolation(self.builder, value, operands[0])
            case "Reduce":
                return lower_reduction(self.builder, value, operands[0])
            case "Windows":
                laid_out = windows.laid_out(self.builder, operands[0].channels_last(), value.attributes["window"])
                return Deferred.of(laid_out, channels_first(laid_out.stream.shape))
            case "Dense" | "Conv" | "ConvTranspose":
                assert value.node
                return lower_product(self.builder, value, operands[0], self._datatypes.get(value.node))
        return self._elementwise(value, operands)

    def _elementwise(self, value: Value, operands: list[Deferred]) -> Deferred:
        first, *others = operands
        if not all(other.follows(first) for other in others):
            if value.op == "Mul":
                return lower_gate(self.builder, value, operands)
            return joins.lower_sum(self.builder, value, operands)
        result = extended(value, self._tensors)
        if result is None and not others:
            # Copies of one element, as after an upsampling, need a stream in which each has its own place.
            result = extended(value, {value.sources[0]: joins.own_stream(self.builder, first)})
        if result is None:
            raise InputError(
                f"its constants differ between copies of one element; apply it before {maps.mover(first)}, which "
                "makes those copies"
            )
        return result

    def _entered(self, value: Value, entry: Entry) -> Deferred:
        shape = entry.integers.shape
        ends = entry.datatype if self.builder.writable and not entry.fixed_point else entry
        stream = self.builder.stream(
            shape, ends.low, ends.high, entry.datatype, fixed_point=entry.fixed_point, raw=entry.raw
        )
        self.entries[stream] = entry
        if entry.fixed_point:
            step = float(entry.slope.max())
            self.builder.note(stream, f"is a float shortcut, in steps of {step:.3g} up to ±{step * entry.high:g}")
        integers = Deferred.of(Linear.of(stream), entry.order)
        slope = integers.scatter(entry.slope)
        offset = integers.scatter(entry.offset)
        assert slope is not None and offset is not None  # an input's stream holds each element once
        return Deferred(Linear(stream, slope, offset).term(value.dtype), entry.order)

    def _arranged(self, value: Value, tensor: Deferred) -> Deferred:
        moved = tensor.take(value.attributes["order"])
        if value not in self._tail and maps.scatters_copies(tensor, moved, value):
            with contextlib.suppress(InputError):
                moved = joins.own_stream(self.builder, tensor).take(value.attributes["order"])
        if not maps.holds_whole_frames(tensor):  # such a Concat stays the one to blame
            moved = moved.replace(moved_by=value)
        if pads_with_copies(value):
            moved = moved.replace(copying_pads=(*moved.copying_pads, value))
        is_last_resize = value.node and value.node.op in ("Resize", "Upsample") and value in self._tail
        if is_last_resize and (is_discrete(moved.term) or peel(moved.term).core.op == INTEGERS):
            with contextlib.suppress(InputError):  # a layer, and not the host's work, wherever it can stream
                return joins.own_stream(self.builder, moved)
        return moved

    def _leave_to_host(self, value: Value) -> None:
        sources = {source: self._for_host(source) for source in value.sources}
        self._on_host[value] = with_operands(value, sources)

    def _for_host(self, value: Value) -> Value:
        """The core goes on to the last quantiser if that is cheap; the host computes whatever follows it."""
        if value in self._on_host:
            return self._on_host[value]
        tensor = self._tensors[value]
        if quantiser := _last_quantiser(tensor.term):
            self.builder.node = value.node
            in_core = self._narrowed(value, tensor.replace(term=quantiser)).term
            tensor = tensor.replace(term=substitute(tensor.term, quantiser, in_core))
        try:
            check_blur(Function(tensor.term), tensor.stream)
        except InputError as error:
            raise InputError(f"{value.node}: {error}") from None
        self._on_host[value] = tensor.on_host()
        return self._on_host[value]


def _last_quantiser(term: Value) -> Value | None:
    """With its scale, but without any further function of its levels."""
    discrete = discrete_steps(term)
    peeled = tails([term])
    while term in discrete:
        if peeled[term].core.op in _ENDS_A_QUANTISER or len(term.sources) > 1:
            return term
        (term,) = term.sources
    return None
