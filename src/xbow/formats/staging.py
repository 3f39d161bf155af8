"""Writing files whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from xbow.core.errors import XbowError

STANDARD = "-"  # stands for standard input or output


def check_outputs(outputs: Iterable[str], inputs: Iterable[str] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that would overwrite another file of the run."""
    taken = {_identity(path): f"also the input {path}" for path in inputs if path != STANDARD}
    for path in outputs:
        if os.path.isdir(path):
            raise XbowError(f"{path} is a folder. Give the name of a file.")
        if _is_stream(path):
            continue
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise XbowError(f"{path}: there is no folder {os.path.dirname(path) or folder}. Make it first.")
        if not os.access(folder, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
            raise XbowError(f"{path}: no permission to write it, or in its folder. Choose another place.")
        if clash := taken.get(identity := _identity(path)):
            raise XbowError(f"The output {path} is {clash}. Give it a path of its own.")
        taken[identity] = f"also the output {path}"


class Staging:
    """Writes each file beside its target, and moves them all into place when the `with` block succeeds."""

    def __init__(self) -> None:
        self.moves: list[tuple[str, str]] = []
        self.watched: dict[str, object] = {}
        self.new_folders: list[str] = []

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self._commit()
        finally:
            for temporary, _target in self.moves:
                with suppress(FileNotFoundError):
                    os.remove(temporary)
            for folder in reversed(self.new_folders):
                with suppress(OSError):  # only an empty one goes
                    os.rmdir(folder)

    def make_folder(self, path: str) -> None:
        if not os.path.isdir(path):
            self.make_folder(os.path.dirname(os.path.abspath(path)))
            os.mkdir(path)
            self.new_folders.append(path)

    @contextmanager
    def open(self, path: str, *, appending: bool = False) -> Iterator[IO[bytes]]:
        """Open the file that will become `path`. A caller that is `appending` copies the old content itself."""
        try:
            if path == STANDARD:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            elif _is_stream(path):  # a device or a pipe must not be replaced by a file
                with open(path, "wb") as file:
                    yield file
            else:
                target = os.path.realpath(path)
                temporary = os.path.join(os.path.dirname(target), f".xbow-{os.urandom(8).hex()}.tmp")
                self.moves.append((temporary, target))
                if appending:
                    self.watched[target] = _state(target)
                with open(temporary, "xb") as file:
                    with suppress(FileNotFoundError):
                        shutil.copymode(target, temporary)
                    yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), path) from error

    def _commit(self) -> None:
        for target, state in self.watched.items():
            if _state(target) != state:
                raise XbowError(f"{target} changed while rows were being added. Run appending jobs one at a time.")
        try:
            self._move_all()
        except KeyboardInterrupt:  # some files are new already, so finish the set
            self._move_all()

    def _move_all(self) -> None:
        for temporary, target in self.moves:
            if os.path.exists(temporary):
                os.replace(temporary, target)


@contextmanager
def single_output(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Check, open and commit a file that is the only one written."""
    check_outputs([os.fspath(path)])
    with Staging() as staging, staging.open(os.fspath(path)) as file:
        yield file


def _is_stream(path: str) -> bool:
    return path == STANDARD or (os.path.exists(path) and not os.path.isfile(path))


def _identity(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def _state(path: str) -> object:
    return os.path.exists(path) and ((status := os.stat(path)).st_ino, status.st_size, status.st_mtime_ns)
