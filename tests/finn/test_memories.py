"""What FINN's ram_style, mem_mode and runtime_writeable_weights come to."""

import pytest

import xnorflow
from tests.support.networks import Layers
from tests.support.product import small_model
from xnorflow.design.overrides import asks_for_writable, read_folding
from xnorflow.errors import InputError
from xnorflow.target.boards import load_board
from xnorflow.target.device import Device

WRITABLE = "runtime_writeable_weights"
KV260, PYNQ = (Device.of(load_board(name), 100) for name in ("kv260", "pynq-z2"))


def convolution():
    layers = Layers((6, 6, 4), "UINT4")
    return layers.network(layers.dense(layers.window(layers.input), 8, None, "INT4"))


def read(content, device=KV260):
    return read_folding(content, convolution(), device)


@pytest.mark.parametrize(
    ("keys", "weights", "warning"),
    [
        ({"ram_style": "ultra", "mem_mode": "internal_decoupled", "runtime_writeable_weights": 0}, "ultra", None),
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


@pytest.mark.parametrize(
    ("content", "asks"),
    [
        ({"MVAU_rtl_1": {WRITABLE: 1, "ram_style": "ultra"}}, True),
        ({"Thresholding_rtl_0": {WRITABLE.upper(): "1"}}, True),
        ({"Defaults": {WRITABLE: [1, ["MVAU_hls"]]}}, True),
        ({"Defaults": {WRITABLE: [1, ["MVAU_hls"]]}, "MVAU_hls_0": {WRITABLE: 0}}, False),
        ({"MVAU_hls_0": {WRITABLE: 1, "mem_mode": "internal_embedded"}}, False),
        ({"MVAU_hls_0": {WRITABLE: 1, "mem_mode": "external"}}, False),
        ({"MVAU_hls_0": 1}, False),
    ],
    ids=str,
)
def test_which_files_ask_for_writable_weights(content, asks):
    assert asks_for_writable(content) == asks


@pytest.mark.parametrize(("board", "memory"), [("kv260", "ultra"), ("pynq-z2", "block")])
def test_one_writable_matrix_makes_the_build_writable(board, memory):
    folding = {"MVAU_rtl_0": {"ram_style": "ultra", WRITABLE: 1}}
    report = xnorflow.estimate(small_model(), board, folding=folding, target_cycles=100).report
    assert "writable" in report
    assert all(layer["loaded_bytes"] for layer in report["weights"]["layers"])
    assert report["weights"]["layers"][0]["memory"] == memory
    assert not any("no effect" in warning for warning in report["warnings"])


def test_where_finn_would_ignore_the_key_that_is_said():
    (warning,) = read({"MVAU_hls_0": {WRITABLE: 1, "mem_mode": "const"}}).warnings
    assert f"no effect: {WRITABLE}" in warning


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
