"""Units with streamed weights, for the benches, and a convolution in plain NumPy to compare them with."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from tests.support.device import DEVICE
from tests.support.maps import window
from tests.support.matvecs import random_matvec
from xnorflow.hardware.unit import Rtl, Unit
from xnorflow.hardware.units import units_for
from xnorflow.network.datatype import DataType
from xnorflow.network.layers.streamed import Streamed
from xnorflow.network.tensor import Tensor


def streamed_case(x, w, shape, outputs, kernel=1, groups=1, device=DEVICE, geometry=None, **folding):
    """A unit and its reference. `shape` is the map's, and `outputs` are those of one group."""
    windows = window(shape, kernel, groups=groups, datatype=DataType.named(x), **{"fill": 1, **(geometry or {})})
    *pixels, vector = windows.output.shape
    product = random_matvec(x, w, outputs, vector // groups, groups=groups, pixels=pixels)
    layer = Streamed(
        inputs=windows.inputs,
        output=Tensor("matvec_0", (groups * outputs, *pixels, 1), product.output.datatype),
        product=product,
        window=windows if windows.taps > 1 else None,
    )
    (unit,) = units_for(layer, 10**9, device, {"products": "lut", **folding})
    return unit, lambda frames: convolved(frames, windows, product.weights)


def convolved(frames, windows, weights):
    """[frame, channel, *pixel], for weights [group, output, tap and channel]."""
    groups, outputs, _ = weights.shape
    padding = windows.padding
    *sizes, channels = windows.inputs[0].shape
    padded = np.zeros((len(frames), *padding.padded(sizes), channels), np.int64) + padding.fill
    padded[:, *(slice(before, before + size) for before, size in zip(padding.before, sizes))] = frames

    by_tap = weights.reshape(groups, outputs, math.prod(windows.kernel), -1)
    sums = 0
    for number, tap in enumerate(itertools.product(*map(range, windows.kernel))):
        axes = zip(tap, windows.dilation, windows.stride, windows.output.shape)
        seen = padded[:, *(slice(at * gap, at * gap + (count - 1) * step + 1, step) for at, gap, step, count in axes)]
        sums += np.einsum("f...gc,goc->fgo...", seen.reshape(*seen.shape[:-1], groups, -1), by_tap[:, :, number])
    return sums


@dataclass(frozen=True, eq=False)
class Fed(Unit):
    """A streamed unit behind a table that offers its weights round and round, so that it has the ports of any other."""

    kind = "fed"

    unit: Unit

    def __getattr__(self, name):
        return getattr(self.unit, name)

    inputs = property(lambda self: self.unit.inputs)
    outputs = property(lambda self: self.unit.outputs)
    cycles = property(lambda self: self.unit.cycles)
    cost = property(lambda self: self.unit.cost)

    def schedule(self):
        return self.unit.schedule()

    def hls(self):
        return self.unit.hls()

    def rtl(self, name):
        inner = self.unit.rtl(f"{name}_inner")
        stream = self.unit.weight_stream
        beats = np.frombuffer(self.unit.streamed_weights(), np.uint8).reshape(stream.beats, -1)
        source = f"""\
module {name}_unit (
    input logic clk, rst_n, s_valid, m_ready,
    input logic [{self.inputs[0].bits - 1}:0] s_data,
    output logic [{self.outputs[0].bits - 1}:0] m_data,
    output logic s_ready, m_valid
);
  logic [{stream.bits - 1}:0] beats[0:{stream.beats - 1}];
  initial $readmemh("{name}.mem", beats);
  logic [15:0] beat;
  wire w_ready;
  always_ff @(posedge clk) if (!rst_n || w_ready) beat <= !rst_n || beat == {stream.beats - 1} ? '0 : beat + 1'b1;
  {inner.module} unit (.w_data(beats[beat]), .w_valid(1'b1), .*);
endmodule
"""
        table = "".join(f"{beat[::-1].tobytes().hex()}\n" for beat in beats)
        return Rtl(f"{name}_unit", files={**inner.files, f"{name}_unit.sv": source, f"{name}.mem": table})
