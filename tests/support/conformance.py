"""Checks that a unit, or a whole design, computes its reference and keeps the rules of streams.

A reference takes integer frames for each input, and gives them for the output, or a list for several outputs.
It gets them in its layer's shapes if the unit has a `layer` or the reference is a layer's `run`, and otherwise as
(frames, vectors, length).
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support.schedule_model import play_schedule
from xnorflow.design.graph import CorePort, Design, Instance
from xnorflow.generate.hls import hls_files
from xnorflow.generate.rtl import CORE, rtl_files
from xnorflow.toolchains import DSP48E2_MODEL

START = 3  # idle cycles after a reset, in the phases whose timing is checked
RESET_LAG = 1  # the cycles by which a unit leaves reset after the core does


def check_unit(unit, reference, tmp_path, *, xilinx=False, inputs=None, seed=0, stalled_schedule=True, reset_cycles=1):
    """Run the unit's RTL alone in cocotb: its values, the handshake, a reset in mid-frame, and its schedule.

    `inputs` are frames to use in turn in place of random ones. `xilinx` takes the primitives in place of their twins.
    """
    schedule = unit.schedule()
    depth = schedule.store + schedule.store_delay + schedule.slack + schedule.delay
    may_pass_frames_in_pairs = schedule.slack == 2 and unit.cycles > schedule.steps
    frames = max(4 if may_pass_frames_in_pairs else 3, -(-(2 * depth + 16) // unit.cycles))
    values = _frames(unit.inputs, _shapes(unit, reference), frames + 1, inputs, seed)
    design = side_by_side([unit])
    phases = _phases(design, frames, depth, seed)
    cycles = _simulate(design, values, reference, phases, tmp_path, xilinx, reset_cycles, registered_ready=True)

    for name in ["unstalled", "stalls"] if stalled_schedule else ["unstalled"]:
        willing = [moods[RESET_LAG:] for moods in phases[name]["willing"].values()]
        planned = play_schedule(schedule, frames, willing[: len(unit.inputs)], willing[len(unit.inputs) :])
        planned = [[cycle + RESET_LAG for cycle in port] for port in planned]
        _compare_cycles(name, cycles[name], planned, unit.inputs + unit.outputs)
    ends = cycles["unstalled"]["m_axis"][unit.outputs[0].beats - 1 :: unit.outputs[0].beats]
    span = max(1, (frames - 2) // 2 * 2)  # a queue of two places may pass short frames in pairs
    assert ends[-1] - ends[-1 - span] <= span * unit.cycles, f"frames end in cycles {ends}, not {unit.cycles} apart"


def check_design(design, reference, tmp_path, *, xilinx=False, inputs=None, seed=0, frames=3, reset_cycles=1):
    """The same for a whole core, but for the schedule. Gives the cycle of each beat, by phase and port."""
    streams, shapes = [port.stream for port in design.inputs], [port.shape for port in design.inputs]
    values = _frames(streams, shapes, frames + 1, inputs, seed)
    schedules = [instance.unit.schedule() for instance in design.instances]
    phases = _phases(design, frames, sum(x.steps + x.delay + x.store_delay for x in schedules), seed)
    return _simulate(design, values, reference, phases, tmp_path, xilinx, reset_cycles, registered_ready=False)


def check_hls(cases, tmp_path, *, frames=3, seed=0):
    """Run the C++ of many units in one program. A case is (unit, reference) or (unit, reference, inputs)."""
    from xnorflow.engines.hls import run_packed

    def run(design, sent):
        return run_packed(_write(hls_files(design), tmp_path), design.streams(), sent)

    check_together(cases, run, frames, seed)


def check_netlist(cases, tmp_path, *, frames=3, seed=0, synthesise=None):
    """The same for what Yosys makes of them, in one run: it does not always read a source as the simulators do.

    `synthesise` takes the place of the usual script. It gets a folder with rtl/ in it, and gives the core's netlist.
    """
    from xnorflow.engines.netlist import simulate
    from xnorflow.toolchains.yosys import netlist

    def run(design, sent):
        _write(rtl_files(design), tmp_path).rename(tmp_path / "rtl")
        beats = [packed.reshape(frames, -1) for packed in sent]
        core = synthesise(tmp_path) if synthesise else netlist(tmp_path, family=design.device.family)
        return simulate(core, design.streams(), beats, patience=1000 + 4 * design.cycles)

    check_together(cases, run, frames, seed)


def check_together(cases, run, frames, seed):
    design, rng = side_by_side([case[0] for case in cases]), np.random.default_rng(seed)
    sent, wanted = [], []
    for index, (unit, reference, *given) in enumerate(cases):
        values = _frames(unit.inputs, _shapes(unit, reference), frames, given[0] if given else None, seed + index)
        sent += [
            np.packbits(_bits(x, stream, rng), axis=-1, bitorder="little") for x, stream in zip(values, unit.inputs)
        ]
        wanted += [(index, unit, *pair) for pair in zip(_results(reference, values, unit.outputs), unit.outputs)]
    for packed, (index, unit, values, stream) in zip(run(design, sent), wanted):
        bits = np.unpackbits(packed.reshape(frames * stream.beats, -1), axis=-1, bitorder="little")[:, : stream.bits]
        codes = bits.reshape(frames, stream.vectors, -1, stream.datatype.bits) @ (1 << np.arange(stream.datatype.bits))
        got = stream.datatype.decode(codes[..., : stream.length])
        np.testing.assert_array_equal(got, values, f"case {index}: {unit.kind} {unit.folding}")


def side_by_side(units):
    """A design in which each stream of each unit is a port."""
    inputs, instances, outputs = [], [], []
    for index, unit in enumerate(units):
        name = f"{unit.kind}_{index}"
        reads = [CorePort(f"{name}_in{n}", x, (x.vectors, x.length)) for n, x in enumerate(unit.inputs)]
        writes = [CorePort(f"{name}_out{n}", x, (x.vectors, x.length)) for n, x in enumerate(unit.outputs)]
        instances.append(Instance(name, unit, tuple(x.wire for x in reads), tuple(x.wire for x in writes)))
        inputs += reads
        outputs += writes
    return Design(instances[0].unit.device, tuple(inputs), tuple(instances), tuple(outputs))


def _shapes(unit, reference):
    layer = getattr(reference, "__self__", None) or getattr(unit, "layer", None)
    if layer is not None:
        return [tensor.shape for tensor in layer.inputs]
    return [(stream.vectors, stream.length) for stream in unit.inputs]


def _frames(streams, shapes, count, given, seed):
    """Uniform values, with a second frame of nothing but the type's two ends."""
    if given is not None:
        given = given if isinstance(given, list | tuple) else [given]
        return [np.resize(frames, (count, *shape)).astype(np.int64) for frames, shape in zip(given, shapes)]
    rng, result = np.random.default_rng(seed), []
    for stream, shape in zip(streams, shapes):
        low, high = stream.datatype.low, stream.datatype.high
        ends = rng.choice([low, high], (count, *shape))
        values = ends if stream.datatype.bipolar else rng.integers(low, high + 1, ends.shape)
        values[1:2] = ends[1:2]
        result.append(values)
    return result


def _results(reference, values, streams):
    results = reference(*values)
    results = results if isinstance(results, list | tuple) else [results] * len(streams)
    shaped = [np.reshape(x, (len(values[0]), s.vectors, s.length)) for x, s in zip(results, streams, strict=True)]
    for result, stream in zip(shaped, streams):
        assert stream.datatype.holds(result).all(), f"the reference gives values outside {stream.datatype}"
    return shaped


def _bits(values, stream, rng=None):
    """A row of bits for each beat, in whole bytes. What is spare is random, or zero without `rng`."""
    codes = stream.datatype.encode(values).reshape(-1, stream.length, 1)
    bits = (codes >> np.arange(stream.datatype.bits) & 1).reshape(len(codes), -1)

    def widened(rows, width):
        shape = (len(rows), width - rows.shape[1])
        return np.hstack([rows, rng.integers(0, 2, shape) if rng else np.zeros(shape, int)])

    beats = widened(bits, stream.beats_per_vector * stream.bits).reshape(-1, stream.bits)
    return widened(beats, -(-stream.bits // 8) * 8).astype(np.uint8)


def _words(bits):
    return [row[::-1].tobytes().hex() for row in np.packbits(bits, axis=-1, bitorder="little")]


def _masks(stream):
    """For each beat of a frame, the bits that count: all but the spare lanes."""
    used = np.arange(stream.beats_per_vector * stream.bits) < stream.length * stream.datatype.bits
    rows = np.tile(used.reshape(-1, stream.bits), (stream.vectors, 1))
    return _words(np.pad(rows, [(0, 0), (0, -stream.bits % 8)], constant_values=True))


def _phases(design, frames, depth, seed):
    rng = random.Random(seed)
    inputs, outputs = ([port["port"] for port in side] for side in design.streams().values())
    limit = 12 * (frames * design.cycles + depth) + 200

    def moods(blocked):
        """Stretches in which a port is quick, slow or in between. A sink also stops until every buffer is full."""
        text = "0" * blocked
        while len(text) < limit:
            chance = rng.choice([0.25, 0.5, 0.8, 1.0])
            text += "".join("01"[rng.random() < chance] for _ in range(rng.randint(4, 30)))
        return text[:limit]

    def stalls(start):
        sinks = {name: moods(0) for name in outputs}
        for name in outputs:
            at = rng.randint(design.cycles, 2 * design.cycles) + depth
            sinks[name] = (sinks[name][:at] + moods(design.cycles + 2 * depth + 8))[:limit]
        return {name: moods(start) for name in inputs} | sinks

    def phase(willing, **changes):
        plain = {"frames": frames, "limit": limit, "probe": False, "wait_for_valid": False, "interrupted": False}
        return plain | {"willing": willing} | changes

    always = dict.fromkeys(inputs, "0" * START + "1" * limit) | dict.fromkeys(outputs, "1" * limit)
    halfway = min(depth, 2 * design.cycles + 8) + design.cycles // 2 + 2
    return {
        "unstalled": phase(always),
        "until a reset": phase(stalls(0), limit=halfway, interrupted=True, probe=True),
        "a lone frame, to a sink that waits for tvalid": phase(
            dict.fromkeys(inputs + outputs, "1" * limit), frames=1, wait_for_valid=True
        ),
        "stalls": phase(stalls(START), probe=True),
    }


def _write(files, tmp_path):
    Path(tmp_path).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="case", dir=tmp_path))
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def _simulate(design, values, reference, phases, tmp_path, xilinx, reset_cycles, registered_ready):
    rng = np.random.default_rng(0)
    job = {**design.streams(), "phases": phases, "reset_cycles": reset_cycles, "registered_ready": registered_ready}
    for entry, port, frames in zip(job["inputs"], design.inputs, values):
        entry["beats"] = _words(_bits(frames, port.stream, rng))
    # One frame more than is sent: beats that need no input, such as padding, may come early.
    streams = [port.stream for port in design.outputs]
    for entry, stream, frames in zip(job["outputs"], streams, _results(reference, values, streams)):
        entry |= {"beats": _words(_bits(frames, stream)), "masks": _masks(stream)}
    folder = _write(rtl_files(design) | {"job.json": json.dumps(job)}, tmp_path)

    primitives = ["-DXNORFLOW_XILINX", "-l", str(_yosys_cells()), "-l", str(DSP48E2_MODEL)] if xilinx else []
    _call(["iverilog", "-g2012", "-s", CORE, "-o", "core.vvp", *primitives, "-c", "core.f"], folder)
    log = _cocotb(folder)
    assert (folder / "result.json").exists(), log
    result = json.loads((folder / "result.json").read_text())
    assert "error" not in result, f"{result['error']}\nThe sources are in {folder}"
    return result["cycles"]


def _yosys_cells():
    yosys = shutil.which("yosys")
    assert yosys, "Yosys is not on PATH"
    return Path(yosys).resolve().parents[1] / "share" / "yosys" / "xilinx" / "cells_sim.v"


def _call(command, folder, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, f"in {folder}:\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def _cocotb(folder):
    import cocotb_tools.config
    import find_libpython

    settings = {
        "COCOTB_TEST_MODULES": "stream_bench",
        "COCOTB_TOPLEVEL": CORE,
        "COCOTB_RANDOM_SEED": "1",
        "COCOTB_REWRITE_ASSERTION_FILES": "",  # spares pytest's start-up
        "GPI_USERS": f"{find_libpython.find_libpython()};{cocotb_tools.config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
    }
    library = cocotb_tools.config.lib_entry("vpi", "icarus")
    return _call(["vvp", "-n", "-m", library, "core.vvp"], folder, env=os.environ | settings)


def _compare_cycles(phase, measured, planned, streams):
    """Fail at the earliest beat that the hardware and its schedule take in different cycles."""
    differences = []
    for (port, got), wanted, stream in zip(measured.items(), planned, streams):
        wanted = wanted + [float("inf")] * (len(got) - len(wanted))
        if index := next((n + 1 for n, pair in enumerate(zip(got, wanted)) if pair[0] != pair[1]), None):
            frame, beat = divmod(index - 1, stream.beats)
            near = slice(max(0, index - 6), index + 5)
            message = (
                f"phase {phase!r}: {port}, frame {frame}, beat {beat} is taken in cycle {got[index - 1]}, and the "
                f"schedule says {wanted[index - 1]}\n  hardware {got[near]}\n  schedule {wanted[near]}"
            )
            differences.append((min(got[index - 1], wanted[index - 1]), message))
    assert not differences, min(differences)[1]
