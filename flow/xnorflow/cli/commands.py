"""What each command does. A function's first line is its `--help`, and it imports only what it needs."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from xnorflow import api
from xnorflow.errors import InputError, system_errors
from xnorflow.pipeline.options import TOOLCHAINS, Options, choice, seed_of
from xnorflow.stage_order import reaches
from xnorflow.system import progress
from xnorflow.system.files import json_text


def build(model: str, **given: Any) -> None:
    project = None
    if model and Path(model).is_dir():
        from xnorflow.finn.project import read_project

        project = read_project(Path(model), given)
    settings = dict(project.settings if project else given)
    board, out = settings.pop("board", None), settings.pop("out", None)
    if not (project or board or Path(model).exists()):
        raise InputError(f"there is no file or folder {model}")
    options = Options.of(board, settings)
    if project:
        wins = bool(settings["folding"] and settings["target_fps"]) and "target_fps" not in given
        options = dataclasses.replace(options, warnings=project.warnings + options.warnings, folding_wins=wins)

    built = api.build_with(options, project.model if project else model, out)
    if reaches(options.until, "estimate"):
        print(f"{built.estimate}\n\nThe build is in {out}; open {Path(out, 'report', 'index.html')} for its report.")
        for line in project.not_made(built.report) if project else ():
            progress.say(line)


def estimate(model: str, board: Any = None, as_json: bool = False, **options: Any) -> None:
    """Print cost and speed before synthesis. Needs no outside program, and writes nothing."""
    result = api.estimate(model, board, **options)
    print(json_text(result.report).rstrip() if as_json else result)


def run(
    folder: Path,
    x: str,
    engine: str = "python",
    output: Path | None = None,
    labels: str | None = None,
    waves: Path | None = None,
    dump: Path | None = None,
) -> None:
    """Run frames through a build."""
    from xnorflow.engines import frames

    if output is None and labels is None and waves is None and dump is None:
        raise InputError(
            "give --output for the results, --labels for the accuracy, or --waves or --dump to look inside"
        )
    if waves and waves.resolve() in [Path(path).expanduser().resolve() for path in (x, labels, output) if path]:
        raise InputError(f"{waves} is another of this run's files; give --waves a name of its own")
    built = api.Build(folder)
    network = api.open_network(built)
    inputs, single = frames.accept(network.host, x)
    if labels is not None:
        frames.check_labels(network.host, inputs, labels)
    if output is not None:
        frames.check_destination(output, network.host, [x, labels])
    outputs = api.infer(built, network, inputs, engine, waves, dump)
    if output is not None:
        frames.write_results(output, {name: y[0] if single else y for name, y in outputs.items()})
    if labels is not None:
        right, count = frames.correct(outputs, labels), len(next(iter(outputs.values())))
        print(f"Accuracy: {right:,} of {count:,} frames, {right / count:.2%}.")


def weights(folder: Path, model: str, out: str, **verification: str) -> None:
    """Build another model for the hardware of a writable build, with no synthesis."""
    from xnorflow.pipeline.refill import refill

    if not out:
        raise InputError("a folder for the new build is needed, such as --out retrained")
    with system_errors():
        refill(folder.expanduser(), model, Path(out).expanduser(), verification)
    print(f"The build is in {out}. On a running board, give {Path(out, 'deploy')} to the driver's change_weights.")


def synth(folder: Path, route: bool = False) -> None:
    """Synthesise the core with Yosys, and print its cells beside the estimate."""
    from xnorflow.pipeline.resume import synthesise

    print(synthesise(folder, route))


def bitstream(folder: Path, toolchain: str | None = None, seed: str | None = None) -> None:
    """Make a build's bitstream, without repeating work that is finished."""
    from xnorflow.pipeline.resume import make_bitstream

    print(make_bitstream(folder, choice("toolchain", toolchain, TOOLCHAINS[:-1], "auto"), seed_of(seed)))


def sweep(
    model: str, out: str, board: Any = None, seeds: str | None = None, scheduler: str | None = None, **options: str
) -> None:
    """Build every combination of targets, clocks and seeds, and show the front of rate against area."""
    from xnorflow.sweep.plan import plan_sweep
    from xnorflow.sweep.run import PAGE, raise_for, run_sweep
    from xnorflow.sweep.table import terminal_text

    if not out:
        raise InputError("a folder for the sweep is needed, such as --out sweep")
    result = run_sweep(plan_sweep(model, board, seeds, options), Path(out).expanduser(), scheduler)
    print(f"{terminal_text(result)}\n\nThe builds are in {out}; open {Path(out, PAGE)} to compare them.")
    raise_for(result)


def boards() -> None:
    """List the boards."""
    from xnorflow.target.boards import boards_table

    print(boards_table())


def doctor() -> None:
    """Say what is installed, and what each missing piece is for."""
    from xnorflow.system.doctor import doctor

    print(doctor())


def install_tools(if_needed: bool = False) -> None:
    """Fetch Verilator, Yosys and Icarus from conda-forge into the user's cache."""
    from xnorflow.system.install import install

    with progress.activity("tools"):
        folder = install(progress.say, only_if_needed=if_needed)
    if not if_needed:
        progress.say(f"The tools are in {folder}, where xnorflow finds them.")


def tools_path() -> None:
    """Print the folder to put on PATH, to use the fetched tools by hand."""
    from xnorflow.system.run import tools_folder

    print(tools_folder())
