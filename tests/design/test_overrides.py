"""Folding files, ours and FINN's."""

import codecs
import copy
import dataclasses
import json
import random

import pytest

from tests.support.device import DEVICE
from tests.support.mutations import mutate_bytes
from tests.support.networks import Layers, perceptron, residual
from xnorflow.design.fold import fold
from xnorflow.design.overrides import folding_file, read_folding
from xnorflow.design.target import Target
from xnorflow.errors import InputError
from xnorflow.target.boards import load_board

BOARD = load_board("pynq-z2")
NETWORK = perceptron(40, 16, 12, 10)
OURS = {
    "format": 1,
    "layers": {"matvec_0": {"pe": 4, "simd": 7, "weights": "block"}, "matvec_2": {"pe": 5}},
    "ports": {"input_0": {"lanes": 8}},
}
FINNS = {
    "Defaults": {"resType": ["lut", ["all"]]},
    "Thresholding_rtl_0": {"PE": 5},
    "MVAU_hls_0": {"PE": 4, "SIMD": 5, "ram_style": "block", "resType": "lut"},
    "MVAU_hls_1": {"PE": 2, "SIMD": 8, "ram_style": "auto"},
    "MVAU_hls_2": {"PE": 10, "SIMD": 3, "ram_style": "distributed"},
    "LabelSelect_hls_0": {"PE": 1},
}


def saved(tmp_path, content):
    path = tmp_path / "folding.json"
    path.write_bytes(content if isinstance(content, bytes | bytearray) else json.dumps(content, indent=1).encode())
    return path


def built(content, network=NETWORK):
    return folding_file(fold(network, BOARD, 100, Target(10**6), read_folding(content, network, DEVICE)))


def test_every_key_is_obeyed():
    used = built(OURS)
    assert used["layers"]["matvec_0"].items() >= OURS["layers"]["matvec_0"].items()
    assert (used["layers"]["matvec_2"]["pe"], used["ports"]["input_0"]) == (5, {"lanes": 8})


@pytest.mark.parametrize("content", [OURS, FINNS], ids=["ours", "FINN's"])
def test_files_as_people_save_them(tmp_path, content):
    text = json.dumps(content, indent=1)
    clean = read_folding(saved(tmp_path, content), NETWORK, DEVICE)
    for data in (
        codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        text.encode("utf-16"),
        text.upper().encode(),
        text.lower().replace(": 4", ': "4"').replace(": 5", ": 5.0").encode(),
    ):
        assert read_folding(saved(tmp_path, data), NETWORK, DEVICE) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"layers": {"matvek_1": {}}}, "line 3: the network has no layer 'matvek_1'; the nearest is matvec_1"),
        ({"layers": {"matvec_1": {"smid": 2}}}, "line 4: matvec_1 has no key 'smid'; the nearest is simd"),
        ({"layer": {}}, "no key 'layer'; the nearest is layers"),
        ({"matvec_0": {"pe": 1}}, 'matvec_0 belongs under "layers"'),
        ({"format": 2}, "upgrade xnorflow"),
        ({"layers": {"matvec_0": {"pe": 0}}}, "pe of matvec_0 must be a whole number"),
        ({"layers": {"matvec_0": {"pe": True}}}, "must be a whole number"),
        ({"layers": {"matvec_0": {"pe": 17}}}, "matvec_0.*16"),
        ({"layers": {"matvec_0": {"weights": "flash"}}}, "flash"),
        ({"layers": {"matvec_0": {"weights": 1}}}, "must be a word"),
        ({"layers": {"matvec_0": {"pe": 1, "PE": 2}}}, "given twice"),
        ({"layers": {"matvec_0": 4}}, "matvec_0 must be keys and values"),
        ({"ports": {"output_0": {"lanes": 3}}}, "must divide its 10 elements"),
        ([], "must be keys and values"),
        ({"MVAU_hls_1": {"PE": 99}}, "MVAU_hls_1.*matvec_1"),
        ({"MVAU_hls_0": {"ram_style": "fast"}}, "ram_style of MVAU_hls_0"),
        ({"MVAU_hls_0": {"runtime_writeable_weights": 2}}, "runtime_writeable_weights of MVAU_hls_0 must be 0 or 1"),
        ({"MVAU_hls_0": {"PE": 1}, "MVAU_rtl_0": {"PE": 2}}, "does not show which layer"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_folding(saved(tmp_path, content), NETWORK, DEVICE)


@pytest.mark.parametrize(
    "name",
    ["MVAU_hls", "MVAU_rtl", "MVAU", "MatrixVectorActivation", "StreamingFCLayer_Batch"],
)
def test_every_generation_of_finns_names(name):
    content = {key.replace("MVAU_hls", name): value for key, value in FINNS.items()}
    assert read_folding(content, NETWORK, DEVICE).warnings == ()
    first, second, third = built(content)["layers"].values()
    assert [(x["pe"], x["simd"]) for x in (first, second, third)] == [(4, 5), (2, 8), (10, 3)]
    assert (first["weights"], third["weights"]) == ("block", "lut")


def test_finn_counts_its_hls_and_rtl_layers_apart():
    content = {"MVAU_rtl_0": {"PE": 1}, "MVAU_hls_0": {"PE": 2}, "MVAU_rtl_1": {"PE": 3}}
    assert read_folding(content, NETWORK, DEVICE).layers == {f"matvec_{n}": {"pe": n + 1} for n in range(3)}


def test_finns_defaults_yield_to_its_entries():
    content = {"Defaults": {"PE": [2, ["MVAU_hls"]], "SIMD": [1, ["VVAU_hls"]]}, "MVAU_hls_1": {"PE": 3}}
    assert list(read_folding(content, NETWORK, DEVICE).layers.values()) == [{"pe": 2}, {"pe": 3}, {"pe": 2}]


def test_finns_first_thresholding_is_the_hosts():
    content = {"Thresholding_rtl_0": {"PE": 3}, "Thresholding_rtl_1": {"PE": 4}, "AddStreams_hls_0": {"PE": 2}}
    assert read_folding(content, residual(), DEVICE).layers == {"threshold_0": {"pe": 4}, "add_0": {"pe": 2}}


def test_finns_windows_keep_their_places():
    layers = Layers((5, 5, 8))
    x = layers.dense(layers.window(layers.input, pad=0), 4)
    whole = layers.dense(dataclasses.replace(x, shape=(1, 1, 36)), 6)  # a kernel as large as its map
    network = layers.network(layers.dense(layers.window(whole), 2))
    content = {
        "ConvolutionInputGenerator_rtl_0": {"SIMD": 8, "parallel_window": 1},
        "ConvolutionInputGenerator_rtl_1": {"SIMD": 4},
        "ConvolutionInputGenerator_rtl_2": {"SIMD": 3, "ram_style": "distributed"},
    }
    overrides = read_folding(content, network, DEVICE)
    assert overrides.layers == {"window_0": {"simd": 8, "taps": 9}, "window_1": {"simd": 3, "memory": "lut"}}
    assert overrides.warnings == ()


def test_what_has_no_effect_is_said():
    content = {
        "MVAU_hls_0": {"PE": 2, "inFIFODepths": [2]},
        "MVA_hls_1": {"PE": 2},
        "MVAU_hls_7": {"PE": 2},
        "StreamingFIFO_rtl_0": {"depth": 32},
    }
    overrides = read_folding(content, NETWORK, DEVICE)
    assert overrides.layers == {"matvec_0": {"pe": 2}}
    said = "\n".join(overrides.warnings)
    assert all(word in said for word in ("'MVA_hls_1' matches no", "'MVAU_hls_7' matches no", "FIFO", "infifodepths"))


def mutated(content, rng):
    content = table = copy.deepcopy(content)
    while isinstance(table[key := rng.choice(list(table))], dict) and table[key] and rng.random() < 0.8:
        table = table[key]
    odd = [
        None,
        True,
        -1,
        0,
        3,
        10**30,
        2.5,
        1e300,
        "",
        "auto",
        "dsp",
        "²",
        "9" * 5000,
        [],
        [1, 2],
        [{}, [{}]],
        {"": {}},
    ]
    table[key if rng.random() < 0.8 else rng.choice(["", "pe", "Defaults", "MVAU_0", "(", "\ud800"])] = rng.choice(odd)
    return content


@pytest.mark.parametrize("content", [OURS, FINNS], ids=["ours", "FINN's"])
def test_a_damaged_file_gives_a_design_or_a_refusal(tmp_path, content):
    rng, results, refusals = random.Random(1), {}, 0
    for index in range(1200):
        data = mutated(content, rng) if index % 2 else mutate_bytes(json.dumps(content).encode(), rng)
        try:
            overrides = read_folding(saved(tmp_path, data), NETWORK, DEVICE)
            results[repr((overrides.layers, overrides.ports))] = overrides
        except InputError:
            refusals += 1
    assert refusals > 300 and len(results) > 5
    for overrides in list(results.values())[:15]:
        used = folding_file(fold(NETWORK, BOARD, 100, Target(10**6), overrides))["layers"]
        assert all(used[name].items() >= keys.items() for name, keys in overrides.layers.items())
