"""A cap holds, is refused with advice that works, and can be written as people write it."""

import json
import re

import pytest

import xnorflow
from tests.support.graphs import Graph
from tests.support.networks import Layers, perceptron
from tests.support.product import build_dataflow, small_model, xnorflow_command
from xnorflow.design import fit
from xnorflow.design.fold import fold, fold_to_fit
from xnorflow.design.overrides import folding_file
from xnorflow.design.target import Target
from xnorflow.errors import InputError
from xnorflow.sweep.plan import plan_sweep
from xnorflow.target.boards import load_board
from xnorflow.target.caps import read_caps

BOARD = load_board("pynq-z2")
KV260 = load_board("kv260")
MAX = Target.of(target_fps="max")
WIDE = perceptron(64, 32, datatype="INT12", weights="INT12")
DEEP = perceptron(1024, 128, 10)


def capped(caps, board=BOARD):
    return board.capped(read_caps(caps))


def taken(design, board=BOARD):
    """With the shell, by the names of the caps."""
    design = design.counted()
    return {**fit.with_shell(design, board).cells(), "slices": fit.share_of_slices(design, board) * board.slices}


@pytest.fixture
def model(tmp_path):
    g = Graph()
    path = tmp_path / "model.onnx"
    path.write_bytes(g.model(g.dense(g.bipolar(g.input(200)), 200, 48)).SerializeToString())
    return path


@pytest.mark.parametrize(("network", "board", "resource"), [(WIDE, KV260, "dsp"), (DEEP, BOARD, "bram18")])
@pytest.mark.parametrize("share", [0, 0.5])
def test_work_leaves_a_block_that_has_a_cap(network, board, resource, share):
    cycles = 512
    free = fold(network, board, 100, Target(cycles)).cost.cells()
    most = int(share * free[resource])
    design = fold(network, capped({resource: most}, board), 100, Target(cycles))
    assert design.cost.cells()[resource] <= most < free[resource]
    assert design.cycles <= cycles


def test_work_leaves_the_luts_for_blocks():
    free = taken(fold(DEEP, BOARD, 100, Target(256)))
    most = free["lut"] - 1000
    within = taken(fold(DEEP, capped({"lut": most}), 100, Target(256)))
    assert within["lut"] <= most
    assert within["bram18"] > free["bram18"]


def test_fifos_leave_block_ram_too():
    layers = Layers((6, 200, 8), "INT8")
    arm = layers.dense(layers.window(layers.input), 8, activation=None)
    network = layers.network(layers.add(arm, layers.input))
    free = fold(network, BOARD, 100, Target(10**5))
    assert any(instance.unit.cost.bram18 for instance in free.instances if instance.unit.kind == "fifo")
    assert taken(fold(network, capped("bram18=0"), 100, Target(10**5)))["bram18"] == 0


@pytest.mark.parametrize(("resource", "most"), [("lut", 1800), ("ff", 2000), ("slices", 450)])
def test_max_is_the_fastest_within_the_cap(resource, most):
    network = perceptron(200, 48, 10)
    board = capped({resource: most})
    design = fold(network, board, 100, MAX)
    assert taken(design)[resource] <= most
    assert not fit.fits(fold(network, board, 100, Target(int(0.8 * design.cycles))).counted(), board)


def test_a_design_that_cannot_keep_all_its_caps_is_short_only_of_logic():
    board = capped("bram18=0,lut=1000")
    design = fold(DEEP, board, 100, Target(512))
    assert "LUTs" in fit.shortage(design, board) and "BRAM18" not in fit.shortage(design, board)


def test_a_cap_that_is_kept_anyway_changes_nothing():
    free = fold(WIDE, BOARD, 100, Target(512))
    loose = fold(WIDE, capped("lut=50%,dsp=50%,ff=1000000,slices=100%,uram=0"), 100, Target(512))
    assert folding_file(loose) == folding_file(free)


def test_a_cap_on_block_ram_sends_weights_to_ultra_ram_unless_that_has_one_too():
    network = perceptron(1024, 512, 10)
    board = capped("bram18=2,lut=4000", KV260)
    design, _ = fold_to_fit(network, board, 100, Target(10**4))
    assert design.loaded_words and fit.fits(design, board)
    board = capped("bram18=2,lut=4000,uram=0", KV260)
    design, _ = fold_to_fit(network, board, 100, Target(10**4))
    assert not design.loaded_words and design.streaming


def test_a_refusal_names_the_cap_and_its_advice_works(model, tmp_path):
    common = model, "--board", "pynq-z2", "--out", tmp_path / "build", "--until", "generate"
    refused = build_dataflow(*common, "--target-cycles", 1, "--cap", "lut=2000")
    assert refused.status == 2
    assert re.search(r"[\d,]+ LUTs, .* more than the 2,000 that --cap allows", refused.err)
    assert "A slower target would fit: --target-fps max" in refused.err
    assert "It would fit without --cap" in refused.err
    assert "None of the known boards would hold it at this target within the caps" in refused.err
    assert xnorflow.estimate(model, "pynq-z2", target_cycles=1).fits

    assert build_dataflow(*common, "--target-fps", "max", "--cap", "lut=2000").status == 0
    assert "at most 2,000 LUTs" in (tmp_path / "build" / "report" / "index.html").read_text()


def test_a_share_is_of_the_board_that_is_advised(model):
    problem = xnorflow.estimate(model, "pynq-z2", target_cycles=1, cap={"lut": "4%"}).report["fit_problem"]
    first = re.search(r"these boards within the caps: ([\w-]+)", problem)[1]
    assert xnorflow.estimate(model, first, target_cycles=1, cap={"lut": "4%"}).fits


def test_the_report_has_the_caps_as_counts(model):
    arguments = "estimate", model, "--board", "pynq-z2", "--cap", "lut=9", "--cap", "dsp=50%", "--cap", "lut=20,000"
    assert json.loads(xnorflow_command(*arguments, "--json").out)["caps"] == {"lut": 20_000, "dsp": 110}
    assert "It may take at most 20,000 LUTs, 110 DSPs." in xnorflow_command(*arguments).out


@pytest.mark.parametrize(
    "given",
    [
        {"lut": 60000, "dsp": "35%"},
        {"DSPs": 77, "LUT": 60000.0},
        "lut=60,000,dsp=35%",
        " dsp = 35.4 % , luts=60_000",
        ["lut=1", "dsp=77", "lut=60000"],
    ],
)
def test_caps_as_people_write_them(given):
    assert capped(given).allowed == {"lut": 60_000, "dsp": 77}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lut", "such as lut=60000"),
        ("", "such as lut=60000"),
        ("bram=4", "the nearest is bram18"),
        ("lut=", "whole number"),
        ("lut=-1", "whole number"),
        ("lut=60,00", "whole number"),
        ("dsp=0.5", "0% to 100%"),
        ("dsp=101%", "0% to 100%"),
        ("dsp=nan", "whole number"),
    ],
)
def test_a_senseless_cap_is_refused(model, text, cause):
    outcome = xnorflow_command("estimate", model, "--board", "pynq-z2", "--cap", text)
    assert outcome.status == 2
    assert "--cap" in outcome.err and cause in outcome.err


@pytest.mark.parametrize("cap", [5, {"lut": True}, {"lut": None}, [3]])
def test_python_refuses_them_too(cap):
    with pytest.raises(InputError, match="--cap"):
        xnorflow.estimate(small_model(), "pynq-z2", cap=cap)


def test_a_sweep_gives_every_build_the_caps_and_tells_them_apart(model):
    def point(*caps):
        return plan_sweep(str(model), "pynq-z2", None, {"cap": list(caps)}).points[0]

    assert capped(point("dsp=50%", "lut=900").order["options"]["cap"]).allowed == {"lut": 900, "dsp": 110}
    assert point("dsp=50%").key == point("dsp=110").key != point("dsp=111").key
