"""The numeric codebooks and the input scaling of a model, from a kept corpus."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from xbow.core import log
from xbow.core.arrays import Floats, Ints
from xbow.core.encodings import ENCODINGS
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames
from xbow.core.layout import Layout
from xbow.core.model import Codebook, Model, Scaling, ScalingKind
from xbow.core.recipe import Recipe
from xbow.core.settings import Settings
from xbow.engine.corpus import KeptCorpus
from xbow.kernels.scaling import Summary, combine, summarise
from xbow.learn.classes import Members
from xbow.learn.sampling import gather, sample, sample_size
from xbow.learn.words import WITHOUT_FRAMES, join_classes, learn_words, reduce_words


def learn_input_scaling(corpus: KeptCorpus, layout: Layout, kind: ScalingKind) -> Scaling:
    features = combine(corpus.map("measuring", partial(_summarise, kind)), kind)
    return features.spread(layout.features, len(layout.roles))


def _summarise(kind: ScalingKind, block: Frames) -> Summary:
    return summarise(block.features, kind)


def learn_codebooks(
    corpus: KeptCorpus, model: Model, settings: Settings, classes: list[Members] | None
) -> tuple[Codebook, ...]:
    """Learn the words of each numeric codebook."""
    layout, codebooks = model.layout, []
    for (number, columns), positions in zip(layout.groups.items(), layout.positions, strict=True):
        recipe = settings.recipe(number)
        scaling = model.input_scaling and model.input_scaling.take(list(columns))
        read = partial(gather, corpus, positions=positions, scaling=scaling, width=len(columns))
        if recipe.method in WITHOUT_FRAMES:  # each class would only repeat the same words
            size = len(classes) * math.ceil(recipe.size / len(classes)) if classes else recipe.size
            codebook = learn_words(np.empty((0, len(columns)), np.float32), replace(recipe, size=size))
        elif classes:
            codebook = _learn_by_class(read, classes, recipe)
        else:
            codebook = learn_words(read(_sample(sum(corpus.sizes), recipe)), recipe)
        codebooks.append(with_assignment(codebook, recipe))
    return tuple(codebooks)


def _learn_by_class(read: Callable[[Ints], Floats], classes: list[Members], recipe: Recipe) -> Codebook:
    n_train = recipe.n_train and math.ceil(recipe.n_train / len(classes))
    share = replace(recipe, size=math.ceil(recipe.size / len(classes)), n_train=n_train)
    codebooks = []
    for members in classes:
        try:
            codebooks.append(learn_words(read(members.take(_sample(len(members), share))), share))
        except XbowError as error:
            raise XbowError(f"-supervised, class {shown(members.label)}: {error.message}") from error
    return join_classes(codebooks, [len(members) for members in classes])


def _sample(n_frames: int, recipe: Recipe) -> Ints:
    n_wanted = sample_size(recipe.n_train, recipe.size, n_frames)
    if recipe.n_train is None and n_wanted < n_frames:
        log.info(f"learning from a sample of {n_wanted:,} of the {n_frames:,} frames; `-numTrain 0` takes all")
    return sample(n_frames, n_wanted)


def with_assignment(codebook: Codebook, recipe: Recipe) -> Codebook:
    """Complete learned words with the recipe's way of assigning frames. The runs to count are chosen later."""
    gmm = recipe.gmm or (2 if ENCODINGS[recipe.encode].needs_mixture else 0)
    return replace(
        codebook,
        words=reduce_words(codebook.words, recipe.reduce) if recipe.reduce < 1 else codebook.words,
        mixture=codebook.mixture if gmm else None,
        assignments=recipe.assignments,
        gaussian=float(np.float32(recipe.gaussian)),
        off=float(np.float32(recipe.off)),
        gmm=gmm,
        encode=recipe.encode,
        runs={length: np.empty((0, length), np.intp) for length in recipe.runs},
    )
