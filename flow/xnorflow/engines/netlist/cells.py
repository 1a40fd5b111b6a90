"""The cells of both families, in the simulator's terms. A cell or a mode that is not here is an error."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xnorflow.engines.netlist.block_ram import block_ram
from xnorflow.engines.netlist.cell import YosysCell
from xnorflow.engines.netlist.circuit import HIGH, LOW, NOT, OR, XOR, Circuit, TableInput, WriteControls
from xnorflow.engines.netlist.dsp import add_dsps
from xnorflow.engines.netlist.lut_ram import many_port_memory, one_bit_memory
from xnorflow.engines.netlist.ultra_ram import ultra_ram

# For each kind of flip-flop, the pin that resets it and the value that this gives.
_RESETS = {
    "FDRE": ("R", 0),
    "FDSE": ("S", 1),
    "FDCE": ("CLR", 0),
    "FDPE": ("PRE", 1),
}


def translate(core: dict[str, Any]) -> Circuit:
    circuit = Circuit(nets=_highest_net(core) + 1, clock=core["ports"]["clk"]["bits"][0])
    dsps = []
    for name, entry in core["cells"].items():
        cell = YosysCell(
            circuit=circuit,
            name=name,
            kind=entry["type"],
            parameters=entry["parameters"],
            connections=entry["connections"],
        )
        for parameter in cell.parameters:
            if parameter.startswith("IS_") and cell.number(parameter):  # an inverted pin, as in IS_C_INVERTED
                raise cell.unsupported(f"with {parameter}")
        if cell.kind in ("DSP48E1", "DSP48E2"):
            dsps.append(cell)  # one run of Yosys expands them all
        elif cell.kind in _MODELS:
            _MODELS[cell.kind](cell)
        elif cell.kind != "$scopeinfo":
            raise cell.unsupported()
    add_dsps(dsps)
    return circuit


def _highest_net(core: dict[str, Any]) -> int:
    buses = [port["bits"] for port in core["ports"].values()]
    for cell in core["cells"].values():
        buses.extend(cell["connections"].values())
    return max(bit for bits in buses for bit in bits if isinstance(bit, int))


def _lut(cell: YosysCell) -> None:
    inputs = int(cell.kind.removeprefix("LUT"))
    cell.circuit.gate(cell.number("INIT"), cell.pins("I", inputs), cell.output("O"))


def _dual_lut(cell: YosysCell) -> None:
    cell.circuit.gate(cell.number("INIT"), cell.pins("I", 6), cell.output("O6"))
    cell.circuit.gate(cell.number("INIT"), cell.pins("I", 5), cell.output("O5"))


def _inverter(cell: YosysCell) -> None:
    cell.circuit.gate(NOT, [cell.pin("I")], cell.output("O"))


def _multiplexer(cell: YosysCell) -> None:
    cell.circuit.choose(cell.pin("S"), low=cell.pin("I0"), high=cell.pin("I1"), output=cell.output("O"))


def _carry4(cell: YosysCell) -> None:
    from_below = cell.pin("CI")
    initial = cell.pin("CYINIT")
    if from_below == LOW:
        carry = initial
    elif initial == LOW:
        carry = from_below
    else:
        carry = cell.circuit.gate(OR, [from_below, initial])
    _carry_chain(cell, range(4), carry)


def _carry8(cell: YosysCell) -> None:
    """One chain of eight places, or two of four."""
    mode = cell.text("CARRY_TYPE", "SINGLE_CY8")
    if mode == "SINGLE_CY8":
        _carry_chain(cell, range(8), cell.pin("CI"))
    elif mode == "DUAL_CY4":
        _carry_chain(cell, range(4), cell.pin("CI"))
        _carry_chain(cell, range(4, 8), cell.pin("CI_TOP"))
    else:
        raise cell.unsupported(f"with CARRY_TYPE = {mode}")


def _carry_chain(cell: YosysCell, places: range, carry: int) -> None:
    """At each place, O is S xor the carry. The carry passes on where S is high, and is DI elsewhere."""
    circuit = cell.circuit
    passes = cell.bus("S", places.stop)
    generated = cell.bus("DI", places.stop)
    sums = cell.outputs("O", places.stop)
    carries = cell.outputs("CO", places.stop)
    for place in places:
        circuit.gate(XOR, [passes[place], carry], sums[place])
        carry = circuit.choose(passes[place], low=generated[place], high=carry, output=carries[place])


def _flip_flop(cell: YosysCell) -> None:
    cell.clocked_by("C")
    circuit = cell.circuit
    reset_pin, reset_value = _RESETS[cell.kind]
    reset = cell.pin(reset_pin)
    output = cell.output("Q")
    state = output
    if reset_pin in ("CLR", "PRE"):  # these act at once, so a gate overrides the state until the next edge
        state = circuit.new_net()
        circuit.choose(reset, low=state, high=HIGH if reset_value else LOW, output=output)
    circuit.register(
        d=cell.pin("D"),
        q=state,
        enable=cell.pin("CE"),
        reset=reset,
        reset_value=reset_value,
        start=cell.number("INIT", default=reset_value),
    )


def _shift_register(cell: YosysCell) -> None:
    """Each output is a gate whose table shifts. Q reads it at the address, and Q15 or Q31 at its end."""
    cell.clocked_by("CLK")
    address_bits = 5 if "32" in cell.kind else 4
    last_place = 2**address_bits - 1
    addresses = {
        "Q": cell.pins("A", address_bits),
        f"Q{last_place}": [HIGH] * address_bits,
    }
    controls = WriteControls(cell.pin("CE"))
    for port, address in addresses.items():
        if cell.connections.get(port):
            gate = cell.circuit.gate(cell.number("INIT"), address, cell.output(port))
            cell.circuit.shifts[controls].append(TableInput(gate, cell.pin("D")))


_MODELS: dict[str, Callable[[YosysCell], None]] = {
    **dict.fromkeys(["LUT1", "LUT2", "LUT3", "LUT4", "LUT5", "LUT6"], _lut),
    "LUT6_2": _dual_lut,
    "INV": _inverter,
    **dict.fromkeys(["MUXF7", "MUXF8", "MUXF9"], _multiplexer),
    "CARRY4": _carry4,
    "CARRY8": _carry8,
    **dict.fromkeys(_RESETS, _flip_flop),
    **dict.fromkeys(["SRL16E", "SRLC16E", "SRLC32E"], _shift_register),
    **dict.fromkeys(["RAM32X1S", "RAM64X1S", "RAM128X1S", "RAM256X1S", "RAM512X1S"], one_bit_memory),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1D", "RAM256X1D"], one_bit_memory),
    **dict.fromkeys(["ROM32X1", "ROM64X1", "ROM128X1", "ROM256X1"], one_bit_memory),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM32M16", "RAM64M8"], many_port_memory),
    **dict.fromkeys(["RAMB18E1", "RAMB36E1", "RAMB18E2", "RAMB36E2"], block_ram),
    "URAM288_BASE": ultra_ram,
}
