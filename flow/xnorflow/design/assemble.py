"""Joins the layers' units and the ports into a design, with forks and width converters between them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from xnorflow.design.buffers import buffered
from xnorflow.design.graph import CorePort, Design, Instance
from xnorflow.design.orders import with_matrices_in_order
from xnorflow.errors import InputError
from xnorflow.hardware.links.convert import converters
from xnorflow.hardware.links.fork import Fork
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Unit
from xnorflow.network.graph import Network
from xnorflow.network.tensor import Tensor
from xnorflow.target.device import Device


def assemble(
    device: Device, network: Network, units: Mapping[str, Unit], ports: Mapping[str, Stream] | None = None
) -> Design:
    """From a unit for each layer. A port that is left out takes a pixel in each beat."""
    streams = {name: Stream.of(tensor, tensor.channels) for name, tensor in port_tensors(network).items()}
    streams.update(ports or {})
    return buffered(linked(device, network, units, streams))


def port_tensors(network: Network) -> dict[str, Tensor]:
    """By the names that folding files give the ports."""
    inputs = {f"input_{number}": tensor for number, tensor in enumerate(network.inputs)}
    outputs = {f"output_{number}": tensor for number, tensor in enumerate(network.outputs)}
    return inputs | outputs


def readers(network: Network) -> dict[str, list[tuple[str, int]]]:
    """For each tensor, the layers and output ports that read it, and on which of their inputs."""
    found: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for layer in network.layers:
        for index, tensor in enumerate(layer.inputs):
            found[tensor.name].append((layer.name, index))
    for index, tensor in enumerate(network.outputs):
        found[tensor.name].append((f"output_{index}", 0))
    for tensor in (*network.inputs, *(layer.output for layer in network.layers)):
        if tensor.name not in found:
            raise InputError(f"no output of the model depends on {tensor.name}; remove it from the model")
    return dict(found)


def link_budget(cycles: int) -> int:
    """What a link may take, where being slow saves LUTs. Well under a frame, or it would need a FIFO for bursts."""
    power_of_two_above = 1 << cycles.bit_length()
    return power_of_two_above // 4


@lru_cache(maxsize=4096)
def fork(device: Device, stream: Stream, ways: int, budget: int) -> Fork:
    return Fork.within(device, stream, ways, budget)


def linked(device: Device, network: Network, units: Mapping[str, Unit], ports: Mapping[str, Stream]) -> Design:
    """The design without its buffers. It depends on nothing but the arguments, so a folding file can repeat it."""
    units = with_matrices_in_order(network, units)
    linker = _Linker(device, network, units, ports)
    inputs = []
    for number, tensor in enumerate(network.inputs):
        name = f"input_{number}"
        inputs.append(CorePort(name, ports[name], tensor.shape))
        linker.offer(tensor, name, ports[name])
    for layer in network.layers:
        unit = units[layer.name]
        (wire,) = linker.add(unit, linker.take(layer.name), layer.name)
        linker.offer(layer.output, wire, unit.outputs[0])
    outputs = []
    for number, tensor in enumerate(network.outputs):
        name = f"output_{number}"
        (wire,) = linker.take(name)
        outputs.append(CorePort(wire, ports[name], tensor.shape))
    return Design(device, tuple(inputs), tuple(linker.instances), tuple(outputs))


class _Linker:
    """A writer offers its tensor, which gives each reader a wire. A reader takes its wires in the width it wants."""

    def __init__(
        self, device: Device, network: Network, units: Mapping[str, Unit], ports: Mapping[str, Stream]
    ) -> None:
        self.instances: list[Instance] = []
        self._device = device
        self._readers = readers(network)
        self._wanted = {name: unit.inputs for name, unit in units.items()}
        self._wanted |= {name: (stream,) for name, stream in ports.items()}
        cycles = [unit.cycles for unit in units.values()] + [stream.beats for stream in ports.values()]
        self._budget = link_budget(max(cycles))
        self._links: Counter[str] = Counter()  # by kind
        self._offered: dict[tuple[str, int], tuple[str, Stream]] = {}  # a wire and its stream, by reader and input

    def add(self, unit: Unit, wires: Iterable[str], name: str = "") -> tuple[str, ...]:
        """Gives the wires that the unit writes. A link has no name, and gets one."""
        if not name:
            name = f"{unit.kind}_{self._links[unit.kind]}"
            self._links[unit.kind] += 1
        ways = len(unit.outputs)
        outputs = (f"{name}_out",) if ways == 1 else tuple(f"{name}_out{way}" for way in range(ways))
        self.instances.append(Instance(name, unit, tuple(wires), outputs))
        return outputs

    def offer(self, tensor: Tensor, wire: str, stream: Stream) -> None:
        ends = self._readers[tensor.name]
        sinks = {self._wanted[reader][port] for reader, port in ends}
        if len(sinks) == 1:  # one conversion serves every reader
            (sink,) = sinks
            wire = self._converted(wire, stream, sink)
            stream = sink
        wires: tuple[str, ...] = (wire,)
        if len(ends) > 1:
            wires = self.add(fork(self._device, stream, len(ends), self._budget), wires)
        for end, own_wire in zip(ends, wires):
            self._offered[end] = own_wire, stream

    def take(self, reader: str) -> list[str]:
        wires = []
        for port, sink in enumerate(self._wanted[reader]):
            wire, source = self._offered[reader, port]
            wires.append(self._converted(wire, source, sink))
        return wires

    def _converted(self, wire: str, source: Stream, sink: Stream) -> str:
        for unit in converters(self._device, source, sink, self._budget):
            (wire,) = self.add(unit, [wire])
        return wire
