"""The one schema of report.json. docs/commands.md describes it for users.

The format is released: keys may be added, but none renamed or removed. A key that an earlier release did not write
must be `NotRequired`, since its folders are still read.
"""

from typing import Literal, NotRequired, TypedDict, cast

FORMAT = 1
WEIGHTS_PORT = "w_axis"
RECEIPT_PORT = "r_axis"
STREAMED_ALIGNMENT = 256  # bytes, of each part of the streamed weights: whole bursts, on any board
SIGN = "sign"  # the links behind a matrix with streamed weights; design/streaming.py says what they do
REORDER = "reorder"

Resource = Literal["lut", "ff", "bram18", "uram", "dsp"]
RESOURCES: tuple[Resource, ...] = ("lut", "ff", "bram18", "uram", "dsp")
Shares = dict[Resource | Literal["slices"], float]  # of the board, for the core and the shell together


class Cells(TypedDict):
    lut: int  # every LUT site, memories and shift registers included
    ff: int
    bram18: int
    uram: int
    dsp: int


class Area(Cells):
    slices: NotRequired[int]  # the fewest that any placer could use; on an UltraScale+, CLBs
    carry: NotRequired[int]  # carry cells, of which a slice has one


# What the `estimate` stage writes.


class Figures(Area):
    """A core's speed and cost."""

    cycles_per_frame: int
    fps: float
    board_fps: float  # `fps`, limited by the memory port
    fits: bool
    cost: float  # the sum of its shares of the board
    crowding: NotRequired[float]  # what the optimiser adds to `cost` for resources of which it takes a large share


class CoreEstimate(Figures):
    latency_cycles: int
    latency_us: float
    expected_mhz: NotRequired[float]  # the highest clock that the routed design should allow


class BoardEntry(TypedDict):
    """The content of a board file, and the clock of this build."""

    format: int
    name: str
    title: str
    part: str
    family: str
    resources: Cells
    port_bits: int
    control_base: int
    crystal_mhz: float
    pll_mhz: float
    board_part: str
    aliases: list[str]
    clock_mhz: float


class PortStream(TypedDict):
    """How frames cross one of the core's ports. manifest.json has these too."""

    port: str
    bits: int
    beats_per_frame: int
    elements_per_beat: int
    datatype: str
    shape: list[int]


class LoaderStreams(TypedDict):
    """For these, a frame is one load."""

    input: PortStream  # the words of the weights file
    output: PortStream  # the receipt


class StreamedPort(PortStream):
    """An input that takes the same bytes for each frame: one layer's weights."""

    layer: str
    offset: int  # of those bytes, in the file of streamed weights


class Streams(TypedDict):
    inputs: list[PortStream]
    outputs: list[PortStream]
    loader: NotRequired[LoaderStreams]  # only if weights are loaded
    writable: NotRequired[bool]  # only if the loader takes other models' weights too
    streamed: NotRequired[list[StreamedPort]]  # only if weights are streamed


class UnitEntry(Area):
    name: str
    kind: str
    link: bool  # a converter, fork or FIFO, and not a layer
    origin: str  # the ONNX node
    shape: list[int]
    datatype: str
    folding: dict[str, int | str]
    depth: int  # of a FIFO
    cycles: int
    busy: float
    inputs: list[str]  # wires
    outputs: list[str]


WireEntry = TypedDict(
    "WireEntry",
    {
        "from": str,
        "to": str,
        "datatype": str,
        "lanes": int,
        "bits": int,
        "beats": int,
        "length": NotRequired[int],  # of a vector, each of which starts on a new beat
    },
)


class Bottleneck(TypedDict):
    name: str
    cycles: int
    text: str


class Work(TypedDict):
    macs: int
    bops: int
    weight_bits: int


class ProductEntry(Work):
    layer: str
    node: str
    input_datatype: str
    weight_datatype: str
    weights: int
    nonzero_weights: int


class ModelWork(Work):
    layers: list[ProductEntry]
    by_datatype: dict[str, Work]


class LayerWeights(TypedDict):
    layer: str
    memory: str  # as in a folding file
    bits: int  # of the weights themselves, without what pads their table
    loaded_bytes: int
    frame_bytes: NotRequired[int]


class Weights(TypedDict):
    layers: list[LayerWeights]
    loaded_bytes: int  # at the start: the size of the weights file
    frame_bytes: int  # read from the board's memory for each frame


class Writable(TypedDict):
    """Of a build with --weights writable."""

    options: dict[str, int | float | str | None]  # those that `xnorflow weights` needs, and finds nowhere else
    constant: Figures | None  # of the core that this one model would need at the same rate, by formulas


class PaddingEntry(TypedDict):
    layer: str
    origin: str
    corrected: bool
    text: str


class HostNodeEntry(TypedDict):
    name: str
    op: str
    side: str  # "before" or "after" the core
    macs: int
    converts: bool  # it only scales, rounds or moves values
    us: float  # a guess at its time for a frame, on the board's processor


class HostWork(TypedDict):
    macs: int  # for a frame
    before: list[str]  # the names of ONNX nodes
    after: list[str]
    nodes: list[HostNodeEntry]
    processor: str
    fps: float  # a guess at what that processor can keep up with


class RawInput(TypedDict):
    datatype: str
    scale: float  # what the integer 1 stands for


class RoundedLayerEntry(TypedDict):
    node: str
    weights: int
    error: float  # the root mean square of their change, over their own


class RoundingChange(TypedDict):
    """The build's outputs against those of the model as it was."""

    frames: int
    seeded: bool  # and not the user's own
    largest_change: float
    relative_change: float | None  # of the root mean square
    changed_classes: int | None  # frames with another top class
    accuracy_before: float | None
    accuracy_after: float | None


class Rounding(TypedDict):
    """What --round-float-weights did."""

    bits: int
    layers: list[RoundedLayerEntry]
    change: NotRequired[RoundingChange]  # from `generate` on


# What the later stages add.


class Check(TypedDict):
    name: str
    status: Literal["passed", "not run", "failed"]
    detail: str


class Verification(TypedDict, total=False):
    """The figures are there once the `network` check has passed."""

    checks: list[Check]
    frames: int
    tensors: int
    values: int
    ties: int
    ties_by_layer: dict[str, int]
    accuracy: float | None


class Measured(TypedDict):
    cycles_per_frame: float
    latency_cycles: int


class Counted(Area):
    """What synthesis gives, with all that its slices follow from."""

    idle_lut: NotRequired[int]  # LUT sites that carry chains take without any logic in them
    memory_lut: NotRequired[int]  # those of `lut` that are RAM or shift registers
    control_sets: NotRequired[int]


class UnitCells(Counted):
    parts: dict[str, Counted]


LogicPath = TypedDict("LogicPath", {"from": str, "to": str, "cells": list[str]})
RoutedPath = TypedDict("RoutedPath", {"from": str, "to": str, "logic_ns": float, "routing_ns": float, "cells": int})


class Ecp5Route(TypedDict):
    tool: str
    device: str
    clock_mhz: float
    critical_path: RoutedPath
    lut4: int
    ff: int
    bram18: int
    dsp: int
    bitstream: str


class Synthesis(Counted):
    tool: str
    family: NotRequired[str]  # of the cells; an earlier release made those of the 7-series for every board
    carry4: int  # CARRY4 cells, whatever the family
    logic_ns: float  # by the delays of the 7-series, whatever the family
    critical_path: LogicPath | None
    layers: dict[str, UnitCells]
    route: Ecp5Route | None


class HlsFigures(Cells):
    """What Vitis HLS expects of the core. It leaves a figure open where it cannot tell."""

    tool: str
    cycles_per_frame: int | None
    latency_cycles: int | None
    period_ns: float | None


class Placed(Cells):
    """What a toolchain counted, for the whole chip."""

    tool: str
    slices: NotRequired[int | None]
    # Only from the open flow.
    seed: NotRequired[int]
    router_fmax_mhz: NotRequired[float]
    true_wires: NotRequired[bool]


class Vendor(Placed):
    clock_mhz: float
    fmax_mhz: NotRequired[float | None]
    slack_ns: float
    hold_slack_ns: float | None
    hls: HlsFigures | None


class Report(TypedDict):
    format: int
    version: str
    model_name: str
    backend: str
    board: BoardEntry
    estimate: CoreEstimate
    shell: Area
    shares: Shares
    fit_problem: str | None
    bottleneck: Bottleneck
    streams: Streams
    layers: list[UnitEntry]
    wires: dict[str, WireEntry]
    model: ModelWork
    padding: list[PaddingEntry]
    curve: list[Figures]
    basis: str
    notes: list[str]
    warnings: list[str]
    until: str  # the last stage that has run
    not_run: dict[str, str]  # why, by stage or check

    caps: NotRequired[dict[str, int]]  # the most that the core and the shell may take, of each resource with a cap
    weights: NotRequired[Weights]
    writable: NotRequired[Writable]
    host: NotRequired[HostWork]
    raw_input: NotRequired[RawInput]
    rounding: NotRequired[Rounding]
    identifier: NotRequired[int]
    verification: NotRequired[Verification]
    measured: NotRequired[Measured]
    synthesis: NotRequired[Synthesis]
    vendor: NotRequired[Vendor]


def every_stream(streams: Streams) -> Streams:
    """All that the core has, in the shell's order: on each side the frames', the loader's, and any streamed weights."""
    inputs = list(streams["inputs"])
    outputs = list(streams["outputs"])
    if "loader" in streams:
        inputs.append(streams["loader"]["input"])
        outputs.append(streams["loader"]["output"])
    return {"inputs": [*inputs, *streams.get("streamed", [])], "outputs": outputs}


def frame_bytes(stream: PortStream) -> int:
    return stream["beats_per_frame"] * stream["bits"] // 8


def streamed_bytes(streams: Streams) -> int:
    """The size of the file of streamed weights, which is also where a further part would begin."""
    end = max((stream["offset"] + frame_bytes(stream) for stream in streams.get("streamed", [])), default=0)
    return end + -end % STREAMED_ALIGNMENT


def link_of(matrix: str, kind: str) -> str:
    """The `SIGN` or the `REORDER` of a matrix has its number."""
    return f"{kind}_{matrix.rpartition('_')[2]}"


def with_shell(report: Report) -> Cells:
    """The estimate of the whole accelerator."""
    total = {resource: report["estimate"][resource] + report["shell"][resource] for resource in RESOURCES}
    return cast(Cells, total)
