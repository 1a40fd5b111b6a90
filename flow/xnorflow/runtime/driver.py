"""The `Accelerator`, which a build's driver.py gives to its user."""

from __future__ import annotations

import contextlib
import threading
import time
import warnings
from pathlib import Path
from typing import Any, Callable, ClassVar, Iterable, Iterator

import numpy as np

from .buffers import Buffers
from .errors import DriverError, FrameError, ManifestError, MemoryShortage
from .host import Host
from .layout import Layout
from .loader import Loader
from .manifest import Manifest
from .ports import ModelPort
from .self_test import check_core, check_outputs, check_sent
from .settings import chosen_chunk, chosen_clock, chosen_timeout, frame_count
from .shell import Shell
from .streamed import StreamedWeights
from .zynq import Zynq

# Files of the deploy folder.
BITSTREAM = "xnorflow.bit"
HOST = "host.npz"
SELF_TEST = "self_test.npz"

_MEMORY_SHARE = 0.1  # of a run's cycles: memory has held the run back if it has cost more
_LOST_WEIGHTS = "A core also stalls if its bitstream was loaded anew, so the next call loads the weights again."
_FPGA = threading.RLock()  # there is one, however many threads and Accelerators use it


class Accelerator:
    """The build in `folder`, by default the one that holds driver.py, loaded into the FPGA.

    `download=False` takes the FPGA as it is, if pynq last loaded this build's bitstream. `clock_mhz` may lower the
    clock. `timeout` is how many seconds the hardware may stand still. Batches longer than `chunk_frames` go in chunks.
    """

    default_folder: ClassVar[Path] = Path()  # a build's driver.py sets its own

    # Of the present model.
    folder: Path
    manifest: Manifest
    _host: Host
    _loader: Loader | None
    _streamed: StreamedWeights | None

    def __init__(
        self,
        folder: str | Path | None = None,
        *,
        bitstream: str | Path | None = None,
        download: bool = True,
        clock_mhz: float | None = None,
        timeout: float | None = None,
        chunk_frames: int | None = None,
    ) -> None:
        folder = Path(self.default_folder if folder is None else folder).resolve()
        manifest = Manifest.read(folder)
        self._take_model(folder, manifest)
        port_bits = manifest.board["port_bits"]
        self._sent = [Layout(stream, port_bits) for stream in manifest.streams["inputs"]]
        self._received = [Layout(stream, port_bits) for stream in manifest.streams["outputs"]]

        clock_mhz = chosen_clock(clock_mhz, manifest)
        self.timeout = chosen_timeout(timeout, manifest, clock_mhz)
        self.chunk_frames = chosen_chunk(chunk_frames, manifest, self._host, self._sent + self._received)

        self._banks: dict[int, Buffers] = {}  # 0 and 1, which chunks use in turn
        self._closed = False
        bitstream = self.folder / BITSTREAM if bitstream is None else Path(bitstream)
        with _FPGA:
            self._zynq = Zynq(manifest.board)
            if download:
                self._zynq.program(bitstream, clock_mhz)
            else:
                self._zynq.require_loaded(bitstream)
                # The file may have been replaced since. So the clock rises only once the identifier has been read.
                self._zynq.set_clock(min(clock_mhz, self._zynq.clock_mhz))
            self._zynq.set_port_widths()
            self._shell = Shell(self._zynq.registers, manifest.identifier)
            self._shell.identify()
            if not download:
                self._zynq.set_clock(clock_mhz)
            self._zynq.warn_of_a_slow_clock(clock_mhz)
            self._streamed_address()  # a lack of memory shows now
            self._load_weights()

    @property
    def inputs(self) -> tuple[ModelPort, ...]:
        """Each has a name, a shape and a dtype."""
        return self._host.inputs

    @property
    def outputs(self) -> tuple[ModelPort, ...]:
        return self._host.outputs

    @property
    def clock_mhz(self) -> float:
        return self._zynq.clock_mhz

    def predict(self, x: Any) -> Any:
        """The model's output for one frame, or for frames stacked on the first axis, in the model's layout and units.

        Several inputs or outputs are a dict, by their ONNX names. A frame without a batch axis gives a result without.
        A build with `--raw-input` also takes an array of its sensor's integers, such as uint8, as they are.
        """
        with _FPGA:  # or another thread could change the model in between
            frames, single = self._accept(x)
            outputs = self._infer(frames)
        if single:
            outputs = {name: values[0] for name, values in outputs.items()}
        if len(self.outputs) > 1:
            return outputs
        return outputs[self.outputs[0].name]

    def execute(self, inputs: Any) -> Any:
        """`predict` as FINN's driver spells it: several inputs or outputs are a list, and the batch axis stays."""
        if isinstance(inputs, (list, tuple)) and all(isinstance(x, np.ndarray) for x in inputs):
            names = [port.name for port in self.inputs]
            if len(inputs) != len(names):
                raise FrameError(f"expected an array for each of {names}, got {len(inputs)}")
            inputs = dict(zip(names, inputs))
        with _FPGA:
            frames, _ = self._accept(inputs)
            outputs = self._infer(frames)
        if len(outputs) > 1:
            return [outputs[port.name] for port in self.outputs]
        return outputs[self.outputs[0].name]

    def change_weights(self, folder: str | Path) -> None:
        """Go on with another model, without loading the bitstream again.

        `folder` is the deploy folder that `xnorflow weights` made for it. If it is refused, nothing has changed.
        """
        folder = Path(folder).resolve()
        manifest = Manifest.read(folder)
        if manifest.identifier != self.manifest.identifier:
            raise ManifestError(
                f"{folder} is for other hardware: its identifier is {manifest.identifier:#010x}, and that of "
                f"{self.folder} is {self.manifest.identifier:#010x}. Make it with `xnorflow weights` from this "
                "build, which must have --weights writable. Or open another Accelerator, which loads its bitstream."
            )
        with _FPGA:
            self._require_open()
            earlier_streamed = self._streamed
            self._take_model(folder, manifest)
            if earlier_streamed:
                earlier_streamed.free()
            with self._hardware():  # which loads the weights
                self._streamed_address()

    def self_test(self) -> int:
        """Run the frames that came with the build and give their number, or raise DriverError at a wrong result."""
        frames, stored = self._test_frames()
        computed, carried = self._host.prepare(frames)
        # The core gets the build's own integers, since the host's float sums may round otherwise on this processor.
        # A folder of the first release has no such sums, and does not store them.
        sent = [stored.get(f"sent_{index}", integers) for index, integers in enumerate(computed)]
        count = len(sent[0])
        prepared = (([tensor[part] for tensor in sent], None) for part in self._chunks(count))
        chunks = self._through_core(prepared, finish=lambda integers, _: integers)
        received = [np.concatenate(parts) for parts in zip(*chunks)]

        for index, (layout, got) in enumerate(zip(self._received, received)):
            check_core(layout.port, got, stored[f"stream_{index}"])
        for layout, got, expected in zip(self._sent, computed, sent):
            check_sent(self._host, layout.port, got, expected)
        for index, (name, got) in enumerate(self._host.dequantise(received, carried).items()):
            check_outputs(self._host, name, got, stored[f"output_{index}"])
        return count

    def throughput_test(self, batch_size: int | None = None) -> dict[str, Any]:
        """Time one run, and each of the host's steps, under FINN's names.

        `cycles` and the waits are the hardware's own counts, and `held_back_by` is "core" or "memory".
        """
        count = self.chunk_frames if batch_size is None else frame_count("batch_size", batch_size)
        samples, _ = self._test_frames()
        frames = {name: stack[np.arange(count) % len(stack)] for name, stack in samples.items()}
        result: dict[str, Any] = {}

        @contextlib.contextmanager
        def timed(name: str) -> Iterator[None]:
            began = time.perf_counter()
            yield
            result[f"{name}[ms]"] = 1000 * (time.perf_counter() - began)

        with self._hardware():
            bank = self._bank(0, count)
            with timed("fold_input"):
                integers, carried = self._host.prepare(frames)
            with timed("pack_input"):
                bank.store(integers)
            with timed("copy_input_data_to_device"):
                bank.flush()
            with timed("runtime"):
                self._start(bank)
                self._shell.wait(self.timeout)
            with timed("copy_output_data_from_device"):
                bank.invalidate()
            with timed("unpack_output"):
                received = bank.load()
            with timed("unfold_output"):
                self._host.dequantise(received, carried)
            result["cycles"] = self._shell.cycles
            result.update(self._waits(count))

        frames_per_second = 1000 * count / result["runtime[ms]"]
        for side, layouts in (("in", self._sent), ("out", self._received)):
            frame_bytes = sum(layout.frame_bytes for layout in layouts)
            if side == "in" and self._streamed:
                frame_bytes += self._streamed.frame_bytes
            result[f"DRAM_{side}_bandwidth[MB/s]"] = frames_per_second * frame_bytes / 1e6
        result["throughput[images/s]"] = frames_per_second
        result["fclk[mhz]"] = self.clock_mhz
        result["batch_size"] = count
        return result

    def close(self) -> None:
        """Free the buffers. The bitstream stays loaded."""
        with _FPGA:
            self._closed = True
            self._free_banks()
            if self._streamed:
                self._streamed.free()

    def __enter__(self) -> Accelerator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take_model(self, folder: Path, manifest: Manifest) -> None:
        """All that a model has of its own. Every file is checked before anything is taken."""
        host = Host.from_stored(manifest.host, manifest.arrays(folder / HOST))
        loader = Loader(manifest, folder) if "loader" in manifest.streams else None
        streamed = StreamedWeights(manifest, folder) if "streamed" in manifest.streams else None
        # In one step, so that Ctrl-C cannot leave one model's weights beside another's scales.
        vars(self).update(folder=folder, manifest=manifest, _host=host, _loader=loader, _streamed=streamed)

    def _require_open(self) -> None:
        if self._closed:
            raise DriverError("This Accelerator is closed. Open another.")

    def _waits(self, frames: int) -> dict[str, Any]:
        """What the shell counted in its last run, if it counts."""
        waits = self._shell.waits
        if waits is None:
            return {}
        # A wait costs nothing while the core's slowest layer has work in its queue. So memory has cost no more than
        # the waits, and also no more than the run took beyond the core's own pace.
        cycles = self._shell.cycles
        lost = min(sum(waits), cycles - frames * self.manifest.cycles_per_frame)
        return {
            "input_wait_cycles": waits[0],
            "output_wait_cycles": waits[1],
            "held_back_by": "memory" if lost > _MEMORY_SHARE * cycles else "core",
        }

    def _accept(self, x: Any) -> tuple[dict[str, np.ndarray], bool]:
        frames, single = self._host.accept(x)
        for doubt in self._host.doubts(frames):
            warnings.warn(doubt, stacklevel=3)
        return frames, single

    def _prepare(self, frames: dict[str, np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        sent, carried = self._host.prepare(frames)
        for doubt in self._host.doubts_on_shortcuts(sent):
            warnings.warn(doubt, stacklevel=1)
        return sent, carried

    def _infer(self, frames: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        parts = self._chunks(len(frames[self.inputs[0].name]))
        prepared = (self._prepare({name: stack[part] for name, stack in frames.items()}) for part in parts)
        chunks = self._through_core(prepared, finish=self._host.dequantise)
        if not chunks:
            return {port.name: np.zeros((0, *port.shape), port.dtype) for port in self.outputs}
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    def _chunks(self, count: int) -> list[slice]:
        return [slice(start, start + self.chunk_frames) for start in range(0, count, self.chunk_frames)]

    def _through_core(
        self, chunks: Iterable[tuple[list[np.ndarray], Any]], finish: Callable[[list[np.ndarray], Any], Any]
    ) -> list[Any]:
        """Each chunk is the core's inputs and what is carried round it. Gives `finish` of its outputs and of that.

        Two banks of buffers let the processor and the FPGA work at once. While chunk 1 runs in one bank, chunk 0 is
        unpacked from the other and finished, and chunk 2 is taken from `chunks`, which computes it, and packed there.
        """
        results = []

        def collect(bank: Buffers, carried: Any) -> None:
            bank.invalidate()
            results.append(finish(bank.load(), carried))

        running = None
        with self._hardware():
            for number, (integers, carried) in enumerate(chunks):
                bank = self._bank(number % 2, len(integers[0]))
                bank.store(integers)
                bank.flush()
                if running is not None:
                    self._shell.wait(self.timeout)
                self._start(bank)
                if running is not None:
                    collect(*running)
                running = bank, carried
            if running is not None:
                self._shell.wait(self.timeout)
                collect(*running)
        return results

    @contextlib.contextmanager
    def _hardware(self) -> Iterator[None]:
        """Sole use of the FPGA, which is left idle whatever happens, Ctrl-C included."""
        with _FPGA:
            self._require_open()
            self._shell.identify()
            self._load_weights()
            try:
                yield
            except BaseException as error:
                if self._loader and isinstance(error, DriverError) and not isinstance(error, MemoryShortage):
                    self._loader.loaded = False
                    error.args = (f"{error} {_LOST_WEIGHTS}",)
                if not self._shell.stop():
                    while self._banks:
                        _, bank = self._banks.popitem()
                        bank.abandon()
                raise

    def _load_weights(self) -> None:
        """Unless they are constants, or loaded already. Their memory is held only meanwhile."""
        if self._loader is None:
            return
        mark = self._loader.mark
        if mark and self._shell.loaded != mark:  # another Accelerator, or program, has loaded its own model's
            self._loader.loaded = False
        if self._loader.loaded:
            return
        if mark:
            self._shell.loaded = 0
        self._free_banks()  # so a later load needs no more memory than the first did
        buffers = self._loader.filled_buffers(self._zynq)
        try:
            self._shell.start(self._loader.loading(buffers), self._streamed_address())
            self._shell.wait(self.timeout)
            self._loader.check_receipt(buffers)
            if mark:
                self._shell.loaded = mark
        finally:
            if not self._shell.stop():
                buffers.abandon()
            buffers.free()

    def _free_banks(self) -> None:
        while self._banks:
            _, bank = self._banks.popitem()
            bank.free()

    def _start(self, bank: Buffers) -> None:
        transfers = bank.transfers()
        self._shell.start(self._loader.beside(transfers) if self._loader else transfers, self._streamed_address())

    def _streamed_address(self) -> int | None:
        return self._streamed.address(self._zynq) if self._streamed else None

    def _bank(self, index: int, frames: int) -> Buffers:
        """Buffers are kept between calls, because allocating takes longer than a short run."""
        if index in self._banks and self._banks[index].capacity < frames:
            self._banks.pop(index).free()
        if index not in self._banks:
            self._banks[index] = Buffers(self._zynq, self._sent, self._received, frames)
        return self._banks[index]

    def _test_frames(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The self-test's frames by input name, and all the arrays of its file."""
        stored = self.manifest.arrays(self.folder / SELF_TEST)
        frames = {port.name: stored[f"input_{index}"] for index, port in enumerate(self.inputs)}
        return frames, stored
