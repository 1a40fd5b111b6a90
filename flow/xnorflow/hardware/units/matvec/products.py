"""The cells and the stages of the products, up to the heaps, from a unit's dimensions and without building it.

The formulas follow `styles/`, and work on arrays. The wired style's depend on the weights, and stand beside it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.product import DSP_CYCLES
from xnorflow.hardware.integers import Count, address_bits, ceil_div, for_each
from xnorflow.hardware.netlist.bits import SHARED_PINS
from xnorflow.hardware.netlist.tree_size import tree_size
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.fed import FedTable
from xnorflow.hardware.units.matvec.matrix import Matrix
from xnorflow.hardware.units.matvec.packing import packing
from xnorflow.hardware.units.matvec.staging import Staging
from xnorflow.hardware.units.matvec.styles import paired
from xnorflow.hardware.units.matvec.styles.dsp import subtracts
from xnorflow.hardware.units.matvec.styles.merged import PARITY_LEVELS, RUN_LENGTH, address_loads, merged_stages
from xnorflow.hardware.units.matvec.styles.stored import run_length, run_levels, runs_of
from xnorflow.hardware.units.matvec.tables import Table
from xnorflow.target.cost import Cost

_PARITY_LUTS_PER_INPUT_BIT = 0.25
_TERMS_PER_INPUT_BIT = 1.5  # the inputs and their parities
_SHARE_OF_AN_ADDER = 0.4  # that a paired PE takes more than its tree alone would; fitted to netlists
_WAIT_OF_A_CUT_BIT = 0.25  # of its chain's length; it is counted with others meanwhile. Fitted to netlists
_GROWTH_IN_A_CHAIN = 3  # bits
_ALL_DISTINCT = 24  # bits; random values that are any wider never repeat


class Products(NamedTuple):
    """Of all PEs."""

    cost: Cost  # without registers
    staging: Staging  # of the heaps
    bits: Count  # in one PE's heap
    columns: float  # over which those are spread
    later_levels: int = 0  # of chains, between the end of the tree and the sum


def products_of(dims: Dimensions, matrix: Matrix) -> Products:
    if dims.style == "merged":
        return _merged(dims)
    if dims.style == "paired":
        return _paired(dims)
    if dims.style == "dsp":
        return _dsp(dims)
    if dims.weights_are_logic and not dims.weight.bipolar:
        dims = dims._replace(simd=_live_lanes(dims, matrix))
    return _stored(dims)


def distinct_columns(table: Table | FedTable) -> Table | FedTable:
    """In LUTs, equal columns are stored once."""
    rom = table.rom
    if rom.block or isinstance(table, FedTable):
        return table
    return Table(rom._replace(width=np.ceil(_distinct(rom.width, bits=rom.depth - 1)).astype(np.int64)))


def _live_lanes(dims: Dimensions, matrix: Matrix) -> np.ndarray:
    """The lanes that are left, in effect, when the weight table's columns of only zeros are not built.

    A PE sees a share of the outputs. Its column is all zeros if every 1 in that lane falls to another PE.
    """
    miss = np.maximum(0, 1 - dims.rows / matrix.layer.output.channels)
    dead = np.zeros(len(miss))
    for simd in np.unique(dims.simd).tolist():
        ones, columns = matrix.ones_in_columns(simd)
        these = dims.simd == simd
        dead[these] = (miss[these, None] ** ones) @ columns / columns.sum()
    return np.maximum(1, np.rint(dims.simd * (1 - dead))).astype(np.int64)


def _operands(dims: Dimensions, lut_levels: int) -> tuple[Cost, Staging]:
    """The table of weights, and the weights and inputs when both have come, as by `Operands.read_weights`."""
    device = dims.device
    table = distinct_columns(dims.weight_table)
    x = Staging.shared(device, dims.input_loads, dims.lag, dims.input_levels)
    address = Staging.shared(device, dims.weight_table.address_loads)
    address = address.until(x.stage - table.lead(lut_levels * device.family.delays.level), bits=1)
    weights = table.staging(address).until(x.stage, table.rom.width)
    x = x.until(weights.stage, bits=1)
    flip_flops = weights.flip_flops + x.flip_flops * dims.input_bits
    return table.cost, Staging(device, x.stage, np.maximum(x.arrival, weights.arrival), flip_flops)


def _stored(dims: Dimensions) -> Products:
    longest = run_length(dims.device)
    columns = dims.x.bits + dims.stored_bits - 1
    luts = bits = np.zeros_like(dims.simd)
    for column in range(columns):
        pairs_of_bits = min(column + 1, columns - column, dims.x.bits, dims.stored_bits)
        products = dims.simd * pairs_of_bits
        runs = runs_of(products, longest)
        carries = (products - runs) // 2
        luts = luts + ceil_div(runs, 2) + carries
        bits = bits + runs + carries

    table, staging = _operands(dims, run_levels(dims.device))
    weight_bits = distinct_columns(dims.weight_table).rom.width
    for level in range(run_levels(dims.device)):
        made = max(0, 2 * level - 1) / longest  # the share of the products that the levels before it have made
        # An operand's bit waits until the last of its products has been made.
        waiting_weights = weight_bits * (1 - made**dims.x.bits)
        waiting_inputs = dims.input_bits * (1 - made**dims.stored_bits)
        counted = made * bits * dims.pe
        staging = staging.through(dims.device.family.delays.level, waiting_weights + waiting_inputs + counted)
    return Products(table + Cost(lut=luts * dims.pe), staging, bits, _spread_columns(dims))


def _spread_columns(dims: Dimensions) -> float:
    """Of a rectangle that stands for a heap of products, whose lowest and highest columns are short."""
    return max(dims.x.bits, dims.stored_bits) + (1 + min(dims.x.bits, dims.stored_bits)) / 2


def _merged(dims: Dimensions) -> Products:
    singles = dims.simd
    for _ in range(PARITY_LEVELS):
        singles = runs_of(singles, RUN_LENGTH)
    carries = (dims.simd - singles) // 2  # each takes two terms away
    luts_of_a_plane = carries * _majority_luts(dims, terms=3) + singles * _majority_luts(dims, terms=1)
    parities = np.where(dims.simd > 2, _PARITY_LUTS_PER_INPUT_BIT, 0) * dims.input_bits
    luts = dims.groups * dims.x.bits * luts_of_a_plane + parities

    device = dims.device
    delays = device.family.delays
    first_stage, parity_stages = merged_stages(dims)
    stage = first_stage + parity_stages
    address = Staging.shared(device, address_loads(dims)).until(stage, bits=1)
    inputs = (first_stage - dims.lag + parity_stages * _TERMS_PER_INPUT_BIT) * dims.input_bits
    flip_flops = inputs + address.flip_flops * address_bits(dims.depth)

    # Most terms pass one parity, or none.
    from_address = delays.registers + delays.spread(np.minimum(address_loads(dims), device.most_loads))
    from_terms = delays.registers + delays.spread(dims.group_pe) + np.where(parity_stages, 0, delays.level)
    staging = Staging(device, stage, np.maximum(from_address, from_terms) + delays.level, flip_flops)
    return Products(Cost(lut=luts), staging, dims.x.bits * (carries + singles), columns=dims.x.bits)


def _paired(dims: Dimensions) -> Products:
    device = dims.device
    delays = device.family.delays
    address = Staging.shared(device, paired.address_loads(dims))
    x = Staging.shared(device, paired.input_loads(dims), dims.lag, dims.input_levels).until(address.stage, bits=1)
    address = address.until(x.stage, bits=1)
    flip_flops = x.flip_flops * dims.input_bits + address.flip_flops * address_bits(dims.depth)
    staging = Staging(device, x.stage, np.maximum(x.arrival, address.arrival), flip_flops)
    joining = np.where(paired.luts_of_a_pair(dims.depth) > 1, delays.wide_multiplexers, 0)
    staging = staging.through(delays.level + joining, dims.input_bits)

    bits = dims.x.bits * ceil_div(dims.simd, 2)
    luts = dims.groups * bits * (paired.input_loads(dims) - 1)

    # The differences are counted as the stored style counts products. Every PE then has one more adder.
    runs = runs_of(dims.simd // 2, run_length(device))
    carries = (dims.simd // 2 - runs) // 2
    tree = tree_size(dims.prices, dims.x.bits + 1, dims.x.bits * (runs + carries))
    counting = Cost(lut=dims.x.bits * (ceil_div(runs, 2) + carries), ff=(tree.bit_time + bits) / dims.prices.logic_time)
    adder = (Cost(lut=dims.sum_bits) + device.family.slice.chain(dims.sum_bits)) * _SHARE_OF_AN_ADDER
    cost = Cost(lut=luts) + (counting + tree.cost) * dims.groups + adder * dims.pe
    return Products(cost, staging, bits, columns=dims.x.bits, later_levels=2)


def _majority_luts(dims: Dimensions, terms: int) -> np.ndarray:
    """For all PEs' functions of the address and the same inputs. Equal and opposite functions are made once."""
    functions = _distinct(dims.group_pe, bits=dims.depth * terms - 1)
    in_pairs = (functions + 0.5) / 2  # half the time, one is left over
    return np.where(address_bits(dims.depth) + terms <= SHARED_PINS, in_pairs, functions)


def _distinct(count: Count, bits: Count) -> Count:
    """How many different values are expected among that many random ones."""
    possible = 2.0 ** np.minimum(bits, _ALL_DISTINCT)
    return np.where(bits > _ALL_DISTINCT, count, -np.expm1(-count / possible) * possible)


class _Chains(NamedTuple):
    """Of one chain of DSPs, for each folding."""

    heap_bits: Count
    cut_bits: Count
    recentres: Count  # the inputs' top bits are inverted
    sign_apart: Count
    subtracts: Count

    @staticmethod
    def of(dims: Dimensions) -> _Chains:
        factors = dims.factors

        def figures(outputs: int, lanes: int, length: int) -> _Chains:
            own = packing(factors, outputs, lanes, length)
            return _Chains(
                heap_bits=own.heap_bits(length),
                cut_bits=own.cut_bits(length),
                recentres=own.centred != factors.x_signed,
                sign_apart=own.sign_apart,
                subtracts=subtracts(dims, outputs * lanes),
            )

        grid = dims.dsp_grid
        return _Chains(*for_each(figures, grid.outputs, grid.lanes, grid.length))


def excess_follows_weights(dims: Dimensions) -> Count:
    """Whether the coding of the operands leaves a count off by an amount that depends on the weights."""
    if dims.style == "dsp":
        return dims.x.bipolar | (_Chains.of(dims).recentres > 0)
    return not dims.x.bipolar if dims.weight.bipolar else dims.x.low != 0


def _dsp(dims: Dimensions) -> Products:
    grid = dims.dsp_grid
    chain = _Chains.of(dims)
    columns = dims.groups * grid.columns
    chains = grid.height / grid.length  # in a column
    sign_products = chain.sign_apart * dims.x.bits * grid.height  # in a column
    cost = Cost(lut=chain.recentres * dims.groups * dims.simd + columns * sign_products / 2, dsp=columns * grid.height)

    # The operands of each DSP wait for those before it in the chain, and the bits of a cut for those after it.
    table, staging = _operands(dims, lut_levels=1)
    wait = (grid.length - 1) / 2
    weight_bits = dims.weight_table.rom.width
    if dims.weights_are_logic:
        part = distinct_columns(Table(dims.weight_table.rom._replace(width=ceil_div(weight_bits, grid.length))))
        table = part.cost * grid.length
        weight_bits = part.rom.width * grid.length
        waiting = 2 * wait * address_bits(dims.depth)
    else:
        waiting = wait * weight_bits
    early_bits = chains * chain.cut_bits * _WAIT_OF_A_CUT_BIT * grid.length + sign_products * (DSP_CYCLES + wait)
    cost += Cost(ff=waiting + wait * dims.input_bits + columns * early_bits)

    delays = dims.device.family.delays
    staging = staging.through(delays.level, weight_bits + dims.input_bits)
    staging = staging.until(staging.stage + DSP_CYCLES + chain.subtracts + grid.length - 1, bits=0)
    staging = staging._replace(arrival=delays.registers + delays.level / 2)
    bits = (chains * chain.heap_bits + sign_products) / grid.outputs
    return Products(table + cost, staging, bits, columns=dims.x.bits + dims.stored_bits + _GROWTH_IN_A_CHAIN)
