"""Finds the cheapest converters between two streams of the same elements.

A converter only joins or splits whole beats. So from 4 lanes to 6 there are two ways: widen to 12 and then narrow, or
narrow to 2 and then widen. The second is smaller, but takes more cycles.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from xnorflow.hardware.integers import ceil_div, divisors
from xnorflow.hardware.links.width import Narrow, Widen, nests
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Unit
from xnorflow.target.device import Device

_NARROW_WIDTHS = 2  # how many of the narrowest are tried, on the way between two streams

_widen = lru_cache(maxsize=1 << 14)(Widen)  # it is the same for every budget, and keeps its cost


class Conversion(NamedTuple):
    price: float
    units: tuple[Unit, ...]

    @staticmethod
    def of(*units: Unit) -> Conversion:
        return Conversion(sum(unit.device.in_luts(unit.cost) for unit in units), units)

    def then(self, later: Conversion) -> Conversion:
        return Conversion(self.price + later.price, self.units + later.units)


@lru_cache(maxsize=1 << 17)
def converters(device: Device, source: Stream, sink: Stream, cycles: int = 0) -> tuple[Unit, ...]:
    """Units that each keep up with the slower side, or take at most `cycles` a frame if that is more.

    There are none if the beats are the same. Neighbours agree on their beats, though not always on their vectors.
    """
    if source.datatype != sink.datatype or source.elements != sink.elements:
        raise ValueError(f"{source} and {sink} do not carry the same elements")
    cycles = max(cycles, source.beats, sink.beats)
    return min(_conversions(device, source, sink, cycles), key=lambda conversion: conversion.price).units


def _conversions(device: Device, source: Stream, sink: Stream, cycles: int) -> Iterator[Conversion]:
    """Spare lanes tie a stream to its vectors. Where those differ, the way leads through dense streams."""
    if source.length == sink.length and not (source.dense and sink.dense):
        yield _relaned(device, source, sink.lanes, cycles)
        return

    # A dense stream can take on the vectors of the other side, if its beats divide them.
    if source.dense and not sink.dense and sink.length % source.lanes == 0:
        yield _relaned(device, sink._replace(lanes=source.lanes), sink.lanes, cycles)
    if sink.dense and not source.dense and source.length % sink.lanes == 0:
        yield _relaned(device, source, sink.lanes, cycles)

    # In general: to lanes that divide the source's vectors, on to lanes that divide the sink's, and to its own.
    fewest = ceil_div(source.elements, cycles)
    for first in _dense_lanes(source, sink.lanes, fewest):
        leaving = _relaned(device, source, first, cycles)
        for second in _dense_lanes(sink, first, fewest):
            length = math.lcm(first, second)
            dense = Stream(source.datatype, source.elements // length, length, first)
            between = _relaned(device, dense, second, cycles)
            arriving = _relaned(device, sink._replace(lanes=second), sink.lanes, cycles)
            yield leaving.then(between).then(arriving)


def _dense_lanes(stream: Stream, neighbour: int, fewest: int) -> list[int]:
    """Widths worth trying that divide the stream's vectors, and are fast enough."""
    if stream.dense:
        return [stream.lanes]
    narrowest = [lanes for lanes in divisors(stream.length) if lanes >= fewest][:_NARROW_WIDTHS]
    related = (math.gcd(stream.length, stream.lanes), math.gcd(stream.length, neighbour), stream.length)
    return sorted({lanes for lanes in (*narrowest, *related) if lanes >= fewest})


@lru_cache(maxsize=1 << 17)
def _relaned(device: Device, source: Stream, lanes: int, cycles: int) -> Conversion:
    """To the same vectors in other lanes: directly, or through a width in which both nest, or which nests in both."""
    sink = source._replace(lanes=lanes)
    if lanes == source.lanes:
        return Conversion.of()
    if lanes > source.lanes and nests(source, sink):
        return Conversion.of(_widen(device, source, sink))
    if lanes < source.lanes and nests(sink, source):
        return Conversion.of(Narrow(device, sink, source, cycles))

    wide = source._replace(lanes=min(math.lcm(source.lanes, lanes), source.length))
    ways = [Conversion.of(_widen(device, source, wide), Narrow(device, sink, wide, cycles))]
    narrow = source._replace(lanes=math.gcd(source.lanes, lanes))
    if narrow.beats <= cycles:
        ways.append(Conversion.of(Narrow(device, narrow, source, cycles), _widen(device, narrow, sink)))
    return min(ways, key=lambda way: way.price)
