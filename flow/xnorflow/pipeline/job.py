"""One pass through the stages: what they hand on to each other, and what the user is told meanwhile."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xnorflow.system import progress

if TYPE_CHECKING:
    from xnorflow.design.graph import Design
    from xnorflow.design.overrides import FoldingSource, Overrides
    from xnorflow.frontend.lowering.lower import Lowered
    from xnorflow.frontend.lowering.rounding import Rounded
    from xnorflow.frontend.model import Model
    from xnorflow.frontend.streamlining.streamline import Streamlined
    from xnorflow.frontend.translating.datatypes import Typed
    from xnorflow.pipeline.draft import Draft
    from xnorflow.pipeline.options import Options
    from xnorflow.schema import Report
    from xnorflow.verify.samples import Samples


class Job:
    """Each attribute is set by the stage that is named beside it, and holds what that stage promises to the rest."""

    model: Model  # load: the graph is well formed, sorted, and within the limits of size
    typed: Typed  # datatypes: every tensor is a constant or a known function of the inputs
    rounded: Rounded | None = None  # datatypes, if it has rounded any weights: `model` is then the rounded one
    streamlined: Streamlined  # streamline and padding: it is settled where the core begins, and what is padded
    lowered: Lowered  # lower: integer layers, which with the host's steps give exactly the model's results
    overrides: Overrides  # fold: the folding file, every entry of which can be built
    design: Design  # fold: units that keep the target's rate, with buffers that cannot deadlock
    report: Report  # estimate, and the later stages add to it
    earlier_report: Report | None = None  # of the build whose hardware this one is for
    samples: Samples  # generate: the frames for the self-test and the checks

    def __init__(self, source: Any, example_input: Any, options: Options, log: Log, draft: Draft | None = None) -> None:
        self.source = source
        self.example_input = example_input
        self.options = options
        self.log = log
        self.writes = draft is not None  # an estimate writes nothing
        if draft is not None:
            self.draft = draft
        self.toolchain: str | None = None
        self.notes: list[str] = []  # for the report, beside those of the front end
        self.warnings: list[str] = []
        for text in options.warnings:
            self.warn(text)

    @cached_property
    def folding(self) -> FoldingSource | None:
        from xnorflow.design.overrides import FoldingSource

        return None if self.options.folding is None else FoldingSource.of(self.options.folding)

    @property
    def reported(self) -> bool:
        """Whether `estimate` has run."""
        return hasattr(self, "report")

    @property
    def model_name(self) -> str:
        return Path(self.source).name if isinstance(self.source, str | os.PathLike) else self.model.proto.graph.name

    def warn(self, text: str) -> None:
        """Tell the user now, and keep it for the report."""
        self.warnings.append(text)
        progress.warn(text)


class Log:
    """A line for each stage, with its time. While one runs, a terminal shows its clock and what it is doing."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._stage = ""
        self.doing: Callable[[str], None] = self.detail

    def stage(self, name: str, work: Callable[[], str]) -> None:
        self._stage = name
        start = time.monotonic()
        with self._activity():
            summary = work()
        if not self._quiet:
            progress.say(f"{name:<10} {time.monotonic() - start:6.1f} s  {summary}")

    def detail(self, line: str) -> None:
        if not self._quiet:
            progress.say(f"{self._stage:<21}{line}")

    @contextlib.contextmanager
    def _activity(self) -> Iterator[None]:
        if self._quiet or not progress.in_terminal():
            yield
            return
        with progress.activity(self._stage) as self.doing:
            yield
