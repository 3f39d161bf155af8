"""A grid of sizes and assignments from one reading of each input, with one search for each size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from xbow.core.bags import Bags
from xbow.core.errors import XbowError
from xbow.core.layout import TEXT
from xbow.core.model import Codebook, Model
from xbow.core.settings import Settings
from xbow.encode.pool import Sums
from xbow.encode.terms import tokenise
from xbow.pipeline import Task, add_up, add_words, finish, prepare


@dataclass(frozen=True)
class Point:
    size: int
    assignments: int
    model: Model
    bags: list[Bags]  # of each partition, the training one first


def sweep(
    train: Task,
    model: Model,
    others: Sequence[Callable[[Model], tuple[Task, Model]]],
    settings: Settings,
    sizes: Sequence[int],
    assignments: Sequence[int],
) -> Iterator[Point]:
    """Yield what learn and encode give at each grid point. Each of `others` opens a partition for a learned model."""
    if not model.columns.groups:
        raise XbowError("A sweep varies numeric codebooks, and this input is text alone. Use xbow itself.")
    train, model = prepare(train, model, replace(settings, size=max(sizes), assignments=max(assignments)))
    partitions: list[tuple[Task, Model]] = []
    for size in sizes:
        sized = add_words(train, model, replace(settings, size=size))
        partitions = partitions or [(train, sized), *(_keep(*open_other(sized)) for open_other in others)]
        choices = [tuple(replace(book, assignments=n) for book in sized.codebooks) for n in assignments]
        sums = [add_up(task, _side_by_side(fitted, choices)) for task, fitted in partitions]
        for place, codebooks in enumerate(choices):
            own = [_select(total, place, len(codebooks), len(choices)) for total in sums]
            learned, bags = finish(train, own[0], replace(sized, codebooks=codebooks), settings)
            applied = [
                finish(task, total, learned)[1] for (task, _), total in zip(partitions[1:], own[1:], strict=True)
            ]
            yield Point(size, assignments[place], learned, [bags, *applied])


def _keep(task: Task, model: Model) -> tuple[Task, Model]:
    change = model.dictionary and partial(tokenise, model.columns.columns(TEXT), model.dictionary.tokeniser)
    return replace(task, corpus=task.corpus.keep(change)), model


def _side_by_side(model: Model, choices: list[tuple[Codebook, ...]]) -> Model:
    """Return one model with the codebooks of all choices. Pooling searches once for those that share their words."""
    groups = dict(enumerate([*model.columns.groups.values()] * len(choices), 1))
    return replace(model, layout=replace(model.columns, groups=groups), codebooks=sum(choices, ()))


def _select(sums: Sums, place: int, n_codebooks: int, n_choices: int) -> Sums:
    n_shared, own = len(sums.parts) - n_codebooks * n_choices, slice(place * n_codebooks, (place + 1) * n_codebooks)
    steps = [piece._replace(words=piece.words[own]) for piece in sums.steps]
    return replace(sums, parts=sums.parts[:n_shared] + sums.parts[n_shared:][own], steps=steps)
