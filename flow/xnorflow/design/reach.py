"""Refuses a target that no design meets, and names what stands in its way."""

from __future__ import annotations

import math

from xnorflow.design.optimiser import Optimiser
from xnorflow.design.overrides import Overrides
from xnorflow.design.target import Target
from xnorflow.errors import InputError
from xnorflow.network.layers.streamed import Streamed

CARRYING_WEIGHTS = "the board's memory port, carrying the input and the streamed weights"


def reaches(optimiser: Optimiser, cycles: int) -> bool:
    return cycles >= max(_limits_of_ports(optimiser).values(), default=1) and optimiser.menu.reaches(cycles)


def out_of_reach(optimiser: Optimiser, overrides: Overrides, target: Target, clock_mhz: float) -> InputError:
    limits = _limits_of_ports(optimiser) | _limits_of_layers(optimiser, overrides)
    cause = max(limits, key=limits.__getitem__)
    return too_slow(target, clock_mhz, limits[cause], cause)


def too_slow(target: Target, clock_mhz: float, least: int, cause: str) -> InputError:
    asked = f"{target.fps:,.10g} frames a second" if target.fps else f"{target.cycles:,} cycles a frame"
    rate = clock_mhz * 1e6 / least
    if rate >= 1:
        rate = math.floor(rate)
    return InputError(
        f"The target of {asked} cannot be met. The fastest design takes {least:,} cycles a frame, which is at most "
        f"{rate:,} frames a second at {clock_mhz:.5g} MHz. "
        f"What limits it is {cause}. Ask for less, or for --target-fps max: the fastest that also fits the board, "
        "at up to a pixel in a cycle."
    )


def _limits_of_ports(optimiser: Optimiser) -> dict[str, int]:
    """The fewest cycles that each cause allows, by its description."""
    ports = optimiser.ports
    limits = {f"the lanes that the folding gives {name}": beats for name, beats in ports.fixed_beats().items()}
    if optimiser.on_board:
        for side in ("input", "output"):
            limits[f"the board's memory port, carrying the {side}"] = math.ceil(ports.least_cycles(side))
        if weights := least_streamed_cycles(optimiser):
            limits[CARRYING_WEIGHTS] = math.ceil(ports.least_cycles("input") + weights)
    return limits


def least_streamed_cycles(optimiser: Optimiser) -> int:
    """Of the memory port, for the bare bits of a frame's streamed weights."""
    products = (layer.product for layer in optimiser.network.layers if isinstance(layer, Streamed))
    return sum(product.weights.size * product.weight_type.bits for product in products) // optimiser.board.port_bits


def _limits_of_layers(optimiser: Optimiser, overrides: Overrides) -> dict[str, int]:
    limits = {}
    for layer in optimiser.network.layers:
        node = f" (node {layer.origin!r})" if layer.origin else ""
        how = "with the folding that is given for it" if overrides.layers.get(layer.name) else "at its most parallel"
        limits[f"{layer.name}{node} {how}"] = optimiser.menu.least_cycles(layer)
    return limits
