"""Units that take several pixels in a cycle, and random dealt windows."""

import pytest

from tests.support.abreast import CASES, case, random_case
from tests.support.conformance import check_hls, check_netlist, check_unit
from tests.support.device import ULTRASCALE_DEVICE

QUICK = ["padded window", "two pixels for a window", "valid window", "pool of two tiles a beat", "matrix with borders"]


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in CASES])
def test_rtl(name, tmp_path):
    unit, reference = case(name)
    layer, pixels, _ = CASES[name]
    assert unit.inputs[0].beats * pixels == layer.inputs[0].pixels
    check_unit(unit, reference, tmp_path)


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[pytest.mark.slow] * (n >= 4)) for n in range(48)])
def test_random_rtl(seed, tmp_path):
    check_unit(*random_case(seed), tmp_path)


def test_hls(tmp_path):
    check_hls([case(name) for name in CASES], tmp_path)


@pytest.mark.slow
def test_random_hls(tmp_path):
    check_hls([random_case(seed) for seed in range(100, 140)], tmp_path)


@pytest.mark.slow
def test_netlist(tmp_path):
    check_netlist([case(name, ULTRASCALE_DEVICE) for name in CASES], tmp_path)
