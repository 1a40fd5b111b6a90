"""Picks one cost from each of several lists, so that their sum is cheapest and no resource runs out.

The lists are taken in turn, and every sum so far is extended by every cost of the next. To keep the sums few, they are
sorted into bins by their block RAM and DSPs, and only the one with the fewest slices stays in each. So what stays is
the trade between the resources: 900 slices with no block RAM, say, 500 with one, and 450 with two. The
cheapest of them is then mended, one list at a time, since the bins are coarse.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

Price = Callable[[np.ndarray], np.ndarray]  # of sums of costs, one to a row

_MOST_BINS = 400
_BLOCKS = slice(2, 5)  # the columns of a cost for block RAM, URAM and DSPs; the others are parts of slices
_LEAST_SAVING = 1e-9  # above the rounding of the sums
_BIN_NUMBERING = [1, 1 << 16, 1 << 32]  # makes one number of a bin's three


def cheapest_within(options: Sequence[np.ndarray], room: np.ndarray, price: Price) -> list[int] | None:
    """A row of each table of costs, so that their sum stays within `room`; None if no such rows are found."""
    least = np.array([costs.min(axis=0) for costs in options])
    least_still_to_come = least.sum(axis=0) - least.cumsum(axis=0)
    bin_sizes = _bin_sizes(options, least.sum(axis=0), room)
    logic_room = np.maximum(1, np.delete(room, _BLOCKS))

    sums = np.zeros((1, len(room)))
    survivors = []  # for each table, which of the extended sums stayed
    for costs, to_come in zip(options, least_still_to_come):
        sums = (sums[:, None] + costs).reshape(-1, len(room))
        kept = np.flatnonzero((sums <= room - to_come).all(axis=1))
        if not len(kept):
            return None
        fullest = (np.delete(sums[kept], _BLOCKS, axis=1) / logic_room).max(axis=1)
        kept = kept[fullest.argsort(kind="stable")]
        bins = (sums[kept, _BLOCKS] // bin_sizes) @ _BIN_NUMBERING
        _, first_of_each_bin = np.unique(bins, return_index=True)
        kept = kept[first_of_each_bin]
        survivors.append(kept)
        sums = sums[kept]

    # Follow the cheapest sum back. Its place among the extended sums tells the sum before it, and the row.
    place = int(price(sums).argmin())
    rows = []
    for costs, kept in zip(reversed(options), reversed(survivors)):
        place, row = divmod(int(kept[place]), len(costs))
        rows.append(row)
    return _mended(options, rows[::-1], room, price)


def _mended(options: Sequence[np.ndarray], rows: list[int], room: np.ndarray, price: Price) -> list[int]:
    """Makes the one change of a row that saves most, until none saves anything."""
    every = np.concatenate(options)
    lengths = [len(costs) for costs in options]
    starts = np.cumsum([0, *lengths[:-1]])
    table_of = np.repeat(np.arange(len(options)), lengths)
    chosen = starts + rows
    while True:
        picks = every[chosen]
        sums = picks.sum(axis=0) + (every - picks[table_of])
        prices = np.where((sums <= room).all(axis=1), price(sums), np.inf)
        best = prices.argmin()
        if not prices[best] < prices[chosen[0]] - _LEAST_SAVING:
            return (chosen - starts).tolist()
        chosen[table_of[best]] = best


def _bin_sizes(options: Sequence[np.ndarray], least: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The bins are shared evenly among the kinds of block in which there is any choice."""
    most = np.minimum(room, sum(costs.max(axis=0) for costs in options))
    spans = (most - least)[_BLOCKS]
    kinds = max(1, int(np.count_nonzero(spans)))
    return np.maximum(1, spans / _MOST_BINS ** (1 / kinds))
