"""How several small products share one DSP, and how their sums are kept apart along a chain of DSPs.

**Outputs side by side.** The weights of several outputs lie on the wide port, and one input multiplies them all:

    (w0 + (w1 << 7) + (w2 << 15) + (w3 << 23)) * x  =  w0 x + (w1 x << 7) + (w2 x << 15) + (w3 x << 23)

Each product has a *field* of the result. An input from 0 to 15 is first *centred*, to -8 to 7, which halves the range
of a product with a signed weight: from -56 to 56, it fits seven bits. A field starts at a *base* that is large enough
for it never to be negative, so it never borrows from the one above.

**Lanes side by side.** Where outputs share no input, as in a depthwise layer, both ports hold several numbers:

    (w1 + (w0 << 13)) * (x0 + (x1 << 13))  =  w1 x0 + ((w0 x0 + w1 x1) << 13) + (w0 x1 << 26)

The middle field is the sum of the products, and the others are thrown away.

**Chains.** Each DSP adds its products to the result of the one before. Before a field can overflow, the chain is *cut*:
the field's top bits go to the output's heap, the base takes their place, and its low bits stay. That is only wiring.
With a field of eight bits and the base 64, two bits go. What stays is from 64 to 127, and a product leaves it between
8 and 183. So of this product's seven bits, LUTs add up only two.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import count, pairwise
from typing import NamedTuple

from xnorflow.hardware.integers import Count, all_ones, ceil_div, where
from xnorflow.target.families import Dsp

LONGEST_CHAIN = 8  # DSPs. The largest products of so many still fit the result's bits


class Span(NamedTuple):
    """The whole numbers from `least` to `most`."""

    least: int
    most: int

    def times(self, other: Span) -> Span:
        products = [first * second for first in self for second in other]
        return Span(min(products), max(products))

    def scaled(self, factor: int) -> Span:
        return Span(self.least * factor, self.most * factor)


class Factors(NamedTuple):
    """What is multiplied, and in which kind of DSP."""

    ports: Dsp
    x: Span  # unsigned
    x_bits: int
    x_signed: bool  # at the unit's port, where it is thus centred already
    weight: Span
    weight_bits: int  # in two's complement, if any is negative


class Field(NamedTuple):
    """The bits of a chain's result in which one sum grows."""

    output: int | None  # whose sum it is, among those of the DSP; None if it is thrown away
    low: int
    bits: int
    adds: Span  # in each DSP
    base: int  # its value at the start, and that of the bits that a cut replaces
    kept: int  # its low bits, which a cut leaves


class Packing(NamedTuple):
    """Of one chain."""

    weight_places: tuple[int, ...]  # on the wide port: of each output's weight, or of each lane's
    input_places: tuple[int, ...]  # on the narrow port
    centred: bool
    sign_apart: bool  # the port has no room for the highest weight's sign, so LUTs multiply by that
    run: int  # the DSPs from one cut to the next
    fields: tuple[Field, ...]

    def cut_bits(self, length: int) -> int:
        """That all the cuts of a chain give to the heaps."""
        cuts = (length - 1) // self.run
        return cuts * sum(field.bits - field.kept for field in self.fields if field.output is not None)

    def heap_bits(self, length: int) -> int:
        """Those, and the ones at its end."""
        return self.cut_bits(length) + sum(field.bits for field in self.fields if field.output is not None)


class Grid(NamedTuple):
    """The DSPs of one group of outputs: `columns` side by side, each of `height` in chains of up to `length`."""

    outputs: Count  # in a DSP
    lanes: Count  # in a DSP; one of the two is 1
    columns: Count
    height: Count
    length: Count

    @staticmethod
    def of(factors: Factors, outputs: Count, lanes: Count, longest: int) -> Grid:
        """The fewest DSPs for so many outputs and lanes. They are filled evenly, which leaves the fields most room."""
        columns = ceil_div(outputs, most_outputs(factors))
        height = ceil_div(lanes, most_lanes(factors))
        by_lanes = outputs * height < columns * lanes
        columns = where(by_lanes, outputs, columns)
        height = where(by_lanes, height, lanes)
        return Grid(
            outputs=ceil_div(outputs, columns),
            lanes=ceil_div(lanes, height),
            columns=columns,
            height=height,
            length=ceil_div(height, ceil_div(height, longest)),
        )


@cache
def most_outputs(factors: Factors) -> int:
    """That one DSP has room for."""
    return next(outputs for outputs in count(1) if not any(_by_outputs(factors, outputs + 1, length=2)))


@cache
def most_lanes(factors: Factors) -> int:
    return next(lanes for lanes in count(1) if not any(_by_lanes(factors, lanes + 1, length=2)))


@cache
def packing(factors: Factors, outputs: int, lanes: int, length: int) -> Packing:
    """The one that leaves LUTs the least to do."""

    def luts(option: Packing) -> tuple[int, int]:
        inverters = option.centred != factors.x_signed
        sign_products = option.sign_apart * factors.x_bits
        return option.heap_bits(length) + length * (inverters + 2 * sign_products), -option.run

    options = _by_lanes(factors, lanes, length) if lanes > 1 else _by_outputs(factors, outputs, length)
    return min(options, key=luts)


def _by_outputs(factors: Factors, outputs: int, length: int) -> Iterator[Packing]:
    """The input lies at the top of its port, so that its sign goes to one pin and not to a dozen."""
    half = 1 << (factors.x_bits - 1)
    for sign_apart in (False, True) if factors.weight.least < 0 and outputs > 1 else (False,):
        highest = Span(0, all_ones(factors.weight_bits - 1)) if sign_apart else factors.weight
        weights = [*[factors.weight] * (outputs - 1), highest]
        places = _spread(factors, weights, widest=factors.ports.wide)
        if not places:
            continue
        for centred in (False, True):
            x = Span(factors.x.least - half, factors.x.most - half) if centred else factors.x
            x_place = factors.ports.narrow - factors.x_bits - (not centred)
            lows = [x_place + place for place in places]
            *products, top_product = (x.times(weight) for weight in weights)
            top = _top_field(outputs - 1, lows[-1], top_product, length)
            for run in range(1, length + 1):
                lower = [
                    _field(output, low, above - low, product, run)
                    for output, ((low, above), product) in enumerate(zip(pairwise(lows), products))
                ]
                if all(lower):
                    yield Packing(places, (x_place,), centred, sign_apart, run, (*filter(None, lower), top))


def _by_lanes(factors: Factors, lanes: int, length: int) -> Iterator[Packing]:
    """The inputs stay unsigned, since the narrow port has no adder to join signed ones."""
    widest = (factors.ports.narrow - 1 - factors.x_bits) // (lanes - 1)
    places = _spread(factors, [factors.weight] * lanes, widest)
    if not places or (spacing := min(above - low for low, above in pairwise(places))) < factors.x_bits:
        return
    middle = places[-1]
    places = tuple(middle - lane * spacing for lane in range(lanes))
    if not _fit(factors, [factors.weight] * lanes, places):
        return

    # Below the middle field lie the sums of one product, of two, and so on.
    product = factors.x.times(factors.weight)
    below = product.scaled(sum(terms << ((terms - 1) * spacing) for terms in range(1, lanes)))
    for run in range(1, length + 1):
        waste = _field(None, places[-1], middle - places[-1], below, run)
        wanted = _field(0, middle, spacing, product.scaled(lanes), run)
        if waste and wanted:
            input_places = tuple(lane * spacing for lane in range(lanes))
            yield Packing(places, input_places, centred=False, sign_apart=False, run=run, fields=(waste, wanted))


def _spread(factors: Factors, weights: list[Span], widest: int) -> tuple[int, ...]:
    """Places on the wide port, from its top down and up to `widest` apart. None if the weights would touch."""
    gaps = len(weights) - 1
    for top in reversed(range(gaps * factors.weight_bits, factors.ports.wide)):
        room = min(top, gaps * widest)
        places = tuple(top - room + index * room // max(1, gaps) for index in range(len(weights)))
        if room >= gaps * factors.weight_bits and _fit(factors, weights, places):
            return places
    return ()


def _fit(factors: Factors, weights: list[Span], places: tuple[int, ...]) -> bool:
    """Whether the wide port holds them all, also when each is at its most negative."""
    limit = 1 << (factors.ports.wide - 1)
    least = sum(weight.least << place for weight, place in zip(weights, places))
    most = sum(weight.most << place for weight, place in zip(weights, places))
    return -limit <= least and most < limit


def _field(output: int | None, low: int, bits: int, adds: Span, run: int) -> Field | None:
    """With the most kept bits that leave room for a run's products; None if there is no room even without any."""
    least, most = adds.scaled(run)
    for kept in reversed(range(bits)):
        base = ceil_div(-least, 1 << kept) << kept
        if base + all_ones(kept) + most <= all_ones(bits):
            return Field(output, low, bits, adds, base, kept)
    return None


def _top_field(output: int, low: int, adds: Span, length: int) -> Field:
    """Nothing lies above it, so it is never cut."""
    least, most = adds.scaled(length)
    bits = max(1, (most - least).bit_length())
    return Field(output, low, bits, adds, base=-least, kept=bits)
