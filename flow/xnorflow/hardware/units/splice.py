"""A `concat` or a `slice` that takes several whole pixels in a cycle: `xf_splice`. Both are then wiring and a queue."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xnorflow.hardware.blocks.choices import QUEUES, quick_enough
from xnorflow.hardware.blocks.select import kinds
from xnorflow.hardware.schedule import Schedule
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import INT_BITS, Bits, Hls, Rtl, Unit
from xnorflow.hardware.units.offers import Fixed, Offers
from xnorflow.hardware.units.queued import QueuedUnit
from xnorflow.network.layers import Concat, Slice
from xnorflow.network.tensor import Tensor
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_HANDSHAKE = Cost(lut=1)


class SpliceOffers(Offers[Concat | Slice]):
    def __init__(self, layer: Concat | Slice, device: Device, pixels: int) -> None:
        super().__init__(layer, device)
        make = WideSlice if isinstance(layer, Slice) else WideConcat
        self._units = {queue: make(device, layer, pixels, queue) for queue in QUEUES}

    def within(self, cycles: int, fixed: Fixed) -> list[Unit]:
        return quick_enough(self.layer, cycles, fixed, [self._units])


@dataclass(frozen=True)
class _Splice(QueuedUnit):
    device: Device
    layer: Concat | Slice
    pixels: int
    queue: str

    @property
    def folding(self) -> dict[str, int | str]:
        return {"pe": sum(stream.lanes for stream in self.inputs), "queue": self.queue}

    def _stream(self, tensor: Tensor) -> Stream:
        lanes = self.pixels * tensor.channels
        return Stream(tensor.datatype, tensor.pixels // self.pixels, lanes, lanes)

    @cached_property
    def inputs(self) -> tuple[Stream, ...]:
        return tuple(map(self._stream, self.layer.inputs))

    @cached_property
    def outputs(self) -> tuple[Stream, ...]:
        return (self._stream(self.layer.output),)

    @property
    def _pipeline(self) -> int:
        return 0

    @property
    def _first_kept(self) -> int:
        return self.layer.start if isinstance(self.layer, Slice) else 0

    @cached_property
    def cost(self) -> Cost:
        return _HANDSHAKE + self._results.cost(self.device)

    def schedule(self) -> Schedule:
        results = self._results
        return Schedule.beat_by_beat(
            self.outputs[0].beats, inputs=len(self.inputs), delay=results.delay, slack=results.depth
        )

    def rtl(self, name: str) -> Rtl:
        result = self.layer.output
        parameters: dict[str, int | Bits] = {
            "INPUTS": len(self.inputs),
            "PIXELS": self.pixels,
            "STARTS": Bits.packing(np.cumsum([0, *(stream.bits for stream in self.inputs)]), INT_BITS),
            "PLACES": Bits.packing(np.cumsum([0, *(tensor.channels for tensor in self.layer.inputs)]), INT_BITS),
            "KINDS": kinds(*(stream.datatype for stream in self.inputs)),
            "FIRST": self._first_kept,
            "KEPT": result.channels,
            "OUT_BITS": result.datatype.bits,
            "OUT_KIND": kinds(result.datatype),
            **self._results.parameters(self.device),
        }
        return Rtl("xf_splice", parameters)

    def hls(self) -> Hls:
        return Hls("splice", {"PIXELS": self.pixels, "FIRST": self._first_kept})


class WideConcat(_Splice):
    kind = "concat"


class WideSlice(_Splice):
    kind = "slice"
