"""The weights that an engine loads into a core before its first frame, or streams to it."""

from __future__ import annotations

from pathlib import Path

from xnorflow.errors import InputError
from xnorflow.runtime.errors import ManifestError
from xnorflow.runtime.loader import WEIGHTS
from xnorflow.runtime.manifest import Manifest
from xnorflow.runtime.streamed import STREAMED
from xnorflow.schema import Streams, frame_bytes


def weights_of(folder: Path, streams: Streams) -> bytes:
    """The very file that the driver loads, checked as the driver checks it. Empty for a core without a loader."""
    if "loader" not in streams:
        return b""
    return _checked(folder / "deploy", WEIGHTS)


def streamed_of(folder: Path, streams: Streams) -> dict[str, bytes]:
    """By port, what it takes for each frame. This too is cut from the driver's file."""
    parts = streams.get("streamed", [])
    content = _checked(folder / "deploy", STREAMED) if parts else b""
    return {part["port"]: content[part["offset"] : part["offset"] + frame_bytes(part)] for part in parts}


def _checked(deploy: Path, name: str) -> bytes:
    try:
        return Manifest.read(deploy).content(deploy / name)
    except ManifestError as error:
        raise InputError(str(error)) from None
