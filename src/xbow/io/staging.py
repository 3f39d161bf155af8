"""Writing files whole or not at all."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from xbow.core.errors import XbowError, flag
from xbow.io.paths import STANDARD, STEM

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


def check_outputs(outputs: Iterable[str], inputs: Iterable[str] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that would overwrite another file of the run."""
    taken = {_identity(path): f"also the input {path}" for path in inputs if path != STANDARD}
    for path in outputs:
        if STEM in path:
            raise XbowError(
                f"{path}: {STEM} works only in the main job's {flag('-o')}, and this output is one for all inputs. "
                "Give it a plain name, or run once for each input."
            )
        if os.path.isdir(path):
            raise XbowError(f"{path} is a folder. Give the name of a file.")
        if is_stream(path):
            continue
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise XbowError(f"{path}: there is no folder {os.path.dirname(path) or folder}. Make it first.")
        if not os.access(folder, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
            raise XbowError(f"{path}: no permission to write it, or in its folder. Choose another place.")
        if clash := taken.get(identity := _identity(path)):
            raise XbowError(f"The output {path} is {clash}. Give it a path of its own.")
        taken[identity] = f"also the output {path}"


def check_room(path: str, n_bytes: int, what: str) -> None:
    """Refuse to fill the disk with a file that cannot fit."""
    if not is_stream(path) and n_bytes > (free := shutil.disk_usage(os.path.dirname(os.path.realpath(path))).free):
        raise XbowError(
            f"{path}: {what} would take at least {n_bytes / 1e9:,.1f} GB, and its disk has {free / 1e9:,.1f} GB free. "
            "Use fewer words or terms, a longer hop, or LibSVM, which leaves out zeros."
        )


class Staging:
    """Writes each file beside its target, and moves them all into place when the `with` block succeeds."""

    def __init__(self) -> None:
        self.moves: list[tuple[str, str]] = []
        self.locks = ExitStack()
        self.new_folders: list[str] = []

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self._commit()
        finally:
            self.locks.close()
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

    def lock(self, paths: Iterable[str]) -> None:
        """Wait until no other run adds rows to these files, and keep others waiting until they are in place."""
        # In one order for all runs, so that no two wait for each other.
        for target in sorted(os.path.realpath(path) for path in paths if not is_stream(path)):
            folder, name = os.path.split(target)
            self.locks.enter_context(_locked(os.path.join(folder, f".{name}.lock")))

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """Open the file that will become `path`."""
        try:
            if path == STANDARD:
                if sys.stdout is None:
                    raise XbowError("Standard output is closed. Give the name of a file instead of -.")
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            elif is_stream(path):  # a device or a pipe must not be replaced by a file
                with open(path, "wb") as file:
                    yield file
            else:
                target = os.path.realpath(path)
                temporary = os.path.join(os.path.dirname(target), f".xbow-{os.urandom(8).hex()}.tmp")
                self.moves.append((temporary, target))
                with open(temporary, "xb") as file:
                    with suppress(FileNotFoundError):
                        shutil.copymode(target, temporary)
                    yield file
        except OSError as error:
            is_about_an_input = error.filename and not str(error.filename).endswith(".tmp")
            raise OSError(
                error.errno, error.strerror or str(error), error.filename if is_about_an_input else path
            ) from error

    def _commit(self) -> None:
        try:
            self._move_all()
        except KeyboardInterrupt:  # some files are new already, so finish the set
            self._move_all()

    def _move_all(self) -> None:
        for temporary, target in self.moves:
            if os.path.exists(temporary):
                _move(temporary, target)


@contextmanager
def single_output(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Check, open and commit a file that is the only one written."""
    check_outputs([os.fspath(path)])
    with Staging() as staging, staging.open(os.fspath(path)) as file:
        yield file


@contextmanager
def _locked(path: str) -> Iterator[None]:
    """Hold the lock on a file that exists only while it is held."""
    from filelock import SoftFileLock, lock_descriptor

    while True:
        with open(path, "ab") as file, ExitStack() as held:
            try:
                lock_descriptor(file.fileno())
            except OSError as error:
                if error.errno not in _NO_FLOCK:
                    raise
                # Clusters' file systems may lack flock. This lock works on any, but can outlive a run that is killed.
                held.enter_context(SoftFileLock(f"{path}.held"))
            if _identity(path) != _identity(file.fileno()):
                continue  # the last holder has removed this one
            try:
                yield
            finally:
                with suppress(PermissionError):  # Windows keeps an open file
                    os.remove(path)
            return


def _move(temporary: str, target: str) -> None:
    try:
        os.replace(temporary, target)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EXDEV):
            raise
        shutil.copyfile(temporary, target)  # a file that is mounted into a container can be filled, but not replaced


def is_stream(path: str) -> bool:
    return path == STANDARD or (os.path.exists(path) and not os.path.isfile(path))


def _identity(path: str | int) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return os.path.normcase(os.path.realpath(str(path)))
    return status.st_dev, status.st_ino
