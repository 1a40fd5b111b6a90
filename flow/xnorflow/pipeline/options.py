"""The options of a build, checked in one place for the commands, the Python interface and FINN's folders."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from xnorflow.errors import InputError
from xnorflow.stage_order import STAGE_ORDER
from xnorflow.system.textfiles import nearest

if TYPE_CHECKING:
    from xnorflow.design.target import Target
    from xnorflow.target.boards import Board

BACKENDS = ("rtl", "hls")
WEIGHTS = ("constant", "writable")
TOOLCHAINS = ("auto", "vivado", "openxc7", "none")
CLOCK_MHZ = 100
_MOST_WEIGHT_BITS = 16
_LARGEST_SEED = 2**31 - 1  # the archived nextpnr takes an int


class EstimateOptions(TypedDict, total=False):
    """The command's options, spelled with underscores. None means the default."""

    target_cycles: int | None
    target_fps: float | Literal["max"] | None
    folding: str | os.PathLike[str] | Mapping[str, Any] | None
    cap: Mapping[str, int | str] | Sequence[str] | str | None
    clock_mhz: float | None
    backend: str | None
    weights: str | None
    input_type: str | None
    input_scale: float | None
    raw_input: str | None
    round_float_weights: int | None


class BuildOptions(EstimateOptions, total=False):
    """Each of the three for verification is a path, an array, or arrays by name."""

    verify_input: Any
    verify_labels: Any
    verify_output: Any
    toolchain: str | None
    seed: int | None
    until: str | None


@dataclass(frozen=True)
class Options:
    board: Board
    clock_mhz: float  # one that the board can make
    target: Target
    folding: Any
    backend: str
    weights: str | None  # None leaves it to a folding file
    input_type: str | None
    input_scale: float | None
    raw_input: str | None
    round_float_weights: int | None  # the bits
    verify_input: Any
    verify_labels: Any
    verify_output: Any
    toolchain: str
    seed: int | None  # the placer's
    until: str
    warnings: tuple[str, ...]
    folding_wins: bool = False  # FINN's rule: where a folding file and the target disagree, the target gives way

    @staticmethod
    def of(board: Any, given: Mapping[str, Any], known: type = BuildOptions) -> Options:
        """Values may be text, as a command line has them. `known` is the table of the options that may be given."""
        from xnorflow.design.target import Target
        from xnorflow.target.boards import Board, load_board
        from xnorflow.target.caps import read_caps

        for key in given.keys() - known.__annotations__.keys():
            raise InputError(f"there is no option {key!r} here; the nearest is {nearest(key, known.__annotations__)}")
        if not isinstance(board, str | os.PathLike | Board):
            raise InputError("a board is needed, such as --board pynq-z2; `xnorflow boards` lists them")
        for key in ("verify_labels", "verify_output"):
            if given.get(key) is not None and given.get("verify_input") is None:
                raise InputError(f"{flag(key)} needs --verify-input, the frames that it belongs to")

        board = load_board(os.fspath(board) if isinstance(board, os.PathLike) else board)
        asked = _positive(given, "clock_mhz") or CLOCK_MHZ
        clock = board.clock_at_most(asked)
        return Options(
            board=board.capped(read_caps(given.get("cap"))),
            clock_mhz=clock,
            target=Target.of(given.get("target_cycles"), given.get("target_fps")),
            folding=given.get("folding"),
            backend=choice("backend", given.get("backend"), BACKENDS, "rtl"),
            weights=None if given.get("weights") is None else choice("weights", given["weights"], WEIGHTS, ""),
            input_type=None if given.get("input_type") is None else str(given["input_type"]),
            input_scale=_positive(given, "input_scale"),
            raw_input=None if given.get("raw_input") is None else str(given["raw_input"]),
            round_float_weights=_weight_bits(given.get("round_float_weights")),
            verify_input=given.get("verify_input"),
            verify_labels=given.get("verify_labels"),
            verify_output=given.get("verify_output"),
            toolchain=choice("toolchain", given.get("toolchain"), TOOLCHAINS, "auto"),
            seed=seed_of(given.get("seed")),
            until=choice("until", given.get("until"), STAGE_ORDER, "package"),
            warnings=board.clock_warnings(asked),
        )


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def choice(key: str, value: object, choices: Collection[str], default: str) -> str:
    word = default if value is None else str(value).strip().lower()
    if word not in choices:
        advice = f"the nearest is {nearest(word, choices)}, and the choices are {', '.join(choices)}"
        raise InputError(f"{flag(key)} cannot be {value!r}; {advice}")
    return word


def seed_of(value: object) -> int | None:
    if value is None:
        return None
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) > _LARGEST_SEED:
        raise InputError(f"--seed must be a whole number from 0 to {_LARGEST_SEED}, not {value!r}")
    return int(text)


def _weight_bits(value: object) -> int | None:
    if value is None:
        return None
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,2}", text) or not 1 <= int(text) <= _MOST_WEIGHT_BITS:
        raise InputError(f"--round-float-weights must be a number of bits from 1 to {_MOST_WEIGHT_BITS}, not {value!r}")
    return int(text)


def _positive(given: Mapping[str, Any], key: str) -> float | None:
    """A number, or a fraction such as 1/255."""
    value = given.get(key)
    if value is None:
        return None
    above, slash, below = str(value).partition("/")
    try:
        number = float(above) / float(below if slash else 1)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"{flag(key)} must be a number above zero, not {value!r}")
    return number
