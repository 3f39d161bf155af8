"""Matching the names of two sources, such as an input and its labels, or two streams."""

import numpy as np
import polars as pl

from xbow.core.arrays import Ints, Mask

# .wav, .csv.gz and the .0 that pandas gives to whole numbers, but not the .2 of take.2
_ENDINGS = r"(?:\.[A-Za-z][A-Za-z0-9]{1,6})+$|^(\d+)\.0+$"
MOST_FOLDERS = 3
NAMELESS = ["unknown", "noname"]  # what openSMILE calls a recording unless it is told a name


def bare_names(names: pl.Series, n_folders: int = 0) -> pl.Series:
    """Return the names without their endings, and with at most that many of their folders.

    >>> bare_names(pl.Series(["wav/take.2.wav", "C:\\\\a\\\\b.csv.gz"])).to_list()
    ['take.2', 'b']
    """
    return _plain(names).str.extract(rf"((?:[^/]*/){{0,{n_folders}}}[^/]*)$")


def match_names(wanted: pl.Series, offered: pl.Series, paths: pl.Series | None = None) -> Ints:
    """Return the place of each wanted name among the offered ones, or -1. Both are lists of distinct names.

    Names that match in no other way are matched without their ending and ever more of their folders, as long as the
    shorter name still stands for one name on either side, and their folders do not contradict each other. `paths`
    are the offered names with the folders that their files lie in, which can tell namesakes apart.

    >>> match_names(pl.Series(["a.wav", "x/b.wav", "y/b.wav", "c"]), pl.Series(["c", "b", "in/a"])).tolist()
    [2, -1, -1, 0]
    """
    places = _places(wanted, offered)
    long = offered if paths is None else paths
    for n_folders in range(MOST_FOLDERS, -1, -1):
        is_free = np.ones(len(offered) + 1, bool)
        is_free[places] = False
        if (places >= 0).all() or not is_free[:-1].any():
            break
        found = _places(*(_if_unique(bare_names(names, n_folders)) for names in (wanted, long)))
        new = np.flatnonzero((places < 0) & is_free[found] & (found >= 0))
        new = new[_agree(wanted.gather(new), offered.gather(found[new]))]
        places[new] = found[new]
    return places


def _agree(first: pl.Series, second: pl.Series) -> Mask:
    """Tell for each pair of names whether one is the end of the other."""
    paths = [_plain(names).str.replace(r"^(?:\.{0,2}/)*", "/") for names in (first, second)]
    return (
        pl.select(pl.lit(paths[0]).str.ends_with(pl.lit(paths[1])) | pl.lit(paths[1]).str.ends_with(pl.lit(paths[0])))
        .to_series()
        .to_numpy()
    )


def _plain(names: pl.Series) -> pl.Series:
    return names.str.replace_all("\\", "/", literal=True).str.replace(_ENDINGS, "$1")


def _if_unique(names: pl.Series) -> pl.Series:
    return names.set(names.is_duplicated(), None)


def _places(wanted: pl.Series, offered: pl.Series) -> Ints:
    if wanted.equals(offered) and not wanted.has_nulls():
        return np.arange(len(wanted))
    table = offered.to_frame("name").with_row_index("place")
    joined = wanted.to_frame("name").join(table, on="name", how="left", maintain_order="left")
    return joined["place"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)
