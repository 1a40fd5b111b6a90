"""What it costs to crowd one of a chip's resources.

A design's price is the sum of its shares of the board. By that alone, 80% of the LUTs with no DSP is as good as 40% of
each, though the first is far harder to route. So each resource has an easy share, and what a design takes beyond it is
charged again, by its square. A design within all the easy shares is charged nothing.

On a KV260, half of the slices are 0.3 beyond their easy share, and are charged 8 x 0.3^2 = 0.72. One LUT more
then costs 1 + 2 x 8 x 0.3 = 5.8 times what it does in a small design, and work moves to the DSPs and the block RAM.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from xnorflow.target.boards import Board
from xnorflow.target.cost import Cost

# Slices are joined by the general wires, which run out. Blocks stand in columns with room between them, and filling
# those only takes away the placer's choice. So blocks crowd later, and less steeply.
_EASY_SHARE_OF_BLOCKS = 0.5
_STEEPNESS_OF_BLOCKS = 1
_STEEPNESS_OF_SLICES = 8

_LOGIC = [Cost._fields.index(name) for name in ("lut", "ff", "carry")]  # the fullest of these gives the slices
_BLOCKS = [Cost._fields.index(name) for name in ("bram18", "uram", "dsp")]


class Crowding:
    """Amounts are those of `Cost.sites`, along the last axis."""

    def __init__(self, board: Board) -> None:
        one_slice = board.fabric.slice
        logic = Cost(lut=one_slice.luts, ff=one_slice.flip_flops, carry=1) * board.slices
        self._available = np.maximum(1, board.resources._replace(lut=0, ff=0) + logic)
        self._easy_share_of_slices = board.fabric.easy_share

    def charge(self, sites: ArrayLike) -> np.ndarray:
        slices, blocks = self._excess(np.divide(sites, self._available))
        return _STEEPNESS_OF_SLICES * slices**2 + _STEEPNESS_OF_BLOCKS * (blocks**2).sum(axis=-1)

    def rates(self, sites: ArrayLike) -> np.ndarray:
        """What one more of each resource would add to the charge of one design."""
        shares = np.divide(sites, self._available)
        slices, blocks = self._excess(shares)
        slopes = np.zeros(len(shares))
        slopes[_LOGIC[shares[_LOGIC].argmax()]] = 2 * _STEEPNESS_OF_SLICES * slices
        slopes[_BLOCKS] = 2 * _STEEPNESS_OF_BLOCKS * blocks
        rates = Cost(*(slopes / self._available))
        return np.array(rates._replace(idle_lut=rates.lut))

    def _excess(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Beyond the easy shares: of the slices, and of each kind of block."""
        slices = shares[..., _LOGIC].max(axis=-1) - self._easy_share_of_slices
        blocks = shares[..., _BLOCKS] - _EASY_SHARE_OF_BLOCKS
        return np.maximum(0, slices), np.maximum(0, blocks)
