"""The figures of a design before synthesis: the object in report.json."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from xnorflow import schema
from xnorflow.design import fit
from xnorflow.design.clock import expected_mhz
from xnorflow.design.graph import Design, Instance
from xnorflow.design.shell import board_cycles, shell_cost
from xnorflow.design.timing import latency
from xnorflow.hardware.blocks.loaded import WORD_BITS
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.hardware.stream import Stream
from xnorflow.network.graph import Network
from xnorflow.network.layer import Layer
from xnorflow.network.layers import MatVec
from xnorflow.schema import Report
from xnorflow.target.boards import Board
from xnorflow.target.cost import Cost
from xnorflow.version import __version__

_BASIS = {
    "rtl": "Cells come from formulas that are fitted to how Yosys maps the RTL to {family}. Vivado's will differ.",
    "hls": "These are the figures of the RTL with the same folding. Vitis HLS schedules and maps the C++ itself, "
    "so expect more cells and more latency; only its own report tells.",
}


def estimate_report(
    network: Network,
    design: Design,
    board: Board,
    clock_mhz: float,
    *,
    products: Iterable[Any] = (),
    paddings: Iterable[Any] = (),
    model_name: str = "",
    backend: str = "rtl",
    notes: Iterable[str] = (),
    warnings: Iterable[str] = (),
    curve: Sequence[Design] = (),
    advice: Callable[[], str] | None = None,
) -> Report:
    """`products`, `paddings` and `notes` are the front end's; `curve` holds other designs to compare with.

    `advice` is asked only if the design does not fit.
    """
    layers = {layer.name: layer for layer in network.layers}
    latency_cycles = latency(design)
    problem = fit.shortage(design, board)
    if problem and advice:
        problem += f" {advice()}"
    return Report(
        format=schema.FORMAT,
        version=__version__,
        model_name=model_name,
        backend=backend,
        board=cast(schema.BoardEntry, board.to_dict() | {"clock_mhz": clock_mhz}),
        estimate={
            **figures_of(design, board, clock_mhz),
            "latency_cycles": latency_cycles,
            "latency_us": latency_cycles / clock_mhz,
            "expected_mhz": round(expected_mhz(design, board), 1),
        },
        shell=_area(design, shell_cost(design, board), fit.shell_sites(design, board)),
        shares=_shares(design, board),
        caps=board.allowed,
        fit_problem=problem,
        bottleneck=_bottleneck(design, board, layers),
        streams=design.streams(),
        layers=_units(design, layers),
        wires=_wires(design),
        weights=_weights(design, layers),
        model=_model([cast(schema.ProductEntry, dataclasses.asdict(product)) for product in products]),
        padding=[cast(schema.PaddingEntry, dataclasses.asdict(padding)) for padding in paddings],
        curve=[figures_of(other, board, clock_mhz) for other in curve],
        basis=_BASIS[backend].format(family=board.fabric.name),
        notes=list(notes),
        warnings=list(warnings),
        until="estimate",
        not_run={},
    )


def _area(design: Design, cost: Cost, sites: Cost) -> schema.Area:
    return {**cost.cells(), "slices": design.device.family.slice.fewest(sites), "carry": round(cost.carry)}


def _shares(design: Design, board: Board) -> schema.Shares:
    used = fit.with_shell(design, board).cells()
    available = board.resources.cells()
    shares: schema.Shares = {"slices": fit.share_of_slices(design, board)}
    for resource in schema.RESOURCES:
        shares[resource] = used[resource] / max(available[resource], 1)
    return shares


def figures_of(design: Design, board: Board, clock_mhz: float) -> schema.Figures:
    clock_hz = clock_mhz * 1e6
    return {
        "cycles_per_frame": int(design.cycles),
        "fps": clock_hz / design.cycles,
        "board_fps": clock_hz / max(design.cycles, board_cycles(design, board)),
        "fits": fit.fits(design, board),
        **_area(design, design.cost, fit.core_sites(design)),
        "cost": fit.price(design.cost, board, design.device),
        "crowding": fit.crowding(design.cost, board),
    }


def _units(design: Design, layers: dict[str, Layer]) -> list[schema.UnitEntry]:
    return [_unit(instance, layers.get(instance.name), design) for instance in design.instances]


def _unit(instance: Instance, layer: Layer | None, design: Design) -> schema.UnitEntry:
    """A link has no layer."""
    unit = instance.unit
    return {
        "name": instance.name,
        "kind": layer.kind if layer else unit.kind,
        "link": layer is None,
        "origin": layer.origin if layer else "",
        "shape": [int(size) for size in layer.output.shape] if layer else [],
        "datatype": unit.outputs[0].datatype.name,
        "folding": dict(unit.folding),
        "depth": unit.depth if isinstance(unit, Fifo) else 0,
        "cycles": int(unit.cycles),
        "busy": unit.cycles / design.cycles,
        **_area(design, unit.cost, fit.unit_sites(design, unit.cost)),
        "inputs": list(instance.inputs),
        "outputs": list(instance.outputs),
    }


def _weights(design: Design, layers: dict[str, Layer]) -> schema.Weights:
    streamed = {part["layer"]: schema.frame_bytes(part) for part in design.streams().get("streamed", [])}
    entries: list[schema.LayerWeights] = [
        {
            "layer": instance.name,
            "memory": str(instance.unit.folding["weights"]),
            "bits": int(layer.weights.size * layer.weight_type.bits),
            "loaded_bytes": instance.unit.loaded_words * WORD_BITS // 8,
            "frame_bytes": streamed.get(instance.name, 0),
        }
        for instance in design.instances
        if isinstance(layer := layers.get(instance.name), MatVec)
    ]
    loader = design.streams().get("loader")
    file_words = loader["input"]["beats_per_frame"] if loader else 0
    return {"layers": entries, "loaded_bytes": file_words * WORD_BITS // 8, "frame_bytes": sum(streamed.values())}


def _wires(design: Design) -> dict[str, schema.WireEntry]:
    streams = design.streams()
    readers = {wire: instance.name for instance in design.instances for wire in instance.inputs}
    for port, described in zip(design.outputs, streams["outputs"]):
        readers[port.wire] = described["port"]

    def entry(wire: str, writer: str, stream: Stream) -> schema.WireEntry:
        return {
            "from": writer,
            "to": readers[wire],
            "datatype": stream.datatype.name,
            "lanes": int(stream.lanes),
            "bits": int(stream.bits),
            "beats": int(stream.beats),
            "length": int(stream.length),
        }

    wires = {}
    for port, described in zip(design.inputs, streams["inputs"]):
        wires[port.wire] = entry(port.wire, described["port"], port.stream)
    for instance in design.instances:
        for wire, stream in zip(instance.outputs, instance.unit.outputs):
            wires[wire] = entry(wire, instance.name, stream)
    return wires


def _bottleneck(design: Design, board: Board, layers: dict[str, Layer]) -> schema.Bottleneck:
    """Among equals a layer is blamed before a link, and a link before a port."""
    layers_first = sorted(design.instances, key=lambda instance: instance.name not in layers)
    times = {instance.name: instance.unit.cycles for instance in layers_first}
    streams = design.streams()
    for stream in streams["inputs"] + streams["outputs"]:
        times[stream["port"]] = stream["beats_per_frame"]
    name = max(times, key=lambda name: times[name])
    cycles = "1 cycle" if design.cycles == 1 else f"{design.cycles:,} cycles"
    text = f"The bottleneck is {name}, at {cycles} a frame"
    if (memory := board_cycles(design, board)) > design.cycles:
        text += f"; on the board it is the memory port, at {memory:,.6g}"
    return {"name": name, "cycles": int(design.cycles), "text": f"{text}."}


def _model(products: list[schema.ProductEntry]) -> schema.ModelWork:
    """What the model asks for, whatever the hardware: counted as qonnx does, with no discount for zeros."""
    kinds: dict[str, list[schema.ProductEntry]] = {}
    for product in products:
        kinds.setdefault(f"{product['input_datatype']} x {product['weight_datatype']}", []).append(product)
    return {
        **_total(products),
        "layers": products,
        "by_datatype": {kind: _total(own) for kind, own in kinds.items()},
    }


def _total(products: list[schema.ProductEntry]) -> schema.Work:
    return {
        "macs": sum(product["macs"] for product in products),
        "bops": sum(product["bops"] for product in products),
        "weight_bits": sum(product["weight_bits"] for product in products),
    }
