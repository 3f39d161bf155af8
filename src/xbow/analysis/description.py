"""What a codebook file holds, in plain words."""

from collections.abc import Iterator

import numpy as np

from xbow.core.encodings import ENCODINGS
from xbow.core.errors import counted, shown, some
from xbow.core.extraction import spelled
from xbow.core.model import Chain, Codebook, Dictionary, StoredModel, Tree

_SCALED = {"standardize": "to mean 0 and deviation 1", "normalize": "to the range 0 to 1"}
_NORMED = {
    1: "divided by its number of frames and multiplied by the number of columns",
    2: "divided by its sum and multiplied by the number of columns",
    3: "divided by its length and multiplied by the number of columns",
    "l1": "scaled to unit sum",
    "l2": "scaled to unit length",
}


def part_titles(model: StoredModel, stream: str) -> list[str]:
    """Name the parts in the order of their columns."""
    titles = ["Text"] * bool(model.dictionary) + [f"Codebook {number}" for number in model.codebook_numbers]
    return [_titled(stream, title) for title in titles]


def describe(chain: Chain) -> dict[str, list[str]]:
    """Return titled lists of sentences: for each stream its input, each of its parts, and its bags."""
    sections, start = {}, 0
    for stream, model in chain.streams.items():
        sections[_titled(stream, "Input")] = list(_input(model))
        for title, (n_columns, sentences) in zip(part_titles(model, stream), _parts(model), strict=True):
            place = f"It fills the columns W({start}) to W({start + n_columns - 1})." if n_columns else "It is empty."
            sections[title] = [*sentences, place]
            start += n_columns
        sections[_titled(stream, "Bags")] = list(_bags(model))
    return sections


def describe_predictor(chain: Chain) -> dict[str, list[str]]:
    if (predictor := chain.predictor) is None:
        return {}
    kind = f"one of the classes {some(list(map(shown, predictor.classes)))}" if predictor.classes else "a number"
    sentences = [f"A linear model predicts {predictor.heading or 'the label'}, {kind}."]
    if predictor.window:
        sentences.append("It was learned from windows (-t {:g} {:g}).".format(*predictor.window))
    return {"Prediction": sentences}


def _titled(stream: str, title: str) -> str:
    return f"{stream}: {title}" if stream else title


def _parts(model: StoredModel) -> Iterator[tuple[int, list[str]]]:
    """Yield each part's number of columns, and its sentences."""
    if model.dictionary:
        yield model.n_terms, list(_dictionary(model.dictionary))
    for place, codebook in enumerate(model.codebooks):
        first, *others = _codebook(codebook)
        if (layout := model.layout) and layout.headings:
            names = [shown(layout.headings[column]) for column in list(layout.groups.values())[place]]
            others.insert(0, f"The features are {some(names, 3)}.")
        yield codebook.n_columns, [first, *others]


def _input(model: StoredModel) -> Iterator[str]:
    if model.extraction:
        yield f"Its frames were made with {spelled(model.extraction)}."
    if model.layout:
        yield f"It was learned from {counted(len(model.layout.roles), 'column')}, read as {model.layout}."
    else:
        yield "As in all of openXBOW's files, neither -attributes nor -norm is stored. Give those it was learned with."
    if model.energy:
        column, threshold = model.energy
        yield f"A frame is silent, and left out, if its column {column + 1} is below {threshold:g}."
    if model.standardize_by:
        yield f"The frames of each {model.standardize_by} are scaled by their own mean and deviation (-standardizeBy)."
    if scaling := model.input_scaling:
        yield f"Features are scaled {_SCALED[scaling.kind]} (-{scaling.kind}Input)."
    elif model.codebooks and not model.standardize_by:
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
    if not (kind := ENCODINGS[codebook.encode]).is_count:
        yield f"Bags hold {kind.summary}."


def _tree(tree: Tree) -> str:
    nodes, depth = tree.parents[len(tree.centres) :], 0
    while len(nodes := np.unique(nodes[nodes >= 0])):
        nodes, depth = tree.parents[nodes], depth + 1
    branch = np.bincount(tree.parents[1:]).max()
    return f"They are the leaves of a tree of {counted(depth, 'level')} and up to {branch} branches, found by descent."


def _bags(model: StoredModel) -> Iterator[str]:
    yield f"Each bag has {counted(model.n_columns, 'column')}."
    if model.log:
        yield "Each value x becomes log10(x + 1) (-log)."
    if model.idf is not None:
        yield "Each column is weighted by its inverse document frequency (-idf)."
    if model.norm:
        yield f"Each bag is {_NORMED[model.norm]} (-norm {model.norm})."
    if scaling := model.output_scaling:
        yield f"Columns are scaled {_SCALED[scaling.kind]} (-{scaling.kind}Output)."
