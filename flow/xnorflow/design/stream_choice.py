"""Which matrices to stream, in a design that does not fit with its weights on the chip.

Streaming a matrix frees the memory of its weights, and takes some for its maps. The matrices are ranked by the bits
that this saves, and as few as will do are taken from the top.
"""

from __future__ import annotations

import dataclasses
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import TypeGuard

import numpy as np

from xnorflow.design import fit
from xnorflow.design.optimiser import Optimiser
from xnorflow.design.overrides import Overrides
from xnorflow.design.reach import reaches
from xnorflow.design.streaming import STREAM, replacement
from xnorflow.design.target import NO_LIMIT, Target
from xnorflow.errors import InputError
from xnorflow.hardware.units import units_for
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import MatVec
from xnorflow.target.boards import Board
from xnorflow.target.device import Device

_WORTH_STREAMING = 1 << 16  # bits that it saves; fewer are not worth the logic of the unit and of its stream
_RESULTS_HELD = 2  # frames: one to be put in order, and about one more in a FIFO beside the layer


def ways_to_stream(
    network: Network, board: Board, device: Device, target: Target, overrides: Overrides
) -> Iterator[Overrides]:
    """With ever more matrices streamed, from the fewest with which a sketch fits. Its buffers may yet spoil that."""
    cycles = target.budget(device.clock_mhz) or NO_LIMIT
    ranked = _ranked(network, device, cycles, overrides)

    def streaming(count: int) -> Overrides:
        streamed = {name: overrides.layers.get(name, {}) | {"weights": STREAM} for name in ranked[:count]}
        return dataclasses.replace(overrides, layers=overrides.layers | streamed)

    @cache
    def optimiser(count: int) -> Optimiser:
        return Optimiser(network, board, device, streaming(count), on_board=target.fps is not None)

    def is_too_slow(count: int) -> bool:
        return not reaches(optimiser(count), cycles)

    def layers_fit(count: int) -> bool:
        return optimiser(count).menu.cheapest(cycles, np.array(fit.room(board))) is not None

    def sketch_fits(count: int) -> bool:
        fifos = optimiser(count).held_frames
        if overrides.may_load:  # they may go to UltraRAM
            fifos = fifos._replace(bram18=0)
        return fit.fits(optimiser(count).sketch(cycles, fifos).design, board, fifos)

    # Each further matrix adds to the traffic and saves memory, so both ends of the range can be found by halving.
    counts = range(1, len(ranked) + 1)
    if counts and is_too_slow(counts[-1]):
        counts = counts[: bisect_left(counts, True, key=is_too_slow)]
    if not counts or not layers_fit(counts[-1]):
        return
    for count in counts[bisect_left(counts, True, key=layers_fit) :]:
        if sketch_fits(count):
            yield streaming(count)


def may_stream(network: Network, overrides: Overrides) -> bool:
    """A quick look, which rules most networks out."""
    return any(_is_large(layer, overrides) for layer in network.layers)


def _is_large(layer: Layer, overrides: Overrides) -> TypeGuard[MatVec]:
    """And a matrix whose memory is left to choose."""
    if not isinstance(layer, MatVec) or "weights" in overrides.layers.get(layer.name, {}):
        return False
    return layer.weights.size * layer.weight_type.bits >= _WORTH_STREAMING


def _ranked(network: Network, device: Device, cycles: int, overrides: Overrides) -> list[str]:
    large = [layer for layer in network.layers if _is_large(layer, overrides)]
    savings = {layer.name: _saving(network, layer, device, cycles, overrides) for layer in large}
    return sorted(filter(savings.get, savings), key=lambda name: -savings[name])


def _saving(network: Network, layer: MatVec, device: Device, cycles: int, overrides: Overrides) -> int:
    """In bits. It is 0 if they are few, if the layer would be too slow, or if it would undo what a user has fixed."""
    fixed = overrides.layers.get(layer.name, {})
    replaced = replacement(network, layer, overrides.layers)
    streamed = replaced.streamed
    (source,) = streamed.inputs
    result = replaced.new[-1].output
    held = source.size * source.datatype.bits + _RESULTS_HELD * result.size * result.datatype.bits
    saving = layer.weights.size * layer.weight_type.bits - held
    if saving < _WORTH_STREAMING or (streamed.window and overrides.layers.get(streamed.window.name)):
        return 0
    try:
        return saving if units_for(streamed, cycles, device, fixed) else 0
    except InputError:  # its pe or simd is fixed, at a number that a streamed unit cannot have
        return 0
