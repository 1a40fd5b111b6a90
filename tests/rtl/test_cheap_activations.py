"""Thresholds as lines, roundings inside the offset, and ramps: as RTL, as C++ and as netlists."""

import pytest

from tests.support.activations import random_case
from tests.support.conformance import check_hls, check_netlist, check_unit
from tests.support.device import DEVICE, FAST_DEVICE, ULTRASCALE_DEVICE


@pytest.mark.parametrize("seed", [1, 3, 4, 5])
def test_unit_computes_its_layer_on_schedule(seed, tmp_path):
    unit, reference, frames = random_case(seed, FAST_DEVICE)
    check_unit(unit, reference, tmp_path, inputs=frames)


def test_the_cpp_has_the_same_forms(tmp_path):
    cases = [random_case(seed, DEVICE) for seed in range(10)]
    assert {unit.hls().function for unit, *_ in cases} == {"rescale", "ramp"}
    check_hls(cases, tmp_path, frames=12)


def test_each_form_survives_synthesis(tmp_path):
    check_netlist([random_case(seed, ULTRASCALE_DEVICE) for seed in range(6, 10)], tmp_path, frames=12)


@pytest.mark.slow
@pytest.mark.parametrize("device", [DEVICE, ULTRASCALE_DEVICE], ids=["7-series", "UltraScale+"])
def test_seeded_shapes_survive_synthesis(device, tmp_path):
    check_netlist([random_case(seed, device) for seed in range(10, 40)], tmp_path, frames=12)
