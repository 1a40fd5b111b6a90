"""Fills the core's loaded tables, in one run of the shell that moves no frame."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np

from .buffers import Buffers
from .errors import DriverError, MemoryShortage
from .layout import Layout
from .manifest import Manifest
from .shell import Transfer
from .zynq import Zynq, free_memory

WEIGHTS = "weights.bin"  # in the deploy folder


class Loader:
    """The shell has the loader's input after those of the frames, and its output after theirs."""

    def __init__(self, manifest: Manifest, folder: Path) -> None:
        """Refuses a weights file that is damaged, or another build's."""
        self.loaded = False  # as far as this driver knows
        self._words = np.frombuffer(manifest.content(folder / WEIGHTS), "<u4")
        streams = manifest.streams
        # What tells these weights from another model's in the same hardware. It is never 0.
        self.mark = int(self._words[-1]) | 1 if streams.get("writable") else None
        port_bits = manifest.board["port_bits"]
        self._weights = Layout(streams["loader"]["input"], port_bits)
        self._receipt = Layout(streams["loader"]["output"], port_bits)
        self._frame_inputs = [_idle(stream["port"]) for stream in streams["inputs"]]
        self._frame_outputs = [_idle(stream["port"]) for stream in streams["outputs"]]

    def filled_buffers(self, zynq: Zynq) -> Buffers:
        """The memory for a load, ready for the shell."""
        try:
            buffers = Buffers(zynq, [self._weights], [self._receipt], capacity=1)
        except MemoryShortage:
            raise MemoryShortage(
                f"The weights need {self._weights.buffer_bytes(1):,} bytes of contiguous memory while they are loaded, "
                f"and {free_memory()}. Close other notebooks that hold buffers, or give the kernel a larger cma=."
            ) from None
        try:
            buffers.store([self._words[None]])
            buffers.flush()
        except BaseException:  # Ctrl-C, most likely; the next load needs this memory
            buffers.free()
            raise
        return buffers

    def loading(self, buffers: Buffers) -> list[Transfer]:
        """Every stream's part in a load."""
        weights, receipt = buffers.transfers()
        return [*self._frame_inputs, weights, *self._frame_outputs, receipt]

    def beside(self, frames: Sequence[Transfer]) -> list[Transfer]:
        """Every stream's part in a run of frames."""
        inputs = len(self._frame_inputs)
        return [*frames[:inputs], _idle(self._weights.port), *frames[inputs:], _idle(self._receipt.port)]

    def check_receipt(self, buffers: Buffers) -> None:
        """After a load. The core has summed the words that passed its tables, and the file ends with their sum."""
        buffers.invalidate()
        found = int(buffers.load()[0].item())
        wanted = int(self._words[-1])
        if found != wanted:
            raise DriverError(
                f"The weights were damaged on their way into the FPGA: their checksum there is {found:#010x}, not "
                f"{wanted:#010x}. The next call loads them again. If that fails too, check that the design met its "
                "timing."
            )
        self.loaded = True


def _idle(port: str) -> Transfer:
    return Transfer(port, address=0, beats=0, bursts=0)
