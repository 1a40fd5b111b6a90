"""What the driver needs of the processor's side, through pynq: the clock, the bitstream, registers and buffers.

It uses no `Overlay`, and so no .hwh: the open toolchain writes none, and pynq 4.0 cannot load a Zynq-7000's.
"""

from __future__ import annotations

import filecmp
import re
import warnings
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from .errors import DriverError, MemoryShortage

ARCHITECTURES = {"zynq-7000": "armv7l", "zynq-ultrascale+": "aarch64"}
REGISTER_BYTES = 0x1000
MEMORY_END = 1 << 31  # the memory port reaches the low 2 GiB
IO_PLL_CTRL = 0xF800_0108  # the register of a Zynq-7000 that multiplies the crystal's frequency
IO_PLL_MULTIPLIER_SHIFT = 12
_IO_PLL_MULTIPLIER_MASK = 0x7F
# On an UltraScale+ the widths of the two ports are not part of the bitstream: (address, mask, value for 128 bits).
PORT_WIDTHS = (
    (0xFD61_5000, 0x300, 0x200),  # the control port
    (0xFD38_0000, 0x3, 0x0),  # the memory port's reads
    (0xFD38_0014, 0x3, 0x0),  # and its writes
)
MEMINFO = Path("/proc/meminfo")
FPGA_MANAGER = Path("/sys/class/fpga_manager/fpga0")  # the kernel's account of the FPGA

CLOCK_TOLERANCE = 1.001  # a clock is not too fast by this factor, which covers the rounding of its figures
_CLOCK_TRIES = 100
_CLOCK_STEP = 0.99  # each try asks for so much of the one before
_SLOW_CLOCK = 0.99  # below this share of what was asked for, there is a warning
_PLL_TOLERANCE = 0.01

_SMALLEST_BUFFER = 8192  # XRT 2.17 puts smaller ones above 4 GiB
_AS_ROOT = "Run it as root in PYNQ's own environment: in Jupyter, or in a shell started with `sudo -i`."


class Zynq:
    """The board that this program runs on, which must be of the family that `board` describes."""

    def __init__(self, board: Mapping[str, Any]) -> None:
        try:
            import pynq  # only here: the compiler imports this package too, and needs no pynq

            device = pynq.Device.active_device
        except (ImportError, RuntimeError) as error:
            raise DriverError(
                f"pynq cannot reach an FPGA here ({error}). {_AS_ROOT} "
                "With no board, `xnorflow run DIR --engine pynq` runs this driver in simulation."
            ) from None
        self._pynq = pynq
        self._board = board
        self._ultrascale = board["family"] == "zynq-ultrascale+"
        here = getattr(device, "arch", pynq.ps.CPU_ARCH)
        if here in ARCHITECTURES.values() and here != ARCHITECTURES[board["family"]]:
            raise DriverError(
                f"This build is for the {board['title']}, a {board['family']}, but this processor is an {here}. "
                "Build again with this board's name as --board."
            )
        self.registers = self._mapped(board["control_base"], REGISTER_BYTES)

    @property
    def clock_mhz(self) -> float:
        return self._pynq.Clocks.fclk0_mhz * self._clock_correction()

    def set_clock(self, mhz: float) -> None:
        """The fastest clock that is no faster than `mhz`. pynq alone takes the nearest, which can be faster."""
        asked = mhz / self._clock_correction()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting frequency to the closest")
            for _ in range(_CLOCK_TRIES):
                self._pynq.Clocks.fclk0_mhz = asked
                if self.clock_mhz <= mhz * CLOCK_TOLERANCE:
                    return
                asked *= _CLOCK_STEP
        raise DriverError(f"The clock stays at {self.clock_mhz:g} MHz, and the design needs {mhz:g} MHz or less.")

    def warn_of_a_slow_clock(self, mhz: float) -> None:
        if self.clock_mhz < _SLOW_CLOCK * mhz:
            warnings.warn(
                f"The clock is {self.clock_mhz:.2f} MHz, not {mhz:.2f}: this board's PLL divides to nothing between. "
                f"Results are the same, but {1 - self.clock_mhz / mhz:.0%} slower. If that clock was the build's own, "
                "the board does not boot with the pll_mhz of its board file: correct that, and build again.",
                RuntimeWarning,
                stacklevel=3,
            )

    def program(self, bitstream: Path, clock_mhz: float) -> None:
        """The clock is set first, so that the design never runs faster than it may."""
        if not bitstream.is_file():
            raise DriverError(
                f"There is no bitstream {bitstream}. Make it with `xnorflow bitstream DIR` on a machine with Vivado "
                "or openXC7, and copy the deploy folder again."
            )
        self.set_clock(clock_mhz)
        try:
            self._pynq.Bitstream(str(bitstream.resolve())).download()
        except Exception as error:  # a damaged header raises whatever pynq's parser meets
            raise DriverError(
                f"pynq could not load {bitstream} ({type(error).__name__}: {error}). "
                f"It must be whole, and the board a {self._board['title']}."
            ) from error

    def require_loaded(self, bitstream: Path) -> None:
        """Raise unless `bitstream`, or a copy of it, is what pynq loaded last.

        The FPGA itself cannot be asked. If its design has nothing at our address, a read is never answered, and the
        processor hangs until the board is restarted.
        """
        loaded = self._pynq.PL.bitfile_name
        if not loaded or _nothing_loaded_since_boot():
            raise DriverError(
                "pynq has loaded no bitstream since the board started, and reading an unknown design can hang the "
                "processor. Leave out download=False."
            )
        if not _same_bitstream(Path(loaded), bitstream):
            raise DriverError(
                f"The FPGA holds {loaded}, which is no copy of {bitstream}, and reading another design can hang the "
                "processor. Leave out download=False, or, if that file does hold this build, give it as `bitstream`."
            )

    def set_port_widths(self) -> None:
        if not self._ultrascale:
            return
        for address, mask, value in PORT_WIDTHS:
            register = self._mapped(address, 4)
            other_bits = register.read(0) & ~mask
            register.write(0, other_bits | value)

    def allocate(self, size: int, alignment: int) -> Any:
        """A cached buffer of bytes that the shell can reach."""
        try:
            buffer = self._pynq.allocate((max(size, _SMALLEST_BUFFER),), np.uint8, cacheable=True)
        except (RuntimeError, MemoryError, OSError) as error:
            raise MemoryShortage(
                f"No contiguous buffer of {size:,} bytes is free ({error}). "
                "Close other notebooks that hold buffers, or use fewer frames at a time."
            ) from None
        address = int(buffer.device_address)
        if address % alignment or address + size > MEMORY_END:
            buffer.freebuffer()
            raise DriverError(
                f"pynq gave a buffer at {address:#x}, but the shell needs a multiple of {alignment} below 2 GiB."
            )
        buffer.flush()  # a dirty line that is evicted later would overwrite what the shell has written
        return buffer

    def _mapped(self, address: int, size: int) -> Any:
        try:
            return self._pynq.MMIO(address, size)
        except OSError as error:
            raise DriverError(f"Cannot reach the registers at {address:#x} ({error}). {_AS_ROOT}") from None

    def _clock_correction(self) -> float:
        """A real clock over pynq's figure for it.

        pynq takes every Zynq-7000's crystal for 50 MHz. A ZedBoard's has 33.3, so what pynq calls 150 MHz is 100.
        """
        if self._ultrascale:
            return 1.0
        crystal_mhz = self._board["crystal_mhz"]
        pll_control = self._mapped(IO_PLL_CTRL, 4).read(0)
        multiplier = (pll_control >> IO_PLL_MULTIPLIER_SHIFT) & _IO_PLL_MULTIPLIER_MASK
        pll_mhz = crystal_mhz * multiplier
        if abs(pll_mhz / self._board["pll_mhz"] - 1) > _PLL_TOLERANCE:
            return 1.0  # another board with the same chip: trusting our crystal could overclock it
        clocks = getattr(self._pynq.Clocks, "_instance", None)
        assumed_mhz = getattr(clocks, "_ref_clk_mhz", crystal_mhz)
        return crystal_mhz / assumed_mhz


def free_memory() -> str:
    """How much contiguous memory is left, as the end of a sentence."""
    listed = re.search(r"^CmaFree: +(\d+) kB", MEMINFO.read_text(), re.MULTILINE) if MEMINFO.exists() else None
    return f"{1024 * int(listed[1]):,} are free, perhaps in pieces" if listed else "fewer are free"


def _nothing_loaded_since_boot() -> bool:
    """pynq's record is a file, which outlives a restart. These are the signs by which pynq itself tells."""
    if not FPGA_MANAGER.exists():  # a simulated board
        return False
    state = (FPGA_MANAGER / "state").read_text()
    flags = (FPGA_MANAGER / "flags").read_text()
    return not state.startswith("operating") or flags.startswith("100")


def _same_bitstream(first: Path, second: Path) -> bool:
    if first.resolve() == second.resolve():
        return True
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)
