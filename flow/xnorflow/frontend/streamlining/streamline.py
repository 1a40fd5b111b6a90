"""The `streamline` stage: gives the host the head of the graph, so that the rest starts at integers.

Nothing is reordered, and no threshold is made here. The functions between layers stay as the model wrote them, and
`lower` evaluates them.

What is left starts at three kinds of value, each of which holds the host's work before it:

    Entry      the levels of an input quantiser, which enter the core as small integers
    Shortcut   real numbers that join a branch of the core, as a Bi-Real stem's do. They enter in fixed point
    Carried    what only the tail reads, as a denoiser's input. It goes round the core
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xnorflow.errors import InputError
from xnorflow.frontend.cutting.cut import KEEP_LEVELS, PRODUCTS, Cut
from xnorflow.frontend.cutting.head import Crossing, crossings, on_host
from xnorflow.frontend.cutting.levels import Levels
from xnorflow.frontend.model import Node
from xnorflow.frontend.streamlining.entries import before_scaling, entry_at
from xnorflow.frontend.streamlining.idioms import as_prelu, without_straight_through
from xnorflow.frontend.streamlining.input_order import stream_order
from xnorflow.frontend.streamlining.norms import as_norm
from xnorflow.frontend.streamlining.raw_steps import steps_before_moves
from xnorflow.frontend.symbolic.values import FLOAT, Graph, Value, ordered, refuse_all, with_operands
from xnorflow.frontend.translating.datatypes import Typed
from xnorflow.frontend.translating.inputs import MOST_INPUT_BITS
from xnorflow.network.datatype import DataType
from xnorflow.runtime.ports import ModelPort


@dataclass(frozen=True, eq=False)
class Streamlined:
    graph: Graph
    inputs: Mapping[Value, ModelPort]
    datatypes: Mapping[Node, DataType]
    products: frozenset[Node]  # those that the core must do
    offered: frozenset[Node]  # of the head, and left to the core. The host can take those that it refuses
    typed: Typed  # what this was made of, for cutting it again
    input_steps: frozenset[Node]  # which the core must do only because its input is raw


def streamline(typed: Typed, refused: frozenset[Node] = frozenset(), by_cost: bool = True) -> Streamlined:
    """`refused` are nodes of the head that the host must take after all.

    Without `by_cost`, a quantised input that is also an output passes through the core.
    """
    graph = typed.graph.rewritten(without_straight_through).rewritten(as_prelu).rewritten(as_norm)
    graph = steps_before_moves(graph, typed.inputs)
    cut = Cut(graph, typed.inputs)
    refuse_all(cut.refusals())
    starts = _Starts(graph, cut, Levels(list(cut.head), typed.inputs), refused, typed.writable)

    causes: dict[str, str] = {}
    for crossing in crossings(graph, starts.on_host):
        try:
            starts.add(crossing, by_cost)
        except InputError as error:
            causes[crossing.place] = f"{crossing.place}: {error}"
    refuse_all(list(causes.values()))

    offered = frozenset(value.node for value in cut.head if value.node and value not in starts.on_host)
    input_steps = frozenset(value.node for value in cut.input_steps if value.node)
    rest = starts.rest_of_graph()
    return Streamlined(rest, typed.inputs, typed.datatypes, cut.products, offered - refused, typed, input_steps)


class _Starts:
    """The values that take the place of the host's."""

    def __init__(self, graph: Graph, cut: Cut, levels: Levels, refused: frozenset[Node], writable: bool) -> None:
        self.on_host = on_host(cut, levels, refused)
        self._writable = writable
        self._graph = graph
        self._cut = cut
        self._levels = levels
        self._readers = graph.readers()
        self._entering: dict[Value, Value] = {}
        self._carried: dict[Value, Value] = {}
        self._going_round: set[Crossing] = set()

    def add(self, crossing: Crossing, by_cost: bool) -> None:
        value, reader = crossing
        has_levels = value in self._levels.discrete
        is_output = isinstance(reader, str)
        is_raw = value in self._levels.grids and self._levels.grids[value].raw  # the host has only its integers
        can_go_round = (is_output or reader in self._cut.tail) and not is_raw
        if can_go_round and (not has_levels or (is_output and by_cost)):
            self._going_round.add(crossing)
            self._carried.setdefault(value, _start("Carried", value, computed=value))
        elif has_levels:
            start, zero = before_scaling(self.on_host[value] or value, self._levels)
            if start not in self._entering:
                entry = entry_at(start, zero, self._levels, self._readers, self._writable)
                self._entering[start] = _start("Entry", start, entry=entry)
        elif isinstance(reader, str) or reader.op in PRODUCTS or len(reader.sources) == 1 or value.dtype != FLOAT:
            raise _not_quantised(value)
        elif value not in self._entering:
            streamed = stream_order(value, self._readers)
            self._entering[value] = _start("Shortcut", value, computed=value, streamed=streamed)

    def rest_of_graph(self) -> Graph:
        new: dict[Value, Value] = {}

        def as_read(value: Value, reader: Value | str) -> Value:
            return self._carried[value] if Crossing(value, reader) in self._going_round else new[value]

        for value in self._graph.values:
            sources = {source: as_read(source, value) for source in value.sources}
            new[value] = self._entering.get(value) or with_operands(value, sources)
        return Graph.of(
            [*new.values(), *self._carried.values()],
            {name: as_read(value, name) for name, value in self._graph.outputs.items()},
        )


def _start(op: str, value: Value, **attributes: object) -> Value:
    return value.replace(op=op, operands=(), attributes=attributes)


def _not_quantised(value: Value) -> InputError:
    earlier = ordered([value])
    if layer := next((x for x in reversed(earlier) if x.op in PRODUCTS or "floats" in x.attributes), None):
        return InputError(
            f"its input, from {layer.node}, is not quantised; put a quantiser such as QuantIdentity or QuantReLU there"
        )
    if table := next((x for x in reversed(earlier) if x.op == "LookUp"), None):
        return InputError(
            f"its input, from the table of {table.node}, is not quantised; use a QuantEmbedding with one scale for all "
            "its entries, or put a QuantIdentity straight before this node"
        )
    names = " and ".join(repr(source.name) for source in earlier if source.op == "Input")
    if value.node and any(x.op not in KEEP_LEVELS | {"Input"} for x in earlier):
        return InputError(
            f"the input {names} reaches it without a quantiser after {value.node}; put a QuantIdentity there"
        )
    return InputError(
        f"the input {names} reaches it without a quantiser of at most {MOST_INPUT_BITS} bits; start the model with a "
        "QuantIdentity, or say what the input holds with --input-type and --input-scale "
        "(for bytes divided by 255: --input-type UINT8 --input-scale 0.003921569)"
    )
