"""What rows show of their columns. Evidence adds up over blocks, in memory that does not follow the rows."""

from collections.abc import Sequence
from functools import reduce
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints, Mask
from xbow.core.cells import DURATION
from xbow.core.record import record
from xbow.formats.readers.sample import Sample
from xbow.kernels.groups import distinct, run_starts

T = TypeVar("T")

MISSING = ["", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "undefined", "--undefined--"]
KEPT_RUNS = 1000  # enough to tell whether values come back, and whether they are few
OUTER_COLUMNS = 16  # ids and labels stand near the ends of a row, so the runs of numbers are kept there only
EDGE_BYTES = 32 << 20  # for the rows that link a bag's frames across blocks


class Counts(NamedTuple, Generic[T]):
    """How many of a column's cells are of each sort."""

    numbers: T
    fractions: T
    runs: T  # of equal cells within one file
    rises: T  # from one row to the next
    falls: T
    words: T  # cells that are neither numbers nor missing
    tokens: T  # in the words
    spaced: T
    durations: T
    dates: T
    file_names: T
    with_digits: T
    padded: T  # numbers such as 007


class Moves(NamedTuple, Generic[T]):
    """What a column does, somewhere, from one frame of a bag to the next."""

    rises: T
    falls: T
    stays: T
    lapses: T  # from a value to a missing one, or back


@record
class Stretch:
    """Consecutive rows, whatever their bags."""

    n_rows: int
    counts: Ints  # (n_columns, len(Counts))
    lowest: Floats  # (n_columns,); a word counts as its hash
    highest: Floats
    runs: dict[int, Floats]  # for some places among the columns: the file and the value of the first runs
    end_files: Ints  # of the first and the last row
    end_values: Floats


@record
class Bagged:
    """The same rows, bag by bag."""

    moves: Mask  # (n_columns, len(Moves))
    keys: Ints  # the bag of each of the edges
    edges: Floats  # the first and the last row of each bag
    n_bags: int
    n_forgotten: int  # bags without edges


@record
class Evidence:
    columns: list[int]
    stretch: Stretch
    bagged: Bagged

    @property
    def n_steps(self) -> int:
        """How many frames follow another of their bag."""
        return self.stretch.n_rows - self.bagged.n_bags

    def __len__(self) -> int:
        """About its bytes."""
        return self.bagged.edges.nbytes + self.bagged.keys.nbytes + 16 * KEPT_RUNS * len(self.stretch.runs)


@record
class Observed:
    """Rows that have been looked at, but for their bags."""

    columns: list[int]
    values: Floats  # (n_rows, n_columns); a word counts as its hash
    stretch: Stretch

    def in_bags(self, bags: Ints | None) -> Evidence:
        """`bags` has a number for each row's bag; None makes each row a bag."""
        if bags is not None:
            return Evidence(self.columns, self.stretch, _by_bag(bags, self.values))
        n_rows, no_moves = len(self.values), np.zeros((len(self.columns), len(Moves._fields)), bool)
        return Evidence(self.columns, self.stretch, Bagged(no_moves, np.empty(0, int), self.values[:0], n_rows, n_rows))


def observe(sample: Sample, files: Ints) -> Observed:
    """Look at one row or more. `files` has a number for each row's file."""
    values = sample.numbers.copy()
    word_counts = np.zeros((len(sample.columns), 8), np.int64)
    for column, cells in sample.strings.items():
        place = sample.columns.index(column)
        values[:, place], word_counts[place] = _words(cells, values[:, place])
    steps = _steps(files, values)
    starts = np.vstack([np.ones_like(steps.rises, shape=(1, values.shape[1])), ~steps.stays])
    is_fraction = np.isfinite(sample.numbers) & (sample.numbers != np.rint(sample.numbers))
    marks = (~np.isnan(sample.numbers), is_fraction, starts, steps.rises, steps.falls)
    counts = np.column_stack([*(np.count_nonzero(mark, axis=0) for mark in marks), word_counts])

    places = range(len(sample.columns))
    with_runs = {*places[:OUTER_COLUMNS], *places[-OUTER_COLUMNS:], *map(sample.columns.index, sample.strings)}
    firsts = {place: np.flatnonzero(starts[:, place])[:KEPT_RUNS] for place in with_runs}
    runs = {place: np.column_stack([files[rows], values[rows, place]]) for place, rows in firsts.items()}
    extremes = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    stretch = Stretch(len(values), counts, *extremes, runs, files[[0, -1]], values[[0, -1]])
    return Observed(sample.columns, values, stretch)


def merge(parts: Sequence[Evidence]) -> Evidence:
    """Return the evidence of all the rows, which follow each other in this order."""
    bagged = [part.bagged for part in parts]
    linked = _by_bag(np.concatenate([part.keys for part in bagged]), np.vstack([part.edges for part in bagged]))
    moves = np.logical_or.reduce([part.moves for part in (linked, *bagged)])
    n_forgotten = sum(part.n_forgotten for part in bagged)
    total = Bagged(moves, linked.keys, linked.edges, linked.n_bags + n_forgotten, linked.n_forgotten + n_forgotten)
    return Evidence(parts[0].columns, reduce(_joined, (part.stretch for part in parts)), total)


def _words(cells: pl.Series, numbers: Floats) -> tuple[Floats, list[int]]:
    """Return the column's values, with a hash for each word, and the counts from Counts.words on."""
    starts = np.flatnonzero(run_starts(cells))
    firsts, lengths = cells.gather(starts), np.diff(starts, append=len(cells))
    is_word = np.isnan(numbers[starts]) & ~firsts.str.to_lowercase().is_in(MISSING).to_numpy()
    hashes = (firsts.hash().to_numpy() >> 12).astype(np.float64)
    patterns = (r"\S\s+\S", DURATION, r"^\d{4}-\d\d-\d\d(?:$|[ T]\d)", r"[^\s.]\.[A-Za-z][A-Za-z0-9]{1,4}$", r"\d")
    n_tokens = firsts.str.count_matches(" ", literal=True).to_numpy() + 1
    marks = (1, n_tokens, *(firsts.str.contains(pattern).to_numpy() for pattern in patterns))
    counts = [int(lengths @ (is_word * mark)) for mark in marks]
    n_padded = int(lengths @ firsts.str.contains(r"^0\d+$").to_numpy())
    return np.repeat(np.where(is_word, hashes, numbers[starts]), lengths), [*counts, n_padded]


def _steps(groups: Ints, values: Floats) -> Moves[Mask]:
    """Compare each row with the next, where both are of one group."""
    before, after, is_step = values[:-1], values[1:], (groups[:-1] == groups[1:])[:, None]
    was_missing, is_missing = np.isnan(before), np.isnan(after)
    stays = (after == before) | (was_missing & is_missing)
    return Moves(*(is_step & mark for mark in (after > before, after < before, stays, was_missing != is_missing)))


def _by_bag(keys: Ints, values: Floats) -> Bagged:
    firsts = np.flatnonzero(np.diff(keys, prepend=keys[:1] + 1))
    if len(distinct(keys[firsts])) < len(firsts):  # frames mostly come bag by bag, and need no sorting
        order = np.argsort(keys, kind="stable")
        return _by_bag(keys[order], values[order])
    n_compared = len(keys) if len(firsts) < len(keys) else 0  # bags of one row have no steps
    moves = np.column_stack([mark.any(axis=0) for mark in _steps(keys[:n_compared], values[:n_compared])])
    lasts = np.append(firsts[1:], len(keys))[: len(firsts)] - 1
    n_kept = min(len(firsts), EDGE_BYTES // (16 * values.shape[1] + 16))
    edges = distinct(np.column_stack([firsts, lasts])[len(firsts) - n_kept :].ravel())
    return Bagged(moves, keys[edges], values[edges], len(firsts), len(firsts) - n_kept)


def _joined(first: Stretch, second: Stretch) -> Stretch:
    files, values = (
        np.array([first.end_files[1], second.end_files[0]]),
        np.stack([first.end_values[1], second.end_values[0]]),
    )
    step = Moves(*(mark[0] for mark in _steps(files, values)))
    counts = first.counts + second.counts
    for name, change in (("runs", -1 * step.stays), ("rises", step.rises), ("falls", step.falls)):
        counts[:, Counts._fields.index(name)] += change
    runs = {
        place: np.vstack([own, second.runs[place][int(step.stays[place]) :]])[:KEPT_RUNS]
        for place, own in first.runs.items()
        if place in second.runs
    }
    lowest, highest = np.fmin(first.lowest, second.lowest), np.fmax(first.highest, second.highest)
    end_files = np.array([first.end_files[0], second.end_files[1]])
    end_values = np.stack([first.end_values[0], second.end_values[1]])
    return Stretch(first.n_rows + second.n_rows, counts, lowest, highest, runs, end_files, end_values)
