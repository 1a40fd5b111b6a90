"""Dense layers and convolutions. Slopes go into the weights, and offsets and padding come out as constants.

The input is slope * integers + offset, and the weights are step * integers. So a sum of products is

    step * slope * (weights · integers)  +  step * (weights · offsets)

Only the first bracket is built. The second is worked out here, once for each class of position, and stays in the
result's offset until a threshold takes it over.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from xnorflow.errors import InputError
from xnorflow.frontend.limits import check_tensor_size
from xnorflow.frontend.lowering import maps
from xnorflow.frontend.lowering.activations import linear
from xnorflow.frontend.lowering.builder import Builder, ProductCost
from xnorflow.frontend.lowering.channels import select
from xnorflow.frontend.lowering.deferred import Deferred
from xnorflow.frontend.lowering.fills import FLOAT64_NOISE, border_classes, choose_fill
from xnorflow.frontend.lowering.operands import LARGEST_MULTIPLE, operand_parts
from xnorflow.frontend.lowering.patches import Patches, patches, transposed_patches
from xnorflow.frontend.lowering.streams import IntegerStream, Linear, check_width
from xnorflow.frontend.lowering.sums import combine
from xnorflow.frontend.lowering.windows import as_stream, single_pixels, windows_of
from xnorflow.frontend.lowering.writable.products import loaded_matvec, within_their_span
from xnorflow.frontend.symbolic.grids import common_steps, multiples, narrowed
from xnorflow.frontend.symbolic.lined import in_lines, places
from xnorflow.frontend.symbolic.lines import CONSTANT
from xnorflow.frontend.symbolic.orders import channels_first
from xnorflow.frontend.symbolic.patchwork import Constant, table_of
from xnorflow.frontend.symbolic.values import Value
from xnorflow.frontend.symbolic.weights import Weights
from xnorflow.frontend.translating.operators.geometry import Geometry
from xnorflow.network.datatype import DataType
from xnorflow.network.layers import MatVec, Overlap


def lower_product(builder: Builder, value: Value, tensor: Deferred, declared: DataType | None) -> Deferred:
    """`declared` is the input's type, if one of the model's quantisers gives it."""
    if builder.writable:
        value = value.replace(
            attributes={**value.attributes, "weights": within_their_span(value.attributes["weights"])}
        )
    values = linear(builder, tensor.term)
    parts = operand_parts(builder, value, tensor, values)
    sums = [_product(builder, value, part.tensor, part.values) for part in parts]
    result = combine(builder, sums) if len(sums) > 1 else sums[0]
    builder.products.append(_cost(builder, value, declared or values.stream.tensor.datatype))
    order = places(value.shape) if value.op == "Dense" else channels_first(result.stream.shape)
    return Deferred.of(result, order)


def _cost(builder: Builder, product: Value, input_type: DataType) -> ProductCost:
    weights: Weights = product.attributes["weights"]
    count = weights.integers.size
    if product.op == "ConvTranspose":  # each weight meets each pixel of the input once
        pixels = math.prod(product.sources[0].shape[2:])
    else:
        pixels = product.size // len(weights.integers)
    last_matvec = next(layer for layer in reversed(builder.layers) if isinstance(layer, MatVec))
    return ProductCost(
        layer=last_matvec.name,
        node=builder.origin,
        input_datatype=input_type.name,
        weight_datatype=weights.datatype.name,
        macs=count * pixels,
        bops=count * pixels * input_type.bits * weights.datatype.bits,
        weight_bits=count * weights.datatype.bits,
        weights=count,
        nonzero_weights=weights.nonzero,
    )


def _product(builder: Builder, value: Value, tensor: Deferred, values: Linear) -> Linear:
    if value.op == "Dense":
        return _dense(builder, tensor, values, value.attributes["weights"])
    source = maps.read_map(builder, tensor.channels_last(), values)
    convolve = _convolution if value.op == "Conv" else _transposed
    return convolve(builder, source, **value.attributes)


def _dense(builder: Builder, tensor: Deferred, values: Linear, weights: Weights) -> Linear:
    """A dense layer is a convolution with a kernel of one pixel. A flattened map is one such pixel."""
    *pixels, inputs = tensor.shape
    tensor = tensor.computed_as(values).reshaped([*(size for size in pixels if size > 1), inputs])
    if len(tensor.shape) == 1:
        tensor, values = _used_part(builder, tensor, values)
    source = maps.read_map(builder, tensor, values)
    return _convolution(builder, source, weights, single_pixels(source.sizes), groups=1)


def _used_part(builder: Builder, tensor: Deferred, values: Linear) -> tuple[Deferred, Linear]:
    """Drops the rows, columns and channels of a flattened map that no weight reads."""
    stream = values.stream
    order = np.array(tensor.order)
    streamed = order >= 0
    positions = np.unravel_index(order[streamed], stream.shape)
    kept = [np.flatnonzero(np.bincount(along)) for along in positions]
    kept_shape = tuple(len(along) for along in kept)
    if not streamed.any() or kept_shape == stream.shape:
        return tensor, values

    fewer = select(builder, stream, kept[-1])
    if kept_shape != fewer.shape:
        fewer = maps.resized(builder, fewer, kept[:-1])
    new_positions = [np.searchsorted(along, old) for along, old in zip(kept, positions)]
    order[streamed] = np.ravel_multi_index(tuple(new_positions), fewer.shape)
    slope = np.broadcast_to(values.slope, stream.shape)[np.ix_(*kept)]
    offset = np.broadcast_to(values.offset, stream.shape)[np.ix_(*kept)]
    values = Linear(fewer, slope, offset)
    return tensor.computed_as(values).replace(order=in_lines(order)), values


def _convolution(builder: Builder, source: maps.Map, weights: Weights, window: Geometry, groups: int) -> Linear:
    # Without groups the weights can be put in the order of the stream's channels, which costs no hardware.
    source = maps.in_order(builder, source) if groups > 1 else _used_channels(builder, source)
    padding, offset = choose_fill(builder, source)
    integers, slope = _with_slopes(weights, source.slope, groups)
    if not np.array_equal(source.channels, np.arange(source.stream.channels)):
        integers = _by_stream_channel(integers, source)
    vectors = windows_of(builder, source.stream, window, padding, groups)
    sums = _matvec(builder, vectors, integers.reshape(groups, len(integers) // groups, -1), weights)
    if builder.writable:
        sums = sums.replace(classes=border_classes(source, window, builder.arrival))
    return Linear(sums, slope, _offsets(weights, groups, offset, lambda: patches(offset, source.offset.shape, window)))


def _transposed(builder: Builder, source: maps.Map, weights: Weights, window: Geometry, groups: int) -> Linear:
    """Each input pixel is multiplied by the whole kernel, and an Overlap adds up the patches that this gives."""
    stream, slopes, offset = as_stream(builder, maps.in_order(builder, source))
    integers, slope = _with_slopes(weights, slopes, groups)
    outputs, taps, inputs = integers.shape
    vectors = _copy_for_each_tap(builder, stream, taps) if groups > 1 and taps > 1 else stream
    by_tap = integers.transpose(1, 0, 2).reshape(vectors.channels // inputs, -1, inputs)
    products = _matvec(builder, vectors, by_tap, weights)
    check_width(products.reach.max() * taps)

    # [class, tap]: 1 where that tap of some input pixel lands on an output pixel of that class.
    lands = transposed_patches(np.ones(1), (*stream.shape[:-1], 1), window).seen[..., 0].astype(np.int64)
    low = (lands @ products.low.reshape(taps, outputs)).min(axis=0)
    high = (lands @ products.high.reshape(taps, outputs)).max(axis=0)
    sums = builder.add(
        Overlap,
        [products],
        builder.sums_of(products, (*window.sizes, outputs), low, high),
        kernel=window.kernel,
        stride=window.stride,
        dilation=window.dilation,
        crop=window.before,
    )
    offsets = _offsets(weights, groups, offset, lambda: transposed_patches(offset, stream.shape, window))
    return Linear(sums, slope, offsets)


def _copy_for_each_tap(builder: Builder, stream: IntegerStream, taps: int) -> IntegerStream:
    """Patches come tap by tap, so with groups each tap is a further set of groups, which needs the pixel again."""
    pixels = stream.tensor.pixels
    column = stream.viewed((pixels, 1, stream.channels))
    copies = maps.resized(builder, column, [np.arange(pixels), np.zeros(taps, int)])
    return copies.viewed((*stream.shape[:-1], taps * stream.channels))


def _used_channels(builder: Builder, source: maps.Map) -> maps.Map:
    """Without the channels that no weight reads: a zero would make bipolar weights ternary."""
    streamed = source.channels >= 0
    used = np.unique(source.channels[streamed])
    if len(used) == source.stream.channels:
        return source
    channels = np.where(streamed, np.searchsorted(used, source.channels), CONSTANT)
    return source._replace(stream=select(builder, source.stream, used), channels=channels)


def _by_stream_channel(integers: np.ndarray, source: maps.Map) -> np.ndarray:
    """The weights in the order of the stream's channels. Those of copies of one channel are added up."""
    streamed = np.flatnonzero(source.channels >= 0)
    channels = source.channels[streamed]
    columns = integers[..., streamed[np.argsort(channels)]]
    if len(streamed) == source.stream.channels:
        return columns
    first_copies = np.searchsorted(np.sort(channels), np.arange(source.stream.channels))
    return np.add.reduceat(columns.astype(np.int64), first_copies, axis=-1)


def _with_slopes(weights: Weights, slopes: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights that include the differences between their inputs' slopes, and each output's slope.

    Inputs with the slopes 0.5 and 1.5 leave 0.5 outside the sum, and the weights of the second are tripled.
    """
    by_group = slopes.reshape(groups, -1)
    steps = common_steps(by_group, LARGEST_MULTIPLE)
    if np.isnan(steps).any():
        raise InputError(
            "its inputs have scales that are not small multiples of one step, so they cannot leave the sum; "
            "put a quantiser with one scale, such as a QuantIdentity, before it"
        )
    steps = np.where((by_group <= 0).all(axis=1), -steps, steps)
    factors = np.where(steps[:, None] == 0, 1, multiples(by_group, steps))
    integers = weights.integers
    outputs_in_a_group = len(integers) // groups
    if (factors != 1).any():
        integers = integers * np.repeat(factors, outputs_in_a_group, axis=0)[:, None]
    return integers, weights.steps * np.repeat(steps, outputs_in_a_group)


def _offsets(weights: Weights, groups: int, offset: Constant, find_patches: Callable[[], Patches]) -> Constant:
    """The product of the weights with the input's offsets."""
    if not offset.any():
        return np.zeros(())
    if not np.isfinite(table_of(offset)).all():
        raise InputError("its input holds constants that are not finite; use finite ones")
    found = find_patches()
    classes = len(found.seen)
    outputs, taps, inputs = weights.integers.shape
    vectors = found.seen.reshape(classes, taps, groups, inputs).transpose(2, 0, 1, 3).reshape(groups, classes, -1)
    matrices = weights.integers.reshape(groups, outputs // groups, -1).transpose(0, 2, 1).astype(np.float64)
    sums = vectors @ matrices  # [group, class, output]
    cancelled = np.abs(sums) < np.abs(vectors).sum(axis=-1, keepdims=True) * FLOAT64_NOISE
    sums[cancelled] = 0
    return found.spread(sums.transpose(1, 0, 2).reshape(classes, outputs) * weights.steps)


def _matvec(builder: Builder, vectors: IntegerStream, weights: np.ndarray, of_model: Weights) -> IntegerStream:
    """`weights` is [group, output, input]."""
    check_tensor_size(weights.shape, "its matrix")
    weights = narrowed(weights)
    if builder.writable:
        return loaded_matvec(builder, vectors, weights, of_model)
    groups = len(weights)

    def applied(matrices: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return np.einsum("goi,gi->go", matrices, vector.reshape(groups, -1)).ravel()

    sizes = np.abs(weights)
    check_width(2 * applied(sizes, vectors.reach).max())
    twice_the_middle = applied(weights, vectors.low + vectors.high)
    width = applied(sizes, vectors.high - vectors.low)
    low = (twice_the_middle - width) // 2
    high = (twice_the_middle + width) // 2
    sums = builder.sums_of(vectors, (*vectors.shape[:-1], len(low)), low, high)
    blur = sums.blur if groups > 1 else np.min(vectors.blur)  # a sound channel outweighs what another lost
    return builder.add(MatVec, [vectors], sums.replace(spacing=vectors.spacing, blur=blur), weights=weights)
