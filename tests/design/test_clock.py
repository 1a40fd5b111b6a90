"""The clock that the estimate expects, and its warnings."""

import dataclasses
from types import SimpleNamespace

import pytest

import xnorflow
from tests.support.graphs import Graph
from tests.support.networks import perceptron
from xnorflow.design.clock import clock_warning, expected_mhz
from xnorflow.design.fold import fold
from xnorflow.design.target import Target
from xnorflow.target.boards import load_board
from xnorflow.target.cost import Cost

Z2 = load_board("pynq-z2")


def design_of(clock_mhz, longest_stage, luts, board=Z2):
    """One unit, between the ports of a small design."""
    design = fold(perceptron(8, 4), board, clock_mhz, Target(100))
    unit = SimpleNamespace(
        cost=Cost(lut=luts), longest_stage=longest_stage, loaded_words=0, weight_stream=None, writable=False
    )
    return dataclasses.replace(design, instances=(dataclasses.replace(design.instances[0], unit=unit),))


# The longest planned stage and the LUT sites of real cores, and what nextpnr's routes of them allowed on the xc7z020.
@pytest.mark.parametrize(
    ("stage", "luts", "routed_mhz"),
    [(16.41, 1_100, 114.6), (8.95, 1_100, 176.7), (3.8, 1_200, 272.8), (5.4, 6_900, 239.8), (5.4, 22_200, 193.2)],
)
def test_the_expected_clock_is_near_that_of_routed_designs(stage, luts, routed_mhz):
    assert expected_mhz(design_of(100, stage, luts), Z2) == pytest.approx(routed_mhz, rel=0.08)


def test_a_crowded_chip_gets_a_warning_where_a_roomy_one_gets_none():
    assert clock_warning(design_of(200, 4.5, luts=2_000), Z2) is None
    assert "fills so much of the chip" in clock_warning(design_of(200, 4.5, luts=40_000), Z2)
    assert clock_warning(design_of(100, 9, luts=40_000), Z2) is None


@pytest.mark.parametrize("name", ["pynq-z2", "kv260"])
def test_a_unit_that_is_too_slow_for_the_clock_is_named(name):
    board = load_board(name)
    warning = clock_warning(design_of(250, 6, luts=100, board=board), board)
    assert warning.startswith("matvec_0 cannot be built for 250 MHz: a cycle has 4.00 ns")


def test_the_estimate_gives_the_clock_and_its_warning():
    """A pool compares each value with its running result in one cycle, however many bits they have."""
    g = Graph()
    pooled = g.op("MaxPool", g.conv(g.quant(g.input(2, 8, 8), 16), 2, 2, bits=8), kernel_shape=[2, 2], strides=[2, 2])
    model = g.model(g.conv(g.quant(pooled, 16, scale=300.0), 2, 2))
    easy, hard = (xnorflow.estimate(model, Z2, clock_mhz=clock_mhz).report for clock_mhz in (100, 250))
    assert not easy["warnings"]
    assert 100 < easy["estimate"]["expected_mhz"] < hard["estimate"]["expected_mhz"]
    assert any("pool_0" in text and "cannot be built for 250 MHz" in text for text in hard["warnings"])
