"""What `--weights writable` adds to a build: whether it is asked for, and what the report says of it."""

from __future__ import annotations

import dataclasses
import math

from xnorflow import schema
from xnorflow.errors import InputError
from xnorflow.pipeline.job import Job


def is_asked_for(job: Job) -> bool:
    """By the option, or by a folding file. The front end must know, long before that file can be read in full."""
    from xnorflow.design.overrides import asks_for_writable

    weights = job.options.weights
    if job.folding is None or not asks_for_writable(job.folding):
        return weights == "writable"
    if weights == "constant":
        raise InputError("the folding asks for writable weights, and --weights is constant; change one of them")
    return True


def report_of(job: Job) -> schema.Writable:
    options = job.options
    target = options.target
    budget = target.budget(options.clock_mhz)
    if budget is not None and job.design.cycles > budget:  # it has given way to one of FINN's folding files
        target = dataclasses.replace(target, cycles=None, fps=math.inf)
    return {
        "options": {
            "target_cycles": target.cycles,
            "target_fps": "max" if target.fps == math.inf else target.fps,
            "input_type": options.input_type,
            "input_scale": options.input_scale,
            "raw_input": options.raw_input,
            "round_float_weights": options.round_float_weights,
        },
        "constant": _with_constant_weights(job),
    }


def _with_constant_weights(job: Job) -> schema.Figures | None:
    """The core that this one model would need at the same rate, by formulas. None if it has none."""
    from xnorflow.design.fold import rough_design
    from xnorflow.frontend.lowering.lower import lower_typed
    from xnorflow.report.estimate import figures_of

    options = job.options
    try:
        network = lower_typed(dataclasses.replace(job.typed, writable=False)).network
    except InputError:
        return None
    design = rough_design(network, options.board, options.clock_mhz, job.design.cycles)
    return figures_of(design, options.board, options.clock_mhz) if design else None
