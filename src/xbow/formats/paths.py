"""From what the user gives -i to the input files and their names."""

import errno
import glob
import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from xbow.core.errors import XbowError
from xbow.formats.staging import STANDARD

log = logging.getLogger(__name__)

TABLE_ENDINGS = (".csv", ".tsv", ".arff", ".parquet", ".npy")


def ending(path: str) -> str:
    """Return the ending in small letters, less .gz.

    >>> ending("a/b.CSV.gz")
    '.csv'
    """
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def without_ending(path: str) -> str:
    return os.path.splitext(path[:-3] if path.lower().endswith(".gz") else path)[0]


def find_files(given: Sequence[str], endings: Collection[str] = TABLE_ENDINGS, skip: Collection[str] = ()) -> list[str]:
    """Keep the given order, and sort what a folder or a pattern finds. `skip` is left out of what they find."""
    skipped, files = {os.path.realpath(path) for path in skip}, []
    for path in given:
        if Path(path).is_dir():
            found = _in_folder(path, endings)
        elif path == STANDARD or Path(path).exists():
            files.append(path)
            continue
        elif not (found := [match for match in glob.glob(path, recursive=True) if not Path(match).is_dir()]):
            raise FileNotFoundError(errno.ENOENT, "no such file, folder or match of a pattern", path)
        found = [match for match in found if not skipped or os.path.realpath(match) not in skipped]
        if not found:
            raise XbowError(f"{path} holds no input file that ends in {', '.join(endings)}. Name the files instead.")
        files += sorted(found, key=lambda match: match.split(os.sep))
    if twice := [path for path, n in Counter(map(os.path.abspath, files)).items() if n > 1]:
        raise XbowError(f"{twice[0]} is given twice, which would count its frames twice. Give it once.")
    return files


def _in_folder(folder: str, endings: Collection[str]) -> list[str]:
    """Look in subfolders too, but not at hidden files. Files in .txt are mostly notes, so they come last."""
    files = glob.glob(os.path.join(glob.escape(folder), "**", "*.*"), recursive=True)
    for wanted in (endings, [".txt"] if ".csv" in endings else []):
        if found := [path for path in files if ending(path) in wanted and not Path(path).is_dir()]:
            if others := [path for path in sorted(set(files) - set(found)) if not Path(path).is_dir()]:
                log.info(f"{folder}: passing over {len(others):,} files with other endings, such as {others[0]}")
            return found
    return []


def file_names(paths: Sequence[str]) -> list[str]:
    """Name each file by its stem. Files that would share a name get their paths from the common folder.

    >>> file_names(["in/a/x.csv", "in/b/x.csv", "in/b/y.csv.gz"])
    ['a/x', 'b/x', 'y']
    """
    whole = [os.path.abspath("stdin" if path == STANDARD else path) for path in paths]
    names = [without_ending(os.path.basename(path)) for path in whole]
    for shorten in (without_ending, str):
        counts = Counter(names)
        if len(counts) < len(names):
            common = os.path.commonpath(whole)
            longer = (shorten(os.path.relpath(path, common)).replace(os.sep, "/") for path in whole)
            names = [long if counts[name] > 1 else name for name, long in zip(names, longer, strict=True)]
    return [unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode()) for name in names]
