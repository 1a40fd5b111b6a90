"""What the shell around a core costs, and the rate that its memory port allows."""

from __future__ import annotations

from xnorflow.design.graph import Design
from xnorflow.hardware.blocks.ram import multiplexer_luts
from xnorflow.hardware.integers import address_bits, ceil_div
from xnorflow.hardware.stream import Stream
from xnorflow.runtime.layout import slot_bytes
from xnorflow.target.boards import Board
from xnorflow.target.cost import Cost

# Fitted to Yosys's cells for the shell. `python -m benchmarks board` counts those again.
_CONTROL = Cost(lut=128, ff=346)  # the registers' port, the counters of cycles, and the bursts of the memory port
_TAKING_TURNS = Cost(lut=25)  # among several inputs
_STREAM = Cost(lut=195, ff=160)  # one stream's registers and counters
_STREAMED = Cost(lut=80, ff=85)  # the address and the counters of one layer's streamed weights
_LOADED_WORD = Cost(lut=12, ff=33)  # the register that says whose weights are loaded
_GATHERING_WORDS = Cost(lut=6)  # into a beat that is wider than a word
_PACKING_BEATS = Cost(lut=4)  # into a word
_LUTS_PER_CHOSEN_BIT = 1.05

_ADDRESS_BITS = 64
_BURST_WORDS = 16


def port_cycles(stream: Stream, board: Board) -> float:
    """The cycles of the memory port that one frame of this stream takes."""
    return stream.beats * 8 * slot_bytes(stream.bits, board.port_bits) / board.port_bits


def board_cycles(design: Design, board: Board) -> float:
    """The cycles a frame that the memory port allows. It reads a word and writes a word in each."""
    sides = (design.inputs, design.outputs)
    reading, writing = (sum(port_cycles(port.stream, board) for port in side) for side in sides)
    return max(reading + streamed_cycles(design, board), writing)


def streamed_cycles(design: Design, board: Board) -> int:
    """Of the memory port, for a frame's weights. Each layer's are read in whole bursts."""
    burst_bytes = _BURST_WORDS * board.port_bits // 8
    return _BURST_WORDS * sum(ceil_div(port.stream.length, burst_bytes) for port in design.streamed_ports)


def port_cost(stream: Stream, board: Board, is_input: bool) -> Cost:
    """What one stream adds to the shell: its registers and counters, its queue, and the change of width."""
    word = board.port_bits
    beat = ceil_div(stream.bits, 8) * 8
    width_change = _unpacking_cost(beat, word) if is_input else _packing_cost(beat, word)
    return _STREAM + _queue_cost(word) + width_change


def _queue_cost(word: int) -> Cost:
    """Four LUTs hold three bits of each word."""
    return Cost(lut=4 * ceil_div(word, 3), ff=word)


def shell_cost(design: Design, board: Board) -> Cost:
    word = board.port_bits
    input_ports, output_ports = design.every_port()
    inputs = len(input_ports) + len(design.streamed_ports)
    outputs = len(output_ports)
    # Bursts are aligned, so their addresses have no low bits. Each is chosen among the streams, as is a written word.
    burst_address = _ADDRESS_BITS - address_bits(_BURST_WORDS * word // 8)
    choices = burst_address * multiplexer_luts(inputs) + (burst_address + word) * multiplexer_luts(outputs)
    cost = _CONTROL + Cost(lut=choices, ff=word)
    if inputs > 1:
        cost += _TAKING_TURNS
    cost += _skid_cost(word + 1)  # on the channel of written words, each with its flag `last`
    for port in input_ports:
        cost += port_cost(port.stream, board, is_input=True)
    for port in output_ports:
        cost += port_cost(port.stream, board, is_input=False)
    for port in design.streamed_ports:
        cost += _STREAMED + _queue_cost(word) + _unpacking_cost(port.stream.bits, word)
    if design.writable:
        cost += _LOADED_WORD
    if design.streamed_ports:
        cost += Cost(ff=burst_address)  # where the weights lie
    return Cost(round(cost.lut), round(cost.ff))


def _unpacking_cost(beat: int, word: int) -> Cost:
    """From words to an input's beats."""
    if beat > word:
        waiting_words = ceil_div(beat, word) - 1
        return _GATHERING_WORDS + Cost(ff=beat + waiting_words * word)
    beats_in_a_word = word // (8 * slot_bytes(beat, word))
    return Cost(lut=beat * multiplexer_luts(beats_in_a_word), ff=beat)


def _packing_cost(beat: int, word: int) -> Cost:
    """From an output's beats to words. A wide beat goes through a tree, of which each level keeps one word in four."""
    cost = _PACKING_BEATS + Cost(ff=word)
    bits = beat
    while bits > word:
        fours, rest = divmod(bits, 4 * word)
        bits = fours * word + min(word, rest)
        cost += Cost(lut=_LUTS_PER_CHOSEN_BIT * bits)
    return cost


def _skid_cost(width: int) -> Cost:
    """Of `xf_shell_skid`: two registers and a choice between them for each bit, and the handshake."""
    return Cost(lut=width + 3, ff=2 * width + 2)
