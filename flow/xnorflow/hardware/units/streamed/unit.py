"""A matrix-vector unit with streamed weights, with its folding chosen."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from xnorflow.hardware.blocks.clocking import enable_loads, register_cost
from xnorflow.hardware.blocks.counters import last_cost, step_counter_cost
from xnorflow.hardware.blocks.credit import CreditFifo
from xnorflow.hardware.blocks.maps.scan import line_cost
from xnorflow.hardware.blocks.ram import Ram, cheaper_ram, multiplexer_levels, multiplexer_luts
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.netlist.count import count_cells
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Hls, Rtl, Unit
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.module import stored_weights, weight_coding
from xnorflow.hardware.units.streamed.module import Parts, unit_module
from xnorflow.hardware.units.streamed.shares import Shares, accumulating_time, share_bits, shares
from xnorflow.hardware.units.streamed.sweep import Sweep
from xnorflow.network.datatype import DataType
from xnorflow.network.layers.streamed import Streamed
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_BYTE = DataType.named("UINT8")
_WIDEST_USUAL_BEAT = 64  # bits; no memory port is narrower
_QUICKLY_BUILT = 512  # products of two bits in a step; up to here a netlist is built to learn its delay

# A unit's delay is at most so many cycles, and some more for each doubling of the bits that a PE adds up.
_DELAY_BESIDES_TREES = 20
_DELAY_OF_A_DOUBLING = 3

# The map is taken in between frames. So that it need not come in one rush, out of a FIFO as large as itself, the
# unit's cycles allow for two for each of its elements, within a share of the steps.
_CYCLES_TO_TAKE_AN_ELEMENT = 2
_MOST_TAKING_SHARE = 1 / 16

# Fitted to Yosys's cells. tests/streaming/test_build.py compares a core.
_HANDSHAKES = Cost(lut=12, ff=24)


def beat_bits(word_bits: int, steps: int) -> int:
    """Of the stream that brings a word within so many steps. It is a power of two of bytes, which memory packs tight.

    The one that pads the word least is taken, and of equals the widest: 160 bits are five beats of 32.
    """
    narrowest = 8 << address_bits(ceil_div(word_bits, 8 * steps))
    widths = [narrowest << doublings for doublings in range(4) if narrowest << doublings <= _WIDEST_USUAL_BEAT]
    return min(reversed(widths), key=lambda bits: -word_bits % bits, default=narrowest)


@dataclass(frozen=True, eq=False)
class StreamedUnit(Unit):
    """Makes its outputs in rows of PE channels, and gives a row's sums, one at a time, while it makes the next."""

    kind = "streamed"

    device: Device
    layer: Streamed
    dims: Dimensions  # of one step
    sweep: Sweep
    arithmetic_cost: Cost

    @property
    def inputs(self) -> tuple[Stream, ...]:
        return (self.sweep.source,)

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return (Stream.of(self.layer.output, lanes=1),)

    @property
    def folding(self) -> dict[str, int | str]:
        return {
            "pe": self.dims.pe,
            "simd": self.dims.simd,
            "weights": "stream",
            "products": "dsp" if self.dims.style == "dsp" else "lut",
        }

    @property
    def _pixels(self) -> int:
        return self.layer.product.output.pixels

    @property
    def _rows(self) -> int:
        return self.sweep.groups * self.sweep.passes

    @property
    def _row_steps(self) -> int:
        return self.sweep.sweeps * self._pixels

    @property
    def _row_sums(self) -> int:
        return self.dims.pe * self._pixels

    @property
    def _word_bits(self) -> int:
        return self.dims.pe * self.dims.simd * self.dims.stored_bits

    @cached_property
    def _beat_bits(self) -> int:
        return beat_bits(self._word_bits, self._pixels)

    @property
    def _word_beats(self) -> int:
        return ceil_div(self._word_bits, self._beat_bits)

    @cached_property
    def weight_stream(self) -> Stream:
        lanes = self._beat_bits // 8
        return Stream(_BYTE, 1, self._rows * self.sweep.sweeps * self._word_beats * lanes, lanes)

    @cached_property
    def cycles(self) -> int:
        """A row's last sweep waits until the sums of the row before have left."""
        giving = self._pixels + self._row_sums
        row_cycles = max(self._row_steps, giving + self._longest_delay)
        if row_cycles > self._row_steps and self._word_bits * self.dims.x.bits <= _QUICKLY_BUILT:
            row_cycles = max(self._row_steps, giving + self._delay)
        sweeping = self._rows * row_cycles
        source = self.sweep.source
        at_ease = min(_CYCLES_TO_TAKE_AN_ELEMENT * source.elements, int(_MOST_TAKING_SHARE * sweeping))
        in_cpp = max(source.beats + 1, self._word_beats) + self._row_sums  # it gives its last sums first
        return sweeping + max(in_cpp, at_ease)

    @cached_property
    def _finished(self) -> Ram:
        """Holds a row's sums."""
        return cheaper_ram(self.device, self._pixels, self.dims.pe * self.dims.sum_bits)

    @cached_property
    def _line_is_block(self) -> bool:
        return min((False, True), key=lambda block: self.device.in_luts(self._line_cost(block)))

    def _line_cost(self, block: bool) -> Cost:
        return line_cost(self.device, self._finished.width, self._pixels, block)

    @property
    def _results(self) -> CreditFifo:
        """Each sum has a bit beside it that marks a row's last."""
        return CreditFifo.sustaining(self.dims.sum_bits + 1, self._finished.latency)

    @cached_property
    def cost(self) -> Cost:
        device = self.device
        pe = self.dims.pe
        sum_bits = self.dims.sum_bits
        words = register_cost(device, self._word_beats * self._beat_bits) + last_cost(device, self._word_beats)
        words += register_cost(device, self._word_bits) * self.sweep.memory.latency
        adders = (Cost(lut=sum_bits) + device.family.slice.chain(sum_bits)) * pe
        growing = adders + self._line_cost(self._line_is_block)
        counters = step_counter_cost(device, self._pixels) + step_counter_cost(device, pe)
        giving = self._finished.cost + counters + Cost(lut=sum_bits * multiplexer_luts(pe)) + self._results.cost(device)
        return self.sweep.cost + words + self.arithmetic_cost + growing + giving + _HANDSHAKES

    @cached_property
    def _shares(self) -> Shares:
        return shares(self.layer.name, self.dims)

    def counted(self) -> StreamedUnit:
        unit = dataclasses.replace(self, arithmetic_cost=count_cells(self._shares.netlist))
        vars(unit)["_shares"] = self._shares  # it has the same netlist, which need not be built again
        return unit

    @property
    def longest_stage(self) -> float:
        return max(
            super().longest_stage,
            self._shares.netlist.longest_stage,
            self.device.family.delays.registers + accumulating_time(self.dims),
            self.device.time_of_levels(multiplexer_levels(self.dims.pe)),
            self.sweep.memory.read_time,
            self._finished.read_time,
        )

    @property
    def _to_sums(self) -> int:
        """Cycles from a step until its shares are added."""
        return self.sweep.memory.latency + self._shares.delay

    @property
    def _delay(self) -> int:
        """From a row's last step until its first sum is offered."""
        return self._to_sums + 1 + self._finished.latency + self._results.delay

    @property
    def _longest_delay(self) -> int:
        """Without building the netlist."""
        dims = self.dims
        return _DELAY_BESIDES_TREES + _DELAY_OF_A_DOUBLING * address_bits(dims.simd * dims.x.bits * dims.stored_bits)

    def schedule(self) -> Schedule:
        """With weights that come in every cycle. Late ones only delay a step, as a late input does."""
        assert self._delay <= self._longest_delay, "the unit has promised too few cycles"
        steps = self._rows * self._row_steps
        beats = self.sweep.source.beats
        last_steps = np.repeat(np.arange(1, self._rows + 1) * self._row_steps - 1, self._row_sums)
        return Schedule(
            steps=steps,
            needs=(Steps(np.zeros(beats, np.int64)),),
            frees=(Steps(np.full(beats, steps - 1)),),
            makes=Steps(last_steps),
            claims=Steps(last_steps - (self._pixels - 1)),
            delay=self._delay,
            slack=self._row_sums,
            store=beats,
            store_delay=1,
        )

    def streamed_weights(self) -> bytes:
        """A word for each sweep, of SIMD codes for each PE. The weights of spare lanes are zero."""
        pe = self.dims.pe
        simd = self.dims.simd
        channels = self.sweep.source.length
        by_tap = self.layer.product.weights.reshape(self._rows, pe, -1, channels)
        by_tap = np.pad(by_tap, ((0, 0), (0, 0), (0, 0), (0, -channels % simd)))
        words = by_tap.reshape(self._rows, pe, -1, simd).swapaxes(1, 2).reshape(-1, pe * simd)
        bits = np.pad(stored_weights(self.dims, words), ((0, 0), (0, -self._word_bits % self._beat_bits)))
        return np.packbits(bits, axis=1, bitorder="little").tobytes()

    @property
    def _constants(self) -> dict[str, int]:
        """That the twin and the C++ share."""
        coding = {name: int(cast(int, value)) for name, value in weight_coding(self.dims).items()}
        return coding | {"SIMD": self.dims.simd, "PE": self.dims.pe}

    def rtl(self, name: str) -> Rtl:
        x = self.dims.x
        loads = enable_loads(self.device)
        line = Ram(self.device, max(1, self._pixels - 1), self._finished.width, block=True)
        parts = Parts(
            sweep=self.sweep.parameters(),
            words={"BEAT_WIDTH": self._beat_bits, "WIDTH": self._word_bits, "LOADS": loads},
            twin={
                "X_BITS": x.bits,
                "X_SIGNED": x.signed,
                "X_BIPOLAR": x.bipolar,
                **self._constants,
                "SUM_BITS": share_bits(self.dims),
                "OUT_BITS": share_bits(self.dims),
                "DELAY": self._shares.delay,
            },
            sums={
                "PE": self.dims.pe,
                "PIXELS": self._pixels,
                "SHARE_BITS": share_bits(self.dims),
                "SUM_BITS": self.dims.sum_bits,
                "LINE_BLOCK": int(self._line_is_block),
                "LINE_BANK_BITS": line.bank_bits,
                "BLOCK": int(self._finished.block),
                "BANK_BITS": self._finished.bank_bits,
                **self._results.parameters(self.device),
            },
            to_operands=self.sweep.memory.latency,
            to_sums=self._to_sums,
        )
        return unit_module(name, parts, self._shares.netlist)

    def hls(self) -> Hls:
        constants, tables = self.sweep.hls()
        constants |= self._constants | {
            "PIXELS": self._pixels,
            "ROWS": self._rows,
            "BEAT_BYTES": self._beat_bits // 8,
            "WORD_BEATS": self._word_beats,
        }
        return Hls("streamed", constants, tables)
