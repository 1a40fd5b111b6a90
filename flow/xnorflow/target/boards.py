"""Boards as data: the shipped files in boards/, and a user's own in the same format."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from xnorflow.errors import InputError
from xnorflow.schema import RESOURCES
from xnorflow.system.columns import aligned
from xnorflow.system.paths import BOARDS
from xnorflow.system.textfiles import read_toml
from xnorflow.target.caps import Cap
from xnorflow.target.cost import Cost
from xnorflow.target.families import SERIES_7, ULTRASCALE_PLUS, Family
from xnorflow.target.fields import Fields, is_whole

FORMAT = 1
ZYNQ_7000 = "zynq-7000"
ZYNQ_ULTRASCALE = "zynq-ultrascale+"
CONTROL_BYTES = 0x1_0000

_EXAMPLE = BOARDS / "pynq-z2.toml"
_USUAL_CRYSTAL_MHZ = 33.333333
_PRINTED_MHZ = 0.01  # clocks are printed to this precision


class _Processor(NamedTuple):
    """What the processor's side of one family of Zynq gives the fabric."""

    parts: str  # how its part numbers begin
    fabric: Family
    port_bits: int
    control_window: range  # the addresses that the shell's registers may have
    pll_mhz: float
    fastest_mhz: float  # a faster request is rounded down to this
    port_mhz: float  # what the processor's AXI ports are rated for


_PROCESSORS = {
    ZYNQ_7000: _Processor(
        parts=r"x[acq]7z",
        fabric=SERIES_7,
        port_bits=64,
        control_window=range(0x4000_0000, 0x8000_0000, CONTROL_BYTES),
        pll_mhz=1000,
        fastest_mhz=250,
        port_mhz=250,
    ),
    ZYNQ_ULTRASCALE: _Processor(
        parts=r"x[acq](zu|k2)",
        fabric=ULTRASCALE_PLUS,
        port_bits=128,
        control_window=range(0xA000_0000, 0xB000_0000, CONTROL_BYTES),
        pll_mhz=1500,
        fastest_mhz=375,
        port_mhz=1000 / 3,  # the data sheet DS925 gives 333 MHz, which we take for a period of 3 ns
    ),
}
# The fabric's clock is the PLL's, after two dividers of six bits each.
_DIVISORS = sorted({first * second for first in range(1, 64) for second in range(1, 64)})


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    part: str
    family: str  # ZYNQ_7000 (AXI3) or ZYNQ_ULTRASCALE (AXI4)
    resources: Cost  # those that a board file lists; the slices and their carry cells follow from the LUTs
    port_bits: int  # of the memory port
    control_base: int
    crystal_mhz: float  # the processor's reference clock
    pll_mhz: float  # what the fabric's clock is divided from
    board_part: str = ""  # Vivado's name for the maker's board files, without their version
    aliases: tuple[str, ...] = ()
    caps: tuple[Cap, ...] = ()  # a build's, and so no part of a board file

    @property
    def fabric(self) -> Family:
        """The family of its programmable logic."""
        return fabric_of(self.family)

    @property
    def slices(self) -> int:
        return int(self.resources.lut) // self.fabric.slice.luts

    @property
    def memory_luts(self) -> int:
        """Those of its LUTs that can be RAM or shift registers."""
        return int(self.resources.lut * self.fabric.memory_share)

    @property
    def allowed(self) -> dict[str, int]:
        """The most of each resource that has a cap."""
        available = {"slices": self.slices, **self.resources._asdict()}
        return {cap.resource: cap.of(available[cap.resource]) for cap in self.caps}

    def capped(self, caps: tuple[Cap, ...]) -> Board:
        return replace(self, caps=caps)

    def clock_at_most(self, mhz: float) -> float:
        """The fastest clock, in MHz, that the board can make and that is no faster than `mhz`."""
        limit = min(mhz, _PROCESSORS[self.family].fastest_mhz)
        if math.isfinite(mhz):
            for divisor in _DIVISORS:
                clock = self.pll_mhz / divisor
                # A clock as we print it, such as 333.33 for 1000 / 3, means that clock.
                if clock <= limit or round(clock, 2) <= limit:
                    return clock
        slowest = self.pll_mhz / _DIVISORS[-1] + _PRINTED_MHZ  # so that the figure is enough, however it is rounded
        raise InputError(f"{self.title} cannot make a clock of {mhz:g} MHz: ask for {slowest:.2f} MHz or more.")

    def clock_warnings(self, asked_mhz: float) -> tuple[str, ...]:
        """What someone who asks for that clock should know of the one that they get."""
        clock = self.clock_at_most(asked_mhz)
        rated = _PROCESSORS[self.family].port_mhz
        warnings = []
        if asked_mhz - clock > _PRINTED_MHZ / 2:
            warnings.append(
                f"{self.title} cannot make a clock of {asked_mhz:g} MHz, so it is rounded down to {clock:.2f} MHz"
            )
        if clock > rated:
            advised = round(self.clock_at_most(rated), 2)
            warnings.append(
                f"a clock of {clock:.2f} MHz is above the {rated:.0f} MHz for which the processor's ports are rated, "
                f"so the design may miss its timing or fail on the board; --clock-mhz {advised:g} is within it"
            )
        return tuple(warnings)

    def to_dict(self) -> dict[str, Any]:
        """The content of a board file."""
        stated = {key: getattr(self, key) for key in _KEYS}
        return {"format": FORMAT, **stated, "resources": self.resources.cells(), "aliases": list(self.aliases)}

    @staticmethod
    def from_dict(data: object, origin: str = "the board") -> Board:
        """`origin` names the data's source in a refusal."""
        try:
            return _parse(data)
        except ValueError as error:
            raise InputError(f"{origin}: {error}. {_EXAMPLE} is an example of a board file.") from None


_KEYS = [key for key in Board.__annotations__ if key != "caps"]


def fabric_of(family: str) -> Family:
    """The programmable logic of ZYNQ_7000 or ZYNQ_ULTRASCALE."""
    return _PROCESSORS[family].fabric


def shipped_boards() -> list[Board]:
    """From the smallest to the largest."""
    boards = [_read(path) for path in BOARDS.glob("*.toml")]
    return sorted(boards, key=lambda board: (board.resources.lut, board.name))


def boards_table() -> str:
    rows = [["Name", "Board", "Part", "Family", "Slices", "LUT", "FF", "BRAM18", "URAM", "DSP"]]
    for board in shipped_boards():
        amounts = [f"{amount:,}" for amount in (board.slices, *board.resources.cells().values())]
        rows.append([board.name, board.title, board.part, board.family, *amounts])
    advice = f"For another board, give --board a file like {_EXAMPLE}"
    return f"{aligned(rows, left=4)}\n\n{advice}"


def load_board(name_or_path: str | Path | Board) -> Board:
    """A shipped board, whatever the case and punctuation of its name, or the one that a TOML file describes."""
    if isinstance(name_or_path, Board):
        return name_or_path
    text = str(name_or_path)
    if isinstance(name_or_path, Path) or names_a_file(text):
        return _read(Path(text).expanduser())
    return _shipped_board(text)


def names_a_file(text: str) -> bool:
    return text.lower().endswith(".toml") or "/" in text


def _shipped_board(name: str) -> Board:
    boards = shipped_boards()
    known = {}
    for board in boards:
        for spelling in (board.name, board.title, *board.aliases):
            known[_plain(spelling)] = board
    wanted = _plain(name)
    if wanted in known:
        return known[wanted]

    hint = ""
    if re.fullmatch(r"(alveo)?u\d+c?|v80|vck\d+|vek\d+", wanted):
        hint = " Only Zynq boards are supported, not Alveo or Versal ones."
    elif nearest := difflib.get_close_matches(wanted, known, n=1):
        hint = f" Did you mean {known[nearest[0]].name}?"
    names = ", ".join(board.name for board in boards)
    raise InputError(f"Unknown board {name!r}.{hint} Give one of {names}, or a .toml file that describes yours.")


def _plain(name: str) -> str:
    """Only the letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", name.lower())


def _read(path: Path) -> Board:
    data = read_toml(path)
    if not any(key.lower() == "name" for key in data):
        data = {"name": path.stem, **data}
    return Board.from_dict(data, origin=str(path))


def _parse(data: object) -> Board:
    # Before the keys are checked, since a newer format may have keys that this one lacks.
    if isinstance(data, Mapping) and is_whole(data.get("format")) and data["format"] > FORMAT:
        raise ValueError(f"format {data['format']} needs a newer xnorflow; this one reads format {FORMAT}")
    fields = Fields(data, "a board", ["format", *_KEYS])
    fields.whole("format", least=FORMAT, most=FORMAT, default=FORMAT)

    name = fields.text("name", pattern=r".{1,80}", expected="one line of text")
    part = _part(fields)
    family = _family(fields, part)
    processor = _PROCESSORS[family]
    return Board(
        name=name,
        title=fields.text("title", pattern=r".{1,80}", expected="one line of text", default=name),
        part=part,
        family=family,
        port_bits=_port_bits(fields, family),
        control_base=_control_base(fields, processor.control_window),
        aliases=_aliases(fields),
        resources=_resources(fields),
        crystal_mhz=fields.number("crystal_mhz", least=25, most=60, default=_USUAL_CRYSTAL_MHZ),
        pll_mhz=fields.number("pll_mhz", least=500, most=3000, default=processor.pll_mhz),
        board_part=fields.text(
            "board_part",
            pattern=r"(?a)([\w.-]+(:[\w.-]+){2,3})?",
            expected="like vendor:board:part0",
            default="",
        ),
    )


def _part(fields: Fields) -> str:
    """In lower case, but for the LV of a low-voltage speed grade, as in xck26-sfvc784-2LV-c."""
    part = fields.text("part", pattern=r"(?a)[a-zA-Z][\w-]{4,60}", expected='a part number such as "xc7z020clg400-1"')
    return part.lower().replace("lv-", "LV-")


def _family(fields: Fields, part: str) -> str:
    """It follows from the part. A file may state it too, and must then agree."""
    matching = [family for family, processor in _PROCESSORS.items() if re.match(processor.parts, part)]
    if not matching:
        raise ValueError(f"part {part} is neither a Zynq-7000 (xc7z...) nor a Zynq UltraScale+ (xczu..., xck2...)")
    family = matching[0]
    stated = fields.text("family", pattern=r".+", expected="text", default=family)
    if _plain(stated) != _plain(family):
        raise ValueError(f"family is {stated!r}, but part {part} is a {family}")
    return family


def _port_bits(fields: Fields, family: str) -> int:
    bits = _PROCESSORS[family].port_bits
    stated = fields.given("port_bits", default=bits)
    if stated != bits:
        raise ValueError(f"port_bits must be {bits} on a {family}, not {stated!r}")
    return bits


def _control_base(fields: Fields, window: range) -> int:
    base = fields.given("control_base", default=window.start)
    if not is_whole(base) or base not in window:
        raise ValueError(f"control_base must be a multiple of {window.step:#x} from {window[0]:#x} to {window[-1]:#x}")
    return base


def _aliases(fields: Fields) -> tuple[str, ...]:
    aliases = fields.given("aliases", default=[])
    if not isinstance(aliases, list) or not all(isinstance(alias, str) for alias in aliases):
        raise ValueError(f"aliases must be a list of names, not {aliases!r}")
    return tuple(aliases)


def _resources(fields: Fields) -> Cost:
    amounts = Fields(fields.given("resources"), "resources", RESOURCES)
    return Cost(
        lut=amounts.whole("lut", least=1, most=10**8),
        ff=amounts.whole("ff", least=1, most=10**8),
        bram18=amounts.whole("bram18", least=1, most=10**6),
        uram=amounts.whole("uram", least=0, most=10**6, default=0),
        dsp=amounts.whole("dsp", least=0, most=10**6),
    )
