"""How to read an input and what to learn: the options that the commands and the Python classes share."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

from xbow.core.errors import XbowError, flag, shown
from xbow.core.limits import MAX_CELLS, MAX_GRAM, MAX_WORDS
from xbow.core.options import Options, as_list, option, parameters, with_options

T = TypeVar("T")
OneOrMore: TypeAlias = T | Sequence[T]
Headings: TypeAlias = str | Sequence[str]  # a comma list, or a list

METHODS = (
    *("random", "random++", "kmeans", "kmeans++", "kmeansnorm", "kmeans++norm"),
    *("em", "em++", "em-kmeans", "em-kmeans++", "pdf", "generic", "agglomerative", "divisive", "tree"),
)
NORMS = (0, 1, 2, 3, "l1", "l2")
SHORTEST_TIME = 1e-6
SINGLE = ""  # the name of the only stream of an input that is not given as streams


class EncodingKind(NamedTuple):
    step: str  # its class in encoding/
    summary: str  # what a bag holds


ENCODINGS = {
    "count": EncodingKind("count.Count", "counts of words"),
    "vlad": EncodingKind("vlad.Vlad", "VLAD vectors, the summed differences of frames from their words"),
    "fisher": EncodingKind("fisher.Fisher", "Fisher vectors, the gradients of a mixture"),
    "moments": EncodingKind("moments.Moments", "the mean and the deviation of each word's frames"),
    "functionals": EncodingKind("functionals.Functionals", "the mean and the deviation of each feature as it came"),
    "covariance": EncodingKind("covariance.Covariance", "the matrix logarithm of the frames' second moments"),
}
_ENCODINGS_HELP = " ".join(f"{name}: {kind.summary}." for name, kind in ENCODINGS.items())


@dataclass(eq=False)
class Recipe:
    """The settings of one numeric codebook."""

    size: int
    method: str
    n_train: int | None
    max_iter: int
    seed: int
    reduce: float
    generic_offset: float
    branch: int
    unigram: int
    bigram: int
    trigram: int
    assignments: int
    gaussian: float
    off: float
    gmm: int
    encode: str
    log: bool
    idf: bool
    norm: int | str
    supervised: bool
    smoothing: float
    temperature: float
    axes: int
    auto: bool
    is_scaled: bool

    @property
    def encodings(self) -> list[str]:
        return self.encode.split("+")

    @property
    def ngrams(self) -> dict[int, int]:
        """How many n-grams of words to keep, for each length in use."""
        return {length: n for length, n in enumerate((self.unigram, self.bigram, self.trigram), 1) if n}


@with_options
class ThreadOptions(Options):
    threads: int | None = option(
        None, "-threads", "Running", "Threads to use. Without it, one for each core that the process may use.", "N",
        int, low=1, high=1024,
    )  # fmt: skip


@with_options
class ColumnOptions(Options):
    """What the user says of a table. docs/input.md has the rules for the rest."""

    # fmt: off
    encoding: str = option("utf-8", "-encoding", "Files", "The encoding of the inputs and the labels.", "NAME")
    name: Headings | None = option(
        None, "-name", "Columns", "The columns that name a bag, joined by /. {stem} is the file and {row} the row. "
        "Like the next options, it takes a comma list of headings, in any letter case and with * for any text.",
        "HEADINGS", object)
    trim_stem: str | Sequence[str] = option(
        (), "-trimStem", "Columns", "Take these endings off the stems of the files, so that they match those of "
        "labels and of other streams: _AUDIO,_TRANSCRIPT.", "TEXT", listed=True)
    time: str | None = option(None, "-time", "Columns", "The column of times.", "HEADING")
    time_unit: Literal["s", "ms"] | None = option(
        None, "-timeUnit", "Columns", "The unit of the times: s or ms. Without it, ms if the heading says so.", "UNIT",
        choices=("s", "ms"))
    label: Headings | int | None = option(
        None, "-label", "Columns", "The columns of labels, in -l if that is given. A number is a place among the "
        "labels, from 1.", "HEADINGS", object)
    text: Headings | None = option(None, "-text", "Columns", "Columns of text.", "HEADINGS", object)
    ignore: Headings | None = option(None, "-ignore", "Columns", "Columns to leave unused.", "HEADINGS", object)
    use: Headings | Sequence[Headings] | None = option(
        None, "-use", "Columns", "The features, a list for each codebook. Other numbers are unused.", "HEADINGS",
        object, many=True, rival="attributes")
    attributes: str | None = option(
        None, "-attributes", "Columns", "One letter a column: n name, t time, c or l label, r ignored, 0 text, 1-9 a "
        "feature of that codebook. [k] repeats a letter, as in nt1[65]2[65]c. Nothing is then guessed.", "LETTERS",
        rival="attributes_alt")
    attributes_alt: str | None = option(
        None, "-attributesAlt", "Columns", "Like -attributes, for codebooks that share features: m marks a feature, "
        "and after _ each codebook lists its own, as in nm[6]_[1+2][3-5][1+6].", "LETTERS", rival="use")
    missing: Literal["refuse", "drop", "zero"] = option(
        "refuse", "-missing", "Input", "What to do about a feature cell that is empty or no finite number, and about "
        "a recording that one stream lacks: refuse, drop it, or read it as zero.", "ACTION",
        choices=("refuse", "drop", "zero"))
    # fmt: on

    def check(self) -> None:
        super().check()
        check_encoding(self.encoding)


@with_options
class TokenOptions(Options):
    stop_chars: str = option(".,;:()?!*", "-stopChar", "Text", "Characters to remove from the text.", "CHARS")

    def check(self) -> None:
        super().check()
        if set(self.stop_chars) & set("\r\n"):
            raise XbowError(
                f"{flag('-stopChar')} cannot hold a line break, which already separates tokens. Leave it out."
            )


@with_options
class Settings(TokenOptions, ColumnOptions):
    """Every option that shapes a bag."""

    grid_flags: ClassVar[
        Mapping[str, str]
    ] = {}  # where values are compared: for an option, the flag that tries several

    # fmt: off
    window: tuple[float, float] | None = option(
        None, "-t", "Input", "Make a bag for each time window, WIDTH seconds wide and centred every HOP seconds.",
        "WIDTH HOP", float)
    frame_step: float | None = option(
        None, "-frameStep", "Input", "Give frames without a time the times 0, S, 2S... within each name.", "S", float,
        low=SHORTEST_TIME)
    energy: tuple[int, float] | None = option(
        None, "-e", "Input", "Leave frames out of the bags when input column COLUMN (from 1, the name counted) is "
        "below THRESHOLD.", "COLUMN THRESHOLD", float)
    standardize_by: str | None = option(
        None, "-standardizeBy", "Input", "First scale each group's frames by its own mean and deviation. HEADING is a "
        "column of the labels or the input, such as speaker, or name.", "HEADING")
    standardize_input: bool = option(
        False, "-standardizeInput", "Input", "Scale features to mean 0, deviation 1.", rival="normalize_input",
        step="scaling.InputScaling")
    normalize_input: bool = option(
        False, "-normalizeInput", "Input", "Scale features to the range 0 to 1.", step="scaling.InputScaling")
    gaussianize_input: bool = option(
        False, "-gaussianizeInput", "Input", "Make each feature normal, by its quantiles.",
        step="gaussianize.Gaussianize")
    pca: int = option(
        0, "-pca", "Input", "Project each codebook's features on their first N principal axes; 0 keeps them.", "N", int,
        low=0, step="pca.Pca")

    auto: bool = option(
        False, "-auto", "Words", "Choose the scaling, the words and the encodings by the recipe of xbow score. Options "
        "beside it replace those parts of the recipe.")
    size: OneOrMore[int] = option(
        500, "-size", "Words", "Number of words.", "N", int, low=1, high=MAX_WORDS, listed=True)
    method: OneOrMore[str] = option(
        "random++", "-c", "Words", f"How to learn the words: {', '.join(METHODS)}.", "METHOD", choices=METHODS,
        listed=True)
    n_train: OneOrMore[int] | None = option(
        None, "-numTrain", "Words", "Learn from a sample of N frames; 0 takes all. Without it, the sample has at "
        "most 500,000 frames or 64 a word, whichever is more.", "N", int, low=0, listed=True)
    max_iter: int = option(500, "-maxIter", "Words", "Most rounds of k-means or EM.", "N", int, low=1)
    smoothing: float = option(
        0.0, "-smoothing", "Words", "In EM, add this share of each feature's variance to every component's.", "SHARE",
        float, low=0, high=100)
    seed: int = option(10, "-seed", "Words", "Seed of the random draws.", "N", int)
    supervised: bool = option(False, "-supervised", "Words", "Learn an equal share of the words from each class.")
    reduce: OneOrMore[float] = option(
        1.0, "-reduce", "Words", "Merge words whose correlation is above R; 1 merges none.", "R", float, listed=True)
    generic_offset: OneOrMore[float] = option(
        1.0, "-gen", "Words", "With -c generic, each word is +X or -X in every feature.", "X", float, listed=True)
    branch: OneOrMore[int] = option(
        10, "-branch", "Words", "With -c tree, the most children that a node has.", "N", int, low=2, high=1024,
        listed=True)
    unigram: OneOrMore[int] = option(
        0, "-unigram", "Words", "Count the N most frequent words only.", "N", int, low=0, high=MAX_WORDS, listed=True)
    bigram: OneOrMore[int] = option(
        0, "-bigram", "Words", "Count the N most frequent pairs of words over consecutive frames.", "N", int, low=0,
        high=MAX_WORDS, listed=True)
    trigram: OneOrMore[int] = option(
        0, "-trigram", "Words", "The same for three words.", "N", int, low=0, high=MAX_WORDS, listed=True)

    min_term_freq: int = option(1, "-minTermFreq", "Text", "Keep terms that occur at least N times.", "N", int, low=0)
    max_term_freq: int = option(
        0, "-maxTermFreq", "Text", "Keep terms that occur at most N times; 0 sets no limit.", "N", int, low=0)
    n_gram: int = option(
        1, "-nGram", "Text", "Also count n-grams of 2 to N tokens.", "N", int, low=1, high=MAX_GRAM,
        rival="n_char_gram")
    n_char_gram: int = option(
        0, "-nCharGram", "Text", "Count n-grams of N characters instead of tokens.", "N", int, low=0, high=MAX_GRAM)
    tfidf: bool = option(
        False, "-tfidf", "Text", "Take each sign for a token, weight the counts by TF-IDF and scale them to unit "
        "length.")
    subwords: int = option(
        0, "-subwords", "Text", "With -tfidf, also count the runs of 2 to N characters within each token.", "N", int,
        low=0, high=MAX_GRAM)

    assignments: OneOrMore[int] = option(
        1, "-a", "Bags", "Each frame counts for its N nearest words.", "N", int, low=1, listed=True)
    gaussian: OneOrMore[float] = option(
        0.0, "-gaussian", "Bags", "Weight a word at distance d by exp(-d^2 / 2S^2); 0 weights all alike.", "S", float,
        low=0, listed=True)
    off: OneOrMore[float] = option(
        0.0, "-off", "Bags", "Count no word that is farther than D from the frame; 0 sets no limit.", "D", float, low=0,
        listed=True)
    gmm: OneOrMore[int] = option(
        0, "-gmm", "Bags", "Add up the posteriors of an em codebook: 1 with equal priors, 2 with the learned ones.",
        "MODE", int, choices=(0, 1, 2), listed=True)
    temperature: OneOrMore[float] = option(
        1.0, "-temperature", "Bags", "Soften the posteriors, by dividing the log likelihoods by T.", "T", float,
        low=0.01,
        listed=True)
    encode: OneOrMore[str] = option(
        "count", "-encode", "Bags", f"What a bag holds; + puts several side by side. {_ENCODINGS_HELP}", "KIND",
        listed=True)
    axes: int = option(
        80, "-axes", "Bags", "Take the covariance along at most N principal axes.", "N", int, low=1, high=1000)
    pyramid: OneOrMore[int] = option(
        1, "-pyramid", "Bags", "Also add the words up in N overlapping cells along the time, or along each side of a "
        "picture. A list gives several levels, and 1 none.", "N", int, low=1, high=MAX_CELLS, listed=True)
    log: bool = option(False, "-log", "Bags", "Replace each count by log10(count + 1).", step="weighting.Log")
    idf: bool = option(
        False, "-idf", "Bags", "Weight each column by its inverse document frequency.", step="weighting.Idf")
    norm: int | str = option(
        0, "-norm", "Bags", "Divide each bag by its frame count (1), sum (2) or length (3) and multiply it by the "
        "number of columns; or scale it to unit sum (l1) or unit length (l2). 0 does neither.", "KIND", choices=NORMS,
        step="weighting.Norm")
    standardize_output: bool = option(
        False, "-standardizeOutput", "Bags", "Scale the bags' columns to mean 0, deviation 1.",
        rival="normalize_output", step="scaling.OutputScaling")
    normalize_output: bool = option(
        False, "-normalizeOutput", "Bags", "Scale the bags' columns to the range 0 to 1.", step="scaling.OutputScaling")
    balance: bool = option(
        False, "-balance", "Bags", "Centre the bags, and give each encoding and each level of a pyramid the same "
        "variance.", step="scaling.Balance")
    # fmt: on

    @property
    def is_scaled(self) -> bool:
        scalings = (self.standardize_by, self.standardize_input, self.normalize_input, self.gaussianize_input, self.pca)
        return any(scalings)

    def recipe(self, number: int) -> Recipe:
        """Return the values for the numeric codebook of this number, from 1. A list's last value repeats."""
        lists = {entry.name: as_list(getattr(self, entry.name)) for entry in fields(Recipe)}
        return Recipe(**{name: values[min(number, len(values)) - 1] for name, values in lists.items()})

    def check(self) -> None:
        super().check()
        if self.window is not None and not all(SHORTEST_TIME <= seconds < 1e30 for seconds in self.window):
            raise XbowError(f"{flag('-t')} takes a width and a hop in seconds, both above 0; found {self.window}.")
        if self.energy is not None and (self.energy[0] < 1 or self.energy[0] % 1):
            raise XbowError(f"{flag('-e')} takes a column, counted from 1, and a threshold; found {self.energy}.")
        for given in as_list(self.encode):
            names = str(given).split("+")
            if len(set(names) & ENCODINGS.keys()) < len(names):
                raise XbowError(
                    f"{flag('-encode')} takes one of {', '.join(ENCODINGS)}, or several joined by +; found {given!r}."
                )
        if self.subwords and not (self.tfidf or self.auto):
            raise XbowError(f"{flag('-subwords')} are counted by {flag('-tfidf')}. Give that too.")


# The options on scaling, words, encoding and weighting, for which -auto stands in.
SHAPING = frozenset(
    name
    for name, declared, _ in parameters(Settings)
    if (declared.step or declared.topic in ("Words", "Text", "Bags")) and name not in ("seed", "auto")
)


def check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError) as error:
        raise XbowError(f"Unknown encoding {shown(name)}. Give one such as utf-8, cp1252 or utf-16.") from error
