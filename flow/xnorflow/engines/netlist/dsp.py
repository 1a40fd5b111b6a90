"""DSP48E1, from Yosys's own model of it; and DSP48E2, of which Yosys has none, from one of ours.

A model is large, but a given DSP uses little of it, as its parameters and most of its control pins are
constant. So each DSP is put alone in a module with those constants, and Yosys reduces that to a few gates, registers
and one multiplier. DSPs that are used alike share the module, and each gets a copy of the result.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xnorflow.engines.netlist.cell import YosysCell
from xnorflow.engines.netlist.circuit import AND, BUFFER, HIGH, LOW, MULTIPLEXER, NOT, OR, XNOR, XOR, Multiplier, net
from xnorflow.system.cache import cached, identity
from xnorflow.system.find import require
from xnorflow.system.run import run
from xnorflow.toolchains import DSP48E2_MODEL
from xnorflow.toolchains.yosys import check_whole

_OUTPUTS = {
    *("P", "PCOUT", "ACOUT", "BCOUT"),
    *("CARRYOUT", "CARRYCASCOUT", "MULTSIGNOUT"),
    *("OVERFLOW", "UNDERFLOW", "PATTERNDETECT", "PATTERNBDETECT"),
}
_SCRIPT = (
    "read_json used.json; "
    "techmap -autoproc -map +/xilinx/cells_sim.v -map dsp48e2.v; "  # the model takes the cell's place
    "opt -nodffe -nosdff; wreduce; opt_clean; "  # the constants remove most of it
    "techmap t:* t:$mul %d; "  # all but the product becomes gates
    "setundef -zero -undriven; opt -nodffe -nosdff -fast; "
    "dffunmap; opt_clean -purge; "  # and the registers plain ones
    "write_json expanded.json"
)
# Each gate's table, over its inputs A, B and S.
_GATES = {
    "$_NOT_": NOT,
    "$_AND_": AND,
    "$_OR_": OR,
    "$_XOR_": XOR,
    "$_XNOR_": XNOR,
    "$_MUX_": MULTIPLEXER,
}
_WITHOUT_LOGIC = ("$scopeinfo", "$specify2", "$specify3", "$specrule")
# The model leaves out all values of these parameters but the ones here. The first is the default.
_MODES = {
    "USE_SIMD": ("ONE48", "TWO24", "FOUR12"),
    "AUTORESET_PATDET": ("NO_RESET",),
}
_FIRST_NET = 2  # of a module in Yosys's JSON

# What our model of the DSP48E2 has. Of the parameters, the first value is the cell's default.
_E2_MODES = {
    "A_INPUT": ("DIRECT",),
    "B_INPUT": ("DIRECT",),
    "AMULTSEL": ("A", "AD"),
    "BMULTSEL": ("B",),
    "PREADDINSEL": ("A",),
    "USE_MULT": ("MULTIPLY",),
    "USE_SIMD": ("ONE48",),
}
_E2_UNREGISTERED = ("INMODEREG", "OPMODEREG", "ALUMODEREG", "CARRYINREG", "CARRYINSELREG", "CREG")
_E2_CONTROLS = {"OPMODE": (0b0000101, 0b0010101, 0b0110101), "ALUMODE": (0,), "CARRYINSEL": (0,), "CARRYIN": (0,)}
_E2_SUBTRACTING = 0b01100  # the INMODE of D - A
_E2_ENABLES = {  # those that must be high, for each number of a parameter's registers
    "AREG": ((), ("CEA2",)),
    "BREG": ((), ("CEB2",), ("CEB1", "CEB2")),
    "DREG": ((), ("CED",)),
    "ADREG": ((), ("CEAD",)),
    "MREG": ((), ("CEM",)),
    "PREG": ((), ("CEP",)),
}
_WIDEST_CONTROL = 9


def _beyond_the_e2_model(cell: YosysCell) -> Iterator[str]:
    """The parameters and ports of a DSP48E2 that are used in a way that our model does not have."""
    yield from (name for name in _E2_UNREGISTERED if cell.number(name, default=1))
    yield from (name for name, modes in _E2_MODES.items() if cell.text(name, modes[0]) not in modes)
    for name, enables in _E2_ENABLES.items():
        registers = cell.number(name, default=1)
        if registers >= len(enables) or any(cell.pin(enable) != HIGH for enable in enables[registers]):
            yield name
    inmode = _E2_SUBTRACTING if cell.text("AMULTSEL", "A") == "AD" else 0
    for port, values in (_E2_CONTROLS | {"INMODE": (inmode,)}).items():
        if cell.bus(port, _WIDEST_CONTROL) not in map(_constant_bus, values):
            yield port
    yield from (port for port in cell.connections if port.startswith("RST") and cell.pin(port) != LOW)
    yield from (port for port in sorted(_OUTPUTS - {"P", "PCOUT"}) if cell.connections.get(port))


def _constant_bus(value: int) -> list[int]:
    return [HIGH if value >> bit & 1 else LOW for bit in range(_WIDEST_CONTROL)]


def add_dsps(cells: list[YosysCell]) -> None:
    if not cells:
        return
    users = defaultdict(list)  # by the JSON of their module
    for cell in cells:
        users[json.dumps(_alone(cell))].append(cell)
    for module, alike in zip(_expanded(list(users)), users.values()):
        for cell in alike:
            _splice(cell, module)


def _alone(cell: YosysCell) -> dict[str, Any]:
    """A module that holds just this cell with its constant inputs, and has a port for each of the cell's."""
    if cell.kind == "DSP48E2" and (beyond := next(_beyond_the_e2_model(cell), None)):
        raise cell.unsupported(f"with this use of {beyond}")
    for parameter, modes in _MODES.items():
        mode = cell.text(parameter, modes[0])
        if mode not in modes:
            raise cell.unsupported(f"with {parameter} = {mode}")

    ports = {}
    connections = {}
    next_net = _FIRST_NET
    for port, bits in cell.connections.items():
        if not bits:
            continue
        port_nets = list(range(next_net, next_net + len(bits)))
        next_net += len(bits)
        ports[port] = {"direction": "output" if port in _OUTPUTS else "input", "bits": port_nets}
        # In Yosys's JSON a net is a number, and a constant is a string.
        connections[port] = [own if isinstance(bit, int) else str(net(bit)) for bit, own in zip(bits, port_nets)]
    inner = {"type": cell.kind, "parameters": cell.parameters, "connections": connections}
    return {"ports": ports, "cells": {"dsp": inner}}


def _expanded(modules: list[str]) -> list[dict[str, Any]]:
    """What Yosys reduces each of these to."""
    named = {f"dsp{index}": json.loads(module) for index, module in enumerate(modules)}
    yosys = require("yosys")
    model = DSP48E2_MODEL.read_text()

    def expand(entry: Path) -> None:
        (entry / "used.json").write_text(json.dumps({"modules": named}))
        (entry / "dsp48e2.v").write_text(model)
        run([yosys, "-q", "-p", _SCRIPT], entry)
        check_whole(entry / "expanded.json")

    entry = cached("dsp-gates", [identity(yosys), _SCRIPT, model, *modules], expand)
    expanded = json.loads((entry / "expanded.json").read_text())["modules"]
    return [expanded[name] for name in named]


def _splice(dsp: YosysCell, module: dict[str, Any]) -> None:
    """Adds a copy of an expanded module to the circuit, in the place of `dsp`."""
    circuit = dsp.circuit
    nets: dict[int, int] = defaultdict(circuit.new_net)  # the circuit's, by the module's

    def in_circuit(bits: list[int | str]) -> list[int]:
        return [nets[bit] if isinstance(bit, int) else net(bit) for bit in bits]

    for name, port in module["ports"].items():
        if port["direction"] == "input":
            nets.update(zip(port["bits"], dsp.bus(name, len(port["bits"]))))
    for name, port in module["ports"].items():
        if port["direction"] == "output":
            # Through buffers, since an output may be a constant, an input, or the same net as another.
            for source, output in zip(in_circuit(port["bits"]), dsp.outputs(name, len(port["bits"]))):
                circuit.gate(BUFFER, [source], output)

    for wire in module["netnames"].values():
        start = reversed(wire["attributes"].get("init", ""))  # it is written with the highest bit first
        high_bits = [bit for bit, value in zip(wire["bits"], start) if value == "1"]
        circuit.high_at_start += in_circuit(high_bits)

    for inner in module["cells"].values():
        pins = {port: in_circuit(bits) for port, bits in inner["connections"].items()}
        _add_inner_cell(dsp, inner, pins)


def _add_inner_cell(dsp: YosysCell, inner: dict[str, Any], pins: dict[str, list[int]]) -> None:
    circuit = dsp.circuit
    kind = inner["type"]
    if kind in _GATES:
        inputs = [pins[port][0] for port in "ABS" if port in pins]
        circuit.gate(_GATES[kind], inputs, pins["Y"][0])
    elif kind == "$_DFF_P_":
        dsp.clocked_by("CLK")
        circuit.register(d=pins["D"][0], q=pins["Q"][0])
    elif kind == "$mul":
        signed = int(inner["parameters"]["A_SIGNED"], 2) != 0
        width = len(pins["Y"])
        left = _extended(pins["A"], width, signed)
        right = _extended(pins["B"], width, signed)
        circuit.logic.append(Multiplier(left, right, pins["Y"]))
    elif kind not in _WITHOUT_LOGIC:
        raise dsp.unsupported(f"in a mode that needs {kind}")


def _extended(bus: list[int], width: int, signed: bool) -> list[int]:
    fill = bus[-1] if signed else LOW
    return (bus + [fill] * width)[:width]
