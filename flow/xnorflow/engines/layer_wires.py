"""Where a core shows each layer's result. Behind streamed weights that may be in another order, or nowhere.

A window that interleaves its taps has another order too.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.maps.interleaving import wire_order
from xnorflow.network.layer import Layer
from xnorflow.schema import REORDER, SIGN, Report, link_of


class LayerWire(NamedTuple):
    name: str
    by_channel: bool  # it carries all pixels of one channel before the next
    folding: Mapping[str, object]  # of the layer's unit

    def in_order(self, layer: Layer, values: np.ndarray) -> np.ndarray:
        """Whole frames as they crossed the wire, in the layer's own order and shape."""
        if self.by_channel:
            values = values.reshape(-1, layer.output.channels, layer.output.pixels).swapaxes(1, 2)
        places = np.argsort(wire_order(layer, self.folding))
        return values.reshape(-1, *layer.output.shape)[..., places]


def layer_wires(report: Report) -> dict[str, LayerWire]:
    """By layer. A window that a streamed matrix reads straight from its map has none."""
    outputs = {unit["name"]: unit["outputs"][0] for unit in report["layers"]}
    foldings = {unit["name"]: unit["folding"] for unit in report["layers"]}
    wires = {name: LayerWire(wire, by_channel=False, folding=foldings[name]) for name, wire in outputs.items()}
    for part in report["streams"].get("streamed", []):
        matrix = part["layer"]
        reorder = link_of(matrix, REORDER)
        unit = matrix
        while reorder in outputs and unit != reorder:
            wires[unit] = wires[unit]._replace(by_channel=True)
            unit = report["wires"][outputs[unit]]["to"]
        wires[matrix] = wires.get(link_of(matrix, SIGN), wires[matrix])
    return wires
