"""Lines and ramps give what their layers give for every input, and are offered only then."""

import numpy as np
import pytest

from tests.support import pointwise
from tests.support.activations import even_thresholds, every_input, short_ramps
from tests.support.device import DEVICE
from tests.support.graphs import Graph
from tests.support.lowering import checked
from tests.support.pointwise import BORDERS, ROUNDINGS, unit_of
from xnorflow.errors import InputError
from xnorflow.hardware.blocks.lanes.line import shortest_line
from xnorflow.hardware.units import units_for
from xnorflow.hardware.units.ramp import Ramps
from xnorflow.hardware.units.threshold_line import line_of
from xnorflow.network.tensor import ONE_CLASS


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("narrow_reach", [False, True])
@pytest.mark.parametrize(("source", "target"), [("INT10", "UINT4"), ("UINT9", "INT3"), ("INT6", "INT6")])
def test_even_thresholds_have_a_line(source, target, narrow_reach, ties):
    for seed in range(6):
        classes = BORDERS if seed == 0 else ONE_CLASS
        layer = even_thresholds(source, target, 12, ties=ties, narrow_reach=narrow_reach, classes=classes, seed=seed)
        inputs = every_input(layer)
        np.testing.assert_array_equal(line_of(layer).run(inputs), layer.run(inputs))


def test_a_models_thresholds_have_a_line_though_some_channels_cannot_reach_them_all():
    g = Graph()
    sums = g.dense(g.quant(g.input(3), 4), 3, 24, bits=4)
    hidden = g.quant(g.norm(sums, 24, spread=40), 4, scale=0.31)
    layers = checked(g.model(g.dense(hidden, 24, 2, bits=4))).network.layers
    (layer,) = (layer for layer in layers if layer.kind == "threshold")
    assert line_of(layer.replace(reach=None)) is None
    np.testing.assert_array_equal(line_of(layer).run(every_input(layer)), layer.run(every_input(layer)))


def test_a_line_is_exact_or_missing_when_a_step_is_moved():
    outcomes = set()
    for seed in range(200):
        layer = even_thresholds("INT7", "UINT3", 2, ties=seed % 2 == 1, seed=seed)
        steps = layer.steps.copy()
        steps[0, 0, seed % 7] += seed % 5 - 2
        layer = layer.replace(steps=np.sort(steps.clip(-64, 64)))
        line = line_of(layer)
        outcomes.add(line is None)
        if line:
            np.testing.assert_array_equal(line.run(every_input(layer)), layer.run(every_input(layer)))
    assert outcomes == {False, True}


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_a_long_multiplier_has_a_shorter_line(rounding):
    for seed, (source, target, bits) in enumerate(
        [("INT11", "UINT8", 37), ("UINT8", "INT4", 60), ("INT9", "INT5", 24)]
    ):
        if rounding in ("UP", "DOWN"):  # these step unevenly around zero
            target = "UINT4"
        layer = pointwise.rescale(source, target, 9, bits, rounding, classes=BORDERS, seed=seed)
        line = shortest_line(layer)
        assert np.abs(line.multipliers).max() < 1 << 21
        np.testing.assert_array_equal(line.run(every_input(layer)), layer.run(every_input(layer)))


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_a_line_through_ties_is_exact_or_missing(rounding):
    found = 0
    for seed in range(20):
        layer = pointwise.rescale("INT6", "INT5", 2, 3, rounding, seed=seed)
        if line := shortest_line(layer):
            found += 1
            np.testing.assert_array_equal(line.run(every_input(layer)), layer.run(every_input(layer)))
    assert found


def test_a_ramp_is_just_where_the_results_change():
    layer = short_ramps("INT10", "UINT8", 40)
    changes = np.diff(layer.run(every_input(layer))[:, 0], axis=0).T != 0
    ramps = Ramps.of(layer)
    for own, first, last in zip(changes, ramps.first, ramps.last):
        places = np.flatnonzero(own) - 512
        assert (first, last) == (places[0], places[-1] + 1) if own.any() else first == last


def test_each_form_is_the_cheapest_where_it_should_be():
    def cheapest(layer, pe):
        return min(units_for(layer, 10**9, DEVICE, {"pe": pe}), key=lambda unit: unit.cost.lut + 242 * unit.cost.dsp)

    thresholds = even_thresholds("INT12", "UINT4", 256)
    assert cheapest(thresholds, pe=1).cost.lut < unit_of(thresholds, pe=1, tables="lut").cost.lut / 2
    assert "products" not in cheapest(thresholds, pe=256).folding
    assert cheapest(short_ramps("INT11", "UINT8", 16), pe=16).folding["products"] == "table"


def test_an_earlier_folding_file_still_means_a_search():
    layer = even_thresholds("INT12", "UINT4", 256)
    folding = {"pe": 1, "tables": "auto", "queue": "deep"}
    assert all(unit.hls().function == "threshold" for unit in units_for(layer, 10**9, DEVICE, folding))


@pytest.mark.parametrize(
    ("layer", "folding", "message"),
    [
        (pointwise.threshold("INT12", "UINT4", 6, range(16)), {"products": "dsp"}, "too uneven .* leave products out"),
        (even_thresholds("INT8", "UINT4", 6), {"products": "table"}, "'lut' or 'dsp'"),
        (short_ramps("INT11", "UINT8", 6), {"products": "table", "pe": 2}, "make pe 6"),
        (short_ramps("INT11", "UINT8", 6), {"products": "abacus"}, "'lut' or 'dsp' or 'table'"),
        (pointwise.rescale("INT20", "UINT8", 6, 12), {"products": "table"}, "at most 1,024 inputs"),
    ],
)
def test_a_form_that_cannot_be_built_is_refused(layer, folding, message):
    with pytest.raises(InputError, match=message):
        units_for(layer, 10**12, DEVICE, folding)
