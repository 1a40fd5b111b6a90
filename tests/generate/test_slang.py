"""The generated SystemVerilog in slang, a strict front end that shares nothing with Verilator, Icarus or Yosys."""

import pyslang
import pytest
from pyslang.ast import Compilation, CompilationOptions
from pyslang.parsing import PreprocessorOptions
from pyslang.syntax import SyntaxTree

from tests.support import maps, matvecs, multiplies, pointwise
from tests.support.conformance import side_by_side
from tests.support.links import LINKS
from tests.support.networks import convolutional
from xnorflow.design.fold import fold
from xnorflow.design.overrides import Overrides
from xnorflow.design.target import Target
from xnorflow.generate.rtl import CORE, rtl_files
from xnorflow.generate.scripts import script_files
from xnorflow.generate.shell import shell_files
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.system.find import require
from xnorflow.target.boards import load_board

each_variant = pytest.mark.parametrize("defines", [[], ["XNORFLOW_XILINX"]], ids=["portable", "primitives"])


def errors_in(files, top, defines):
    """What slang says against the sources among `files`. Xilinx's cells are declared by Yosys's library."""
    preprocessing = PreprocessorOptions()
    preprocessing.predefines = defines
    elaboration = CompilationOptions()
    elaboration.topModules = {top}
    options = pyslang.Bag([preprocessing, elaboration])
    manager = pyslang.SourceManager()
    compilation = Compilation(options)

    for name, text in files.items():
        if name.endswith((".sv", ".v")):
            compilation.addSyntaxTree(SyntaxTree.fromText(text, manager, name, name, options))
    library = require("yosys").resolve().parents[1] / "share" / "yosys" / "xilinx"
    for name in ("cells_sim.v", "cells_xtra.v"):
        compilation.addSyntaxTree(SyntaxTree.fromFile(str(library / name), manager, options))

    def in_library(diagnostic):
        return manager.getFileName(diagnostic.location).endswith(("cells_sim.v", "cells_xtra.v"))

    errors = [x for x in compilation.getAllDiagnostics() if x.isError() and not in_library(x)]
    return pyslang.DiagnosticEngine.reportAll(manager, errors)


def chip_files(board_name):
    board = load_board(board_name)
    design = fold(convolutional(), board, 100, Target(400))
    scripts = script_files(design, board, 100.0, "rtl")
    tops = {name: text for name, text in scripts.items() if name.endswith(".sv")}
    return rtl_files(design) | shell_files(design, board, 1) | tops


@pytest.fixture(scope="module")
def zynq_7000():
    return chip_files("pynq-z2")


@pytest.fixture(scope="module")
def every_unit():
    units = [maps.built(layer, **folding) for layer, folding in maps.CASES.values()]
    units += [matvecs.unit_of(*case) for case in matvecs.CASES.values()]
    units += [pointwise.unit_of(layer, **folding) for layer, folding in pointwise.CASES.values()]
    units += [multiplies.case(name)[0] for name in multiplies.CASES]
    return rtl_files(side_by_side([*units, *LINKS.values()]))


@each_variant
def test_a_core_of_every_unit(every_unit, defines):
    assert errors_in(every_unit, CORE, defines) == ""


@each_variant
@pytest.mark.parametrize("top", ["xnorflow_top", "xnorflow_ps7"])
def test_the_tops_of_a_zynq_7000(zynq_7000, top, defines):
    assert errors_in(zynq_7000, top, defines) == ""


@each_variant
def test_the_top_of_an_ultrascale(defines):
    assert errors_in(chip_files("kv260"), "xnorflow_top", defines) == ""


@each_variant
def test_the_top_of_a_core_with_ultra_ram(defines):
    board = load_board("kv260")
    design = fold(convolutional(), board, 100, Target(400), Overrides({"matvec_1": {"weights": "ultra"}}))
    assert errors_in(rtl_files(design) | shell_files(design, board, 1), "xnorflow_top", defines) == ""
    fifo = Fifo(design.device, design.inputs[0].stream, depth=40_000, memory="ultra")
    assert errors_in(rtl_files(side_by_side([fifo])), CORE, defines) == ""


@each_variant
def test_the_top_of_a_core_with_streamed_weights(defines):
    board = load_board("pynq-z2")
    streamed = Overrides({name: {"weights": "stream"} for name in ("matvec_0", "matvec_1")})
    design = fold(convolutional(), board, 100, Target(4000), streamed)
    assert errors_in(rtl_files(design) | shell_files(design, board, 1), "xnorflow_top", defines) == ""


def test_a_fault_shows_in_the_variant_that_has_it():
    """Yosys lets a name be used before it is declared. The standard does not."""
    source = """
    module top (output wire y);
    `ifdef XNORFLOW_XILINX
      LUT1 #(.INIT(2'b01)) inverter (.O(y), .I0(!late));
    `endif
      wire late = 0;
    endmodule
    """
    assert errors_in({"top.sv": source}, "top", []) == ""
    assert "used before its declaration" in errors_in({"top.sv": source}, "top", ["XNORFLOW_XILINX"])


def test_a_pin_that_the_processor_lacks_is_a_fault():
    source = "module top; PS7 processor (.FCLKCLOCK()); endmodule"
    assert "port 'FCLKCLOCK' does not exist in 'PS7'" in errors_in({"top.sv": source}, "top", [])
