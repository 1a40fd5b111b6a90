"""Holds the streamed weights in the board's memory, where the shell reads them for every frame."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from .errors import MemoryShortage
from .layout import BURST_WORDS
from .manifest import Manifest
from .zynq import Zynq, free_memory

STREAMED = "streamed.bin"  # in the deploy folder


class StreamedWeights:
    def __init__(self, manifest: Manifest, folder: Path) -> None:
        """Refuses a file that is damaged, or another build's."""
        self._content = np.frombuffer(manifest.content(folder / STREAMED), np.uint8)
        self._burst_bytes = BURST_WORDS * manifest.board["port_bits"] // 8
        self._buffer: Any = None
        self.frame_bytes = sum(part["beats_per_frame"] * part["bits"] // 8 for part in manifest.streams["streamed"])

    def address(self, zynq: Zynq) -> int:
        """The first call puts them there."""
        if self._buffer is None:
            size = len(self._content)
            try:
                buffer = zynq.allocate(size, alignment=self._burst_bytes)
            except MemoryShortage:
                raise MemoryShortage(
                    f"The streamed weights need {size:,} bytes of contiguous memory, and {free_memory()}. "
                    "Close other notebooks that hold buffers, or give the kernel a larger cma=."
                ) from None
            np.asarray(buffer)[:size] = self._content
            buffer.flush()
            self._buffer = buffer
        return int(self._buffer.device_address)

    def free(self) -> None:
        """The shell only reads them, so this is safe even if it could not be stopped."""
        if self._buffer is not None:
            self._buffer.freebuffer()
            self._buffer = None
