"""The SystemVerilog of a matrix-vector unit: `xf_matvec` joined to its arithmetic, as a netlist or as its twin."""

from __future__ import annotations

import numpy as np

from xnorflow.hardware.blocks.loaded import CHAIN_PORTS, LINK_BITS, load_words
from xnorflow.hardware.blocks.rom import hex_lines, pack_rows
from xnorflow.hardware.integers import port_bits
from xnorflow.hardware.netlist.verilog import module_body
from xnorflow.hardware.unit import Bits, Rtl
from xnorflow.hardware.units.matvec.dimensions import Dimensions
from xnorflow.hardware.units.matvec.fed_starts import Arithmetic, FedStarts
from xnorflow.hardware.verilog import Parameters, instantiate


def weight_codes(dims: Dimensions, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Weights [address, pe, lane] for the C++, and their bits: one for bipolar, more for signed."""
    codes = weights.reshape(-1, dims.pe, dims.simd)
    if dims.weight.bipolar:
        return (codes > 0).astype(np.int8), 1
    signed_bits = dims.weight.bits if dims.weight.signed else dims.weight.bits + 1
    return codes, signed_bits


def unit_module(
    name: str,
    dims: Dimensions,
    *,
    control: Parameters,
    netlist: Arithmetic,
    weights: np.ndarray,
    starts: np.ndarray,
    sum_bits: int,
) -> Rtl:
    """`control` is for `xf_matvec`. The weights, start values and bits of a sum are for the twin."""
    twin: dict[str, int | Bits | str] = {
        "X_BITS": dims.x.bits,
        "X_SIGNED": dims.x.signed,
        "X_BIPOLAR": dims.x.bipolar,
        **weight_coding(dims),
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
    }
    files = dict(netlist.files)
    load = b""
    if table := dims.loaded_table:
        twin |= {"W_FED": True, "W_LAG": table.latency}
        load += load_words(stored_weights(dims, weights.reshape(dims.depth, -1)))
    else:
        twin["WEIGHTS"] = f"{name}_weights.mem"
        files[f"{name}_weights.mem"] = hex_lines(stored_weights(dims, weights.reshape(-1, dims.simd)))
    if netlist.fed_starts:
        twin |= netlist.fed_starts.twin
        load += netlist.fed_starts.load
    else:
        twin["STARTS"] = f"{name}_starts.mem"
        files[f"{name}_starts.mem"] = hex_lines(pack_rows(starts.reshape(-1, 1), sum_bits))
    files[f"{name}_netlist.sv"] = _netlist_source(name, dims, netlist)
    files[f"{name}_unit.sv"] = _unit_source(name, dims, netlist.fed_starts, control, twin)
    return Rtl(f"{name}_unit", files=files, load=load)


def weight_coding(dims: Dimensions) -> Parameters:
    """How the twin is to read `stored_weights`."""
    is_one_bit = dims.weight.bipolar and dims.stored_bits == 1
    return {"W_BITS": dims.stored_bits, "W_SIGNED": dims.weight.low < 0 and not is_one_bit, "W_BIPOLAR": is_one_bit}


def stored_weights(dims: Dimensions, weights: np.ndarray) -> np.ndarray:
    """The bits [row, column] of weights [row, any], as the unit's style reads them."""
    codes = (weights > 0).astype(np.int8) if weight_coding(dims)["W_BIPOLAR"] else weights
    return pack_rows(codes, dims.stored_bits)


def _arithmetic_inputs(dims: Dimensions, starts: FedStarts | None) -> dict[str, int]:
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
        **({"starts": starts.table.width} if starts else {}),
    }


def _loaded_tables(dims: Dimensions, starts: FedStarts | None) -> str:
    """Their statements, in the order of the loader's chain."""
    weights = dims.loaded_table
    if not weights:
        return ""
    onward = ".m_load(past_weights)" if starts else ".m_load"
    lines = [instantiate(weights.module, weights.parameters, "weight_table", f".data(weights), {onward}", ".*")]
    if starts:
        bits = port_bits(starts.table.depth)
        address = "{pixel_class, row}" if dims.rows > 1 else "pixel_class"
        waiting = {"WIDTH": bits, "CYCLES": starts.wait}
        pins = ".clk, .s_load(past_weights), .m_load, .address(start_address), .data(starts)"
        lines = [
            f"  wire [{LINK_BITS - 1}:0] past_weights;",
            f"  wire [{bits - 1}:0] start_address;",
            *lines,
            instantiate("xf_delay", waiting, "start_wait", f".clk, .early({bits}'({address})), .late(start_address)"),
            instantiate(starts.table.module, starts.table.parameters, "start_table", pins),
        ]
    return "\n".join(lines) + "\n"


def _unit_source(name: str, dims: Dimensions, starts: FedStarts | None, control: Parameters, twin: Parameters) -> str:
    result_bits = dims.pe * dims.out_bits
    widths = _arithmetic_inputs(dims, starts) | {"result": result_bits}
    wires = "".join(f"  wire [{width - 1}:0] {port};\n" for port, width in widths.items())
    twin_ports = [f".{port}(1'b0)" for port in ("weights", "starts") if port not in widths]
    if dims.digits > 1:  # the twin takes whole inputs, so of a pixel's digits it works in the first only
        twin_ports += [".step(step && first)", ".address(1'b0)"]
    chain_ports = CHAIN_PORTS if dims.loaded_table else ""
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
{_loaded_tables(dims, starts)}{instantiate("xf_matvec", control, "control", ".*")}
`ifdef XNORFLOW_XILINX
  {name}_netlist arithmetic (.*);
`else
{instantiate("xf_dot_product", twin, "arithmetic", *twin_ports, ".*")}
`endif
endmodule
"""


def _netlist_source(name: str, dims: Dimensions, netlist: Arithmetic) -> str:
    widths = _arithmetic_inputs(dims, netlist.fed_starts)
    inputs = "".join(f"    input  wire [{width - 1}:0] {port},\n" for port, width in widths.items())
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
