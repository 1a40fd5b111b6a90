"""Networks of 4 and 8 bits on UltraScale+ boards, beside the best that others have published."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx

import xnorflow
from tests.support.graphs import Graph

_SIZE_OF_AN_ACTIVATION = 0.7  # the root mean square of a unit normal, after a ReLU


class Layers:
    """Adds layers with seeded weights, which are spread like trained ones: normally, over a narrow range."""

    def __init__(self, bits: int) -> None:
        self.graph = Graph()
        self.bits = bits
        self._largest_weight = 2 ** (bits - 1) - 1
        self._weight_spread = self._largest_weight / 2.5

    def input(self, *shape: int) -> str:
        return self.graph.quant(self.graph.input(*shape), 8, 2**-6)

    def convolution(
        self, x: str, inputs: int, outputs: int, kernel: tuple[int, ...], stride: int = 1, groups: int = 1
    ) -> str:
        """Padded to keep the map's size, and normalised."""
        weights = self._weights(outputs, inputs // groups, *kernel)
        pads = [size // 2 for size in kernel] * 2
        strides = [stride] * len(kernel)
        sums = self.graph.op("Conv", x, weights, kernel_shape=kernel, pads=pads, strides=strides, group=groups)
        return self._normalised(sums, (outputs, *[1] * len(kernel)), terms=inputs // groups * int(np.prod(kernel)))

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        return self.graph.op("MatMul", x, self._weights(inputs, outputs))

    def hidden(self, x: str, inputs: int, outputs: int) -> str:
        return self.relu(self._normalised(self.dense(x, inputs, outputs), (outputs,), terms=inputs))

    def relu(self, x: str) -> str:
        return self.graph.quant(self.graph.op("Relu", x), self.bits, 4 / 2**self.bits, signed=False)

    def signed(self, x: str) -> str:
        return self.graph.quant(x, self.bits, 8 / 2**self.bits)

    def average(self, x: str, bits: int) -> str:
        flat = self.graph.op("Flatten", self.graph.op("GlobalAveragePool", x))
        return self.graph.quant(flat, bits, 2 / 2**bits, signed=False)

    def _weights(self, *shape: int) -> str:
        return self.graph.quant(self.graph.rng.normal(0, self._weight_spread, shape), self.bits, narrow=True)

    def _normalised(self, sums: str, shape: tuple[int, ...], terms: int) -> str:
        """At 8 bits it is a bias and a shift, as in the peers' int8 networks. Below, it is a batch norm."""
        spread = _SIZE_OF_AN_ACTIVATION * self._weight_spread * terms**0.5
        if self.bits < 8:
            return self.graph.norm(sums, shape[0], spread)
        bias = np.round(self.graph.rng.normal(0, 0.3 * spread, shape))
        return self.graph.op("Mul", self.graph.op("Add", sums, bias), 2 ** -np.round(np.log2(spread)))


def resnet(bits: int, blocks: tuple[int, ...] = (16, 32, 64)) -> onnx.ModelProto:
    """On 32 × 32 pixels, with those channels in its blocks. The default is MLPerf Tiny's ResNet-8."""
    layers = Layers(bits)
    inputs = blocks[0]
    x = layers.relu(layers.convolution(layers.input(3, 32, 32), 3, inputs, (3, 3)))
    for outputs in blocks:
        stride = outputs // inputs
        arm = layers.relu(layers.convolution(x, inputs, outputs, (3, 3), stride))
        arm = layers.signed(layers.convolution(arm, outputs, outputs, (3, 3)))
        if stride > 1:
            x = layers.signed(layers.convolution(x, inputs, outputs, (1, 1), stride))
        x = layers.relu(layers.graph.op("Add", arm, x))
        inputs = outputs
    return layers.graph.model(layers.dense(layers.average(x, bits=8), inputs, 10))


def vgg10() -> onnx.ModelProto:
    """The classifier of radio signals in FINN's examples: 1,024 samples of I and Q, at 4 bits."""
    layers = Layers(bits=4)
    x = layers.input(2, 1024)
    for inputs in (2, *[32] * 6):
        x = layers.relu(layers.convolution(x, inputs, 32, (3,)))
        x = layers.graph.op("MaxPool", x, kernel_shape=(2,), strides=(2,))
    x = layers.hidden(layers.graph.op("Flatten", x), 256, 128)
    return layers.graph.model(layers.dense(layers.hidden(x, 128, 128), 128, 24))


def mobilenet() -> onnx.ModelProto:
    """MobileNet-v1 at 4 bits, on 224 × 224 pixels."""
    layers = Layers(bits=4)
    inputs = 32
    x = layers.relu(layers.convolution(layers.input(3, 224, 224), 3, inputs, (3, 3), stride=2))
    for outputs in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if 64 <= inputs < outputs else 1
        x = layers.relu(layers.convolution(x, inputs, inputs, (3, 3), stride, groups=inputs))
        x = layers.relu(layers.convolution(x, inputs, outputs, (1, 1)))
        inputs = outputs
    return layers.graph.model(layers.dense(layers.average(x, bits=4), inputs, 1000))


class Contest(NamedTuple):
    name: str
    model: Callable[[], onnx.ModelProto]
    cycles: int
    peer: str  # the best frames a second that another has published
    board: str = "kv260"
    clock_mhz: float = 250


CONTESTS = (
    Contest("ResNet-8, 8 bits", partial(resnet, 8), 4096, "30,153: NN2FPGA, 274 MHz"),
    Contest("ResNet-8, 4 bits", partial(resnet, 4), 1024, "13,475: FINN, 225 MHz"),
    Contest("VGG10, 4 bits", vgg10, 512, "About 230,000: FINN, 250 MHz"),
    Contest("MobileNet-v1, 4 bits", mobilenet, 150_000, "About 450: FINN, 185 MHz", "zcu104", 187.5),
)
_CELLS = {"lut": "LUTs", "slices": "CLBs", "ff": "Flip-flops", "dsp": "DSPs", "bram18": "BRAM18", "uram": "URAM"}


def rates(_: object, measure: bool = False) -> Iterator[tuple[object, ...]]:
    """By the estimate, in seconds. To `measure` them in Verilator and Yosys takes far longer."""
    yield "Network", "Board", "MHz", "Cycles a frame", "Frames a second", "Best peer", *_CELLS.values()
    for contest in CONTESTS:
        with tempfile.TemporaryDirectory() as scratch:
            report = xnorflow.build(
                contest.model(),
                contest.board,
                scratch,
                target_cycles=contest.cycles,
                clock_mhz=contest.clock_mhz,
                until="synth" if measure else "estimate",
                quiet=True,
            ).report
        cycles = report["measured" if measure else "estimate"]["cycles_per_frame"]
        cells = (report["synthesis" if measure else "estimate"][key] for key in _CELLS)
        rate = round(contest.clock_mhz * 1e6 / cycles)
        yield contest.name, contest.board, contest.clock_mhz, cycles, rate, contest.peer, *cells
