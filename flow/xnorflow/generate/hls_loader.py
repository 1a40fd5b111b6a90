"""The loader in the C++: its two processes, and the streams that join them to the units with loaded tables."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise

import numpy as np

from xnorflow.design.graph import Design, port_name
from xnorflow.generate.dataflow import PIPELINE_ALLOWANCE, Channel, Process, format_of, port_channel
from xnorflow.generate.loader import loader_key
from xnorflow.hardware.blocks.loaded import WORD_BITS
from xnorflow.hardware.integers import all_ones, ceil_div
from xnorflow.hardware.unit import Hls
from xnorflow.schema import RECEIPT_PORT, WEIGHTS_PORT

_WORDS = "xf::LoadWords"
_TAPS = "loader::taps"
_FRAMES_IN_A_UNIT = 2  # one that is coming in, and one that is worked on


class HlsLoader:
    """For a design that has loaded words. hls/chain.hpp says how it works."""

    def __init__(self, design: Design, calls: Mapping[str, Hls]) -> None:
        self._design = design
        self._calls = calls
        names = [name for name, call in calls.items() if call.loaded]
        self._links = [Channel(f"{name}_load", _WORDS) for name in ("loader", *names)]
        self._ends_of_links = dict(zip(names, pairwise(self._links)))
        depths = _frames_before(design)
        self._orders = {name: Channel(f"{name}_orders", "xf::Orders", depths[name]) for name in names}
        self._orders["receipt"] = Channel("receipt_orders", "xf::Orders")
        self.admitted = port_channel("admitted", design.inputs[0])  # takes the place of the first input

    @property
    def channels(self) -> list[Channel]:
        return [self.admitted, *self._links, *self._orders.values()]

    @property
    def first_process(self) -> Process:
        port = self._design.inputs[0]
        return Process(
            name="loader",
            function=f"xf::loader<loader::Load, {format_of(port.stream)}>",
            streams=[
                Channel(WEIGHTS_PORT, _WORDS),
                port_channel(port_name("s", 0), port),
                self.admitted,
                self._links[0],
            ],
            tables=[_TAPS],
            more_streams=list(self._orders.values()),
        )

    @property
    def last_process(self) -> Process:
        streams = [self._orders["receipt"], self._links[-1], Channel(RECEIPT_PORT, _WORDS)]
        return Process("receipt", "xf::receipt<loader::Load>", streams, tables=[_TAPS])

    def streams_of(self, name: str) -> list[Channel]:
        """Those that a unit with loaded tables takes after its own."""
        return [self._orders[name], *self._ends_of_links[name]]

    @property
    def load_type(self) -> str:
        return f"xf::Load<{self._design.loaded_words}, {len(self._links)}, {loader_key(self._design):#x}>"

    def table_types(self, name: str) -> Iterator[str]:
        """The lines of a unit's Config. Its tables' words follow those of the units before it."""
        instances = self._design.instances
        position = [instance.name for instance in instances].index(name)
        first = sum(instance.unit.loaded_words for instance in instances[:position])
        yield "  using Load = loader::Load;"
        tables = self._calls[name].loaded
        firsts = accumulate((table.words for table in tables), initial=first)
        types = ",\n      ".join(table.hls_type(first) for table, first in zip(tables, firsts))
        yield f"  using Tables = xf::Tables<\n      {types}>;"


def crc_taps() -> np.ndarray:
    """For each bit of a CRC-32's next remainder, the bits of the dividend whose parity it is."""
    ones = all_ones(WORD_BITS)
    places = np.arange(WORD_BITS, dtype=np.uint32)
    # zlib inverts the remainder before and after, and these ones undo that.
    remainders = [
        zlib.crc32((1 << place).to_bytes(WORD_BITS // 8, "little"), ones) ^ ones for place in range(WORD_BITS)
    ]
    bits = np.array(remainders, np.uint32)[None, :] >> places[:, None] & 1
    return (bits << places).sum(axis=1, dtype=np.uint32)


def _frames_before(design: Design) -> dict[str, int]:
    """For each unit, more frames than can lie between the core's input and its output at the full rate.

    An order waits for each of them. Less room for orders would hold the input back.
    """
    frames = 0
    counts = {}
    for instance in design.instances:
        schedule = instance.unit.schedule()
        frames += _FRAMES_IN_A_UNIT + ceil_div(
            schedule.delay + schedule.store_delay + PIPELINE_ALLOWANCE, design.cycles
        )
        counts[instance.name] = frames
    return counts
