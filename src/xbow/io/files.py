"""From the files, folders and patterns that the user gives to the input files."""

import errno
import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from xbow.core import log
from xbow.core.errors import XbowError, counted
from xbow.core.options import PathText
from xbow.io.paths import STANDARD, ending, without_ending

SEARCHED_LAST = (".km", ".rttm", ".txt")  # beside other tables, these are mostly results and notes


class Item(PathText):
    """The path of a file that gets a bag for its place in a list. It may be there twice, as in a bootstrap sample."""


def find_files(
    given: Sequence[str], endings: Collection[str], skip: Collection[str] = (), otherwise: Collection[str] = ()
) -> list[str]:
    """Keep the given order, and sort what a folder or a pattern finds. `skip` is left out of what they find.

    `otherwise` are the endings to take from a folder that has none of the first.
    """
    skipped = {os.path.realpath(path) for path in skip}
    files = []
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


def files_of(path: str) -> list[str]:
    """Return whatever a file, a folder or a pattern stands for."""
    pattern = os.path.join(glob.escape(path), "**", "*.*") if os.path.isdir(path) else path
    return [path] if os.path.isfile(path) else sorted(glob.glob(pattern, recursive=True)) or [path]


def _in_folder(folder: str, endings: Collection[str], otherwise: Collection[str]) -> list[str]:
    """Look in subfolders too, but not at hidden files."""
    files = without_lengths(files_of(folder))
    last: list[Collection[str]] = [[own] for own in SEARCHED_LAST] if ".csv" in endings else [otherwise]
    for wanted in (set(endings) - set(SEARCHED_LAST), *last):
        if found := [path for path in files if ending(path) in wanted and not Path(path).is_dir()]:
            if others := [path for path in sorted(set(files) - set(found)) if not Path(path).is_dir()]:
                log.info(
                    f"{folder}: passing over {counted(len(others), 'file')} with other endings, such as {others[0]}"
                )
            return found
    return []


_RANKED = re.compile(r"(?P<split>.*)_(?P<rank>\d+)_(?P<count>\d+)", re.DOTALL)


class _Ranked(NamedTuple):
    split: str  # with its folder
    rank: int
    n_shards: int
    path: str

    @classmethod
    def of(cls, path: str, wanted_ending: str) -> "_Ranked | None":
        match = ending(path) == wanted_ending and _RANKED.fullmatch(without_ending(path))
        return cls(match["split"], int(match["rank"]), int(match["count"]), path) if match else None

    @property
    def whole(self) -> tuple[str, int]:
        """What the shards of one set have in common."""
        return self.split, self.n_shards


def lengths_file(path: str) -> str | None:
    """Return the file that makes this one a shard, if there is one."""
    beside = (without_ending(path) + end for end in (".len", ".len.gz"))
    return next(filter(os.path.isfile, beside), None)


def without_lengths(files: list[str]) -> list[str]:
    """Leave out the .len files that are read with the shards among them."""
    arrays = {without_ending(path) for path in files if ending(path) == ".npy"}
    return [path for path in files if ending(path) != ".len" or without_ending(path) not in arrays]


def in_order_of_rank(files: list[str]) -> list[str]:
    """Sort files that are all ranked shards, since a shell puts rank 10 before rank 2. Others keep their order."""
    ranked = [shard for path in files if (shard := _Ranked.of(path, ".npy"))]
    shards = _with_lengths(ranked)
    for (split, count), n_found in Counter(shard.whole for shard in set(shards)).items():
        if n_found < count:
            log.warning(f"reading only {n_found:,} of the {count:,} shards of {split}")
    # Recordings may be numbered alike, but seldom so that each first number is below the second.
    if ranked and not shards and len(ranked) == len(files) and all(own.rank < own.n_shards for own in ranked):
        log.warning(f"{files[0]} is named like a shard but has no .len file, so it is one bag. If it is one, add that")
    return [shard.path for shard in sorted(shards)] if len(shards) == len(files) else files


def _with_lengths(ranked: list[_Ranked]) -> list[_Ranked]:
    """Return those that have a .len file. Refuse one without, if another that is given or of its set has one."""
    shards = [shard for shard in ranked if lengths_file(shard.path)]
    folders = {os.path.dirname(shard.path) for shard in ranked}
    beside = (path for folder in folders for path in glob.glob(os.path.join(glob.escape(folder), "*.len*")))
    sets = {lengths.whole for path in beside if (lengths := _Ranked.of(path, ".len"))}
    for lacking in sorted(set(ranked) - set(shards)):
        if shards or lacking.whole in sets:
            raise XbowError(f"{lacking.path} has no .len file, as the other shards have, and would be one bag. Add it.")
    return shards
