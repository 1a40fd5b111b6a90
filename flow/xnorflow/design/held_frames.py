"""Foresees the largest FIFOs of a design with streamed weights, so that room is kept for them from the start.

A streamed matrix gives nothing of a map until it has had all of it, and takes a frame's time over that. So a shortcut
round two of them holds two whole frames. And it takes no input while it works, so a frame that arrives at an even
pace waits in a FIFO. These are only a guess: the analysis finds the real depths.
"""

from __future__ import annotations

from xnorflow.hardware.links.fifo import Fifo
from xnorflow.hardware.stream import Stream
from xnorflow.network.graph import Network
from xnorflow.network.layers.streamed import Streamed
from xnorflow.network.tensor import Tensor
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device


def held_frames(network: Network, device: Device) -> Cost:
    """Of the network that is folded. Nothing if it streams no weights."""

    def fifo(tensor: Tensor, frames: int) -> Cost:
        return Fifo(device, Stream.of(tensor, lanes=1), frames * tensor.size).cost if frames else Cost()

    behind = dict.fromkeys((tensor.name for tensor in network.inputs), 0)  # frames, by which a tensor follows the input
    in_a_rush = set()  # the tensors that come soon after a streamed matrix has ended
    cost = Cost()
    for layer in network.layers:
        latest = max(behind[tensor.name] for tensor in layer.inputs)
        for tensor in layer.inputs:
            cost += fifo(tensor, latest - behind[tensor.name])
        is_rushed = any(tensor.name in in_a_rush for tensor in layer.inputs)
        if isinstance(layer, Streamed):
            cost += fifo(layer.inputs[0], frames=0 if is_rushed else 1)
            latest += 1
        if isinstance(layer, Streamed) or (is_rushed and layer.kind != "matvec"):
            in_a_rush.add(layer.name)
        behind[layer.name] = latest
    return cost
