"""Inputs in which each file makes a bag: their names and labels, and what becomes of one that gives no frames."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

import polars as pl

from xbow.core.errors import XbowError, import_extra
from xbow.core.option import as_list
from xbow.core.progress import track
from xbow.formats.tables.blocks import as_text
from xbow.kernels.parallel import imap, in_order

log = logging.getLogger(__name__)

FILES_A_PROCESS = 8  # fewer do not pay for its start

T = TypeVar("T")
Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def given_paths(inputs: Paths) -> list[str]:
    if not all(isinstance(path, str | os.PathLike) for path in as_list(inputs)):
        raise XbowError("The inputs must be paths of files or folders, or patterns. Write the data to a file first.")
    if not (paths := [os.fspath(path) for path in as_list(inputs)]):
        raise XbowError("The list of inputs is empty. Give a file, a folder or a pattern.")
    return paths


def name_files(paths: Sequence[str], given: Sequence[str], *, labelled: bool) -> pl.DataFrame:
    """Return each file's path from the folder that holds all that was given, and its own folder as its label.

    >>> name_files(["in/cat/1.png", "in/dog/1.png"], [], labelled=True).rows()
    [('cat/1.png', 'cat'), ('dog/1.png', 'dog')]
    """
    folders = [os.path.dirname(os.path.abspath(path)) for path in paths]
    root = os.path.commonpath([*folders, *(os.path.abspath(path) for path in given if os.path.isdir(path))])
    columns = {"name": [os.path.relpath(path, root).replace(os.sep, "/") for path in paths]}
    if labelled:
        columns["label_0"] = [os.path.basename(folder) for folder in folders]
    return pl.DataFrame(
        as_text(pl.Series(heading, [cell.encode(errors="backslashreplace").decode() for cell in cells]))
        for heading, cells in columns.items()
    )


def file_frames(
    frames_of: Callable[[str], pl.DataFrame], paths: Sequence[str], names: pl.DataFrame, *, skip: bool, n_processes: int
) -> Iterator[pl.DataFrame]:
    """Yield each file's frames with its row of `names`, in order, working ahead on threads or in processes."""

    def attempt(path: str) -> pl.DataFrame | str:
        try:
            return frames_of(path)
        except XbowError as error:
            return f"{path}: {error}"
        except OSError as error:
            return f"{path}: {error.strerror}. Make it readable"
        except MemoryError:
            return f"{path}: it does not fit in memory, or its header is damaged. Split it or save it again"

    n_skipped, n_processes = 0, min(n_processes, len(paths) // FILES_A_PROCESS)
    results = _in_processes(attempt, paths, n_processes) if n_processes > 1 else imap(attempt, paths)
    for row, frames in enumerate(track(results, "extracting", len(paths))):
        if not isinstance(frames, str):
            yield with_names(frames, names[[row] * len(frames)])
        elif skip:
            log.warning(f"leaving out {frames}.")
            n_skipped += 1
        else:
            raise XbowError(f"{frames}, or give -skipUnusable to go on without such files.")
    if n_skipped == len(paths):
        raise XbowError("No file gave any frames. The warnings say why.")
    if n_skipped:
        log.warning(f"left out {n_skipped:,} of {len(paths):,} files, which will have no bags")


def _in_processes(work: Callable[[str], T], paths: Sequence[str], n_processes: int) -> Iterator[T]:
    """Unlike Python's own pool, scikit-learn's does not run the user's script again in each process."""
    loky = import_extra("joblib.externals.loky", "image")
    with loky.ProcessPoolExecutor(n_processes, initializer=_leave_interrupts_to_parent) as pool:
        yield from in_order((pool.submit(work, path) for path in paths), 2 * n_processes)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def with_names(frames: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """Put the name before the frames' columns and the labels after them, under the headings that xbow reads."""
    labels = names.drop("name")
    labels = labels.rename({"label_0": "label"}) if labels.width == 1 else labels
    return pl.DataFrame([names["name"], *frames, *labels])
