"""The rules of docs/vitis.md that can be read off the sources. A C++ compiler checks none of them."""

import re

import pytest

from tests.support.concurrent_hls import as_synthesised
from tests.support.conformance import side_by_side
from tests.support.maps import RING, built, window
from tests.support.matvecs import random_matvec, unit_of
from xnorflow.errors import InputError
from xnorflow.generate.hls import TOP, check_widths, hls_files
from xnorflow.system import paths

REWINDS = "PIPELINE II = 1 rewind style = flp"
# Each form that we use, with where it is known from. UG1399 is AMD's manual of Vitis HLS.
KNOWN_PRAGMAS = {
    r"INLINE": "finn-hlslib",
    r"INLINE recursive": "UG1399, pragma HLS inline",
    r"UNROLL": "finn-hlslib",
    r"PIPELINE II = 1 style = flp": "finn-hlslib",
    REWINDS: "UG1399, config_compile: flp goes with rewind under -enable_auto_rewind",
    r"ARRAY_PARTITION variable = \w+ complete( dim = \d)?": "finn-hlslib",
    r"AGGREGATE variable = \w+ compact = bit": "UG1399, pragma HLS aggregate",
    r"DEPENDENCE variable = \w+ inter RAW distance = \w+ true": "UG1399, pragma HLS dependence",
    r"DEPENDENCE variable = \w+ intra false": "finn-hlslib, slidingwindow.h",
    r"RESET variable = \w+": "public designs, on their static state",
    r"BIND_STORAGE variable = \w+ type = rom_np": "public designs, on tables with many readers",
    r"BIND_STORAGE variable = \w+ type = ram_s2p impl = uram": "finn-hlslib, slidingwindow.h, in a function too",
    r"BIND_STORAGE variable = \w+ type = ram_s2p impl = (lutram|bram)": "the same",
    r"BIND_STORAGE variable = \w+ type = (ram_t2p|fifo) impl = uram": "UG1399, pragma HLS bind_storage; public designs",
    r"RESET variable = \w+ off": "UG1399, pragma HLS reset",
    r"STREAM variable = \w+ depth = \d+": "finn-hlslib",
    r"DATAFLOW disable_start_propagation": "finn-hlslib",
    r"INTERFACE axis port = \w+": "FINN",
    r"INTERFACE ap_ctrl_none port = return": "FINN",
}
HEADERS = sorted(path.name for path in paths.HLS.glob("*.hpp") if path.name != "bench.hpp")
each_header = pytest.mark.parametrize("header", HEADERS)


def code_of(header):
    return re.sub(r" *//.*", "", as_synthesised((paths.HLS / header).read_text()))


def top_of(*units):
    return hls_files(side_by_side(units))[f"{TOP}.cpp"]


def pragmas_in(code):
    return re.findall(r"#pragma HLS (.*)", code)


def test_every_pragma_has_a_known_form():
    """So none names a struct's member: a struct with a partitioned member cannot go whole into a stream."""
    code = top_of(unit_of(random_matvec("INT2", "INT2", 2, 2), 2, 2)) + "".join(map(code_of, HEADERS))
    unknown = [x for x in pragmas_in(code) if not any(re.fullmatch(form, x) for form in KNOWN_PRAGMAS)]
    assert not unknown


@each_header
def test_every_loop_rewinds_and_flushes_or_is_unrolled(header):
    for loop, next_line in re.findall(r"^ *((?:for|while|do)\b.*)\n(.*)", code_of(header), re.MULTILINE):
        assert next_line in (f"#pragma HLS {REWINDS}", "#pragma HLS UNROLL"), loop


@each_header
def test_a_rewinding_loop_is_all_that_its_function_does(header):
    """UG1399: rewind needs one single loop, and no condition in the code before it."""
    lines = code_of(header).splitlines()
    for at in (n for n, line in enumerate(lines) if line.endswith(REWINDS)):
        indent = re.match(" *", lines[at - 1])[0]
        opening = max(n for n in range(at - 1) if lines[n].endswith(") {") and "for (" not in lines[n])
        closing = next(n for n in range(at, len(lines)) if lines[n].startswith(indent + "}"))
        before = "\n".join(lines[opening : at - 1])
        assert not re.search(r"\b(if|for|while|switch)\b|\?|\.read|\.write|HLS INLINE", before), before
        assert lines[closing + 1] == indent[2:] + "}", f"{lines[closing + 1]} follows the loop"


@each_header
def test_every_array_in_a_function_is_registers_or_a_described_memory(header):
    code = code_of(header)
    functions = re.sub(
        r"^ *(struct|class) .*\n( +[^(\n]*;\n)*", "", code, flags=re.MULTILINE
    )  # without structs' members
    pragmas = "\n".join(pragmas_in(code))
    declaration = r"^ +(static )?(?:const |typename )*(?!return)[\w:]+(?:<.*>)? (\w+)\[.*\](?: = .*)?;"
    for static, name in re.findall(declaration, functions, re.MULTILINE):
        if static:
            assert f"AGGREGATE variable = {name} " in pragmas or f"static uint32_t {name}[" in code
            assert f"DEPENDENCE variable = {name} inter RAW" in pragmas
        else:
            assert f"ARRAY_PARTITION variable = {name} complete\n" in pragmas + "\n"


@each_header
def test_a_count_that_outlives_a_frame_is_reset(header):
    """Vitis resets no static variable unless it is told to, and the driver resets the core between runs."""
    code = code_of(header)
    for name in re.findall(r"static (?!constexpr)\S+ (\w+) = ", code):
        kept = " off" if (header, name) == ("loader.hpp", "loaded") else ""  # like the tables that it speaks of
        assert f"RESET variable = {name}{kept}" in pragmas_in(code)


def test_a_process_of_one_step_is_pipelined_as_a_function():
    matrix = random_matvec("INT2", "INT2", 2, 2)
    pipelined = r"void (\w+)\(.*\) \{\n#pragma HLS PIPELINE II = 1 style = flp\n"

    top = top_of(unit_of(matrix, 2, 2))
    functions = re.findall(pipelined, top)
    assert functions == ["from_s_axis_step", "matvec_0_step", "to_m_axis_step"]
    assert re.findall(r"^  (\S+)\(.*\);$", top.split("DATAFLOW")[1], re.MULTILINE) == functions

    assert not re.findall(pipelined, top_of(unit_of(matrix, 1, 1)))
    # The ring's loop also waits for its input, so it has no fixed length and could not be unrolled.
    ring = built(window((3, 3, 1), 3), **RING, taps=9)
    assert ring.schedule().steps == 1
    assert re.findall(pipelined, top_of(ring)) == ["to_m_axis_step"]


def test_the_widest_stream_is_4096_bits():
    def design(inputs):
        return side_by_side([unit_of(random_matvec("INT8", "BIPOLAR", 2, inputs), 1, inputs)])

    check_widths(design(512))
    with pytest.raises(InputError, match=r"matvec_0 has a stream of 4104 bits.*use --backend rtl"):
        check_widths(design(513))
