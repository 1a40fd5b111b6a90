"""FIFOs, rows and pages in UltraRAM."""

import functools

import pytest

from tests.support import sequences
from tests.support.conformance import check_hls, check_together, check_unit, side_by_side
from tests.support.links import unchanged
from tests.support.maps import RING, SHIFT, built, pool, window
from xnorflow.engines import netlist, rtl
from xnorflow.generate.rtl import rtl_files
from xnorflow.hardware.blocks.ram import Ram
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.hardware.stream import Stream
from xnorflow.network.datatype import DataType
from xnorflow.runtime.packing import pack, unpack
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device
from xnorflow.toolchains import yosys

DEVICE = Device.of(load_board("kv260"), 200)
UINT5 = DataType.named("UINT5")
BEATS = 30_000  # more than any of these has places, so that each wraps round


def fifo_case(lanes, depth):
    return Fifo(DEVICE, Stream(UINT5, 1, BEATS * lanes, lanes), depth, "ultra"), unchanged


def map_case(layer, **folding):
    return built(layer, DEVICE, memory="block", **folding).in_ultra_ram(), layer.run


def transpose_case(shape, axes, pe):
    layer = sequences.transpose(shape, axes)
    unit = sequences.unit_of(layer, DEVICE, pe=pe, memory="block", pages="several")
    return unit.in_ultra_ram(), lambda frames: frames.transpose(0, *(axis + 1 for axis in axes))


@functools.cache
def large_cases():
    """Each with the fewest cells that hold it."""
    return [
        (fifo_case(3, 20_000), 2),  # four slots, two banks
        (fifo_case(6, 8000), 1),  # two slots
        (fifo_case(16, 9000), 5),  # cells side by side
        (map_case(window((4, 4500, 6), (2, 1), datatype=UINT5), **RING, simd=6), 2),  # its last part is half used
        (map_case(window((2, 17_000, 3), 2, datatype=UINT5), **SHIFT, queue="deep"), 2),
        (map_case(pool((2, 10_000, 4), 2, datatype=UINT5), pe=4, queue="deep"), 1),
        (transpose_case((90, 100, 2), (1, 0, 2), pe=2), 2),
    ]


def small_cases():
    return [
        (Fifo(DEVICE, Stream(UINT5, 6, 4, 2), 5, "ultra"), unchanged),
        map_case(window((4, 5, 2), 3, before=1, fill=(-2, 3)), **RING, simd=1),
        map_case(window((3, 70, 1), 2, dilation=(1, 3)), **SHIFT),
        map_case(pool((2, 4, 35), 2, "sum"), pe=1),
        transpose_case((4, 6), (1, 0), pe=2),
    ]


def written(design, folder):
    (folder / "rtl").mkdir()
    for name, text in rtl_files(design).items():
        (folder / "rtl" / name).write_text(text)
    return folder


@pytest.mark.parametrize(("words", "width", "cells"), [(20_000, 15, 2), (4096, 72, 1), (4097, 33, 2), (16_384, 48, 3)])
def test_words_share_a_row(words, width, cells):
    assert Ram(DEVICE, words, width, block=True, ultra=True).cost.uram == cells


def test_each_takes_the_fewest_cells_and_no_block_ram():
    assert [(unit.cost.uram, unit.cost.bram18) for (unit, _), _ in large_cases()] == [(n, 0) for _, n in large_cases()]


def test_the_clock_allows_for_the_cell_and_the_choice_of_a_slot():
    in_block_ram = Fifo(DEVICE, Stream(UINT5, 1, 3 * BEATS, 3), 20_000)
    delays = DEVICE.family.delays
    assert in_block_ram.in_ultra_ram().longest_stage == delays.ultra_read + delays.level > in_block_ram.longest_stage
    assert all(unit.longest_stage >= delays.ultra_read for (unit, _), _ in large_cases())


@pytest.mark.parametrize("case", [0, *(pytest.param(case, marks=pytest.mark.slow) for case in range(1, 5))])
def test_it_keeps_the_schedule_of_block_ram(case, tmp_path):
    check_unit(*small_cases()[case], tmp_path)


@pytest.mark.slow
def test_the_cpp_is_exact(tmp_path):
    check_hls(small_cases(), tmp_path)


def test_each_fills_and_empties_under_stalls(tmp_path):
    def run(design, sent):
        streams = design.streams()
        frames = [unpack(data.ravel(), stream) for data, stream in zip(sent, streams["inputs"])]
        result = rtl.simulate(written(design, tmp_path) / "rtl", streams, frames, span=2 * BEATS, stall_seed=1)
        return [pack(values, stream) for values, stream in zip(result.outputs, streams["outputs"])]

    check_together([case for case, _ in large_cases()], run, frames=2, seed=0)


@pytest.mark.slow
def test_the_netlists_are_exact_and_as_large_as_estimated(tmp_path):
    cases = [case for case, _ in large_cases()]

    def run(design, sent):
        core = yosys.netlist(written(design, tmp_path), family=DEVICE.family)
        return netlist.simulate(core, design.streams(), [data.reshape(1, -1) for data in sent], patience=2 * BEATS)

    check_together(cases, run, frames=1, seed=0)
    estimate = side_by_side([unit for unit, _ in cases]).cost
    synthesis = yosys.synthesise(tmp_path, family=DEVICE.family)
    assert (synthesis["uram"], synthesis["bram18"]) == (estimate.uram, 0)
    assert estimate.lut == pytest.approx(synthesis["lut"], rel=0.1)
