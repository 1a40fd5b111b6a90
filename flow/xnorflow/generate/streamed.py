"""The file of streamed weights."""

from __future__ import annotations

from xnorflow.design.graph import Design
from xnorflow.schema import streamed_bytes


def streamed_parts(design: Design) -> dict[str, bytes]:
    """By port: what it takes for one frame."""
    streams = design.streams().get("streamed", [])
    return {stream["port"]: x.unit.streamed_weights() for stream, x in zip(streams, design.streaming, strict=True)}


def streamed_file(design: Design) -> bytes:
    """Each part at its offset, with zeros between. Empty if no weights are streamed."""
    streams = design.streams()
    content = bytearray(streamed_bytes(streams))
    for stream, part in zip(streams.get("streamed", []), streamed_parts(design).values()):
        content[stream["offset"] : stream["offset"] + len(part)] = part
    return bytes(content)
