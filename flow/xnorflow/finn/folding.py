"""Turns the entries of FINN's folding files into keys for our layers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, NoReturn

from xnorflow.errors import InputError
from xnorflow.finn.roles import SPELLINGS, layers_by_role, parse_name, role_of
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import MatVec, Window
from xnorflow.system.textfiles import lower_keys, nearest

_MEMORIES = {"auto": "auto", "distributed": "lut", "block": "block", "ultra": "ultra"}  # by FINN's ram_style
# FINN's mem_mode, under its present and its earlier names.
_EMBEDDED = ("internal_embedded", "const")
_DECOUPLED = ("internal_decoupled", "decoupled")
_EXTERNAL = "external"

_WRITABLE = "runtime_writeable_weights"
_WRITABLE_ROLES = ("dense", "depthwise", "activation")
_YES = ("1", "1.0", "true")
_NO = ("0", "0.0", "false")

Refuse = Callable[..., NoReturn]  # takes the cause, and the keys that lead to it in the file


class _Entry(NamedTuple):
    name: str
    variant: str
    number: int
    keys: dict[str, Any]


def is_finn_name(name: str) -> bool:
    return name == "defaults" or role_of(name) is not None


def translate(
    content: Mapping[str, Any],
    network: Network,
    folding_keys: Callable[[Layer], Collection[str]],
    refuse: Refuse,
    has_ultra_ram: bool,
) -> tuple[dict[str, tuple[str, dict[str, Any]]], list[str]]:
    """For each of our layers that the file speaks of, FINN's name for it and our keys; and warnings."""
    file = _FoldingFile(content, refuse, has_ultra_ram)
    foldings = file.foldings(network, folding_keys)
    return foldings, file.warnings()


def asks_for_writable(content: Mapping[str, Any]) -> bool:
    """Whether any layer's weights or thresholds are to be written at run time. `translate` names a file's mistakes."""

    def give_up(*_: str) -> NoReturn:
        raise InputError("the folding is malformed")

    try:
        return _FoldingFile(content, give_up, has_ultra_ram=False).asks_for_writable()
    except InputError:
        return False


def _word(value: Any) -> str:
    return str(value).strip().lower()


def _mem_mode(keys: Mapping[str, Any]) -> str:
    return _word(keys.get("mem_mode", _DECOUPLED[0]))


class _FoldingFile:
    """The entries by role, and a note of all in the file that has no effect."""

    def __init__(self, content: Mapping[str, Any], refuse: Refuse, has_ultra_ram: bool) -> None:
        self._has_ultra_ram = has_ultra_ram
        self._refuse: Refuse = refuse
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        self._defaults: dict[str, Any] = {}
        self._unmatched: list[str] = []
        self._idle_keys: set[str] = set()
        self._denied_uram: dict[str, str] = {}  # why, by name
        for name, keys in content.items():
            self._add(str(name).strip(), keys)

    def _add(self, name: str, keys: Any) -> None:
        if not isinstance(keys, Mapping):
            self._refuse(f"{name!r:.80} must be keys and values in {{braces}}, not {keys!r:.40}", name)
        parsed = parse_name(name)
        if name.lower() == "defaults":
            self._defaults = lower_keys(keys, name)
        elif parsed and parsed.number is not None:
            self._entries[parsed.role].append(_Entry(name, parsed.variant, parsed.number, lower_keys(keys, name)))
        else:
            self._unmatched.append(name)

    def foldings(
        self, network: Network, folding_keys: Callable[[Layer], Collection[str]]
    ) -> dict[str, tuple[str, dict[str, Any]]]:
        found = {}
        for role, layers in layers_by_role(network, thresholdings=len(self._entries["activation"])).items():
            placed = self._placed(self._entries[role], len(layers))
            self._unmatched += [entry.name for position, entry in placed.items() if position >= len(layers)]
            for position, layer in enumerate(layers):
                entry = placed.get(position)
                keys = self._defaults_for(role) | (entry.keys if entry else {})
                if layer and keys:
                    name = entry.name if entry else "Defaults"
                    found[layer.name] = (name, self._our_keys(layer, folding_keys(layer), name, keys))
                elif entry and role == "activation" and position > 0:  # it is part of a matrix here
                    self._entries["chosen"].append(entry)
        return found

    def asks_for_writable(self) -> bool:
        """In FINN the key only counts for a layer that reads its weights from a memory of its own."""
        every_layer = (
            self._defaults_for(role) | keys
            for role in _WRITABLE_ROLES
            for keys in [entry.keys for entry in self._entries[role]] or [{}]
        )
        return any(_word(keys.get(_WRITABLE)) in _YES and _mem_mode(keys) in _DECOUPLED for keys in every_layer)

    def warnings(self) -> list[str]:
        warnings = [f"{name} gets block RAM, because {cause}" for name, cause in self._denied_uram.items()]
        for name in self._unmatched:
            hint = "" if role_of(name) else f" (the nearest of FINN's operators is {nearest(name, SPELLINGS)})"
            warnings.append(f"{name!r:.80} matches no layer{hint}, so it has no effect")
        chosen = {re.sub(r"_\d+$", "", entry.name) for entry in self._entries["chosen"] if entry.keys}
        if chosen:
            warnings.append(f"entries for {', '.join(sorted(chosen))} have no effect: xnorflow sizes that work itself")
        if self._idle_keys:
            warnings.append(f"these keys have no effect: {', '.join(sorted(self._idle_keys))}")
        return warnings

    def _placed(self, entries: list[_Entry], layer_count: int) -> dict[int, _Entry]:
        """The entries of one role, by position among its layers.

        FINN counts its HLS and its RTL layers apart, so MVAU_hls_0 and MVAU_rtl_0 may both be there. Then only the
        order of the file tells which comes first. FINN writes it in the network's order, so that is trusted if
        the file has every layer once, and does not look as if someone had sorted it.
        """
        by_number = {entry.number: entry for entry in entries}
        if len(by_number) == len(entries):
            return by_number
        distinct = {(entry.variant, entry.number) for entry in entries}
        names = [entry.name.lower() for entry in entries]
        if len(entries) == len(distinct) == layer_count and names != sorted(names):
            return dict(enumerate(entries))
        clashing = next(entry.name for entry in entries if by_number[entry.number] is not entry)
        self._refuse(
            f"{clashing} shares its number with another entry, and the file does not show which layer each means; "
            f"number all {layer_count} of them from 0 in the network's order",
            clashing,
        )

    def _defaults_for(self, role: str) -> dict[str, Any]:
        """A default is a value, followed by the operators that it is for or by "all"; and so on, in pairs."""
        keys = {}
        for key, pairs in self._defaults.items():
            if not isinstance(pairs, list) or len(pairs) % 2:
                self._refuse(f'a default is a value and its operators, as in [1, ["MVAU_hls"]], not {pairs!r:.40}', key)
            for value, operators in zip(pairs[::2], pairs[1::2]):
                names = operators if isinstance(operators, list) else [operators]
                if any(name.lower() == "all" or role_of(name) == role for name in map(str, names)):
                    keys[key] = value
        return keys

    def _our_keys(self, layer: Layer, known: Collection[str], name: str, keys: dict[str, Any]) -> dict[str, Any]:
        """FINN's `keys` for its layer `name`, under those of our spellings that are `known` for this layer."""
        spellings = {
            "pe": "pe",
            "simd": "simd",
            "ram_style": "weights" if isinstance(layer, MatVec) else "memory",
            "restype": "products",
        }
        mem_mode = _mem_mode(keys if isinstance(layer, MatVec) else {})
        ours: dict[str, Any] = {}
        for key, value in keys.items():
            if key == "parallel_window" and isinstance(layer, Window) and value == 1:
                ours["taps"] = layer.taps
            elif key in ("mem_mode", "ram_style") and mem_mode == _EXTERNAL:
                ours["weights"] = "stream"
            elif key == "mem_mode" and mem_mode in _EMBEDDED + _DECOUPLED:
                continue  # either way the weights stay on the chip
            elif key == _WRITABLE and _word(value) not in _YES + _NO:
                self._refuse(f"{key} of {name} must be 0 or 1, not {value!r:.40}", name, key)
            elif key == _WRITABLE and (_word(value) in _NO or layer.writable):
                continue  # `asks_for_writable` has seen to it, before there was a network
            elif spellings.get(key) not in known:
                self._idle_keys.add(f"{key:.40}")
            elif key == "ram_style":
                ours[spellings[key]] = self._memory(name, value, mem_mode)
            else:
                ours[spellings[key]] = value
        return ours

    def _memory(self, name: str, ram_style: Any, mem_mode: str) -> str:
        style = _word(ram_style)
        if style not in _MEMORIES:
            cause = f"ram_style of {name} must be one of {', '.join(_MEMORIES)}, not {ram_style!r:.40}"
            self._refuse(cause, name, "ram_style")
        if style == "ultra" and not self._has_ultra_ram:
            self._denied_uram[name] = "the board has no URAM"
            return "block"
        if style == "ultra" and mem_mode in _EMBEDDED:
            self._denied_uram[name] = f"its mem_mode, {mem_mode}, keeps the weights constants"
            return "block"
        return _MEMORIES[style]
