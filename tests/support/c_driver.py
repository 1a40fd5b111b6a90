"""Compiles a build's C driver into tests/c/bench.c, calls it as the Python driver is called, and plays its board."""

import contextlib
import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xnorflow.runtime import shell
from xnorflow.runtime.driver import HOST
from xnorflow.runtime.host import Host
from xnorflow.runtime.layout import Layout
from xnorflow.runtime.manifest import Manifest
from xnorflow.system.paths import C_DRIVER

BENCH = Path(__file__).parents[1] / "c" / "bench.c"
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wcast-qual", "-Wformat=2", "-Werror")
SANITISERS = ("-g", "-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
MEMORY_BYTES = 1 << 18


def _enumeration(name):
    """Its constants, in the order of xnorflow.h."""
    body = re.search(r"typedef enum \{([^}]*)\} " + name, (C_DRIVER / "xnorflow.h").read_text())[1]
    return re.findall(r"^ *XF_(\w+)", body, re.MULTILINE)


STATUSES = _enumeration("xf_status")
TYPES = [np.dtype(name.lower()) for name in _enumeration("xf_type")]


class Compiler(NamedTuple):
    command: tuple = ("cc", "-std=c99", *SANITISERS)
    emulator: tuple = ()


SANITISED = Compiler()


class CError(Exception):
    """Its text is the status, a colon, and the driver's message."""


class SimulatedBoard:
    """The shell's RTL, on the device of the engine `pynq`, which the Python driver must have set up."""

    def __init__(self, device, folder):
        self._device = device
        self._base = Manifest.read(folder / "deploy").board["control_base"]
        self._buffer = device.allocate((MEMORY_BYTES,), np.uint8)
        self.address = self._buffer.device_address

    def read(self, offset):
        return int.from_bytes(self._device.read_registers(self._base + offset, 4), "little")

    def write(self, offset, value):
        self._device.write_registers(self._base + offset, value.to_bytes(4, "little"))

    def flush(self, offset, data):
        self._device.flush(self.address, offset, data, len(data))
        return True

    def invalidate(self, offset, size):
        data = ctypes.create_string_buffer(size)
        self._device.invalidate(self.address, offset, data, size)
        return data.raw


class NumpyBoard:
    """The shell's registers around a function of the core's integers. It needs no simulator to be compiled."""

    address = 0x1800_0000

    def __init__(self, core, deploy, memory=None):
        manifest = Manifest.read(deploy)
        port_bits = manifest.board["port_bits"]
        self._core = core
        self._inputs = [Layout(stream, port_bits) for stream in manifest.streams["inputs"]]
        self._outputs = [Layout(stream, port_bits) for stream in manifest.streams["outputs"]]
        self.memory = np.zeros(MEMORY_BYTES, np.uint8) if memory is None else memory
        self.registers = {shell.MAGIC: shell.MAGIC_VALUE, shell.IDENTIFIER: manifest.identifier}
        self.sent = []  # for each run, the core's inputs

    def read(self, offset):
        return self.registers.get(offset, 0)

    def write(self, offset, value):
        self.registers[offset] = value
        if (offset, value) == (shell.CONTROL, shell.START):
            self._run()
            self.registers[shell.CONTROL] = shell.DONE

    def flush(self, offset, data):
        self.memory[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
        return True

    def invalidate(self, offset, size):
        return self.memory[offset : offset + size].tobytes()

    def _run(self):
        count = self.read(shell.STREAMS + shell.BEATS) // self._inputs[0].beats
        buffers = []
        for index, layout in enumerate(self._inputs + self._outputs):
            first = shell.STREAMS + shell.STREAM_BYTES * index
            assert self.read(first + shell.BEATS) == count * layout.beats
            assert self.read(first + shell.BURSTS) == layout.bursts(count)
            buffers.append(self.memory[self.read(first + shell.ADDRESS_LOW) - self.address :])
        self.sent.append([layout.load(buffer, count) for layout, buffer in zip(self._inputs, buffers)])
        for layout, buffer, frames in zip(self._outputs, buffers[len(self._inputs) :], self._core(self.sent[-1])):
            layout.store(frames, buffer)


class CDriver:
    """After a call, `message`, `chunk_frames`, `timeout_us`, `now_us` and `counters` are the C driver's."""

    def __init__(self, process, deploy, board):
        self.board = board
        self.calls = []  # of the platform, each as its name and its numbers
        self._process = process
        self._deploy = deploy
        manifest = Manifest.read(deploy)
        self._host = Host.from_stored(manifest.host, manifest.arrays(deploy / HOST))
        self._streams = manifest.streams

    def open(
        self,
        memory_bytes=MEMORY_BYTES,
        address=None,
        clock_mhz=0,
        timeout_ms=0,
        chunk_frames=0,
        weights=b"",
        streamed=b"",
    ):
        options = clock_mhz, timeout_ms, chunk_frames, len(weights), len(streamed)
        self._send("open", address or self.board.address, memory_bytes, *options, data=weights + streamed)
        self._raise_for(self._serve())

    def predict(self, frames, rooms=None):
        """Both are by name. `rooms` replaces the outputs' arrays."""
        inputs = [frames[port.name] for port in self._host.inputs]
        rooms = rooms or [np.empty((len(inputs[0]), *port.shape), port.dtype) for port in self._host.outputs]
        return dict(zip((port.name for port in self._host.outputs), self._run("predict", inputs, rooms)))

    def run_core(self, inputs, dtype=np.int64):
        rooms = [np.empty((len(inputs[0]), *stream["shape"]), dtype) for stream in self._streams["outputs"]]
        return self._run("core", inputs, rooms)

    def self_test(self, data=None):
        data = (self._deploy / "c/self_test.bin").read_bytes() if data is None else data
        self._send("test", len(data), data=data)
        self._raise_for(self._serve())

    def _run(self, command, inputs, rooms):
        self._send(command, len(inputs), len(rooms))
        for x in inputs:
            self._send(TYPES.index(x.dtype), x.size, data=x.tobytes())
        for room in rooms:
            self._send(TYPES.index(room.dtype), room.size)
        status = self._serve()
        results = [np.frombuffer(self._process.stdout.read(x.nbytes), x.dtype).reshape(x.shape) for x in rooms]
        self._raise_for(status)
        return results

    def _send(self, *words, data=b""):
        self._process.stdin.write(" ".join(map(str, words)).encode() + b"\n" + data)
        self._process.stdin.flush()

    def _serve(self):
        """Answers the platform's calls until the command is done, and gives its status."""
        while line := self._process.stdout.readline():
            name, *words = line.decode().split()
            numbers = list(map(int, words))
            if name == "done":
                status, length, self.chunk_frames, self.timeout_us, self.now_us, *self.counters = numbers
                self.message = self._process.stdout.read(length).decode(errors="replace")
                return STATUSES[status]
            self.calls.append((name, *numbers))
            if name == "read":
                self._send(self.board.read(*numbers))
            elif name == "write":
                self.board.write(*numbers)
                self._send(0)
            elif name == "flush":
                self._send(int(self.board.flush(numbers[0], self._process.stdout.read(numbers[1]))))
            else:
                data = self.board.invalidate(*numbers)
                self._send(int(data is not None), data=data or bytes(numbers[1]))
        raise AssertionError("the bench has died; its standard error says why")

    def _raise_for(self, status):
        if status != "OK":
            raise CError(f"{status}: {self.message}")


@contextlib.contextmanager
def c_driver(deploy, board, compiler=SANITISED):
    """A `CDriver` that is not yet open. The sanitisers' verdict, on leaks too, is checked at the end."""
    program = _compiled_bench(compiler, _sources_in(deploy / "c"))
    with subprocess.Popen([*compiler.emulator, program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield CDriver(process, deploy, board)
    assert process.returncode == 0


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def _sources_in(folder):
    paths = sorted([*folder.glob("*.h"), *folder.glob("src/*.[ch]")])
    return tuple((path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths)


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="xnorflow-c-")


def _written(sources):
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    (folder / "src").mkdir()
    for name, content in sources:
        (folder / name).write_bytes(content)
    return folder


@functools.cache
def _compiled_bench(compiler, sources):
    shared = tuple((name, content) for name, content in sources if "model" not in name and "linux" not in name)
    objects = _compiled_objects(compiler, shared)
    folder = _written(sources)
    call(*compiler.command, *WARNINGS, "-I.", "src/model.c", BENCH, *objects, "-lm", "-o", "bench", cwd=folder)
    return folder / "bench"


@functools.cache
def _compiled_objects(compiler, sources):
    """Those that are the same for every build."""
    folder = _written(sources)
    call(*compiler.command, *WARNINGS, "-c", *folder.glob("src/*.c"), cwd=folder)
    return sorted(folder.glob("*.o"))
