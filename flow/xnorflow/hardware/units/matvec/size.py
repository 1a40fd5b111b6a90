"""The cells and the stages of a matrix-vector unit, from its dimensions, without building it.

The optimiser chooses by these formulas. They work on arrays, with an entry for each folding of one style, so that
thousands of foldings are priced at once. The units that it has chosen then count their own netlists.

Most terms count what `arithmetic` builds. The constants here and in `products` are fitted to netlists instead. Check
them with `python -m benchmarks.cost_model matvec stored merged paired wired serial dsp`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.ram_table import RamTable
from xnorflow.hardware.integers import Count, address_bits, all_ones, ceil_div, for_each
from xnorflow.hardware.netlist.netlist import longest_chain
from xnorflow.hardware.netlist.tree_size import tree_size
from xnorflow.hardware.units.matvec.control import control_cost
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.fed import FedTable
from xnorflow.hardware.units.matvec.matrix import Matrix
from xnorflow.hardware.units.matvec.products import distinct_columns, excess_follows_weights, products_of
from xnorflow.hardware.units.matvec.staging import Staging
from xnorflow.hardware.units.matvec.starts import is_packed
from xnorflow.hardware.units.matvec.styles.batches import Sums
from xnorflow.hardware.units.matvec.tables import WAYS, Table, choosing_luts
from xnorflow.target.cost import Cost

# Of a start value's bits, those that go into a tree: fewer if there is only one value, whose zeros vanish.
_BITS_OF_A_VARYING_START = 0.9
_BITS_OF_A_CONSTANT_START = 0.5
_LUTS_PER_START_BIT = 0.5
_USUAL_BATCH = 4  # outputs of a wired unit that share an input's wire
_LAST_HEIGHT = 2.5  # of a heap that is ready for the chain that ends its tree
_SHARE_AT_A_CUT = 0.75  # of a level's bits; the early ones still pass it
_CONTROLS = 2  # of the accumulators: `first` and `step`

_QUICKLY_BUILT = 25_000  # LUTs; up to here a unit is built to learn its exact delay
_SPARE_STAGES = 2


class Size(NamedTuple):
    cost: Cost
    promised_delay: Count  # stages that are enough for the arithmetic; 0 where the netlist is to tell


def size_of(dims: Dimensions, matrix: Matrix) -> Size:
    """For `dims` that hold arrays."""
    cost, staging = _wired(dims, matrix) if dims.style == "wired" else _folded(dims, matrix)
    starts = _starts_cost(dims, staging.stage) if dims.digits == 1 else _serial_starts_cost(dims)
    staging = staging.through(dims.device.family.delays.level, dims.pe * dims.out_bits)  # into the queue
    staging = staging.until(dims.lag + 1, dims.pe * dims.out_bits)

    # A unit that takes long to build gives its word for its delay, so that has room to spare.
    promised = cost.lut > _QUICKLY_BUILT
    promise = staging.stage * 3 // 2 + _SPARE_STAGES + _stages_of_cut_chains(dims)
    staging = staging.until(promised * promise, dims.pe * dims.out_bits)

    control = control_cost(dims, matrix.layer.classes, staging.stage)
    return Size(cost + starts + Cost(ff=staging.flip_flops) + control, promised * staging.stage)


def _stages_of_cut_chains(dims: Dimensions) -> Count:
    """At a fast clock a long carry chain is cut into pieces, each a stage later than the one below.

    One such chain ends a tree. An accumulator is a second, which starts only when the first has ended.
    """
    cuts = ceil_div(dims.sum_bits, longest_chain(dims.device)) - 1
    return cuts * np.where(dims.steps_of_a_sum > 1, 2, 1)


def _wired(dims: Dimensions, matrix: Matrix) -> tuple[Cost, Staging]:
    sums = matrix.wired_sums(dims.prices, dims.digit_bits)
    loads = dims.group_pe // _USUAL_BATCH
    if dims.digits > 1:
        return _serial(dims, sums, loads)
    x = Staging.shared(dims.device, loads, dims.lag, dims.input_levels)
    staging = sums.staging(x._replace(flip_flops=x.flip_flops * dims.input_bits), dims.input_bits)
    return sums.cost + Cost(lut=_LUTS_PER_START_BIT * _start_bits(dims) * dims.pe), staging


def _serial(dims: Dimensions, sums: Sums, loads: Count) -> tuple[Cost, Staging]:
    """A wired unit that picks a digit of each input, and accumulates."""
    device = dims.device
    delays = device.family.delays
    digit_bits = dims.groups * dims.simd * dims.digit_bits
    staging = Staging.shared(device, 1, dims.lag, dims.input_levels)
    staging = staging.until(Staging.shared(device, digit_bits).stage, dims.input_bits)
    picking = Cost()
    ways = dims.digits
    while ways > 1:
        picking += Cost(lut=digit_bits * choosing_luts(ways))
        staging = staging.through(delays.level, digit_bits * ways)
        ways = ceil_div(ways, WAYS)
    staging = staging.until(staging.stage + 1, digit_bits)
    staging = sums.staging(staging._replace(arrival=delays.registers + delays.spread(loads)), digit_bits)
    accumulators, staging = _accumulators(dims, staging, dims.sum_bits - dims.x.bits + dims.digit_bits)
    return picking + sums.cost + accumulators, staging


def _start_bits(dims: Dimensions) -> Count:
    """That one PE's tree takes, where there is no accumulator."""
    return dims.sum_bits * np.where(dims.rows * dims.classes > 1, _BITS_OF_A_VARYING_START, _BITS_OF_A_CONSTANT_START)


def _folded(dims: Dimensions, matrix: Matrix) -> tuple[Cost, Staging]:
    """From the inputs to the sums."""
    products = products_of(dims, matrix)
    accumulates = dims.beats > 1
    bits = products.bits + np.where(accumulates, 0, _start_bits(dims))
    tree = tree_size(dims.prices, products.columns, bits)

    # The levels are taken to be equally slow, and to shrink the heap by equal ratios.
    _, bit_length = np.frexp(dims.simd * float(all_ones(dims.x.bits) * all_ones(dims.stored_bits)))
    width = np.minimum(bit_length, dims.sum_bits)
    levels = np.rint(tree.levels)
    ratio = np.minimum(1, _LAST_HEIGHT * width / bits) ** (1 / np.maximum(1, levels - 1))
    staging = products.staging
    for level in range(int(levels.max())):
        delay = np.where(level < levels, tree.delay / np.maximum(1, levels), 0)
        staging = staging.through(delay, _SHARE_AT_A_CUT * dims.pe * bits * ratio**level)

    delays = dims.device.family.delays
    for _ in range(products.later_levels):
        staging = staging.through(delays.chain(dims.sum_bits), dims.pe * width)
    accumulators, staging = _accumulators(dims, staging, width)
    return products.cost + tree.cost * dims.pe + accumulators, staging


def _accumulators(dims: Dimensions, staging: Staging, width: Count) -> tuple[Cost, Staging]:
    """Of the units whose sums take several steps, behind trees that give numbers of that width."""
    accumulates = dims.steps_of_a_sum > 1
    staging = staging.through(accumulates * dims.device.family.delays.chain(dims.sum_bits), dims.pe * width)
    staging = staging.until(accumulates * 1, dims.pe * width)
    accumulator = Cost(lut=dims.sum_bits, ff=dims.sum_bits) + dims.device.family.slice.chain(dims.sum_bits)
    controls = Cost(ff=_CONTROLS * (staging.stage + dims.pe * dims.sum_bits // dims.device.most_loads))
    return (accumulator * dims.pe + controls).only_where(accumulates), staging


def _starts_cost(dims: Dimensions, stage: Count) -> Cost:
    """The table of start values, and the registers in which its address waits for about that stage."""
    # Without a threshold, a start only undoes the coding of the operands, which often is the same for every row.
    varies = excess_follows_weights(dims) | dims.threshold
    if not np.any(varies):
        return Cost()

    def figures(pe: int) -> tuple[float, ...]:
        one = dims.folding(int(np.argmax(dims.pe == pe)))  # any will do: the table does not depend on the SIMD
        return *_start_table_cost(one), address_bits(one.start_table.rom.depth)

    *cost, bits = for_each(figures, dims.pe)
    waiting = Cost(ff=bits * np.where(dims.beats > 1, stage, np.minimum(1, stage)))
    return (Cost(*cost) + waiting).only_where(varies)


def _serial_starts_cost(dims: Dimensions) -> Cost:
    """With one class of pixels only a digit of each start value changes, and in few different ways."""
    if dims.classes > 1:
        return _start_table_cost(dims.folding(0).for_starts)
    rom = dims.folding(0).for_starts.start_table.rom
    return distinct_columns(Table(rom._replace(width=dims.pe * dims.digit_bits))).cost


def _start_table_cost(dims: Dimensions) -> Cost:
    """For one folding."""
    rom = dims.start_table.rom
    if dims.writable:
        return RamTable.cheapest(dims.device, rom.depth, rom.width).cost
    if is_packed(dims):
        table: Table | FedTable = Table(rom._replace(width=dims.pe * min(dims.spread_bits, dims.sum_bits)))
        unpacking = Cost(lut=dims.pe)
    else:
        constant_bits = 0 if rom.block else dims.pe // 2  # about one PE in two has a bit that never changes
        table = distinct_columns(Table(rom._replace(width=rom.width - constant_bits)))
        unpacking = Cost()
    delays = dims.device.family.delays
    row = table.staging(Staging.shared(dims.device, table.address_loads))
    row = row.through((rom.depth > 1) * delays.chain(dims.sum_bits), table.rom.width)
    return table.cost + unpacking + Cost(ff=row.flip_flops)
