"""The optimiser's promises. Rates and latencies are checked in the cycle-by-cycle model."""

import dataclasses
import itertools
import re

import pytest

from tests.support.design_model import play_design, rate_of
from tests.support.device import DEVICE
from tests.support.networks import Layers, convolutional, perceptron, residual
from xnorflow.design import fit
from xnorflow.design.assemble import assemble
from xnorflow.design.fold import fold, speed_curve
from xnorflow.design.overrides import folding_file, read_folding
from xnorflow.design.shell import board_cycles
from xnorflow.design.target import Target
from xnorflow.design.timing import latency
from xnorflow.errors import InputError
from xnorflow.generate.rtl import rtl_files
from xnorflow.hardware.units import units_for
from xnorflow.target.boards import load_board

BOARD = load_board("pynq-z2")
DENSE = perceptron(200, 48, 31, 10)
NETWORKS = {"dense": DENSE, "residual": residual(), "convolutional": convolutional()}
MAX = Target.of(target_fps="max")


def smaller(**resources):
    return dataclasses.replace(BOARD, resources=BOARD.resources._replace(**resources))


def price(design):
    return fit.price(design.cost, BOARD, design.device)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_target_is_met_and_a_slower_one_costs_no_more(name):
    least = float("inf")
    fastest = fold(NETWORKS[name], BOARD, 100, MAX).cycles
    for cycles in (fastest * times for times in (1, 2, 3, 5, 9, 15, 25, 45, 10**6)):
        design = fold(NETWORKS[name], BOARD, 100, Target(cycles))
        assert rate_of(design, 8) == design.cycles <= cycles
        assert play_design(design, 1) == [latency(design)]
        assert price(design) <= 1.03 * least
        least = min(least, price(design))


def test_no_folding_by_hand_is_cheaper_or_as_cheap_and_quicker():
    network = perceptron(24, 12, 6)
    chosen = fold(network, BOARD, 100, Target(24))
    options = [
        [
            x
            for pe in (1, 2, 3, 6)
            for simd in (2, 3, 4, 6, 12)
            for x in units_for(layer, 24, DEVICE, {"pe": pe, "simd": simd, "weights": "lut"})
        ]
        for layer in network.layers
    ]
    designs = [
        assemble(DEVICE, network, {"matvec_0": a, "matvec_1": b}, {"input_0": a.inputs[0], "output_0": b.outputs[0]})
        for a, b in itertools.product(*options)
    ]
    assert len(designs) > 50
    assert price(chosen) <= 1.03 * min(map(price, designs))
    assert all(latency(x) >= latency(chosen) for x in designs if price(x) <= price(chosen))


def test_the_default_is_the_fastest_at_twice_the_cheapest():
    cheapest, default = fold(DENSE, BOARD, 100, Target(10**9)), fold(DENSE, BOARD, 100)
    assert price(default) <= 2 * price(cheapest)
    assert price(fold(DENSE, BOARD, 100, Target(int(0.9 * default.cycles)))) > 2 * price(cheapest) / 1.03


def test_max_is_the_fastest_that_fits():
    assert fold(DENSE, BOARD, 100, MAX).cycles == 1
    board = smaller(lut=2000, bram18=2)
    design = fold(DENSE, board, 100, MAX)
    assert fit.fits(design, board)
    assert not fit.fits(fold(DENSE, board, 100, Target(int(0.9 * design.cycles))), board)


def test_what_the_board_is_short_of_is_avoided():
    network = perceptron(1024, 256, 256, 10)
    board = smaller(lut=5000, bram18=16)  # LUTs are the cheaper memory here, but too few for it all
    design = fold(network, board, 100, Target(10**5))
    assert fit.fits(design, board)
    assert 0 < design.cost.bram18 < fold(network, BOARD, 100, Target(10**5)).cost.bram18
    wide = perceptron(32, 16, 8, datatype="INT12", weights="INT12")
    assert fold(wide, smaller(dsp=2000), 100, Target(64)).cost.dsp > 0
    assert fold(wide, smaller(dsp=0), 100, Target(64)).cost.dsp == 0


def test_a_design_that_does_not_fit_says_what_is_short():
    board = smaller(lut=1000)
    design = fold(DENSE, board, 100, Target(2))
    found = re.search(r"needs ([\d,]+) slices for its .*?, ([\d,]+) more than the 212 ", fit.shortage(design, board))
    needed, too_many = (int(number.replace(",", "")) for number in found.groups())
    assert needed == 212 + too_many >= fit.with_shell(design, board).lut / 4
    assert not fit.fits(fold(DENSE, smaller(lut=100), 100), smaller(lut=100))


@pytest.mark.parametrize("cycles", [4, 5, 7, 30])
def test_frames_a_second_count_the_memory_port(cycles):
    design = fold(DENSE, BOARD, 50, Target(fps=50e6 / cycles))
    assert max(design.cycles, board_cycles(design, BOARD)) <= cycles


def test_a_target_out_of_reach_names_the_limit():
    with pytest.raises(InputError, match=r"4 cycles a frame, which is at most 25,000,000 frames .* memory port"):
        fold(DENSE, BOARD, 100, Target(fps=26e6))
    with pytest.raises(InputError, match=r"takes 2 cycles .* matvec_0 \(node 'Dense<0>'\) at its most parallel"):
        fold(residual(pixels=128), BOARD, 100, Target(1))
    slow = read_folding({"layers": {"matvec_1": {"pe": 1, "simd": 4}}}, DENSE, DEVICE)
    with pytest.raises(InputError, match=r"takes 372 cycles .* matvec_1 .* with the folding"):
        fold(DENSE, BOARD, 100, Target(371), slow)
    assert fold(DENSE, BOARD, 100, Target(372), slow).cycles == 372


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("target", [Target(), Target(150), MAX, Target(10**6)], ids=str)
def test_the_folding_file_gives_the_same_sources(name, target):
    network = NETWORKS[name]
    design = fold(network, BOARD, 100, target)
    overrides = read_folding(folding_file(design), network, DEVICE)
    assert rtl_files(fold(network, load_board("zc706"), 100, overrides=overrides)) == rtl_files(design)
    for_another_family = fold(network, load_board("zcu104"), 200, overrides=overrides)
    assert folding_file(for_another_family) == folding_file(design)


def test_ports_take_their_neighbours_widths():
    overrides = read_folding({"layers": {"matvec_0": {"pe": 5, "simd": 7}}}, network := perceptron(30, 10), DEVICE)
    design = fold(network, BOARD, 100, Target(100), overrides)
    assert [instance.name for instance in design.instances] == ["matvec_0"]
    assert (design.inputs[0].stream.lanes, design.outputs[0].stream.lanes) == (7, 5)


def test_an_output_never_has_spare_lanes():
    overrides = read_folding({"layers": {"matvec_0": {"pe": 3}}}, network := perceptron(30, 10), DEVICE)
    assert fold(network, BOARD, 100, Target(100), overrides).outputs[0].stream.dense


def test_a_network_without_layers_is_a_wire():
    layers = Layers((4, 3), "INT4")
    design = fold(layers.network(layers.input), BOARD, 100, Target(4))
    assert (design.instances, latency(design) + 1) == ((), design.cycles)
    assert design.inputs[0].stream == design.outputs[0].stream
    assert design.cycles <= 4


def test_the_curve_trades_cost_for_speed():
    curve = speed_curve(DENSE, BOARD, 100)
    assert len(curve) >= 5 and curve[-1].cycles == 1
    assert all(a.cycles > b.cycles and price(a) < price(b) for a, b in itertools.pairwise(curve))


@pytest.mark.parametrize(
    ("cycles", "fps"), [(0, None), (1.5, None), ("many", None), (True, None), (None, 0), (None, "nan"), (4, 100)]
)
def test_a_senseless_target_is_refused(cycles, fps):
    with pytest.raises(InputError, match="--target-"):
        Target.of(cycles, fps)


def test_targets_as_people_type_them():
    assert Target.of("1e3") == Target.of(1000) == Target(cycles=1000)
    assert Target.of(None, " MAX") == MAX
    assert Target.of(None, "1_562_500").budget(100) == 64
    assert Target.of(None, 1_562_501).budget(100) == 63
