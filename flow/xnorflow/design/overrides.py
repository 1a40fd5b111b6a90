"""Folding files: what a user fixes of a design, and the file that repeats a whole one."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, NoReturn

from xnorflow.design.assemble import port_tensors
from xnorflow.design.graph import Design
from xnorflow.design.streaming import STREAM, replacement
from xnorflow.design.target import NO_LIMIT
from xnorflow.errors import InputError
from xnorflow.finn import folding as finn_folding
from xnorflow.hardware.units import abreast, folding_keys, units_for
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import KINDS, MatVec
from xnorflow.schema import Report
from xnorflow.system.textfiles import locate, lower_keys, nearest, parse_json, read_text
from xnorflow.target.device import Device

FORMAT = 1
_SECTIONS = ("format", "layers", "ports")
WITH_LARGE_STORES = ("window", "pool", "resize", "overlap", "transpose")  # their units have `in_ultra_ram`
WRITABLE = "writable"  # a matrix's key. All that follows from its weights must be loaded too, so it holds for the build
_LARGEST = 1 << 24  # of any count
_MOST_DIGITS = 9
_MOST_LISTED = 12  # names, in a refusal of an unknown one


@dataclass(frozen=True)
class Overrides:
    layers: dict[str, dict[str, int | str]] = field(default_factory=dict)
    ports: dict[str, int] = field(default_factory=dict)  # elements a beat
    warnings: tuple[str, ...] = ()
    may_load: bool = False  # the optimiser may put weights into UltraRAM where `layers` leaves it the choice
    # Layers whose store is asked for in UltraRAM. `layers` has them in block RAM, and they move once all is folded.
    in_ultra_ram: frozenset[str] = frozenset()


NO_OVERRIDES = Overrides()


def folding_file(design: Design) -> dict[str, Any]:
    """The content of the file that gives exactly this design."""
    layers = {}
    for instance in design.instances:
        kind = instance.name.rpartition("_")[0]
        if kind in KINDS:  # a link has no entry
            layers[instance.name] = dict(instance.unit.folding)
            if kind == "matvec" and design.writable:
                layers[instance.name][WRITABLE] = True
    ports = {}
    for side, own in (("input", design.inputs), ("output", design.outputs)):
        for number, port in enumerate(own):
            ports[f"{side}_{number}"] = {"lanes": port.stream.lanes}
    return {"format": FORMAT, "layers": layers, "ports": ports}


def folding_of_report(report: Report) -> dict[str, Any]:
    """The same, from a build's report. Its folding.json is there to be edited."""
    layers = {unit["name"]: unit["folding"] for unit in report["layers"] if unit["name"].rpartition("_")[0] in KINDS}
    sides = {"input": report["streams"]["inputs"], "output": report["streams"]["outputs"]}
    ports = {
        f"{side}_{number}": {"lanes": stream["elements_per_beat"]}
        for side, streams in sides.items()
        for number, stream in enumerate(streams)
    }
    return {"format": FORMAT, "layers": layers, "ports": ports}


class FoldingSource(NamedTuple):
    """A folding file, read but not yet checked. It is looked into several times, and a pipe can be read only once."""

    name: str
    text: str
    content: object

    @staticmethod
    def of(source: AnyFolding) -> FoldingSource:
        if isinstance(source, FoldingSource):
            return source
        if isinstance(source, Mapping):
            return FoldingSource("the folding", "", source)
        text = read_text(source)
        return FoldingSource(str(source), text, parse_json(text, str(source)))


AnyFolding = str | os.PathLike[str] | Mapping[str, Any] | FoldingSource


def asks_for_writable(source: AnyFolding) -> bool:
    """Whether any matrix of a folding file does. Whatever else is wrong with the file is left to `read_folding`."""

    def items(table: object) -> list[tuple[str, Any]]:
        return [(str(key).strip().lower(), value) for key, value in table.items()] if isinstance(table, Mapping) else []

    content = FoldingSource.of(source).content
    if isinstance(content, Mapping) and _is_finns([key for key, _ in items(content)]):
        return finn_folding.asks_for_writable(content)
    entries = [entry for section, layers in items(content) if section == "layers" for _, entry in items(layers)]
    return any(key == WRITABLE and _truth(value) for entry in entries for key, value in items(entry))


def _is_finns(top_keys: Collection[str]) -> bool:
    return not any(section in top_keys for section in _SECTIONS) and any(map(finn_folding.is_finn_name, top_keys))


def _truth(value: object) -> bool | None:
    return {"true": True, "1": True, "false": False, "0": False}.get(str(value).strip().lower())


def read_folding(source: AnyFolding | None, network: Network, device: Device) -> Overrides:
    """From a file or its content, in our format or FINN's. What cannot be built is refused here."""
    if source is None:
        return NO_OVERRIDES
    name, text, content = FoldingSource.of(source)
    return _Reader(network, device, name, text).read(content)


def _overrides(layers: Mapping[str, dict[str, int | str]], **others: Any) -> Overrides:
    in_ultra_ram = frozenset(name for name, keys in layers.items() if keys.get("memory") == "ultra")
    return Overrides({name: _as_folded(keys) for name, keys in layers.items()}, in_ultra_ram=in_ultra_ram, **others)


def _as_folded(keys: dict[str, int | str]) -> dict[str, int | str]:
    return keys | {"memory": "block"} if keys.get("memory") == "ultra" else keys


@dataclass(frozen=True)
class _Reader:
    """A `place` is the keys that lead to something in the file. A refusal looks them up, to give its line."""

    network: Network
    device: Device
    source: str
    text: str

    @cached_property
    def _layers(self) -> dict[str, Layer]:
        return {layer.name: layer for layer in self.network.layers}

    def read(self, content: object) -> Overrides:
        top = self._table(content, "a folding file")
        if _is_finns(top):
            assert isinstance(content, Mapping)
            return self._from_finn(content)
        self._check_format(top.get("format", FORMAT))
        for key in top:
            if key in self._layers:
                self._refuse(f'{key} belongs under "layers", as in {{"layers": {{"{key}": {{"pe": 1}}}}}}', key)
        self._check_known(top, _SECTIONS, "a folding file has no key")
        layers = self._table(top.get("layers", {}), "layers", "layers")
        self._check_known(layers, self._layers, "the network has no layer", "layers")
        ports = self._table(top.get("ports", {}), "ports", "ports")
        self._check_known(ports, port_tensors(self.network), "the core has no port", "ports")

        fixed = {name: self._layer(name, self._table(keys, name, name), name) for name, keys in layers.items()}
        lanes = {name: self._port(name, keys) for name, keys in ports.items()}
        return _overrides(fixed, ports={name: count for name, count in lanes.items() if count is not None})

    def _from_finn(self, content: Mapping[str, Any]) -> Overrides:
        entries, warnings = finn_folding.translate(
            content, self.network, folding_keys, self._refuse, self.device.has_ultra_ram
        )
        layers = {}
        for name, (finn_name, keys) in entries.items():
            try:
                layers[name] = self._layer(name, keys, finn_name)
            except InputError:
                if keys.get("weights") != STREAM:
                    raise
                # FINN reads such weights again for each pixel, and so can fold in ways that a streamed unit cannot.
                self._layer(name, {key: keys[key] for key in keys if key != "weights"}, finn_name)
                layers[name] = self._layer(name, {"weights": STREAM}, finn_name)
                warnings.append(f"{finn_name} cannot be streamed as it is folded, so its folding is chosen anew")
        for name, (finn_name, _) in entries.items():
            if abreast(self._layers[name], self.device).is_asked_for(layers[name]):  # to FINN, that means nothing
                self._refuse(f"{finn_name} ({name}) has a PE or SIMD beyond its channels; make it smaller", finn_name)
        return _overrides(layers, warnings=tuple(f"{self.source}: {warning}" for warning in warnings))

    def _check_format(self, version: object) -> None:
        if isinstance(version, bool) or version not in (FORMAT, str(FORMAT)):
            is_later = isinstance(version, int) and version > FORMAT
            advice = "upgrade xnorflow" if is_later else f"write {FORMAT}"
            self._refuse(f"format {version!r:.40} is not one that this xnorflow reads; {advice}", "format")

    def _layer(self, name: str, keys: Mapping[str, Any], entry: str) -> dict[str, int | str]:
        """`entry` is what the file calls the layer, which in one of FINN's is not its name."""
        layer = self._layers[name]
        title = name if entry == name else f"{entry} ({name})"
        own_keys = (*folding_keys(layer), WRITABLE) if isinstance(layer, MatVec) else folding_keys(layer)
        self._check_known(keys, own_keys, f"{title} has no key", entry)
        if _truth(keys.get(WRITABLE, False)) is None:
            self._refuse(f"{WRITABLE} of {title} must be true or false, not {keys[WRITABLE]!r:.40}", entry, WRITABLE)
        keys = {key: value for key, value in keys.items() if key != WRITABLE}

        # The layer's own units show which keys take numbers, and where "auto" is a value in its own right.
        usual = [item for unit in units_for(layer, NO_LIMIT, self.device) for item in unit.folding.items()]
        kinds = {key: type(value) for key, value in usual}
        fixed = {}
        for key, written in keys.items():
            value = self._value(written, kinds.get(key), title, entry, key)
            if value != "auto" or (key, value) in usual:
                fixed[key] = value
        if "ultra" in (fixed.get("weights"), fixed.get("memory")) and not self.device.has_ultra_ram:
            cause = f"{title} asks for UltraRAM, which needs a board that has some"
            self._refuse(f"{cause}; use 'block' or 'lut'", entry)

        if fixed.get("memory") == "ultra" and layer.kind not in WITH_LARGE_STORES:
            self._refuse(f"{title} holds too little for UltraRAM; use 'block' or 'lut'", entry, "memory")

        folded = _as_folded(fixed)
        if folded.get("weights") == STREAM:
            layer = replacement(self.network, layer, {}).streamed
        try:
            units = units_for(layer, NO_LIMIT, self.device, folded)
        except InputError as error:
            names_the_entry = entry == name and name in str(error)
            self._refuse(str(error) if names_the_entry else f"{entry}: {error}", entry)
        if not units or any(units[0].folding.get(key, value) != value for key, value in folded.items()):
            self._refuse(f"{title} cannot be built with {fixed}; leave a key out, and it is chosen for you", entry)
        return fixed

    def _port(self, name: str, content: object) -> int | None:
        """Its lanes, or None if they are left to the optimiser."""
        keys = self._table(content, name, name)
        self._check_known(keys, ["lanes"], f"{name} has no key", name)
        lanes = self._value(keys.get("lanes", "auto"), int, name, name, "lanes")
        if isinstance(lanes, str):
            return None
        size = port_tensors(self.network)[name].size
        is_output = name.startswith("output")
        if lanes > size or (is_output and size % lanes):
            rule = "divide" if is_output else "be at most"
            self._refuse(f"the lanes of {name} must {rule} its {size:,} elements, and are {lanes:,}", name, "lanes")
        return lanes

    def _value(self, value: object, kind: type | None, title: str, *place: str) -> int | str:
        """A count may be written as 4, 4.0 or "4", and a word in any case. `kind` is None if either could be right."""
        key = place[-1]
        if isinstance(value, str):
            value = value.strip().lower()
            if value.isascii() and value.isdigit() and len(value) <= _MOST_DIGITS:
                value = int(value)
            elif value == "auto" or kind is not int:
                return value
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if kind is str:
            self._refuse(f"{key} of {title} must be a word in quotes, not {value!r:.40}", *place)
        if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= _LARGEST:
            wanted = f"a whole number from 1 to {_LARGEST:,}"
            self._refuse(f"{key} of {title} must be {wanted}, not {value!r:.40}", *place)
        return int(value)

    def _table(self, content: object, what: str, *place: str) -> dict[str, Any]:
        if not isinstance(content, Mapping):
            self._refuse(f"{what} must be keys and values in {{braces}}, not {content!r:.40}", *place)
        return lower_keys(content, locate(self.text, self.source, *place))

    def _check_known(self, given: Iterable[str], known: Collection[str], complaint: str, *place: str) -> None:
        for key in given:
            if key not in known:
                advice = f"; the nearest is {nearest(key, list(known))}" if known else ""
                listed = f" (there are {', '.join(known)})" if 1 < len(known) <= _MOST_LISTED else ""
                self._refuse(f"{complaint} {key!r:.80}{advice}{listed}", *place, key)

    def _refuse(self, cause: str, *place: str) -> NoReturn:
        raise InputError(f"{locate(self.text, self.source, *place)}: {cause}") from None
