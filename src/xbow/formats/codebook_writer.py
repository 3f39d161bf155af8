"""Writing a codebook file that openXBOW loads too. docs/codebook.md defines the format."""

import json
from collections.abc import Iterator
from typing import IO

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.model import Codebook, Model, Scaling
from xbow.formats.output.numbers import matrix_text

VERSION = 1


def write_codebook(file: IO[bytes], model: Model) -> None:
    for part in _parts(model):
        text = f"{part}\n".encode() if isinstance(part, str) else matrix_text(part).replace(b"inf", b"Infinity")
        file.write(text)


def _parts(model: Model) -> Iterator[str | np.ndarray]:
    """Yield lines and matrices. openXBOW skips the lines that start with `xbow;`."""
    layout = model.layout
    yield f"xbow;version;{VERSION}"
    if layout:
        yield "xbow;{};{}".format(*layout.option)
    if layout and layout.headings:
        yield "xbow;columns;" + json.dumps(layout.headings)[1:-1]  # as JSON, no heading can start a line
    yield f"xbow;norm;{model.norm}"
    if model.energy:
        yield f"removeLowEnergy;{model.energy[0] + 1};{model.energy[1]}"
    yield from _scaling(model.input_scaling, "Input")
    if model.log:
        yield "log"
    if model.idf is not None:
        yield from ("idf", model.idf[None])
    yield from _scaling(model.output_scaling, "Output")
    if dictionary := model.dictionary:
        tokeniser = dictionary.tokeniser
        counts = (tokeniser.n_gram, tokeniser.n_char_gram, len(dictionary.terms))
        yield "\n".join(["codebookText", tokeniser.stop_chars, *map(str, counts), *dictionary.terms.to_list()])
    scaled_twice = bool(layout and layout.shares_features and model.input_scaling)
    for codebook in model.codebooks:
        yield from _numeric(codebook, scaled_twice)
    yield "xbow;end"


def _scaling(scaling: Scaling | None, side: str) -> Iterator[str | Floats]:
    if scaling:
        yield from (scaling.kind + side, np.stack([scaling.shifts, scaling.divisors]))


def _numeric(codebook: Codebook, scaled_twice: bool) -> Iterator[str | np.ndarray]:
    kind = "GMM" if codebook.mixture else "NGram" if codebook.runs else "Tree" if codebook.tree else ""
    # Where openXBOW would compute other numbers, the part gets a name that makes it fail instead.
    foreign = scaled_twice or codebook.tree or codebook.encode != "count"
    yield f"xbowNumeric{kind};{codebook.encode}" if foreign else f"codebookNumeric{kind}"
    n_words, n_features = codebook.words.shape
    if mixture := codebook.mixture:
        yield from (
            f"{n_words};{n_features};{codebook.gmm}",
            codebook.words,
            mixture.priors[:, None],
            mixture.variances,
        )
        return
    gaussian, off = (str(np.float32(distance)) for distance in (codebook.gaussian, codebook.off))
    yield from (f"{n_words};{n_features};{codebook.n_nearest};{gaussian};{off}", codebook.words)
    if codebook.runs:
        yield ";".join(str(int(length in codebook.runs)) for length in (1, 2, 3))
    for runs in codebook.runs.values():
        yield from (f"num;{len(runs)}", runs)
    if tree := codebook.tree:
        yield from (f"nodes;{len(tree.centres)}", tree.centres, tree.parents[1:, None])
