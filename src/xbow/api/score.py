"""Scoring frames or bags, and keeping the result: the predictions, the model, the figures and a picture."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import attrgetter
from typing import Any

from xbow.api.options import GridOptions, ScoreOptions
from xbow.api.rehearsal import check_complete, rehearse, rules_of
from xbow.api.running import paths_of, scoring_needs, working, write_json, write_model, write_picture, write_table
from xbow.core import log
from xbow.core.arrays import stacked
from xbow.core.bags import BagBatches, label_columns
from xbow.core.errors import XbowError, advice, flag, import_extra, shown
from xbow.core.limits import check_memory
from xbow.core.options import as_list, documented
from xbow.encoding.domain import domain_of
from xbow.engine import copies
from xbow.engine.blocks import Runner
from xbow.engine.corpus import Corpus
from xbow.engine.labels import left_over
from xbow.evaluation import scoring
from xbow.evaluation.estimators import NOT_TEXT
from xbow.evaluation.groups import recordings_of
from xbow.evaluation.protocol import Labelled, Protocol, protocol_of
from xbow.evaluation.report import Score
from xbow.evaluation.selection import Search
from xbow.evaluation.targets import check_not_leaked
from xbow.io.paths import is_paths
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.tables import table_format
from xbow.model import Model
from xbow.reading.bags import read_labelled, sheet_for, with_columns, with_labels
from xbow.reading.inputs import find_inputs, read_partitions
from xbow.reading.labels import GivenGroups, label_files
from xbow.recipe import as_options, sized

OTHERS = ("devel", "test")  # the options that give the other partitions
COSTS = [0.01, 0.1, 1, 10, 100]
TEXT_COSTS = [0.03, 0.1, 0.3, 1]
UNKNOWN_CODEBOOK = (
    "unknown frames, perhaps those of the scored bags too. With -i, xbow learns it from each training part alone"
)


@documented(ScoreOptions)
def score(inputs: Any = None, *, with_model: bool = True, **options: Any) -> Score:
    """Say how well a linear model predicts the labels, as `xbow score` does. Give `folds`, `test` or `devel`.

    Parameters
    ----------
    inputs
        Frames, in any form that `bag` takes. All that is learned from them is learned within each fold.
    train
        Instead of frames, `Bags` or a file of bags.
    test
        The frames or the bags to score on.
    folds
        Instead of `test`, a number of folds, the heading of a column of folds, or one of scikit-learn's splitters.
    groups
        A heading, or a value for each recording in any form that `labels` takes but a table. The values are then the
        column `group`, as in `standardize_by="group"`. A list of labels or groups goes on with those of `devel`
        and `test`.
    with_model
        False spares making the `model` of all training data.
    {options}

    Examples
    --------
    >>> import xbow
    >>> recipe = {"labels": "examples/labels.csv", "standardize_input": True, "size": 20}
    >>> xbow.score("examples/llds.arff", test="examples/test.csv", **recipe)
    <Score: accuracy 100.0%, UAR 100.0%>
    """
    data = {} if inputs is None else {"train" if isinstance(inputs, BagBatches) else "inputs": inputs}
    asked = ScoreOptions.of(data | options)
    kinds = [kind for kind in OTHERS if any(getattr(own, kind) is not None for own in asked.by_stream().values())]
    check_complete(asked)
    if bool(kinds) == (asked.folds is not None):
        raise XbowError(
            f"Give either {flag('-test')} or {flag('-folds')}, as in {advice('-folds', '10')}. {flag('-devel')} goes "
            "with the first, or alone."
        )
    if asked.save_to and not isinstance(asked.classifier, str | None):
        raise XbowError(NOT_TEXT)
    if asked.output:
        table_format(os.fspath(asked.output))
    picture = import_extra("xbow.evaluation.score_picture", "plot") if asked.plot else None
    written = paths_of(asked.output, asked.save_to, asked.json, asked.plot)

    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        if asked.train is None:
            result = _score_frames(asked, kinds, runner, written, with_model=with_model or bool(asked.save_to))
        else:
            result = _score_bag_files(asked, kinds, written)
        result = replace(result, options=asked.as_given(), seed=asked.seed)
        if asked.save_to:
            write_model(staging, asked.save_to, result.model)
        write_table(staging, asked.output, result.predictions, asked.separator)
        write_json(staging, asked.json, result.to_dict)
        if picture:
            write_picture(staging, asked.plot, picture.of_score(result))
    if written:
        log.info(f"wrote {', '.join(written)}")
    return result


def search_of(asked: GridOptions, protocol: Protocol, corpus: Corpus | None = None, n_candidates: int = 1) -> Search:
    """`corpus` is given if the bags are made from it, and so perhaps by the recipe."""
    seed = asked.seed % 2**32
    if not isinstance(asked.classifier, str | None):
        return Search(asked.classifier, ["none"], [1], seed, n_candidates)
    by_stream = asked.by_stream()
    of_recipe = [own for name, own in corpus.streams.items() if by_stream[name].auto] if corpus else []
    classifier = "nbsvm" if of_recipe else "svm"
    if protocol.train.targets.are_numbers or any(stream.groups for stream in of_recipe):
        classifier = "ridge"
    classifier = asked.classifier or classifier
    scalings = ["weigh"] if of_recipe else ["none", "standardize"]
    scalings = scalings if asked.scalings is None else as_list(asked.scalings)
    costs = TEXT_COSTS if classifier == "nbsvm" else COSTS
    costs = costs if asked.costs is None else sorted(as_list(asked.costs))
    return Search(classifier, scalings, costs, seed, n_candidates, is_smooth=bool(of_recipe))


def _protocol(asked: ScoreOptions, kinds: list[str], parts: Sequence[Labelled], label: object) -> Protocol:
    others = dict(zip(kinds, parts[1:], strict=True))
    with scoring.quiet_solvers():
        return protocol_of(parts[0], others.get("devel"), others.get("test"), rules_of(asked, label))


def _score_frames(
    asked: ScoreOptions, kinds: list[str], runner: Runner, written: list[str], *, with_model: bool
) -> Score:
    find = partial(find_inputs, asked, runner, needs=scoring_needs(asked.groups, asked.folds))
    found = [find()]
    with log.muted():  # the labels have been reported
        found += [find(data=attrgetter(kind), is_optional=True, keeps_unlisted=True) for kind in kinds]
    check_outputs(written, [path for inputs in found for path in inputs.paths])
    rehearse(asked, found[0])
    with log.once_each():
        corpora = [corpus.listed() for corpus in read_partitions(found, share_labels=True, groups=asked.groups)]
        protocol = _protocol(asked, kinds, [Labelled(own.origin, own.index, own.labels) for own in corpora], None)
        corpus = reduce(Corpus.joined, corpora).copied()

        grid = as_list(asked.sizes), as_list(asked.each_assignments)
        search = search_of(asked, protocol, corpus, math.prod(len(set(values)) or 1 for values in grid))
        trained = protocol.train.joined(protocol.devel) if protocol.devel else protocol.train
        training = corpus.subset(trained.rows)
        settings = sized(training, found[0].settings)
        n_bytes = scoring.fold_bytes(corpus, settings, grid[0], search)
        check_memory(
            n_bytes, f"Scoring {len(corpus.index):,} bags", "Use fewer words, a longer hop, or part of the input."
        )
        each = runner.each if _n_bytes(corpus) + n_bytes < runner.room() else map
        candidates = scoring.of_frames(corpus, settings, grid)
        outcome = scoring.run(protocol, candidates, search, each)
        baseline = scoring.baseline_of(protocol, [corpus], search_of(asked, protocol), runner.each)
        result = scoring.score_of(protocol, outcome, baseline, scoring.what_was_seen(protocol, corpus))
        result = result.with_method(as_options(corpus, settings), search.classifier)
        if with_model:
            result = replace(result, fitted=_with_domain(outcome.model(), training, asked))
    for inputs in found:
        inputs.check_unchanged()
    return result


def _with_domain(model: Model, trained: Corpus, asked: ScoreOptions) -> Model:
    """Let the predictor know what it was trained on."""
    with log.muted():  # making the bags has said it all
        domains = {name: domain_of(stream, trained) for name, stream in trained.streams.items() if stream.groups}
    timing: dict[str, Any] = {"window": asked.window, "label_delay": float(asked.label_delay)}
    return replace(model, predictor=model.predictor and replace(model.predictor, domains=domains, **timing))


def _n_bytes(corpus: Corpus) -> int:
    return sum(4 * sum(own.blocks.sizes) * max(len(own.intake.layout.features), 100) for own in corpus.streams.values())


def _score_bag_files(asked: ScoreOptions, kinds: list[str], written: list[str]) -> Score:
    given = [path for data in (asked.train, asked.devel, asked.test) if is_paths(data) for path in as_list(data)]
    check_outputs(written, [*paths_of(*given), *label_files(asked.labels)])
    needs = replace(scoring_needs(asked.groups, asked.folds), takes_times=False)
    origin, train = read_labelled(asked.train, "train", asked, replace(needs, takes_labels=asked.labels is None))
    sheet = sheet_for(train, asked, replace(needs, has_own_labels=True))
    if sheet and not sheet.columns:  # the sheet has groups alone, so -label is about the bags' own
        origin, train = read_labelled(asked.train, "train", asked, needs)
        sheet = sheet if label_columns(train.index) else sheet_for(train, asked, needs)
    needs = replace(needs, takes_labels=not (sheet and sheet.columns))

    origins = [origin]
    parts = [with_labels(train, sheet and replace(sheet, has_later_rows=bool(kinds)), origin)]
    for kind in kinds:
        if sheet:
            rows = left_over(sheet, parts[-1].index["name"])
            sheet = replace(sheet, table=rows, is_optional=True, has_later_rows=kind != kinds[-1])
        own_origin, own = read_labelled(getattr(asked, kind), kind, asked, needs)
        own = with_labels(own, sheet, own_origin)
        _check_not_fitted(own_origin, own)
        _check_alike(own, own_origin, parts[0], origin)
        origins.append(own_origin)
        parts.append(with_columns(own, own_origin, train.n_columns, train.headings, origin))
    if not kinds:
        _check_not_fitted(origin, train)

    labelled = []
    groups = GivenGroups.of(asked.groups, len(parts), is_for_list=False)
    for title, bags in zip(origins, parts, strict=True):
        index = groups.added_to(bags.index) if groups else bags.index
        digests = copies.of_bags(bags.values, recordings_of(index).numbers)
        labelled.append(Labelled(title, index.with_columns(digests), bags.label_columns))
    protocol = _protocol(asked, kinds, labelled, asked.label if needs.takes_labels else None)
    check_not_leaked(parts[0].values, protocol.train.label.cells, origin)
    search = search_of(asked, protocol)
    outcome = scoring.run(protocol, scoring.of_bags(stacked([bags.values for bags in parts])), search)
    return scoring.score_of(protocol, outcome, None, UNKNOWN_CODEBOOK).with_method({}, search.classifier)


def _check_not_fitted(origin: str, bags: BagBatches) -> None:
    if bags.is_fitted_to_labels:
        raise XbowError(
            f"The values of {origin} were trained on its own labels, so any score on it would be too high. Give it to "
            f"{flag('-train')}, and to {flag('-test')} other data that the same model has been applied to with "
            f"{flag('-b')}."
        )


def _check_alike(test: BagBatches, test_origin: str, train: BagBatches, origin: str) -> None:
    if not (test.fingerprint and train.fingerprint):
        return
    if test.fingerprint != train.fingerprint:
        raise XbowError(
            f"{test_origin} and {origin} were made with different codebooks, so their columns mean different things. "
            f"Save the training set's with {flag('-B')}, and make the test bags with {flag('-b')}."
        )
    own, other = (", ".join(label.heading for label in bags.label_columns) for bags in (test, train))
    are_headed = all(label.heading for bags in (test, train) for label in bags.label_columns)
    if own and other and are_headed and own.lower() != other.lower():
        raise XbowError(
            f"{test_origin} has the labels {shown(own)} where {origin} has {shown(other)}. Make both with the same "
            f"labels, or give them here with {flag('-l')}."
        )
