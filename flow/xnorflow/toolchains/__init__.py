"""From generated sources to cells, routes and bitstreams: Yosys, nextpnr, Vivado, Vitis HLS and openXC7."""

from pathlib import Path

TECHMAPS = Path(__file__).with_name("techmaps")  # for Yosys: how one kind of cell is made of others
DSP48E2_MODEL = TECHMAPS / "dsp48e2.v"
