"""A design fits only if its slices do, whichever of their parts it runs out of."""

import dataclasses
from types import SimpleNamespace

import pytest

import xnorflow
from tests.support.device import DEVICE
from tests.support.graphs import Graph
from tests.support.networks import perceptron
from xnorflow.design import fit
from xnorflow.design.fold import fold
from xnorflow.design.target import Target
from xnorflow.errors import InputError
from xnorflow.target.boards import load_board
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


def design_costing(cost, board):
    """One unit of that cost, between the ports of a small design."""
    design = fold(perceptron(8, 4), board, 100, Target(100))
    unit = SimpleNamespace(cost=cost, loaded_words=0, weight_stream=None, writable=False)
    return dataclasses.replace(design, instances=(dataclasses.replace(design.instances[0], unit=unit),))


# A Zynq-7020 has 13,300 slices, and 17,400 LUTs that can be memory. A KV260 has 14,640 CLBs.
@pytest.mark.parametrize(
    ("name", "cost", "short"),
    [
        ("pynq-z2", Cost(lut=40_000, ff=80_000, carry=11_000, memory_lut=14_000), None),
        ("pynq-z2", Cost(lut=46_000), "slices for its LUTs"),
        ("pynq-z2", Cost(lut=40_000, idle_lut=6_000), "slices for its LUTs"),
        ("pynq-z2", Cost(lut=10_000, ff=91_000), "slices for its flip-flops"),
        ("pynq-z2", Cost(lut=30_000, carry=11_400), "slices for its carry chains"),
        ("pynq-z2", Cost(lut=30_000, memory_lut=17_500), "LUTs as memory"),
        ("kv260", Cost(lut=90_000, ff=180_000, carry=12_000), None),
        ("kv260", Cost(lut=50_000, carry=12_500), "slices for its carry chains"),
    ],
)
def test_each_part_of_a_slice_can_run_out(name, cost, short):
    board = load_board(name)
    design = design_costing(cost, board)
    assert fit.fits(design, board) == (short is None)
    if short:
        assert short in fit.shortage(design, board)
    else:
        assert fit.shortage(design, board) is None


def test_a_board_file_may_list_fewer_flip_flops_than_its_slices_hold():
    board = load_board("pynq-z2")
    board = dataclasses.replace(board, resources=board.resources._replace(ff=10_000))
    design = design_costing(Cost(ff=9_000), board)
    assert not fit.fits(design, board)
    assert "more than the 8,500 that can be used (85% of 10,000)" in fit.shortage(design, board)


@pytest.mark.parametrize("part", ["lut", "ff", "carry", "idle_lut"])
def test_every_part_of_a_slice_has_a_price(part):
    board = load_board("pynq-z2")
    assert fit.price(Cost(**{part: 100}), board, DEVICE) > fit.price(Cost(lut=1), board, DEVICE)


def test_a_flip_flop_is_dearer_at_a_faster_clock():
    board = load_board("pynq-z2")
    slow, middle, fast = (fit.price(Cost(ff=1), board, Device.of(board, mhz)) for mhz in (100, 166, 200))
    assert slow < middle < fast


@pytest.mark.parametrize("name", ["pynq-z2", "kv260"])
def test_an_unrolled_layer_is_refused_where_only_its_luts_would_fit(name, tmp_path):
    g = Graph()
    model = g.model(g.dense(g.bipolar(g.input(400)), 400, 64))
    roomy = load_board(name)
    report = xnorflow.build(model, roomy, tmp_path / "roomy", target_cycles=1, until="generate", quiet=True).report
    netlist = (tmp_path / "roomy/rtl/matvec_0_netlist.sv").read_text()
    assert report["estimate"]["slices"] >= netlist.count(f" {roomy.fabric.slice.carry_cell} ") > 0

    luts = report["estimate"]["lut"] + report["shell"]["lut"]
    tight = dataclasses.replace(roomy, resources=roomy.resources._replace(lut=int(luts / 0.85) + 16))
    with pytest.raises(InputError, match=r"does not fit .* slices for its"):
        xnorflow.build(model, tight, tmp_path / "tight", target_cycles=1, until="generate", quiet=True)
