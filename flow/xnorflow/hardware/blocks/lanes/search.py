"""Step functions as comparisons, side by side or as a pipelined binary search: the Python side of `xf_threshold`.

A test is a threshold's bits with one more above them. It passes if the value reaches the threshold, or, with that
bit set, if it does not. So falling channels, and steps that are never reached, need nothing special.

The output depends on how many of a channel's tests pass. With seven tests, t0 to t6, a binary search needs three
probes, each a comparator and a table:

    first     t3
    second    t1 or t5, as the first result says
    third     t0, t2, t4 or t6, as the first two say

The three results, read as a binary number, are the count. Often that is the output itself; otherwise it is looked up.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.lanes.bus import Bus
from xnorflow.hardware.blocks.lanes.datapath import Datapath
from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.integers import all_ones, ceil_div
from xnorflow.network.datatype import DataType
from xnorflow.target.cost import Cost

_PINS = 5  # of a LUT with two outputs
_MOST_GROUPS_IN_GATES = 3  # as in threshold.sv
_LEVELS_AFTER_A_PROBE = 3  # of the table or the comparison that reads its result
_STORED_GROUP = 2  # bits of the value that share a LUT with those of a threshold from a memory


def tests_of(steps: np.ndarray, datatype: DataType, inverted: np.ndarray | bool = False) -> np.ndarray:
    """A step above the type's range becomes the inverse of one at its bottom."""
    never = steps > datatype.high
    thresholds = datatype.encode(np.where(never, datatype.low, steps))
    inverts = (never ^ inverted).astype(np.int64)
    return thresholds | (inverts << datatype.bits)


class Search(NamedTuple):
    """The results of the `probes`, the first highest, are the output's bits, or an entry of `levels` that holds them.

    A probe with several entries takes the one that those before it give. With no probes the value is the entry.
    """

    probes: tuple[Table, ...]
    levels: Table | None

    @staticmethod
    def looking_up(codes: np.ndarray, bits: int) -> Search:
        """`codes` has the output for each code of the input."""
        return Search((), Table(codes, bits))

    @staticmethod
    def direct(tests: np.ndarray, datatype: DataType, codes: np.ndarray, bits: int) -> Search:
        """All tests at once. `codes` has the output for each number of them that pass."""
        count = tests.shape[-1]
        passed = [results.bit_count() for results in range(1 << count)]
        probes = np.split(tests, count, axis=-1)
        return Search(_tables(probes, datatype), Table(codes[..., passed], bits))

    @staticmethod
    def binary(tests: np.ndarray, datatype: DataType, codes: np.ndarray, bits: int) -> Search:
        """The same, for tests of which each passes only if all before it do."""
        count = tests.shape[-1]
        stages = count.bit_length()
        never = tests_of(np.array(datatype.high + 1), datatype)
        padded = np.pad(tests, [(0, 0), (0, 0), (0, all_ones(stages) - count)], constant_values=never)
        strides = [1 << stage for stage in reversed(range(stages))]
        probes = [padded[..., stride - 1 :: 2 * stride] for stride in strides]
        counts = np.arange(1 << stages)
        levels = codes[..., np.minimum(counts, count)]

        if stages == bits and (levels == counts).all():
            return Search(_tables(probes, datatype), None)
        if stages == bits and (levels == counts ^ (1 << (bits - 1))).all():
            # A signed output is the count with its top bit inverted. So the first test is, and the halves of each
            # later table change places.
            first, *later = probes
            swapped = [np.roll(probe, probe.shape[-1] // 2, axis=-1) for probe in later]
            return Search(_tables([first ^ (1 << datatype.bits), *swapped], datatype), None)
        return Search(_tables(probes, datatype), Table(levels, bits))

    def build(self, path: Datapath, value: Bus) -> Bus:
        results: list[Bus] = []
        late = False  # the last result comes from logic, and not from a register
        for probe in self.probes:
            entry = list(results) if probe.entries > 1 else []
            is_read_on = self.levels is not None or probe is not self.probes[-1]
            result, late = _compare(path, value, probe, entry, late_entry=late and bool(entry), may_be_late=is_read_on)
            results.append(result)
        results = results or [value]
        time = max(result.time for result in results)
        if self.levels is None:
            return path.joined(results, time)
        return path.look_up(self.levels, time + path.latency(self.levels), results)


def _tables(probes: list[np.ndarray], datatype: DataType) -> tuple[Table, ...]:
    return tuple(Table(probe, datatype.bits + 1) for probe in probes)


def _compare(
    path: Datapath, value: Bus, tests: Table, entry: list[Bus], *, late_entry: bool, may_be_late: bool
) -> tuple[Bus, bool]:
    """Whether each lane's value passes its test, and whether that is late: at a slow clock it has no register.

    A LUT compares a group of the value's bits, and a carry chain lets the highest group that differs decide. The LUT's
    other pins take the `choice`. That is the test itself, from a memory, or, where there are only a few tests, just
    the address of one: the tests are then inside the LUTs.
    """
    time = max(bus.time for bus in (value, *entry))
    address = path.address(tests, entry)
    choice_bits = sum(part.bits for part in address)
    stored = tests.loaded or choice_bits >= _PINS or (choice_bits > 0 and path.memory == "block")
    group_bits = _STORED_GROUP if stored else _PINS - choice_bits
    groups = ceil_div(value.bits, group_bits)
    if stored:
        choice = path.look_up(tests, time + path.latency(tests), entry)
        choice_bits = tests.bits
    else:
        choice = path.joined(address, time, loads=groups)

    delays = path.device.family.delays
    logic = delays.spread(groups) + delays.chain(groups)
    path.planned(logic)
    # What reads a late result must end in a register. A table does, and so then does a comparison that has none.
    from_registers = stored or not late_entry
    late = may_be_late and from_registers and path.fits(logic + _LEVELS_AFTER_A_PROBE * delays.level)

    result = path.apply(
        "threshold",
        {"BITS": value.bits, "CHOICE_BITS": choice_bits, "STORED": int(stored), "REGISTERED": int(not late)},
        inputs={"value": path.at(value, choice.time), "choice": choice},
        bits=1,
        time=choice.time if late else choice.time + 1,
        cost=_comparison_cost(path, groups) + Cost(ff=0 if late else 1),
        content=lambda: _content(path.lanes, value, None if stored else tests, group_bits),
    )
    return result, late


def _comparison_cost(path: Datapath, groups: int) -> Cost:
    if groups > _MOST_GROUPS_IN_GATES:
        return Cost(lut=groups) + path.device.family.slice.chain(groups)
    return Cost(lut=groups + 1 if groups > 1 else 1)


def _content(lanes: int, value: Bus, tests: Table | None, group_bits: int) -> np.ndarray:
    """The bits of each lane's LUTs, which hold the `tests` unless those come from a memory.

    The arrays here broadcast to [lane, group, row of a LUT].
    """
    rows = np.arange(1 << _PINS)
    choices = rows >> group_bits
    group_shifts = np.arange(0, value.bits, group_bits)[:, None]
    if tests is None:
        thresholds = choices
        inverts = np.tile(choices >> group_bits, (lanes, 1, 1))
    else:
        chosen = tests.rows(lanes)[choices % tests.depth(lanes)].T[:, None]
        thresholds = (chosen & all_ones(value.bits)) >> group_shifts
        inverts = chosen >> value.bits

    # With their sign bits inverted, signed numbers compare as unsigned ones.
    sign_bit = 1 << (value.bits - 1) if value.signed else 0
    signs = sign_bit >> group_shifts
    values = (rows ^ signs) & all_ones(group_bits)
    thresholds = (thresholds ^ signs) & all_ones(group_bits)

    values, thresholds, inverts = np.broadcast_arrays(values, thresholds, inverts)
    passes = (values >= thresholds) ^ (inverts > 0)
    undecided = values == thresholds
    undecided[:, 0] = False  # the lowest group has the last word
    return np.stack([passes, undecided], axis=2).reshape(lanes, -1)
