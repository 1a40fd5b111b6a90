"""The package's README.md: the layout of each stream of this build, and what its integers mean."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from xnorflow.generate.ip.component import VENDOR, VERSION
from xnorflow.generate.ip.interface import TOP, WIDEST_DMA_BYTES, Bus, Interface
from xnorflow.generate.scripts import TEMPLATES
from xnorflow.runtime.host import Host
from xnorflow.runtime.packing import element_bits
from xnorflow.runtime.program import HostOperation, HostProgram
from xnorflow.schema import Report, Streams, frame_bytes

_MOST_LISTED = 64  # values of a constant; a larger one is only named
_SYMBOLS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "GreaterOrEqual": ">=", "Greater": ">"}
_FORMS = {
    "Affine": "{} * {} + {}",
    "Bipolar": "where({}, +1, -1)",
    "Cast": "{}",
    "ROUND": "round_half_to_even({})",
    **{op: f"{{}} {symbol} {{}}" for op, symbol in _SYMBOLS.items()},
}
_HLS_NOTE = """
This package holds the RTL core. Vitis HLS writes the same package around its own core, in `project/ip/` of the folder
that it runs in: `bitstream/hls_synthesis/` for a build's bitstream, or `hls/` if you run `vitis.tcl` yourself.
"""
_LOADER_NOTE = """
**Its weights must be loaded first.** Send the {bytes:,} bytes of `bench/w_axis.bin` to `w_axis`, four in a beat, the
first lowest. `r_axis` then gives one beat, which equals the last four bytes if all went well. Until then the block
gives no result. The weights outlast a reset, but not a new bitstream. xnorflow's `docs/weights.md` has the details.
"""
_STREAMED_NOTE = """
**Some weights are streamed.** Each of these inputs takes its whole file for every frame, the first byte lowest, and
from its start after a reset. Feed them apart, so that one which is not ready holds up no other. xnorflow's
`docs/streaming.md` has the details.

| Stream | Layer | Bits of TDATA | Bytes a frame | File |
|---|---|--:|--:|---|
"""


def page(interface: Interface, host: Host, report: Report, library: str) -> str:
    ports = [bus.name for bus in interface.inputs]
    results = [bus.name for bus in interface.outputs]
    carried = [f"carried_{index}" for index in range(host.carried)]
    inputs = [f"inputs[{port.name!r}]" for port in host.inputs]
    outputs = [f"outputs[{port.name!r}]" for port in host.outputs]
    estimate = report["estimate"]
    template = (TEMPLATES / "ip_page.md").read_text(encoding="utf-8")
    return template.format(
        library=library,
        vlnv=f"{VENDOR}:{library}:{TOP}:{VERSION}",
        family=report["board"]["family"],
        clock_mhz=report["board"]["clock_mhz"],
        cycles=estimate["cycles_per_frame"],
        latency=estimate["latency_cycles"],
        backend=_HLS_NOTE if report.get("backend") == "hls" else "",
        loader=_LOADER_NOTE.format(bytes=report["weights"]["loaded_bytes"]) if interface.loader else "",
        streamed=_streamed_note(report["streams"]),
        streams="\n".join(map(_layout, interface.buses)),
        dma="\n".join(map(_dma_row, interface.buses)),
        inputs=_indented(_described_inputs(host), _listing(host.before, "before", inputs, ports + carried)),
        outputs=_indented(_listing(host.after, "after", results + carried, outputs)),
    )


def _streamed_note(streams: Streams) -> str:
    rows = [
        f"| `{part['port']}` | {part['layer']} | {part['bits']} | {frame_bytes(part):,} | `bench/{part['port']}.bin` |"
        for part in streams.get("streamed", [])
    ]
    return _STREAMED_NOTE + "\n".join(rows) + "\n" if rows else ""


def _layout(bus: Bus) -> str:
    stream = bus.stream
    datatype = stream["datatype"]
    bits = element_bits(datatype)
    code = "two's complement" if datatype.startswith(("INT", "TERNARY")) else "unsigned"
    if datatype == "BIPOLAR":
        code = "1 is +1, 0 is -1"
    cells = [
        f"`{bus.name}`",
        " × ".join(map(str, stream["shape"])),
        f"{datatype}: {code}",
        bits,
        stream["elements_per_beat"],
        stream["bits"],
        stream["beats_per_frame"],
    ]
    return _row(cells)


def _dma_row(bus: Bus) -> str:
    if bus.dma_bytes is None:
        advice = f"none: a beat is over {WIDEST_DMA_BYTES} bytes, so use a width converter"
        return _row([f"`{bus.width.name}`", advice, "", bus.core_bytes * bus.stream["beats_per_frame"]])
    return _row(
        [f"`{bus.width.name}`", bus.dma_bytes, 8 * bus.dma_bytes, bus.dma_bytes * bus.stream["beats_per_frame"]]
    )


def _row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _indented(*parts: Iterator[str]) -> str:
    """A block of code that no text of a model can end, as it could a fence."""
    return "\n".join(f"    {line}" for part in parts for line in part)


def _described_inputs(host: Host) -> Iterator[str]:
    for port in host.inputs:
        meaning = "in the model's units"
        if port.grid is not None and port.grid.raw:
            meaning = f"of raw {port.grid.datatype} integers, each meaning itself times {port.grid.scale!r}"
        yield f"# inputs[{port.name!r}] is one frame of shape {list(port.shape)}, {meaning}"


def _listing(program: HostProgram, key: str, arguments: Sequence[str], results: Sequence[str]) -> Iterator[str]:
    """The host's steps, one a line. `key` is the program's in deploy/host.npz."""
    names = list(arguments)
    for index, values in enumerate(program.constants):
        names.append(_constant(values, f"host_{key}_{index}"))
    for number, step in enumerate(program.steps):
        yield f"t{number} = {_expression(step, [names[place] for place in step.operands])}  # {step.dtype}"
        names.append(f"t{number}")
    for name, place in zip(results, program.results, strict=True):
        yield f"{name} = {names[place]}"


def _constant(values: np.ndarray, stored_name: str) -> str:
    if values.size > _MOST_LISTED:
        return stored_name
    # Each with the fewest digits that give it back in its own type.
    numbers = [str(value) for value in values.ravel()]
    if len(set(numbers)) == 1:
        return numbers[0]
    listed = f"array([{', '.join(numbers)}])"
    return listed if values.shape[-1] == math.prod(values.shape) else f"{listed}.reshape({list(values.shape)})"


def _expression(step: HostOperation, operands: Sequence[str]) -> str:
    if step.op in _FORMS:
        return _FORMS[step.op].format(*operands)
    if step.op == "Reshape":
        return f"{operands[0]}.reshape({list(step.attributes['shape'])})"
    if step.op == "Transpose":
        return f"{operands[0]}.reshape({list(step.attributes['shape'])}).transpose({list(step.attributes['axes'])})"
    settings = [f"{name}={value!r}" for name, value in step.attributes.items()]
    return f"{step.op}({', '.join([*operands, *settings])})"
