"""What is minimised is what the manual says, and it keeps one resource from idling while another is crowded."""

import dataclasses
import itertools

import numpy as np
import pytest

from tests.support.networks import perceptron
from xnorflow.design import crowding, fit
from xnorflow.design.fold import fold
from xnorflow.design.knapsack import cheapest_within
from xnorflow.design.target import Target
from xnorflow.target.boards import load_board
from xnorflow.target.caps import read_caps
from xnorflow.target.cost import Cost

PYNQ = load_board("pynq-z2")
KV260 = load_board("kv260")


@pytest.mark.parametrize(
    ("board", "cost", "charge"),
    [
        (PYNQ, Cost(lut=23_000, ff=47_000, carry=5_900, bram18=140, dsp=110), 0),
        (PYNQ, Cost(lut=0.6 * 53_200, idle_lut=0.05 * 53_200, ff=0.5 * 106_400), 8 * 0.2**2),
        (PYNQ, Cost(lut=1000, ff=0.55 * 106_400), 8 * 0.1**2),
        (KV260, Cost(lut=0.5 * 117_120), 8 * 0.3**2),
        (KV260, Cost(carry=0.3 * 14_640, dsp=0.9 * 1248, uram=48), 8 * 0.1**2 + 0.4**2 + 0.25**2),
    ],
)
def test_the_charge_is_the_manuals(board, cost, charge):
    assert fit.crowding(cost, board) == pytest.approx(charge)


def test_the_rates_are_the_slopes_of_the_charge():
    charges = crowding.Crowding(KV260)
    sites = np.array(Cost(lut=60_000, ff=70_000, carry=4000, bram18=200, dsp=100))
    slopes = [charges.charge(sites + step) - charges.charge(sites - step) for step in np.eye(len(sites)) / 2]
    assert Cost(*charges.rates(sites))._replace(idle_lut=0) == pytest.approx(slopes)


def test_crowded_luts_give_work_to_idle_block_ram(monkeypatch):
    network = perceptron(1024, 128, 128, 10)
    board = dataclasses.replace(PYNQ, resources=PYNQ.resources._replace(lut=5000, bram18=12))
    spread = fold(network, board, 100, Target(4096))
    monkeypatch.setattr(crowding, "_STEEPNESS_OF_SLICES", 0)
    cheapest = fold(network, board, 100, Target(4096))
    assert fit.fits(cheapest, board) and fit.fits(spread, board)
    assert cheapest.cost.bram18 < spread.cost.bram18
    assert spread.cost.lut < 0.95 * cheapest.cost.lut


@pytest.mark.parametrize(
    ("sites", "caps", "expected"),
    [
        (Cost(lut=95_000, bram18=270, dsp=1000), None, True),
        (Cost(lut=95_000, bram18=100, dsp=1000), None, False),
        (Cost(lut=95_000, bram18=270), None, False),
        (Cost(lut=40_000, bram18=270, dsp=1000), None, False),
        (Cost(lut=40_000, bram18=270, dsp=1000), "lut=40000", False),
    ],
)
def test_only_a_full_chip_with_many_dsps_may_be_loaded_though_it_fits(sites, caps, expected):
    assert fit.fits_only_by_packing(sites, KV260.capped(read_caps(caps))) == expected


def test_the_least_of_a_convex_price_is_what_trying_everything_finds():
    def price(sums):
        return sums[..., 0] + (sums[..., 0] / 20) ** 2 + 3 * sums[..., 2] ** 2 + 10 * sums[..., 4]

    room = np.array([400, 0, 9, 0, 9])
    for seed in range(20):
        rng = np.random.default_rng(seed)
        options = [rng.integers(0, [99, 1, 3, 1, 3], (3, 5)).astype(float) for _ in range(5)]
        best = min(price(sum(rows)) for rows in itertools.product(*options) if (sum(rows) <= room).all())
        rows = cheapest_within(options, room, price)
        assert price(sum(costs[row] for costs, row in zip(options, rows))) == best
