"""Wired units that take their inputs a digit at a time."""

import random

import pytest

from tests.support.conformance import check_hls, check_netlist, check_unit
from tests.support.device import DEVICE, FAST_DEVICE, ULTRASCALE_DEVICE
from tests.support.matvecs import BORDERS, extreme_case, random_matvec, reference_of, unit_of
from xnorflow.errors import InputError
from xnorflow.hardware.units import units_for
from xnorflow.hardware.units.matvec.digits import useful_digits
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device

HASTY_DEVICE = Device.of(load_board("pynq-z2"), 330)  # its accumulators are cut every four bits
CASES = {
    "a bit at a time": (random_matvec("UINT4", "INT4", 5, 12, pixels=(3,)), 4, ULTRASCALE_DEVICE),
    "signed, with a short top digit": (random_matvec("INT7", "INT3", 3, 5, pixels=(2,)), 3, DEVICE),
    "thresholds with borders": (random_matvec("INT8", "BIPOLAR", 6, 9, activation="BINARY", **BORDERS), 8, FAST_DEVICE),
    "depthwise": (random_matvec("TERNARY", "INT5", 1, 9, groups=4, pixels=(2,)), 2, DEVICE),
    "an accumulator in pieces": (random_matvec("UINT10", "INT7", 2, 4, pixels=(2,)), 2, HASTY_DEVICE),
}


def serial_unit(layer, digits, device):
    groups, outputs, inputs = layer.weights.shape
    return unit_of(layer, groups * outputs, inputs, device=device, digits=digits)


def random_serial_case(seed, device):
    rng = random.Random(seed)
    x = rng.choice(["TERNARY", "UINT2", "INT3", "UINT4", "INT5", "UINT8", "INT8", "INT13"])
    w = rng.choice(["BIPOLAR", "BINARY", "TERNARY", "INT4", "UINT3", "INT8"])
    outputs, groups = rng.choice([(1, 3), (2, 2), (7, 1)])
    layer, frames = extreme_case(x, w, outputs, rng.choice([1, 9, 20]), groups=groups, seed=seed)
    digits = rng.choice(useful_digits(layer.inputs[0].datatype.bits)[1:])
    return serial_unit(layer, digits, device), reference_of(layer), frames


@pytest.mark.parametrize("xilinx", [False, True], ids=["twin", "netlist"])
@pytest.mark.parametrize("case", CASES)
def test_unit_computes_its_layer_on_schedule(case, xilinx, tmp_path):
    layer, digits, device = CASES[case]
    unit = serial_unit(layer, digits, device)
    assert unit.cycles == digits * layer.output.pixels
    check_unit(unit, reference_of(layer), tmp_path, xilinx=xilinx)


def test_the_cpp_has_the_same_folding(tmp_path):
    cases = [(serial_unit(*case), reference_of(case[0])) for case in CASES.values()]
    cases += [random_serial_case(seed, DEVICE) for seed in range(6)]
    assert {unit.hls().function for unit, *_ in cases} == {"serial_matvec"}
    check_hls(cases, tmp_path)


@pytest.mark.parametrize("device", [DEVICE, ULTRASCALE_DEVICE], ids=["7-series", "UltraScale+"])
@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 40), marks=pytest.mark.slow)], ids=["few", "many"])
def test_seeded_shapes_survive_synthesis(seeds, device, tmp_path):
    check_netlist([random_serial_case(seed, device) for seed in seeds], tmp_path, frames=2)


def test_spare_cycles_are_spent_on_digits():
    layer = random_matvec("UINT8", "INT8", 16, 64, pixels=(10,))

    def cheapest(cycles):
        units = units_for(layer, cycles, ULTRASCALE_DEVICE, {"products": "lut"})
        return min(units, key=lambda unit: unit.cost.lut)

    assert "digits" not in cheapest(10).folding
    assert cheapest(40).folding["digits"] == 4
    assert cheapest(40).counted().cost.lut < cheapest(10).counted().cost.lut / 2.5


def test_a_folding_that_gives_pe_and_simd_but_no_digits_takes_one_step():
    layer = random_matvec("UINT8", "INT8", 16, 64)
    assert unit_of(layer, 16, 64).cycles == 1


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ({"digits": 5}, "use one of 1, 2, 3, 4, 8"),
        ({"digits": True}, "digits is True"),
        ({"digits": 2, "pe": 2}, "make pe 4, or leave digits out"),
        ({"digits": 2, "products": "dsp"}, "make products 'lut'"),
    ],
)
def test_digits_that_cannot_be_built_are_refused(fixed, message):
    with pytest.raises(InputError, match=message):
        list(units_for(random_matvec("UINT8", "INT4", 4, 6), 100, DEVICE, fixed))
