"""fairseq's shards: SPLIT_RANK_COUNT.npy, beside a .len file with the number of frames of each bag."""

import os
import re
from collections import Counter

from xbow.core import log
from xbow.core.errors import XbowError
from xbow.formats.paths import ending, without_ending

_RANKED = re.compile(r"(?P<split>.*)_(?P<rank>\d+)_(?P<count>\d+)\.npy(?:\.gz)?", re.DOTALL)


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
    ranked = [match for path in files if (match := _RANKED.fullmatch(path))]
    lacking = [match.string for match in ranked if not lengths_file(match.string)]
    if len(ranked) < len(files) or len(lacking) == len(files):
        return files
    if lacking:
        raise XbowError(f"{lacking[0]} has no .len file, as the other shards have, and would be one bag. Add it.")
    for (split, count), n_found in Counter((match["split"], int(match["count"])) for match in ranked).items():
        if 1 < n_found < count:
            log.warning(f"reading only {n_found:,} of the {count:,} shards of {split}")
    return [match.string for match in sorted(ranked, key=lambda match: (match["split"], int(match["rank"])))]
