"""An Accelerator's clock, timeout and chunk: what its user asks for, checked, or else what suits the build."""

from __future__ import annotations

import math
from typing import Any, Iterable

import numpy as np

from .host import Host
from .layout import Layout
from .manifest import Manifest

CHUNK_ELEMENTS = 1 << 20  # going in and coming out, in one run of the shell
_CHUNK_MACS = 1 << 23  # of the host's: some tens of milliseconds on a board, beside which starting a run is nothing
CHUNK_CYCLES = 1 << 30  # within the shell's counter
_TIMEOUT_SECONDS = 1  # and on top of that:
_TIMEOUT_PAUSES = 4  # so many times the longest pause of a working core


def chosen_clock(asked: float | None, manifest: Manifest) -> float:
    timed_for = manifest.clock_mhz
    if asked is None or asked == timed_for:
        return timed_for
    if not 1 <= asked <= timed_for:
        raise ValueError(f"clock_mhz must be from 1 to {timed_for:g}, which the design was timed for")
    return asked


def chosen_timeout(asked: float | None, manifest: Manifest, clock_mhz: float) -> float:
    if asked is None:
        pause_seconds = manifest.longest_pause / (1e6 * clock_mhz)
        return _TIMEOUT_SECONDS + _TIMEOUT_PAUSES * pause_seconds
    if not asked > 0:  # NaN too
        raise ValueError(f"timeout must be a positive number of seconds, not {asked!r}")
    return asked


def chosen_chunk(asked: int | None, manifest: Manifest, host: Host, layouts: Iterable[Layout]) -> int:
    if asked is not None:
        return frame_count("chunk_frames", asked)
    frame_elements = sum(math.prod(layout.stream["shape"]) for layout in layouts)
    by_memory = CHUNK_ELEMENTS // max(frame_elements, host.largest)
    by_work = _CHUNK_MACS // max(host.macs, 1)  # only from the second chunk on does it overlap the core's
    by_cycles = CHUNK_CYCLES // manifest.cycles_per_frame
    return max(1, min(by_memory, by_work, by_cycles))


def frame_count(name: str, value: Any) -> int:
    if not isinstance(value, (int, np.integer)) or value < 1:
        raise ValueError(f"{name} must be a whole number of frames, at least 1, not {value!r}")
    return int(value)
