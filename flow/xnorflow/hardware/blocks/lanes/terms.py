"""Cuts a product into terms that one adder each can take: a digit of the factor, times some bits of the input.

linear.py explains the digits, and adds the terms up.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.lanes.table import Table
from xnorflow.hardware.integers import all_ones, ceil_div
from xnorflow.network.datatype import DataType
from xnorflow.target.families import Dsp

LUT_DIGIT = 2  # bits
_DSP_LEAD = 2  # cycles by which its operands come before the total
_FEW_DIGITS = 2  # a product with no more is not worth a DSP
_SAFE_IN_INT64 = 62  # bits; wider numbers are kept as Python's own

Source = int | Table  # the number of an input, or constants


class Span(NamedTuple):
    """Every integer from `low` to `high`."""

    low: int
    high: int

    @staticmethod
    def of(values: np.ndarray) -> Span:
        return Span(int(values.min()), int(values.max()))

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def signed_bits(self) -> int:
        return 1 + max(self.high, -self.low - 1, 0).bit_length()

    @property
    def bits(self) -> int:
        return self.signed_bits if self.signed else max(1, self.high.bit_length())

    def plus_product(self, a: Span, b: Span, shift: int = 0) -> Span:
        corners = [(x * y) << shift for x in a for y in b]
        return Span(self.low + min(corners), self.high + max(corners))


class Term(NamedTuple):
    """Some bits of a source, from `low` up, times a digit of each channel, shifted."""

    shift: int
    source: Source
    low: int
    span: Span  # of those bits
    digits: Table

    @property
    def in_dsp(self) -> bool:
        return self.digits.bits > LUT_DIGIT

    @property
    def lead(self) -> int:
        """The cycles by which its operands come before the total that it is added to."""
        return _DSP_LEAD if self.in_dsp else 0

    @property
    def top_column(self) -> int:
        return self.shift + self.span.bits + self.digits.bits


def code_span(datatype: DataType) -> Span:
    return Span(0, 1) if datatype.bipolar else Span(datatype.low, datatype.high)


def product_terms(source: int, datatype: DataType, factors: np.ndarray, dsp: Dsp | None) -> list[Term]:
    """One input times its factors: in LUTs, or in DSPs if those may be used and are worth it."""
    span = code_span(datatype)
    in_luts = _terms(source, span, factors, digit_bits=LUT_DIGIT, limb_bits=datatype.bits + 1)
    if dsp is None or len(in_luts) <= _FEW_DIGITS:
        return in_luts
    either_way_round = (
        _terms(source, span, factors, digit_bits=dsp.wide, limb_bits=dsp.narrow),
        _terms(source, span, factors, digit_bits=dsp.narrow, limb_bits=dsp.wide),
    )
    return min(either_way_round, key=lambda terms: (sum(term.in_dsp for term in terms), len(terms)))


def _terms(source: int, span: Span, factors: np.ndarray, digit_bits: int, limb_bits: int) -> list[Term]:
    """Each digit of the factors, times each limb of the input."""
    return [
        Term(shift + low, source, low, limb, digits)
        for shift, digits in _digits(factors, digit_bits)
        for low, limb in limbs(span, limb_bits)
    ]


def limbs(span: Span, signed_bits: int) -> list[tuple[int, Span]]:
    """An input that is too wide for a signed port is cut into unsigned limbs, and a top one that has its sign.

    Gives the lowest bit and the span of each.
    """
    unsigned_bits = signed_bits - 1
    lower_limbs = max(0, ceil_div(span.signed_bits - signed_bits, unsigned_bits))
    top = lower_limbs * unsigned_bits
    lower = [(low, Span(0, all_ones(unsigned_bits))) for low in range(0, top, unsigned_bits)]
    return [*lower, (top, Span(span.low >> top, span.high >> top))]


def _digits(factors: np.ndarray, digit_bits: int) -> Iterator[tuple[int, Table]]:
    """The shift of each signed digit, the lowest first, and its value in each channel."""
    if Span.of(factors).bits < _SAFE_IN_INT64:
        factors = factors.astype(np.int64)
    shift = 0
    while set_in_any := int(np.bitwise_or.reduce(factors, axis=None)):
        zeros = (set_in_any & -set_in_any).bit_length() - 1  # that all channels have at the bottom
        factors = factors >> zeros
        shift += zeros
        short_rest = Span.of(factors).signed_bits <= _FEW_DIGITS * LUT_DIGIT
        bits = LUT_DIGIT if short_rest else digit_bits
        half = 1 << (bits - 1)
        digits = (factors + half) % (2 * half) - half
        yield shift, Table(np.atleast_2d(digits.astype(np.int64))[..., None], bits)
        factors = factors - digits
