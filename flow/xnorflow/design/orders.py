"""Makes each matrix read its inputs in the order in which its window gives them.

That order changes no stream and no schedule, and hardly a cost. So the optimiser chooses the two units without a
thought for it, and the matrix's unit is then built again, with the same folding, for reordered columns.
"""

from __future__ import annotations

from collections.abc import Mapping

from xnorflow.design.target import NO_LIMIT
from xnorflow.errors import InputError
from xnorflow.hardware.blocks.maps.interleaving import can_follow, interleaved_channels, reordered, wire_order
from xnorflow.hardware.unit import Unit
from xnorflow.hardware.units import units_for
from xnorflow.network.graph import Network
from xnorflow.network.layers import MatVec, Window


def windows_free_to_interleave(network: Network) -> dict[str, list[MatVec]]:
    """The names of those that only their matrices read, each with those matrices."""
    windows = {layer.name: layer for layer in network.layers if isinstance(layer, Window)}
    matrices: dict[str, list[MatVec]] = {name: [] for name in windows}
    for tensor in network.outputs:
        matrices.pop(tensor.name, None)
    for reader in network.layers:
        for tensor in reader.inputs:
            if tensor.name not in matrices:
                continue
            if isinstance(reader, MatVec) and can_follow(windows[tensor.name], reader):
                matrices[tensor.name].append(reader)
            else:
                del matrices[tensor.name]
    return matrices


def with_matrices_in_order(network: Network, units: Mapping[str, Unit]) -> dict[str, Unit]:
    units = dict(units)
    free = windows_free_to_interleave(network)
    for window in network.layers:
        folding = units[window.name].folding
        channels = interleaved_channels(window, folding)
        if not channels:
            continue
        if window.name not in free:
            raise InputError(
                f"{window.name} cannot give all its taps with a simd of {channels}, since it is not a matrix that "
                "reads them; leave out simd, or taps and style"
            )
        for matrix in free[window.name]:
            if (reordered, channels) not in matrix.derived:  # it keeps its units, and they keep their netlists
                matrix.derived[reordered, channels] = reordered(matrix, wire_order(window, folding))
            chosen = units[matrix.name]
            twins = units_for(matrix.derived[reordered, channels], NO_LIMIT, chosen.device, chosen.folding)
            units[matrix.name] = next(unit for unit in twins if unit.folding == chosen.folding)
    return units
