"""Random graphs through the public interface, each with a random board, target and folding file.

    python -m tests.support.sweep [--first 0] [--count 2000] [--simulate-every 50]

Every graph is built as far as `generate`, curve and all, and its results are compared with qonnx and ONNX Runtime.
One in so many is also verified, and run as C++ and as RTL, which takes some thirty times as long.
"""

import argparse
import random
import re
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import numpy as np

import xnorflow
from tests.support.graphs import reference
from tests.support.random_blocks import block_graph
from tests.support.random_graphs import branching_graph, convolutional_graph, dense_graph
from tests.support.transformers import sequence_graph
from xnorflow.frontend.lowering.lower import lower_model
from xnorflow.frontend.reading.load import load
from xnorflow.verify.reference import check_network

KINDS = (dense_graph, convolutional_graph, branching_graph, block_graph, sequence_graph)
WIDE = (1, 4, 8, 12, 16)
BOARDS = ("pynq-z2", "kv260", "zcu102")
FRAMES = 6
WORDS = {
    "queue": ("registers", "deep"),
    "memory": ("lut", "block"),
    "tables": ("lut", "block"),
    "weights": ("lut", "block"),
    "products": ("lut", "dsp"),
    "pages": ("one", "several"),
    "style": ("ring", "shift", "dealt"),
}
# What a folding file may say of each kind of layer, from docs/folding.md.
KEYS = {
    "matvec": ("pe", "simd", "weights", "products", "digits"),
    "window": ("simd", "taps", "style", "memory", "queue"),
    "pool": ("pe", "memory", "queue"),
    "threshold": ("pe", "tables", "queue"),
    "add": ("pe", "products", "queue"),
    "multiply": ("pe", "products", "queue"),
    "rescale": ("pe", "products", "queue"),
    "concat": ("pe", "queue"),
    "slice": ("pe", "queue"),
    "resize": ("pe", "memory"),
    "overlap": ("pe", "memory"),
    "matmul": ("pe", "simd", "products", "memory"),
    **dict.fromkeys(["transpose", "centre", "exponential", "normalise"], ("pe", "pages", "memory")),
}


def check_graph(seed, folder, simulate):
    """Raises on a wrong value, a crash or an unexpected refusal. Returns what happened, as words to count."""
    rng = random.Random(seed)
    make = KINDS[seed % len(KINDS)]
    model = make(seed, widths=WIDE) if rng.random() < 0.2 else make(seed)
    board = rng.choice(BOARDS)
    plain = xnorflow.estimate(model, board, target_cycles=10**9)
    options = {
        "board": board,
        "folding": {"layers": _random_folding(plain.report["layers"], rng)},
        "target_cycles": rng.choice([None, rng.randint(1, plain.cycles_per_frame)]),
    }
    frames = _frames(model, seed)
    until = "verify" if simulate else "generate"
    build = _build(model, folder, options, until=until, verify_input=frames, quiet=True)

    outcome = ["built"]
    if options["folding"]["layers"]:
        outcome.append("with a folding file")
    _assert_obeyed(build.report, options)
    results = _named(build.run(frames), model)
    if not _agree(results, reference(model, frames)):
        # Only ties may explain that. The build's own first check tells them from faults, and needs no simulator.
        loaded = load(model)
        assert check_network(loaded, lower_model(loaded), frames).ties, "it differs from the reference, and has no tie"
        outcome.append("with ties")
    if simulate:
        assert not build.report["not_run"]
        assert build.report["measured"]["cycles_per_frame"] <= build.estimate.cycles_per_frame
        for engine in ("hls", "rtl"):
            np.testing.assert_equal(_named(build.run(frames, engine), model), results)
        outcome.append("simulated")
    return outcome


def _random_folding(units, rng):
    """Some keys of some layers. Not every value can be built."""
    folding = {}
    for unit in units:
        if unit["link"] or rng.random() < 0.5:
            continue
        keys = [key for key in KEYS[unit["kind"]] if rng.random() < 0.5]
        folding[unit["name"]] = {key: rng.choice(WORDS.get(key, (1, 1, 2, 3, 4))) for key in keys}
    return folding


def _build(model, folder, options, **more):
    """Follows the advice of the three refusals that random options deserve, and changes `options` by it."""
    moved = False  # the board that is advised must hold it
    while True:
        try:
            return xnorflow.build(model, out=folder, **options, **more)
        except xnorflow.InputError as error:
            layers = options["folding"]["layers"]
            blamed = [name for name in layers if re.search(rf"^the folding.*\b{name}\b", str(error))]
            fastest = re.search(r"The fastest design takes ([\d,]+) cycles", str(error))
            boards = re.findall(r"It would fit these boards: ([\w-]+)", str(error))
            if blamed:
                del layers[blamed[0]]
            elif fastest and (cycles := int(fastest[1].replace(",", ""))) > options["target_cycles"]:
                options["target_cycles"] = cycles
            elif boards and not moved:
                options["board"] = boards[0]
                moved = True
            else:
                raise


def _assert_obeyed(report, options):
    built = {unit["name"]: {"digits": 1} | unit["folding"] for unit in report["layers"]}  # one digit goes unsaid
    for name, keys in options["folding"]["layers"].items():
        assert keys.items() <= built[name].items(), f"{name} was asked for {keys}, and got {built[name]}"
    assert report["estimate"]["cycles_per_frame"] <= (options["target_cycles"] or np.inf)
    assert report["curve"]


def _frames(model, seed):
    rng = np.random.default_rng(seed)
    shapes = {x.name: [dim.dim_value for dim in x.type.tensor_type.shape.dim[1:]] for x in model.graph.input}
    return {name: rng.normal(size=(FRAMES, *shape)).astype(np.float32) for name, shape in shapes.items()}


def _named(results, model):
    return results if isinstance(results, dict) else {model.graph.output[0].name: results}


def _agree(results, expected):
    def close(ours, theirs):
        tolerance = 1e-4 * max(1, np.abs(theirs * 1.0).max())
        return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=tolerance)

    return all(close(results[name], values) for name, values in expected.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--simulate-every", type=int, default=50, metavar="N")
    arguments = parser.parse_args()
    counts = Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                counts.update(check_graph(seed, Path(scratch), simulate=seed % arguments.simulate_every == 0))
            except Exception:
                counts["failed"] += 1
                print(f"seed {seed} fails:\n{traceback.format_exc(limit=-3)}", flush=True)
    print(", ".join(f"{count:,} {words}" for words, count in counts.items()))
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main())
