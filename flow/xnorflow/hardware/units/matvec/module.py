"""The SystemVerilog of a matrix-vector unit: `xf_matvec` joined to its arithmetic, as a netlist or as its twin."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.loaded import LINK_BITS, load_words
from xnorflow.hardware.blocks.rom import hex_lines, pack_rows
from xnorflow.hardware.integers import port_bits
from xnorflow.hardware.netlist.netlist import Netlist
from xnorflow.hardware.netlist.verilog import module_body
from xnorflow.hardware.unit import Rtl
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.verilog import Parameters, instantiate


def weight_codes(dims: Dimensions, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Weights [address, pe, lane] for the twin and the C++, and their bits: one for bipolar, more for signed."""
    codes = weights.reshape(-1, dims.pe, dims.simd)
    if dims.weight.bipolar:
        return (codes > 0).astype(np.int8), 1
    signed_bits = dims.weight.bits if dims.weight.signed else dims.weight.bits + 1
    return codes, signed_bits


class _StoredCoding(NamedTuple):
    """How a style reads its table: a weight is `lowest + stride * (code ^ flip)`."""

    lowest: int
    stride: int = 1
    flip: int = 0

    @staticmethod
    def of(dims: Dimensions) -> _StoredCoding:
        sign = 1 << (dims.stored_bits - 1)
        if dims.weight.low >= 0:
            return _StoredCoding(lowest=0)
        if dims.weight.bipolar and dims.style != "dsp":
            return _StoredCoding(lowest=-1, stride=2)
        return _StoredCoding(lowest=-sign, flip=sign)  # two's complement

    def codes(self, weights: np.ndarray) -> np.ndarray:
        return (weights.astype(np.int32) - self.lowest) // self.stride ^ self.flip


def unit_module(
    name: str,
    dims: Dimensions,
    *,
    control: Parameters,
    netlist: Netlist,
    weights: np.ndarray,
    starts: np.ndarray,
    sum_bits: int,
) -> Rtl:
    """`control` is for `xf_matvec`. The weights, start values and bits of a sum are for the twin."""
    codes, weight_bits = weight_codes(dims, weights)
    weights_file = f"{name}_weights.mem"
    starts_file = f"{name}_starts.mem"
    twin = {
        "X_BITS": dims.x.bits,
        "X_SIGNED": dims.x.signed,
        "X_BIPOLAR": dims.x.bipolar,
        "W_BITS": weight_bits,
        "SIMD": dims.simd,
        "PE": dims.pe,
        "GROUPS": dims.groups,
        "SUM_BITS": sum_bits,
        "OUT_BITS": dims.out_bits,
        "THRESHOLD": dims.threshold,
        "DEPTH": dims.rows * dims.beats,
        "ROWS": dims.rows,
        "CLASSES": dims.classes,
        "LAG": dims.lag,
        "DELAY": control["DELAY"],
        "WEIGHTS": weights_file,
        "STARTS": starts_file,
    }
    load = b""
    memories = {}
    if table := dims.loaded_table:
        coding = _StoredCoding.of(dims)
        load = load_words(pack_rows(coding.codes(weights.reshape(dims.depth, -1)), dims.stored_bits))
        del twin["DEPTH"], twin["WEIGHTS"]
        twin["W_BITS"] = dims.stored_bits
        twin |= {"W_LOWEST": coding.lowest, "W_STRIDE": coding.stride, "W_FLIP": coding.flip, "W_LAG": table.latency}
    else:
        memories[weights_file] = hex_lines(pack_rows(codes.reshape(-1, dims.simd), weight_bits))
    files = {
        **netlist.files,
        f"{name}_netlist.sv": _netlist_source(name, dims, netlist),
        f"{name}_unit.sv": _unit_source(name, dims, control, twin),
        **memories,
        starts_file: hex_lines(pack_rows(starts.reshape(-1, 1), sum_bits)),
    }
    return Rtl(f"{name}_unit", files=files, load=load)


def _arithmetic_inputs(dims: Dimensions) -> dict[str, int]:
    """The width of each port from `xf_matvec`, or from a loaded table, to the arithmetic."""
    loaded = dims.loaded_table
    return {
        "x": dims.input_bits,
        "step": 1,
        "first": 1,
        "address": port_bits(dims.depth),
        "row": port_bits(dims.rows),
        "pixel_class": port_bits(dims.classes),
        **({"weights": loaded.width} if loaded else {}),
    }


def _unit_source(name: str, dims: Dimensions, control: Parameters, twin: Parameters) -> str:
    result_bits = dims.pe * dims.out_bits
    widths = _arithmetic_inputs(dims) | {"result": result_bits}
    wires = "".join(f"  wire [{width - 1}:0] {port};\n" for port, width in widths.items())
    twin_module = "xf_dot_product"
    # The twin takes whole inputs, so of a pixel's digits it works in the first only.
    twin_ports = [".step(step && first)", ".address(1'b0)"] if dims.digits > 1 else []
    chain_ports = ""
    table = ""
    if loaded := dims.loaded_table:
        twin_module = "xf_fed_dot_product"
        chain_ports = f"    input  logic [{LINK_BITS - 1}:0] s_load,\n    output logic [{LINK_BITS - 1}:0] m_load,\n"
        shape = {"DEPTH": loaded.depth, "WIDTH": loaded.width, "PAIRED": loaded.paired}
        table = instantiate("xf_ultra_table", shape, "weight_table", ".data(weights)", ".*") + "\n"
    return f"""\
// Generated by xnorflow: one matrix-vector unit.
module {name}_unit (
    input  logic clk,
    input  logic rst_n,
{chain_ports}    input  logic [{dims.input_bits - 1}:0] s_data,
    input  logic s_valid,
    output logic s_ready,
    output logic [{result_bits - 1}:0] m_data,
    output logic m_valid,
    input  logic m_ready
);
{wires}
{table}{instantiate("xf_matvec", control, "control", ".*")}
`ifdef XNORFLOW_XILINX
  {name}_netlist arithmetic (.*);
`else
{instantiate(twin_module, twin, "arithmetic", *twin_ports, ".*")}
`endif
endmodule
"""


def _netlist_source(name: str, dims: Dimensions, netlist: Netlist) -> str:
    inputs = "".join(f"    input  wire [{width - 1}:0] {port},\n" for port, width in _arithmetic_inputs(dims).items())
    return f"""\
// Generated by xnorflow: what xf_dot_product computes for {name}, in Xilinx primitives.
`ifdef XNORFLOW_XILINX
module {name}_netlist (
    input  wire clk,
{inputs}    output wire [{dims.pe * dims.out_bits - 1}:0] result
);
{module_body(netlist)}endmodule
`endif
"""
