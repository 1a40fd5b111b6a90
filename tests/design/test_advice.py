"""What a design that does not fit is told to do must work when it is done."""

import dataclasses
import re

import pytest

import xnorflow
from tests.support.device import DEVICE
from tests.support.graphs import Graph
from tests.support.networks import perceptron
from xnorflow.design import fit
from xnorflow.design.advice import advice
from xnorflow.design.fold import fold, fold_to_fit
from xnorflow.design.overrides import read_folding
from xnorflow.design.target import Target
from xnorflow.errors import InputError
from xnorflow.target.boards import load_board, shipped_boards

BOARD = load_board("pynq-z2")
MAX = Target.of(target_fps="max")
SLOWER = "A slower target would fit"


def smaller(**resources):
    return dataclasses.replace(BOARD, resources=BOARD.resources._replace(**resources))


def boards_named(text):
    found = re.search(r"these boards: (.*)\.", text)
    return found[1].split(", ") if found else []


def fits_when_folded(network, board, target):
    try:
        return fit.fits(fold(network, board, 100, target), board)
    except InputError:
        return False


@pytest.mark.slow
@pytest.mark.parametrize(("sizes", "cycles"), [((1024, 1024, 1024), 8), ((2048, 2048, 2048), 10**6)])
def test_the_boards_named_are_those_that_hold_it(sizes, cycles):
    network = perceptron(*sizes)
    target = Target(cycles)
    design = fold(network, BOARD, 100, target)
    assert not fit.fits(design, BOARD)
    text = advice(network, design, BOARD, target)
    holding = [board.name for board in shipped_boards() if fits_when_folded(network, board, target)]
    assert boards_named(text) == holding != []
    assert (SLOWER in text) == fit.fits(fold_to_fit(network, BOARD, 100, MAX)[0], BOARD)


@pytest.mark.slow
def test_a_board_is_named_that_holds_it_only_when_folded_again():
    """Where block RAM is scarce the weights go into LUTs, and so many LUTs no board has."""
    network = perceptron(4096, 3072, 2048, weights="BIPOLAR")
    board = smaller(lut=400_000, bram18=1)
    design = fold(network, board, 100, Target(10**4))
    assert not fit.fits(design, load_board("zcu102"))
    text = advice(network, design, board, Target(10**4))
    assert "zcu102" in boards_named(text)
    assert fits_when_folded(network, load_board("zcu102"), Target(10**4))


@pytest.mark.parametrize("luts", [700, 1200, 1700])
def test_a_slower_target_is_advised_exactly_when_it_helps(luts):
    network = perceptron(200, 48, 31, 10)
    board = smaller(lut=luts, bram18=1)
    design = fold(network, board, 100, Target(2))
    assert not fit.fits(design, board)
    assert (SLOWER in advice(network, design, board, Target(2))) == fits_when_folded(network, board, MAX)


def test_no_target_helps_a_folding_that_is_fixed():
    network = perceptron(200, 48, 10)
    board = smaller(lut=2000)
    overrides = read_folding({"layers": {"matvec_0": {"pe": 48, "simd": 200}}}, network, DEVICE)
    design = fold(network, board, 100, Target(100), overrides)
    assert "No target makes it fit this board with the folding" in advice(
        network, design, board, Target(100), overrides
    )


def test_a_refused_build_succeeds_when_it_does_as_it_is_told(tmp_path):
    g = Graph()
    model = g.model(g.dense(g.bipolar(g.input(200)), 200, 48))
    board = smaller(lut=2000)
    with pytest.raises(InputError, match=f"does not fit .* {SLOWER}: --target-fps max") as refusal:
        xnorflow.build(model, board, tmp_path, target_cycles=1, until="generate", quiet=True)
    other = boards_named(str(refusal.value))[0]
    assert xnorflow.estimate(model, board, target_fps="max").fits
    assert xnorflow.estimate(model, other, target_cycles=1).fits
