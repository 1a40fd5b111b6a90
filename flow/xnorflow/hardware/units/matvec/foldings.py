"""Prices every folding of a matrix, and picks the few that are worth offering to the optimiser."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from xnorflow.errors import InputError
from xnorflow.hardware.integers import ceil_div, for_each
from xnorflow.hardware.stream import useful_lanes
from xnorflow.hardware.units.matvec.control import replay_memory
from xnorflow.hardware.units.matvec.digits import useful_digits
from xnorflow.hardware.units.matvec.dimensions import MERGED_DEPTH, Dimensions, Style
from xnorflow.hardware.units.matvec.matrix import Matrix
from xnorflow.hardware.units.matvec.size import Size, size_of
from xnorflow.hardware.units.matvec.styles.paired import is_worth_pairing
from xnorflow.target.cost import Cost
from xnorflow.target.device import Device

_DEEPEST_IN_LUTS = 4096  # rows; beyond it, block RAM is always far cheaper
_WORTH_A_DSP = 9  # one-bit products in one product, where a factor has a single bit
_BEST_SHARING = 0.11  # the price of a one-bit product, in LUTs; no wired unit of dense weights takes less

# A dearer unit may spare a converter, of about a LUT for each bit of the wider stream. So all are worth a look that
# cost up to a share more than the cheapest, and some LUTs, and those of such a converter.
_NEAR_SHARE = 1.25
_NEAR_LUTS = 60
_MOST_CONVERTER_LUTS = 200


class Priced(NamedTuple):
    """One folding."""

    price: float  # in LUTs
    dims: Dimensions
    size: Size


class _PriceList:
    """The foldings of one style and one memory, with the size of each."""

    def __init__(self, dims: Dimensions, matrix: Matrix) -> None:
        self.dims = dims
        cost, self._delays = size_of(dims, matrix)
        self._costs = np.array(np.broadcast_arrays(*cost), float)
        self.prices = np.asarray(dims.device.in_luts(cost) + dims.device.luts_per_dsp * cost.dsp)

    def entry(self, index: int) -> Priced:
        size = Size(Cost(*self._costs[:, index].tolist()), int(self._delays[index]))
        return Priced(float(self.prices[index]), self.dims.folding(index), size)


class _Grid:
    """Pairs of PE and SIMD. Each style of them is priced when it is first asked for."""

    def __init__(self, device: Device, matrix: Matrix, pe: np.ndarray, simd: np.ndarray) -> None:
        self.matrix = matrix
        self.dims = dimensions(device, matrix, pe, simd)
        self.depths = self.dims.depth
        self._worth_pairing = is_worth_pairing(self.dims)
        self._lists: dict[tuple[Style, str, int], _PriceList] = {}

    def styles(self, block: bool, dsp: bool) -> dict[Style, np.ndarray]:
        """Which of the pairs are built in each style."""
        possible = self.depths > (1 if block else 0)  # the weights of a single step are in no memory
        if dsp:
            return {"dsp": possible}
        if block or self.dims.writable:  # the other styles build the weights into the logic
            return {"stored": possible}
        wired = self.depths == 1
        paired = self._worth_pairing
        merged = ~wired & ~paired & (self.depths <= MERGED_DEPTH) & self.dims.weight.bipolar
        return {"stored": ~wired & ~merged & ~paired, "merged": merged, "paired": paired, "wired": wired}

    def price_list(self, style: Style, memory: str, digits: int = 1) -> _PriceList:
        key = style, memory, digits
        if key not in self._lists:
            block = memory != "lut"
            members = self.styles(block, dsp=style == "dsp")[style]
            dims = self.dims.subset(members)._replace(style=style, digits=digits, block=block, ultra=memory == "ultra")
            self._lists[key] = _PriceList(dims, self.matrix)
        return self._lists[key]


def dimensions(device: Device, matrix: Matrix, pe: np.ndarray, simd: np.ndarray) -> Dimensions:
    layer = matrix.layer
    groups, outputs, inputs = layer.weights.shape
    side_by_side = ceil_div(pe, outputs)
    dims = Dimensions(
        device=device,
        x=layer.inputs[0].datatype,
        weight=layer.weight_type,
        narrow=matrix.narrow,
        inputs=inputs,
        classes=layer.classes.count,
        sum_bits=matrix.sum_bits,
        spread_bits=matrix.spread_bits,
        threshold=layer.compares,
        style="stored",
        digits=1,
        block=False,
        ultra=False,
        writable=layer.writable,
        pe=pe,
        simd=simd,
        groups=side_by_side,
        rounds=ceil_div(np.full_like(pe, groups), side_by_side),
        passes=ceil_div(np.full_like(pe, outputs), pe),
        beats=ceil_div(np.full_like(simd, inputs), simd),
        lag=0,
    )
    latency = for_each(lambda beats, bits: replay_memory(device, beats, bits).latency, dims.beats, dims.input_bits)
    return dims._replace(lag=np.where(dims.replays, latency, 0))


class Foldings:
    def __init__(self, device: Device, matrix: Matrix) -> None:
        self.device = device
        self.matrix = matrix
        self.name = matrix.layer.name
        self.groups, self.outputs, self.inputs = matrix.layer.weights.shape
        self.x = matrix.layer.inputs[0].datatype
        self.weight = matrix.layer.weight_type
        self._grids: dict[tuple[int | None, int | None], _Grid] = {}

    def within(
        self,
        depth: int,
        pe: Any = None,
        simd: Any = None,
        weights: Any = None,
        products: Any = None,
        digits: Any = None,
    ) -> list[Priced]:
        """Those of at most that many steps a pixel, and of the values that a user has fixed, the cheapest first."""
        if digits is not None:
            self._check_digits(digits, {"pe": pe, "simd": simd, "weights": weights, "products": products})
            if digits > 1:
                return self._serial(digits) if digits <= depth else []
        whole_inputs = digits == 1 or None not in (pe, simd)  # a file that gives both has fixed the number of steps
        most_digits = 1 if whole_inputs else max(n for n in useful_digits(self.x.bits) if n <= max(1, depth))
        grid = self._grid(pe, simd)
        memories = self._memory_choices(weights, grid)
        dsps = self.dsp_choices(products)
        found = []
        for memory, dsp in itertools.product(memories, dsps):
            # Unless the user asks for it, no shallow table goes into block RAM, and no very deep one into LUTs.
            depths = range(1, depth + 1)
            if weights is None and memory == "block":
                depths = depths[MERGED_DEPTH:]
            elif weights is None and grid.depths.min() <= _DEEPEST_IN_LUTS:
                depths = depths[:_DEEPEST_IN_LUTS]
            if lists := self._price_lists(grid, depths, memory, dsp, most_digits):
                found += self._promising(lists, depths, one_of_each=dsp)
        return sorted(found, key=lambda entry: (entry.price, entry.dims.pe, entry.dims.simd))

    def _check_digits(self, digits: Any, others: dict[str, Any]) -> None:
        useful = useful_digits(self.x.bits)
        if type(digits) is not int or digits not in useful:
            choices = ", ".join(map(str, useful))
            raise InputError(f"{self.name}: digits is {digits!r}; for inputs of {self.x}, use one of {choices}")
        if digits > 1 and self.matrix.layer.writable:
            raise InputError(f"{self.name}: only wired weights take digits, and these are writable; leave digits out")
        wired = {"pe": self.groups * self.outputs, "simd": self.inputs, "weights": "lut", "products": "lut"}
        for key, value in others.items():
            if digits > 1 and value not in (None, wired[key]):
                raise InputError(
                    f"{self.name}: {key} is {value!r}, but only a unit whose weights are wiring takes its inputs in "
                    f"digits; make {key} {wired[key]!r}, or leave digits out"
                )

    def _serial(self, digits: int) -> list[Priced]:
        grid = self._grid(self.groups * self.outputs, self.inputs)
        return [grid.price_list("wired", "lut", digits).entry(0)]

    def _memory_choices(self, weights: Any, grid: _Grid) -> tuple[str, ...]:
        """UltraRAM gives the core more ports, so it must be asked for."""
        if weights is None:
            return "lut", "block"
        self._check_word("weights", weights, "block", "ultra", "stream")
        if weights != "lut" and grid.depths.max() == 1:
            raise InputError(
                f"{self.name}: unrolled, its weights are wiring and cannot be in {weights!r} memory; use 'lut'"
            )
        return (weights,)

    def dsp_choices(self, products: Any) -> tuple[bool, ...]:
        dsp = self.device.family.dsp
        fits = self.x.bits < dsp.narrow and self.weight.bits < dsp.wide  # they go in unsigned
        if products is None:
            worthwhile = min(self.x.bits, self.weight.bits) > 1 or self.x.bits * self.weight.bits >= _WORTH_A_DSP
            return (False, True) if fits and worthwhile else (False,)
        self._check_word("products", products, "dsp")
        if products == "dsp" and not fits:
            raise InputError(f"{self.name}: products of {self.x} and {self.weight} do not fit a DSP; use 'lut'")
        return (products == "dsp",)

    def _check_word(self, key: str, value: Any, *others: str) -> None:
        if value not in ("lut", *others):
            raise InputError(f"{self.name}: {key} is {value!r}; use 'lut' or {' or '.join(map(repr, others))}")

    def _check_number(self, key: str, value: Any, most: int) -> None:
        if value is not None and (type(value) is not int or not 1 <= value <= most):
            raise InputError(f"{self.name}: {key} is {value!r}; use a whole number from 1 to {most}")

    def _grid(self, pe: Any, simd: Any) -> _Grid:
        self._check_number("pe", pe, self.groups * self.outputs)
        self._check_number("simd", simd, self.inputs)
        if (pe, simd) not in self._grids:
            self._grids[pe, simd] = _Grid(self.device, self.matrix, *self._pairs(pe, simd))
        return self._grids[pe, simd]

    def _pairs(self, fixed_pe: int | None, fixed_simd: int | None) -> tuple[np.ndarray, np.ndarray]:
        several_groups = [self.outputs * count for count in useful_lanes(self.groups)[1:]]
        pes = [fixed_pe] if fixed_pe else useful_lanes(self.outputs) + several_groups
        simds = [fixed_simd] if fixed_simd else useful_lanes(self.inputs)
        pe, simd = np.meshgrid(pes, simds)
        whole_groups = (pe % self.outputs == 0) & (simd == self.inputs)
        legal = (pe <= self.outputs) | whole_groups
        if not legal.any():
            raise InputError(
                f"{self.name}: a pe beyond the {self.outputs} outputs of one group takes whole groups side by side; "
                f"make it a multiple of {self.outputs}, with a simd of {self.inputs}"
            )
        return pe[legal], simd[legal]

    def _price_lists(self, grid: _Grid, depths: range, memory: str, dsp: bool, most_digits: int) -> list[_PriceList]:
        """Of the styles that have a folding of such a depth."""
        allowed = _is_in(grid.depths, depths)
        block = memory != "lut"
        styles = [style for style, members in grid.styles(block, dsp).items() if (members & allowed).any()]
        lists = [grid.price_list(style, memory) for style in styles if style != "wired"]
        for digits in dict.fromkeys([most_digits, 1]) if "wired" in styles else ():
            # Sizing shared sums takes a while, so it is left out where even the best sharing could not win.
            least = min((own.prices[_is_in(own.dims.depth, depths)].min() for own in lists), default=np.inf)
            bits_of_a_step = self.weight.bits * ceil_div(self.x.bits, digits)
            if _BEST_SHARING * self.groups * self.outputs * self.inputs * bits_of_a_step <= self._near(least):
                lists.append(grid.price_list("wired", memory, digits))
        return lists

    def _promising(self, lists: list[_PriceList], depths: range, one_of_each: bool) -> list[Priced]:
        """The cheapest of all, and the cheapest of those whose streams are likely to suit their neighbours'."""
        prices = np.concatenate([np.where(_is_in(own.dims.depth, depths), own.prices, np.inf) for own in lists])
        near = np.flatnonzero(prices <= self._near(prices.min()))
        near = near[np.argsort(prices[near], kind="stable")]

        pe = np.concatenate([own.dims.pe for own in lists])[near]
        simd = np.concatenate([own.dims.simd for own in lists])[near]
        even_pe = (self.outputs % pe == 0) | (pe > self.outputs)
        even_simd = self.inputs % simd == 0
        quotas = [  # a kind of folding, and how many of it are offered
            (near, 3),
            (near[even_simd], 3),
            (near[even_pe], 2),
            (near[even_pe & even_simd], 11),
            (near[simd == self.inputs], 1),  # a vector in one beat
            (near[pe >= self.outputs], 2),  # in one pass
        ]
        picked = {index for kind, count in quotas for index in kind[: 1 if one_of_each else count].tolist()}
        return [_entry(lists, index) for index in picked]

    def _near(self, least: float) -> float:
        return _NEAR_SHARE * least + _NEAR_LUTS + min(self.inputs * self.x.bits, _MOST_CONVERTER_LUTS)


def _is_in(values: np.ndarray, allowed: range) -> np.ndarray:
    return (values >= allowed.start) & (values < allowed.stop)


def _entry(lists: list[_PriceList], index: int) -> Priced:
    """By its place in all the lists together."""
    first, *rest = lists
    return first.entry(index) if index < len(first.prices) else _entry(rest, index - len(first.prices))
