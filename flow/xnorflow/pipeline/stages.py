"""The stages of a build, in order. Each adds to the job, and returns a line on what it did.

Each imports what it needs, since imports are most of the time that an estimate takes.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from xnorflow.errors import InputError, VerificationError
from xnorflow.pipeline import rounding, summaries, writable
from xnorflow.pipeline.draft import PACKAGE
from xnorflow.pipeline.job import Job
from xnorflow.stage_order import STAGE_ORDER, reaches

if TYPE_CHECKING:
    from xnorflow.pipeline.finishing import Finishing
    from xnorflow.target.boards import Board


def load(job: Job) -> str:
    from xnorflow.frontend.reading.load import load

    job.model = load(job.source, job.example_input)
    inputs = ", ".join(f"{x.name!r} {list(x.shape)}" for x in job.model.inputs)
    return f"{len(job.model.nodes):,} nodes, from {inputs}"


def datatypes(job: Job) -> str:
    from xnorflow.frontend.translating.datatypes import infer_datatypes

    options = job.options
    translate = partial(
        infer_datatypes,
        input_type=options.input_type,
        input_scale=options.input_scale,
        raw_input=options.raw_input,
        writable=writable.is_asked_for(job),
    )
    job.typed = translate(job.model)
    if job.example_input is not None:  # a module: only now is it known that its export can be run
        from xnorflow.verify.export import check_export

        tried = check_export(job.source, job.example_input)
        job.log.detail(f"the export agrees with the module at every layer, on {tried} inputs")
    if job.options.round_float_weights:
        rounding.round_weights(job, job.options.round_float_weights, translate)
    return summaries.of_datatypes(job.typed)


def streamline(job: Job) -> str:
    from xnorflow.frontend.streamlining.streamline import streamline

    job.streamlined = streamline(job.typed)
    return summaries.of_streamline(job.streamlined)


def padding(job: Job) -> str:
    from xnorflow.frontend.streamlining.padding import resolve_padding

    job.streamlined = resolve_padding(job.streamlined)
    return summaries.of_padding(job.streamlined)


def lower(job: Job) -> str:
    from xnorflow.frontend.lowering.lower import lower

    job.lowered = lower(job.streamlined)
    return summaries.of_lower(job.lowered)


def fold(job: Job) -> str:
    from xnorflow.design.fold import fold_to_fit
    from xnorflow.design.overrides import folding_file
    from xnorflow.design.target import Target
    from xnorflow.pipeline.earlier_folding import read_any_folding
    from xnorflow.system.files import json_text
    from xnorflow.target.device import Device

    options = job.options
    network = job.lowered.network
    device = Device.of(options.board, options.clock_mhz)
    job.overrides, passed_over = read_any_folding(job.folding, network, job.typed, device)
    if passed_over:
        job.notes.append(passed_over)
        job.log.detail(passed_over)
    for text in job.overrides.warnings:
        job.warn(text)

    asked = job.overrides

    def fold_for(target: Target) -> None:
        job.design, job.overrides = fold_to_fit(network, options.board, options.clock_mhz, target, asked)

    try:
        fold_for(options.target)
    except InputError:
        if not options.folding_wins:
            raise
        fold_for(Target.of(target_fps="max"))
        job.warn("target_fps cannot be met with the folding file, which overrides it, as in FINN")
    if job.design.loaded_words and not network.writable:
        reason = "To make it fit" if job.overrides.may_load else "As the folding asks"
        job.notes.append(f"{reason}, weights lie in UltraRAM. So the core has a loader, with two more streams.")
    if job.design.streaming:
        _tell_of_streams(job, asked.layers)
    if job.toolchain == "openxc7":
        _make_room_for_openxc7(job)
    job.design = job.design.counted()
    if job.writes:
        job.draft.write({"folding.json": json_text(folding_file(job.design))})
    return f"{job.design.cycles:,} cycles a frame"


def estimate(job: Job) -> str:
    from xnorflow.design.advice import advice
    from xnorflow.design.clock import clock_warning
    from xnorflow.design.fold import speed_curve
    from xnorflow.report.estimate import estimate_report
    from xnorflow.report.host import host_warning, host_work, raw_input_of

    options = job.options
    lowered = job.lowered
    earlier = job.earlier_report
    has_curve = job.writes and not earlier
    job.report = estimate_report(
        lowered.network,
        job.design,
        options.board,
        options.clock_mhz,
        products=lowered.products,
        paddings=lowered.paddings,
        model_name=job.model_name,
        backend=options.backend,
        notes=(*job.model.notes, *lowered.notes, *job.notes),
        warnings=job.warnings,
        advice=lambda: advice(lowered.network, job.design, options.board, options.target, job.overrides),
        curve=speed_curve(lowered.network, options.board, options.clock_mhz, job.overrides) if has_curve else (),
    )
    if earlier:  # the same hardware
        job.report["curve"] = earlier.get("curve", [])
    if job.typed.writable:
        job.report["writable"] = writable.report_of(job)
    job.report["host"] = host_work(lowered.network, options.board, lowered.host_before, lowered.host_after)
    if raw_input := raw_input_of(lowered.network):
        job.report["raw_input"] = raw_input
    for warning in (clock_warning(job.design, options.board), host_warning(job.report)):
        if warning:
            job.warn(warning)
    if job.rounded:
        rounding.report_layers(job, job.rounded)
    if job.writes:
        from xnorflow.network.storage import network_files

        job.draft.write(network_files(lowered.network))
    figures = job.report["estimate"]
    return (
        f"{figures['slices']:,} slices, {figures['lut']:,} LUTs, {figures['bram18']:,} BRAM18, "
        f"{figures['dsp']:,} DSPs; "
        f"{figures['board_fps']:,.0f} frames a second at {options.clock_mhz:.5g} MHz"
        + ("" if figures["fits"] else "; it does not fit")
    )


def generate(job: Job) -> str:
    from xnorflow.generate.c_driver.plan import plan_of
    from xnorflow.generate.sources import source_files
    from xnorflow.verify.samples import OwnFrames, gather

    options = job.options
    if problem := job.report["fit_problem"]:
        raise InputError(problem)
    if job.toolchain == "openxc7":
        _check_room_in_openxc7(job)
    own = OwnFrames(options.verify_input, options.verify_labels, options.verify_output)
    job.samples = gather(job.lowered, job.report, own)
    if job.rounded:
        rounding.report_change(job, job.rounded)
    files, job.report["identifier"] = source_files(
        job.lowered.network, job.design, options.board, job.report, job.samples.frames
    )
    folders = "rtl/, hls/, ip/ and deploy/"
    if users := job.draft.users_in_package(files):
        files = {name: content for name, content in files.items() if not name.startswith(f"{PACKAGE}/")}
        folders = "rtl/, hls/ and deploy/"
        reason = f"the IP block is left out, since {users} was not written by xnorflow; move it, and build again"
        _finishing(job).leave_out("ip", reason)
    job.draft.write(files)
    if cause := plan_of(job.lowered.network).unsupported:
        job.log.detail(f"the C driver takes and gives only the core's integers, since the host's work has {cause}")
    return f"{len(files)} files, in {folders}"


def verify(job: Job) -> str:
    options = job.options
    with _leaving_evidence(job):
        checks = _finishing(job).checks(job.samples, job.design)
        checks.verify(job.model, job.lowered, options.target.budget(options.clock_mhz))
    if job.samples.all_alike:
        job.warn(
            f"all {job.samples.count:,} frames give the same output, so the checks of the hardware show little; "
            "give --verify-input frames that the model tells apart"
        )
    estimated = job.report["estimate"]["cycles_per_frame"]
    if "measured" in job.report and (measured := job.report["measured"]["cycles_per_frame"]) > estimated:
        job.warn(f"the RTL meets its target, but takes {measured:,} cycles a frame for the {estimated:,} estimated")
    verification = job.report["verification"]
    passed = ", ".join(check["name"] for check in verification["checks"] if check["status"] == "passed")
    accuracy = verification["accuracy"]
    return f"passed: {passed}" + ("" if accuracy is None else f"; accuracy {accuracy:.2%}")


def synth(job: Job) -> str:
    from xnorflow.system.find import missing

    if reason := missing("yosys"):
        _finishing(job).leave_out("synth", f"the core was not synthesised: {reason}")
        return "not run"
    _write_report(job)  # an engine runs a whole build
    with _leaving_evidence(job):
        return _finishing(job).synthesise(job.samples)


def bitstream(job: Job) -> str:
    if job.toolchain is None:
        cause = "--toolchain is none" if job.options.toolchain == "none" else "no toolchain is installed"
        job.report["not_run"]["bitstream"] = f"there is no bitstream: {cause}"
        return f"not run: {cause}"
    job.draft.copy_work()
    _write_report(job)
    job.draft.keep = True
    return _finishing(job).make_bitstream(job.toolchain, job.options.seed)


def package(job: Job) -> str:
    from xnorflow.toolchains.bitstream import package

    job.report["until"] = "package"
    publish(job)
    return package(job.draft.folder)


STAGES: dict[str, Callable[[Job], str]] = {
    stage.__name__: stage
    for stage in (
        load,
        datatypes,
        streamline,
        padding,
        lower,
        fold,
        estimate,
        generate,
        verify,
        synth,
        bitstream,
        package,
    )
}


def run_stages(job: Job, until: str, stages: Mapping[str, Callable[[Job], str]] = STAGES) -> None:
    for name in STAGE_ORDER:
        if reaches(until, name):
            job.log.stage(name, partial(stages[name], job))
            if job.reported:
                job.report["until"] = name
                job.report["warnings"] = job.warnings


def publish(job: Job) -> None:
    """Write the report, and put the draft in the place of the folder's earlier build."""
    if job.reported and not job.draft.published:
        _write_report(job)
    job.draft.publish()


def _tell_of_streams(job: Job, asked: Mapping[str, Mapping[str, object]]) -> None:
    names = [instance.name for instance in job.design.streaming]
    reason = "As the folding asks" if all("weights" in asked.get(name, {}) for name in names) else "To make it fit"
    job.notes.append(
        f"{reason}, the weights of {', '.join(names)} are read from the board's memory for each frame. "
        "So the core has one more input for each."
    )
    built = {instance.name for instance in job.design.instances}
    if windows := [name for name, keys in asked.items() if keys and name not in built]:
        job.warn(f"the folding of {', '.join(windows)} is passed over: a streamed matrix makes its own windows")


def _make_room_for_openxc7(job: Job) -> None:
    """Folds again without DSPs, which the open flow would build of LUTs, and for a smaller board if need be."""
    from xnorflow.design import fit, growth

    board = job.options.board
    if job.design.cost.dsp and _fold_again(job, growth.without_dsps(board)):
        job.notes.append("The design is folded without DSPs, since openXC7 uses none.")
    if growth.fits_in_openxc7(fit.with_shell(job.design, board), board):
        return
    if _fold_again(job, growth.board_in_openxc7(board)):
        job.warn("the design is folded to leave room for openXC7, which takes more LUTs than Vivado and uses no DSPs")


def _fold_again(job: Job, board: Board) -> bool:
    """Whether there is a design that fits that board. If not, the first stands, and `generate` says what it lacks."""
    from xnorflow.design import fit
    from xnorflow.design.fold import fold

    try:
        design = fold(job.lowered.network, board, job.options.clock_mhz, job.options.target, job.overrides)
    except InputError:
        return False
    fits = fit.fits(design, board)
    if fits:
        job.design = design
    return fits


def _check_room_in_openxc7(job: Job) -> None:
    from xnorflow.design import fit, growth

    board = job.options.board
    estimate = fit.with_shell(job.design, board)
    growth.refuse_in_openxc7(estimate, board)
    if not growth.fits_in_openxc7(estimate, board):
        job.warn(f"the design may not place: {growth.problem_in_openxc7(estimate, board)}")


def _write_report(job: Job) -> None:
    from xnorflow.report.stored import report_files

    job.draft.write(report_files(job.report))


def _finishing(job: Job) -> Finishing:
    from xnorflow.pipeline.finishing import Finishing

    return Finishing(job.draft.path, job.report, job.log)


@contextlib.contextmanager
def _leaving_evidence(job: Job) -> Iterator[None]:
    """If a check fails, the draft is kept aside with what shows the fault. The earlier build is not touched."""
    from xnorflow.generate.scripts import SCRIPT
    from xnorflow.verify.difference import leave_evidence

    try:
        yield
    except VerificationError as error:
        with contextlib.suppress(OSError):  # a full disk must not hide the error
            _write_report(job)
            (job.draft.path / SCRIPT).unlink()  # what is known to be wrong gets no bitstream
            failed = job.draft.set_aside()
            error.add_note(f"The build that failed is in {failed}, where `xnorflow run` can run it.")
            leave_evidence(failed, error, job.samples.frames)
        raise
