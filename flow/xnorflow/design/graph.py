"""Units joined by wires."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from xnorflow.hardware.blocks.loaded import LOADER_COST, WORD_BITS
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Rtl, Unit
from xnorflow.network.datatype import DataType
from xnorflow.schema import RECEIPT_PORT, WEIGHTS_PORT, PortStream, StreamedPort, Streams, streamed_bytes
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


@dataclass(frozen=True, eq=False)
class Instance:
    name: str  # its layer's, or a link's kind and position, such as `fifo_0`
    unit: Unit
    inputs: tuple[str, ...]  # wires
    outputs: tuple[str, ...]

    @cached_property
    def rtl(self) -> Rtl:
        """It is kept, since a netlist takes long to build."""
        return self.unit.rtl(self.name)


@dataclass(frozen=True)
class CorePort:
    """A stream of the core. It is dense, or an input whose frame is one vector."""

    wire: str
    stream: Stream
    shape: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Design:
    """A wire is an identifier with one writer and one reader, which agree on its beats."""

    device: Device
    inputs: tuple[CorePort, ...]  # in the order of the network's
    instances: tuple[Instance, ...]  # each after the instances that it reads
    outputs: tuple[CorePort, ...]

    @cached_property
    def cycles(self) -> int:
        """For a frame: those of its slowest unit or port."""
        of_ports = [port.stream.beats for port in self.inputs + self.outputs]
        of_units = [instance.unit.cycles for instance in self.instances]
        return max(of_ports + of_units)

    @cached_property
    def cost(self) -> Cost:
        loader = LOADER_COST if self.loaded_words else Cost()
        return sum((instance.unit.cost for instance in self.instances), loader)

    @cached_property
    def loaded_words(self) -> int:
        """Of all its loaded tables. With none, the core has no loader."""
        return sum(instance.unit.loaded_words for instance in self.instances)

    @cached_property
    def writable(self) -> bool:
        """Whether its loader takes the tables of other models too."""
        return any(instance.unit.writable for instance in self.instances)

    @cached_property
    def streaming(self) -> tuple[Instance, ...]:
        """Those whose weights are streamed."""
        return tuple(instance for instance in self.instances if instance.unit.weight_stream)

    @cached_property
    def streamed_ports(self) -> tuple[CorePort, ...]:
        """One for each of those, so that none can hold up another's weights."""
        streams = filter(None, (instance.unit.weight_stream for instance in self.streaming))
        return tuple(CorePort(f"w{number}_axis", stream, (stream.length,)) for number, stream in enumerate(streams))

    def every_port(self) -> tuple[tuple[CorePort, ...], tuple[CorePort, ...]]:
        """The inputs and the outputs, each with the loader's last if there is one, and without `streamed_ports`."""
        if not self.loaded_words:
            return self.inputs, self.outputs
        weights = _port_of_words(WEIGHTS_PORT, self.loaded_words + 1)  # their checksum follows them
        return (*self.inputs, weights), (*self.outputs, _port_of_words(RECEIPT_PORT, 1))

    def counted(self) -> Design:
        """The same, with the costs that its units' netlists give. Designs are only compared by formulas."""
        instances = (replace(instance, unit=instance.unit.counted()) for instance in self.instances)
        return replace(self, instances=tuple(instances))

    def streams(self) -> Streams:
        """The core's ports, as report.json and manifest.json give them."""
        streams: Streams = {
            "inputs": [_described(port, port_name("s", index)) for index, port in enumerate(self.inputs)],
            "outputs": [_described(port, port_name("m", index)) for index, port in enumerate(self.outputs)],
        }
        if self.loaded_words:
            (*_, weights), (*_, receipt) = self.every_port()
            streams["loader"] = {
                "input": _described(weights, WEIGHTS_PORT),
                "output": _described(receipt, RECEIPT_PORT),
            }
        if self.writable:
            streams["writable"] = True
        for instance, port in zip(self.streaming, self.streamed_ports):
            part: StreamedPort = {
                **_described(port, port.wire),
                "layer": instance.name,
                "offset": streamed_bytes(streams),
            }
            streams.setdefault("streamed", []).append(part)
        return streams


def port_name(side: str, index: int) -> str:
    """Of one of the core's streams. `side` is "s" for an input, and "m" for an output."""
    return f"{side}{index or ''}_axis"


def _port_of_words(name: str, words: int) -> CorePort:
    return CorePort(name, Stream(DataType.named(f"UINT{WORD_BITS}"), 1, words, 1), (words,))


def _described(port: CorePort, name: str) -> PortStream:
    return {
        "port": name,
        "bits": ceil_div(port.stream.bits, 8) * 8,  # AXI streams carry whole bytes
        "beats_per_frame": port.stream.beats,
        "elements_per_beat": port.stream.lanes,
        "datatype": port.stream.datatype.name,
        "shape": list(port.shape),
    }
