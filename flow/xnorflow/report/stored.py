"""A build's report.json, which marks it as finished and tells the engines and toolchains what was built."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

from xnorflow.errors import InputError
from xnorflow.finn.reports import finn_reports
from xnorflow.schema import FORMAT, PortStream, Report, every_stream
from xnorflow.system.files import json_text
from xnorflow.system.textfiles import read_json

REPORT = "report/report.json"


def report_files(report: Report) -> dict[str, str]:
    """The folder report/, with report.json last."""
    from xnorflow.report.html import render  # for start-up time: an estimate writes no page

    for_finn = {f"report/{name}": json_text(content) for name, content in finn_reports(report).items()}
    return for_finn | {"report/index.html": render(report), REPORT: json_text(report)}


def read_report(folder: Path) -> Report:
    path = folder / REPORT
    if not path.is_file():
        raise InputError(f"{folder} holds no finished build, as it has no {REPORT}; make one with build-dataflow")
    report: Any = read_json(path)
    try:
        if report["format"] > FORMAT:
            raise InputError(f"{path} was written by a later xnorflow; upgrade this one")
        sound = _can_be_run(report)
    except (TypeError, LookupError, ValueError):
        sound = False
    if not sound:
        raise InputError(f"{path} is damaged; build again")
    return report


def _can_be_run(report: Report) -> bool:
    """The engines put these figures into C++ and onto command lines, so they must be what they seem."""
    estimate = report["estimate"]
    if not all(0 <= cycles < 2**53 for cycles in (estimate["cycles_per_frame"], estimate["latency_cycles"])):
        return False
    inputs = report["streams"]["inputs"]
    outputs = report["streams"]["outputs"]
    every = every_stream(report["streams"])
    if not all(type(part["offset"]) is int and part["offset"] >= 0 for part in report["streams"].get("streamed", [])):
        return False
    return bool(inputs and outputs) and all(map(_is_stream, every["inputs"] + every["outputs"]))


def _is_stream(stream: PortStream) -> bool:
    from xnorflow.runtime.packing import element_bits  # for start-up time: --help needs no NumPy

    bits = stream["bits"]
    beats = stream["beats_per_frame"]
    lanes = stream["elements_per_beat"]
    if not all(type(number) is int and number > 0 for number in (bits, beats, lanes, *stream["shape"])):
        return False
    whole_bytes = (lanes * element_bits(stream["datatype"]) + 7) // 8
    return (
        re.fullmatch(r"([smw][0-9]*|r)_axis", stream["port"]) is not None
        and bits == 8 * whole_bytes
        and beats == (math.prod(stream["shape"]) + lanes - 1) // lanes
    )
