"""Everything that the `generate` stage writes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from xnorflow.generate.deploy import deploy_files
from xnorflow.generate.hls import check_widths, hls_files
from xnorflow.generate.ip.package import hls_ip_files, ip_files
from xnorflow.generate.loader import RECEIPT_BYTES, weights_file
from xnorflow.generate.rtl import rtl_files
from xnorflow.generate.scripts import script_files
from xnorflow.generate.shell import identify, shell_files
from xnorflow.generate.streamed import streamed_parts
from xnorflow.runtime.packing import pack
from xnorflow.schema import RECEIPT_PORT, WEIGHTS_PORT

if TYPE_CHECKING:
    from xnorflow.design.graph import Design
    from xnorflow.network.graph import Network
    from xnorflow.schema import Report
    from xnorflow.target.boards import Board

BENCH_FRAMES = 2


def source_files(
    network: Network, design: Design, board: Board, report: Report, frames: Mapping[str, np.ndarray]
) -> tuple[dict[str, str | bytes], int]:
    """The files by their paths in the build folder, and the identifier of this hardware.

    The first few of `frames` go to the test benches and the driver's self-test.
    """
    backend = report["backend"]
    if backend == "hls":
        check_widths(design)
    clock_mhz = design.device.clock_mhz
    core = rtl_files(design)
    identifier = identify(core, board)
    bench_data = _bench_data(network, design, frames)
    if load := weights_file(design):
        bench_data |= {f"{WEIGHTS_PORT}.bin": load, f"{RECEIPT_PORT}.bin": load[-RECEIPT_BYTES:]}
    bench_data |= {f"{port}.bin": part for port, part in streamed_parts(design).items()}
    folders: dict[str, Mapping[str, str | bytes]] = {
        "rtl/": core | shell_files(design, board, identifier),
        "hls/": {**hls_files(design), **bench_data},
        "hls/ip/": hls_ip_files(report, identifier),
        "ip/": ip_files(core, report, network.host, bench_data),
        "deploy/": deploy_files(network, design, board, clock_mhz, identifier, frames),
        "": script_files(design, board, clock_mhz, backend),
    }
    by_path = {}
    for folder, files in folders.items():
        for name, content in files.items():
            by_path[folder + name] = content
    return by_path, identifier


def _bench_data(network: Network, design: Design, frames: Mapping[str, np.ndarray]) -> dict[str, bytes]:
    """For each port, the beats that a test bench sends or expects."""
    first_frames = {name: stack[:BENCH_FRAMES] for name, stack in frames.items()}
    inputs = network.host.quantise(first_frames)
    outputs = network.run(inputs)
    streams = design.streams()
    pairs = zip([*inputs, *outputs], streams["inputs"] + streams["outputs"], strict=True)
    return {f"{stream['port']}.bin": pack(values, stream).tobytes() for values, stream in pairs}
