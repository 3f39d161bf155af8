"""Writing a codebook file, which openXBOW loads too where it computes the same. docs/codebook.md defines the format."""

import json
from collections.abc import Iterator
from typing import IO, TypeAlias

import numpy as np

from xbow.core.model import Chain, Codebook, Predictor, Scaling, StoredModel
from xbow.core.settings import SINGLE
from xbow.formats.writers.numbers import matrix_text

NEWEST_VERSION = 2

Item: TypeAlias = str | np.ndarray  # a line, or a matrix with a line for each row


def write_codebook(file: IO[bytes], chain: Chain) -> None:
    for item in _items(chain):
        file.write(f"{item}\n".encode() if isinstance(item, str) else matrix_text(item).replace(b"inf", b"Infinity"))


def version_needed(chain: Chain) -> int:
    """Version 1, unless a program that knows only that would pass over something that matters."""
    models = chain.streams.values()
    has_new_encoding = any(book.encode not in ("count", "vlad", "fisher") for m in models for book in m.codebooks)
    has_groups = any(model.standardize_by for model in models)
    return 2 if SINGLE not in chain.streams or chain.predictor or has_groups or has_new_encoding else 1


def _items(chain: Chain) -> Iterator[Item]:
    """openXBOW skips the lines that start with `xbow;`. As JSON, no text of the user's can start a line."""
    version = version_needed(chain)
    yield f"xbow;version;{version}"
    if chain.labels:
        yield _json_line("classes", [[kind.heading, kind.classes] for kind in chain.labels])
    for stream, model in chain.streams.items():
        if stream != SINGLE:
            yield _json_line("stream", stream)
        yield from _about_input(model)
        yield from _steps(model, is_foreign=version > 1)
    if chain.predictor:
        yield from _predictor(chain.predictor)
    yield "xbow;end"


def _json_line(key: str, value: object) -> str:
    return f"xbow;{key};{json.dumps(value)}"


def _about_input(model: StoredModel) -> Iterator[str]:
    if layout := model.layout:
        yield "xbow;{};{}".format(*layout.option)
    if layout and layout.headings:
        yield "xbow;columns;" + json.dumps(layout.headings)[1:-1]
    own = {"name": model.naming, "extraction": model.extraction, "standardizeBy": model.standardize_by}
    yield from (_json_line(key, value) for key, value in own.items() if value)
    yield f"xbow;norm;{model.norm}"


def _steps(model: StoredModel, *, is_foreign: bool) -> Iterator[Item]:
    """Where openXBOW would compute other numbers, the parts get names that make it fail instead."""
    if model.energy:
        yield f"removeLowEnergy;{model.energy.column + 1};{model.energy.threshold}"
    yield from _scaling(model.input_scaling, "Input")
    if model.log:
        yield "log"
    if model.idf is not None:
        yield from ("idf", model.idf[None])
    yield from _scaling(model.output_scaling, "Output")
    if dictionary := model.dictionary:
        tokeniser = dictionary.tokeniser
        yield "xbowText" if is_foreign else "codebookText"
        yield from map(str, (tokeniser.stop_chars, tokeniser.n_gram, tokeniser.n_char_gram, len(dictionary.terms)))
        if len(dictionary.terms):
            yield dictionary.terms.str.join("\n").item()
    is_scaled_twice = bool(model.layout and model.layout.shares_features and model.input_scaling)
    for codebook in model.codebooks:
        yield from _numeric(codebook, is_foreign=is_foreign or is_scaled_twice)


def _scaling(scaling: Scaling | None, side: str) -> Iterator[Item]:
    if scaling:
        yield from (scaling.kind + side, np.stack([scaling.shifts, scaling.divisors]))


def _numeric(codebook: Codebook, *, is_foreign: bool) -> Iterator[Item]:
    kind = "GMM" if codebook.mixture else "NGram" if codebook.runs else "Tree" if codebook.tree else ""
    is_foreign = is_foreign or codebook.tree is not None or codebook.encode != "count"
    yield f"xbowNumeric{kind};{codebook.encode}" if is_foreign else f"codebookNumeric{kind}"
    n_words, n_features = codebook.words.shape
    if mixture := codebook.mixture:
        yield f"{n_words};{n_features};{codebook.gmm}"
        yield from (codebook.words, mixture.priors[:, None], mixture.variances)
        return
    gaussian, off = (str(np.float32(distance)) for distance in (codebook.gaussian, codebook.off))
    yield from (f"{n_words};{n_features};{codebook.n_nearest};{gaussian};{off}", codebook.words)
    if codebook.runs:
        yield ";".join(str(int(length in codebook.runs)) for length in (1, 2, 3))
    for runs in codebook.runs.values():
        yield from (f"num;{len(runs)}", runs)
    if tree := codebook.tree:
        yield from (f"nodes;{len(tree.centres)}", tree.centres, tree.parents[1:, None])


def _predictor(predictor: Predictor) -> Iterator[Item]:
    timing = {"t": predictor.window, "labelDelay": predictor.label_delay}
    yield _json_line("predictor", {"label": predictor.heading, "classes": predictor.classes, **timing})
    yield np.column_stack([predictor.intercepts, predictor.weights])
