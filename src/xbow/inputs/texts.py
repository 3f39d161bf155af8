"""Texts as frames: each of their tokens becomes a vector."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.frames import Frames
from xbow.core.index import label_headings
from xbow.core.layout import FEATURE, LABEL, NAME, TIME, Layout
from xbow.core.model import Model, StoredModel
from xbow.engine.corpus import Block, Corpus, KeptCorpus, Part
from xbow.extract.interface import TextExtractor
from xbow.inputs.stored import expected_by, fitted
from xbow.schema.stored import fits, misfit


def token_frames(extractor: TextExtractor, texts: KeptCorpus) -> Corpus:
    """Return a frame for each token, with the name, the time and the labels of its row."""

    def parts() -> Iterator[Part]:
        for block, rows, make_features in extractor.jobs(texts):
            yield partial(_filled, _without_features(block, rows), make_features)

    return Corpus(parts=parts(), runner=texts.runner)


def token_model(extractor: TextExtractor, texts: Model, stored: StoredModel | None, origin: str) -> Model:
    """Return the model for the frames of texts that were read for another."""
    is_timed, n_labels = TIME in texts.layout.roles, texts.layout.roles.count(LABEL)
    roles = NAME + TIME * is_timed + FEATURE * len(extractor.headings) + LABEL * n_labels
    headings = ("name", *["time"] * is_timed, *extractor.headings, *label_headings(n_labels))
    layout = Layout.of_one_codebook(roles, headings)
    if stored is None:
        return Model(layout=layout, naming=texts.naming, extraction=extractor.extraction)
    if not fits(expected_by(stored), layout, has_own_features=False):
        raise misfit(expected_by(stored), layout, origin)
    return fitted(stored, layout, origin, has_own_features=False)


def _without_features(block: Frames, rows: Ints) -> Frames:
    used, owners = np.unique(block.owners[rows], return_inverse=True)
    features = np.empty((len(rows), 0), np.float32)
    return Frames(
        block.origin, block.names[used], owners, features, block.times[rows], block.audible[rows], pl.DataFrame()
    )


def _filled(frames: Frames, make_features: Callable[[], Floats]) -> Block:
    return Block(replace(frames, features=make_features()))
