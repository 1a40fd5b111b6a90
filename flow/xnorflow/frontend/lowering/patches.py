"""What a sliding window sees of a map's constants, worked out once for each class of position.

A window of 3 taps over the padded row  p a a a a p  sees  p a a,  a a a  twice, and  a a p: three classes, however long
the row is. The classes of a map are the combinations of those of its axes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xnorflow.frontend.limits import check_tensor_size
from xnorflow.frontend.lowering.tables import examples, run_labels, spread_over_runs
from xnorflow.frontend.symbolic.patchwork import Constant, Patchwork, compact
from xnorflow.frontend.translating.operators.geometry import Geometry
from xnorflow.network.tensor import Classes, labels


class Patches(NamedTuple):
    seen: np.ndarray  # [class, tap, channel]: the constants under the window; zero where a tap meets no pixel
    by_run: Classes  # the class of each run of the window's positions
    starts: Sequence[np.ndarray]  # for each axis, the first position of each run
    sizes: Sequence[int]  # for each axis, the number of positions

    def spread(self, table: np.ndarray) -> Constant:
        """From [class, channel] to a constant that broadcasts against the window's result."""
        return spread_over_runs(table, self.by_run, self.starts, self.sizes)


def patches(constant: Constant, shape: Sequence[int], window: Geometry) -> Patches:
    """For a constant that broadcasts against a padded map of this shape."""
    source = Patchwork.of(constant, len(shape))
    starts = []
    reads = []
    for axis, size in enumerate(window.sizes):
        stride = window.stride[axis]
        taps = np.arange(window.kernel[axis]) * window.dilation[axis]
        # What a window sees can change only at a position where one of its taps has just entered a new run.
        entering = -((taps - source.starts[axis][:, None]) // stride)
        runs = np.unique(entering.clip(0, size - 1))
        starts.append(runs)
        reads.append(runs[:, None] * stride + taps)
    return _patches(source, shape[-1], reads, starts, window.sizes)


def window_sums(constant: Constant, shape: Sequence[int], window: Geometry) -> Constant:
    """The sum of a constant over each window. One that covers the whole map is not listed tap by tap."""
    covers_the_map = window.kernel == tuple(shape[:-1])
    if not covers_the_map:
        found = patches(constant, shape, window)
        return found.spread(found.seen.sum(axis=1))
    source = Patchwork.of(constant, len(shape))
    total = source.sampled([*source.starts[:-1], np.arange(shape[-1])])
    for starts, size in zip(source.starts[:-1], shape):
        lengths = np.diff(starts, append=size)
        total = np.tensordot(lengths, total, axes=1)
    return compact(total.reshape((1,) * len(window.kernel) + (-1,)))


def transposed_patches(constant: Constant, shape: Sequence[int], window: Geometry) -> Patches:
    """For a transposed convolution, in which neighbouring positions get different taps: each is its own run."""
    starts = [np.arange(size) for size in window.sizes]
    return _patches(Patchwork.of(constant, len(shape)), shape[-1], window.receives(shape[:-1]), starts, window.sizes)


def _patches(
    source: Patchwork, channels: int, reads: Sequence[np.ndarray], starts: Sequence[np.ndarray], sizes: Sequence[int]
) -> Patches:
    """`reads` has for each axis the position in the map of each [run, tap], or -1."""
    runs_read = []
    axes = []
    for axis, positions in enumerate(reads):
        runs = source.runs_at(axis, positions)
        kinds = np.array(run_labels([source], axis, source.starts[axis]))
        kinds_read = np.where(positions < 0, -1, kinds[runs])
        runs_read.append(runs)
        axes.append(labels(row.tobytes() for row in kinds_read))
    classes = Classes(tuple(axes))
    check_tensor_size([classes.count, *(runs.shape[1] for runs in runs_read), channels], "its table of corrections")

    # One index for each axis, shaped so that together they give [*classes of each axis, *taps of each axis].
    rank = len(reads)
    indices = []
    inside = np.ones((), bool)
    for axis, (runs, rows) in enumerate(zip(runs_read, examples(classes))):
        shape = [1] * (2 * rank)
        shape[axis] = len(rows)
        shape[rank + axis] = runs.shape[1]
        indices.append(runs[rows].reshape(shape))
        inside = inside & (indices[-1] >= 0)
    table = source.sampled([*source.starts[:-1], np.arange(channels)])
    table = np.broadcast_to(table, (*table.shape[:-1], channels))
    seen = np.where(inside[..., None], table[tuple(indices)], 0)
    return Patches(seen.reshape(classes.count, -1, channels), classes, starts, sizes)
