"""A netlist of Xilinx cells that pipelines itself: the cells that can be asked for. `Pipeline` times them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from xnorflow.hardware.integers import all_ones
from xnorflow.hardware.netlist.bits import (
    ALWAYS,
    LOW_HALF,
    LUT_PINS,
    ONE,
    PINS,
    SHARED_PINS,
    TABLE_ROWS,
    ZERO,
    Bit,
    Function,
    Net,
    TruthTable,
    bit_of,
    inverse_if,
    is_constant,
    is_inverted,
    net_of,
    tabulate,
)
from xnorflow.hardware.netlist.cells import Carry, Lut, Register, Submodule, WideLut
from xnorflow.hardware.netlist.pipeline import Pipeline, Time
from xnorflow.hardware.verilog import Parameters
from xnorflow.target.cost import Cost
from xnorflow.target.delays import SHORT_CHAIN
from xnorflow.target.device import Device

_NOTHING = Cost()


class Digit(NamedTuple):
    """What one position of a carry chain adds: 0, 1 or 2, as a function of some bits.

    The function gives two tables: "the digit is 1", and, for the rows where it is not, "the digit is 2". Both come
    from one LUT. So with six bits, the second must equal the first with the last bit's net at 0.
    """

    bits: Sequence[Bit]
    function: Function


class Netlist(Pipeline):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.inputs: dict[str, list[Bit]] = {}
        self.outputs: dict[str, list[Bit]] = {}
        self.files: dict[str, str] = {}  # the contents of its memories, by name
        self._inverters: dict[Net, Net] = {}

    def input(self, name: str, width: int, stage: int = 0, lut_levels: int = 0) -> list[Bit]:
        """A new port, which comes through that many LUTs from a register."""
        time = Time(stage, self.device.time_of_levels(lut_levels))
        self.inputs[name] = [bit_of(self._net(time)) for _ in range(width)]
        return list(self.inputs[name])

    def luts(self, bits: Sequence[Bit], function: Function) -> list[Bit]:
        """Any number of functions of at most six bits. Equal and opposite ones share a LUT; trivial ones need none."""
        nets, tables = tabulate(bits, function)
        known = {0: ZERO} | {PINS[pin]: bit_of(net) for pin, net in enumerate(nets)}  # by their upright tables
        missing = [table for table in dict.fromkeys(map(_upright, tables)) if table not in known]
        if missing:
            # A function that is wanted only one way up is made that way up, since not every reader can invert it.
            wanted = set(tables)
            made = [table if table in wanted else table ^ ALWAYS for table in missing]
            per_lut = min(len(made), 2 if len(nets) <= SHARED_PINS else 1)
            time = self.place(bits, self.delays.level)
            for start in range(0, len(made), per_lut):
                together = made[start : start + per_lut]
                for table, net in zip(together, self._lut(nets, together, time)):
                    known[_upright(table)] = inverse_if(_is_upside_down(table), bit_of(net))
        return [inverse_if(_is_upside_down(table), known[_upright(table)]) for table in tables]

    def wide_luts(self, bits: Sequence[Bit], tables: Sequence[int]) -> list[Bit]:
        """Functions of seven or eight distinct nets, none of them inverted. Bit r of a table is for their value r."""
        time = self.place(bits, self.delays.level + self.delays.wide_multiplexers)
        inputs = tuple(self._net_at(net_of(bit), time.stage) for bit in bits)
        known = {0: ZERO, all_ones(1 << len(bits)): ONE}
        for table in tables:
            if table not in known:
                net = self._net(time)
                self.cells.append(WideLut(inputs, table, net))
                known[table] = bit_of(net)
        return [known[table] for table in tables]

    def plain(self, bit: Bit) -> Bit:
        """The same value with no inversion pending, for a pin that has no LUT before it."""
        if is_constant(bit) or not is_inverted(bit):
            return bit
        net = net_of(bit)
        if net not in self._inverters:
            (self._inverters[net],) = self._lut([net], [PINS[0] ^ ALWAYS], self.place([bit], self.delays.level))
        return bit_of(self._inverters[net])

    def chain(self, carry_in: Bit, digits: Sequence[Digit], inverted: bool = False) -> list[Bit]:
        """Adds the carry and the digits, the first lowest. Gives the sum, with the carry out on top.

        An adder whose inputs are all inverted gives the inverted sum. So an `inverted` chain carries every signal the
        other way up, which suits a `carry_in` with an inversion pending.
        """
        sums: list[Bit] = []
        carry = carry_in
        for piece in self._pieces(len(digits)):
            *own, carry = self._piece_of_chain(carry, digits[piece], inverted)
            sums += own
        return [*sums, carry]

    def accumulator(
        self, addend: Sequence[Bit], start: Sequence[Bit], first: Bit, step: Bit, shift: int = 0
    ) -> list[Bit]:
        """The addend plus the start value if `first`, and otherwise plus the sum of the last `step`.

        That sum may first move up by a `shift`. The places that it leaves take the start value's bits.

        Its loop must close within a cycle. So a long one is several, each of which takes the carries of the one below
        it, and all else, some cycles late.
        """
        sums: list[Bit] = []
        so_far = list(start[:shift])
        carry = ZERO
        for piece in self._pieces(len(start)):
            inputs = [carry, first, step, *start[piece], *addend[piece]]
            stage = self.place(inputs, self.delays.chain(len(start[piece]))).stage
            held = [self._net(self._after_clock(stage)) for _ in start[piece]]
            so_far += map(bit_of, held)
            digits = [
                Digit([first, *bits], _restart_or_add) for bits in zip(start[piece], so_far[piece], addend[piece])
            ]
            *own, carry = self._piece_of_chain(carry, digits, inverted=False)
            assert self.time(own[0]).stage == stage, "the loop must close within its stage"
            enable = self.at(step, stage)
            self.cells += [Register(net_of(bit), net, enable) for bit, net in zip(own, held)]
            sums += own
        return sums

    def submodule(
        self,
        module: str,
        parameters: Parameters,
        inputs: Mapping[str, Sequence[Bit]],
        *,
        output: str,
        width: int,
        latency: int,
        arrival: float,
        loads: int = 1,
        cost: Cost = _NOTHING,
        last_inputs: Mapping[str, Sequence[Bit]] | None = None,
    ) -> list[Bit]:
        """An instance that takes its inputs into registers, and gives `width` bits on its `output` port.

        They come `latency` stages later, at `arrival`. `loads` and `cost` are as in `Submodule`.
        `last_inputs` go straight to its last registers, and must come exactly one stage before its output.
        """
        upright = {port: [self.plain(bit) for bit in bits] for port, bits in inputs.items()}
        stage = self.place([bit for bits in upright.values() for bit in bits], self.delays.level).stage
        nets = [self._net(Time(stage + latency, arrival)) for _ in range(width)]
        aligned = {port: [self.at(bit, stage) for bit in bits] for port, bits in upright.items()}
        for port, bits in (last_inputs or {}).items():
            assert all(is_constant(bit) or self.time(bit).stage == stage + latency - 1 for bit in bits)
            aligned[port] = list(bits)
        self.cells.append(Submodule(module, parameters, aligned, {output: nets}, loads, cost))
        return [bit_of(net) for net in nets]

    def prune(self) -> None:
        """Drops the cells that no output depends on."""
        drivers = {net: index for index, cell in enumerate(self.cells) for net in cell.driven}
        live: set[int] = set()
        waiting = [net_of(bit) for bits in self.outputs.values() for bit in bits]
        while waiting:
            index = drivers.get(waiting.pop())
            if index is not None and index not in live:
                live.add(index)
                waiting += self.cells[index].read
        self.cells = [self.cells[index] for index in sorted(live)]

    def _lut(self, nets: Sequence[Net], tables: Sequence[TruthTable], time: Time) -> tuple[Net, ...]:
        """One LUT, with an output for each of one or two tables."""
        if len(tables) == 1 or len(nets) == LUT_PINS:
            table = tables[-1]
        else:
            table = (tables[0] & LOW_HALF) | (tables[1] & ~LOW_HALF)
        outputs = tuple([self._net(time) for _ in tables])
        inputs = tuple([self._net_at(net, time.stage) for net in nets])
        self.cells.append(Lut(inputs, table, outputs))
        return outputs

    def _pieces(self, positions: int) -> list[slice]:
        """Of a chain, each short enough for a stage."""
        longest = longest_chain(self.device)
        return [slice(start, start + longest) for start in range(0, positions, longest)]

    def _piece_of_chain(self, carry_in: Bit, digits: Sequence[Digit], inverted: bool) -> list[Bit]:
        tabulated = [tabulate(*digit) for digit in digits]
        six_pins = any(len(nets) == LUT_PINS for nets, _ in tabulated)
        inputs = [carry_in, *(bit for digit in digits for bit in digit.bits)]
        time = self.place(inputs, self.delays.chain(len(digits), six_pins))

        generates = []
        selects = []
        for nets, (is_one, is_two) in tabulated:
            generate, select = self._chain_pins(nets, is_one, is_two ^ ALWAYS if inverted else is_two, time.stage)
            generates.append(generate)
            selects.append(select)

        sums = tuple([self._net(time) for _ in digits])
        carries = tuple([self._net(time) for _ in digits])
        first_carry = self.at(inverse_if(inverted, carry_in), time.stage)
        self.cells.append(Carry(first_carry, tuple(selects), tuple(generates), sums, carries))
        return [inverse_if(inverted, bit_of(net)) for net in (*sums, carries[-1])]

    def _chain_pins(self, nets: Sequence[Net], select: TruthTable, generate: TruthTable, stage: int) -> tuple[Bit, Bit]:
        """The `generate` and `select` pins of one position, from the LUT beside it."""
        if len(nets) == LUT_PINS:
            low_half = select & LOW_HALF
            assert generate == low_half | (low_half << TABLE_ROWS // 2), "one LUT cannot give both"
        if select == PINS[0] and generate in (0, ALWAYS):  # one bit, the right way up, needs no LUT
            return inverse_if(generate == ALWAYS, ZERO), bit_of(self._net_at(nets[0], stage))
        # Only the chain reads these two, and its time already counts the LUT.
        generate_net, select_net = self._lut(nets, [generate, select], Time(stage, 0.0))
        return bit_of(generate_net), bit_of(select_net)


def slowest_cell(device: Device) -> float:
    """The nanoseconds of a stage that cannot be cut: a short chain, behind registers with the most loads."""
    delays = device.family.delays
    return float(delays.registers + delays.spread(device.most_loads) + delays.chain(SHORT_CHAIN))


@cache
def longest_chain(device: Device) -> int:
    """The most positions that a stage has time for."""
    delays = device.family.delays
    spare_time = device.stage_time - slowest_cell(device) - delays.sixth_pin
    return SHORT_CHAIN * (1 + max(0, int(spare_time / delays.longer_chain)))


def _is_upside_down(table: TruthTable) -> bool:
    return table & 1 == 1


def _upright(table: TruthTable) -> TruthTable:
    """Of a function and its inverse, the one that is false when all pins are low. It stands for both."""
    return table ^ ALWAYS if _is_upside_down(table) else table


def _restart_or_add(first: int, start: int, held: int, addend: int) -> tuple[int, int]:
    so_far = (first & start) | (~first & held)
    return so_far ^ addend, addend
