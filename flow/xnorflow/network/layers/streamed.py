"""A matrix with its window, as it is built when its weights are streamed. No network is stored with one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from xnorflow.network.layer import Layer
from xnorflow.network.layers.matvec import MatVec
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
