"""A codebook from a stream: from a sample of all its frames or, with -supervised, from those of each class."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from xbow.codebooks.codebook import Codebook
from xbow.codebooks.sampling import gather, sample, sample_size
from xbow.codebooks.words import WITHOUT_FRAMES, join_classes, learn_words, reduce_words
from xbow.core import log
from xbow.core.arrays import Floats, Ints
from xbow.core.bags import label_columns
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.frames import Frames
from xbow.core.labels import UNKNOWN, are_numbers
from xbow.core.layout import Layout, Positions, width_of
from xbow.core.settings import Recipe
from xbow.engine.corpus import Stream
from xbow.engine.segmenters import Segmenter, keys_of

NEARLY_ALL = 0.9  # of the variance
JUDGED_FRAMES = 2000


def learn_codebook(stream: Stream, number: int, recipe: Recipe, classes: pl.Series | None) -> Codebook:
    """`classes` has each bag's class, if each class is to get its share of the words."""
    positions = stream.groups[number]
    members = [] if classes is None else _split_classes(stream, classes)
    if recipe.method in WITHOUT_FRAMES:  # each class would only repeat the same words
        size = len(members) * math.ceil(recipe.size / len(members)) if members else recipe.size
        codebook = learn_words(np.empty((0, width_of(positions)), np.float32), replace(recipe, size=size))
    elif members:
        codebook = _learn_by_class(stream, positions, members, recipe)
    else:
        frames = gather(stream.blocks, _sample(sum(stream.blocks.sizes), recipe), positions)
        if recipe.auto:  # it never refuses for too few frames
            recipe = replace(recipe, size=min(recipe.size, _n_distinct(frames)))
        codebook = learn_words(frames, recipe)
        if not (recipe.is_scaled or recipe.method.endswith("norm")):
            _warn_of_one_feature(frames, stream.intake.layout, number)
    return replace(codebook, words=reduce_words(codebook.words, recipe.reduce)) if recipe.reduce < 1 else codebook


def _n_distinct(frames: Floats) -> int:
    return len(np.unique(np.round(frames @ np.linspace(1, 2, frames.shape[1]), 3)))


def _warn_of_one_feature(frames: Floats, layout: Layout, number: int) -> None:
    """Distances between frames that nothing has scaled may come from a single feature."""
    some_frames = frames[:: 1 + len(frames) // JUDGED_FRAMES]
    variances = some_frames.var(axis=0, dtype=np.float64)
    if np.count_nonzero(variances) > 1 and (share := variances.max() / variances.sum()) > NEARLY_ALL:
        log.warning(
            f"{layout.describe(layout.groups[number][variances.argmax()])} holds {share:.0%} of the features' "
            f"variance, so the words follow little else. {advice('-standardizeInput')} gives all features the same "
            "weight"
        )


def _sample(n_frames: int, recipe: Recipe) -> Ints:
    n_wanted = sample_size(recipe.n_train, recipe.size, n_frames)
    if recipe.n_train is None and n_wanted < n_frames:
        log.info(
            f"learning from a sample of {n_wanted:,} of the {n_frames:,} frames; {advice('-numTrain', '0')} takes all"
        )
    return sample(n_frames, n_wanted)


@dataclass(eq=False)
class Members:
    """The frames order[start:stop] of some bags, bag after bag. Windows overlap, so they are never listed."""

    label: str
    order: Ints
    starts: Ints
    stops: Ints

    def __len__(self) -> int:
        return int((self.stops - self.starts).sum())

    def take(self, places: Ints) -> Ints:
        ends = np.cumsum(self.stops - self.starts)
        bags = ends.searchsorted(places, side="right")
        return self.order[self.stops[bags] - ends[bags] + places]


def classes_of(index: pl.DataFrame) -> pl.Series:
    """Return each bag's class, null where it is not known."""
    if len(columns := label_columns(index)) != 1:
        raise XbowError(
            f"{flag('-supervised')} needs one label for each bag, but there are {len(columns)}. Give it with "
            f"{flag('-l')} or {flag('-label')}."
        )
    classes = index[columns[0]].replace(UNKNOWN, None)
    if classes.is_null().all() or are_numbers(classes):
        raise XbowError(f"{flag('-supervised')} needs classes, but the labels are numbers or unknown. Leave it out.")
    return classes


def _split_classes(stream: Stream, classes: pl.Series) -> list[Members]:
    """Return each class's frames, the classes in order of their first bag."""
    keys = np.concatenate(list(stream.blocks.map("finding classes", partial(_audible_keys, stream.segmenter))))
    order = np.argsort(keys, kind="stable")
    starts, stops = (np.searchsorted(keys[order], bounds) for bounds in stream.ranges.bounds())
    groups = classes.to_frame("label").with_row_index("bag").drop_nulls().partition_by("label")
    return [Members(group["label"][0], order, starts[group["bag"]], stops[group["bag"]]) for group in groups]


def _audible_keys(segmenter: Segmenter, block: Frames) -> Ints:
    """A silent frame is in no bag, and so in no class."""
    return np.where(block.audible, keys_of(block, segmenter), np.iinfo(np.int64).max)


def _learn_by_class(stream: Stream, positions: Positions, classes: list[Members], recipe: Recipe) -> Codebook:
    n_train = recipe.n_train and math.ceil(recipe.n_train / len(classes))
    share = replace(recipe, size=math.ceil(recipe.size / len(classes)), n_train=n_train)
    codebooks = []
    for members in classes:
        try:
            frames = gather(stream.blocks, members.take(_sample(len(members), share)), positions)
            codebooks.append(learn_words(frames, share))
        except XbowError as error:
            raise XbowError(f"{flag('-supervised')}, class {shown(members.label)}: {error.marked}") from error
    return join_classes(codebooks, [len(members) for members in classes])
