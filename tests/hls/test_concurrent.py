"""The C++ as processes that run side by side: its values, its rate, and what its pragmas promise."""

import random

import numpy as np
import pytest

from tests.support import abreast, maps, matvecs, multiplies, pointwise, sequences
from tests.support.concurrent_hls import Misbehaves, run_concurrently
from tests.support.conformance import check_together
from tests.support.links import LINKS, unchanged
from tests.support.networks import convolutional, perceptron, residual
from xnorflow.design.fold import fold
from xnorflow.design.target import Target
from xnorflow.runtime.packing import pack, unpack
from xnorflow.target.boards import load_board

FRAMES = 12
CONDITIONS = [{}, {"starts_once": True}, {"stall_seed": 1}]
NETWORKS = {"dense": perceptron(100, 23, 17, 10), "residual": residual(), "convolutional": convolutional()}
SWEEP = {"dense": (1, 7, 40), "residual": (6, 30, 10**6), "convolutional": (16, 64, 150, 900, 10**6)}


def map_case(name):
    layer, folding = maps.CASES[name]
    return maps.built(layer, **folding), layer.run


def matvec_case(name):
    case = matvecs.CASES[name]
    return matvecs.unit_of(*case), matvecs.reference_of(case[0])


def pointwise_case(name):
    layer, folding = pointwise.CASES[name]
    return pointwise.unit_of(layer, **folding), pointwise.reference(layer), pointwise.frames_for(layer)


def random_map_case(seed):
    rng = random.Random(seed)
    layer = maps.random_layer(rng, rng.choice(["window", "window", "pool", "resize", "overlap"]))
    return maps.random_unit(rng, layer), layer.run


def with_memories():
    """One of each unit that reads and writes a memory. The matrix's 32 operands of one bit just fill a word."""
    names = ["valid window", "a row a beat", "overlapping patches", "padded shift window", "pool with partial tiles"]
    names.append("dealt window")
    matrix = matvecs.random_matvec("BINARY", "INT2", 2, 64, activation="BINARY")
    return [*map(map_case, names), (matvecs.unit_of(matrix, 1, 32), matvecs.reference_of(matrix))]


UNITS = {
    "memories": with_memories,
    "maps": lambda: [map_case(name) for name in maps.CASES],
    "random maps": lambda: [random_map_case(seed) for seed in range(60)],
    "several pixels": lambda: [*map(abreast.case, abreast.CASES), *map(abreast.random_case, range(24))],
    "matrices": lambda: [matvec_case(name) for name in matvecs.CASES],
    "pointwise": lambda: [pointwise_case(name) for name in pointwise.CASES],
    "multiplies": lambda: [multiplies.case(name) for name in multiplies.CASES],
    "sequences": lambda: [sequences.case(name) for name in sequences.CASES],
    "links": lambda: [(link, unchanged) for link in LINKS.values()],
}


def cycles_per_frame(frame_ends):
    """Over the later frames, when the streams have filled."""
    return np.diff(frame_ends[FRAMES // 2 : FRAMES]).mean()


def check_units(cases, **conditions):
    def run(design, sent):
        result = run_concurrently(design, sent, **conditions)
        if "stall_seed" not in conditions:
            makers = [unit for unit, *_ in cases for _ in unit.outputs]
            for unit, ends in zip(makers, result.frame_ends, strict=True):
                assert cycles_per_frame(ends) <= unit.cycles, f"{unit.kind} {unit.folding} misses its rate"
        return result.outputs

    check_together(cases, run, FRAMES, seed=0)


def check_network(name, cycles, count=FRAMES, **conditions):
    network = NETWORKS[name]
    design = fold(network, load_board("pynq-z2"), 100, Target(cycles))
    streams = design.streams()
    rng = np.random.default_rng(0)
    frames = [matvecs.random_values(x.datatype, (count, *x.shape), rng) for x in network.inputs]

    result = run_concurrently(design, list(map(pack, frames, streams["inputs"])), **conditions)
    for data, stream, wanted in zip(result.outputs, streams["outputs"], network.run(frames), strict=True):
        np.testing.assert_array_equal(unpack(data, stream), wanted)
    if count == FRAMES and "stall_seed" not in conditions:
        assert max(map(cycles_per_frame, result.frame_ends)) <= design.cycles


@pytest.mark.parametrize("group", [pytest.param(x, marks=[pytest.mark.slow] * (x != "memories")) for x in UNITS])
def test_units_keep_their_values_rates_and_promises(group):
    cases = UNITS[group]()
    for conditions in CONDITIONS:
        check_units(cases, **conditions)


@pytest.mark.parametrize(
    ("name", "cycles"),
    [("convolutional", 400), *(pytest.param(x, n, marks=pytest.mark.slow) for x in SWEEP for n in SWEEP[x])],
)
def test_a_network_runs_with_streams_no_deeper_than_their_pragmas(name, cycles):
    for conditions in CONDITIONS:
        check_network(name, cycles, **conditions)


def test_a_lone_frame_comes_out_whole():
    check_network("convolutional", 400, count=1)


def test_a_shortcut_that_is_too_shallow_is_noticed():
    with pytest.raises(Misbehaves, match="gets too few beats"):
        check_network("convolutional", 400, deepest=2)


def test_a_distance_that_is_overstated_is_noticed():
    with pytest.raises(Misbehaves, match="is read sooner after a write than its pragma says"):
        check_units(with_memories(), further=1)
