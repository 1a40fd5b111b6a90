"""Threshold, Add, Rescale, Concat and Slice: their arithmetic, and the foldings that they offer and refuse."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import pointwise
from tests.support.device import DEVICE
from tests.support.pointwise import frames_for, layers, reference, unit_of
from xnorflow.errors import InputError
from xnorflow.hardware.units import folding_keys, units_for

SEEDED = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@SEEDED
@given(layers())
def test_run_is_the_definition(layer):
    rng = np.random.default_rng(0)
    frames = []
    for tensor in layer.inputs:
        values = rng.integers(tensor.datatype.low, tensor.datatype.high + 1, (2, *tensor.shape))
        frames.append(values | 1 if tensor.datatype.bipolar else values)
    frames = frames if frames_for(layer) is None else [frames_for(layer)]
    np.testing.assert_array_equal(layer.run(*frames), reference(layer)(*frames))


@SEEDED
@given(layers(), st.integers(1, 40))
def test_units_are_quick_enough_and_their_foldings_give_them_back(layer, cycles_per_pixel):
    cycles = cycles_per_pixel * layer.output.pixels
    units = units_for(layer, cycles, DEVICE)
    assert units and not units_for(layer, layer.output.pixels - 1, DEVICE)
    for unit in units:
        again = next(iter(units_for(layer, 10**12, DEVICE, unit.folding)))
        assert unit.cycles <= cycles and set(unit.folding) <= set(folding_keys(layer))
        assert (again.folding, again.cost, again.cycles) == (unit.folding, unit.cost, unit.cycles)


@pytest.mark.parametrize(
    ("layer", "folding", "message"),
    [
        (pointwise.threshold("INT8", "UINT2", 6, range(4)), {"pe": 7}, "threshold_0: pe cannot be 7; .* at most 6"),
        (pointwise.threshold("INT8", "UINT2", 6, range(4)), {"tables": "uram"}, "'auto' or 'lut' or 'block'"),
        (pointwise.add(["INT8"], 6, 9), {"products": "abacus"}, "'lut' or 'dsp'"),
        (pointwise.add(["INT8"], 6, 9), {"pe": True}, "pe cannot be True"),
        (pointwise.concat("INT4", ("INT4", 4), ("INT4", 5)), {"pe": 3}, "1 or 2 or 4 or 9"),
        (pointwise.sliced("INT4", 8, 3, 7), {"pe": 2}, "1 or 3 or 7 or 8"),
    ],
)
def test_a_folding_that_cannot_be_built_is_refused(layer, folding, message):
    with pytest.raises(InputError, match=message):
        units_for(layer, 10**12, DEVICE, folding)


def test_a_search_costs_by_the_bits_of_the_output_not_by_its_levels():
    few, many = (pointwise.threshold("INT16", f"UINT{bits}", 1, range(1 << bits)) for bits in (2, 5))
    assert unit_of(many).cost.lut < 4 * unit_of(few).cost.lut


def test_falling_channels_cost_nothing():
    rising, mixed = (pointwise.threshold("INT12", "INT3", 4, range(-4, 4), order=x) for x in ("rising", "mixed"))
    assert unit_of(mixed, pe=1).cost == unit_of(rising, pe=1).cost


def test_dsps_replace_the_adders_only_where_there_is_a_product():
    product = pointwise.rescale("INT16", "INT8", 4, 24)
    plain = pointwise.add(["INT8", "INT8"], 4, [1, -2])
    in_dsps, in_luts = (unit_of(product, pe=2, products=products).cost for products in ("dsp", "lut"))
    assert (in_dsps.dsp, in_luts.dsp) == (2, 0) and in_dsps.lut < in_luts.lut / 3
    assert {unit.folding["products"] for unit in units_for(plain, 10**12, DEVICE)} == {"lut"}
