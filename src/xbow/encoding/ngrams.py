"""N-grams of words over consecutive frames. With -a, every combination of the frames' nearest words counts once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.errors import XbowError, counted, flag
from xbow.core.frames import Frames
from xbow.core.settings import Recipe
from xbow.encoding.step import Line
from xbow.encoding.words import BATCH_BYTES, WordEncoding, check_combinations
from xbow.engine.corpus import Stream
from xbow.io.lines import Lines
from xbow.kernels.groups import add_counts
from xbow.kernels.parallel import imap, slices

OPTIONS = {1: "unigram", 2: "bigram", 3: "trigram"}


@dataclass(eq=False)
class Ngrams(WordEncoding):
    """An n-gram belongs to the bags of its first frame, and may go on in another block."""

    ngrams: dict[int, Ints] = field(default_factory=dict)  # for each length, those to count: (n_ngrams, length)
    limits: dict[int, int] = field(default_factory=dict)  # how many of each length were asked for

    name = "count"
    form = "NGram"
    needs_neighbours = True

    @property
    def n_columns(self) -> int:
        return sum(map(len, self.ngrams.values()))

    def completed(self, stream: Stream, recipe: Recipe) -> Self:
        return replace(self, limits=recipe.ngrams).with_assignments(recipe.assignments, stream)

    def with_assignments(self, n_nearest: int, stream: Stream) -> Self:
        own = replace(self, assignments=n_nearest)
        blocks = own.known(stream)
        return replace(own, ngrams={length: own._most_frequent(blocks, length, n) for length, n in self.limits.items()})

    def known(self, stream: Stream) -> Sequence[Ints]:
        """Return the words of each frame and of those that follow it, of shape (n_frames, length, n_nearest).

        Where a recording ends or a frame is silent, the words are n_words, which is none.
        """
        n_words = len(self.codebook.words)
        length = max(self.limits or self.ngrams)
        if n_words**length >= 1 << 63:
            raise XbowError(
                f"N-grams of {length} among {n_words:,} words are too many to number. Lower {flag('-size')}."
            )
        found = np.concatenate(super().known(stream) or list(self.search(stream)))[:, : self.n_nearest]
        recordings, times, audible = map(np.concatenate, zip(*stream.blocks.map("ordering", _order_of), strict=True))
        # With windows the frames may come in any order, and n-grams follow time.
        order = np.lexsort((times, recordings)) if stream.segmenter.needs_times else np.arange(len(found))
        recordings = recordings[order]
        audible = audible[order]
        following = np.full((len(found), length, self.n_nearest), n_words, found.dtype)
        starts = np.flatnonzero(audible)
        for step in range(length):
            starts = starts[starts + step < len(order)]
            starts = starts[audible[starts + step] & (recordings[starts + step] == recordings[starts])]
            following[order[starts], step] = found[order[starts + step]]
        return np.split(following, np.cumsum(stream.blocks.sizes)[:-1])

    def add_up(self, block: Frames, rows: Ints, n_rows: int, known: Any, *, sparse: bool) -> Floats:
        counts = self.zeros(n_rows)
        offset = 0
        for length, ngrams in self.ngrams.items():
            wanted = np.ravel_multi_index(tuple(ngrams.T), (len(self.codebook.words),) * length)
            order = np.argsort(wanted)
            for starts, codes in self._codes(known, length):
                hits = np.flatnonzero(pl.Series(codes.ravel()).is_in(pl.Series(wanted).implode()).to_numpy())
                columns = offset + order[wanted[order].searchsorted(codes.ravel()[hits])]
                np.add.at(counts.ravel(), rows[starts[hits // codes.shape[1]]] * self.n_columns + columns, 1.0)
            offset += len(ngrams)
        return counts[:-1]

    def _codes(self, following: Ints, length: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield batches of the frames at which an n-gram starts, with a number for each of their combinations."""
        n_words = len(self.codebook.words)
        all_starts = np.flatnonzero(following[:, length - 1, 0] < n_words)
        for part in slices(len(all_starts), 8 * self.n_nearest**length, BATCH_BYTES):
            starts = all_starts[part]
            codes = np.zeros((len(starts), 1), np.int64)
            for step in range(length):
                codes = (codes[:, :, None] * n_words + following[starts, step][:, None]).reshape(len(starts), -1)
            yield starts, codes

    def _most_frequent(self, blocks: Sequence[Ints], length: int, n_wanted: int) -> Ints:
        """Return the most frequent n-grams in index order, of shape (n_wanted, length). Lower indexes win a tie."""
        n_words = len(self.codebook.words)
        lowest = np.arange(min(n_wanted, n_words**length))  # these fill the list if too few occur

        def counts(following: Ints) -> pl.DataFrame:
            tables = (np.unique_counts(codes) for _, codes in self._codes(following, length))
            return add_counts(chain([none], (pl.DataFrame({"key": keys, "count": n}) for keys, n in tables)))

        none = pl.DataFrame({"key": lowest, "count": np.zeros_like(lowest)})
        best = add_counts(imap(counts, blocks)).top_k(n_wanted, by=["count", "key"], reverse=[False, True])
        return np.column_stack(np.unravel_index(best["key"].sort().to_numpy(), (n_words,) * length))

    def meanings(self) -> pl.Series:
        listed = [" ".join(map(str, ngram)) for ngrams in self.ngrams.values() for ngram in ngrams.tolist()]
        return "words " + pl.Series(listed, dtype=pl.String)

    def options(self) -> dict[str, Any]:
        return super().options() | {OPTIONS[length]: len(ngrams) for length, ngrams in self.ngrams.items()}

    def sentences(self) -> Iterator[str]:
        yield from super().sentences()
        for length, ngrams in self.ngrams.items():
            yield (
                f"Bags count {counted(len(ngrams), 'frequent n-gram')} of {counted(length, 'word')} over consecutive "
                "frames."
            )

    def lines(self) -> Iterator[Line]:
        yield from super().lines()
        yield ";".join(str(int(length in self.ngrams)) for length in OPTIONS)
        for ngrams in self.ngrams.values():
            yield from (f"num;{len(ngrams)}", ngrams)

    def with_rest(self, lines: Lines) -> Self:
        used = [mark.strip() for mark in lines.fields("n-grams")]
        ngrams = {}
        if len(used) != len(OPTIONS) or not {"1"} <= set(used) <= {"0", "1"}:
            raise lines.unexpected("which n-grams are in use, as in 0;1;0")
        for length in (length for length, mark in enumerate(used, 1) if mark == "1"):
            check_combinations(self.n_nearest, length)
            n_ngrams = lines.whole(lines.fields("n-grams")[-1], "the number of n-grams", 1)
            ngrams[length] = lines.indexes(n_ngrams, length, "n-grams", len(self.codebook.words))
        return replace(self, ngrams=ngrams)


def _order_of(block: Frames) -> tuple[Ints, Floats, Mask]:
    return block.ids[block.recordings], block.times, block.audible
