"""Text into terms, and terms into sparse counts."""

import unicodedata

import numpy as np
import polars as pl

from xbow.core.arrays import Ints, Sparse
from xbow.core.frames import Frames, Terms, TokenisedFrames
from xbow.core.model import Dictionary, Tokeniser
from xbow.kernels.groups import spread


def split_tokens(cells: pl.Series, stop_chars: str) -> Terms:
    """Remove the stop characters, put in capitals and split at white space.

    >>> split_tokens(pl.Series(["Yes,  and no."]), ".,").terms.to_list()
    ['YES', 'AND', 'NO']
    """
    if stop_chars:
        codes = "".join(f"\\x{{{ord(char):x}}}" for char in unicodedata.normalize("NFC", stop_chars))
        cells = cells.str.replace_all(f"[{codes}]", "")
    lists = cells.str.to_uppercase().str.replace_all(r"[\s&&[^ ]]", " ").str.split(" ")
    tokens, frames = lists.explode(), np.repeat(np.arange(len(cells), dtype=np.int32), lists.list.len().to_numpy())
    real = tokens != ""
    return Terms(tokens.filter(real), frames[real.to_numpy()])


def split_terms(cells: pl.Series, tokeniser: Tokeniser) -> list[Terms]:
    """Return the tokens of each cell and their runs, or its runs of characters."""
    tokens = split_tokens(cells, tokeniser.stop_chars)
    if length := tokeniser.n_char_gram:
        table = pl.DataFrame({"frame": tokens.frames, "token": tokens.terms})
        joined = table.group_by("frame", maintain_order=True).agg(pl.col("token").str.join())
        counts = joined["token"].str.len_chars().to_numpy().astype(np.int64)
        starts = spread(np.cumsum(counts) - counts, np.cumsum(counts) - np.minimum(counts, length - 1))
        characters = joined["token"].str.split("").explode()
        return [_runs(Terms(characters, np.repeat(joined["frame"].to_numpy(), counts)), starts, length, "")]
    found = [tokens]
    for length in range(2, tokeniser.n_gram + 1):
        is_within_cell = tokens.frames[: 1 - length] == tokens.frames[length - 1 :]
        found.append(_runs(tokens, np.flatnonzero(is_within_cell), length, " "))
    return found


def _runs(units: Terms, starts: Ints, length: int, separator: str) -> Terms:
    parts = pl.DataFrame({str(step): units.terms.gather(starts + step) for step in range(length)})
    return Terms(parts.select(pl.concat_str(pl.all(), separator=separator)).to_series(), units.frames[starts])


def terms_of(block: Frames, tokeniser: Tokeniser) -> Terms:
    """Return the terms of all of a block's text cells, which a tokenised block has already."""
    if isinstance(block, TokenisedFrames):
        return block.terms
    found = [terms for cells in block.texts for terms in split_terms(cells, tokeniser)]
    return Terms(pl.concat([part.terms for part in found]), np.concatenate([part.frames for part in found]))


def tokenise(tokeniser: Tokeniser, block: Frames) -> TokenisedFrames:
    return TokenisedFrames.of(block, terms_of(block, tokeniser))


def count_terms(terms: Terms, dictionary: Dictionary, rows: Ints, n_rows: int) -> Sparse:
    """Count the known terms into a CSR array. rows gives each frame's row; n_rows and above stand for none."""
    from scipy.sparse import csr_array

    n_terms = len(dictionary.terms)
    columns = terms.terms.cast(dictionary.lookup, strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    known = np.flatnonzero(columns >= 0)
    # One sort of (row, column) pairs counts the terms and puts them in CSR order.
    pairs, counts = np.unique_counts(rows[terms.frames[known]] << 32 | columns[known])
    offsets = pairs.searchsorted(np.arange(n_rows + 1) << 32).astype(np.int32)
    parts = counts[: offsets[-1]].astype(np.float32), pairs[: offsets[-1]].astype(np.int32), offsets
    return csr_array(parts, (n_rows, n_terms))
