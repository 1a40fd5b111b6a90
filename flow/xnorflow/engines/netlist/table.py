"""A circuit and its test, as the 32-bit words that simulator.cpp reads.

Each struct there reads its members in the order in which they are declared, and the functions here write them in that
order. A list is its length and then its items: a bus on the nets 7 and 9 is the words 2, 7, 9.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from xnorflow.engines.netlist.circuit import (
    GATE_INPUTS,
    HIGH,
    LOW,
    Circuit,
    Gate,
    Memory,
    Multiplier,
    TableInput,
    WriteControls,
    net,
)
from xnorflow.schema import Streams, every_stream

_WORD_BITS = 32
_LARGEST_WORD = (1 << _WORD_BITS) - 1


def table_words(circuit: Circuit, ports: Mapping[str, Any], streams: Streams, frames: int, patience: int) -> list[int]:
    """`ports` are the core's, as Yosys writes them, and `streams` are as in the report."""

    def nets_of(port: str) -> list[int]:
        return [net(bit) for bit in ports[port]["bits"]]

    words = list(_circuit(circuit))
    words += nets_of("rst_n")
    words.append(min(patience, _LARGEST_WORD))
    every = every_stream(streams)
    for side in (every["inputs"], every["outputs"]):
        words.append(len(side))
        for stream in side:
            is_loaders = stream in streams.get("loader", {}).values()
            words += _listed(nets_of(f"{stream['port']}_tdata"))
            words += nets_of(f"{stream['port']}_tvalid")
            words += nets_of(f"{stream['port']}_tready")
            words += [1 if is_loaders else frames, stream["beats_per_frame"]]
    return words


def _circuit(circuit: Circuit) -> Iterator[int]:
    yield circuit.nets
    yield from _listed([HIGH, *circuit.high_at_start])

    logic = circuit.ordered_logic()
    gates = [element for element in logic if isinstance(element, Gate)]
    yield from _gates(gates)
    yield from _multipliers(logic)

    yield len(circuit.registers)
    for controls, registers in circuit.registers.items():
        yield from (controls.enable, controls.reset, controls.reset_value)
        yield from _listed([register.d for register in registers])
        yield from _listed([register.q for register in registers])

    gate_numbers = {gate.output: number for number, gate in enumerate(gates)}
    yield from _table_writes(circuit.lut_writes, gate_numbers)
    yield from _table_writes(circuit.shifts, gate_numbers)

    yield len(circuit.memories)
    for memory in circuit.memories:
        yield from _memory(memory)


def _gates(gates: Sequence[Gate]) -> Iterator[int]:
    yield len(gates)
    for gate in gates:
        yield gate.table & _LARGEST_WORD
        yield gate.table >> _WORD_BITS
        yield from gate.inputs
        yield from [LOW] * (GATE_INPUTS - len(gate.inputs))
        yield gate.output


def _multipliers(logic: Sequence[Gate | Multiplier]) -> Iterator[int]:
    """Each with the number of gates that must be evaluated before it."""
    yield sum(isinstance(element, Multiplier) for element in logic)
    gates_before = 0
    for element in logic:
        if isinstance(element, Gate):
            gates_before += 1
            continue
        yield gates_before
        yield from _listed(element.left)
        yield from _listed(element.right)
        yield from _listed(element.outputs)


def _table_writes(groups: Mapping[WriteControls, list[TableInput]], gate_numbers: Mapping[int, int]) -> Iterator[int]:
    yield len(groups)
    for controls, tables in groups.items():
        yield controls.enable
        yield from _listed(controls.address)
        yield from _listed([gate_numbers[table.gate] for table in tables])
        yield from _listed([table.data for table in tables])


def _memory(memory: Memory) -> Iterator[int]:
    starts = range(0, memory.bits, _WORD_BITS)
    yield from _listed([(memory.content >> start) & _LARGEST_WORD for start in starts])

    yield len(memory.reads)
    for read in memory.reads:
        yield from (read.enable, read.reset)
        yield from _listed(read.address)
        yield from _listed(read.data)
        yield from _listed(read.reset_value)
        yield read.follows

    yield len(memory.writes)
    for write in memory.writes:
        yield write.enable
        yield from _listed(write.address)
        yield from _listed(write.data)
        yield from _listed(write.bit_enables)
        yield int(write.read_first)


def _listed(items: Sequence[int]) -> list[int]:
    return [len(items), *items]
