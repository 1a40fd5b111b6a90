"""What the clock and the family make of a matrix-vector unit's netlist."""

import re
from collections import Counter
from functools import cache

import pytest

from tests.support.device import DEVICE, FAST_DEVICE, ULTRASCALE_DEVICE
from tests.support.matvecs import random_case, random_matvec, unit_of
from xnorflow.hardware.units.matvec import size
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device

FOLDINGS = {
    "stored": (random_matvec("BIPOLAR", "BIPOLAR", 64, 300, activation="BIPOLAR"), 2, 300),
    "deep table": (random_matvec("BIPOLAR", "BIPOLAR", 100, 160), 1, 4),
    "merged": (random_matvec("BIPOLAR", "BIPOLAR", 32, 150, activation="BIPOLAR"), 8, 150),
    "paired": (random_matvec("INT2", "BIPOLAR", 70, 60, activation="BIPOLAR"), 5, 60),
    "wired": (random_matvec("INT4", "TERNARY", 12, 40), 12, 40),
    "wide sums": (random_matvec("INT24", "INT24", 2, 4), 1, 2),
}


def source_of(unit):
    return unit.rtl("unit").files["unit_netlist.sv"]


def levels_and_fan_out(source):
    """From the Verilog alone, with each cell taken as a whole: the most LUTs between registers, and loads on a net."""
    drivers, loads = {}, Counter()
    for cell, ports in re.findall(r"^  (?:\(\* keep \*\) )?([A-Z]\w+) .*? \((\..*)\);$", source, re.M):
        pins = [(pin, re.findall(r"\b[nc]\d\w*", nets)) for pin, nets in re.findall(r"\.(\w+)\((.*?)\)", ports)]
        read = [net for pin, nets in pins if pin not in ("O", "O5", "O6", "CO", "Q") for net in nets]
        loads.update(read)
        if cell != "FDRE":
            drivers |= {net: (cell.startswith("LUT"), read) for _, nets in pins for net in nets if net not in read}
    drivers |= {net: (0, [other]) for net, other in re.findall(r"assign (n\d+) = (c\w+);", source)}

    @cache
    def levels(net):
        own, read = drivers.get(net, (0, []))
        return own + max(map(levels, read), default=0)

    return max(map(levels, drivers)), max(loads.values())


@pytest.mark.parametrize("device", [DEVICE, FAST_DEVICE, ULTRASCALE_DEVICE], ids=["100", "200", "UltraScale+"])
@pytest.mark.parametrize("name", FOLDINGS)
def test_logic_and_loads_suit_the_clock(name, device):
    unit = unit_of(*FOLDINGS[name], device=device)
    levels, fan_out = levels_and_fan_out(source_of(unit))
    assert 2 <= levels <= device.lut_levels
    assert fan_out <= device.most_loads
    assert unit.longest_stage <= device.stage_time


@pytest.mark.parametrize("name", FOLDINGS)
def test_a_slow_clock_saves_registers(name):
    slow, fast = (source_of(unit_of(*FOLDINGS[name], device=device)) for device in (DEVICE, FAST_DEVICE))
    assert slow.count("FDRE") < 0.6 * fast.count("FDRE")


def test_a_clock_that_is_too_fast_is_told():
    device = Device.of(load_board("pynq-z2"), 450)
    assert unit_of(*FOLDINGS["wide sums"], device=device).longest_stage > device.period


def test_short_chains_share_their_cells_on_an_ultrascale():
    source = source_of(unit_of(*FOLDINGS["merged"], device=ULTRASCALE_DEVICE))
    assert "CARRY4" not in source
    assert source.count("DUAL_CY4") > 4 * source.count("SINGLE_CY8") > 0


@pytest.mark.parametrize("device", [DEVICE, FAST_DEVICE, ULTRASCALE_DEVICE], ids=["100", "200", "UltraScale+"])
def test_the_delay_that_a_large_unit_promises_is_enough(device, monkeypatch):
    def units():
        # A copy of a layer is priced afresh.
        large = [unit_of(layer.replace(), *folding, device=device) for layer, *folding in FOLDINGS.values()]
        return large + [random_case(seed, device)[0] for seed in range(12)]

    needed = [unit.delay for unit in units()]
    monkeypatch.setattr(size, "_QUICKLY_BUILT", -1)
    promised = [unit.size.promised_delay for unit in units()]
    assert all(promise >= need for promise, need in zip(promised, needed)), (promised, needed)


@pytest.mark.parametrize("products", ["lut", "dsp"])
def test_a_large_unit_allows_for_long_sums_that_are_cut(products):
    """At this clock a stage has time for only four positions of a carry chain."""
    device = Device.of(load_board("pynq-z2"), 250)
    unit = unit_of(random_matvec("INT16", "INT16", 256, 512), 64, 1, products=products, device=device)
    assert unit.size.promised_delay, "it is too large to be built for its estimate"
    assert f".DELAY({unit.size.promised_delay})" in "".join(unit.rtl("unit").files.values())
