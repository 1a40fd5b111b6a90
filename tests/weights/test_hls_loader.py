"""The loader in the C++, with all processes running at once."""

import contextlib
import functools
import re
import subprocess
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from tests.support.concurrent_hls import compiled
from tests.support.conformance import side_by_side
from tests.support.matvecs import random_values, reference_of
from tests.support.networks import Layers
from xnorflow.design.fold import fold
from xnorflow.design.overrides import Overrides
from xnorflow.design.target import Target
from xnorflow.generate.hls import TOP, hls_files
from xnorflow.generate.loader import weights_file
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.runtime.packing import pack, unpack
from xnorflow.target.boards import load_board

BENCH = Path(__file__).with_name("loader_bench.cpp").read_text()
FRAMES = 40
FOR_EVER = 10**6  # cycles; a run also ends once nothing moves


class Case(NamedTuple):
    design: object
    frames: np.ndarray
    wanted: np.ndarray
    words: list[int]


@functools.cache
def case():
    """Two loaded matrices side by side, and a third behind their sum. A frame takes two cycles."""
    layers = Layers((6,), "INT3")
    branches = [layers.dense(layers.input, 4, None, weights) for weights in ("INT8", "TERNARY")]
    last = layers.dense(layers.add(*branches), 2, None, "INT4")
    first, second, _, third = layers.layers
    fixed = {layer.name: {"weights": "ultra"} for layer in (first, second, third)}
    design = fold(layers.network(last), load_board("kv260"), 100, Target(cycles=2), Overrides(fixed))
    frames = random_values(layers.input.datatype, (FRAMES, 6), np.random.default_rng(0))
    wanted = reference_of(third)(reference_of(first)(frames) + reference_of(second)(frames))
    return Case(design, frames, wanted, np.frombuffer(weights_file(design), "<u4").tolist())


def sealed(tables):
    """Those words and the checksum that this core takes for them."""
    key = zlib.crc32(np.array(case().words[:-1], "<u4").tobytes())
    return [*tables, zlib.crc32(np.array(tables, "<u4").tobytes(), key)]


class Run(NamedTuple):
    results: np.ndarray
    result_cycles: list[int]
    receipts: list[int]
    receipt_cycles: list[int]


@contextlib.contextmanager
def core(**conditions):
    """A core whose bitstream has just been loaded. Each call of what this gives begins with a reset."""
    design = case().design
    (source,), (sink,) = design.streams()["inputs"], design.streams()["outputs"]
    settings = {name.upper(): str(int(value)) for name, value in {"patience": 3000, **conditions}.items()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([compiled(design, BENCH)], env=settings, **pipes) as bench:

        def run(*loads, frames=FRAMES, cycles=FOR_EVER):
            """A load is the cycle at which it begins, and its words. The frames wait from the first cycle."""
            beats = pack(case().frames, source)[:frames].reshape(-1, source["bits"] // 8)
            lines = [f"w_axis {cycle} {word}" for cycle, words in loads for word in words]
            lines += [f"s_axis 0 {int.from_bytes(beat.tobytes(), 'little')}" for beat in beats]
            print(*lines, f"run {cycles} 0", sep="\n", file=bench.stdin, flush=True)
            heard = {"m_axis": {}, "r_axis": {}}
            while (line := bench.stdout.readline()) != "end\n":
                assert line.startswith(tuple(heard)), line
                port, cycle, beat = line.split()
                heard[port][int(cycle)] = int(beat)
            data = b"".join(beat.to_bytes(sink["bits"] // 8, "little") for beat in heard["m_axis"].values())
            results = unpack(np.frombuffer(data, np.uint8), sink) if data else np.zeros((0, 2))
            return Run(results, [*heard["m_axis"]], [*heard["r_axis"].values()], [*heard["r_axis"]])

        yield run


@pytest.mark.parametrize("conditions", [{}, {"starts_once": True}, {"stall_seed": 1}], ids=str)
def test_frames_wait_for_the_weights_and_those_outlive_a_reset(conditions):
    design, _, wanted, words = case()
    with core(**conditions) as run:
        assert not run().result_cycles
        for result, receipts in ((run((500, words)), [words[-1]]), (run(), [])):
            np.testing.assert_array_equal(result.results, wanted)
            assert result.receipts == receipts
            if "stall_seed" not in conditions:
                ends = result.result_cycles[design.outputs[0].stream.beats - 1 :: design.outputs[0].stream.beats]
                assert max(np.diff(ends[FRAMES // 4 :])) <= design.cycles


def test_a_damaged_load_leaves_no_weights_and_the_next_mends_that():
    *_, wanted, words = case()
    damaged = [words[0] ^ 4, *words[1:]]
    with core() as run:
        run((0, words))
        refused = run((0, damaged))
        assert refused.receipts == [sealed(damaged[:-1])[-1]] != [words[-1]]
        assert not refused.result_cycles
        assert not run().result_cycles
        np.testing.assert_array_equal(run((0, damaged), (0, words)).results, wanted)


def test_a_reset_at_any_moment_of_a_load_leaves_whole_tables_or_none():
    *_, wanted, words = case()
    zeros = sealed([0] * (len(words) - 1))
    outcomes = set()
    with core(patience=50) as run:
        (end,) = run((0, words), frames=0).receipt_cycles
        for cycles in [*range(1, len(words) + 20), *range(end - 20, end + 2)]:
            run((0, zeros), frames=0)
            receipts = run((0, words), frames=0, cycles=cycles).receipts
            results = run(frames=2).results.tolist()
            outcome = {str([]): "none", str([[0, 0]] * 2): "old", str(wanted[:2].tolist()): "new"}[str(results)]
            assert outcome == "new" or not receipts
            outcomes.add(outcome)
    assert outcomes == {"old", "none", "new"}


def test_a_load_among_frames_parts_them_cleanly():
    *_, wanted, words = case()
    with core() as run:
        run((0, words), frames=0)
        results = run((30, sealed([0] * (len(words) - 1)))).results
    before = np.flatnonzero(results.any(axis=1))[-1] + 1
    assert 5 < before < FRAMES - 5 < len(results)
    np.testing.assert_array_equal(results[:before], wanted[:before])


def test_no_weight_is_in_the_cpp_and_each_table_is_bound():
    files = hls_files(case().design)
    assert "weights[" not in files["params.hpp"]
    assert len(re.findall(r"xf::UltraTable<.*ULTRA_RAM>", files["params.hpp"])) == 3


def test_a_fifo_in_ultra_ram_is_bound_there():
    design = case().design
    for memory, bound in (("block", False), ("ultra", True)):
        fifo = Fifo(design.device, design.inputs[0].stream, 5000, memory)
        assert ("type = fifo impl = uram" in hls_files(side_by_side([fifo]))[f"{TOP}.cpp"]) == bound
