"""Reading the parts of a codebook file that span several lines."""

import unicodedata
from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.encodings import ENCODINGS
from xbow.core.limits import MAX_COLUMNS, MAX_GRAM, MAX_WORDS
from xbow.core.model import Codebook, Dictionary, Mixture, Scaling, ScalingKind, Tokeniser, Tree
from xbow.core.recipe import check_combinations
from xbow.formats.lines import Lines


def read_scaling(lines: Lines, kind: ScalingKind, side: str) -> Scaling:
    placeholders = kind == "normalize" and side == "input_scaling"
    shifts = lines.matrix(1, None, "shifts", infinite=placeholders)[0]
    divisors = lines.matrix(1, len(shifts), "divisors", infinite=placeholders)[0]
    return Scaling(kind, shifts, np.where(divisors == 0, 1, divisors))


def read_dictionary(lines: Lines, *, is_own: bool) -> Dictionary:
    stop_chars = lines.take(1, "stop characters")[0]
    n_gram, n_char_gram = (lines.whole(lines.take(1, what)[0], what, 0, MAX_GRAM) for what in ("nGram", "nCharGram"))
    terms = lines.take(lines.whole(lines.take(1, "terms")[0], "the number of terms"), "terms")
    if len(known := set(terms)) < len(terms):
        line = lines.n_read - len(terms) + 1 + pl.Series(terms).is_first_distinct().arg_min()  # type: ignore[operator]
        raise lines.error("this term stands in the dictionary twice", line)
    if 2 * sum(term != term.strip() for term in terms) > len(terms):
        raise lines.error("the terms start or end with spaces, so no text would have them")
    if not is_own:  # openXBOW keeps text as typed, and xbow compares it in NFC
        for place, term in enumerate(terms):
            if (normal := unicodedata.normalize("NFC", term)) not in known:
                terms[place] = normal
                known.add(normal)
    return Dictionary(Tokeniser(stop_chars, n_gram, n_char_gram), pl.Series(terms, dtype=pl.String))


def read_numeric(lines: Lines, kind: str, encode: str) -> Codebook:
    encoding = ENCODINGS.get(encode)
    if not encoding or (encoding.needs_mixture and kind != "GMM") or (kind == "NGram" and not encoding.is_count):
        raise lines.unexpected("an encoding that suits this part")
    header = lines.fields("words")
    if len(header) not in ((3,) if kind == "GMM" else (2, 3, 4, 5)):
        raise lines.unexpected("words;features;mode" if kind == "GMM" else "words;features;a;gaussian;off")
    n_words = lines.whole(header[0], "the number of words", 1, MAX_WORDS)
    n_features = lines.whole(header[1], "the number of features", 1, MAX_COLUMNS)
    if kind == "GMM":
        gmm = lines.whole(header[2], "the mode", 1, 2)
        means, priors = lines.matrix(n_words, n_features, "means"), _not_below(lines, n_words, 1, "priors", 0)
        variances = _not_below(lines, n_words, n_features, "variances", 0)
        mixture = Mixture(priors[:, 0], np.maximum(variances, np.finfo(np.float32).tiny))
        return Codebook(means, gmm=gmm, encode=encode, mixture=mixture)
    assignments = lines.whole(header[2], "-a", 1) if len(header) > 2 else None
    gaussian, off = (float(np.float32(lines.number(text, "a distance", 0))) for text in [*header[3:], "0", "0"][:2])
    codebook = Codebook(lines.matrix(n_words, n_features, "words"), assignments, gaussian, off, encode=encode)
    if kind == "NGram":
        return replace(codebook, runs=_runs(lines, codebook))
    return replace(codebook, tree=_tree(lines, n_words, n_features)) if kind == "Tree" else codebook


def _not_below(lines: Lines, n_rows: int, n_columns: int, what: str, low: float) -> Floats:
    values = lines.matrix(n_rows, n_columns, what)
    if len(wrong := np.flatnonzero((values < low).any(axis=1))):
        raise lines.error(f"{what} cannot be below {low}", lines.n_read - n_rows + 1 + wrong[0])
    return values


def _indexes(lines: Lines, n_rows: int, n_columns: int, what: str, stop: int | Ints) -> Ints:
    values = _not_below(lines, n_rows, n_columns, what, 0)
    if len(wrong := np.flatnonzero(((values >= stop) | (values % 1 > 0)).any(axis=1))):
        raise lines.error(f"an index of {what} is out of range", lines.n_read - n_rows + 1 + wrong[0])
    return values.astype(np.intp)


def _runs(lines: Lines, codebook: Codebook) -> dict[int, Ints]:
    used, runs = [flag.strip() for flag in lines.fields("runs")], {}
    if len(used) != 3 or not {"1"} <= set(used) <= {"0", "1"}:
        raise lines.unexpected("which runs are in use, as in 0;1;0")
    for length in (length for length, flag in enumerate(used, 1) if flag == "1"):
        check_combinations(codebook.n_nearest, length)
        n_runs = lines.whole(lines.fields("runs")[-1], "the number of runs", 1)
        runs[length] = _indexes(lines, n_runs, length, "runs", len(codebook.words))
    return runs


def _tree(lines: Lines, n_words: int, n_features: int) -> Tree:
    n_inner = lines.whole(lines.fields("nodes")[-1], "the number of inner nodes", 1, MAX_WORDS)
    centres = lines.matrix(n_inner, n_features, "nodes")
    # A parent stands before its children, so there is no cycle.
    stops = np.minimum(np.arange(1, n_inner + n_words), n_inner)[:, None]
    parents = _indexes(lines, n_inner + n_words - 1, 1, "parents", stops)[:, 0]
    n_children = np.bincount(parents, minlength=n_inner)
    if not 1 <= n_children.min() <= n_children.max() <= 1024:
        raise lines.error("each inner node needs 1 to 1,024 children")
    return Tree(centres, np.concatenate([[-1], parents]))
