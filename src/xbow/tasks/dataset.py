"""A job that has been read and kept, so that it can be learned from, whole or in parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xbow.core.arrays import Ints, Mask
from xbow.core.errors import XbowError, shown
from xbow.core.frames import Frames, Roster
from xbow.core.index import column_headed, label_columns
from xbow.core.layout import TEXT
from xbow.core.model import Chain, Model
from xbow.core.record import record
from xbow.core.settings import Settings
from xbow.encode.labels import left_over
from xbow.encode.members import Locator, Marks
from xbow.encode.plan import Plan, plan_bags
from xbow.encode.spans import Spans
from xbow.encode.terms import tokenise
from xbow.engine.corpus import KeptCorpus
from xbow.inputs.tables import Source
from xbow.learn.group_scaling import scaled_by_group
from xbow.pipeline import Training, check_settings, tokeniser_of
from xbow.schema import headings
from xbow.schema.choice import is_match
from xbow.tasks.job import Job
from xbow.tasks.spare_values import SpareValues


class Stream(NamedTuple):
    corpus: KeptCorpus
    model: Model  # it has the input's layout and, if the dataset is for a stored chain, all else
    settings: Settings
    has_times: bool


@record
class Dataset:
    streams: dict[str, Stream]
    spans: Spans
    plan: Plan

    def training(self, stream: str) -> Training:
        return Training(self.streams[stream].corpus, self.spans, self.plan.index, self.plan.ranges[stream])

    def part(self, bags: Ints, without: Ints | None = None) -> "Dataset":
        """Return these bags, and no frame but theirs. A frame that is also in one of the bags `without` goes too."""
        marked = bags if without is None else np.concatenate([bags, without])
        marks, streams = (np.arange(len(marked)) < len(bags)).astype(int), {}
        for name, stream in self.streams.items():
            roster, ranges = stream.corpus.roster, self.plan.ranges[name].take(marked)
            of_frames = Marks.of(Locator(roster, self.spans), ranges, marks, np.zeros(len(roster), int))
            streams[name] = stream._replace(corpus=stream.corpus.filtered(partial(_is_marked, of_frames)))
        return Dataset(streams, self.spans, self.plan.take(bags))

    def for_chain(self, chain: Chain) -> "Dataset":
        """Return the dataset for models that were learned from another part of it."""
        models = {name: Model(**vars(model)) for name, model in chain.streams.items()}
        return replace(self, streams={name: own._replace(model=models[name]) for name, own in self.streams.items()})

    def copied(self) -> "Dataset":
        """Scale by group once and for all, instead of on each walk."""
        return replace(
            self, streams={name: own._replace(corpus=own.corpus.keep()) for name, own in self.streams.items()}
        )


def keep(job: Job, chain: Chain | None = None) -> Dataset:
    """Read the job, to learn from it or to apply the chain to it."""
    spare_values = SpareValues({name: own.options for name, own in job.inputs.items()})

    def hold(name: str, source: Source) -> tuple[Stream, Source]:
        model, settings = source.model, job.inputs[name].options
        if chain is None:
            spare_values.check(name, model)
            check_settings(model.layout, settings)
        tokeniser = model.dictionary.tokeniser if model.dictionary else tokeniser_of(settings)
        kept = source.keep(partial(tokenise, tokeniser) if TEXT in model.layout.roles else None)
        model = source.model if chain else replace(source.model, standardize_by=settings.standardize_by)
        return Stream(kept, model, settings, source.schema.has_times), source

    held = job.read(hold, chain)
    plan = plan_of(job, {name: (stream.corpus.roster, verdict) for name, (stream, verdict) in held.items()})
    streams = {name: _scaled_by_group(stream, name, job.spans, plan) for name, (stream, _) in held.items()}
    return Dataset(streams, job.spans, plan)


class Partitions:
    """Reads jobs that have the same labels, in their order. Each row of those goes to the first that it matches."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.waiting = list(jobs)

    def keep_next(self, chain: Chain | None = None) -> Dataset:
        job = self.waiting.pop(0).with_labels(has_later_rows=bool(self.waiting))
        dataset = keep(job, chain)
        if job.labels:
            table = left_over(job.labels, dataset.plan.index["name"])
            self.waiting = [later.with_labels(table=table) for later in self.waiting]
        return dataset


def plan_of(job: Job, streams: Mapping[str, tuple[Roster, Source]]) -> Plan:
    rosters = {name: roster for name, (roster, _) in streams.items()}
    plan = plan_bags(rosters, job.spans, job.labels, {name: own.options.missing for name, own in job.inputs.items()})
    sources = [job.labels.label_names] if job.labels else []
    label_names = max([*sources, *(verdict.schema.label_names for _, verdict in streams.values())], key=len)
    return replace(plan, label_names=label_names[: len(label_columns(plan.index))])


def _scaled_by_group(stream: Stream, name: str, spans: Spans, plan: Plan) -> Stream:
    heading = stream.model.standardize_by
    if not (heading and stream.model.layout.groups):
        return stream
    labels = [own for own in plan.label_names if not headings.is_person(own)] or plan.label_names
    if labels and all(is_match(heading, own) for own in labels):
        raise XbowError(
            f"-standardizeBy {heading} would scale the frames by their own label, and so give it away. Scale by "
            "another column, such as the speaker."
        )
    groups = column_headed(plan.index, plan.label_names, heading)
    lacking = plan.index["name"].filter(plan.is_written & (groups is None or groups.is_null().to_numpy()))
    if groups is None or len(lacking):
        raise XbowError(
            f"The frames are scaled by {heading} (-standardizeBy), but {shown(lacking[0])} has none. Give it a column "
            f"{shown(heading)}, in the input or in the labels of -l."
        )
    return stream._replace(corpus=scaled_by_group(stream.corpus, spans, plan.ranges[name], groups))


def _is_marked(marks: Marks, block: Frames) -> Mask:
    return marks(block) > 0
