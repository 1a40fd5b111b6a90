"""The shell's registers: starting a run, waiting for it, stopping it, and saying what went wrong."""

from __future__ import annotations

import time
from typing import Any, NamedTuple, Sequence

from .errors import DriverError, HardwareTimeout

# The offsets of the registers, as in docs/driver.md.
MAGIC = 0x00
IDENTIFIER = 0x04
CONTROL = 0x08
CYCLES = 0x0C
INPUT_WAITS = 0x10
OUTPUT_WAITS = 0x14
STREAMED_LOW = 0x18  # the address of any streamed weights
STREAMED_HIGH = 0x1C
LOADED = 0x20  # only in a writable build
STREAMS = 0x100  # from here on, each stream has STREAM_BYTES
STREAM_BYTES = 0x10

# The offsets within a stream's registers.
ADDRESS_LOW = 0x0
ADDRESS_HIGH = 0x4
BEATS = 0x8
BURSTS = 0xC

# What is written to CONTROL.
START = 1
ABORT = 2

# The bits that are read from CONTROL.
BUSY = 1
DONE = 2
READ_ERROR = 4
WRITE_ERROR = 8
UNANSWERED = 16
BUS_ERRORS = READ_ERROR | WRITE_ERROR

MAGIC_VALUE = int.from_bytes(b"XNF1", "big")

_SPIN_SECONDS = 0.002  # a short run is over before a sleep would be
_SLEEP_SHARE = 0.02  # of the time waited so far: the most by which sleeping lengthens a run
_LONGEST_SLEEP_SECONDS = 0.01
_STOP_SECONDS = 0.2


class Transfer(NamedTuple):
    """One stream's part in a run."""

    port: str
    address: int
    beats: int
    bursts: int


class Shell:
    def __init__(self, registers: Any, identifier: int) -> None:
        self._registers = registers
        self._identifier = identifier
        self._transfers: Sequence[Transfer] = ()

    @property
    def cycles(self) -> int:
        """The length of the last run."""
        return self._registers.read(CYCLES)

    @property
    def waits(self) -> tuple[int, int] | None:
        """The cycles of the last run in which memory was behind with an input, and with an output.

        Every run waits for its first word. So a zero is from a shell of the first release, which does not count.
        """
        input_waits = self._registers.read(INPUT_WAITS)
        return (input_waits, self._registers.read(OUTPUT_WAITS)) if input_waits else None

    @property
    def loaded(self) -> int:
        """What the last driver to load a writable build has noted of its weights. It is 0 until one has finished."""
        return self._registers.read(LOADED)

    @loaded.setter
    def loaded(self, mark: int) -> None:
        self._registers.write(LOADED, mark)

    def identify(self) -> None:
        """Raise unless the FPGA holds this build. Another program may have loaded its own at any time."""
        magic = self._registers.read(MAGIC)
        if magic != MAGIC_VALUE:
            raise DriverError(
                f"The FPGA does not hold an xnorflow accelerator: its first register reads {magic:#010x}, "
                f"not {MAGIC_VALUE:#010x}. Load this build's bitstream."
            )
        found = self._registers.read(IDENTIFIER)
        if found != self._identifier:
            raise DriverError(
                f"The bitstream does not match the manifest: the FPGA's identifier is {found:#010x}, and the "
                f"manifest's {self._identifier:#010x}. Both must come from one build. If another program has loaded "
                "the FPGA since, open the Accelerator again."
            )

    def start(self, transfers: Sequence[Transfer], streamed: int | None = None) -> None:
        """`transfers` has the inputs, then the outputs. `streamed` is the address of any streamed weights."""
        if not self.stop():
            raise HardwareTimeout("Memory has still not answered an earlier run's requests. Restart the board.")
        self._transfers = transfers
        if streamed is not None:
            high, low = divmod(streamed, 1 << 32)
            self._registers.write(STREAMED_LOW, low)
            self._registers.write(STREAMED_HIGH, high)
        for index, transfer in enumerate(transfers):
            high, low = divmod(transfer.address, 1 << 32)
            values = {
                ADDRESS_LOW: low,
                ADDRESS_HIGH: high,
                BEATS: transfer.beats,
                BURSTS: transfer.bursts,
            }
            for offset, value in values.items():
                self._registers.write(_stream_register(index, offset), int(value))
        self._registers.write(CONTROL, START)

    def wait(self, timeout: float) -> None:
        """Return when the outputs are in memory. Give up when no beat has moved for `timeout` seconds."""
        began = time.monotonic()
        last_moved = began
        last_left = None
        while True:
            now = time.monotonic()
            status = self._registers.read(CONTROL)
            if not status & BUSY:
                break
            if now - began < _SPIN_SECONDS:
                continue
            left = self._beats_left()
            if left != last_left:
                last_left = left
                last_moved = time.monotonic()
            elif now - last_moved > timeout:
                raise HardwareTimeout(f"The accelerator made no progress for {timeout:g} s. {self._diagnosis(status)}")
            time.sleep(min(_SLEEP_SHARE * (now - began), _LONGEST_SLEEP_SECONDS))
        if (status & BUS_ERRORS) or not (status & DONE):
            raise DriverError(f"The run ended early. {self._diagnosis(status)}")

    def stop(self) -> bool:
        """End any run, and say whether the shell has let go of memory."""
        deadline = time.monotonic() + _STOP_SECONDS
        late = False
        while self._registers.read(CONTROL) & BUSY:
            if late:
                return False
            # The shell is asked once more after the deadline, in case it was this process that stood still.
            late = time.monotonic() > deadline
            self._registers.write(CONTROL, ABORT)
        return True

    def _beats_left(self) -> list[int]:
        return [self._registers.read(_stream_register(index, BEATS)) for index in range(len(self._transfers))]

    def _diagnosis(self, status: int) -> str:
        if status & BUS_ERRORS:
            access = "read" if status & READ_ERROR else "write"
            cause = f"Memory answered a {access} with a bus error: the memory port cannot reach a buffer."
        elif status & UNANSWERED:
            cause = "Memory is not answering the shell's requests."
        elif status & BUSY:
            cause = "Memory has answered every request, so the core has stalled: check that the design met its timing."
        else:
            cause = "The shell was stopped or reset: another program may be using the FPGA."
        progress = (
            f"{transfer.port} moved {transfer.beats - left:,} of {transfer.beats:,} beats (at {transfer.address:#x})"
            for transfer, left in zip(self._transfers, self._beats_left())
            if transfer.beats
        )
        return f"{cause} In {self.cycles:,} cycles, {'; '.join(progress)}."


def _stream_register(stream: int, offset: int) -> int:
    return STREAMS + STREAM_BYTES * stream + offset
