"""Which of our layers each of FINN's names means.

FINN names a layer by its operator and its number among the layers of that operator: `MVAU_hls_2` is the third
matrix-vector unit. Each release has spelt the operators differently, so they are first reduced to a role, here
"dense". Our layers of that role are then listed in the order in which FINN would have numbered them.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import Add, Concat, MatVec, Pool, Rescale, Resize, Threshold, Window

_OPERATORS = {
    "dense": "MVAU MatrixVectorActivation StreamingFCLayer",
    "depthwise": "VVAU VectorVectorActivation Vector_Vector_Activate",
    "window": "ConvolutionInputGenerator ConvolutionInputGenerator1D",
    "activation": "Thresholding",
    "pool": "Pool",
    "average": "GlobalAccPool",
    "add": "AddStreams StreamingEltwise",
    "concat": "StreamingConcat",
    "resize": "UpsampleNearestNeighbour",
    "host": "LabelSelect ChannelwiseOp",
    # We have no such unit, or its parallelism means something else here.
    "chosen": "StreamingMaxPool FMPadding FMPadding_Pixel DownSampler StreamingFIFO StreamingDataWidthConverter "
    "DuplicateStreams StreamingSplit IODMA TLastMarker ElementwiseAdd ElementwiseSub ElementwiseMul",
}
_ROLES = {name.lower(): role for role, names in _OPERATORS.items() for name in names.split()}
SPELLINGS = " ".join(_OPERATORS.values()).split()
_NAME = re.compile(
    r"""
    (?:\w*partition_\d+_)?
    (?P<operator>\w+?)
    (?:_batch)?
    (?P<variant>_hls|_rtl)?
    (?:_(?P<number>\d{1,6}))?
    """,
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)


class FinnName(NamedTuple):
    role: str
    variant: str  # "_hls", "_rtl" or ""
    number: int | None


def parse_name(name: str) -> FinnName | None:
    """None unless it names one of FINN's operators."""
    match = _NAME.fullmatch(name.strip())
    if match is None or match["operator"].lower() not in _ROLES:
        return None
    return FinnName(
        role=_ROLES[match["operator"].lower()],
        variant=(match["variant"] or "").lower(),
        number=int(match["number"]) if match["number"] else None,
    )


def role_of(name: str) -> str | None:
    parsed = parse_name(name)
    return parsed.role if parsed else None


def layers_by_role(network: Network, thresholdings: int) -> dict[str, list[Layer | None]]:
    """In FINN's order. None stands for a layer of FINN's that has no unit of its own here.

    `thresholdings` is how many Thresholding layers the file has.
    """
    layers = network.layers
    matrices = [layer for layer in layers if isinstance(layer, MatVec)]
    pools = [layer for layer in layers if isinstance(layer, Pool)]
    return {
        "dense": [layer for layer in matrices if len(layer.weights) == 1],
        "depthwise": [layer for layer in matrices if len(layer.weights) > 1],
        "window": _windows(network),
        "activation": _activations(network, thresholdings),
        "pool": list(pools),
        "average": [layer for layer in pools if layer.operation == "sum" and layer.output.pixels == 1],
        "add": [layer for layer in layers if isinstance(layer, Add) and len(layer.inputs) > 1],
        "concat": [layer for layer in layers if isinstance(layer, Concat)],
        "resize": [layer for layer in layers if isinstance(layer, Resize)],
    }


def _activations(network: Network, thresholdings: int) -> list[Layer | None]:
    """The reading of FINN's Thresholding layers that gives as many as the file has.

    FINN's first one may be the input's quantiser, which is the host's here. FINN may also have merged each activation
    that follows a matrix into that matrix, or kept them all apart. And its average pool may do its own rounding,
    which is a layer here.
    """
    matrices = {layer.name for layer in network.layers if isinstance(layer, MatVec)}
    all_apart: list[Layer | None] = []
    unmerged: list[Layer | None] = []
    for layer in network.layers:
        if isinstance(layer, MatVec) and layer.thresholds is not None:
            all_apart.append(None)
        elif isinstance(layer, Threshold | Rescale):
            all_apart.append(layer)
            if layer.inputs[0].name not in matrices:
                unmerged.append(layer)
    sums = {layer.name for layer in network.layers if isinstance(layer, Pool) and layer.operation == "sum"}
    readings = [[None, *unmerged], [None, *all_apart], all_apart, unmerged]
    readings += [[x for x in reading if not (x and x.inputs[0].name in sums)] for reading in readings]
    for reading in readings:
        if len(reading) == thresholdings:
            return reading
    return [None]


def _windows(network: Network) -> list[Layer | None]:
    """A kernel as large as its map needs no window here. A window that only pads is none in FINN."""
    as_made = {tensor.name: tensor for tensor in network.inputs}
    as_made |= {layer.name: layer.output for layer in network.layers}
    read_by_matrices = {layer.inputs[0].name for layer in network.layers if isinstance(layer, MatVec)}
    windows: list[Layer | None] = []
    for layer in network.layers:
        if isinstance(layer, Window) and (layer.taps > 1 or layer.name in read_by_matrices):
            windows.append(layer)
        elif isinstance(layer, MatVec):
            gives_map_of_one_pixel = len(layer.output.shape) > 1 and layer.output.pixels == 1
            if gives_map_of_one_pixel and as_made[layer.inputs[0].name].pixels > 1:
                windows.append(None)
    return windows
