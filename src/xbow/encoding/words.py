"""What all encodings by a numeric codebook share: learning it, finding each frame's words, and its lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from xbow.codebooks.codebook import Codebook, Mixture
from xbow.codebooks.learning import learn_codebook
from xbow.codebooks.words import check_recipe
from xbow.core.arrays import Floats, Ints, Matrix
from xbow.core.errors import XbowError, advice, counted, flag
from xbow.core.frames import Frames
from xbow.core.layout import Positions
from xbow.core.limits import MAX_COLUMNS, MAX_COMBINATIONS, MAX_WORDS, check_sums
from xbow.core.settings import ENCODINGS, Recipe
from xbow.encoding.step import Encoding, Line, NumericEncoding, class_named
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.descent import MOST_CHILDREN, Descender, Tree
from xbow.kernels.nearest import Searcher, squared_distances
from xbow.kernels.parallel import CACHE_BYTES, slices
from xbow.kernels.posteriors import Posteriors

BATCH_BYTES = 32 * CACHE_BYTES
SEARCH_BYTES = 1 << 30  # beyond this, searching again is better than remembering each frame's words


class Assignment(NamedTuple):
    words: Ints  # (n_frames, n_nearest)
    posteriors: Floats | None = None  # (n_frames, n_words), if the codebook is a mixture: they then stand for the words
    powers: Floats | None = None  # of the frames, which the posteriors have needed


@dataclass(eq=False)
class WordEncoding(NumericEncoding):
    """A subclass says what a frame adds to its bag, given its words."""

    codebook: Codebook
    number: int = 1
    assignments: int | None = None  # None if the file does not say: it then comes from -a
    gaussian: float = 0.0
    off: float = 0.0
    gmm: int = 0
    temperature: float = 1.0

    keywords = tuple(f"{maker}Numeric{kind}" for maker in ("codebook", "xbow") for kind in ("", "NGram", "GMM", "Tree"))
    has_cells = True
    parts: ClassVar[tuple[str, ...]] = ()  # what a bag holds for each word and feature; without any, a count
    needs_mixture: ClassVar[bool] = False
    since: ClassVar[int] = 1  # the first format version that has this encoding

    @property
    def version(self) -> int:
        return self.since if self.temperature == 1 else 3

    @property
    def n_features(self) -> int:
        return self.codebook.words.shape[1]

    @property
    def n_nearest(self) -> int:
        return min(self.assignments or 1, len(self.codebook.words))

    @property
    def n_columns(self) -> int:
        return len(self.parts) * self.codebook.words.size

    @property
    def n_sums(self) -> int:
        return self.n_columns

    @property
    def sum_type(self) -> type[np.floating]:
        return np.float64

    def add(self, sums: Floats, rows: Ints, frames: Floats, assignment: Assignment) -> None:
        """Add each frame to its row of the sums, which have the shape (n_rows, n_sums)."""
        raise NotImplementedError

    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: Ints | None, *, sparse: bool) -> Matrix:
        frames = block.features
        sums = self.zeros(n_rows)
        is_plain = not (self.parts or self.gmm)
        values_a_frame = self.n_nearest if is_plain else len(self.codebook.words) + 2 * frames.shape[1]
        for part in slices(len(frames), 8 * values_a_frame, BATCH_BYTES):
            self.add(sums, rows[part], frames[part], self.assign(frames[part], None if known is None else known[part]))
        return sums[:-1]

    def zeros(self, n_rows: int) -> Floats:
        """Return room for the sums, and for those of the frames that are in no bag."""
        check_sums(n_rows, self.n_sums, np.dtype(self.sum_type).itemsize)
        return np.zeros((n_rows + 1, self.n_sums), self.sum_type)

    def assign(self, frames: Floats, known: Ints | None = None) -> Assignment:
        if isinstance(self.finder, Posteriors):
            posteriors, _, powers = self.finder(frames)
            return Assignment(np.empty((len(frames), 0), np.intp), posteriors, powers)
        return Assignment(self.nearest(frames) if known is None else known[:, : self.n_nearest].astype(np.intp))

    def nearest(self, frames: Floats, ranks: Sequence[int] = ()) -> Ints:
        """Return each frame's nearest words. For each n of the `ranks`, the first n of them are the nearest n."""
        if isinstance(self.finder, Searcher):
            return self.finder.nearest(frames, ranks or [self.n_nearest])
        if isinstance(self.finder, Descender):
            return self.finder.nearest(frames, self.n_nearest)
        return np.argsort(-self.finder.log_densities(frames)[0], axis=1, kind="stable")[:, : self.n_nearest]

    @cached_property
    def finder(self) -> Searcher | Descender | Posteriors:
        words = self.codebook.words
        tree = self.codebook.tree
        mixture = self.codebook.mixture
        if mixture:
            priors = mixture.priors if self.gmm == 2 else np.full(len(words), 1 / len(words))
            return Posteriors(words, mixture.variances, priors, self.temperature)
        return Descender(words, tree) if tree else Searcher(words)

    def search(self, stream: Stream, ranks: Sequence[int] = ()) -> Iterator[Ints]:
        """Yield the nearest words of each block, and remember them for `add_up` if they are few enough."""
        ranks = sorted({min(rank, self.n_nearest) for rank in ranks} | {self.n_nearest})
        found = []
        is_small = 2 * sum(stream.blocks.sizes) * self.n_nearest <= SEARCH_BYTES
        for words in stream.blocks.map("searching", partial(self._of_block, stream.groups[self.number], ranks)):
            found += [words] * is_small
            yield words
        if is_small:  # a wider beam may find other words in a tree
            stream.searches |= {(self.codebook, rank): found for rank in (ranks[-1:] if self.codebook.tree else ranks)}

    def _of_block(self, positions: Positions, ranks: Sequence[int], block: Frames) -> Ints:
        frames = block.features[:, positions]
        n_words = len(self.codebook.words)
        parts = slices(len(frames), 8 * (n_words if self.gmm else self.n_nearest), BATCH_BYTES)
        words = np.empty((len(frames), self.n_nearest), np.min_scalar_type(n_words))
        for part in parts:
            words[part] = self.nearest(frames[part], ranks)
        return words

    def known(self, stream: Stream) -> Sequence[Any] | None:
        return stream.searches.get((self.codebook, self.n_nearest))

    def with_assignments(self, n_nearest: int, stream: Stream) -> "WordEncoding":
        """Return what `fit_numeric` would for another -a, without learning the words again."""
        return replace(self, assignments=n_nearest)

    def weights(self, frames: Floats, words: Ints, *, relative: bool = False) -> Floats:
        """Return what -gaussian and -off leave of each frame for each of its words: a single 1 if neither is given.

        With `relative`, a frame's nearest word has the weight 1, so that far frames do not vanish.
        """
        if not (self.gaussian or self.off):
            return np.ones(())
        squares = squared_distances(frames, self.codebook.words, words)
        weights = np.ones_like(squares)
        if self.gaussian:
            nearest = squares.min(axis=1, keepdims=True) if relative else 0
            weights = np.exp((nearest - squares) / (2 * self.gaussian**2))
        if self.off:
            weights[np.sqrt(squares).astype(np.float32) > self.off] = 0
        return weights

    def why_zero(self) -> str | None:
        if not (self.gaussian or self.off):
            return None
        limit = advice("-off", format(self.off, "g")) if self.off else advice("-gaussian", format(self.gaussian, "g"))
        return (
            f"their frames lie too far from every word for {limit}. Raise it, or scale the features with "
            f"{flag('-standardizeInput')}"
        )

    def meanings(self) -> pl.Series:
        parts, words, features = np.indices((len(self.parts), *self.codebook.words.shape)).reshape(3, -1)
        word_names = pl.Series(words).cast(pl.String)
        feature_names = pl.Series(features).cast(pl.String)
        return "word " + word_names + "/" + pl.Series(self.parts).gather(parts) + " of feature " + feature_names

    def options(self) -> dict[str, Any]:
        assigning = {"gaussian": self.gaussian, "off": self.off, "gmm": self.gmm, "assignments": self.assignments}
        return {
            "size": len(self.codebook.words),
            "temperature": self.temperature,
            "unigram": 0,
            "bigram": 0,
            "trigram": 0,
        } | assigning

    def sentences(self) -> Iterator[str]:
        yield from self.codebook.sentences()
        if self.codebook.mixture:
            priors = "equal" if self.gmm == 1 else "the learned"
            yield (
                f"They are the means of a Gaussian mixture. Each frame is shared by its posteriors, with {priors} "
                "priors."
            )
        elif self.assignments is None:
            yield "The file does not say for how many words a frame counts: that comes from -a."
        else:
            nearest = f"{counted(self.n_nearest, 'nearest word')} (-a)" if self.n_nearest > 1 else "nearest word"
            yield f"Each frame counts for its {nearest}."
        if self.temperature != 1:
            yield f"The log likelihoods are divided by {self.temperature:g} (-temperature)."
        if self.gaussian:
            yield f"A word's weight falls with its distance, by a Gaussian of width {self.gaussian:g} (-gaussian)."
        if self.off:
            yield f"A word farther away than {self.off:g} is not counted (-off)."
        if self.parts:
            yield f"Bags hold {ENCODINGS[self.name].summary}."

    @property
    def form(self) -> str:
        """The end of its keyword."""
        return "GMM" if self.codebook.mixture else "Tree" if self.codebook.tree else ""

    def lines(self) -> Iterator[Line]:
        """The keyword is xbow's. The file's writer makes it openXBOW's where that computes the same."""
        yield f"xbowNumeric{self.form};{self.name}"
        words = self.codebook.words
        tree = self.codebook.tree
        mixture = self.codebook.mixture
        shape = "{};{}".format(*words.shape)
        if mixture:
            softening = f";{self.temperature}" * (self.temperature != 1)
            yield from (f"{shape};{self.gmm}{softening}", words, mixture.priors[:, None], mixture.variances)
            return
        yield from (f"{shape};{self.n_nearest};{np.float32(self.gaussian)!s};{np.float32(self.off)!s}", words)
        if tree:
            yield from (f"nodes;{len(tree.centres)}", tree.centres, tree.parents[1:, None])

    @classmethod
    def read(cls, keyword: str, values: list[str], lines: Lines) -> "WordEncoding":
        form = keyword.partition("Numeric")[2]
        name = values[0] if values else "count"
        kind = encoding_class(name, has_ngrams=form == "NGram") if name in ENCODINGS else None
        if not (kind and issubclass(kind, WordEncoding)) or kind.name != name or (kind.needs_mixture and form != "GMM"):
            raise lines.unexpected("an encoding that suits this part")
        header = lines.fields("words")
        if len(header) not in ((3, 4) if form == "GMM" else (2, 3, 4, 5)):
            raise lines.unexpected("words;features;mode" if form == "GMM" else "words;features;a;gaussian;off")
        n_words = lines.whole(header[0], "the number of words", 1, MAX_WORDS)
        n_features = lines.whole(header[1], "the number of features", 1, MAX_COLUMNS)
        if form == "GMM":
            gmm = lines.whole(header[2], "the mode", 1, 2)
            temperature = lines.number(header[3], "a temperature", 0.01) if header[3:] else 1
            return kind(_read_mixture(lines, n_words, n_features), gmm=gmm, temperature=temperature)
        assignments = lines.whole(header[2], flag("-a"), 1) if len(header) > 2 else None
        gaussian, off = (float(np.float32(lines.number(text, "a distance", 0))) for text in [*header[3:], "0", "0"][:2])
        words = lines.matrix(n_words, n_features, "words")
        tree = _read_tree(lines, n_words, n_features) if form == "Tree" else None
        return kind(Codebook(words, tree=tree), 1, assignments, gaussian, off).with_rest(lines)

    def with_rest(self, lines: Lines) -> "WordEncoding":
        """Take the lines that follow the words."""
        return self

    def completed(self, stream: Stream, recipe: Recipe) -> "WordEncoding":
        """Learn whatever is left to learn once the words are known."""
        return self


def _read_mixture(lines: Lines, n_words: int, n_features: int) -> Codebook:
    means = lines.matrix(n_words, n_features, "means")
    priors = lines.not_negative(n_words, 1, "priors")[:, 0]
    variances = lines.not_negative(n_words, n_features, "variances")
    return Codebook(means, Mixture(priors, np.maximum(variances, np.finfo(np.float32).tiny)))


def _read_tree(lines: Lines, n_words: int, n_features: int) -> Tree:
    n_inner = lines.whole(lines.fields("nodes")[-1], "the number of inner nodes", 1, MAX_WORDS)
    centres = lines.matrix(n_inner, n_features, "nodes")
    # A parent stands before its children, so there is no cycle.
    stops = np.minimum(np.arange(1, n_inner + n_words), n_inner)[:, None]
    parents = lines.indexes(n_inner + n_words - 1, 1, "parents", stops)[:, 0]
    n_children = np.bincount(parents, minlength=n_inner)
    if not 1 <= n_children.min() <= n_children.max() <= MOST_CHILDREN:
        raise lines.error(f"each inner node needs 1 to {MOST_CHILDREN:,} children")
    return Tree(centres, np.concatenate([[-1], parents]))


def encoding_class(name: str, *, has_ngrams: bool = False) -> Any:
    return class_named("ngrams.Ngrams" if has_ngrams else ENCODINGS[name].step)


def has_words(recipe: Recipe) -> bool:
    return any(issubclass(encoding_class(name), WordEncoding) for name in recipe.encodings)


def with_recipe(codebook: Codebook, number: int, recipe: Recipe) -> WordEncoding:
    """Return the encoding that adds frames up in these words as the recipe says."""
    kind = encoding_class(recipe.encode, has_ngrams=bool(recipe.ngrams))
    gmm = recipe.gmm or (2 if kind.needs_mixture else 0)
    gaussian = float(np.float32(recipe.gaussian))
    off = float(np.float32(recipe.off))
    codebook = codebook if gmm else replace(codebook, mixture=None)
    return kind(codebook, number, recipe.assignments, gaussian, off, gmm, float(recipe.temperature) if gmm else 1)


def fit_numeric(
    raw: Stream, stream: Stream, number: int, recipe: Recipe, classes: pl.Series | None
) -> Iterator[Encoding]:
    """Yield a group's encodings, which share their words. `classes` has each bag's, for -supervised."""
    codebook = None
    for name in recipe.encodings:
        kind = encoding_class(name)
        if issubclass(kind, WordEncoding):
            codebook = codebook or learn_codebook(stream, number, recipe, classes)
            yield with_recipe(codebook, number, replace(recipe, encode=name)).completed(stream, recipe)
        else:
            yield kind.fit(raw if kind.takes_raw_frames else stream, number, recipe)


# Groups of options that cannot go together, with the reason.
_CONFLICTS = (
    ("posteriors", "distances", "posteriors already weight the words"),
    ("posteriors", "merging", "merged words have no variances"),
    ("n-grams", "posteriors", "n-grams are whole counts of nearest words"),
    ("n-grams", "distances", "n-grams are whole counts of nearest words"),
    ("n-grams", "vectors", "n-grams are whole counts of nearest words"),
    ("vectors", "weighting", "that weighting is for counts, and these vectors are signed"),
    ("tree", "merging", "the words would not form one tree"),
    ("tree", "classes", "the words would not form one tree"),
)


def fewest_columns(recipe: Recipe, n_features: int) -> int:
    """Return the fewest columns that the recipe can give. Refuse one that has no meaning, before any frame is read."""
    kinds = [encoding_class(name) for name in recipe.encodings]
    of_words = [kind for kind in kinds if issubclass(kind, WordEncoding)]
    are_signed = any(kind not in of_words or kind.parts for kind in kinds)
    options = (
        ("posteriors", flag("-gmm"), recipe.gmm > 0),
        ("posteriors", advice("-encode", recipe.encode), any(kind.needs_mixture for kind in of_words)),
        ("distances", flag("-off"), recipe.off > 0),
        ("distances", flag("-gaussian"), recipe.gaussian > 0),
        ("vectors", advice("-encode", recipe.encode), are_signed),
        ("n-grams", f"{flag('-unigram')}, {flag('-bigram')} or {flag('-trigram')}", bool(recipe.ngrams)),
        ("weighting", advice("-norm", recipe.norm), recipe.norm in (1, 2)),
        ("weighting", flag("-idf"), recipe.idf),
        ("weighting", flag("-log"), recipe.log),
        ("merging", flag("-reduce"), recipe.reduce < 1),
        ("classes", flag("-supervised"), recipe.supervised),
        ("tree", advice("-c", "tree"), recipe.method == "tree"),
    )
    in_use = {group: spelling for group, spelling, is_used in options if is_used}
    if "posteriors" in in_use and not recipe.method.startswith("em"):
        raise XbowError(
            f"{in_use['posteriors']} needs a mixture, but {flag('-c')} is {recipe.method}. Give "
            f"{advice('-c', 'em-kmeans++')}."
        )
    if recipe.temperature != 1 and not ("posteriors" in in_use or recipe.auto):
        raise XbowError(
            f"{flag('-temperature')} softens posteriors. Give {flag('-gmm')} or {advice('-encode', 'fisher')}."
        )
    for first, second, reason in _CONFLICTS:
        if first in in_use and second in in_use:
            raise XbowError(f"{in_use[first]} cannot go with {in_use[second]}: {reason}. Leave one out.")
    check_combinations(min(recipe.assignments, recipe.size), max(recipe.ngrams, default=0))
    n_words = check_recipe(recipe, n_features)
    return 1 if recipe.ngrams else n_words * sum(len(kind.parts) * n_features or 1 for kind in of_words)


def check_combinations(n_nearest: int, length: int) -> None:
    if n_nearest**length > MAX_COMBINATIONS:
        raise XbowError(
            f"{advice('-a', n_nearest)} starts {n_nearest**length:,} n-grams of {length} words at each frame; the "
            f"limit is {MAX_COMBINATIONS:,}. Lower {flag('-a')}."
        )
