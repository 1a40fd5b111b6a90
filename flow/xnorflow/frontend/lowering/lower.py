"""The `lower` stage: from the streamlined graph to the integer network, with the host's steps at both ends."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.cutting.cut import WITHOUT_RAW_INPUT
from xnorflow.frontend.lowering.builder import PaddingNote, ProductCost
from xnorflow.frontend.lowering.copies import note_of_copies, pads_with_copies
from xnorflow.frontend.lowering.fuse import fuse
from xnorflow.frontend.lowering.host import Ends, HostNode, arguments_of, as_frames, tensor_of, tensors_of
from xnorflow.frontend.lowering.layer_graph import LayerGraph
from xnorflow.frontend.lowering.probes import Observed, Probe, decisions
from xnorflow.frontend.lowering.samples import for_sampling, random_frames
from xnorflow.frontend.lowering.walk import Refusal, Walk
from xnorflow.frontend.model import Model, Node
from xnorflow.frontend.streamlining.entries import Entry
from xnorflow.frontend.streamlining.padding import resolve_padding
from xnorflow.frontend.streamlining.streamline import Streamlined, streamline
from xnorflow.frontend.symbolic.values import Value, ordered
from xnorflow.frontend.translating.datatypes import Typed, infer_datatypes
from xnorflow.network.graph import Network
from xnorflow.network.idle import mark_idle_channels
from xnorflow.network.layer import Layer
from xnorflow.network.tensor import Tensor

_Record = TypeVar("_Record", ProductCost, PaddingNote)


@dataclass(frozen=True, eq=False)
class Lowered:
    network: Network
    products: tuple[ProductCost, ...]
    paddings: tuple[PaddingNote, ...]
    notes: tuple[str, ...]
    probes: Mapping[str, Probe]
    ends: Ends
    host_before: tuple[HostNode, ...]
    host_after: tuple[HostNode, ...]
    shortcut_readers: frozenset[Node]  # the nodes that get real numbers from the host, in fixed point

    def observe(self, trace: Mapping[str, np.ndarray], carried: Sequence[np.ndarray] = ()) -> dict[str, Observed]:
        """The model's outputs, and each tensor that the network decides, by its name in the model."""
        return {name: probe.read(trace, carried) for name, probe in self.probes.items()}

    def sample(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Random frames for each input, in the model's units."""
        quantised = [entry for entry in self.ends.entries if not entry.fixed_point]
        ports = for_sampling(self.ends.inputs, quantised, self.ends.before)
        return {port.name: random_frames(port, count, rng) for port in ports.values()}


def lower_model(
    model: Model,
    input_type: str | None = None,
    input_scale: float | None = None,
    raw_input: str | None = None,
    writable: bool = False,
) -> Lowered:
    """The four stages in one."""
    return lower_typed(infer_datatypes(model, input_type, input_scale, raw_input, writable))


def lower_typed(typed: Typed, by_cost: bool = True) -> Lowered:
    """The three after `datatypes`."""
    return lower(resolve_padding(streamline(typed, by_cost=by_cost)), by_cost)


def lower(streamlined: Streamlined, by_cost: bool = True) -> Lowered:
    """Without `by_cost`, the core takes as much of the tail as it can."""
    streamlined, walk = _walked(streamlined, by_cost)
    builder = walk.builder
    results = {name: as_frames(value) for name, value in walk.outputs.items()}
    exits = list({tensor.name: tensor for tensor in tensors_of(results.values())}.values())
    graph = fuse(builder, exits)
    if not graph.layers:
        raise _nothing_to_build(streamlined)
    entries = _used_entries(walk, list(streamlined.inputs), graph.layers, exits)
    ends = Ends(streamlined.inputs, list(entries.values()), exits, results)

    names = _Names(entries, graph)
    network = Network(
        inputs=names.of_tensors(entries),
        layers=tuple(names.of_layer(layer) for layer in graph.layers),
        outputs=names.of_tensors(exits),
        host=ends.host(),
    )
    if not builder.writable:
        network = mark_idle_channels(network)
    network.validate()
    return Lowered(
        network=network,
        products=names.of_records(builder.products),
        paddings=(*_host_paddings(entries.values()), *names.of_records(dict.fromkeys(builder.paddings))),
        notes=tuple(f"{names.final[name]} {text}" for name, text in builder.notes if name in names.final),
        probes=_probes(dict(decisions(walk)) | results, names, ends.carried),
        ends=ends,
        host_before=ends.nodes_before(),
        host_after=ends.nodes_after(streamlined.graph, in_core={layer.origin for layer in builder.layers}),
        shortcut_readers=frozenset(
            value.node
            for value in streamlined.graph.values
            if value.node and any(source.op == "Shortcut" for source in value.sources)
        ),
    )


def _walked(streamlined: Streamlined, by_cost: bool) -> tuple[Streamlined, Walk]:
    """Where the core refuses a node of the head, such as the division of a norm, the host takes that node too."""
    try:
        return streamlined, Walk(streamlined, by_cost)
    except Refusal as refusal:
        first = refusal
    if streamlined.input_steps & first.nodes:
        raise InputError(f"{first}. {WITHOUT_RAW_INPUT}")
    movable = streamlined.offered & first.nodes
    moved: frozenset[Node] = frozenset()
    while movable:
        moved |= movable
        try:
            streamlined = resolve_padding(streamline(streamlined.typed, moved, by_cost))
            return streamlined, Walk(streamlined, by_cost)
        except Refusal as refusal:
            movable = streamlined.offered & refusal.nodes
        except InputError:
            break
    raise InputError(str(first))


def _nothing_to_build(streamlined: Streamlined) -> InputError:
    in_float = [value.node for value in streamlined.typed.graph.values if "floats" in value.attributes]
    if not in_float:
        return InputError(
            "the model has no product, pool or sum in integers, so there is nothing to build hardware for"
        )
    return InputError(
        f"{in_float[0]}: its weights are not quantised, and nor are any others, so there is nothing to build hardware "
        "for; train the model with Brevitas's QuantLinear and QuantConv layers, and export it with export_qonnx"
    )


class _Names:
    """Gives each layer a name by its kind and position, in place of the one that it was built with."""

    def __init__(self, inputs: Iterable[Tensor], graph: LayerGraph) -> None:
        self._graph = graph
        self.final = {tensor.name: f"input_{index}" for index, tensor in enumerate(inputs)}
        counts: Counter[str] = Counter()
        for layer in graph.layers:
            self.final[layer.name] = f"{layer.kind}_{counts[layer.kind]}"
            counts[layer.kind] += 1

    def of_tensors(self, tensors: Iterable[Tensor]) -> tuple[Tensor, ...]:
        return tuple(dataclasses.replace(tensor, name=self.final[tensor.name]) for tensor in tensors)

    def of_layer(self, layer: Layer) -> Layer:
        (output,) = self.of_tensors([layer.output])
        return layer.replace(inputs=self.of_tensors(layer.inputs), output=output)

    def of_records(self, records: Iterable[_Record]) -> tuple[_Record, ...]:
        """Each goes to the layer that has taken over its layer's work, or is dropped if none has."""
        renamed = []
        for record in records:
            heir = self._graph.heir(record.layer)
            if heir in self.final:
                renamed.append(dataclasses.replace(record, layer=self.final[heir]))
        return tuple(renamed)


def _used_entries(
    walk: Walk, inputs: Sequence[Value], layers: Iterable[Layer], exits: Iterable[Tensor]
) -> dict[Tensor, Entry]:
    """The core's inputs, in the order of the model's."""
    read = {tensor.name for tensor in exits}
    read.update(tensor.name for layer in layers for tensor in layer.inputs)

    def position(entry: Entry) -> int:
        return inputs.index(arguments_of([entry.integers])[0])

    used = [(stream.tensor, entry) for stream, entry in walk.entries.items() if stream.tensor.name in read]
    return dict(sorted(used, key=lambda pair: position(pair[1])))


def _probes(values: Mapping[str, Value], names: _Names, carried: list[Value]) -> dict[str, Probe]:
    """For those of the model's tensors whose streams are still there after fusing."""

    def source_of(argument: Value) -> Tensor | int:
        if argument in carried:
            return carried.index(argument)
        return names.of_tensors([tensor_of(argument)])[0]

    probes = {}
    for name, value in values.items():
        if all(tensor.name in names.final for tensor in tensors_of([value])):
            probes[name] = Probe(tuple(map(source_of, arguments_of([value]))), value)
    return probes


def _host_paddings(entries: Iterable[Entry]) -> Iterator[PaddingNote]:
    for value in ordered(entry.integers for entry in entries):
        if pads_with_copies(value):
            yield note_of_copies("host", value)
        elif value.op == "Pad" and value.node:
            before = list(value.attributes["before"][1:])
            after = list(value.attributes["after"][1:])
            text = f"Padded by {before} before and {after} after, with {value.attributes['fill']:g}, then quantised."
            yield PaddingNote(layer="host", origin=value.node.name, corrected=False, text=text)
