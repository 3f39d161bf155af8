"""Paths: their endings, the names that they give to bags, and whether their files change."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

from xbow.core.cells import printable
from xbow.core.errors import XbowError
from xbow.core.options import as_list

STANDARD = "-"  # stands for standard input or output
STEM = "{stem}"  # stands for each input in the main job's -o


def ending(path: str) -> str:
    """Return the ending in small letters, less .gz.

    >>> ending("a/b.CSV.gz")
    '.csv'
    """
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def is_paths(given: object) -> bool:
    """Tell a path, or a list of them, from data."""
    items = given if isinstance(given, list | tuple) else [given]
    return bool(items) and all(isinstance(item, str | os.PathLike) for item in items)


def as_paths(given: object) -> list[str]:
    if not is_paths(given):
        raise XbowError("Expected the path of a file or a folder, a pattern, or a list of them that is not empty.")
    return [os.fspath(path) for path in as_list(given)]


def without_ending(path: str) -> str:
    return os.path.splitext(path[:-3] if path.lower().endswith(".gz") else path)[0]


def trimmed(name: str, endings: Sequence[str]) -> str:
    """Take one of these endings off the stem.

    >>> trimmed("300_P/300_AUDIO.wav", ["_AUDIO"]), trimmed("300_AUDIO", ["_AUDIO"])
    ('300_P/300.wav', '300')
    """
    pattern = rf"(?<=[^/])(?:{'|'.join(map(re.escape, endings))})(?=(?:\.\w+)?$)"
    return re.sub(pattern, "", name, count=1) if endings else name


def with_folders(name: str, path: str) -> str:
    """Return a file's name with all the folders above it."""
    above = Path(os.path.abspath(path)).parts[: -1 - name.count("/")]
    return "/".join([*above, name])


def file_stems(paths: Sequence[str]) -> list[str]:
    """Name each file by its stem. Files that would share a name get their paths from the common folder.

    >>> file_stems(["in/a/x.csv", "in/b/x.csv", "in/b/y.csv.gz"])
    ['a/x', 'b/x', 'y']
    """
    names = [without_ending(os.path.basename(os.path.abspath("stdin" if path == STANDARD else path))) for path in paths]
    for shorten in (without_ending, str):
        counts = Counter(names)
        if len(counts) < len(names):
            longer = map(shorten, from_common_folder(paths))
            names = [long if counts[name] > 1 else name for name, long in zip(names, longer, strict=True)]
    return [unicodedata.normalize("NFC", printable(name)) for name in names]


def from_common_folder(paths: Sequence[str], folders: Sequence[str] = ()) -> list[str]:
    """Return each file's path, with /, from the deepest folder that holds them all and the other folders too."""
    return without_common_start(
        [Path(os.path.abspath(path)) for path in paths], list(map(Path, map(os.path.abspath, folders)))
    )


def without_common_start(files: Sequence[PurePath], folders: Sequence[PurePath] = ()) -> list[str]:
    """Files on two Windows drives have nothing in common, and keep their drives."""
    homes = [folder.parts for folder in (*(file.parent for file in files), *folders)]
    n_common = len(os.path.commonprefix(homes))  # noqa: RUF071 - these are tuples of folders
    return [type(file)(*file.parts[n_common:]).as_posix() for file in files]


class Watch:
    """Notices a file that is replaced, cut short or added to after the watch has begun."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.states = {path: _state(path) for path in paths if os.path.isfile(path)}

    def check(self) -> None:
        for path, state in self.states.items():
            if _state(path) != state:
                raise XbowError(f"{path} changed while it was being read. Run again when it has been written in full.")


def _state(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
