"""Replaces a build without ever harming the one before it, or a user's files beside it.

A build is written as a draft, inside the folder. When it is whole, one small file declares it ready, and its files
are renamed into place with report.json last. If that is cut short, whoever opens the folder next finishes it.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from xnorflow.errors import InputError
from xnorflow.report.stored import REPORT
from xnorflow.system.files import json_text, write_file
from xnorflow.system.lock import locked

FORMAT = 1
OWN = ".xnorflow"
DRAFT = f"{OWN}/unfinished"
FAILED = f"{OWN}/failed"  # what a failed check left to look into
RECORD = f"{OWN}/files.json"  # the files that the build wrote: the only ones that a later build removes or replaces
READY = f"{OWN}/ready.json"  # the draft's record, once it is whole
WORK = "bitstream"  # the toolchains' own folder, kept so that an unchanged design is not built twice
BITSTREAM = frozenset({"deploy/xnorflow.bit", "deploy/xnorflow.hwh"})  # ours, though a script may make them later
PACKAGE = "ip"  # a name that people also give to folders of their own, and did before any build had one
# Files that are there to be edited. The record has their checksums, and one that differs has become the user's.
EXAMPLES = frozenset({f"{PACKAGE}/bench/bench.py"})


class Draft:
    """The next build of `folder`. Nothing is created until a file is written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / DRAFT
        self.keep = False  # whether a failure leaves the draft, for its logs and to be resumed
        self.begun = self.published = False
        self._created: list[Path] = []
        self._held = contextlib.ExitStack()
        self._check_folder()

    def __enter__(self) -> Draft:
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            if not self.begun or self.published:
                return
            if (self.folder / READY).exists():
                _finish(self.folder)
                return
            if self.keep:
                return
            shutil.rmtree(self.path, ignore_errors=True)
        _remove_if_empty(self._created)  # only now, as the lock was a file in them

    def write(self, files: Mapping[str, str | bytes]) -> None:
        if not self.begun:
            self._begin()
            if self.path.exists():
                shutil.rmtree(self.path)
            self.path.mkdir(parents=True)
        self._check_room(list(files))
        for name, content in files.items():
            write_file(self.path / name, content)

    def users_in_package(self, names: Iterable[str]) -> Path | None:
        """What shows that the folder for the IP block is the user's own, or keeps these files from it."""
        package = self.folder / PACKAGE
        if obstacle := self._obstacle(name for name in names if name.startswith(f"{PACKAGE}/")):
            return obstacle
        if not package.exists() or any(name.startswith(f"{PACKAGE}/") for name in _recorded(self.folder / RECORD)):
            return None
        # A bench stays behind when a build stops before `generate`.
        return package if any(path.name != "bench" for path in package.iterdir()) else None

    def resume(self) -> None:
        """Take over a draft that `awaits_bitstream`."""
        self.keep = True
        self._begin()

    def copy_work(self, source: Path | None = None) -> None:
        """That of the folder's earlier build, or of another."""
        work = (source or self.folder) / WORK
        if work.is_dir():
            shutil.copytree(work, self.path / WORK, symlinks=True)
        (self.path / WORK).mkdir(exist_ok=True)

    def set_aside(self) -> Path:
        """Keeps a draft that failed a check, in a place from which it can be run but never published."""
        failed = self.folder / FAILED
        shutil.rmtree(failed, ignore_errors=True)
        return self.path.rename(failed)

    def publish(self) -> None:
        if not self.begun or self.published:
            return
        found = (path.relative_to(self.path) for path in self.path.rglob("*") if path.is_file())
        names = sorted(path.as_posix() for path in found if path.parts[0] != WORK)
        self._check_room(names)
        for name in names:  # a full disk must show before the old build is touched
            self._create((self.folder / name).parent)
        examples = {name: _checksum(self.path / name) for name in names if name in EXAMPLES}
        record = {"format": FORMAT, "files": [name for name in names if name not in examples], "examples": examples}
        write_file(self.folder / READY, json_text(record))
        _finish(self.folder)
        self.published = True

    def _begin(self) -> None:
        self._check_folder()
        self._create(self.folder)
        self._held.enter_context(held(self.folder))
        self.begun = True

    def _create(self, folder: Path) -> None:
        self._created[:0] = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)

    def _check_folder(self) -> None:
        existing = next(path for path in (self.folder, *self.folder.absolute().parents) if os.path.lexists(path))
        if not existing.is_dir():
            raise InputError(f"cannot build in {self.folder}: {existing} is not a folder")
        if not os.access(existing, os.W_OK | os.X_OK):
            raise InputError(f"cannot build in {self.folder}: there is no permission to write in {existing}")
        if existing != self.folder or (self.folder / OWN).is_dir():
            return
        if any(self.folder.iterdir()):
            raise InputError(
                f"{self.folder} is not empty and is not an xnorflow build, so nothing is written there; "
                "give --out a new or an empty folder"
            )

    def _check_room(self, names: list[str]) -> None:
        if obstacle := self._obstacle(names):
            raise InputError(
                f"{obstacle} was not written by xnorflow and stands in the way of this build; "
                "move it, or give --out another folder"
            )

    def _obstacle(self, names: Iterable[str]) -> Path | None:
        ours = _recorded(self.folder / RECORD) | BITSTREAM | EXAMPLES
        for name in names:
            path = self.folder / name
            obstacles = [step for step in _between(self.folder, name) if _is_no_folder(step)]
            if path.is_dir() or (os.path.lexists(path) and name not in ours):
                obstacles.append(path)
            if obstacles:
                return obstacles[0]
        return None


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Locks a build folder, and first finishes a replacement that was cut short there."""
    (folder / OWN).mkdir(exist_ok=True)
    try:
        with locked(folder / OWN, wait=False):
            if (folder / READY).exists():
                _finish(folder)
            yield
    finally:
        _remove_if_empty([folder / OWN])


def awaits_bitstream(folder: Path) -> bool:
    """Whether a build was left unfinished there, with every stage before `bitstream` done."""
    return (folder / DRAFT / WORK).is_dir() and (folder / DRAFT / REPORT).is_file()


def settle(folder: Path) -> None:
    """Finish a replacement that was cut short."""
    if (folder / READY).exists():
        with held(folder):
            pass


def _finish(folder: Path) -> None:
    """Every step may be repeated, so this can start again from wherever it stopped."""
    draft = folder / DRAFT
    new = _recorded(folder / READY)
    unedited = _unedited_examples(folder)
    new |= {name for name in _examples(folder / READY) if name in unedited or not os.path.lexists(folder / name)}
    stale = (_recorded(folder / RECORD) | BITSTREAM | unedited) - new
    if (draft / REPORT).exists() or REPORT in stale:
        (folder / REPORT).unlink(missing_ok=True)
    for name in stale:
        if (folder / name).is_file() and not any(path.is_symlink() for path in _between(folder, name)):
            (folder / name).unlink()
    if (draft / WORK).is_dir():
        if (folder / WORK).is_symlink():
            (folder / WORK).unlink()
        shutil.rmtree(folder / WORK, ignore_errors=True)
        (draft / WORK).rename(folder / WORK)
    for name in sorted(new, key=lambda name: name == REPORT):  # the report last: it marks the build as whole
        if (draft / name).exists():
            (draft / name).replace(folder / name)
    emptied = {path for name in stale for path in _between(folder, name)}
    _remove_if_empty(sorted(emptied, reverse=True))
    (folder / READY).replace(folder / RECORD)
    shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(folder / FAILED, ignore_errors=True)


def _examples(record: Path) -> dict[str, str]:
    """Their checksums by name, from a record that `_recorded` has accepted. The first release wrote none."""
    examples = json.loads(record.read_bytes()).get("examples") if record.exists() else None
    return {name: examples[name] for name in EXAMPLES & set(examples)} if isinstance(examples, dict) else {}


def _unedited_examples(folder: Path) -> set[str]:
    return {name for name, checksum in _examples(folder / RECORD).items() if _checksum(folder / name) == checksum}


def _checksum(path: Path) -> str | None:
    is_plain_file = path.is_file() and not path.is_symlink()
    return hashlib.sha256(path.read_bytes()).hexdigest() if is_plain_file else None


def _is_no_folder(path: Path) -> bool:
    """Whether something else has a folder's name. A link counts: files behind it are not the build's."""
    return path.is_symlink() or (path.exists() and not path.is_dir())


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _between(folder: Path, name: str) -> list[Path]:
    """The folders on the way to a file, innermost first."""
    return [folder / parent for parent in PurePosixPath(name).parents[:-1]]


def _recorded(path: Path) -> frozenset[str]:
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(f"{path} was written by a later xnorflow; upgrade this one")
        names = [PurePosixPath(name) for name in record["files"]]
        if any(name.is_absolute() or ".." in name.parts for name in names):
            raise ValueError
    except FileNotFoundError:
        return frozenset()
    except (ValueError, TypeError, LookupError):
        raise InputError(
            f"{path} is damaged, so the build's files cannot be told from yours; use a new folder"
        ) from None
    return frozenset(map(str, names))
