"""The unit with streamed weights, alone: its values, handshakes and schedule, as RTL, as primitives and as C++."""

import pytest

from tests.hls.test_concurrent import CONDITIONS, check_units
from tests.support.conformance import _write, check_together, check_unit
from tests.support.device import FAST_DEVICE, ULTRASCALE_DEVICE
from tests.support.streamed import Fed, streamed_case
from xnorflow.engines.hls import run_packed
from xnorflow.generate.hls import hls_files
from xnorflow.generate.streamed import streamed_parts
from xnorflow.hardware.units.streamed.unit import beat_bits

PADDED = {"before": 1}
UNEVEN = {"before": 2, "after": 1, "stride": 2, "fill": range(-3, 3)}
CASES = {
    "padded": lambda: streamed_case("UINT4", "INT4", (3, 4, 5), 4, 3, geometry=PADDED, pe=2, simd=2),
    "dense": lambda: streamed_case("INT3", "INT3", (1, 11), 6, pe=3, simd=4),
    "in DSPs": lambda: streamed_case("UINT4", "INT4", (4, 6), 8, 2, pe=4, simd=6, products="dsp"),
    "grouped, with a fill for each channel": lambda: streamed_case(
        "INT3",
        "UINT2",
        (7, 6),
        2,
        3,
        groups=2,
        geometry=UNEVEN,
        pe=1,
        simd=2,
    ),
}
MORE_CASES = {
    "binary": lambda: streamed_case("BIPOLAR", "BIPOLAR", (3, 3, 6), 4, 2, geometry=PADDED, pe=4, simd=3),
    "bipolar weights": lambda: streamed_case("UINT4", "BIPOLAR", (5, 4), 2, 2, pe=2, simd=4),
    "bipolar inputs": lambda: streamed_case("BIPOLAR", "TERNARY", (2, 7), 3, pe=1, simd=3),
    "bipolar in DSPs": lambda: streamed_case("BIPOLAR", "BIPOLAR", (2, 4), 4, pe=2, simd=2, products="dsp"),
    "signed in DSPs": lambda: streamed_case("INT8", "INT8", (3, 10), 4, pe=2, simd=5, products="dsp"),
    "three axes": lambda: streamed_case(
        "UINT2", "INT2", (3, 2, 5, 2), 2, 2, geometry={"before": 1, "dilation": (1, 1, 2)}, pe=2, simd=1
    ),
    "one step": lambda: streamed_case("UINT2", "INT2", (1, 3), 2, pe=2, simd=3),
    "held up by its sums": lambda: streamed_case("UINT2", "INT3", (6, 4), 8, pe=4, simd=4),
    "in block RAM": lambda: streamed_case("UINT8", "INT8", (20, 20, 2), 2, 2, pe=2, simd=2),
    "fast": lambda: streamed_case("UINT4", "INT4", (3, 3, 8), 4, 3, device=FAST_DEVICE, geometry=PADDED, pe=2, simd=8),
    "UltraScale+": lambda: streamed_case(
        "UINT4", "INT4", (4, 9), 8, 2, device=ULTRASCALE_DEVICE, pe=8, simd=9, products="dsp"
    ),
}
EVERY_CASE = CASES | MORE_CASES


def each_case(quick):
    names = [name if name in quick else pytest.param(name, marks=pytest.mark.slow) for name in EVERY_CASE]
    return pytest.mark.parametrize("name", names)


@each_case(quick=["padded", "dense", "grouped, with a fill for each channel"])
def test_the_rtl_keeps_its_schedule(name, tmp_path):
    unit, reference = EVERY_CASE[name]()
    check_unit(Fed(unit), reference, tmp_path)


@each_case(quick=["dense", "in DSPs"])
def test_the_primitives_do_as_their_twin(name, tmp_path):
    unit, reference = EVERY_CASE[name]()
    check_unit(Fed(unit), reference, tmp_path, xilinx=True)


@pytest.mark.parametrize("cases", [CASES, pytest.param(MORE_CASES, marks=pytest.mark.slow)], ids=["usual", "more"])
def test_the_cpp_is_exact(cases, tmp_path):
    def run(design, sent):
        return run_packed(_write(hls_files(design), tmp_path), design.streams(), sent, streamed=streamed_parts(design))

    check_together([case() for case in cases.values()], run, frames=3, seed=0)


@pytest.mark.slow
def test_the_cpp_keeps_its_rate_and_its_pragmas_promises():
    cases = [case() for case in EVERY_CASE.values()]
    for conditions in CONDITIONS:
        check_units(cases, **conditions)


@pytest.mark.parametrize(
    ("word", "steps", "beat"), [(160, 16, 32), (144, 16, 16), (144, 4, 64), (3, 64, 8), (256, 64, 64), (136, 1, 256)]
)
def test_a_word_comes_within_its_sweep_and_is_padded_least(word, steps, beat):
    assert beat_bits(word, steps) == beat
