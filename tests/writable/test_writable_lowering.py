"""The front end makes the same layers for every training of a model, and each is exact."""

import numpy as np
import pytest
from hypothesis import assume, given, settings

from tests.support.graphs import Graph
from tests.support.lowering import checked
from tests.support.random_blocks import block_graph
from tests.support.random_ends import graph_with_ends
from tests.support.random_graphs import branching_graph, convolutional_graph, dense_graph, graphs
from tests.support.retraining import retrained
from xnorflow.errors import InputError
from xnorflow.network.fitting import fitted


def lowered(model):
    return checked(model, count=6, writable=True).network


@pytest.mark.parametrize(
    ("options", "examples"),  # among more wide graphs, a few meet the limits that the manual gives
    [({}, 2), ({"widths": (1, 4, 8, 16)}, 2), pytest.param({}, 20, marks=pytest.mark.slow)],
    ids=["narrow", "wide", "many"],
)
@pytest.mark.parametrize("make", [dense_graph, convolutional_graph, branching_graph, block_graph, graph_with_ends])
def test_a_retrained_random_graph_fits_the_first(make, options, examples):
    @settings(max_examples=examples, derandomize=True, deadline=None, database=None)
    @given(graphs(make, **options))
    def fits(drawn):
        try:
            built, other = lowered(drawn.model), lowered(retrained(drawn.model))
        except InputError as refusal:
            assume("fixed point cannot hold" not in str(refusal))  # a limit that the manual gives
            raise
        second = fitted(other, built)
        assert [layer.output for layer in second.layers] == [layer.output for layer in built.layers]

    fits()


def two_layers(weights=None, gain=1.0, zero_point=0.0, scales=(0.5,) * 3, narrow=False):
    g = Graph()
    weights = g.rng.integers(-7, 8, (6, 3)) if weights is None else weights
    x = g.op("MatMul", g.quant(g.input(6), 4), g.quant(np.float32(weights), 4, narrow=narrow))
    x = g.op("BatchNormalization", x, *np.float32([[gain] * 3, [0.1] * 3, [0.2] * 3, [900] * 3]))
    return g.model(g.dense(g.quant(x, 3, np.float32(scales), zero_point), 3, 2, bits=4))


@pytest.mark.parametrize(
    "plain",
    [{"weights": np.zeros((6, 3))}, {"weights": np.ones((6, 3))}, {"gain": 0.0}, {"gain": 1e6}, {"gain": -1e-6}],
    ids=["no weights", "equal weights", "no gain", "steep", "flat"],
)
def test_a_model_that_needs_little_leaves_room_for_one_that_needs_all(plain):
    full = two_layers(np.array([[-8, 7, -8]] * 5 + [[7, -8, -7]]), scales=(0.3, 0.7, 1.1), zero_point=1.0)
    built = lowered(two_layers(**plain))
    assert fitted(lowered(full), built).layers[0].weights.min() == -8
    assert len(fitted(built, lowered(full)).layers) == len(built.layers)


def test_a_band_has_room_for_all_its_edges():
    def band(scale):
        g = Graph()
        size = g.op("Abs", g.dense(g.quant(g.input(4), 4), 4, 3, bits=2, scale=scale))
        outside = g.op("Or", g.op("Less", size, 0.25), g.op("Greater", size, 10.0))
        return g.model(g.dense(g.op("Where", outside, 1.0, -1.0), 3, 2))

    fitted(lowered(band(1.0)), lowered(band(0.01)))  # the built one never reaches the outer edges


def test_a_narrow_range_is_part_of_the_type():
    with pytest.raises(InputError, match=r"matvec_0 .* of INT4, and in the build of INT4 with a narrow range"):
        fitted(lowered(two_layers()), lowered(two_layers(narrow=True)))


def test_a_scale_that_passes_its_multiplier_is_refused():
    with pytest.raises(InputError, match=r"MatMul.*in channel 1, .* passes the width of a writable build"):
        lowered(two_layers(scales=(0.5, 1.37e-9, 0.3)))
