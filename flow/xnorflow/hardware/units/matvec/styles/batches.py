"""How the wired style sorts a batch of outputs, and what each size of batch would take, without building it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from math import ceil
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.integers import Count, address_bits, ceil_div
from xnorflow.hardware.netlist.counters import Prices
from xnorflow.hardware.netlist.tree_size import TreeSize, tree_sizes
from xnorflow.hardware.units.matvec.staging import Staging
from xnorflow.target.cost import Cost

_BATCH_SIZES = (1, 2, 3, 4, 5, 6, 8, 10)  # outputs at a time
_SAMPLES = 4  # batches that are looked at to tell the cost of all
_WORTH_A_LARGER_BATCH = 0.96  # of the price; a larger batch is also a deeper one
_PAST_THE_BEST = 1.1  # of the price; from there on, larger batches only get worse
_RARE_LEVEL = 0.2  # a level that a greater share of the bits pass holds up the others too
_MOST_ROUNDS = 1 + address_bits(_BATCH_SIZES[-1])  # of sums: for a whole batch, for its halves, and so on
_POWERS_OF_THREE = 3 ** np.arange(_BATCH_SIZES[-1] + 1)


def signed_digits(weights: np.ndarray) -> np.ndarray:
    """[output, shift, input]: the fewest digits of -1, 0 and 1 that make each weight."""
    rest = weights.astype(np.int64)
    planes: list[np.ndarray] = []
    while not planes or rest.any():
        # An odd number takes the digit that leaves a multiple of four, so that the next digit is 0.
        digits = np.where(rest & 1, 2 - (rest & 3), 0)
        planes.append(digits)
        rest = (rest - digits) >> 1
    return np.stack(planes, axis=1)


class Patterns(NamedTuple):
    """The operands of a batch, sorted by the digits that its outputs give them."""

    digits: np.ndarray  # [output, pattern]
    of_operand: np.ndarray  # each operand's pattern
    signs: np.ndarray  # for each operand: 1 if it has that pattern, -1 if the opposite, and 0 if it is unused

    @staticmethod
    def of(digits: np.ndarray) -> Patterns:
        """From `digits` [output, operand]."""
        # Read as a number in base three, opposite patterns differ only in their sign.
        codes = 3 ** np.arange(len(digits)) @ digits
        _, firsts, of_operand = np.unique(np.abs(codes), return_index=True, return_inverse=True)
        signs = np.sign(codes)
        return Patterns(digits[:, firsts] * signs[firsts], of_operand, signs)

    @property
    def shared(self) -> np.ndarray:
        """For each pattern, whether several outputs use it."""
        return np.count_nonzero(self.digits, axis=0) > 1

    @property
    def halves(self) -> tuple[np.ndarray, np.ndarray]:
        half = len(self.digits) // 2
        return self.digits[:half], self.digits[half:]


class _Round(NamedTuple):
    """Totals over trees that work side by side."""

    bits: Count  # that they take
    kept_bits: Count  # that they give
    passing_bits: Count  # that wait meanwhile
    weighted_levels: Count  # each tree's, times its bits
    weighted_delay: Count


class Sums(NamedTuple):
    """The sums of some outputs, from the inputs to the ends of their trees."""

    cost: Cost  # without registers
    rounds: np.ndarray  # [round, field of a _Round]

    @staticmethod
    def none() -> Sums:
        return Sums(Cost(), np.zeros((_MOST_ROUNDS, len(_Round._fields))))

    def beside(self, other: Sums) -> Sums:
        return Sums(self.cost + other.cost, self.rounds + other.rounds)

    def times(self, count: float) -> Sums:
        return Sums(self.cost * count, self.rounds * count)

    def staging(self, inputs: Staging, input_bits: Count) -> Staging:
        """Of the results."""
        staging = inputs
        operand_bits = input_bits  # many trees read each, so they are fewer than the bits that those take
        for own in map(_Round._make, self.rounds):
            if own.bits:
                levels = ceil(own.weighted_levels / own.bits - _RARE_LEVEL)
                ratio = (own.kept_bits / own.bits) ** (1 / levels)
                for level in range(levels):
                    bits = own.bits * ratio**level + own.passing_bits if level else operand_bits
                    staging = staging.through(own.weighted_delay / own.weighted_levels, bits)
                operand_bits = own.kept_bits + own.passing_bits
        return staging


def best_batch(weights: np.ndarray, x_bits: int, prices: Prices) -> tuple[int, Sums]:
    """The number of outputs to take at a time, and all the sums then. No row of `weights` is all zeros."""
    best = 1, Sums.none()
    least = np.inf
    samples = {size: _samples(weights, size) for size in _BATCH_SIZES if size <= len(weights)}
    batches = [batch for own in samples.values() for batch, _ in own]
    sums_of_batches = iter(_sums_of_batches(batches, x_bits, prices))
    for size, own in samples.items():
        sums = reduce(Sums.beside, (next(sums_of_batches).times(count) for _, count in own))
        price = prices.device.in_luts(sums.cost)
        if price > _PAST_THE_BEST * least:
            break
        if price < _WORTH_A_LARGER_BATCH * least:
            best = size, sums
            least = price
    return best


def _samples(weights: np.ndarray, size: int) -> list[tuple[np.ndarray, float]]:
    """Batches, and how many each counts for.

    A few of the whole batches stand for all of them, in proportion to their weights that are not zero.
    """
    count = len(weights) // size
    whole = weights[: count * size].reshape(count, size, -1)
    some = whole[:: ceil_div(count, _SAMPLES)]
    stands_for = float(np.count_nonzero(whole) / np.count_nonzero(some))
    samples = [(batch, stands_for) for batch in some]
    rest = weights[count * size :]
    return [*samples, (rest, 1)] if len(rest) else samples


class _Heaps(NamedTuple):
    """The operands of many batches in one round, with an entry for each. A part is a batch, half of one, and so on.

    NumPy takes about as long for a few numbers as for thousands, so all parts are worked out together.
    """

    part: np.ndarray  # that of batch b in round r is b * 2^r, plus a number below 2^r
    outputs: np.ndarray  # of its part
    code: np.ndarray  # its digit for each of those, read as a number in base three
    bits: np.ndarray
    most: np.ndarray  # its largest value
    lowest: np.ndarray  # column

    @staticmethod
    def of(number: int, weights: np.ndarray, x_bits: int) -> _Heaps:
        """The inputs of one batch."""
        digits = signed_digits(weights)
        outputs, shift_count, inputs = digits.shape
        codes = _POWERS_OF_THREE[:outputs] @ digits.reshape(outputs, -1)
        shifts = np.repeat(np.arange(shift_count), inputs)
        part, outputs, bits = (np.full(len(codes), value) for value in (number, outputs, x_bits))
        return _Heaps(part, outputs, codes, bits, (2.0**x_bits - 1) * 2.0**shifts, shifts).by_pattern()

    @staticmethod
    def together(heaps: Iterable[_Heaps]) -> _Heaps:
        return _Heaps(*map(np.concatenate, zip(*heaps)))

    def only(self, which: np.ndarray) -> _Heaps:
        return _Heaps(*(field[which] for field in self))

    def by_pattern(self) -> _Heaps:
        """One heap for all operands of a part that have the same digits, or the opposite ones. Unused ones are gone."""
        used = self._replace(code=np.abs(self.code)).only(np.flatnonzero(self.code))
        keys = used.part * _POWERS_OF_THREE[-1] + used.code
        order = keys.argsort()
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return used.only(order[starts])._replace(
            bits=np.add.reduceat(used.bits[order], starts),
            most=np.add.reduceat(used.most[order], starts),
            lowest=np.minimum.reduceat(used.lowest[order], starts),
        )

    def halves(self) -> _Heaps:
        """The operands of the next round."""
        heaps = self.only(self.outputs > 1)
        first_outputs = heaps.outputs // 2
        power = _POWERS_OF_THREE[first_outputs]
        later_digits = (heaps.code + power // 2) // power
        first = heaps._replace(part=2 * heaps.part, outputs=first_outputs, code=heaps.code - later_digits * power)
        second = heaps._replace(part=2 * heaps.part + 1, outputs=heaps.outputs - first_outputs, code=later_digits)
        return _Heaps.together([first, second]).by_pattern()


def _sums_of_batches(batches: Sequence[np.ndarray], x_bits: int, prices: Prices) -> list[Sums]:
    """As the wired style combines each."""
    if not batches:
        return []
    cells = np.zeros((len(Cost._fields), len(batches)))
    rounds = np.zeros((_MOST_ROUNDS, len(_Round._fields), len(batches)))
    heaps = _Heaps.together(_Heaps.of(number, batch, x_bits) for number, batch in enumerate(batches))
    for depth in range(_MOST_ROUNDS):
        _, top = np.frexp(heaps.most)  # the bit length, of a float
        width = np.maximum(0, top - heaps.lowest)
        shared = ~np.isin(heaps.code, _POWERS_OF_THREE)
        summed = (heaps.bits > width) & (shared | (heaps.outputs == 1))
        if summed.any():
            own = heaps.only(summed)
            trees = _trees(own.part, own.bits, width[summed], prices)
            passing = heaps.only(~summed & np.isin(heaps.part, own.part))
            total = partial(np.bincount, own.part >> depth, minlength=len(batches))
            cells += [total(np.broadcast_to(amounts, own.bits.shape)) for amounts in trees.cost]
            rounds[depth] = _Round(
                bits=total(own.bits),
                kept_bits=total(width[summed]),
                passing_bits=np.bincount(passing.part >> depth, passing.bits, minlength=len(batches)),
                weighted_levels=total(own.bits * np.maximum(1, trees.levels)),
                weighted_delay=total(own.bits * trees.delay),
            )
        heaps = heaps._replace(bits=np.where(summed, width, heaps.bits)).halves()
    return [Sums(Cost(*cost), rounds[..., number]) for number, cost in enumerate(cells.T.tolist())]


def _trees(part: np.ndarray, bits: np.ndarray, width: np.ndarray, prices: Prices) -> TreeSize:
    """For heaps of those bits, whose sums have those widths. The heaps of a part are taken to be equally wide."""
    # A heap of h bits in each of c columns has a sum of about c + log2(h) bits. Two guesses at c come close enough.
    columns = width
    for _ in range(2):
        columns = np.maximum(1, width - np.log2(bits / columns))
    mean_columns = np.bincount(part, bits * columns)[part] / np.bincount(part, bits)[part]
    return tree_sizes(prices, mean_columns, bits)
