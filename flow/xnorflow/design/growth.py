"""How much larger than its estimate a design comes out of the open flow, and whether it then still fits.

The estimate is of the netlist that Vivado is given. In the open flow, a LUT with two outputs may become two, the router
spends LUTs to feed carry chains and to pass signals through, and products are built in LUTs and not in DSPs.
docs/openxc7.md has the measurements, which `python -m benchmarks route` repeats.
"""

from __future__ import annotations

import dataclasses

from xnorflow.design import fit
from xnorflow.errors import InputError
from xnorflow.target.boards import Board
from xnorflow.target.caps import Cap
from xnorflow.target.cost import Cost

PLACED_LUTS_PER_LUT = 1.7  # about the most that has been measured, where chains are not recast for the router
_LEAST_PLACED_LUTS_PER_LUT = 1.2
PLACED_LUTS_PER_DSP = 810  # for two products of 8 bits; wider activations take more


def luts_in_openxc7(estimate: Cost, per_lut: float = PLACED_LUTS_PER_LUT) -> int:
    return round(estimate.lut * per_lut + estimate.dsp * PLACED_LUTS_PER_DSP)


def fits_in_openxc7(estimate: Cost, board: Board) -> bool:
    return luts_in_openxc7(estimate) <= fit.room(board.capped(())).lut


def without_dsps(board: Board) -> Board:
    return _with_resources(board, dsp=0)


def board_in_openxc7(board: Board) -> Board:
    """A smaller board. What fits it by the estimate fits the real one in the open flow."""
    return _with_resources(board, lut=int(board.resources.lut / PLACED_LUTS_PER_LUT), dsp=0)


def _with_resources(board: Board, **amounts: int) -> Board:
    caps = tuple(Cap(resource, most) for resource, most in board.allowed.items())  # a share is of the real board
    return dataclasses.replace(board, resources=board.resources._replace(**amounts), caps=caps)


def problem_in_openxc7(estimate: Cost, board: Board) -> str:
    products = f", with the products of its {estimate.dsp:,.0f} DSPs" if estimate.dsp else ""
    return (
        f"openXC7 would place about {luts_in_openxc7(estimate):,} LUTs for an estimate of {estimate.lut:,.0f}"
        f"{products}, and the {board.title} has {board.resources.lut:,}. Build it with a slower target, or use Vivado"
    )


def refuse_in_openxc7(estimate: Cost, board: Board) -> None:
    """The growth varies, so this refuses only what passes the whole chip even with the least of it."""
    if luts_in_openxc7(estimate, _LEAST_PLACED_LUTS_PER_LUT) > board.resources.lut:
        raise InputError(f"The design does not fit: {problem_in_openxc7(estimate, board)}.")
