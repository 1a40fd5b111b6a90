"""What to do about a design that does not fit: other boards, or a slower target, but only where they would help.

On another board the network is folded anew, and may come out very differently: its weights can move from LUTs to block
RAM. To fold it in full for every board would take too long for a refusal. Most answers are plain from the layers alone
or from a sketch, with the units that have been priced already, and only a close call is folded in full. For a large
network even that is done only until some board is known to hold it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from xnorflow.design import fit
from xnorflow.design.fold import fold_to_fit, with_streamed_weights
from xnorflow.design.graph import Design
from xnorflow.design.menu import total_cost
from xnorflow.design.optimiser import Optimiser
from xnorflow.design.overrides import NO_OVERRIDES, Overrides
from xnorflow.design.reach import reaches
from xnorflow.design.rivals import effort
from xnorflow.design.target import NO_LIMIT, Target
from xnorflow.design.ultra_stores import board_with_room_for_stores
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.network.graph import Network
from xnorflow.target.boards import Board, shipped_boards
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_FASTEST_THAT_FITS = Target(fps=math.inf)

# What lies between these counts as a close call. Another folding's FIFOs hold about as many bits, in other shapes.
_FEWEST_FIFOS = 0.5  # times those of the design in hand
_MOST_FIFOS = 2
_MARGIN = 0.05  # of the board's room, for stores that grow and for units that another board would build otherwise
_QUICKLY_FOLDED = 150_000  # the effort of a design for which every close call is settled


def advice(
    network: Network,
    design: Design,
    board: Board,
    target: Target,
    overrides: Overrides = NO_OVERRIDES,
) -> str:
    """For a design that was folded for `target`, and does not fit `board`."""
    budget = target.budget(design.device.clock_mhz)
    if budget is not None and design.cycles > budget:  # a folding file has overruled the target
        target = _FASTEST_THAT_FITS
        budget = None
    trial = _Trial(network, design, overrides, caps_block_ram="bram18" in board.allowed)

    sentences = []
    within = " within the caps" if board.caps else ""
    if budget is not None and trial.fits(board, _FASTEST_THAT_FITS):
        sentences.append("A slower target would fit: --target-fps max gives the fastest that does.")
    else:
        kept = " with the folding that is given" if overrides.layers or overrides.ports else ""
        sentences.append(f"No target makes it fit this board{within}{kept}; a smaller network needs less.")
    if board.caps and trial.fits(board.capped(()), target):
        sentences.append("It would fit without --cap.")
    if names := trial.boards_that_hold_it(board, target):
        sentences.append(f"It would fit these boards{within}: {', '.join(names)}.")
    elif budget is None:
        sentences.append(f"None of the known boards would hold it{within}.")
    else:
        sentences.append(f"None of the known boards would hold it at this target{within}.")
    return " ".join(sentences)


@dataclass(frozen=True)
class _Trial:
    network: Network
    design: Design
    overrides: Overrides
    caps_block_ram: bool

    def boards_that_hold_it(self, own: Board, target: Target) -> list[str]:
        boards = [board.capped(own.caps) for board in shipped_boards() if _chip(board) != _chip(own)]
        chips = {_chip(board): board for board in boards}
        verdicts = {chip: self._plain_verdict(board, target) for chip, board in chips.items()}
        is_quick = effort(self.design) <= _QUICKLY_FOLDED
        for chip, board in reversed(chips.items()):  # the largest has the best chance
            if verdicts[chip] is None and (is_quick or not any(verdicts.values())):
                verdicts[chip] = self._fits_when_folded(board, target)
        for chip, board in reversed(chips.items()):  # streaming takes long to try, so it is only the last resort
            if not any(verdicts.values()):
                verdicts[chip] = self._fits_streamed(board, target)
        return [board.name for board in boards if verdicts[_chip(board)]]

    def fits(self, board: Board, target: Target) -> bool:
        """Whether `fold` would give a design that fits."""
        verdict = self._plain_verdict(board, target)
        if verdict is None:
            return self._fits_when_folded(board, target)
        return verdict or self._fits_streamed(board, target)

    def _fits_streamed(self, board: Board, target: Target) -> bool:
        overrides = replace(self.overrides, may_load=fit.room(board).uram > 0)
        device = Device.of(board, self.design.device.clock_mhz)
        return with_streamed_weights(self.network, board, device, target, overrides) is not None

    def _plain_verdict(self, board: Board, target: Target) -> bool | None:
        """None for a close call. With no number for a target, a design fits if the cheapest does."""
        device = self._device_like(board)
        overrides = replace(self.overrides, may_load=fit.room(board).uram > 0)
        optimiser = Optimiser(self.network, board, device, overrides, on_board=target.fps is not None)
        cycles = target.budget(device.clock_mhz) or NO_LIMIT
        if not reaches(optimiser, cycles):
            return False

        fifos = total_cost(instance.unit for instance in self.design.instances if isinstance(instance.unit, Fifo))
        room = fit.room(board)
        least = fifos._replace(bram18=0) if overrides.may_load else fifos  # they may go to UltraRAM, like the rows
        widest_room = fit.room(board_with_room_for_stores(self.network, board, device, cycles, overrides))
        if optimiser.menu.cheapest(cycles, np.subtract(widest_room, least.sites() * _FEWEST_FIFOS)) is None:
            return False
        reserve = fifos * _MOST_FIFOS + room * _MARGIN
        if fit.fits(optimiser.sketch(cycles, reserve).design, board, reserve):
            return True
        return None

    def _device_like(self, board: Board) -> Device:
        """One device stands for all the boards of a family, so that their units are priced only once."""
        own = self.design.device
        if self.caps_block_ram:  # the cap decides where small memories go
            return Device.of(board, own.clock_mhz)
        if board.fabric is own.family:
            return own
        smallest = next(other for other in shipped_boards() if other.fabric is board.fabric)
        return Device.of(smallest, own.clock_mhz)

    def _fits_when_folded(self, board: Board, target: Target) -> bool:
        problem = self.network, board, self.design.device.clock_mhz, target, self.overrides
        design = fold_to_fit(*problem)[0]
        return fit.fits(design, board) and fit.fits(design.counted(), board)


def _chip(board: Board) -> tuple[Cost, int, str]:
    """Boards that agree in these get the same design."""
    return board.resources, board.port_bits, board.family
