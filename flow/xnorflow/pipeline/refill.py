"""`xnorflow weights`: a whole build of another model, for the hardware of a writable build.

It goes through a build's own stages, with that build's options and with every folding fixed. The sources that come of
it are then compared with those of the first build, byte for byte. So nothing rests on a promise that they are the same.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from xnorflow.design.overrides import folding_of_report
from xnorflow.errors import InputError
from xnorflow.network.fitting import fitted
from xnorflow.network.graph import Network
from xnorflow.network.storage import read_network
from xnorflow.pipeline import stages
from xnorflow.pipeline.draft import BITSTREAM, WORK, Draft, settle
from xnorflow.pipeline.finishing import Finishing
from xnorflow.pipeline.job import Job, Log
from xnorflow.pipeline.options import Options
from xnorflow.report.stored import read_report
from xnorflow.schema import Report
from xnorflow.stage_order import reaches
from xnorflow.toolchains import bitstream

_HLS_SOURCES = (".cpp", ".hpp")


@dataclasses.dataclass(frozen=True)
class _Built:
    """The writable build."""

    folder: Path
    report: Report
    network: Network

    @staticmethod
    def of(folder: Path) -> _Built:
        settle(folder)
        report = read_report(folder)
        if "writable" not in report:
            raise InputError(
                f"{folder} has constant weights, so its hardware serves one model; build it with --weights writable"
            )
        if not reaches(report["until"], "generate"):
            raise InputError(f"{folder} was built until `{report['until']}`, and this needs `generate`; build again")
        Finishing(folder, report, Log()).refuse_if_failed()
        return _Built(folder, report, read_network(folder))

    def options(self, given: Mapping[str, Any]) -> Options:
        report = self.report
        try:
            own = {
                **report["writable"]["options"],
                "folding": folding_of_report(report),
                "cap": report.get("caps"),
                "clock_mhz": report["board"]["clock_mhz"],
                "backend": report["backend"],
            }
        except (TypeError, LookupError):
            raise InputError(f"the report of {self.folder} is damaged; build again") from None
        return Options.of(bitstream.board_of(self.folder), {**own, **given, "weights": "writable"})


def refill(folder: Path, model: Any, out: Path, verification: Mapping[str, Any], quiet: bool = False) -> None:
    """`verification` holds any of a build's three options for that."""
    built = _Built.of(folder)
    if out.resolve().is_relative_to((folder / WORK).resolve()):
        raise InputError(f"{folder / WORK} is copied into the new build, so that cannot lie in it; give another --out")
    with Draft(out) as draft:
        job = Job(model, None, built.options(verification), Log(quiet), draft)
        job.earlier_report = built.report
        own_stages = {"lower": partial(_lower, built), "generate": partial(_generate, built)}
        stages.run_stages(job, "verify", stages.STAGES | own_stages)
        _take_over(built, job)
        job.log.stage("package", partial(stages.package, job))


def _lower(built: _Built, job: Job) -> str:
    summary = stages.lower(job)
    try:
        network = fitted(job.lowered.network, built.network)
    except InputError as difference:
        raise InputError(
            f"{job.model_name} does not fit the hardware of {built.folder}: {difference}. "
            "Give it the shapes and types of that build's model, or make it a build of its own"
        ) from None
    job.lowered = dataclasses.replace(job.lowered, network=network)
    return summary


def _generate(built: _Built, job: Job) -> str:
    summary = stages.generate(job)
    made = list((job.draft.path / "rtl").iterdir())
    if built.report["backend"] == "hls":
        made += [path for path in (job.draft.path / "hls").iterdir() if path.suffix in _HLS_SOURCES]
    for path in sorted(made):
        earlier = built.folder / path.relative_to(job.draft.path)
        if not earlier.is_file() or earlier.read_bytes() != path.read_bytes():
            raise InputError(
                f"{earlier} is not what this xnorflow generates: it was edited or lost, or another release made it. "
                f"Use the release that did ({built.report['version']}), or build again"
            )
    return f"{summary}; the hardware is that of {built.folder}"


def _take_over(built: _Built, job: Job) -> None:
    """The bitstream, and what the tools have said of the same sources."""
    report = job.report
    names = [name for name in BITSTREAM if (built.folder / name).is_file()]
    job.draft.write({name: (built.folder / name).read_bytes() for name in names})
    if (built.folder / WORK).is_dir():
        job.draft.copy_work(built.folder)
    if "synthesis" in built.report:
        report["synthesis"] = built.report["synthesis"]
    if "vendor" in built.report:
        report["vendor"] = built.report["vendor"]
    if not names:
        report["not_run"]["bitstream"] = f"there is no bitstream: {built.folder} has none"
