"""Constants that vary with the channel, and sometimes with the pixel, as the tables that layers hold.

Pixels with the same constants form a class. Behind a zero-padded 3×3 kernel each axis has three kinds of position (the
first, the middle ones and the last), so there are nine classes, and a table has a row for each.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from xnorflow.frontend.symbolic.patchwork import Constant, Patchwork, common_starts, compact, table_of
from xnorflow.network.tensor import ONE_CLASS, Classes, labels


def per_channel(values: Constant, channels: int) -> np.ndarray | None:
    """One value for each channel, unless they vary between pixels."""
    values = compact(values)
    if values.ndim and values.size != values.shape[-1]:
        return None
    return np.broadcast_to(values.ravel(), channels)


def is_per_channel(values: Constant, channels: int) -> bool:
    return per_channel(values, channels) is not None


def pixel_rows(values: Constant, channels: int) -> np.ndarray:
    """[row, channel], with each pixel's values in at least one row: enough to find a least or a largest."""
    return table_of(values + np.zeros(channels)).reshape(-1, channels)


def run_labels(parts: Sequence[Patchwork], axis: int, starts: np.ndarray) -> tuple[int, ...]:
    """For each of these positions along an axis, a label that it shares with those at which all parts are the same."""
    slices = []
    for part in parts:
        if part.table.shape[axis] > 1:
            rows = np.moveaxis(part.table, axis, 0)[part.runs_at(axis, starts)]
            slices.append(rows + 0)  # adding zero turns -0.0 into 0.0, whose bytes differ
    return labels(b"".join(rows[at].tobytes() for rows in slices) for at in range(len(starts)))


def classes_of(constants: Iterable[Constant], shape: Sequence[int]) -> Classes:
    """The fewest classes within which all of these constants, which broadcast against `shape`, stay the same."""
    parts = [Patchwork.of(constant, len(shape)) for constant in constants if constant.ndim > 1]
    if not parts:
        return ONE_CLASS
    starts = common_starts(parts)[:-1]
    by_run = [run_labels(parts, axis, runs) for axis, runs in enumerate(starts)]
    if not any(map(any, by_run)):
        return ONE_CLASS
    axes = []
    for own, runs, size in zip(by_run, starts, shape):
        by_position = np.repeat(own, np.diff(runs, append=size))
        axes.append(tuple(by_position.tolist()))
    return Classes(tuple(axes))


def examples(classes: Classes) -> list[np.ndarray]:
    """For each axis, the first position of each class."""
    return [np.unique(axis, return_index=True)[1] for axis in classes.axes]


def commonest(classes: Classes) -> int:
    """The class with the most pixels."""
    along_each_axis = [np.bincount(axis).argmax() for axis in classes.axes]
    return int(np.ravel_multi_index(tuple(along_each_axis), classes.counts)) if classes.axes else 0


def tabulate(values: Constant, classes: Classes, shape: Sequence[int]) -> np.ndarray:
    """A constant that broadcasts against `shape`, as [class, channel]."""
    pixels = examples(classes) or [np.zeros(1, int)] * (len(shape) - 1)
    positions = [*pixels, np.arange(shape[-1])]
    sampled = Patchwork.of(values, len(shape)).sampled(positions)
    return np.broadcast_to(sampled, [len(axis) for axis in positions]).reshape(-1, shape[-1]).copy()


def spread(table: np.ndarray, classes: Classes) -> Constant:
    """From [class, channel] to a constant that broadcasts against the map."""
    if not classes.axes:
        return compact(table[0])
    axes = [np.array(axis) for axis in classes.axes]
    starts = [np.flatnonzero(np.diff(axis, prepend=-1)) for axis in axes]
    by_run = Classes(tuple(tuple(axis[runs].tolist()) for axis, runs in zip(axes, starts)))
    return spread_over_runs(table, by_run, starts, [len(axis) for axis in axes])


def spread_over_runs(
    table: np.ndarray, by_run: Classes, starts: Sequence[np.ndarray], sizes: Sequence[int]
) -> Constant:
    """The same, where `by_run` gives a class to each run of positions, and not to each position."""
    channels = table.shape[-1]
    return compact(Patchwork(table[by_run.of_pixels()], (*starts, np.arange(channels)), (*sizes, channels)))


def merged(classes: Classes, *tables: np.ndarray) -> tuple[Classes, list[np.ndarray]]:
    """Joins the classes that these tables, whose first axis is the class, do not tell apart."""
    if not classes.axes:
        return classes, list(tables)
    # The classes are taken as the pixels of a small map, whose own classes are the groups to join.
    shape = (*classes.counts, 1)
    groups = classes_of([table.reshape(*classes.counts, -1) for table in tables], shape)
    kept = tabulate(np.arange(classes.count).reshape(shape), groups, shape).ravel()
    axes = tuple(tuple(map(group.__getitem__, axis)) for group, axis in zip(groups.axes, classes.axes))
    return Classes(axes), [table[kept] for table in tables]
