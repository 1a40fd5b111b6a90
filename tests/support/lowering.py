"""Lowers a graph, and checks the result against qonnx and ONNX Runtime."""

import numpy as np

from tests.support.graphs import reference
from xnorflow.frontend.lowering.lower import lower_model
from xnorflow.frontend.reading.load import load
from xnorflow.network.layers import Threshold
from xnorflow.verify.reference import check_network


def checked(proto, frames=None, count=20, **options):
    """The lowered model, once it has given the reference's outputs and kept every stream within its type.

    Only where the reference's own rounding takes a decision the other way may the outputs differ.
    """
    model = load(proto)
    lowered = lower_model(model, **options)
    host = lowered.network.host
    frames, _ = host.accept(lowered.sample(count, np.random.default_rng(0)) if frames is None else frames)
    integers, carried = host.prepare(frames)
    trace = lowered.network.trace(integers)
    for tensor in (*lowered.network.inputs, *(layer.output for layer in lowered.network.layers)):
        assert trace[tensor.name].shape[1:] == tensor.shape
        assert tensor.datatype.holds(trace[tensor.name]).all(), f"{tensor} overflows"
    for layer in lowered.network.layers:
        if isinstance(layer, Threshold):
            values = trace[layer.inputs[0].name].reshape(-1, layer.output.channels)
            assert (layer.reach[0] <= values).all() and (values <= layer.reach[1]).all(), (
                f"{layer.name} passes its reach"
            )
    if check_network(model, lowered, frames).ties == 0 and model.inputs[0].shape[0] == 1:
        outputs = host.dequantise(lowered.network.run(integers), carried)
        for name, expected in reference(proto, frames).items():
            assert outputs[name].dtype == expected.dtype
            np.testing.assert_allclose(outputs[name], expected, atol=1e-4 * max(1, np.abs(expected * 1.0).max()))
    return lowered


def kinds(lowered):
    return [layer.kind for layer in lowered.network.layers]
