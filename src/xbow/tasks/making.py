"""The bags of all streams side by side: with models that are learned, at each point of a grid, or with stored ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Matrix, side_by_side
from xbow.core.bags import BagTable
from xbow.core.identity import column_meanings, fingerprint
from xbow.core.index import label_columns
from xbow.core.labels import LabelKind
from xbow.core.limits import check_bags
from xbow.core.model import Chain, StoredModel
from xbow.core.option import as_list
from xbow.core.settings import Settings
from xbow.encode.plan import Plan
from xbow.encode.pool import Pooling, pool, warn_of_far_frames
from xbow.encode.sums import Sums
from xbow.inputs.tables import Source
from xbow.pipeline import add_words, check_settings, finish, learns_from_bags, prepare
from xbow.tasks.dataset import Dataset, keep, plan_of
from xbow.tasks.job import Job, about

MANY_WORDS = 10_000  # the search for these takes so long that the bags are first counted, in case they cannot fit
MOST_STORED_CLASSES = 1000  # more are ids


class Grid(NamedTuple):
    """The values to try, for all codebooks alike. None stands for each codebook's own."""

    sizes: Sequence[int | None] = (None,)
    assignments: Sequence[int | None] = (None,)

    @classmethod
    def of(cls, *given: Sequence[int]) -> "Grid":
        return cls(*(list(dict.fromkeys(as_list(values))) or [None] for values in given))


class Made(NamedTuple):
    chain: Chain
    bags: list[BagTable]  # of each partition, the training one first
    size: int | None = None
    assignments: int | None = None


def learn(
    train: Dataset,
    others: Sequence[Callable[[Chain], Dataset]] = (),
    grid: Grid = Grid(),  # noqa: B008 - it is a tuple
    pooling: Pooling = Pooling(),  # noqa: B008 - it is frozen
    *,
    with_bags: bool = True,
) -> Iterator[Made]:
    """Yield each point of the grid, with one search for each size. Each of `others` reads a partition for a chain."""
    pooling = replace(pooling, assignments=[n for n in grid.assignments if n])
    prepared, partitions = {}, list[Dataset]()
    for name, stream in train.streams.items():
        with about(name):
            n_columns = check_settings(stream.model.layout, _at(stream.settings, grid.sizes, grid.assignments))
            check_bags(len(train.plan.index) * (with_bags and not pooling.is_sparse), n_columns)
            prepared[name] = prepare(train.training(name), stream.model, stream.settings)
    for size in grid.sizes:
        models = {}
        for name, stream in train.streams.items():
            with about(name):
                models[name] = add_words(train.training(name), prepared[name], _at(stream.settings, [size], [None]))
        chain = Chain(models, _label_kinds(train.plan))
        if not with_bags and not any(
            learns_from_bags(models[name], own.settings) for name, own in train.streams.items()
        ):
            yield Made(chain, [], size)
            continue
        partitions = partitions or [train.for_chain(chain), *(read(chain) for read in others)]
        sums = [_pool(partition, chain, pooling) for partition in partitions]
        for n_nearest in grid.assignments:
            is_last = len(grid.assignments) == 1
            learned, bags = _finish(_assigning(chain, n_nearest), train, sums[0], is_training=True, may_use_up=is_last)
            applied = [
                _finish(learned, *own, may_use_up=is_last)[1] for own in zip(partitions[1:], sums[1:], strict=True)
            ]
            yield Made(learned, [bags, *applied], size, n_nearest)


def apply(job: Job, chain: Chain, pooling: Pooling = Pooling(), *, must_keep: bool = False) -> BagTable:  # noqa: B008
    """The frames are read once and not kept, unless a step needs them twice."""
    models = chain.streams.values()
    n_words = sum(len(codebook.words) for model in models for codebook in model.codebooks)
    if must_keep or any(model.standardize_by for model in models) or (n_words >= MANY_WORDS and not pooling.is_sparse):
        dataset = keep(job, chain)
        check_bags(len(dataset.plan.index) * (not pooling.is_sparse), chain.n_columns - sum(m.n_terms for m in models))
        return apply_to_kept(dataset, chain, pooling)

    def add_up(name: str, verdict: Source) -> tuple[Sums, Source]:
        return pool(
            verdict.corpus, verdict.model, job.spans, replace(pooling, has_times=verdict.schema.has_times)
        ), verdict

    pooled = job.read(add_up, chain)
    plan = plan_of(job, {name: (sums.cells.roster, verdict) for name, (sums, verdict) in pooled.items()})
    values = []
    for name, (sums, verdict) in pooled.items():
        with about(name):
            warn_of_far_frames(sums.tally, verdict.model)
            values.append(finish(sums, plan.ranges[name], job.spans, verdict.model, None)[1])
    return _joined(values, plan, chain)


def apply_to_kept(dataset: Dataset, chain: Chain, pooling: Pooling = Pooling()) -> BagTable:  # noqa: B008
    return _finish(chain, dataset, _pool(dataset, chain, pooling))[1]


def _at(settings: Settings, sizes: Sequence[int | None], assignments: Sequence[int | None]) -> Settings:
    """Return the settings with the largest of the values."""
    size, n_nearest = (max(filter(None, values), default=None) for values in (sizes, assignments))
    return replace(settings, size=size or settings.size, assignments=n_nearest or settings.assignments)


def _assigning(chain: Chain, n_nearest: int | None) -> Chain:
    def changed(model: StoredModel) -> StoredModel:
        return replace(model, codebooks=tuple(replace(codebook, assignments=n_nearest) for codebook in model.codebooks))

    return replace(chain, streams={name: changed(m) for name, m in chain.streams.items()}) if n_nearest else chain


def _pool(dataset: Dataset, chain: Chain, pooling: Pooling) -> dict[str, Sums]:
    sums = {}
    for name, stream in dataset.streams.items():
        with about(name):
            model = replace(stream.model, codebooks=chain.streams[name].codebooks)
            sums[name] = pool(stream.corpus, model, dataset.spans, replace(pooling, has_times=stream.has_times))
    return sums


def _finish(
    chain: Chain, dataset: Dataset, sums: Mapping[str, Sums], *, is_training: bool = False, may_use_up: bool = True
) -> tuple[Chain, BagTable]:
    models, values = {}, []
    for name, stream in dataset.streams.items():
        with about(name):
            if not is_training:
                warn_of_far_frames(sums[name].tally, stream.model)
            learning, ranges = stream.settings if is_training else None, dataset.plan.ranges[name]
            models[name], own = finish(
                sums[name], ranges, dataset.spans, chain.streams[name], learning, may_use_up=may_use_up
            )
            values.append(own)
    chain = replace(chain, streams=models)
    is_supervised = is_training and any(stream.settings.supervised for stream in dataset.streams.values())
    return chain, replace(_joined(values, dataset.plan, chain), is_fitted_to_labels=is_supervised)


def _joined(values: list[Matrix], plan: Plan, chain: Chain) -> BagTable:
    bags = BagTable(plan.index, side_by_side(values), plan.label_names, column_meanings(chain), (), fingerprint(chain))
    return bags if plan.is_written.all() else bags.take(np.flatnonzero(plan.is_written))


def _label_kinds(plan: Plan) -> tuple[LabelKind, ...]:
    labels = (plan.index[column].drop_nulls() for column in label_columns(plan.index))
    kinds = tuple(map(LabelKind.of, plan.label_names, labels))
    return kinds if all(len(kind.classes or ()) <= MOST_STORED_CLASSES for kind in kinds) else ()
