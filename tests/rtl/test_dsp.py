"""Products that share a DSP, as netlists, with the values that bring their fields closest to overflowing."""

import random
import re
from collections import Counter

import pytest

from tests.support.conformance import check_netlist, check_unit
from tests.support.device import DEVICE, ULTRASCALE_DEVICE
from tests.support.matvecs import BORDERS, extreme_case, random_matvec, reference_of, unit_of

FAMILIES = pytest.mark.parametrize("device", [DEVICE, ULTRASCALE_DEVICE], ids=["7-series", "UltraScale+"])
TYPES = ["BIPOLAR", "BINARY", "TERNARY", "INT2", "UINT2", "INT3", "UINT3", "INT4", "UINT4", "INT6", "INT8", "UINT8"]


def random_dsp_case(seed, device):
    rng = random.Random(seed)
    x, w = rng.choice([*TYPES, "UINT17"]), rng.choice([*TYPES, "INT24"])
    outputs, groups = rng.choice([(1, 3), (2, 1), (5, 1), (11, 1)])
    inputs = rng.choice([1, 9, 20])
    layer, frames = extreme_case(x, w, outputs, inputs, groups=groups, narrow=rng.random() < 0.5, seed=seed)
    simd = rng.choice([inputs, rng.randint(1, inputs)])
    pe = outputs * groups if simd == inputs and rng.random() < 0.5 else rng.randint(1, outputs)
    weights = "block" if pe < outputs and rng.random() < 0.3 else "lut"
    return unit_of(layer, pe, simd, weights, "dsp", device), reference_of(layer), frames


@FAMILIES
@pytest.mark.parametrize(("bits", "products"), [(2, 8), (4, 4), (8, 2)])
def test_a_full_dsp_is_exact_at_every_extreme(bits, products, device, tmp_path):
    """The weights include the most negative value, and the chain is as long as any."""
    layer, frames = extreme_case(f"UINT{bits}", f"INT{bits}", 6 * products, 8)
    unit = unit_of(layer, products, 8, products="dsp", device=device)
    assert unit.counted().cost.dsp == unit.cost.dsp == 8
    check_unit(unit, reference_of(layer), tmp_path, xilinx=True, inputs=frames, stalled_schedule=False)


@FAMILIES
@pytest.mark.parametrize(("bits", "dsps"), [(2, 3), (4, 5), (8, 9)])
def test_a_depthwise_layer_packs_its_lanes(bits, dsps, device, tmp_path):
    layer, frames = extreme_case(f"UINT{bits}", f"INT{bits}", 1, 9, groups=6)
    unit = unit_of(layer, 1, 9, products="dsp", device=device)
    assert unit.counted().cost.dsp == dsps
    check_unit(unit, reference_of(layer), tmp_path, xilinx=True, inputs=frames, stalled_schedule=False)


def test_no_net_of_a_shallow_table_reaches_too_many_pins():
    """With two rows, every column is a constant, the address, or its inverse."""
    unit = unit_of(random_matvec("UINT4", "INT4", 32, 48), 16, 48, products="dsp", device=ULTRASCALE_DEVICE)
    pins = Counter(re.findall(r"\bn\d+\b", unit.rtl("unit").files["unit_netlist.sv"]))
    assert max(pins.values()) <= 2 * ULTRASCALE_DEVICE.most_loads


def test_a_threshold_allows_for_centred_inputs(tmp_path):
    layer = random_matvec("UINT4", "INT4", 8, 12, activation="BIPOLAR", **BORDERS)
    unit = unit_of(layer, 4, 6, products="dsp", device=ULTRASCALE_DEVICE)
    assert unit.dims.packing.centred
    check_unit(unit, reference_of(layer), tmp_path, xilinx=True)


@FAMILIES
@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 60), marks=pytest.mark.slow)], ids=["few", "many"])
def test_seeded_shapes_survive_synthesis(seeds, device, tmp_path):
    cases = [random_dsp_case(seed, device) for seed in seeds]
    check_netlist(cases, tmp_path, frames=2)
    assert all(unit.cost.dsp == unit.counted().cost.dsp for unit, _, _ in cases)
