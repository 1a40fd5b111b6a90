"""Where a core shows each layer's result. Behind streamed weights that may be in another order, or nowhere."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.schema import REORDER, SIGN, Report, link_of


class LayerWire(NamedTuple):
    name: str
    by_channel: bool  # it carries all pixels of one channel before the next

    def in_order(self, layer: Layer, values: np.ndarray) -> np.ndarray:
        """Whole frames as they crossed the wire, in the layer's own order and shape."""
        if self.by_channel:
            values = values.reshape(-1, layer.output.channels, layer.output.pixels).swapaxes(1, 2)
        return values.reshape(-1, *layer.output.shape)


def layer_wires(report: Report) -> dict[str, LayerWire]:
    """By layer. A window that a streamed matrix reads straight from its map has none."""
    outputs = {unit["name"]: unit["outputs"][0] for unit in report["layers"]}
    wires = {name: LayerWire(wire, by_channel=False) for name, wire in outputs.items()}
    for part in report["streams"].get("streamed", []):
        matrix = part["layer"]
        reorder = link_of(matrix, REORDER)
        unit = matrix
        while reorder in outputs and unit != reorder:
            wires[unit] = LayerWire(outputs[unit], by_channel=True)
            unit = report["wires"][outputs[unit]]["to"]
        wires[matrix] = wires.get(link_of(matrix, SIGN), wires[matrix])
    return wires
