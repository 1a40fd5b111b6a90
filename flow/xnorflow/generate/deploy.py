"""The deploy folder, but for the bitstream: the two drivers, the manifest, the self-test's frames and a notebook."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from xnorflow import runtime
from xnorflow.design.shell import streamed_cycles
from xnorflow.generate.c_driver.files import c_driver_files
from xnorflow.generate.loader import weights_file
from xnorflow.generate.scripts import TEMPLATES
from xnorflow.generate.streamed import streamed_file
from xnorflow.runtime import manifest
from xnorflow.runtime.driver import HOST, SELF_TEST
from xnorflow.runtime.loader import WEIGHTS
from xnorflow.runtime.streamed import STREAMED

if TYPE_CHECKING:
    from xnorflow.design.graph import Design
    from xnorflow.network.graph import Network
    from xnorflow.target.boards import Board

RUNTIME = "xnorflow_runtime"  # the name of the package xnorflow.runtime on the board
_TEMPLATES = ("driver.py", "start.ipynb")

_TEST_FRAMES = 8
_TEST_ELEMENTS = 1 << 17  # the self-test has fewer frames, where they would hold more input values than this
_PIPELINE_CYCLES = 100  # an allowance for each unit's registers, which only lengthens the driver's timeout


def deploy_files(
    network: Network, design: Design, board: Board, clock_mhz: float, identifier: int, frames: Mapping[str, np.ndarray]
) -> dict[str, bytes | str]:
    """By path within `deploy/`. The first few of `frames`, which are model inputs by name, become the self-test."""
    host, host_arrays = network.host.to_stored()
    self_test = _self_test(network, frames)
    archives = {
        HOST: _archive(host_arrays),
        SELF_TEST: _archive(self_test),
    }
    weights = weights_file(design)
    if weights:
        archives[WEIGHTS] = weights
    if design.streaming:
        archives[STREAMED] = streamed_file(design)
    described = manifest.Manifest(
        identifier=identifier,
        board=board.to_dict(),
        clock_mhz=clock_mhz,
        cycles_per_frame=int(design.cycles),
        longest_pause=_longest_pause(design) + streamed_cycles(design, board),
        streams=design.streams(),
        host=host,
        checksums={name: manifest.checksum(data) for name, data in archives.items()},
    )
    c_files = c_driver_files(network, described, self_test, weights, archives.get(STREAMED, b""))
    in_c = {f"c/{name}": content for name, content in c_files.items()}
    return {**_driver_files(), **archives, manifest.NAME: described.text(), **in_c}


def _driver_files() -> dict[str, bytes]:
    """The files that are the same in every build."""
    files = {name: (TEMPLATES / name).read_bytes() for name in _TEMPLATES}
    for module in sorted(Path(runtime.__file__).parent.glob("*.py")):
        files[f"{RUNTIME}/{module.name}"] = module.read_bytes()
    return files


def _longest_pause(design: Design) -> int:
    """More cycles than a working core can keep its ports still: as if the units took a frame one after the other."""
    in_turn = sum(instance.unit.cycles + _PIPELINE_CYCLES for instance in design.instances)
    return int(design.cycles + in_turn)


def _self_test(network: Network, frames: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A few frames, the integers that the core gets and must give for them, and the outputs that the host makes."""
    host = network.host
    frame_elements = sum(tensor.size for tensor in network.inputs)
    count = max(1, min(_TEST_FRAMES, _TEST_ELEMENTS // frame_elements))
    chosen, _ = host.accept({name: stack[:count] for name, stack in frames.items()})
    sent, carried = host.prepare(chosen)
    integers = network.run(sent)
    outputs = host.dequantise(integers, carried)
    return {
        **{f"input_{index}": chosen[port.name] for index, port in enumerate(host.inputs)},
        **{f"sent_{index}": values for index, values in enumerate(sent)},
        **{f"stream_{index}": values for index, values in enumerate(integers)},
        **{f"output_{index}": outputs[port.name] for index, port in enumerate(host.outputs)},
    }


def _archive(arrays: Mapping[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()
