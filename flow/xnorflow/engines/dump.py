"""Writes every layer's tensor of a run into a folder, each under the name of its ONNX node."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from xnorflow.engines import hls, rtl
from xnorflow.engines.layer_wires import layer_wires
from xnorflow.engines.taps import Tap
from xnorflow.errors import InputError, VerificationError
from xnorflow.hardware.stream import Stream
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.tensor import Tensor
from xnorflow.schema import Report
from xnorflow.system.files import json_text, replacing, write_file

FORMAT = 1
INDEX = "tensors.json"

# All is held in memory. A simulator prints its values as text, which takes much more of that.
_MOST_VALUES = {"python": 1 << 30, "hls": 1 << 25, "rtl": 1 << 25}
_LONGEST_NODE = 150  # characters of a file's name


class Dump:
    """Making one refuses what would fail after a long run."""

    def __init__(self, folder: Path, network: Network, report: Report, engine: str, frames: int) -> None:
        if engine not in _MOST_VALUES:
            raise InputError(f"the {engine} engine shows no layers, so --dump needs the engine python, hls or rtl")
        self._folder = folder
        self._network = network
        self._report = report
        self._engine = engine
        self._frames = frames
        self._tensors = [(tensor, "") for tensor in network.inputs]
        self._wires = {} if engine == "python" else layer_wires(report)
        self._layers = [layer for layer in network.layers if engine == "python" or layer.name in self._wires]
        self._tensors += [(layer.output, layer.origin) for layer in self._layers]
        self._taps = [] if engine == "python" else [self._tap(layer) for layer in self._layers]
        self._check_size()
        self._earlier_files()

    def write(self, build: Path, inputs: Sequence[np.ndarray]) -> None:
        """Runs the core's `inputs` through the build, listening to each layer."""
        values = self._network.trace(inputs) if self._engine == "python" else self._listen(build, inputs)
        entries = [
            {
                "file": _file_name(tensor, node),
                "layer": tensor.name,
                "node": node,
                "datatype": tensor.datatype.name,
                "shape": list(tensor.shape),
            }
            for tensor, node in self._tensors
        ]
        for path in self._earlier_files():
            path.unlink(missing_ok=True)
        # The index comes first, so that what an interrupted run leaves is still known to be ours.
        write_file(self._folder / INDEX, json_text({"format": FORMAT, "engine": self._engine, "tensors": entries}))
        for tensor, node in self._tensors:
            frames = values[tensor.name].reshape(-1, *tensor.shape)
            holder = np.min_scalar_type(-max(-tensor.datatype.low, tensor.datatype.high + 1))
            with replacing(self._folder / _file_name(tensor, node)) as partial, partial.open("wb") as file:
                np.save(file, frames.astype(holder))

    def _check_size(self) -> None:
        frame_values = sum(tensor.size for tensor, _ in self._tensors)
        most_frames = _MOST_VALUES[self._engine] // frame_values
        if self._frames <= most_frames:
            return
        advice = [f"give at most {most_frames:,} frames"] if most_frames else []
        if frame_values <= _MOST_VALUES["python"] and self._engine != "python":
            advice.append("use the engine python")
        raise InputError(
            f"a dump from the {self._engine} engine holds at most {_MOST_VALUES[self._engine]:,} values, and the "
            f"layers make {frame_values:,} of each frame; {', or '.join(advice) or 'leave out --dump'}"
        )

    def _earlier_files(self) -> list[Path]:
        """Those of the dump that is in the folder now. Refuses a folder in which this one would harm any other."""
        if not self._folder.exists():
            existing = next(path for path in self._folder.absolute().parents if path.exists())
            if not existing.is_dir():
                raise InputError(f"cannot dump into {self._folder}: {existing} is not a folder")
            return []
        if not self._folder.is_dir():
            raise InputError(f"cannot dump into {self._folder}: it is not a folder")
        present = {path.name for path in self._folder.iterdir()}
        earlier = _listed(self._folder / INDEX) & present
        in_the_way = (present - earlier) & {INDEX, *(_file_name(tensor, node) for tensor, node in self._tensors)}
        if in_the_way:
            raise InputError(
                f"{self._folder / min(in_the_way)} is not of an earlier dump and stands in the way of this one; "
                "move it, or give --dump another folder"
            )
        return [self._folder / name for name in sorted(earlier - {INDEX})]

    def _tap(self, layer: Layer) -> Tap:
        name = self._wires[layer.name].name
        wire = self._report["wires"][name]
        size = layer.output.size
        length = size if wire["lanes"] * wire["beats"] == size else wire.get("length")
        if length is None:
            raise InputError(
                f"this build is too old to say how {layer.name}'s values lie on its wire; "
                "build it again, or use the engine python"
            )
        return Tap(name, Stream(layer.output.datatype, size // length, length, wire["lanes"]), frame=None)

    def _listen(self, build: Path, inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        # A run ends with its last result, when an early layer may still be at rows that no later one reads.
        # One more frame brings those out.
        longer = [np.concatenate([frames, frames[-1:]]) for frames in inputs]
        listen = hls.listen if self._engine == "hls" else rtl.listen
        heard = listen(build, self._report["streams"], longer, self._taps)

        values = {tensor.name: frames for tensor, frames in zip(self._network.inputs, inputs)}
        for layer, tap in zip(self._layers, self._taps):
            count = self._frames * layer.output.size
            if len(heard[tap.wire]) < count:
                raise VerificationError(f"{layer.name} gives {len(heard[tap.wire]):,} values in place of {count:,}")
            values[layer.name] = self._wires[layer.name].in_order(layer, heard[tap.wire][:count])
        return values


def _file_name(tensor: Tensor, node: str) -> str:
    """`/conv1/Conv` gives conv1_Conv.matvec_0.npy. The layer's name tells apart the layers that share a node."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", node).strip("_.-")[-_LONGEST_NODE:].lstrip("_.-")
    return f"{plain}.{tensor.name}.npy" if plain else f"{tensor.name}.npy"


def _listed(index: Path) -> set[str]:
    """The names of a dump's files, with its index. There are none if that is missing, or is something else."""
    try:
        content = json.loads(index.read_bytes())
        names = {entry["file"] for entry in content["tensors"]}
        return {INDEX, *names} if content["format"] == FORMAT and "engine" in content else set()
    except (OSError, ValueError, TypeError, LookupError):
        return set()
