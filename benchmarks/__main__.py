"""Prints our figures beside their limits and FINN's, as Markdown tables."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import onnx

from benchmarks import board, ends, hardware, ip, networks, route, scale, several_bits, speed, transformer

Rows = Iterable[tuple[object, ...]]  # the first is the heading
PARTS: dict[str, Callable[[dict[str, Path]], Rows]] = {
    "hardware": hardware.cores,
    "bits": several_bits.rates,
    "bits-measured": partial(several_bits.rates, measure=True),
    "padding": hardware.padding,
    "transformer": transformer.figures,
    "route": route.bitstreams,
    "speed": speed.tool,
    "large": speed.large,
    "ends": ends.bireal,
    "host": ends.convolutions,
    "scale": scale.growth,
    "ip": ip.figures,
    "board": lambda models: [("Figure", "Ours", "Limit"), *board.measure(models["tfc"])],
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    for name in ("tfc", "cnv"):
        parser.add_argument(f"--{name}", type=Path, metavar="MODEL", help="in place of one with seeded weights")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    with tempfile.TemporaryDirectory() as scratch:
        models = {name: getattr(arguments, name) or Path(scratch, f"{name}.onnx") for name in ("tfc", "cnv")}
        for name, make in (("tfc", networks.tfc), ("cnv", networks.cnv)):
            if not getattr(arguments, name):
                onnx.save(make(), models[name])
        for part in arguments.parts or PARTS:
            print(f"\n## {part}\n")
            for number, row in enumerate(PARTS[part](models)):
                print(
                    "| " + " | ".join(f"{x:,}" if isinstance(x, int | float) else str(x) for x in row) + " |",
                    flush=True,
                )
                if number == 0:
                    print("|---" * len(row) + "|")


main()
