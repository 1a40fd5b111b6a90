"""Checks the C++, the RTL and its netlist against the integer network, bit for bit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xnorflow.design.graph import Design
from xnorflow.engines import hls, netlist, rtl
from xnorflow.engines.layer_wires import layer_wires
from xnorflow.engines.taps import Tap
from xnorflow.engines.weights import streamed_of, weights_of
from xnorflow.errors import Error, VerificationError
from xnorflow.network.layer import Layer
from xnorflow.schema import Report
from xnorflow.verify.difference import Difference, Mismatch, first_index
from xnorflow.verify.effort import MOST_FRAMES, USUAL_FRAMES
from xnorflow.verify.samples import Samples

Listen = Callable[[Sequence[Tap]], dict[str, np.ndarray]]  # repeats a run, and gives what crossed those wires
_SETTLED_FRAMES = 16  # after so many, a core has long reached its steady rate


class NotRun(Exception):
    """A check that cannot be made. Its text says why."""


@dataclass(frozen=True)
class Hardware:
    """The generated sources in a build folder. Each check returns a sentence on what it compared."""

    folder: Path
    report: Report
    samples: Samples
    design: Design | None = None  # with it, a wrong value is traced to the first layer that has one

    def check_hls(self) -> str:
        if not self.samples.effort.whole_frame:
            raise NotRun("one frame would take too long; `xnorflow run --engine hls` runs it")
        rows = np.arange(self.samples.simulated)
        streams = self.report["streams"]
        inputs = self._inputs(rows)
        outputs = hls.run(self.folder, streams, inputs)
        self._compare("the C++", outputs, rows, lambda taps: hls.listen(self.folder, streams, inputs, taps))
        return f"{_frames(len(rows))} of the compiled C++ equal the integer network"

    def check_rtl(self, budget: int | None) -> str:
        """Adds `measured` to the report. A frame may take the cycles of the estimate, or of `budget` if more."""
        effort = self.samples.effort
        estimate = self.report["estimate"]
        slowest = max(budget or 0, estimate["cycles_per_frame"])
        # A rate needs several frames, so too few are repeated.
        count = max(self.samples.simulated, 2 if effort.large else USUAL_FRAMES)
        steady = self._simulate("the RTL", count)
        self._require_progress(steady, count, slowest)
        if not any(steady.received):
            raise NotRun(f"its first result takes over {effort.most_cycles:,} cycles; `xnorflow run` waits for it")
        stalled_count = 1 if effort.large else max(2, min(count, MOST_FRAMES) // 4)
        stalled = self._simulate("the RTL, under random stalls,", stalled_count, stall_seed=1)

        compared = f"{self._extent(steady)} of the RTL equal the integer network"
        if len(stalled.ends):
            compared += ", also under stalls"
        elif any(stalled.received):
            compared += f", and {self._extent(stalled)} under stalls"
        else:
            compared += f"; under stalls no result came within the {effort.most_cycles:,} cycles of a run"
        if len(steady.ends) < 2:
            return f"{compared}; that is too little to measure its rate"

        rate = self._kept_rate(steady, slowest)
        self.report["measured"] = {"cycles_per_frame": rate, "latency_cycles": steady.latency_cycles}
        return (
            f"{compared}; {rate:,} cycles a frame (estimate {estimate['cycles_per_frame']:,}), "
            f"latency {steady.latency_cycles:,} (estimate {estimate['latency_cycles']:,})"
        )

    def check_netlist(self) -> str:
        """The RTL check simulates behavioural twins. This one has the primitives, as Yosys understood them."""
        effort = self.samples.effort
        cells = 1 + self.report["synthesis"]["lut"] + self.report["synthesis"]["ff"]
        if not effort.netlist_can_run(cells):
            raise NotRun("one frame would take too long; `xnorflow run --engine netlist` runs it")
        rows = np.arange(min(effort.netlist_frames(cells), self.samples.simulated))
        outputs = netlist.run(self.folder, self.report["streams"], self._inputs(rows))
        self._compare("the synthesised core", outputs, rows, listen=None)  # synthesis leaves no wire between layers
        return f"{_frames(len(rows))} of the synthesised core equal the integer network"

    def _inputs(self, rows: np.ndarray) -> list[np.ndarray]:
        return [frames[rows] for frames in self.samples.inputs]

    def _simulate(self, subject: str, count: int, stall_seed: int = 0) -> rtl.Simulation:
        most_cycles = self.samples.effort.most_cycles
        rows = np.arange(count) % self.samples.simulated
        estimate = self.report["estimate"]
        span = estimate["latency_cycles"] + estimate["cycles_per_frame"]
        inputs = self._inputs(rows)
        streams = self.report["streams"]
        weights = weights_of(self.folder, streams)
        streamed = streamed_of(self.folder, streams)

        def run(taps: Sequence[Tap] = ()) -> rtl.Simulation:
            return rtl.simulate(
                self.folder / "rtl",
                streams,
                inputs,
                span,
                stall_seed,
                most_cycles,
                taps,
                weights=weights,
                streamed=streamed,
            )

        simulation = run()
        received = simulation.received if most_cycles else None
        self._compare(subject, simulation.outputs, rows, lambda taps: run(taps).tapped, received)
        return simulation

    def _extent(self, simulation: rtl.Simulation) -> str:
        if len(simulation.ends):
            return _frames(min(len(simulation.ends), self.samples.simulated))
        return f"the first {sum(simulation.received):,} output values of a frame"

    def _require_progress(self, steady: rtl.Simulation, count: int, slowest: int) -> None:
        """A run that is cut short may end before the bench notices a deadlock. It must still be as far as promised."""
        most_cycles = self.samples.effort.most_cycles
        if not most_cycles:
            return
        # One frame is spared, for the cycles before the first beat and for queues that are still filling.
        after_the_first = most_cycles - self.report["estimate"]["latency_cycles"]
        promised = min(count, after_the_first // slowest)
        if len(steady.ends) < promised:
            raise VerificationError(
                f"the RTL gives {len(steady.ends)} frames in {most_cycles:,} cycles, and was built to give "
                f"at least {promised}: it is in a deadlock, or too slow"
            )

    def _kept_rate(self, steady: rtl.Simulation, most: int) -> float:
        """The measured cycles a frame. Raises if they are more than `most`."""
        rate = steady.cycles_per_frame
        if rate > most and len(steady.ends) < _SETTLED_FRAMES:
            rate = self._simulate("the RTL", _SETTLED_FRAMES).cycles_per_frame
        if rate > most:
            raise VerificationError(
                f"the RTL takes {rate:,.10g} cycles a frame, and was built to take at most {most:,}"
            )
        return int(rate) if rate.is_integer() else round(rate, 2)

    def _compare(
        self,
        subject: str,
        outputs: Sequence[np.ndarray],
        rows: np.ndarray,
        listen: Listen | None,
        received: Sequence[int] | None = None,
    ) -> None:
        """`rows` are the samples that were sent. A run that may have been cut short gives the values `received`."""
        network = self.samples.network
        for number, (tensor, found) in enumerate(zip(network.outputs, outputs, strict=True)):
            port = self.report["streams"]["outputs"][number]["port"]
            if received is None and len(found) != len(rows):
                raise VerificationError(f"{subject} gives {len(found)} frames on {port} for {len(rows)} sent")
            wanted = self.samples.outputs[number][rows[: len(found)]]
            differs = found != wanted
            if received is not None:
                differs.flat[received[number] :] = False
            if not differs.any():
                continue
            place = first_index(differs)[0]
            frame = int(rows[place])
            at_port = self._named(tensor.name), Difference(frame, wanted[place], found[place])
            name, difference = self._first_wrong_layer(frame, place, listen) or at_port
            index = first_index(difference.found != difference.wanted)
            raise Mismatch(
                f"{subject} differs from the integer network in {name}, first at frame {frame}, index {list(index)}: "
                f"{difference.found[index]} in place of {difference.wanted[index]}. "
                f"In all, {np.count_nonzero(differs):,} values of {port} are wrong",
                difference,
            )

    def _first_wrong_layer(self, frame: int, place: int, listen: Listen | None) -> tuple[str, Difference] | None:
        """`frame` is the number of the sample, and `place` where it stood in the run."""
        if self.design is None or listen is None:
            return None
        network = self.samples.network
        wires = layer_wires(self.report)
        layers = [layer for layer in network.layers if layer.name in wires]
        streams = {instance.outputs[0]: instance.unit.outputs[0] for instance in self.design.instances}
        taps = [Tap(wires[layer.name].name, streams[wires[layer.name].name], place) for layer in layers]
        try:
            heard = listen(taps)
        except Error:  # the wrong value at the port is still worth telling
            return None
        trace = network.trace(self._inputs(np.array([frame])))
        for layer, tap in zip(layers, taps):
            wanted = trace[layer.name].reshape(layer.output.shape)
            found = wanted.astype(np.int64)  # what lies beyond the tap's reach counts as right
            places = wires[layer.name].in_order(layer, np.arange(wanted.size))[0]  # of each value, on the wire
            is_heard = places < len(heard[tap.wire])
            found[is_heard] = heard[tap.wire][places[is_heard]]
            if (found != wanted).any():
                return _described(layer), Difference(frame, wanted, found)
        return None

    def _named(self, tensor: str) -> str:
        makers = (layer for layer in self.samples.network.layers if layer.name == tensor)
        return next((f"{_described(layer)} or a layer before it" for layer in makers), tensor)


def _described(layer: Layer) -> str:
    return f"{layer.name} (node {layer.origin!r})" if layer.origin else layer.name


def _frames(count: int) -> str:
    return "the values of 1 frame" if count == 1 else f"{count:,} frames"
