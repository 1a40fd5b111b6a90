"""Reads a folding file that was written when more of the model's tail lay in the core.

Such a file names layers that are now the host's work, or that joined slices of a map which now need none. Layers are
numbered in turn, so those that are left may also have new names: with the `add_0` of one head gone, the file's `add_1`
is today's `add_0`. So the model is lowered again as it was then, and the file is read against that network. Each entry
goes to the layer that does the same work today.
"""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

from xnorflow.design.assemble import port_tensors
from xnorflow.design.overrides import Overrides, read_folding
from xnorflow.errors import InputError
from xnorflow.frontend.lowering.lower import lower_typed
from xnorflow.frontend.translating.datatypes import Typed
from xnorflow.network.graph import Network
from xnorflow.target.device import Device


def read_any_folding(source: Any, network: Network, typed: Typed, device: Device) -> tuple[Overrides, str | None]:
    """The overrides, and a note if any entries are passed over. A file that suits neither cut gets today's refusal."""
    try:
        return read_folding(source, network, device), None
    except InputError as refusal:
        try:
            earlier = lower_typed(typed, by_cost=False).network
            overrides = read_folding(source, earlier, device)
        except InputError:
            raise refusal from None

    names = _todays_names(earlier, network)
    layers = {names[name]: keys for name, keys in overrides.layers.items() if name in names}
    ports = {names[name]: {"lanes": lanes} for name, lanes in overrides.ports.items() if name in names}
    renamed = read_folding({"layers": layers, "ports": ports}, network, device)
    gone = [name for name in (*overrides.layers, *overrides.ports) if name not in names]
    note = None
    if gone:
        note = f"The folding's entries for {', '.join(gone)} are passed over: the host or another layer does that work."
    in_ultra_ram = frozenset(names[name] for name in overrides.in_ultra_ram if name in names)
    return dataclasses.replace(renamed, warnings=overrides.warnings, in_ultra_ram=in_ultra_ram), note


def _todays_names(earlier: Network, today: Network) -> dict[str, str]:
    """For each layer and port that both networks have."""
    by_identity = {identity: name for name, identity in _identities(today).items()}
    return {name: by_identity[identity] for name, identity in _identities(earlier).items() if identity in by_identity}


def _identities(network: Network) -> Mapping[str, Hashable]:
    """What tells each layer and port from the others, whatever its number."""
    identities: dict[str, Hashable] = {}
    counts: Counter[Hashable] = Counter()

    def enter(name: str, *facts: Hashable) -> None:
        identities[name] = (facts, counts[facts])
        counts[facts] += 1

    for tensor in network.inputs:
        enter(tensor.name, "input", tensor.shape, tensor.datatype.name)
    for layer in network.layers:
        enter(layer.name, layer.kind, layer.origin, layer.output.shape, layer.output.datatype.bits == 1)
    for name, tensor in port_tensors(network).items():
        if name not in identities:
            enter(name, "output", identities[tensor.name])
    return identities
