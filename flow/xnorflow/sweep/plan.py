"""What a sweep builds: every combination of its targets, clocks and seeds."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xnorflow.design.target import Target
from xnorflow.errors import InputError
from xnorflow.frontend.reading.files import read_model
from xnorflow.pipeline.options import CLOCK_MHZ, Options, flag
from xnorflow.stage_order import reaches
from xnorflow.sweep.work import Order
from xnorflow.target.boards import Board, names_a_file
from xnorflow.version import __version__

MOST_BUILDS = 1000
_LISTS = ("target_fps", "target_cycles", "clock_mhz")
_FILES = ("folding", "verify_input", "verify_labels", "verify_output")


@dataclass(frozen=True)
class Point:
    """One combination."""

    name: str  # of its folder, such as fps-5000_mhz-125_seed-2
    target: Target
    clock_mhz: float  # one that the board can make
    seed: int | None
    order: Order
    key: str  # the same only for the same release, files and options, however far they are built


@dataclass(frozen=True)
class Plan:
    model_name: str
    board: Board
    until: str
    points: tuple[Point, ...]
    warnings: tuple[str, ...]


def plan_sweep(model: str, board: Any, seeds: str | None, given: Mapping[str, str]) -> Plan:
    """`given` are a build's options as they were typed. Whatever is wrong with them is refused before any work."""
    common = {key: value for key, value in given.items() if key not in _LISTS}
    options = Options.of(board, common)
    if options.board.caps:  # in one spelling, so that the same caps give the same key
        common["cap"] = ",".join(f"{resource}={most}" for resource, most in options.board.allowed.items())
    if not reaches(options.until, "estimate"):
        raise InputError(f"a sweep compares estimates, so --until must be estimate or later, not {options.until}")
    targets = [{key: text} for key in ("target_fps", "target_cycles") for text in _items(given, key)] or [{}]
    clocks = _items(given, "clock_mhz") or [str(CLOCK_MHZ)]
    seed_numbers = _seeds(seeds)
    count = len(targets) * len(clocks) * len(seed_numbers)
    if count > MOST_BUILDS:
        raise InputError(f"that is {count:,} builds, and a sweep has at most {MOST_BUILDS:,}; give fewer values")

    files, paths = _files(model, board, common)
    common = {"board": board, **common, **paths, "until": options.until}
    digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
    points: dict[str, Point] = {}
    warnings: list[str] = []
    for target, clock, seed in itertools.product(targets, clocks, seed_numbers):
        varied = {**target, "clock_mhz": clock}
        own = Options.of(options.board, varied)
        warnings += own.warnings
        name = _name(own, seed)
        order = Order(name=name, release=__version__, files=files, options={**common, **varied, "seed": seed})
        points.setdefault(name, Point(name, own.target, own.clock_mhz, seed, order, _key(name, common, digests)))

    if len(seed_numbers) > 1 and (options.toolchain == "none" or not reaches(options.until, "bitstream")):
        warnings.append("a seed changes only the placement, so without a bitstream all seeds give the same design")
    return Plan(Path(model).name, options.board, options.until, tuple(points.values()), tuple(dict.fromkeys(warnings)))


def _items(given: Mapping[str, str], key: str) -> list[str]:
    if key not in given:
        return []
    items = [item.strip() for item in given[key].split(",") if item.strip()]
    if not items:
        raise InputError(f"{flag(key)} needs one or more values, with commas between them")
    if any(re.fullmatch(r"0[0-9]{2}", item) for item in items):
        raise InputError(f"commas separate the values of {flag(key)}, so write 20,000 as 20000; it is {given[key]!r}")
    return items


def _seeds(text: str | None) -> list[int | None]:
    if text is None:
        return [None]
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or not 1 <= int(text) <= MOST_BUILDS:
        raise InputError(f"--seeds is how many seeds to try, from 1 to {MOST_BUILDS:,}, not {text!r}")
    return list(range(1, int(text) + 1))


def _files(model: str, board: str, options: Mapping[str, str]) -> tuple[dict[str, bytes], dict[str, str]]:
    """A worker has none of our files. Gives them by their paths there, and those paths by option."""
    proto = read_model(Path(model).expanduser())  # which takes in its external data
    paths = {"model": f"model/{Path(model).name}"}
    files = {paths["model"]: proto.SerializeToString(deterministic=True)}

    sources = {key: options[key] for key in _FILES if key in options}
    if names_a_file(board):
        sources["board"] = board
    for key, source in sources.items():
        path = Path(source).expanduser()
        if not path.is_file():
            raise InputError(f"{flag(key)}: there is no file {source}")
        paths[key] = f"{key}/{path.name}"
        files[paths[key]] = path.read_bytes()
    return files, paths


def _name(options: Options, seed: int | None) -> str:
    """Values that mean the same, such as two clocks that the board rounds to one, give the same name."""
    target = options.target
    parts = []
    if target.fps is not None:
        parts.append("fps-max" if target.fps == math.inf else f"fps-{target.fps:.15g}")
    if target.cycles is not None:
        parts.append(f"cycles-{target.cycles}")
    parts.append(f"mhz-{options.clock_mhz:.5g}")
    if seed is not None:
        parts.append(f"seed-{seed}")
    return "_".join(parts)


def _key(name: str, options: Mapping[str, str], digests: Mapping[str, str]) -> str:
    meant = {key: digests.get(value, value) for key, value in options.items() if key != "until"}
    return hashlib.sha256(json.dumps([__version__, name, meant], sort_keys=True).encode()).hexdigest()
