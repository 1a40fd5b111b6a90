"""How much of the tail is worth a place in the core.

A pool, a sum of branches or a last quantiser is usually a small layer that leaves the host less to fetch and to do. But
behind a curve it needs that curve as a table: a detector's Sigmoid of 19-bit sums, in 18 channels, would take more LUTs
than the whole chip has, for work that the host does in microseconds. So each such step is built on trial, and is taken
back if its constants turn out large. The host then computes that step, and all that follows it.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.cutting.cut import KEEP_LEVELS, PRODUCTS, tail_of
from xnorflow.frontend.lowering import formulas
from xnorflow.frontend.lowering.builder import Builder
from xnorflow.frontend.lowering.deferred import Deferred
from xnorflow.frontend.lowering.streams import INTEGERS
from xnorflow.frontend.model import Node
from xnorflow.frontend.symbolic.functions import is_discrete, peel
from xnorflow.frontend.symbolic.values import ELEMENTWISE, Graph, Value
from xnorflow.network.layer import Layer

# What the constants of one step may take. A LUT holds 64 bits, so the first is about a thousand LUTs, or four BRAM18.
_MOST_BITS = 1 << 16
_MOST_BITS_A_CHANNEL = 256  # a wide layer may have this instead: the 15 thresholds of a 4-bit quantiser


class Tail:
    """Without `by_cost` the core takes all that it can. That is the cut for which older folding files were written."""

    def __init__(self, graph: Graph, products: Iterable[Node], builder: Builder, by_cost: bool) -> None:
        self._values = tail_of(graph, products)
        self._builder = builder
        self._by_cost = by_cost
        self._spread_again = _spread_again(graph, self._values)

    def __contains__(self, value: Value) -> bool:
        return value in self._values

    def suits_core(self, value: Value, operands: Sequence[Deferred]) -> bool:
        """Whether this value of the tail is worth a trial."""
        if value.op in PRODUCTS:
            return True
        if value.op not in KEEP_LEVELS or value.op == "Interpolate":
            return False
        first, *others = operands
        is_one_function = value.op in ELEMENTWISE and all(other.follows(first) for other in others)
        if is_one_function or value.op in ("Arrange", "Pad"):
            return True  # it needs no layer
        if value.op in ELEMENTWISE and value.op not in ("Add", "Sub"):
            return False
        if not self._by_cost:
            return True
        # To meet its own mean again, a map would have to wait in a FIFO of a whole frame.
        return value not in self._spread_again and not any(_needs_a_large_table(x) for x in operands)

    def on_trial(self, value: Value, build: Callable[[], Deferred]) -> Deferred | None:
        """What `build` gives. None, with its layers taken back, if they cannot be built or cost too much."""
        known = len(self._builder.layers)
        with contextlib.suppress(InputError), self._builder.undone_if_refused():
            result = build()
            has_a_choice = self._by_cost and value in self and value.op not in PRODUCTS
            if has_a_choice and (_joins_whole_frames(value, result) or _are_large(self._builder.layers[known:])):
                raise InputError("the host does this more cheaply")
            return result
        return None


def _joins_whole_frames(value: Value, result: Deferred) -> bool:
    """Maps that are joined on another axis than their channels' would each wait, whole, for the one before."""
    return value.op == "Concat" and result.moved_by is value


def _needs_a_large_table(tensor: Deferred) -> bool:
    """Whether it is a curve with no quantiser, and so has a level for each sum. Even a trial of that takes long."""
    core = peel(tensor.term).core
    stream = tensor.stream
    if core.op == INTEGERS or is_discrete(core) or formulas.has_formula(core, stream):
        return False
    return stream.count * stream.channels * stream.tensor.datatype.bits > _MOST_BITS


def _are_large(layers: Sequence[Layer]) -> bool:
    channels = max((layer.output.channels for layer in layers), default=0)
    return sum(map(_constant_bits, layers)) > max(_MOST_BITS, _MOST_BITS_A_CHANNEL * channels)


def _constant_bits(layer: Layer) -> int:
    fields = (getattr(layer, field.name) for field in dataclasses.fields(layer))
    tables = [field for field in fields if isinstance(field, np.ndarray) and field.size]
    if layer.writable:  # by its widths, or the cut would follow from the numbers
        return sum(table.size for table in tables) * max(layer.inputs[0].datatype.bits, layer.output.datatype.bits) // 2
    return sum(table.size * int(np.abs(table).max()).bit_length() for table in tables)


def _spread_again(graph: Graph, tail: set[Value]) -> set[Value]:
    """The reductions of the tail whose results are broadcast over another branch, as a mean that is subtracted."""
    readers = graph.readers()
    leading_to_it: set[Value] = set()
    for value in reversed(graph.values):
        for reader in readers[value] if value in tail else ():
            is_broadcast = reader.op == "Arrange" and reader.size > value.size
            meets_a_branch = is_broadcast and any(len(later.sources) > 1 for later in readers[reader])
            passes_it_on = reader in leading_to_it and (reader.op in ELEMENTWISE or reader.op == "Arrange")
            if meets_a_branch or passes_it_on:
                leading_to_it.add(value)
    return {value for value in leading_to_it if value.op == "Reduce"}
