"""What bags say of the model that made them: its fingerprint, and the meaning of each column."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from xbow.core.encodings import ENCODINGS
from xbow.core.model import Chain, Codebook, StoredModel


def fingerprint(chain: Chain) -> str:
    """Return a digest of all that shapes the bags. Where the features stand in an input has no part in it."""
    return digest(step for model in chain.streams.values() for step in _steps(model))


def digest(items: Iterable[object]) -> str:
    """Return 16 hexadecimal digits for arrays and plain values."""
    total = hashlib.blake2b(digest_size=8)
    for item in items:
        total.update(item.astype(np.float32).tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    return total.hexdigest()


def _steps(model: StoredModel) -> Iterator[object]:
    yield from (bool(model.log), model.idf, str(model.norm), model.standardize_by and model.standardize_by.lower())
    yield model.energy and float(model.energy.threshold)
    for scaling in (model.input_scaling, model.output_scaling):
        if scaling:
            is_real = np.isfinite(scaling.shifts) & ((scaling.shifts != 0) | (scaling.divisors != 1))
            yield from (np.sort(scaling.shifts[is_real]), np.sort(scaling.divisors[is_real]))
    if model.dictionary:
        yield from (model.dictionary.tokeniser.stop_chars, model.dictionary.terms.str.join("\n").item())
    for codebook in model.codebooks:
        yield from (codebook.words, codebook.encode, *codebook.runs.values())
        yield np.array([codebook.gmm or codebook.n_nearest, codebook.gaussian, codebook.off])


def column_meanings(chain: Chain) -> pl.Series:
    """Name each column by its stream, if there are streams, and its term or word.

    Such names are `text/term GOOD`, `audio/word 12`, `codebook 2/words 3 5` and `word 3/mean of feature 7`.
    """
    meanings = []
    for stream, model in chain.streams.items():
        prefix = f"{stream}/" if stream else ""
        if model.dictionary:
            meanings.append(f"{prefix}term " + model.dictionary.terms)
        for number, codebook in zip(model.codebook_numbers, model.codebooks, strict=True):
            part = f"codebook {number}/" if len(model.codebooks) > 1 else ""
            meanings.append(prefix + part + _of_codebook(codebook))
    return pl.concat([part.alias("meaning") for part in meanings])


def _of_codebook(codebook: Codebook) -> pl.Series:
    if codebook.runs:
        runs = [" ".join(map(str, run)) for runs in codebook.runs.values() for run in runs.tolist()]
        return "words " + pl.Series(runs, dtype=pl.String)
    n_words, n_features = codebook.words.shape
    kind = ENCODINGS[codebook.encode]
    if kind.is_count:
        return "word " + pl.Series(np.arange(n_words)).cast(pl.String)
    parts, words, features = np.indices((len(kind.parts), n_words, n_features)).reshape(3, -1)
    word_names, feature_names = (pl.Series(numbers).cast(pl.String) for numbers in (words, features))
    return "word " + word_names + "/" + pl.Series(kind.parts).gather(parts) + " of feature " + feature_names
