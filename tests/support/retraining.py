"""Another model with the same shapes and declared types, as another training might have left it."""

import numpy as np
import onnx
from onnx import numpy_helper

_SCALED = {"Quant", "IntQuant", "BipolarQuant", "FloatQuant"}


def retrained(model, seed=1):
    """Weights are shuffled, and every scale, gain, mean and bias changes. So does the sign of half of the gains."""
    rng = np.random.default_rng(seed)
    model = onnx.ModelProto.FromString(model.SerializeToString())
    untouched = {tensor.name: tensor for tensor in model.graph.initializer if tensor.data_type == tensor.FLOAT}
    constants = {tensor.name for tensor in model.graph.initializer}

    def change(name, how):
        if tensor := untouched.pop(name, None):
            values = numpy_helper.to_array(tensor)
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(how(values), np.float32), name))

    def scaled(values):
        return values * rng.uniform(0.7, 1.4, values.shape)

    def turned(values):
        return scaled(values) * rng.choice([-1, 1], values.shape)

    def moved(values):
        return scaled(values) + rng.normal(0, 0.1, values.shape)

    def shuffled(values):
        return rng.permutation(values.ravel()).reshape(values.shape)

    for node in model.graph.node:
        if node.op_type in _SCALED:
            change(node.input[0], shuffled)
            change(node.input[1], scaled)
        elif node.op_type == "BatchNormalization":
            for name, how in zip(node.input[1:], (turned, moved, moved, scaled)):
                change(name, how)
        elif node.op_type in ("Conv", "ConvTranspose", "Gemm") and len(node.input) == 3:
            change(node.input[2], moved)
        elif node.op_type == "PRelu":
            change(node.input[1], turned)
        elif node.op_type in ("Add", "Mul") and not constants.issuperset(node.input):
            for name in node.input:
                if name in untouched and np.prod(untouched[name].dims) > 1:  # a single number is seldom trained
                    change(name, moved if node.op_type == "Add" else turned)
    return model
