"""Small sums on whole numbers that all hardware needs."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

Whole = TypeVar("Whole", int, np.ndarray)
Count = Any  # a number or, to work out many cases at once, an array with one for each


def ceil_div(amount: Whole, part: Whole | int) -> Whole:
    return -(-amount // part)


def address_bits(count: Count) -> Count:
    """The bits that tell `count` things apart: 0 for one thing, 3 for five to eight."""
    if isinstance(count, np.ndarray):
        _, bit_length = np.frexp(count - 1)
        return bit_length.astype(np.int64)
    return (count - 1).bit_length()


def port_bits(count: int) -> int:
    """The same for a port or a register, which cannot be empty."""
    return max(1, address_bits(count))


def all_ones(bits: int) -> int:
    """The largest unsigned number of that many bits."""
    return (1 << bits) - 1


def is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


@lru_cache(maxsize=1024)
def divisors(number: int) -> list[int]:
    small = [divisor for divisor in range(1, math.isqrt(number) + 1) if number % divisor == 0]
    large = [number // divisor for divisor in small]
    return sorted({*small, *large})


def where(condition: Count, if_true: Count, if_false: Count) -> Count:
    """NumPy's, except that plain numbers stay plain."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def larger(first: Count, second: Count) -> Count:
    return where(first > second, first, second)


def for_each(function: Callable[..., Any], *arguments: np.ndarray) -> np.ndarray:
    """A function of plain numbers, for each case in some arrays. It is called once for all cases that are the same.

    If it gives a tuple, such as a cost, the result has a row for each of its fields.
    """
    cases = np.ravel_multi_index(arguments, [int(values.max()) + 1 for values in arguments])
    _, firsts, which = np.unique(cases, return_index=True, return_inverse=True)
    results = list(map(function, *(values[firsts].tolist() for values in arguments)))
    if isinstance(results[0], tuple):
        results = list(map(tuple, results))  # NumPy reads plain tuples several times as fast as named ones
    return np.array(results)[which].T
