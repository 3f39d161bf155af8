"""Pooling. It is a sum, so blocks are encoded on their own, on any thread or worker, and added."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from xbow.core import log
from xbow.core.arrays import Floats, Ints
from xbow.core.errors import XbowError
from xbow.core.frames import Frames, Units
from xbow.core.model import Model, Scaling
from xbow.core.record import record
from xbow.encode.assign import Assigner
from xbow.encode.cells import locate
from xbow.encode.spans import Spans
from xbow.encode.sums import FRAMES, TERMS, Part, Steps, Sums, Tally, add_up
from xbow.encode.terms import count_terms, terms_of
from xbow.engine.corpus import Corpus
from xbow.kernels.scaling import scale

SAMPLED_EVERY = 16  # frames, to be compared with the input scaling
# The scaled values beyond which a frame is far outside the frames that the scaling was learned from.
USUAL_RANGE = {"standardize": (-6, 6), "normalize": (-1, 2)}


@record
class Pooling:
    """What is wanted beyond one plain set of sums."""

    assignments: Sequence[int] = ()  # the values of -a to pool for, instead of the codebooks' own
    is_sparse: bool = False  # counts may be held sparsely
    open_units: Callable[[], AbstractContextManager[Callable[[Units], None]]] | None = None  # takes each block's words
    has_times: bool = False  # the units get the frames' times


def pool(corpus: Corpus, model: Model, spans: Spans, pooling: Pooling) -> Sums:
    """Add up the corpus by cell."""
    if pooling.open_units and not model.codebooks:
        raise XbowError("-oi lists the numeric words of each frame, but this input is text alone. Leave it out.")
    pooler = _Pooler(model, spans, pooling)

    def blocks() -> Iterator[Sums]:
        with pooling.open_units() if pooling.open_units else nullcontext() as take_units:
            for sums, units in corpus.map("encoding", pooler):
                if units and take_units:
                    take_units(units)
                yield sums

    return add_up(blocks())


def warn_of_far_frames(tally: Tally, model: Model) -> None:
    """Frames in another unit, or in other columns, still have a nearest word. They show by leaving the scaling."""
    far = np.flatnonzero(2 * tally.n_far > tally.n_sampled)
    if len(far):
        example = model.layout.describe(model.layout.features[far[0]])
        log.warning(
            f"most frames lie far outside the codebook's scaling in {len(far):,} of {len(tally.n_far):,} features, "
            f"such as {example}. Were they extracted as the training frames were?"
        )


class _Pooler:
    def __init__(self, model: Model, spans: Spans, pooling: Pooling) -> None:
        self.model, self.spans, self.scaling = model, spans, model.feature_scaling
        self.wants_units, self.has_times = pooling.open_units is not None, pooling.has_times
        self.assigners = [
            Assigner(book, pooling.assignments or [book.n_nearest], ordered=self.wants_units, sparse=pooling.is_sparse)
            for book in model.codebooks
        ]

    def __call__(self, block: Frames) -> tuple[Sums, Units | None]:
        cells, homes = locate(block, self.spans)
        n_silent = len(block) - int(np.count_nonzero(block.audible))
        rows = np.where(block.audible, homes, len(cells)) if n_silent else homes  # the row after the last is in no bag
        matrices = {FRAMES: np.bincount(rows, minlength=len(cells) + 1)[:-1, None].astype(np.float32)}
        if dictionary := self.model.dictionary:
            matrices[TERMS] = count_terms(terms_of(block, dictionary.tokeniser), dictionary, rows, len(cells))

        features, words = scale(block.features, self.scaling), {}
        for place, (assigner, positions) in enumerate(zip(self.assigners, self.model.layout.positions, strict=True)):
            for n_nearest, pooled in assigner.pool(features[:, positions], rows, len(cells)).items():
                part = Part("words", place, n_nearest)
                matrices[part], words[part] = pooled

        steps = []
        if any(codebook.runs for codebook in self.model.codebooks):
            steps = [Steps(homes, block.times if self.spans.needs_times else None, block.audible, words)]
        sampled = features[::SAMPLED_EVERY][block.audible[::SAMPLED_EVERY]]
        n_early = int(np.count_nonzero(block.times < 0))
        tally = Tally(len(block), n_silent, n_early, len(sampled), _count_far(sampled, self.scaling))
        units = Units(block.names["name"], block.owners, block.times if self.has_times else None, list(words.values()))
        return Sums(cells, matrices, steps, tally), units if self.wants_units else None


def _count_far(scaled: Floats, scaling: Scaling | None) -> Ints:
    low, high = USUAL_RANGE[scaling.kind] if scaling else (-np.inf, np.inf)
    return np.count_nonzero((scaled < low) | (scaled > high), axis=0)
