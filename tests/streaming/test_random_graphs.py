"""Random graphs with every matrix streamed, against qonnx and ONNX Runtime."""

import dataclasses

import numpy as np
import pytest

from tests.support.conformance import check_design
from tests.support.device import DEVICE
from tests.support.lowering import checked
from tests.support.random_blocks import block_graph
from tests.support.random_ends import graph_with_ends
from tests.support.random_graphs import branching_graph, convolutional_graph, dense_graph
from tests.support.streamed import Fed
from tests.support.transformers import sequence_graph
from xnorflow.design.fold import fold
from xnorflow.design.overrides import Overrides
from xnorflow.design.streaming import with_streams
from xnorflow.target.boards import load_board

MAKERS = [dense_graph, convolutional_graph, branching_graph, block_graph, sequence_graph, graph_with_ends]


def streamed_case(make, seed):
    """`checked` holds the integer network to the reference, on the same frames."""
    model = make(seed)
    frames = checked(model, count=1).sample(3, np.random.default_rng(seed))
    network = checked(model, frames).network
    fixed = {layer.name: {"weights": "stream"} for layer in network.layers if layer.kind == "matvec"}
    return network, fixed, network.host.quantise(frames)


@pytest.mark.parametrize("make", MAKERS)
def test_the_network_that_is_folded_computes_the_same(make):
    for seed in range(2):
        network, fixed, inputs = streamed_case(make, seed)
        folded, _ = with_streams(network, fixed, DEVICE)
        folded.validate()
        for found, wanted in zip(folded.run(inputs), network.run(inputs), strict=True):
            np.testing.assert_array_equal(found, wanted)


@pytest.mark.slow
@pytest.mark.parametrize("make", MAKERS)
def test_the_core_agrees_under_stalls_and_a_reset(make, tmp_path):
    network, fixed, inputs = streamed_case(make, seed=0)
    design = fold(network, load_board("pynq-z2"), 100, overrides=Overrides(fixed))
    fed = (dataclasses.replace(x, unit=Fed(x.unit)) if x.unit.weight_stream else x for x in design.instances)
    design = dataclasses.replace(design, instances=tuple(fed))
    check_design(design, lambda *integers: network.run(integers), tmp_path, inputs=inputs)
