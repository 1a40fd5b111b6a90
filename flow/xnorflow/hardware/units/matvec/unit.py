"""A matrix-vector unit with its folding chosen: its streams, cost, schedule and sources."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.clocking import enable_loads, runs_ahead
from xnorflow.hardware.blocks.credit import CreditFifo
from xnorflow.hardware.blocks.position import position_hls, position_parameters
from xnorflow.hardware.blocks.ram import Ram
from xnorflow.hardware.integers import all_ones
from xnorflow.hardware.netlist.count import count_cells
from xnorflow.hardware.netlist.netlist import slowest_cell
from xnorflow.hardware.schedule import Schedule, Steps
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Hls, Rtl, Unit
from xnorflow.hardware.units.matvec.arithmetic import arithmetic, delay_of, finish
from xnorflow.hardware.units.matvec.control import one_control_cost, replay_memory, results_queue
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.fed_starts import Arithmetic, FedStarts, loaded_starts
from xnorflow.hardware.units.matvec.loaded_call import loaded_call
from xnorflow.hardware.units.matvec.matrix import Matrix
from xnorflow.hardware.units.matvec.module import unit_module, weight_codes
from xnorflow.hardware.units.matvec.size import Size
from xnorflow.network.datatype import DataType
from xnorflow.network.layers.matvec import MatVec
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_WORD_BITS = 32  # of the weights in C++


class _Trial(NamedTuple):
    """What is learnt by building a unit's netlist."""

    delay: int
    longest_stage: float
    cost: Cost


@dataclass(frozen=True, eq=False)
class MatVecUnit(Unit):
    """Takes the groups in turn, each in passes of PE outputs; or, with a PE beyond one group, several side by side."""

    kind = "matvec"

    device: Device
    matrix: Matrix
    dims: Dimensions
    size: Size

    @property
    def layer(self) -> MatVec:
        return self.matrix.layer

    @property
    def steps(self) -> tuple[int, int, int]:
        """Rounds for a pixel, passes for a round, and beats for a pass."""
        return self.dims.rounds, self.dims.passes, self.dims.beats

    @property
    def replay(self) -> Ram | None:
        return replay_memory(self.device, self.dims.beats, self.dims.input_bits) if self.dims.replays else None

    def _stream(self, datatype: DataType, length: int, lanes: int) -> tuple[Stream, ...]:
        """For `length` elements in each group, and `lanes` of them at a time."""
        pixels = self.layer.output.pixels
        groups = len(self.layer.weights)
        if self.dims.groups > 1:
            return (Stream(datatype, pixels, groups * length, self.dims.groups * length),)
        return (Stream(datatype, pixels * groups, length, lanes),)

    @cached_property
    def inputs(self) -> tuple[Stream, ...]:
        return self._stream(self.layer.inputs[0].datatype, self.layer.weights.shape[2], self.dims.simd)

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return self._stream(self.layer.output.datatype, self.layer.weights.shape[1], self.dims.pe)

    @cached_property
    def cycles(self) -> int:
        return self.layer.output.pixels * self.dims.depth

    @property
    def folding(self) -> dict[str, int | str]:
        return {
            "pe": self.dims.pe,
            "simd": self.dims.simd,
            "weights": "ultra" if self.dims.ultra else "block" if self.dims.block else "lut",
            "products": "dsp" if self.dims.style == "dsp" else "lut",
            **({"digits": self.dims.digits} if self.dims.digits > 1 else {}),
        }

    @property
    def cost(self) -> Cost:
        return self.size.cost

    @property
    def writable(self) -> bool:
        return self.dims.writable

    @property
    def loaded_words(self) -> int:
        return sum(table.words for table in (self.dims.loaded_table, loaded_starts(self.dims)) if table)

    @property
    def _used_bits(self) -> int:
        """Of a vector's last beat. Spare lanes of groups side by side reach only spare outputs."""
        return self.dims.input_bits - self.dims.spare_lanes * self.dims.x.bits

    def _results(self, delay: int) -> CreditFifo:
        return results_queue(self.dims, delay)

    @property
    def delay(self) -> int:
        """Cycles from a step to its result."""
        return self._trial.delay

    @property
    def longest_stage(self) -> float:
        return max(super().longest_stage, self._trial.longest_stage)

    @cached_property
    def _trial(self) -> _Trial:
        """From the netlist itself, unless that takes long to build."""
        if self.size.promised_delay:
            longest_stage = max(self.device.stage_time, slowest_cell(self.device))
            return _Trial(self.size.promised_delay, longest_stage, self.size.cost)
        netlist = self._netlist(self.layer.name)
        loaded = self.dims.loaded_table
        operands_lag = max(self.dims.lag, loaded.latency if loaded else 0)
        delay = max(operands_lag + 1, delay_of(netlist))  # the twin needs so many
        cells = count_cells(finish(netlist, delay)) + (loaded.cost if loaded else Cost())
        if starts := netlist.fed_starts:
            cells += starts.cost
        return _Trial(delay, netlist.longest_stage, cells + one_control_cost(self.dims, self.layer.classes, delay))

    def counted(self) -> MatVecUnit:
        unit = dataclasses.replace(self, size=self.size._replace(cost=self._trial.cost))
        vars(unit)["_trial"] = self._trial  # it has the same netlist, which need not be built again
        return unit

    def schedule(self) -> Schedule:
        """A vector is needed in the first pass of its round, and freed in the last."""
        rounds, passes, beats = self.steps
        vectors = self.layer.output.pixels * rounds
        row = self.dims.steps_of_a_sum
        first_pass = np.arange(beats)
        last_pass = first_pass + passes * row - beats
        results = self._results(self.delay)
        return Schedule(
            steps=self.cycles,
            needs=(Steps.every(passes * row, first_pass, vectors),),
            frees=(Steps.every(passes * row, last_pass, vectors),),
            makes=Steps.every(row, row - 1, vectors * passes),
            delay=self.delay + results.delay,
            slack=results.depth,
            store=2 * beats if self.replay else 0,
            store_delay=1 if self.replay else 0,
        )

    def _tables(self, weights: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights [row, beat, pe, lane] and start values [class, row, pe], in the order of the steps."""
        dims = self.dims
        rounds, passes, beats = self.steps
        groups, outputs, _ = weights.shape
        none = (0, 0)

        # A spare group or output is a copy of the last real one. Nothing reads its result.
        spare_groups = (0, rounds * dims.groups - groups)
        spare_outputs = (0, passes * dims.group_pe - outputs)
        weights = np.pad(weights, (spare_groups, spare_outputs, none), "edge")
        starts = np.pad(starts, (none, spare_groups, spare_outputs), "edge")

        # A spare lane holds code 0, and so does its weight. If both stand for -1, the start takes their product away.
        weights = np.pad(weights, (none, none, (0, dims.spare_lanes)), constant_values=-1 if dims.weight.bipolar else 0)
        if dims.weight.bipolar and dims.x.bipolar:
            starts -= dims.spare_lanes
        return weights.reshape(dims.rows, dims.pe, beats, -1).swapaxes(1, 2), starts.reshape(-1, dims.rows, dims.pe)

    def _netlist(self, name: str) -> Arithmetic:
        if self.dims.style == "wired":
            weights, starts = self._tables(*self.matrix.wired)
        else:
            weights, starts = self._tables(self.layer.weights, self.layer.starts)
        return arithmetic(name, self.dims, weights, starts)

    @property
    def _full_sum_bits(self) -> int:
        """Enough for any sum with its start, and for its sign."""
        return max(self.matrix.widest_range.bit_length() + 1, self.dims.out_bits)

    def rtl(self, name: str) -> Rtl:
        rounds, passes, _ = self.steps
        results = self._results(self.delay)
        control = {
            "IN_WIDTH": self.inputs[0].bits,
            "USED_WIDTH": self._used_bits,
            "OUT_WIDTH": self.outputs[0].bits,
            "BEATS": self.dims.steps_of_a_sum,
            "PASSES": passes,
            "ROUNDS": rounds,
            **({"SERIAL": True} if self.dims.digits > 1 else {}),
            "BLOCK": bool(self.replay and self.replay.block),
            "BANK_BITS": self.replay.bank_bits if self.replay else 0,
            "AHEAD": runs_ahead(self.device),
            "LOADS": enable_loads(self.device),
            "DELAY": self.delay,
            "SLACK": results.depth,
            "DIRECT": results.direct,
            **position_parameters(self.layer.classes),
        }
        netlist = finish(self._netlist(name), self.delay)
        vars(self)["_fed_starts"] = netlist.fed_starts  # so that `hls` need not build it again
        weights, starts = self._tables(self.layer.weights, self.layer.starts)
        return unit_module(
            name,
            self.dims,
            control=control,
            netlist=netlist,
            weights=weights,
            starts=starts,
            sum_bits=self._full_sum_bits,
        )

    @cached_property
    def _fed_starts(self) -> FedStarts | None:
        return self._netlist(self.layer.name).fed_starts if loaded_starts(self.dims) else None

    def hls(self) -> Hls:
        dims = self.dims
        rounds, passes, beats = self.steps
        weights, starts = self._tables(self.layer.weights, self.layer.starts)
        constants, positions = position_hls(self.layer.classes)
        constants |= {
            "SIMD": dims.simd,
            "PE": dims.pe,
            "GROUPS": dims.groups,
            "SUM_BITS": self._full_sum_bits,
            "ROUNDS": rounds,
            "PASSES": passes,
            "BEATS": beats,
            "PIXELS": self.layer.output.pixels,
            "USED_LANES": self._used_bits // dims.x.bits,
            "THRESHOLD": int(dims.threshold),
        }
        start_type = np.min_scalar_type(-int(np.abs(starts).max()) - 1)
        tables = {"starts": starts.reshape(-1, dims.pe).astype(start_type)}
        if dims.loaded_table:
            return loaded_call(dims, constants, tables | positions, self._fed_starts)
        codes, bits = weight_codes(dims, weights)
        tables = {"weights": _in_words(codes, bits), **tables}
        constants |= {"W_BITS": bits, "WORDS": tables["weights"].shape[-1]}
        if dims.digits > 1:
            constants |= {"DIGITS": dims.digits, "DIGIT_BITS": dims.digit_bits}
        return Hls("serial_matvec" if dims.digits > 1 else "matvec", constants, tables | positions)


def _in_words(codes: np.ndarray, bits: int) -> np.ndarray:
    """`codes` [address, pe, lane] as [address, pe, word]. A word holds as many whole codes as fit, the first lowest."""
    depth, pe, lanes = codes.shape
    in_a_word = _WORD_BITS // bits
    padded = np.pad(codes, ((0, 0), (0, 0), (0, -lanes % in_a_word)))
    fields = padded.astype(np.uint32).reshape(depth, pe, -1, in_a_word) & all_ones(bits)
    shifts = bits * np.arange(in_a_word, dtype=np.uint32)
    return (fields << shifts).sum(axis=-1, dtype=np.uint32)
