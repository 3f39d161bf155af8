"""The inputs of one run: its streams and its labels, found but not yet read."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeVar

from xbow.core import log
from xbow.core.errors import DeviceMemoryError, XbowError, some
from xbow.core.implied import for_centres, with_settings
from xbow.core.model import Chain
from xbow.core.record import record
from xbow.core.settings import SINGLE
from xbow.encode.labels import Labels
from xbow.encode.plan import spans_for
from xbow.encode.spans import Spans
from xbow.engine.corpus import Runner
from xbow.engine.thread_runner import ThreadRunner
from xbow.formats.codebook_reader import holds_centres, read_codebook
from xbow.inputs.finding import Input, find_input
from xbow.inputs.labels import label_files, read_labels
from xbow.inputs.options import InputOptions
from xbow.inputs.tables import Source
from xbow.kernels.groups import OTHER_INPUTS
from xbow.kernels.parallel import threads
from xbow.schema import headings
from xbow.schema.schema import Needs
from xbow.tasks.options import CodebookOptions, ScoringOptions
from xbow.tasks.spare_values import SpareValues

T = TypeVar("T")
Asked = TypeVar("Asked", bound=CodebookOptions)


@contextmanager
def working(n_threads: int | None, scheduler: str | None = None) -> Iterator[Runner]:
    """Start the threads and, with -scheduler, reach the cluster. Each public function runs within this."""
    place: Any = nullcontext(ThreadRunner())
    if scheduler:
        from xbow.engine.dask_runner import connect

        place = connect(scheduler, n_threads)
    try:
        with threads(n_threads), place as runner:
            yield runner
    except FloatingPointError as error:
        raise XbowError(
            "A scaled value is too large for float32. Check the input for outliers, and the codebook's scaling."
        ) from error
    except DeviceMemoryError as error:
        raise XbowError(str(error)) from error


@record
class Job:
    inputs: dict[str, Input]  # for each stream, in the order of their columns
    labels: Labels | None
    needs: Needs
    spans: Spans
    runner: Runner
    paths: list[str]  # all files that it reads

    def read(self, use: Callable[[str, Source], T], chain: Chain | None) -> dict[str, T]:
        """Return use(stream, its source) for each stream."""
        results = {}
        for stream, own in self.inputs.items():
            with about(stream):
                try:
                    results[stream] = use(stream, own.open(self.needs, chain and chain.streams[stream], self.runner))
                finally:
                    own.watch.check()  # also in place of an error, which the change may have caused
        return results

    def with_labels(self, **changes: Any) -> "Job":
        if not self.labels:
            return self
        labels = replace(self.labels, **changes)
        return replace(self, labels=labels, spans=spans_for(self.first.options.window, labels))

    def check_unchanged(self) -> None:
        """Call this after the last walk: blocks that are cheap to read are read again for each."""
        for own in self.inputs.values():
            own.watch.check()

    @property
    def origin(self) -> str:
        """What messages call the input."""
        origins = [origin for own in self.inputs.values() for origin in own.tables.origins]
        return origins[0] + OTHER_INPUTS * (len(set(origins)) > 1)

    @property
    def first(self) -> Input:
        return next(iter(self.inputs.values()))


def find_job(
    options: InputOptions,
    runner: Runner,
    chain: Chain | None = None,
    *,
    needs: Needs = Needs(),  # noqa: B008 - it is frozen
    data: Callable[[Any], Any] = attrgetter("inputs"),
    skip: Collection[str] = (),
    is_optional: bool = False,
    keeps_unlisted: bool = False,
) -> Job:
    """`chain` will be applied. `data` picks a stream's input from its options, and the flags are those of Labels."""
    streams = _in_stored_order(options.by_stream(), chain)
    grouped_by = [own.standardize_by for own in (chain.streams.values() if chain else streams.values())]
    needs = replace(needs, metadata=tuple(heading for heading in (*needs.metadata, *grouped_by) if heading))
    other_files = [*skip, *label_files(options.labels)]
    inputs = {}
    for stream, own in streams.items():
        with about(stream):
            inputs[stream] = find_input(data(own), own, chain and chain.streams[stream], other_files)
    labels, first = None, next(iter(inputs.values()))
    if options.labels is not None:
        labels = read_labels(
            options.labels, options, needs, first.first_names(chain and chain.streams[next(iter(inputs))])
        )
        labels = replace(labels, is_optional=is_optional, keeps_unlisted=keeps_unlisted, paths=first.long_names)
    spans, label_names = spans_for(options.window, labels), labels.label_names if labels else ()
    needs = replace(
        needs,
        needs_times=spans.needs_times,
        takes_labels=needs.takes_labels and not label_names,
        sheet_headings=labels.headings if labels else (),
        sheet_labels=label_names if headings.say_something(label_names) else (),
        sheet=labels.table if labels and not labels.is_by_place else None,
    )
    vectors = [own.text_extractor.name for own in inputs.values() if own.text_extractor]
    paths = [*(path for own in inputs.values() for path in own.paths), *other_files, *vectors]
    return Job(inputs, labels, needs, spans, runner, paths)


def needs_of(scoring: ScoringOptions) -> Needs:
    """Scoring needs the groups beside the labels."""
    return Needs(metadata=(scoring.groups,) if scoring.groups else (), takes_group=scoring.groups is None)


def load_chain(options: CodebookOptions) -> Chain:
    """Read -b, and give its models what the options may still say."""
    path = os.fspath(options.codebook or "")
    chain, models, streams = read_codebook(path, options.codebook_encoding), {}, options.by_stream()
    is_centres = holds_centres(path)
    spare_values = SpareValues(streams)
    for stream, model in chain.streams.items():
        with about(stream):
            spare_values.check(stream, model)
            own = streams.get(stream, options)
            models[stream] = with_settings(for_centres(model, own) if is_centres else model, own, own.given)
    # The predictor's weights are for the bags as they were learned.
    is_changed = any(model.norm != chain.streams[stream].norm for stream, model in models.items())
    return replace(chain, streams=models, predictor=None if is_changed else chain.predictor)


def timed_as_learned(options: Asked, chain: Chain) -> Asked:
    """A model that predicts has the -t and -labelDelay of its training bags, unless others are given."""
    if not chain.predictor:
        return options
    stored = {"window": chain.predictor.window, "label_delay": chain.predictor.label_delay}
    return options.of(stored | {name: getattr(options, name) for name in options.given})


@contextmanager
def about(stream: str) -> Iterator[None]:
    """Say in each message and error which stream it is about."""
    try:
        with log.about(stream):
            yield
    except XbowError as error:
        if stream == SINGLE:
            raise
        raise XbowError(f"{stream}: {error.message}") from error


def _in_stored_order(streams: dict[str, T], chain: Chain | None) -> dict[str, T]:
    if chain is None:
        return streams
    if streams.keys() != chain.streams.keys():
        learned, given = (
            "no streams" if SINGLE in own else f"the streams {some(list(own))}" for own in (chain.streams, streams)
        )
        raise XbowError(f"The codebook has {learned}, but this run has {given}. Give each of the codebook's an input.")
    return {stream: streams[stream] for stream in chain.streams}
