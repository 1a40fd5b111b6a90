"""Window, Pool, Resize and Overlap: what they offer, and their schedules."""

import math
import random

import pytest

from benchmarks.cost_model import sample, synthesised
from tests.support.conformance import side_by_side
from tests.support.device import DEVICE
from tests.support.maps import built, pool, random_layer, random_unit, resize, window
from tests.support.schedule_model import play_schedule
from xnorflow.errors import InputError
from xnorflow.hardware.units import folding_keys, units_for
from xnorflow.hardware.units.window import WindowOffers

KINDS = ("window", "pool", "resize", "overlap", "copies")


@pytest.mark.parametrize("kind", KINDS)
def test_units_meet_their_budget_and_come_back_from_their_folding(kind):
    rng = random.Random(1)
    for layer in (random_layer(rng, kind) for _ in range(25)):
        for budget in (10, 100, 1000, 10**12):
            for unit in units_for(layer, budget, DEVICE):
                again = built(layer, **unit.folding)
                assert unit.cycles <= budget
                assert set(unit.folding) <= set(folding_keys(layer))
                assert (again.folding, again.cycles, again.cost) == (unit.folding, unit.cycles, unit.cost)


@pytest.mark.parametrize("kind", KINDS)
def test_a_unit_alone_takes_the_cycles_that_it_states(kind):
    rng = random.Random(2)
    for unit in (random_unit(rng, random_layer(rng, kind, longest=5)) for _ in range(25)):
        frames = 2 * (4 + unit.schedule().store // unit.inputs[0].beats)
        always = ["1" * (2 * frames * unit.cycles + 50)]
        taken = play_schedule(unit.schedule(), 2 * frames, always, always)[1]
        ends = taken[unit.outputs[0].beats - 1 :: unit.outputs[0].beats]
        two_frames = ends[frames] - ends[frames - 2]
        assert math.ceil(two_frames / 2) == unit.cycles, (unit.layer, unit.folding)


@pytest.mark.parametrize("before", [0, 1])
def test_a_window_can_take_a_pixel_in_every_cycle(before):
    assert {unit.cycles for unit in units_for(window((12, 12, 8), 3, before=before), 144, DEVICE)} == {144}


@pytest.mark.parametrize(("before", "rows"), [(0, 4), (1, 2)])
def test_a_window_holds_rows_and_not_the_map(before, rows):
    assert rows * 100 <= WindowOffers(window((100, 100, 1), 3, before=before), DEVICE).route.held <= rows * 100 + 8


def test_a_store_grows_and_nothing_else_changes():
    unit = built(window((6, 6, 4), 3), style="ring", simd=2)
    grown = unit.with_store(300)
    assert unit.schedule().store < 300 <= grown.schedule().store
    assert (grown.folding, grown.cycles, grown.outputs) == (unit.folding, unit.cycles, unit.outputs)


@pytest.mark.parametrize(
    ("layer", "folding", "message"),
    [
        (window((5, 5, 6), 3), {"simd": 4}, "simd cannot be 4; make it 1 or 2 or 3 or 6"),
        (window((5, 5, 6), 3), {"taps": 2}, "taps cannot be 2; make it 1 or 3 or 9"),
        (window((5, 5, 6), 3), {"simd": 2, "taps": 3}, "a simd of whole groups"),
        (window((5, 5, 6), 3), {"style": "ring", "queue": "deep"}, "Only the style 'shift' has a queue"),
        (window((5, 5, 6), 3), {"memory": "ultra"}, "memory cannot be 'ultra'"),
        (pool((4, 4, 6), 2), {"pe": 7}, "pe cannot be 7"),
        (resize((4, 4, 6), (8, 8)), {"pe": 4}, "pe cannot be 4"),
    ],
)
def test_a_folding_that_cannot_be_built_is_refused(layer, folding, message):
    with pytest.raises(InputError, match=message):
        built(layer, **folding)


@pytest.mark.slow
def test_costs_agree_with_yosys_on_shapes_that_they_were_not_fitted_to():
    units = [unit for kind in ("window", "pool", "resize", "overlap") for unit in sample(kind, 4, seed=31)]
    costs, nanoseconds = synthesised(side_by_side(units))
    assert nanoseconds <= 3
    for unit, cost in zip(units, costs):
        assert unit.cost.lut == pytest.approx(cost.lut, rel=0.15, abs=15), (unit.layer, unit.folding)
        assert unit.cost.ff == pytest.approx(cost.ff, rel=0.2, abs=15), (unit.layer, unit.folding)
        assert unit.cost.bram18 == cost.bram18
