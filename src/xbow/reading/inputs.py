"""The inputs of one run, its streams and its labels: found first, and then read into a corpus."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from operator import attrgetter
from typing import Any

from xbow.core import log
from xbow.core.bags import column_headed, label_columns
from xbow.core.errors import XbowError, advice, counted, flag, shown, some
from xbow.core.layout import TEXT
from xbow.core.options import as_list
from xbow.core.settings import SINGLE, Recipe, Settings
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.terms import Tokeniser, tokenise
from xbow.engine import copies
from xbow.engine.blocks import Change, Runner
from xbow.engine.corpus import Corpus, Stream
from xbow.engine.labels import Labels, left_over
from xbow.engine.plan import plan_bags, segmenter_for
from xbow.engine.segmenters import Segmenter
from xbow.kernels.groups import OTHER_INPUTS
from xbow.model import Model, check_settings
from xbow.reading.finding import find_input
from xbow.reading.group_scaling import scaled_by_group
from xbow.reading.labels import GivenGroups, label_files, read_labels
from xbow.reading.options import InputOptions
from xbow.reading.tables import Input, Source
from xbow.recipe import completed
from xbow.schema import headings
from xbow.schema.choice import is_match
from xbow.schema.schema import Needs


@dataclass(eq=False)
class Inputs:
    streams: dict[str, Input]  # in the order of their columns
    labels: Labels | None
    needs: Needs
    runner: Runner
    paths: list[str]  # all files that the run reads
    stored: Mapping[str, Pipeline]  # for each stream, what it is read for. Empty if a model is to be learned

    @property
    def first(self) -> Input:
        return next(iter(self.streams.values()))

    @property
    def settings(self) -> dict[str, Settings]:
        return {name: completed(own.options) for name, own in self.streams.items()}

    @property
    def segmenter(self) -> Segmenter:
        return segmenter_for(self.first.options.window, self.labels)

    def open(self) -> dict[str, Source]:
        """Settle the schema of each stream, and refuse settings that do not suit it."""
        sources = {}
        for name, own in self.streams.items():
            with self._about(name):
                sources[name] = own.open(self.needs, self.stored.get(name), self.runner)
        if not self.stored:
            check_spare_values(self.settings, {name: max(own.groups, default=0) for name, own in sources.items()})
            for name, source in sources.items():
                with log.about(name):
                    check_settings(source.intake.layout, self.settings[name])
        return sources

    def read(self, *, needs_frames: bool = True, sparse: bool = False, groups: GivenGroups | None = None) -> Corpus:
        """Read all streams once. Unless the run `needs_frames`, a stored model may add them up as they come."""
        sources = self.open()
        segmenter = self.segmenter
        kept = {}
        summings = {}
        for name, source in sources.items():
            with self._about(name):
                summings[name] = None if needs_frames else self._summing(name, source, segmenter, sparse)
                kept[name] = source.keep(summings[name] or self._tokenising(name, source))

        missing = {name: own.options.missing for name, own in self.streams.items()}
        plan = plan_bags({name: blocks.index for name, blocks in kept.items()}, segmenter, self.labels, missing)
        candidates = [self.labels.columns if self.labels else (), *(own.label_columns for own in sources.values())]
        labels = max(candidates, key=len)[: len(label_columns(plan.bags))]
        index = groups.added_to(plan.bags) if groups else plan.bags
        corpus = Corpus(self._origin(), {}, index, plan.is_listed, labels)
        for name, own in sources.items():
            stream = Stream(kept[name], own.intake, own.groups, segmenter, plan.ranges[name], own.schema.has_times)
            stream.is_summed = summings[name] is not None
            if self.needs.is_scored and not summings[name]:
                corpus.index = corpus.index.with_columns(copies.of_frames(name, stream))
            corpus.streams[name] = _scaled_by_group(stream, corpus)
        return corpus

    def check_unchanged(self) -> None:
        """Call this after the last walk: blocks that are cheap to read are read again for each."""
        for own in self.streams.values():
            own.watch.check()

    @contextmanager
    def _about(self, stream: str) -> Iterator[None]:
        with log.about(stream):
            try:
                yield
            finally:
                self.streams[stream].watch.check()  # also in place of an error, which the change may have caused

    def _summing(self, name: str, source: Source, segmenter: Segmenter, sparse: bool) -> Change | None:
        """The sums of whole recordings are far smaller than their frames. Those of windows are often larger."""
        pipeline = self.stored.get(name)
        if not pipeline or segmenter.needs_times or pipeline.intake.standardize_by or pipeline.needs_all_frames:
            return None
        return pipeline.summing(source.intake, source.groups, segmenter, sparse=sparse)

    def _tokenising(self, name: str, source: Source) -> Change | None:
        """Text that is learned from is walked several times, and is split into terms only once."""
        has_dictionary = name in self.stored and self.stored[name].encodings
        if has_dictionary or TEXT not in source.intake.layout.roles:
            return None
        return partial(tokenise, Tokeniser.of(self.settings[name]))

    def _origin(self) -> str:
        origins = [origin for own in self.streams.values() for origin in own.origins]
        return origins[0] + OTHER_INPUTS * (len(set(origins)) > 1)


def find_inputs(
    options: InputOptions,
    runner: Runner,
    model: Model | None = None,
    *,
    needs: Needs | None = None,
    data: Callable[[Any], Any] = attrgetter("inputs"),
    skip: Collection[str] = (),
    is_optional: bool = False,
    keeps_unlisted: bool = False,
) -> Inputs:
    """Find the files, and read the labels.

    `model` will be applied. `data` picks a stream's input from its options. `skip` are other files of the run, which a
    folder may also hold. The last two are those of Labels.
    """
    needs = needs or Needs()
    stored = model.streams if model else {}
    by_stream = _in_stored_order(options.by_stream(), stored)
    grouped_by = [(stored[name].intake if stored else own).standardize_by for name, own in by_stream.items()]
    needs = replace(needs, metadata=tuple(filter(None, (*needs.metadata, *grouped_by))))
    has_pyramid = (
        stored[name].pyramid if stored else completed(own).changes("pyramid") for name, own in by_stream.items()
    )
    needs.takes_times |= any(has_pyramid)
    other_files = [*skip, *label_files(options.labels)]
    streams = {}
    for name, own in by_stream.items():
        with log.about(name):
            streams[name] = find_input(data(own), own, stored[name].intake if stored else None, other_files)

    labels = None
    if options.labels is not None:
        name, first = next(iter(streams.items()))
        if needs.is_scored:
            needs.has_own_labels = any(own.has_labels(stored.get(stream)) for stream, own in streams.items())
            needs.has_folder_labels = any(own.options.label_from_folder for own in streams.values())
        labels = read_labels(options.labels, options, needs, first.first_names(stored.get(name)))
        labels = replace(labels, is_optional=is_optional, keeps_unlisted=keeps_unlisted, paths=first.long_names)
        needs = _beside(labels, needs)
    needs = replace(needs, needs_times=segmenter_for(options.window, labels).needs_times)
    vectors = [own.text_extractor.name for own in streams.values() if own.text_extractor]
    paths = [*(path for own in streams.values() for path in own.paths), *other_files, *vectors]
    return Inputs(streams, labels, needs, runner, paths, stored)


def _beside(labels: Labels, needs: Needs) -> Needs:
    """Return what the run needs from its tables, given its label sheet."""
    own = tuple(column.heading for column in labels.columns)
    return replace(
        needs,
        takes_labels=needs.takes_labels and not own,
        sheet_headings=labels.headings,
        sheet_labels=own if headings.say_something(own) else (),
        sheet=None if labels.is_by_place else labels.table,
    )


def read_partitions(partitions: Sequence[Inputs], *, share_labels: bool, groups: Any = None) -> list[Corpus]:
    """Read the first to learn from, and the others in the same way.

    If they share one label sheet, each of its rows goes to the first partition that it matches. `groups` is the option.
    """
    corpora: list[Corpus] = []
    given_groups = GivenGroups.of(groups, len(partitions), is_for_list=partitions[0].first.is_list)
    rows = None
    all_rows = partitions[0].labels.table if partitions[0].labels else None
    for inputs in partitions:
        if corpora:
            like_the_first = {name: Pipeline(stream.intake) for name, stream in corpora[0].streams.items()}
            inputs = replace(inputs, stored=like_the_first)
        if share_labels and (labels := inputs.labels):
            is_last = len(corpora) == len(partitions) - 1
            labels = replace(labels, table=labels.table if rows is None else rows, has_later_rows=not is_last)
            inputs = replace(inputs, labels=replace(labels, all_rows=all_rows))
        corpora.append(inputs.read(groups=given_groups))
        if share_labels and inputs.labels:
            rows = left_over(inputs.labels, corpora[-1].index["name"])
    return corpora


def _in_stored_order(streams: dict[str, InputOptions], stored: Mapping[str, Pipeline]) -> dict[str, InputOptions]:
    if stored and streams.keys() != stored.keys():
        learned, given = (
            "no streams" if SINGLE in own else f"the streams {some(list(own))}" for own in (stored, streams)
        )
        raise XbowError(f"The codebook has {learned}, but this run has {given}. Give each of the codebook's an input.")
    return {name: streams[name] for name in stored or streams}


def _scaled_by_group(stream: Stream, corpus: Corpus) -> Stream:
    heading = stream.intake.standardize_by
    if not (heading and stream.groups):
        return stream
    labels = [label.heading for label in corpus.labels]
    labels = [own for own in labels if not headings.has_person(own)] or labels
    if labels and all(is_match(heading, own) for own in labels):
        raise XbowError(
            f"{flag('-standardizeBy')} {heading} would scale the frames by their own label, and so give it away. Scale "
            "by another column, such as the speaker."
        )
    groups = column_headed(corpus.index, corpus.labels, heading)
    lacking = corpus.index["name"].filter(corpus.is_listed & (groups is None or groups.is_null().to_numpy()))
    if groups is None or len(lacking):
        raise XbowError(
            f"The frames are scaled by {heading} ({flag('-standardizeBy')}), but {shown(lacking[0])} has none. Give it "
            f"a column {shown(heading)}, in the input or in a sheet for {flag('-l')}. In Python, "
            "values for `groups` are the column 'group'."
        )
    return replace(stream, blocks=scaled_by_group(stream, groups))


def check_spare_values(streams: Mapping[str, Settings], n_codebooks: Mapping[str, int]) -> None:
    """A list with more values than there are codebooks is easily mistaken for values to choose from.

    Refuse it where bags are compared. Elsewhere go on, as openXBOW does, but with a warning.
    """
    for name in (entry.name for entry in fields(Recipe)):
        lists = {stream: tuple(as_list(getattr(own, name))) for stream, own in streams.items() if stream in n_codebooks}
        for values in dict.fromkeys(lists.values()):
            sharing = [stream for stream, own in lists.items() if own == values]
            settings = streams[sharing[0]]
            n_used = max(n_codebooks[stream] for stream in sharing)
            if len(values) <= max(n_used, 1):
                continue
            problem = (
                f"{settings.flag(name)} has {len(values)} values, one for each codebook, but the input has "
                f"{counted(n_used, 'numeric codebook')}"
            )
            with log.about(sharing[-1]):
                if not settings.grid_flags:
                    log.warning(f"{problem}. The spare values are unused")
                elif name in settings.grid_flags:
                    grid = advice(settings.grid_flags[name], ",".join(map(str, values)))
                    raise XbowError(f"{problem}. To try each, give {grid} instead.")
                else:
                    raise XbowError(f"{problem}. To try each, run once for each.")
