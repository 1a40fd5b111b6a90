"""The tool's own time and memory, as whole processes."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from benchmarks import engine, networks

RUNS = 21  # of each command, in turn: single runs differ by a third


class Usage(NamedTuple):
    seconds: float
    mebibytes: int
    processor_seconds: float  # which other work on the machine changes least


def usage(command: str, *arguments: object) -> Usage:
    """In a folder of its own, with no compiled simulator in the cache."""
    tools = subprocess.check_output([_script("xnorflow"), "tools", "path"], text=True).strip()
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        environment = os.environ | {"XDG_CACHE_HOME": scratch, "PATH": tools + os.pathsep + os.environ["PATH"]}
        start = time.perf_counter()
        process = subprocess.Popen(
            [_script(command), *map(str, arguments)], cwd=scratch, env=environment, stdout=log, stderr=log
        )
        _, status, resources = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise RuntimeError(log.read())
        return Usage(
            seconds=round(time.perf_counter() - start, 2),
            mebibytes=resources.ru_maxrss // 1024,
            processor_seconds=round(resources.ru_utime + resources.ru_stime, 2),
        )


def _script(name: str) -> Path:
    return Path(sys.executable).with_name(name)


def _build(model: Path, until: str, board: str = "pynq-z2") -> Usage:
    return usage("build-dataflow", model.resolve(), "--board", board, "--out", "build", "--until", until)


def tool(models: dict[str, Path]) -> Iterator[tuple[object, ...]]:
    yield "Figure", "Ours", "Limit", "FINN"
    for name, limits, finn in (("tfc", (1, 5, 500, 90), 1.53), ("cnv", (1.5, 20, 1536, 300), 3.05)):
        model, title = models[name].resolve(), name.upper()
        commands = ("xnorflow", "estimate", model, "--board", "pynq-z2"), ("qonnx-inference-cost", model)
        times = [[usage(*command).processor_seconds for command in commands] for _ in range(RUNS)]
        ours, theirs = np.median(times, axis=0)
        yield f"{title}: `xnorflow estimate`, seconds", float(ours), "", ""
        yield f"{title}: the same, over `qonnx-inference-cost`", round(ours / theirs, 2), limits[0], finn
        generate = _build(model, "generate")
        yield f"{title}: to `generate`, seconds", generate.seconds, limits[1], ""
        yield f"{title}: to `generate`, MiB", generate.mebibytes, limits[2], ""
        yield f"{title}: to `verify`, seconds", _build(model, "verify").seconds, limits[3], ""
    for row in engine.measure(models["tfc"]):
        yield *row, ""


def large(_: object) -> Iterator[tuple[object, ...]]:
    """A binary ResNet-18 for the ZCU102. The limits are 30 s, 120 s and 4,096 MiB; half the width shows the growth."""
    yield "Million weights", "`estimate`, seconds", "To `generate`, seconds", "MiB"
    for width in (32, 64):
        with tempfile.TemporaryDirectory() as scratch:
            model, path = networks.resnet18(width), Path(scratch, "resnet.onnx")
            onnx.save(model, path)
            weights = sum(np.prod(tensor.dims) for tensor in model.graph.initializer if len(tensor.dims) > 1)
            estimate = usage("xnorflow", "estimate", path, "--board", "zcu102")
            generate = _build(path, "generate", "zcu102")
            yield round(weights / 1e6, 1), estimate.seconds, generate.seconds, generate.mebibytes
