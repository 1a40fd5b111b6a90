"""The C++ of a matrix-vector unit whose tables are loaded. It reads them as the RTL has them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from xnorflow.hardware.blocks.loaded import WORD_BITS, UltraTable
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.unit import Hls
from xnorflow.hardware.units.matvec.dimensions import Dimensions


def loaded_call(dims: Dimensions, constants: Mapping[str, int], tables: Mapping[str, np.ndarray]) -> Hls:
    """`constants` and `tables` are those of `xf::matvec`, without what concerns its weights."""
    assert isinstance(dims.loaded_table, UltraTable)
    bits = dims.stored_bits + (dims.weight.low >= 0)  # with a sign
    of_weights = {"STORED_BITS": dims.stored_bits, "W_BITS": bits, "WORDS": ceil_div(dims.simd, WORD_BITS // bits)}
    return Hls("loaded_matvec", {**constants, **of_weights}, tables, loaded={"Weights": dims.loaded_table})
