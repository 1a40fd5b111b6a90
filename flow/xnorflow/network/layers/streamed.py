"""A matrix and its activation, as they are built when its weights are streamed. No network is stored with these."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.network.layers.matvec import MatVec
from xnorflow.network.layers.rescale import Rescale
from xnorflow.network.layers.threshold import Threshold
from xnorflow.network.layers.window import Window


@dataclass(frozen=True, eq=False, kw_only=True)
class Streamed(Layer):
    """The sums of `product`, without any comparison, and channel by channel: all pixels of one before the next."""

    kind = "streamed"

    product: MatVec
    window: Window | None = None  # between the input and the product

    def run(self, *frames: np.ndarray) -> np.ndarray:
        vectors = self.window.run(*frames) if self.window else frames[0]
        groups, _, inputs = self.product.weights.shape
        by_group = vectors.reshape(len(vectors), -1, groups, inputs).astype(np.int64)
        sums = np.einsum("fpgi,goi->fgop", by_group, self.product.weights.astype(np.int64))
        return sums.reshape(-1, *self.output.shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByChannel(Layer):
    """An activation whose input and output both go channel by channel."""

    kind = "by_channel"

    activation: Threshold | Rescale

    def run(self, *frames: np.ndarray) -> np.ndarray:
        by_pixel = np.moveaxis(frames[0][..., 0], 1, -1)
        return np.moveaxis(self.activation.run(by_pixel), -1, 1)[..., None]
