"""From the files, folders and patterns that the user gives to the input files."""

import errno
import glob
import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from xbow.core import log
from xbow.core.errors import XbowError, counted
from xbow.core.option import PathText
from xbow.formats.paths import STANDARD, ending
from xbow.formats.shards import in_order_of_rank, without_lengths

SEARCHED_LAST = (".km", ".rttm", ".txt")  # beside other tables, these are mostly results and notes


class Item(PathText):
    """The path of a file that gets a bag for its place in a list. It may be there twice, as in a bootstrap sample."""


def find_files(
    given: Sequence[str], endings: Collection[str], skip: Collection[str] = (), otherwise: Collection[str] = ()
) -> list[str]:
    """Keep the given order, and sort what a folder or a pattern finds. `skip` is left out of what they find.

    `otherwise` are the endings to take from a folder that has none of the first.
    """
    skipped, files = {os.path.realpath(path) for path in skip}, []
    for path in given:
        if Path(path).is_dir():
            found = _in_folder(path, endings, otherwise)
        elif path == STANDARD or Path(path).exists():
            files.append(path)
            continue
        elif not (found := [match for match in glob.glob(path, recursive=True) if not Path(match).is_dir()]):
            raise FileNotFoundError(errno.ENOENT, "no such file, folder or match of a pattern", path)
        found = [match for match in found if not skipped or os.path.realpath(match) not in skipped]
        if not found:
            raise XbowError(f"{path} holds no input file that ends in {', '.join(endings)}. Name the files instead.")
        files += sorted(found, key=lambda match: match.split(os.sep))
    counts = Counter(os.path.abspath(path) for path in files if not isinstance(path, Item))
    if twice := [path for path, n in counts.items() if n > 1]:
        raise XbowError(f"{twice[0]} is given twice, which would count its frames twice. Give it once.")
    return in_order_of_rank(without_lengths(files))


def _in_folder(folder: str, endings: Collection[str], otherwise: Collection[str]) -> list[str]:
    """Look in subfolders too, but not at hidden files."""
    files = without_lengths(glob.glob(os.path.join(glob.escape(folder), "**", "*.*"), recursive=True))
    last: list[Collection[str]] = [[own] for own in SEARCHED_LAST] if ".csv" in endings else [otherwise]
    for wanted in (set(endings) - set(SEARCHED_LAST), *last):
        if found := [path for path in files if ending(path) in wanted and not Path(path).is_dir()]:
            if others := [path for path in sorted(set(files) - set(found)) if not Path(path).is_dir()]:
                log.info(
                    f"{folder}: passing over {counted(len(others), 'file')} with other endings, such as {others[0]}"
                )
            return found
    return []
