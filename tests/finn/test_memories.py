"""What FINN's ram_style, mem_mode and runtime_writeable_weights come to."""

import pytest

from tests.support.networks import Layers
from xnorflow.design.overrides import read_folding
from xnorflow.errors import InputError
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device

KV260, PYNQ = (Device.of(load_board(name), 100) for name in ("kv260", "pynq-z2"))


def convolution():
    layers = Layers((6, 6, 4), "UINT4")
    return layers.network(layers.dense(layers.window(layers.input), 8, None, "INT4"))


def read(content, device=KV260):
    return read_folding(content, convolution(), device)


@pytest.mark.parametrize(
    ("keys", "weights", "warning"),
    [
        ({"ram_style": "ultra", "mem_mode": "internal_decoupled", "runtime_writeable_weights": 1}, "ultra", None),
        ({"ram_style": "ultra", "mem_mode": "decoupled"}, "ultra", None),
        ({"ram_style": "ultra", "mem_mode": "const"}, "block", "its mem_mode, const, keeps the weights constants"),
        ({"ram_style": "block", "mem_mode": "Internal_Embedded", "runtime_writeable_weights": 0}, "block", None),
        ({"mem_mode": "external", "ram_style": "ultra", "runtime_writeable_weights": 0}, "stream", None),
        ({"mem_mode": "external", "PE": 2, "SIMD": 12}, "stream", "its folding is chosen anew"),
        ({"ram_style": "distributed", "mem_mode": "floppy"}, "lut", "these keys have no effect: mem_mode"),
    ],
    ids=str,
)
def test_where_a_matrix_lies(keys, weights, warning):
    overrides = read({"MVAU_rtl_0": keys})
    assert overrides.layers == {"matvec_0": {"weights": weights}}
    assert [warning in text for text in overrides.warnings] == ([True] if warning else [])


def test_external_weights_keep_their_folding_and_its_mistakes_are_refused():
    keys = {"mem_mode": "external", "PE": 2, "SIMD": 4}
    assert read({"MVAU_hls_0": keys}, PYNQ).layers == {"matvec_0": {"weights": "stream", "pe": 2, "simd": 4}}
    with pytest.raises(InputError, match=r"pe of MVAU_hls_0 .* must be a whole number"):
        read({"MVAU_hls_0": keys | {"PE": 0}})


def test_a_windows_ultra_is_ultra_ram_where_there_is_some():
    content = {"Defaults": {"mem_mode": ["const", ["all"]]}, "ConvolutionInputGenerator_rtl_0": {"ram_style": "ultra"}}
    assert read(content).in_ultra_ram == {"window_0"}
    without = read(content, PYNQ)
    assert (without.in_ultra_ram, without.layers["window_0"]) == (set(), {"memory": "block"})
    assert "ConvolutionInputGenerator_rtl_0 gets block RAM, because the board has no URAM" in without.warnings[0]


def test_a_fifos_entry_is_told_to_have_no_effect():
    overrides = read({"StreamingFIFO_rtl_0": {"ram_style": "ultra", "depth": 512, "impl_style": "vivado"}})
    assert not overrides.layers
    assert "entries for StreamingFIFO_rtl have no effect" in overrides.warnings[0]


def test_the_rounding_of_an_average_is_not_one_of_finns_thresholdings():
    layers = Layers((4, 4, 4), "UINT4")
    hidden = layers.input
    for _ in range(3):
        hidden = layers.sign(layers.dense(hidden, 4, None))
    total = layers.total(hidden)
    layers.layers[-1] = layers.layers[-1].replace(operation="sum")
    network = layers.network(layers.dense(layers.sign(total), 2, None))
    overrides = read_folding({f"Thresholding_rtl_{n}": {"PE": n + 1} for n in range(3)}, network, KV260)
    assert overrides.layers == {f"threshold_{n}": {"pe": n + 1} for n in range(3)}
