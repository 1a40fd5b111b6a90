"""A piece of streaming hardware: a layer with its parallelism chosen, or a link between two."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np

from xnorflow.hardware.integers import Count, all_ones
from xnorflow.hardware.schedule import Schedule
from xnorflow.hardware.stream import Stream
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

INT_BITS = 32  # of each number in a parameter that lists several
_CONTROL_LEVELS = 3  # of LUTs


@dataclass(frozen=True)
class Bits:
    """A wide SystemVerilog parameter."""

    width: int
    value: int

    @staticmethod
    def packing(values: object, width: int) -> Bits:
        """Integers of `width` bits each, the first lowest."""
        codes = [int(value) & all_ones(width) for value in np.ravel(np.asarray(values, object))]
        return Bits(width * len(codes), sum(code << (width * index) for index, code in enumerate(codes)))

    @staticmethod
    def of_array(bits: np.ndarray) -> Bits:
        """An array of zeros and ones, the first lowest."""
        octets = np.packbits(bits.ravel(), bitorder="little")
        return Bits(bits.size, int.from_bytes(octets.tobytes(), "little"))

    def __str__(self) -> str:
        return f"{self.width}'h{self.value:x}"


@dataclass(frozen=True)
class Rtl:
    """An instance of a module with the ports clk, rst_n, s_data, s_valid, s_ready, m_data, m_valid and m_ready.

    Several inputs or outputs are concatenated on those, the first lowest. Module `xf_NAME` stands in `rtl/NAME.sv`,
    and a build takes every module that its sources mention. One with a `load` also has s_load and m_load, its place in
    the chain of `xf_loader`.
    """

    module: str
    parameters: Mapping[str, int | Bits | str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # generated .mem and .sv files, by name
    load: bytes = b""  # the words of its loaded tables, in the order of the chain


class Loadable(Protocol):
    """A table that the loader fills."""

    @property
    def words(self) -> Count:
        """That the loader sends it."""

    def hls_type(self, first: int) -> str:
        """Its class in the C++, if its words begin at that place of a load."""


@dataclass(frozen=True)
class Hls:
    """A call, for one frame, of `xf::FUNCTION<Config>(inputs..., outputs..., tables...)` from `hls/FUNCTION.hpp`.

    A port of streamed weights follows the outputs.
    Config holds the formats In0, In1... and Out0, Out1..., and each constant as a `static constexpr`.
    Tables become constant C arrays of their own shape and integer type.

    With `loaded` tables, Config also has their types in `Tables`, in the order of the words in `Rtl.load`. The call
    then has the three streams of hls/chain.hpp after its outputs.
    """

    function: str
    constants: Mapping[str, int] = field(default_factory=dict)
    tables: Mapping[str, np.ndarray] = field(default_factory=dict)
    loaded: Sequence[Loadable] = ()


class Unit(ABC):
    """The optimiser makes thousands of these, so `inputs`, `outputs`, `cycles` and `cost` must be quick.

    Valid, ready and data leave a unit from registers or a LUT or two after them. `s_ready` never depends on
    `m_ready` in the same cycle.
    """

    kind: ClassVar[str]
    device: Device  # the first field of every unit

    @property
    @abstractmethod
    def inputs(self) -> tuple[Stream, ...]: ...

    @property
    @abstractmethod
    def outputs(self) -> tuple[Stream, ...]: ...

    @property
    @abstractmethod
    def cycles(self) -> int:
        """Cycles a frame when nothing else holds it up."""

    @property
    @abstractmethod
    def cost(self) -> Cost: ...

    @property
    def loaded_words(self) -> int:
        """That the loader must give it before it can work. Its `rtl` has the words themselves."""
        return 0

    @property
    def writable(self) -> bool:
        """Whether its RTL is the same for every model, with all that training changes in its loaded tables."""
        return False

    @property
    def weight_stream(self) -> Stream | None:
        """Of bytes that come from memory for each frame. Its module then also has w_data, w_valid and w_ready."""
        return None

    def streamed_weights(self) -> bytes:
        """What `weight_stream` carries."""
        return b""

    def counted(self) -> Unit:
        """The same, with the cells of its netlist in its `cost`, where that was a formula's. This may take a while."""
        return self

    @property
    def longest_stage(self) -> float:
        """The planned nanoseconds of its slowest path. Beyond `device.stage_time`, it is too slow for the clock.

        The default is that of handshakes and counters.
        """
        return self.device.time_of_levels(_CONTROL_LEVELS)

    @property
    def folding(self) -> dict[str, int | str]:
        """The entry of a folding file that gives exactly this unit."""
        return {}

    @abstractmethod
    def schedule(self) -> Schedule: ...

    def with_store(self, beats: int) -> Unit | None:
        """The same with a store of at least `beats`, if it has one that can grow. That spares a FIFO before it."""
        return None

    def in_ultra_ram(self) -> Unit | None:
        """The same, cycle for cycle, with UltraRAM for a store that it has in block RAM. None if it has no such."""
        return None

    def leaner(self) -> list[Unit]:
        """The same with ever less room for its results, for a design that has time to spare.

        They have one output, and their schedules differ from this one's only in `delay`, `slack` and `claims`.
        All of them claim in the same steps.
        """
        return []

    @abstractmethod
    def rtl(self, name: str) -> Rtl:
        """`name` is the instance's, and begins the name of every file and module generated for it."""

    @abstractmethod
    def hls(self) -> Hls | None:
        """None for a FIFO, which in C++ is only the depth of a stream."""
