"""What to learn: the options that the command and the Python class share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TypeAlias, TypeVar

from xbow.core.errors import XbowError
from xbow.core.limits import MAX_COMBINATIONS, MAX_GRAM, MAX_WORDS
from xbow.core.option import as_list, check_options, option, options_of

T = TypeVar("T")
PerCodebook: TypeAlias = T | Sequence[T]

METHODS = (
    *("random", "random++", "kmeans", "kmeans++", "kmeansnorm", "kmeans++norm"),
    *("em", "em++", "em-kmeans", "em-kmeans++", "pdf", "generic", "agglomerative", "divisive", "tree"),
)
ENCODINGS = ("count", "vlad", "fisher")
NORMS = (0, 1, 2, 3, "l1", "l2")
RIVALS = (
    ("attributes", "attributes_alt"),
    ("standardize_input", "normalize_input"),
    ("standardize_output", "normalize_output"),
    ("n_gram", "n_char_gram"),
)


@dataclass(eq=False, repr=False, kw_only=True)
class Settings:
    """Every option that shapes a bag. docs/options.md is generated from these fields."""

    # fmt: off
    attributes: str | None = option(
        None, "-attributes", "Input", "One letter a column: n name, t time, c or l label, r ignored, 0 text, 1-9 a "
        "feature of that codebook. [k] repeats a letter, as in nt1[65]2[65]c. Without it, the headings and the "
        "content decide.", "LETTERS")
    attributes_alt: str | None = option(
        None, "-attributesAlt", "Input", "Like -attributes, for codebooks that share features: m marks a feature, "
        "and after _ each codebook lists its own, as in nm[6]_[1+2][3-5][1+6].", "LETTERS")
    window: tuple[float, float] | None = option(
        None, "-t", "Input", "Make a bag for each time window, WIDTH seconds wide and centred every HOP seconds.",
        "WIDTH HOP", float)
    energy: tuple[int, float] | None = option(
        None, "-e", "Input", "Leave frames out of the bags when input column COLUMN (from 1, the name counted) is "
        "below THRESHOLD.", "COLUMN THRESHOLD", float)
    missing: str = option(
        "refuse", "-missing", "Input", "What to do about a feature cell that is empty or no finite number: refuse, "
        "drop its frame, or read it as zero.", "ACTION", choices=("refuse", "drop", "zero"))
    standardize_input: bool = option(False, "-standardizeInput", "Input", "Scale features to mean 0, deviation 1.")
    normalize_input: bool = option(False, "-normalizeInput", "Input", "Scale features to the range 0 to 1.")

    size: PerCodebook[int] = option(
        500, "-size", "Words", "Number of words.", "N", int, low=1, high=MAX_WORDS, listed=True)
    method: PerCodebook[str] = option(
        "random++", "-c", "Words", f"How to learn the words: {', '.join(METHODS)}.", "METHOD", choices=METHODS,
        listed=True)
    n_train: PerCodebook[int] | None = option(
        None, "-numTrain", "Words", "Learn from a sample of N frames; 0 takes all. Without it, the sample has at "
        "most 500,000 frames or 64 a word, whichever is more.", "N", int, low=0, listed=True)
    max_iter: int = option(500, "-maxIter", "Words", "Most rounds of k-means or EM.", "N", int, low=1)
    seed: int = option(10, "-seed", "Words", "Seed of the random draws.", "N", int)
    supervised: bool = option(False, "-supervised", "Words", "Learn an equal share of the words from each class.")
    reduce: PerCodebook[float] = option(
        1.0, "-reduce", "Words", "Merge words whose correlation is above R; 1 merges none.", "R", float, listed=True)
    generic_offset: PerCodebook[float] = option(
        1.0, "-gen", "Words", "With -c generic, each word is +X or -X in every feature.", "X", float, listed=True)
    branch: PerCodebook[int] = option(
        10, "-branch", "Words", "With -c tree, the most children that a node has.", "N", int, low=2, high=1024,
        listed=True)
    unigram: PerCodebook[int] = option(
        0, "-unigram", "Words", "Count the N most frequent words only.", "N", int, low=0, high=MAX_WORDS, listed=True)
    bigram: PerCodebook[int] = option(
        0, "-bigram", "Words", "Count the N most frequent runs of two words over consecutive frames.", "N", int, low=0,
        high=MAX_WORDS, listed=True)
    trigram: PerCodebook[int] = option(
        0, "-trigram", "Words", "The same for runs of three.", "N", int, low=0, high=MAX_WORDS, listed=True)

    min_term_freq: int = option(1, "-minTermFreq", "Text", "Keep terms that occur at least N times.", "N", int, low=0)
    max_term_freq: int = option(
        0, "-maxTermFreq", "Text", "Keep terms that occur at most N times; 0 sets no limit.", "N", int, low=0)
    stop_chars: str = option(".,;:()?!*", "-stopChar", "Text", "Characters to remove from the text.", "CHARS")
    n_gram: int = option(
        1, "-nGram", "Text", "Also count runs of 2 to N tokens.", "N", int, low=1, high=MAX_GRAM)
    n_char_gram: int = option(
        0, "-nCharGram", "Text", "Count runs of N characters instead of tokens.", "N", int, low=0, high=MAX_GRAM)

    assignments: PerCodebook[int] = option(
        1, "-a", "Bags", "Each frame counts for its N nearest words.", "N", int, low=1, listed=True)
    gaussian: PerCodebook[float] = option(
        0.0, "-gaussian", "Bags", "Weight a word at distance d by exp(-d^2 / 2S^2); 0 weights all alike.", "S", float,
        low=0, listed=True)
    off: PerCodebook[float] = option(
        0.0, "-off", "Bags", "Count no word that is farther than D from the frame; 0 sets no limit.", "D", float, low=0,
        listed=True)
    gmm: PerCodebook[int] = option(
        0, "-gmm", "Bags", "Add up the posteriors of an em codebook: 1 with equal priors, 2 with the learned ones.",
        "MODE", int, choices=(0, 1, 2), listed=True)
    encode: PerCodebook[str] = option(
        "count", "-encode", "Bags", "What a bag holds: count, vlad (sums of residuals) or fisher (Fisher vectors of "
        "an em codebook).", "KIND", choices=ENCODINGS, listed=True)
    log: bool = option(False, "-log", "Bags", "Replace each count by log10(count + 1).")
    idf: bool = option(False, "-idf", "Bags", "Weight each column by its inverse document frequency.")
    norm: int | str = option(
        0, "-norm", "Bags", "Divide each bag by its frame count (1), sum (2) or length (3) and multiply it by the "
        "number of columns; or scale it to unit sum (l1) or unit length (l2). 0 does neither.", "KIND", choices=NORMS)
    standardize_output: bool = option(
        False, "-standardizeOutput", "Bags", "Scale the bags' columns to mean 0, deviation 1.")
    normalize_output: bool = option(False, "-normalizeOutput", "Bags", "Scale the bags' columns to the range 0 to 1.")
    # fmt: on

    def recipe(self, number: int) -> "Recipe":
        """Return the values for the numeric codebook of this number, from 1. A list's last value repeats."""
        lists = {entry.name: as_list(getattr(self, entry.name)) for entry in fields(Recipe)}
        return Recipe(**{name: values[min(number, len(values)) - 1] for name, values in lists.items()})

    def check(self) -> None:
        """Refuse values out of range and options that exclude each other."""
        check_options(self)
        flags = {
            name: declared.flag for name, declared, default in options_of(self) if getattr(self, name) is not default
        }
        for first, second in RIVALS:
            if all(getattr(self, name) != getattr(Settings, name) for name in (first, second)):
                raise XbowError(f"{flags[first]} and {flags[second]} exclude each other. Give one of them.")
        if self.window is not None and not (
            len(as_list(self.window)) == 2 and all(1e-6 <= x < 1e30 for x in self.window)
        ):
            raise XbowError(f"-t takes a width and a hop in seconds, both above 0; found {self.window}.")
        if self.energy is not None and (len(as_list(self.energy)) != 2 or self.energy[0] < 1 or self.energy[0] % 1):
            raise XbowError(f"-e takes a column, counted from 1, and a threshold; found {self.energy}.")
        if set(self.stop_chars) & set("\r\n"):
            raise XbowError("-stopChar cannot hold a line break, which already separates tokens. Leave it out.")


@dataclass(frozen=True)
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

    @property
    def runs(self) -> dict[int, int]:
        """How many runs of words to keep, for each length in use."""
        return {length: n for length, n in enumerate((self.unigram, self.bigram, self.trigram), 1) if n}

    def check(self) -> None:
        """Refuse a combination that has no meaning."""
        posteriors = "-encode fisher" if self.encode == "fisher" else "-gmm" if self.gmm else ""
        distances = "-gaussian" if self.gaussian else "-off" if self.off else ""
        signed = f"-encode {self.encode}" if self.encode != "count" else ""
        runs = "-unigram, -bigram or -trigram" if self.runs else ""
        weighting = "-log" if self.log else "-idf" if self.idf else f"-norm {self.norm}" if self.norm in (1, 2) else ""
        tree = "-c tree" if self.method == "tree" else ""
        if posteriors and not self.method.startswith("em"):
            raise XbowError(f"{posteriors} needs a mixture, but -c is {self.method}. Add -c em-kmeans++.")
        for first, second, reason in (
            (posteriors, distances, "posteriors already weight the words"),
            (posteriors, self.reduce < 1 and "-reduce", "merged words have no variances"),
            (runs, posteriors or distances or signed, "runs are whole counts of nearest words"),
            (signed, weighting, "that weighting is for counts, and these vectors are signed and have unit length"),
            (
                tree,
                "-reduce" if self.reduce < 1 else self.supervised and "-supervised",
                "the words would not form one tree",
            ),
        ):
            if first and second:
                raise XbowError(f"{first} cannot go with {second}: {reason}. Leave one out.")
        check_combinations(min(self.assignments, self.size), max(self.runs, default=0))


def check_combinations(n_nearest: int, length: int) -> None:
    if n_nearest**length > MAX_COMBINATIONS:
        raise XbowError(
            f"-a {n_nearest} starts {n_nearest**length:,} runs of {length} words at each frame; "
            f"the limit is {MAX_COMBINATIONS:,}. Lower -a."
        )
