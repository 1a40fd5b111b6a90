"""The C++ of a matrix-vector unit whose tables are loaded. It reads them as the RTL has them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from xnorflow.hardware.blocks.loaded import WORD_BITS
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.unit import Hls, Loadable
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.fed_starts import Excess, FedStarts, start_bits


def loaded_call(
    dims: Dimensions, constants: Mapping[str, int], tables: Mapping[str, np.ndarray], starts: FedStarts | None
) -> Hls:
    """`constants` and `tables` are those of `xf::matvec`, without what concerns its weights."""
    assert dims.loaded_table
    loaded: list[Loadable] = [dims.loaded_table]
    bits = dims.stored_bits + (dims.weight.low >= 0)  # with a sign
    excess = Excess.of(dims) if starts else Excess(0, 0)
    constants = {
        **constants,
        "STORED_BITS": dims.stored_bits,
        "W_BITS": bits,
        "WORDS": ceil_div(dims.simd, WORD_BITS // bits),
        "START_BITS": start_bits(dims) if starts else 0,
        "ROW_BITS": address_bits(dims.rows),
        "EXCESS_OF_WEIGHT": excess.of_weight,
        "EXCESS_OF_NEGATIVE": excess.of_negative,
    }
    if starts:
        loaded.append(starts.table)
        constants["SUM_BITS"] = start_bits(dims) + 1  # a count may be halved
        tables = {**tables, "starts": starts.constant_excess[None].astype(np.int64)}
    return Hls("loaded_matvec", constants, tables, loaded)
