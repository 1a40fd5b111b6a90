import itertools

import numpy as np
import pytest

from xnorflow.design import choose
from xnorflow.design.choose import elimination_order, least_sum
from xnorflow.design.knapsack import cheapest_within


def random_tables(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 4, 6).tolist()
    scopes = [(n,) for n in range(6)] + [pair for pair in itertools.combinations(range(6), 2) if rng.random() < 0.6]
    return sizes, [(scope, rng.random([sizes[n] for n in scope])) for scope in scopes]


def total(tables, choice):
    return sum(values[tuple(choice[n] for n in scope)] for scope, values in tables)


@pytest.mark.parametrize("seed", range(20))
def test_it_finds_what_trying_everything_finds(seed):
    sizes, tables = random_tables(seed)
    best = min(itertools.product(*map(range, sizes)), key=lambda choice: total(tables, choice))
    assert least_sum(sizes, tables) == list(best)


def test_a_tangled_graph_still_gets_a_good_choice(monkeypatch):
    monkeypatch.setattr(choose, "_LARGEST_TABLE", 9)
    for seed in range(20):
        sizes, tables = random_tables(seed)
        totals = [total(tables, choice) for choice in itertools.product(*map(range, sizes))]
        assert total(tables, least_sum(sizes, tables)) <= np.median(totals)


def test_a_hub_is_not_eliminated_before_its_spokes():
    assert elimination_order({"hub": ["a", "b", "c"], "a": [], "b": [], "c": []})[:2] == ["a", "b"]


def test_the_cheapest_within_the_room_is_what_trying_everything_finds():
    rates, outcomes = np.array([1, 0, 19, 0, 24]), set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        options = [rng.integers(0, [99, 1, 4, 1, 4], (3, 5)).astype(float) for _ in range(5)]
        room = np.array([200, 0, 6, 0, 7])
        sums = [sum(rows) for rows in itertools.product(*options)]
        best = min((x @ rates for x in sums if (x <= room).all()), default=None)
        rows = cheapest_within(options, room, lambda sums: sums @ rates)
        assert (rows and sum(costs[row] for costs, row in zip(options, rows)) @ rates) == best
        outcomes.add(best is None)
    assert outcomes == {False, True}
