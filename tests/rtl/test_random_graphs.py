"""Random graphs with random foldings, as whole cores under stalls and a reset, against qonnx and ONNX Runtime."""

import random

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from tests.support.conformance import check_design
from tests.support.device import DEVICE
from tests.support.lowering import checked
from tests.support.random_blocks import block_graph
from tests.support.random_ends import graph_with_ends
from tests.support.random_graphs import branching_graph, convolutional_graph, dense_graph, graphs
from tests.support.transformers import sequence_graph
from xnorflow.design.assemble import assemble, port_tensors
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.units import abreast, units_for


def randomly_folded(network, rng, several_pixels=False):
    def unit(layer):
        half_its_pixels = layer.inputs[0].pixels // 2
        if several_pixels and (units := abreast(layer, DEVICE).within(half_its_pixels, {})):
            return rng.choice(units)
        budgets = (2**power for power in range(rng.randrange(12), 40))
        return rng.choice(next(units for cycles in budgets if (units := units_for(layer, cycles, DEVICE))))

    ports = {name: Stream.of(x, rng.randint(1, x.channels)) for name, x in port_tensors(network).items()}
    return assemble(DEVICE, network, {layer.name: unit(layer) for layer in network.layers}, ports)


def check_core(seed, model, folder, several_pixels=False):
    """`checked` holds the integer network to the reference on the same frames that the core gets."""
    frames = checked(model, count=1).sample(4, np.random.default_rng(seed))
    network = checked(model, frames).network
    design = randomly_folded(network, random.Random(seed), several_pixels)
    inputs = network.host.quantise(frames)
    check_design(design, lambda *integers: network.run(integers), folder, inputs=inputs, seed=seed)


@pytest.mark.parametrize("examples", [3, pytest.param(12, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "make", [dense_graph, convolutional_graph, branching_graph, block_graph, sequence_graph, graph_with_ends]
)
def test_a_random_core_agrees_with_the_reference(make, examples, tmp_path_factory):
    @settings(max_examples=examples, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
    @given(graphs(make))
    def agrees(drawn):
        check_core(*drawn, tmp_path_factory.mktemp("core"))

    agrees()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [convolutional_graph, branching_graph, block_graph])
def test_a_random_core_with_several_pixels_agrees_with_the_reference(make, seed, tmp_path):
    check_core(seed, make(seed), tmp_path, several_pixels=True)
