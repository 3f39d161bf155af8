"""What a codebook file holds, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from xbow.core.errors import shown
from xbow.core.model import Codebook, Dictionary, Model, Tree

_SCALED = {"standardize": "to mean 0 and deviation 1", "normalize": "to the range 0 to 1"}
_NORMED = {
    1: "divided by its number of frames and multiplied by the number of columns",
    2: "divided by its sum and multiplied by the number of columns",
    3: "divided by its length and multiplied by the number of columns",
    "l1": "scaled to unit sum",
    "l2": "scaled to unit length",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(items: Sequence[object], most: int = 6) -> str:
    """
    >>> some([1, 2, 3], most=2)
    '1, 2 and 1 more'
    """
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def part_titles(model: Model) -> list[str]:
    """Name the parts in the order of their columns."""
    numbers = model.layout.groups if model.layout else range(1, len(model.codebooks) + 1)
    return ["Text"] * bool(model.dictionary) + [f"Codebook {number}" for number in numbers]


def describe(model: Model) -> list[tuple[str, list[str]]]:
    """Return titled lists of sentences: the input, each part, and the bags."""
    layout, parts = model.layout, []
    if model.dictionary:
        parts.append((len(model.dictionary.terms), list(_dictionary(model.dictionary))))
    for place, codebook in enumerate(model.codebooks):
        parts.append((codebook.n_columns, list(_codebook(codebook))))
        if layout and layout.headings:
            names = [shown(layout.headings[column]) for column in list(layout.groups.values())[place]]
            parts[-1][1].insert(1, f"The features are {some(names, 3)}.")
    start = 0
    for n_columns, sentences in parts:
        sentences.append(
            f"It fills the columns W({start}) to W({start + n_columns - 1})." if n_columns else "It is empty."
        )
        start += n_columns
    titled = zip(part_titles(model), (sentences for _, sentences in parts), strict=True)
    return [("Input", list(_input(model))), *titled, ("Bags", list(_bags(model)))]


def _input(model: Model) -> Iterator[str]:
    if model.layout:
        yield f"It was learned from {counted(len(model.layout.roles), 'column')}, read as {model.layout}."
    else:
        yield "As in all of openXBOW's files, neither -attributes nor -norm is stored. Give those it was learned with."
    if model.energy:
        yield f"A frame is silent, and left out, if its column {model.energy[0] + 1} is below {model.energy[1]:g}."
    if scaling := model.input_scaling:
        yield f"Features are scaled {_SCALED[scaling.kind]} (-{scaling.kind}Input)."
    elif model.codebooks:
        yield "Features are not scaled."


def _dictionary(dictionary: Dictionary) -> Iterator[str]:
    tokeniser, terms = dictionary.tokeniser, dictionary.terms
    examples = terms.gather(np.unique(np.linspace(0, len(terms) - 1, 6 * bool(len(terms)), dtype=int)))
    yield counted(len(terms), "term") + (f", such as {some(list(map(shown, examples)))}." if len(terms) else ".")
    if tokeniser.n_char_gram:
        yield f"A term is a run of {counted(tokeniser.n_char_gram, 'character')} (-nCharGram)."
    elif tokeniser.n_gram > 1:
        yield f"A term is a run of up to {tokeniser.n_gram} tokens (-nGram)."
    yield "Text is put in capitals" + (
        f", less the characters {shown(tokeniser.stop_chars)}." if tokeniser.stop_chars else "."
    )


def _codebook(codebook: Codebook) -> Iterator[str]:
    n_words, n_features = codebook.words.shape
    yield f"{counted(n_words, 'word')} of {counted(n_features, 'feature')}."
    if n_copies := n_words - len(np.unique(codebook.words, axis=0)):
        yield f"Copies of an earlier word: {n_copies:,}."
    if codebook.tree:
        yield _tree(codebook.tree)
    if codebook.mixture:
        priors = "equal" if codebook.gmm == 1 else "the learned"
        yield f"They are the means of a Gaussian mixture. Each frame is shared by its posteriors, with {priors} priors."
    elif codebook.assignments is None:
        yield "The file does not say for how many words a frame counts: that comes from -a."
    else:
        nearest = f"{codebook.n_nearest:,} nearest words (-a)" if codebook.n_nearest > 1 else "nearest word"
        yield f"Each frame counts for its {nearest}."
    if codebook.gaussian:
        yield f"A word's weight falls with its distance, by a Gaussian of width {codebook.gaussian:g} (-gaussian)."
    if codebook.off:
        yield f"A word farther away than {codebook.off:g} is not counted (-off)."
    for length, runs in codebook.runs.items():
        yield f"Bags count {counted(len(runs), 'frequent run')} of {counted(length, 'word')} over consecutive frames."
    if codebook.encode == "vlad":
        yield "Bags hold VLAD vectors: for each word, the summed differences of its frames from it."
    if codebook.encode == "fisher":
        yield "Bags hold Fisher vectors: the gradients in each component's means and deviations."


def _tree(tree: Tree) -> str:
    nodes, depth = tree.parents[len(tree.centres) :], 0
    while len(nodes := np.unique(nodes[nodes >= 0])):
        nodes, depth = tree.parents[nodes], depth + 1
    branch = np.bincount(tree.parents[1:]).max()
    return f"They are the leaves of a tree of {counted(depth, 'level')} and up to {branch} branches, found by descent."


def _bags(model: Model) -> Iterator[str]:
    yield f"Each bag has {counted(model.n_columns, 'column')}."
    if model.log:
        yield "Each value x becomes log10(x + 1) (-log)."
    if model.idf is not None:
        yield "Each column is weighted by its inverse document frequency (-idf)."
    if model.norm:
        yield f"Each bag is {_NORMED[model.norm]} (-norm {model.norm})."
    if scaling := model.output_scaling:
        yield f"Columns are scaled {_SCALED[scaling.kind]} (-{scaling.kind}Output)."
