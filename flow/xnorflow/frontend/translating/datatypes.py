"""The `datatypes` stage: translates each ONNX node into primitives.

On the way it folds constants, and finds every shape and the integers behind the weights. It goes on past a node that
cannot be built, so that one refusal can list them all.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from xnorflow.errors import InputError
from xnorflow.frontend import limits
from xnorflow.frontend.model import CHANNELS_LAST, Model, Node
from xnorflow.frontend.symbolic.values import Graph, Operand, Value, elementwise, refuse_all
from xnorflow.frontend.symbolic.weights import Declared
from xnorflow.frontend.translating.inputs import input_ports
from xnorflow.frontend.translating.operators import TRANSLATORS
from xnorflow.frontend.translating.operators.call import Call, Unknown
from xnorflow.frontend.translating.operators.layout import REORDERING
from xnorflow.frontend.translating.operators.quantisers import declared_by, stands_for_float8
from xnorflow.frontend.translating.operators.sequences import finite_mask, only_softmax_reads
from xnorflow.network.datatype import DataType
from xnorflow.runtime.ports import ModelPort

_MOST_FOLDED_BYTES = 16 * limits.MAX_ELEMENTS  # four of the largest float32 tensors

_KEEPS_SCALE = frozenset({"Identity", "Cast", "Neg", "Clip"})  # even one for each channel, as no element moves
_KEEPS_DATATYPE = (
    REORDERING | _KEEPS_SCALE | {"Dropout", "Split", "Pad", "MaxPool", "MaxPoolNHWC", "Resize", "Upsample", "Im2Col"}
)

# Advice for a refusal, and the operators that it is for.
_ADVICE = {
    "it normalises by statistics of each frame, in a way that is not built; use nn.BatchNorm or nn.LayerNorm instead": (
        "LRN",
        "MeanVarianceNormalization",
    ),
    "it belongs to dynamic quantisation, which scales each frame by itself; use ONNX Runtime's quantize_static": (
        "ConvInteger",
        "DynamicQuantizeLinear",
        "DynamicQuantizeMatMul",
        "MatMulInteger",
        "MatMulIntegerToFloat",
    ),
    "write it as a QuantLinear, a QuantConv or a torch.matmul": ("Einsum",),
    "its inner products have no quantisers; use Brevitas's QuantMultiheadAttention": ("Attention",),
}


@dataclass(frozen=True, eq=False)
class Typed:
    """The translated model."""

    graph: Graph
    inputs: Mapping[Value, ModelPort]
    datatypes: Mapping[Node, DataType]  # of each node's input, where one of the model's quantisers declares it
    writable: bool = False  # its hardware is to serve every model of the same shapes and declared types


def infer_datatypes(
    model: Model,
    input_type: str | None = None,
    input_scale: float | None = None,
    raw_input: str | None = None,
    writable: bool = False,
) -> Typed:
    """`input_type`, `input_scale` and `raw_input` are the options that say what the inputs hold."""
    translation = _Translation(model)
    inputs = {translation.add_input(port): port for port in input_ports(model, input_type, input_scale, raw_input)}
    causes = []
    for node in model.nodes:
        if cause := translation.add(node):
            causes.append(f"{node}: {cause}")
    refuse_all(causes)

    outputs = {}
    for name in model.outputs:
        output = translation.tensors[name]
        if not isinstance(output, Value):
            raise InputError(f"the output {name!r} does not depend on any input; leave it out of the export")
        outputs[name] = output
    values = [tensor for tensor in translation.tensors.values() if isinstance(tensor, Value)]
    return Typed(Graph.of(values, outputs), inputs, translation.datatypes, writable)


class _Translation:
    """What is known so far of each tensor, by its ONNX name."""

    def __init__(self, model: Model) -> None:
        self.tensors: dict[str, Operand | Unknown] = dict(model.constants)
        self.declared: dict[str, Declared] = {}
        self.datatypes: dict[Node, DataType] = {}
        self._batch = model.inputs[0].shape[0]
        self._read = {*model.outputs, *(name for node in model.nodes for name in node.inputs if name)}
        self._scores = only_softmax_reads(model)
        self._folded_bytes = 0

    def add_input(self, port: ModelPort) -> Value:
        value = Value("Input", (), (1, *port.shape), name=port.name)
        if port.dtype == value.dtype:
            self.tensors[port.name] = value
        else:  # the host holds every input as float32
            self.tensors[port.name] = elementwise("Cast", value, dtype=port.dtype)
        if port.grid:
            self.declared[port.name] = Declared(np.array(port.grid.scale), DataType.named(port.grid.datatype))
        return value

    def add(self, node: Node) -> str | None:
        """Translate one node, or say why it cannot be built."""
        self.tensors.update((name, Unknown()) for name in node.outputs if name)
        if (node.domain, node.op) not in TRANSLATORS:
            return f"this operator is not supported: {_advice(node)}"
        operands = [self.tensors.get(name) for name in node.inputs]
        if node.op in ("Add", "Where") and self._scores.issuperset(node.outputs):
            operands = [finite_mask(operand) for operand in operands]
        declared = [self.declared.get(name) for name in node.inputs]
        call = Call(node, operands, declared, self._batch)
        try:
            with np.errstate(all="ignore"):
                self._translate(call)
        except Unknown:
            pass  # an earlier node was refused, and this one may be fine
        except InputError as error:
            return str(error)
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            # A translator, or NumPy under it, found that the node breaks ONNX's own rules.
            shapes = ", ".join(str(list(call.shape(x))) for x in operands if isinstance(x, Value | np.ndarray))
            return f"it is not valid for inputs of shape {shapes or 'unknown'} ({error}); export the model again"
        return None

    def _translate(self, call: Call) -> None:
        node = call.node
        if node.domain in ("", CHANNELS_LAST):
            _check_types(call)
        made = TRANSLATORS[node.domain, node.op](call)
        results = made if isinstance(made, list) else [made]
        for name in node.outputs[len(results) :]:
            if name in self._read:
                raise InputError(f"its output {name!r} is not built; use only the first, and export in eval mode")

        for operand, known in zip(call.operands[:2], call.declared):  # a product's input may be on either side
            if isinstance(operand, Value) and known:
                self.datatypes[node] = known.datatype
        declared = declared_by(call) or _passed_on(call)
        for name, result in zip(node.outputs, results):
            if isinstance(result, Value):
                result = _named(result, name, node)
            self._count_bytes(result)
            if name:
                self.tensors[name] = result
                if declared:
                    self.declared[name] = declared

    def _count_bytes(self, result: Operand) -> None:
        """Each tensor is within its limit, but a small model could still make very many."""
        held = [*result.operands, result.attributes.get("order")] if isinstance(result, Value) else [result]
        self._folded_bytes += sum(getattr(part, "nbytes", 0) for part in held)
        if self._folded_bytes > _MOST_FOLDED_BYTES:
            raise InputError(f"the model's tensors pass the limit of {_MOST_FOLDED_BYTES:,} bytes; use a smaller one")


def _advice(node: Node) -> str:
    for advice, ops in _ADVICE.items():
        if node.op in ops:
            return advice
    return "replace it with operators from docs/operators.md, or do it outside the model"


def _named(result: Value, name: str, node: Node) -> Value:
    """The node's result under its ONNX name. One that it only hands on, as Identity does, keeps its own name too."""
    if result.node is not node or result.name:
        result = elementwise("Cast", result, node=node)
    return result.replace(name=name)


def _passed_on(call: Call) -> Declared | None:
    """What a quantiser declared of an operand, if it still holds for the result.

    A type survives changes of layout and of scale. For a constant the scale must follow too: when quantised weights
    are transposed, or multiplied by a batch norm's factors, the same operator is run on their scale.
    """
    op = call.node.op
    known = [(index, declared) for index, declared in enumerate(call.declared) if declared]
    if len(known) != 1:
        return None
    index, declared = known[0]
    is_product = op == "Mul" or (op == "Div" and index == 0)
    rescales = is_product and isinstance(call.operands[1 - index], np.ndarray)
    keeps_datatype = op in _KEEPS_DATATYPE and index == 0 and call.get("mode") != "linear"
    if not rescales and not keeps_datatype:
        return None

    operand = call[index]
    if isinstance(operand, Value):  # of which only the type is ever used
        return declared
    operands: list[Any] = list(call.operands)
    if rescales:
        operands[index] = declared.scale
    elif declared.scale.size == 1 or op in _KEEPS_SCALE:
        return declared
    elif op in REORDERING:
        operands[index] = np.broadcast_to(declared.scale, operand.shape)
    else:
        return None
    scale = TRANSLATORS["", op](dataclasses.replace(call, operands=operands))
    return dataclasses.replace(declared, scale=scale)


def _check_types(call: Call) -> None:
    """Hold the operands to the element types that ONNX allows this operator."""
    node = call.node
    schema = onnx.defs.get_schema(node.op, node.opset) if onnx.defs.has(node.op, node.opset) else None
    if schema is None or schema.deprecated:
        raise InputError(f"ONNX opset {node.opset} has no such operator; export the model again")
    formals = schema.inputs
    chosen: dict[str, np.dtype] = {}  # for each of the schema's type variables, such as the T of both inputs of Add
    for index, operand in enumerate(call.operands):
        if not isinstance(operand, Value | np.ndarray) or stands_for_float8(operand):
            continue
        formal = formals[min(index, len(formals) - 1)]  # the last may stand for any number of inputs
        code = onnx.helper.np_dtype_to_tensor_dtype(operand.dtype)
        name = onnx.TensorProto.DataType.Name(code).lower()
        allowed = f"tensor({name})" in formal.types
        consistent = chosen.setdefault(formal.type_str, operand.dtype) == operand.dtype
        if not allowed or not consistent:
            raise TypeError(f"its input {formal.name} cannot be {operand.dtype}")
