"""The loader in a core, and the weights file that it takes."""

from __future__ import annotations

import zlib
from itertools import pairwise

from xnorflow.design.graph import Design
from xnorflow.hardware.blocks.loaded import LINK_BITS, WORD_BITS
from xnorflow.hardware.unit import Bits
from xnorflow.hardware.verilog import instantiate
from xnorflow.schema import RECEIPT_PORT, WEIGHTS_PORT

UNITS_RESET = "units_rst_n"
RECEIPT_BYTES = WORD_BITS // 8  # the file ends with them


def weights_file(design: Design) -> bytes:
    """Every loaded table in the order of the units, and then their CRC-32. Empty if all weights are constants."""
    if not design.loaded_words:
        return b""
    tables = _tables(design)
    return tables + zlib.crc32(tables, loader_key(design)).to_bytes(RECEIPT_BYTES, "little")


def loader_statements(design: Design) -> tuple[str, dict[str, str]]:
    """The statements, which also declare `UNITS_RESET`, and by its name the further pins of each unit in the chain."""
    names = [instance.name for instance in design.instances if instance.unit.loaded_words]
    links = ["loader_load", *(f"{name}_load" for name in names)]
    pins = {name: f".s_load({before}), .m_load({after})" for name, (before, after) in zip(names, pairwise(links))}
    loader = instantiate(
        "xf_loader",
        {"WORDS": design.loaded_words, "KEY": Bits(WORD_BITS, loader_key(design))},
        "loader",
        ".clk(clk), .rst_n(rst_n)",
        _stream_pins("s", WEIGHTS_PORT),
        _stream_pins("m", RECEIPT_PORT),
        f".m_load({links[0]}), .s_load({links[-1]}), .loaded(loaded)",
    )
    lines = [
        "  // The units stay in reset until their tables are whole, so they neither take nor give anything.",
        f"  wire [{LINK_BITS - 1}:0] {', '.join(links)};",
        "  wire loaded;",
        f"  wire {UNITS_RESET} = rst_n && loaded;",
        loader,
    ]
    return "\n".join(lines) + "\n", pins


def _tables(design: Design) -> bytes:
    return b"".join(instance.rtl.load for instance in design.instances)


def loader_key(design: Design) -> int:
    """What a core and its weights file share.

    A unit's start values are built for its very weights, so the key follows those. But a writable unit takes any
    tables of the right form, and its source says what that is.
    """
    key = 0
    for instance in design.instances:
        rtl = instance.rtl
        key = zlib.crc32(rtl.files[f"{rtl.module}.sv"].encode() if instance.unit.writable else rtl.load, key)
    return key


def _stream_pins(side: str, port: str) -> str:
    return ", ".join(f".{side}_{signal}({port}_t{signal})" for signal in ("data", "valid", "ready"))
