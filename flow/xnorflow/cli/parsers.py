"""What the commands take, and their `--help`. Values stay text here; options.py checks them."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xnorflow.cli import commands
from xnorflow.engines import ENGINES
from xnorflow.pipeline.options import BACKENDS, CLOCK_MHZ, TOOLCHAINS, WEIGHTS
from xnorflow.stage_order import STAGE_ORDER
from xnorflow.version import __version__

_SEED = "the placer's seed; without it, openXC7 tries a few when it narrowly misses the clock"
_CAP = "the most that it may take of slices, lut, ff, bram18, uram or dsp, such as dsp=50%%; may be repeated"
_STYLE: dict[str, Any] = {"formatter_class": RawDescriptionHelpFormatter, "argument_default": SUPPRESS}
_STATUS = (
    "exit status: 0 done, 2 the input or an option cannot be used, 1 a tool failed or verification found a difference"
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        usage="%(prog)s MODEL.onnx --board BOARD --out DIR [options]\n       %(prog)s FINN_DIR [options]",
        description="Compile a quantised network into a verified streaming FPGA accelerator, with its driver.",
        epilog=f"example:\n  %(prog)s model.onnx --board pynq-z2 --out build --target-fps 100000\n\n{_STATUS}",
        **_STYLE,
    )
    parser.set_defaults(command=commands.build)
    add = parser.add_argument
    add("--version", action="version", version=f"xnorflow {__version__}")
    add("model", metavar="MODEL.onnx | FINN_DIR", help="a model, or a folder with FINN's dataflow_build_config.json")
    add("--out", metavar="DIR", help="the build folder: new, empty, or holding an earlier build")
    _design_options(parser)
    add_later = _later_options(parser)
    add_later("--seed", metavar="N", help=_SEED)
    return parser


def xnorflow_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="xnorflow",
        description="Estimate a network, and run or finish what build-dataflow made of it.",
        epilog=_STATUS,
        **_STYLE,
    )
    parser.add_argument("--version", action="version", version=f"xnorflow {__version__}")
    top = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(group: Any, name: str, function: Callable[..., None], **style: Any) -> ArgumentParser:
        added = group.add_parser(name, help=function.__doc__, description=function.__doc__, **_STYLE, **style)
        added.set_defaults(command=function)
        return added

    estimate = command(top, "estimate", commands.estimate)
    estimate.add_argument("model", metavar="MODEL.onnx", help="a QONNX model")
    estimate.add_argument("--json", dest="as_json", action="store_true", help="print what report.json would hold")
    _design_options(estimate)

    engines = "engines:\n" + "\n".join(f"  {name:<8} {what}" for name, what in ENGINES.items())
    add = _on_a_build(command(top, "run", commands.run, epilog=engines))
    add("--engine", metavar="ENGINE", help="what runs it (default python)")
    add("--input", dest="x", metavar="X.npy", required=True, help="frames in the model's layout and units, or a .npz")
    add("--output", type=Path, metavar="Y.npy", help="where the model's outputs go; .npz for several")
    add("--labels", metavar="L.npy", help="each frame's class: prints the accuracy")
    add("--waves", type=Path, metavar="FILE.fst", help="where a waveform of every signal goes; for the engine rtl")
    add("--dump", type=Path, metavar="FOLDER", help="where every layer's tensor goes, named by its ONNX node")

    weights = command(top, "weights", commands.weights)
    add = _on_a_build(weights)
    add("model", metavar="MODEL.onnx", help="a model with the shapes and declared types of that build's")
    add("--out", metavar="NEW", required=True, help="the new build's folder: new, empty, or holding an earlier build")
    _verification_options(weights)

    add = _on_a_build(command(top, "synth", commands.synth))
    add("--route", action="store_true", help="also place and route it, for a Lattice ECP5")
    add = _on_a_build(command(top, "bitstream", commands.bitstream))
    add("--toolchain", metavar="|".join(TOOLCHAINS[:-1]), help="who makes it; auto takes the first one found")
    add("--seed", metavar="N", help=_SEED)
    # Its lists take the place of a build's single values. And --seed must not pass for the start of --seeds.
    _sweep_options(command(top, "sweep", commands.sweep, conflict_handler="resolve", allow_abbrev=False))
    command(top, "boards", commands.boards)
    command(top, "doctor", commands.doctor)

    tools = top.add_parser("tools", help="Fetch Verilator, Yosys and Icarus, or say where they are.")
    actions = tools.add_subparsers(title="commands", metavar="COMMAND", required=True)
    add = command(actions, "install", commands.install_tools).add_argument
    add("--if-needed", action="store_true", help="fetch nothing if tools that are new enough are at hand")
    command(actions, "path", commands.tools_path)
    return parser


def _on_a_build(parser: ArgumentParser) -> Callable[..., object]:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a build folder")
    return parser.add_argument


def _sweep_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx", help="a QONNX model")
    parser.add_argument("--out", metavar="DIR", required=True, help="a new or an empty folder, or an earlier sweep")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler; without it, this machine builds")
    add = parser.add_argument_group("what varies").add_argument
    _design_options(parser)
    add("--target-fps", metavar="A,B", help="rates in frames a second, or max")
    add("--target-cycles", metavar="A,B", help="more targets, in cycles a frame")
    add("--clock-mhz", metavar="F,G", help=f"the clocks to try each target at (default {CLOCK_MHZ})")
    add("--seeds", metavar="N", help="place each design with the seeds 1 to N")
    _later_options(parser)


def _verification_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("verification").add_argument
    add("--verify-input", metavar="X.npy", help="verify on these frames in place of seeded random ones")
    add("--verify-labels", metavar="L.npy", help="their classes: reports the accuracy")
    add("--verify-output", metavar="Y.npy", help="the outputs that they must give")


def _later_options(parser: ArgumentParser) -> Callable[..., object]:
    _verification_options(parser)
    add = parser.add_argument_group("how far").add_argument
    add("--toolchain", metavar="|".join(TOOLCHAINS), help="who makes the bitstream; auto takes the first one found")
    add("--until", metavar="STAGE", help=f"stop after that stage: {' '.join(STAGE_ORDER)}")
    return add


def _design_options(parser: ArgumentParser) -> None:
    parser.add_argument("--board", metavar="NAME|FILE.toml", help="one of `xnorflow boards`, or your own description")
    default = "With no target: the fastest design that costs at most twice the cheapest, and fits."
    add = parser.add_argument_group("speed and cost", default).add_argument
    add("--target-cycles", metavar="N", help="the cheapest design whose core takes at most N cycles a frame")
    add("--target-fps", metavar="N|max", help="the cheapest for N frames a second, or the fastest that fits")
    add("--folding", metavar="FILE.json", help="parallelism and memory for named layers, in our format or FINN's")
    add("--cap", action="append", metavar="RESOURCE=N[%]", help=_CAP)
    add("--clock-mhz", metavar="F", help=f"default {CLOCK_MHZ}; rounded down to a clock that the board can make")
    add("--backend", metavar="|".join(BACKENDS), help="which source goes into the bitstream (default rtl)")
    add("--weights", metavar="|".join(WEIGHTS), help="writable: one bitstream for all models of these shapes and types")
    add = parser.add_argument_group("for an input of integers").add_argument
    add("--input-type", metavar="T", help="for a model with no input quantiser: its integers, such as UINT8 or BIPOLAR")
    add("--raw-input", metavar="T", help="the core takes a sensor's integers, and does the model's input steps itself")
    add("--input-scale", metavar="S", help="real value = integer x S; a fraction such as 1/255 will do")
    add = parser.add_argument_group("for layers with float weights, which otherwise run on the host").add_argument
    add(
        "--round-float-weights", metavar="BITS", help="round them, and build them in the core. This changes the results"
    )
