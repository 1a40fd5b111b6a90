"""What the units share that make each element from the same element of their inputs: `xf_pointwise`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

from xnorflow.hardware.blocks.choices import QUEUES, queue_of
from xnorflow.hardware.blocks.counters import last_cost, step_counter_cost
from xnorflow.hardware.blocks.credit import CreditFifo
from xnorflow.hardware.blocks.lanes.bus import Bus
from xnorflow.hardware.blocks.lanes.datapath import Datapath
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.blocks.position import index_bits, position_cost, position_hls, position_parameters
from xnorflow.hardware.integers import address_bits, port_bits
from xnorflow.hardware.schedule import Schedule
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Hls, Rtl, Unit
from xnorflow.hardware.verilog import instantiate
from xnorflow.network.datatype import DataType
from xnorflow.network.layer import Layer
from xnorflow.network.tensor import ONE_CLASS, Classes
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


def input_buses(layer: Layer) -> list[Bus]:
    datatypes = [tensor.datatype for tensor in layer.inputs]
    return [Bus(f"in_{number}", datatype.bits, signed=datatype.signed) for number, datatype in enumerate(datatypes)]


def number_bits(datatype: DataType) -> int:
    """That `encoded` reads. A bipolar value is coded in one bit, but is a number of two."""
    return 2 if datatype.bipolar else datatype.bits


def encoded(path: Datapath, number: Bus, datatype: DataType) -> Bus:
    """A number in the bits of a type that holds it."""
    if datatype.bipolar:
        sign = path.field(number, low=1, bits=1)
        return path.wired(f"~{sign.of('i')}", 1, number.time)
    return path.field(number, low=0, bits=datatype.bits)


@dataclass(frozen=True, eq=False)
class PointwiseUnit(Unit):
    """Takes a beat of every input in each step. `result`, in `path`, is the bits of an output beat."""

    further_ports: ClassVar[str] = ""  # of its module

    device: Device
    layer: Layer
    classes: Classes
    path: Datapath
    result: Bus
    choices: Mapping[str, str]  # its folding, but for the lanes
    by_channel: bool = field(default=False, kw_only=True)  # all pixels of a beat come before the next beat

    @classmethod
    def with_each_queue(
        cls, layer: Layer, classes: Classes, path: Datapath, result: Bus, **choices: str
    ) -> dict[str, Self]:
        return {queue: cls(path.device, layer, classes, path, result, choices | {"queue": queue}) for queue in QUEUES}

    @property
    def folding(self) -> dict[str, int | str]:
        return {"pe": self.path.lanes, **self.choices}

    @cached_property
    def inputs(self) -> tuple[Stream, ...]:
        return tuple(Stream.of(tensor, self.path.lanes) for tensor in self.layer.inputs)

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return (Stream.of(self.layer.output, self.path.lanes),)

    @cached_property
    def cycles(self) -> int:
        return self._results.cycles(self.result.time, self.outputs[0].beats)

    @property
    def _results(self) -> CreditFifo:
        return queue_of(self.choices["queue"], self.outputs[0].bits, self.result.time)

    @property
    def _counted_classes(self) -> Classes:
        return self.classes if self.path.by_class else ONE_CLASS

    @property
    def _run(self) -> int:
        """The parameter RUN."""
        return self.layer.output.pixels if self.by_channel else 0

    @cached_property
    def cost(self) -> Cost:
        control = Cost(lut=1, ff=self.result.time)  # the handshake, and the pulse that follows a step to the queue
        beats = self.outputs[0].beats_per_vector
        if beats > 1 and (self.path.by_beat or self.path.by_class):
            control += step_counter_cost(self.device, beats) + last_cost(self.device, max(1, self._run))
            if self.path.copies_beat:
                control += Cost(ff=-address_bits(beats))
        return self.path.cost + control + position_cost(self._counted_classes) + self._results.cost(self.device)

    @property
    def longest_stage(self) -> float:
        return max(super().longest_stage, self.path.longest_stage)

    def schedule(self) -> Schedule:
        return Schedule.beat_by_beat(
            self.outputs[0].beats,
            inputs=len(self.inputs),
            delay=self.result.time + self._results.delay,
            slack=self._results.depth,
        )

    def rtl(self, name: str) -> Rtl:
        (output,) = self.outputs
        count = len(self.inputs)
        settings = {
            "INPUTS": count,
            "WIDTH": output.bits,
            "BEATS": output.beats_per_vector,
            "RUN": self._run,
            "PIPELINE": self.result.time,
            **self._results.parameters(self.device),
            **position_parameters(self._counted_classes),
        }
        arithmetic = self.path.write(name)
        statements = "\n".join([*self._input_wires(), *arithmetic.lines])
        source = f"""\
// Generated by xnorflow: the tables and the arithmetic of {name}.
module {name}_unit (
    input  logic clk,
    input  logic rst_n,
{self.further_ports}    input  logic [{sum(stream.bits for stream in self.inputs) - 1}:0] s_data,
    input  logic [{count - 1}:0] s_valid,
    output logic [{count - 1}:0] s_ready,
    output logic [{output.bits - 1}:0] m_data,
    output logic m_valid,
    input  logic m_ready
);
  wire [{port_bits(output.beats_per_vector) - 1}:0] beat, next_beat;
  wire [{index_bits(self._counted_classes) - 1}:0] pixel_class;
{statements}

{instantiate("xf_pointwise", settings, "steps", f".result({self.result.name}), .*")}
endmodule
"""
        return Rtl(f"{name}_unit", files=arithmetic.files | {f"{name}_unit.sv": source})

    def _input_wires(self) -> Iterator[str]:
        end = 0
        for bus, stream in zip(input_buses(self.layer), self.inputs):
            end += stream.bits
            yield f"  wire [{stream.bits - 1}:0] {bus.name} = s_data[{end - 1}-:{stream.bits}];"

    def _hls(self, constants: Mapping[str, int], **tables: Table) -> Hls:
        """A call of the kind's function, which gets these tables and then the positions."""
        counts, positions = position_hls(self.classes)
        arrays = {name: table.hls(self.path.lanes) for name, table in tables.items()}
        return Hls(self.kind, {**constants, **counts, "RUN": self._run}, arrays | positions)
