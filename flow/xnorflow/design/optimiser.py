"""The best design for a given number of cycles a frame.

The search goes from rough to fine, as each step costs more than the one before:

1. Each layer's cheapest unit, taken alone. That sets the scale of the prices.
2. A sketch: the cheapest sum of units and links, among a shortlist for each layer. A layer may now take a dearer unit
   with 16 lanes, say, where its cheapest has 12 and would need a converter to its neighbour's 16.
3. If the sketch crowds a resource or does not fit, the same again, from the units whose sum is the least burden within
   the board's room. The prices are now what one more of each resource would add to that burden.
4. The buffers of the sketch and of its rivals. If it is the buffers that do not fit, room is kept for them in step 3.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from xnorflow.design import fit
from xnorflow.design.assemble import port_tensors, readers
from xnorflow.design.crowding import Crowding
from xnorflow.design.graph import Design
from xnorflow.design.held_frames import held_frames
from xnorflow.design.menu import Menu, total_cost
from xnorflow.design.overrides import Overrides
from xnorflow.design.ports import Ports
from xnorflow.design.problem import Problem
from xnorflow.design.rivals import NEAR, Sketch, finish
from xnorflow.design.streaming import with_streams
from xnorflow.hardware.stream import Stream
from xnorflow.hardware.unit import Unit
from xnorflow.network.graph import Network
from xnorflow.target.boards import Board
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_LINK_LUTS = 120  # what a dearer unit might save in converters
_BLOCKS = ("bram18", "uram", "dsp")
_TRIES_TO_FIT_LINKS = 5
_TRIES_TO_FIT_BUFFERS = 3
_BUFFER_RESERVE = 1.05  # times the buffers of the design that did not fit
_BESIDES_HELD_FRAMES = 1.5  # times their FIFOs: with those of rows, and with what each frame is late by


class Optimiser:
    """With `on_board`, the memory port must keep the rate too, and not only the core."""

    def __init__(self, network: Network, board: Board, device: Device, overrides: Overrides, on_board: bool) -> None:
        network, fixed = with_streams(network, overrides.layers, device)
        overrides = replace(overrides, layers=fixed)
        self.network = network
        self.board = board
        self.device = device
        self.on_board = on_board
        self._rates = np.array(fit.rates(board, device))
        self._crowding = Crowding(board)
        self.menu = Menu(device, network, overrides, self._rates)
        self.ports = Ports(network, board, overrides.ports)
        self.held_frames = held_frames(network, device)
        self._unlimited: dict[int, Problem] = {}  # by cycles: the problem on a board with no end of room

    def price(self, design: Design) -> float:
        return fit.price(design.cost, self.board, self.device)

    def best(self, cycles: int) -> Design:
        """The least burden that fits, or else the cheapest; or one that is nearly as good and has less latency."""
        reserve = self.held_frames * _BESIDES_HELD_FRAMES
        sketch = self.sketch(cycles, reserve)
        if any(reserve) and not fit.fits(sketch.design, self.board, reserve):
            reserve = self.held_frames
            sketch = self.sketch(cycles, reserve)
        if self.board.caps and not fit.fits(sketch.design, self.board):
            sketch = self._with_all_the_logic().sketch(cycles, reserve)
        first = finish(sketch, self.board)
        design = first
        for tries_left in reversed(range(_TRIES_TO_FIT_BUFFERS + 1)):
            if not fit.fits(sketch.design, self.board):
                return design if fit.fits(design, self.board) else first
            counted = design.counted()
            if fit.fits(counted, self.board):
                return design
            if tries_left:
                needed = fit.buffer_cost(counted, bare=sketch.design) * _BUFFER_RESERVE
                reserve = Cost(*map(max, reserve, needed))
                sketch = self.sketch(cycles, reserve)
                if sketch.design.streaming and not fit.fits(sketch.design, self.board, reserve):
                    break  # it takes long to finish, and more can be streamed instead
                design = finish(sketch, self.board)
        return first

    def sketch(self, cycles: int, buffers: Cost = fit.NOTHING) -> Sketch:
        """One that fits with room for `buffers`, or else simply the cheapest. Every layer must reach `cycles`."""
        cheapest = Sketch.solving(self._unlimited_problem(cycles))
        if fit.fits(cheapest.design, self.board, buffers) and not fit.crowding(cheapest.design.cost, self.board):
            return cheapest
        sketches = chain([cheapest], self._balanced(cycles, cheapest, buffers))
        fitting = (sketch for sketch in sketches if fit.fits(sketch.design, self.board, buffers))
        return min(fitting, key=self._burden, default=cheapest)

    def _with_all_the_logic(self) -> Optimiser:
        """For a design that cannot keep its caps. The cheapest may take far more logic than a refusal should name."""
        optimiser = copy.copy(self)
        optimiser.board = self.board.capped(tuple(cap for cap in self.board.caps if cap.resource in _BLOCKS))
        return optimiser

    def _balanced(self, cycles: int, sketch: Sketch, buffers: Cost) -> Iterator[Sketch]:
        """Sketches that spread the work over the resources. Each keeps room for the links of those before it."""
        reserve = np.zeros(len(buffers))  # for all but the layers: links, buffers and the shell
        for _ in range(_TRIES_TO_FIT_LINKS):
            layers = self._cost_of_layers(sketch.design).sites()
            links = np.subtract(sketch.design.cost.sites(), layers)
            reserve = np.maximum(reserve, np.subtract(fit.sites(sketch.design, self.board) + buffers.sites(), layers))
            room = np.subtract(fit.room(self.board), reserve)
            picks = self.menu.cheapest_by(partial(self._burdens, besides=links), cycles, room)
            if not picks:
                return
            # What is left over is shared out, so that whatever each layer then takes, they fit together.
            costs = np.array([unit.cost.sites() for unit in picks])
            total = costs.sum(axis=0)
            allowances = costs + (room - total) / len(picks)
            rates = self._rates + self._crowding.rates(total + links)
            sketch = Sketch.solving(self._problem(cycles, picks, allowances, rates))
            yield sketch
            if fit.fits(sketch.design, self.board, buffers):
                return

    def _burden(self, sketch: Sketch) -> float:
        return fit.burden(sketch.design.cost, self.board, self.device)

    def _burdens(self, sites: np.ndarray, besides: np.ndarray) -> np.ndarray:
        """Of many sums of units at once."""
        return sites @ self._rates + self._crowding.charge(sites + besides)

    def _cost_of_layers(self, design: Design) -> Cost:
        names = {layer.name for layer in self.network.layers}
        return total_cost(instance.unit for instance in design.instances if instance.name in names)

    def _unlimited_problem(self, cycles: int) -> Problem:
        if cycles not in self._unlimited:
            picks = self.menu.cheapest(cycles)
            assert picks is not None, "a layer that keeps one budget keeps every looser one"
            allowances = np.full((len(picks), 1), np.inf)
            self._unlimited[cycles] = self._problem(cycles, picks, allowances, self._rates)
        return self._unlimited[cycles]

    def _problem(self, cycles: int, picks: list[Unit], allowances: np.ndarray, rates: np.ndarray) -> Problem:
        """Among units that are nearly as cheap as `picks`, and stay within each layer's row of `allowances`."""
        menu = self.menu.at_rates(rates)
        lut_rate = rates[0]
        margin = float(NEAR * np.dot(total_cost(picks), rates) + _LINK_LUTS * lut_rate)
        units = {
            layer.name: menu.shortlist(layer, cycles, pick, margin, allowance)
            for layer, pick, allowance in zip(self.network.layers, picks, allowances)
        }
        return Problem(self.device, self.network, units, self._port_options(units, cycles), rates, cycles)

    def _port_options(self, units: dict[str, list[Unit]], cycles: int) -> dict[str, list[Stream]]:
        reading = readers(self.network)
        options = {}
        for name, tensor in port_tensors(self.network).items():
            neighbours: list[Stream] = []
            if name.startswith("input"):
                for reader, port in reading[tensor.name]:
                    neighbours += [unit.inputs[port] for unit in units.get(reader, ())]
            else:
                neighbours += [unit.outputs[0] for unit in units.get(tensor.name, ())]
            options[name] = self.ports.streams(name, neighbours, cycles, self.on_board)
        return options
