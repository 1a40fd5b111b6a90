"""One small unit of every kind, with every kind of memory among them. A case is a unit and its reference."""

from tests.support import links, maps, matvecs, multiplies, pointwise, sequences
from tests.support.device import DEVICE
from xnorflow.hardware.links.fifo import Fifo
from xnorflow.hardware.stream import Stream

MATVECS = [
    "xnor, replayed, with spare lanes",
    "xnor, merged, with borders",
    "xnor, replayed from block RAM",
    "wide, unrolled",
    "weights in block RAM",
]
MAPS = [
    "same window in block RAM",
    "ring that wraps",
    "padded shift window",
    "strided dealt window",
    "depthwise shift window",
    "shift window in block RAM",
    "binary pool",
    "global sum",
    "pool in block RAM",
    "doubling",
    "overlapping patches",
]
POINTWISE = [
    "two bits, from a memory",
    "one step, by class",
    "looked up",
    "difference of unequal scales",
    "rescale with no shift",
    "concat in turns",
    "concat of whole pixels",
    "slice of beats",
]
LINKS = ["fork", "widen by two", "widen, two parts left over", "narrow in three levels"]


def units():
    found = [matvec(name) for name in MATVECS]
    serial = matvecs.random_matvec("INT4", "INT3", 3, 5, pixels=(2,))
    found.append((matvecs.unit_of(serial, 3, 5, digits=2), matvecs.reference_of(serial)))
    for name in MAPS:
        layer, folding = maps.CASES[name]
        found.append((maps.built(layer, **folding), layer.run))
    found += [element_wise(name) for name in POINTWISE]
    found += [multiplies.case(name) for name in ("a table", "a gate for each pixel")]
    found += [sequences.case(name) for name in ("a matrix in three lanes", "by XNOR", "the mean of seven")]
    found.append(sequences.case("one table, with gaps beyond it"))
    return found + [(links.LINKS[name], links.unchanged) for name in LINKS]


def memories():
    """Each shape of cell: delay lines, LUT RAM, block RAM of every width, and tables in both."""
    lines = [maps.window((2, length, 1), (2, 1), datatype=maps.BINARY) for length in (5, 8, 33, 45, 64, 150)]
    found = [(maps.built(layer, style="shift", memory="lut"), layer.run) for layer in lines]

    fifos = [(3, 2, "registers"), (20, 1, "lut"), (20, 6, "lut"), (60, 1, "lut"), (100, 3, "lut")]
    block_shapes = [(16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36), (2048, 18), (512, 72)]
    fifos += [(depth - 1, width, "block") for depth, width in block_shapes]
    for depth, width, memory in fifos:
        fifo = Fifo(DEVICE, Stream(maps.BINARY, 40, width, width), depth, memory)
        found.append((fifo, links.unchanged))

    tables = [pointwise.table(depth, 2, block=False) for depth in (19, 100, 170, 300)]
    tables += [pointwise.table(*size, block=True) for size in ((4096, 9), (1100, 12), (512, 30))]
    tables.append(pointwise.table(512, 24, block=True, lanes=3))
    return found + [(unit, pointwise.reference(unit.layer)) for unit in tables]


def with_dsps():
    found = [matvec("products in DSPs"), element_wise("a table's register before a DSP"), multiplies.case("in a DSP")]
    return [*found, sequences.case("over a root, in stages")]


def matvec(name):
    layer, *folding = matvecs.CASES[name]
    return matvecs.unit_of(layer, *folding), matvecs.reference_of(layer)


def element_wise(name):
    layer, folding = pointwise.CASES[name]
    return pointwise.unit_of(layer, **folding), pointwise.reference(layer)
