"""The product of two numbers that are both known only at run time: `xf_product`, and the `xf_booth` inside it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xnorflow.hardware.blocks.rom import PAIRED_ROWS, Rom, pack_rows
from xnorflow.hardware.integers import ceil_div
from xnorflow.hardware.unit import Bits
from xnorflow.network.datatype import DataType
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_LUT_PINS = 6
DSP_CYCLES = 3  # of xf_dsp, from its operands to its product
DSP_WIDE_PINS = 27  # of its port `a`, in every family


def _signed_bits(datatype: DataType) -> int:
    return datatype.bits if datatype.signed else datatype.bits + 1


class Product(NamedTuple):
    """`value` times `factor`, without its lowest `shift` bits. In LUTs, the factor's width sets the cycles."""

    device: Device
    value: DataType
    factor: DataType
    result: DataType
    shift: int
    dsp: bool

    @property
    def buildable(self) -> bool:
        """In one DSP, if that is where it is."""
        ports = self.device.family.dsp
        return not self.dsp or (_signed_bits(self.value) <= ports.wide and _signed_bits(self.factor) <= ports.narrow)

    @property
    def is_table(self) -> bool:
        return not self.dsp and self.value.bits + self.factor.bits <= _LUT_PINS

    @property
    def rows(self) -> int:
        return 0 if self.dsp or self.is_table else ceil_div(_signed_bits(self.factor), 2)

    @property
    def latency(self) -> int:
        if self.is_table:
            return 0
        arithmetic = DSP_CYCLES if self.dsp else self.rows
        return arithmetic + 1 if self.shift else arithmetic

    @property
    def loads(self) -> int:
        """The most cells that one bit of an operand feeds."""
        if self.is_table:
            return self.result.bits
        return 1 if self.dsp else self.longest_chain

    @property
    def longest_chain(self) -> int:
        """In positions; 0 if it has no rows."""
        return self._total_bits(1) if self.rows else 0

    def _total_bits(self, rows: int) -> int:
        """After that many rows."""
        wanted = max(self.shift + self.result.bits, 2 * self.rows - 1)
        return min(_signed_bits(self.value) + 2 * rows, wanted)

    @property
    def cost(self) -> Cost:
        if self.is_table:
            table = Rom(self.device, 1 << (self.value.bits + self.factor.bits), self.result.bits, block=False)
            return Cost(lut=table.cost.lut)
        signs = sum(operand.bipolar for operand in (self.value, self.factor))  # each is its code, inverted
        cost = Cost(lut=signs, dsp=int(self.dsp))
        for row in range(self.rows):
            cost += self._row_cost(row)
        if self.shift:
            cost += Cost(lut=ceil_div(self.shift, _LUT_PINS - 1), ff=self.result.bits)
        return cost

    def _row_cost(self, row: int) -> Cost:
        total = self._total_bits(row + 1)
        width = total - 2 * row
        digits_ahead = 2 * (self.rows - row) + 1
        operands = _signed_bits(self.value) + digits_ahead if row else 0
        return Cost(lut=width, ff=total + operands) + self.device.family.slice.chain(width)

    def parameters(self, compute: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> dict[str, int | Bits]:
        """Those that describe the arithmetic. `compute` gives a table's results, for values and factors."""
        parameters: dict[str, int | Bits] = {
            "BITS": self.result.bits,
            "SHIFT": self.shift,
            "DSP": int(self.dsp),
            "ROWS": self.rows,
        }
        if self.is_table:
            addresses = np.arange(max(PAIRED_ROWS, 1 << (self.value.bits + self.factor.bits)))
            factors, values = np.divmod(addresses, 1 << self.value.bits)
            factors %= 1 << self.factor.bits
            results = compute(self.value.decode(values), self.factor.decode(factors))
            parameters["TABLE"] = Bits.of_array(pack_rows(self.result.encode(results), self.result.bits).T)
        return parameters
