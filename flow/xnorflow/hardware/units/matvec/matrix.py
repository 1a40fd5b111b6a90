"""What a layer's weights and thresholds ask of the hardware, whatever the folding."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.netlist.counters import Prices
from xnorflow.hardware.units.matvec.styles.batches import Sums, best_batch
from xnorflow.network.layers.matvec import MatVec

_SAMPLED_GROUPS = 4  # that are looked at to tell the cost of all


@dataclass(frozen=True, eq=False)
class Matrix:
    layer: MatVec

    @cached_property
    def _ones(self) -> np.ndarray:
        """[input, bit]: in how many outputs' weights that bit is set."""
        planes = ((self.layer.weights >> bit) & 1 for bit in range(self.layer.weight_type.bits))
        return np.stack([plane.sum(axis=(0, 1)) for plane in planes], axis=1)

    def ones_in_columns(self, simd: int) -> tuple[np.ndarray, np.ndarray]:
        """A column is one bit of one lane, in all beats and outputs. Gives counts of ones, and how often each is."""
        inputs, bits = self._ones.shape
        ones = np.zeros((ceil_div(inputs, simd) * simd, bits), np.int64)
        ones[:inputs] = self._ones
        return np.unique(ones.reshape(-1, simd * bits).sum(axis=0), return_counts=True)

    @cached_property
    def narrow(self) -> bool:
        """Whether no weight is its type's most negative value. More of them may then fit a DSP's port."""
        if self.layer.writable:
            return self.layer.narrow
        return bool(self.layer.weight_type.low < min(0, self.layer.weights.min()))

    @property
    def _stride(self) -> int:
        """Sums of bipolar inputs move in twos, so the hardware counts half of them."""
        return 2 if self.layer.inputs[0].datatype.bipolar else 1

    @cached_property
    def widest_range(self) -> int:
        """How many values lie from one output's least sum to its largest. If writable, with any weights."""
        layer = self.layer
        if not layer.writable:
            least, most = layer.sum_range
            return int((most - least).max() + 1)
        x = layer.inputs[0].datatype
        weight = layer.weight_type
        return int(layer.weights.shape[-1] * max(-weight.low, weight.high) * (x.high - x.low) + 1)

    @cached_property
    def sum_bits(self) -> int:
        """Of the output or, if that is a comparison, of the furthest that a sum can lie from its threshold."""
        if not self.layer.compares:
            return self.layer.output.datatype.bits
        if self.layer.writable:
            return 1 + address_bits(ceil_div(self.widest_range, self._stride))
        least, most = self.layer.sum_range
        thresholds = -self.layer.starts
        reach = int(np.maximum(thresholds - least, most + 1 - thresholds).max())
        return 1 + address_bits(ceil_div(reach, self._stride))

    @cached_property
    def spread_bits(self) -> int:
        """Of the distance from the least threshold to the largest."""
        if self.layer.writable:
            return self.sum_bits
        return (int(np.ptp(self.layer.starts)) // self._stride).bit_length()

    @cached_property
    def wired(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and start values with the same effect, and zeros wherever nothing need be counted."""
        weights, sums_of_known_inputs = self.layer.varying
        idle = self.layer.constant.copy()
        idle[:, list(self.layer.unread)] = True
        least, _ = self.layer.sum_range  # for an idle output, any sum that can occur will do
        starts = self.layer.starts + np.where(idle, least, sums_of_known_inputs)
        return np.where(idle[..., None], 0, weights), starts

    def wired_sums(self, prices: Prices, x_bits: int) -> Sums:
        weights, _ = self.wired
        samples = weights[:: ceil_div(len(weights), _SAMPLED_GROUPS)]
        sums = (best_batch(group[group.any(axis=1)], x_bits, prices)[1] for group in samples)
        return reduce(Sums.beside, sums).times(len(weights) / len(samples))
