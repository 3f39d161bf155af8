"""From new frames, recordings, images or texts to their predicted labels, and to a score if they have labels."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from xbow.api.options import ModelLike, PredictOptions
from xbow.api.running import (
    applied_model,
    paths_of,
    scoring_needs,
    timed_as_learned,
    working,
    write_json,
    write_picture,
    write_table,
)
from xbow.core import log
from xbow.core.arrays import Mask
from xbow.core.bags import GIVEN_GROUPS, column_headed, label_columns
from xbow.core.errors import XbowError, advice, counted, flag, import_extra, shown
from xbow.core.labels import UNKNOWN
from xbow.core.options import documented
from xbow.encoding.batches import batches_of
from xbow.encoding.predictor import Predictor, prediction_table
from xbow.encoding.step import Batch
from xbow.engine.corpus import Corpus
from xbow.evaluation.misfits import are_blank, judged, misfits_of
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.tables import table_format
from xbow.model import Model
from xbow.reading.inputs import find_inputs
from xbow.reading.labels import GivenGroups
from xbow.schema.headings import is_label, say_something

if TYPE_CHECKING:  # scikit-learn is slow to import
    from xbow.evaluation.report import Score

NO_LABELS = f"A score needs labels, and the input has none. Give them with {flag('-l')}."


@documented(PredictOptions)
def predict(codebook: ModelLike | None = None, inputs: Any = None, **options: Any) -> pl.DataFrame:
    """Apply a model that `score` has saved, as `xbow predict` does.

    Returns a polars table: name, times, the label if there is one, `prediction`, and `score_` and
    `probability_` with each class.
    A few bags that are unlike all training bags get no prediction, and an input that has mostly such is refused.

    Parameters
    ----------
    codebook
        The `model` of a `Score`, or the file that it was saved to.
    inputs
        The new data, in any form that `bag` takes.
    {options}

    Examples
    --------
    >>> import xbow
    >>> _ = xbow.score("examples/llds.arff", labels="examples/labels.csv", size=20, folds=2, save_to="model")
    >>> xbow.predict("model", "examples/test.csv").columns[:2]
    ['name', 'prediction']
    """
    return predicted(PredictOptions.of({"codebook": codebook, "inputs": inputs, **options}))[0]


@documented(PredictOptions)
def evaluate(codebook: ModelLike | None = None, inputs: Any = None, **options: Any) -> "Score":
    """Score a saved model on labelled data, as `xbow predict` does when it has labels.

    Parameters
    ----------
    codebook
        The `model` of a `Score`, or the file that it was saved to.
    inputs
        The new data, in any form that `bag` takes.
    {options}

    Examples
    --------
    >>> import xbow
    >>> model = xbow.score("examples/llds.arff", labels="examples/labels.csv", size=20, folds=2).model
    >>> xbow.evaluate(model, "examples/test.csv", labels="examples/labels.csv").n_test
    6
    """
    _, score = predicted(PredictOptions.of({"codebook": codebook, "inputs": inputs, **options}))
    if score is None:
        raise XbowError(NO_LABELS)
    return score


def predicted(asked: PredictOptions) -> tuple[pl.DataFrame, "Score | None"]:
    """Return the predictions and, if there are labels, their score. Write what is asked for."""
    written = paths_of(asked.output, asked.json, asked.plot)
    for path in paths_of(asked.output):
        table_format(path)
    picture = import_extra("xbow.evaluation.score_picture", "plot") if asked.plot else None
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        model = applied_model(asked)
        stored = paths_of(asked.codebook)
        if (predictor := model.predictor) is None:
            raise XbowError(
                f"{stored[0] if stored else 'This'} is a codebook, and has no model that predicts. Make one with xbow "
                f"score, and keep it with {flag('-B')}."
            )
        timed = timed_as_learned(asked, model)
        if picture and not timed.window:
            raise XbowError(
                f"{flag('-plot')} draws the windows of a recording. Give them, as in {advice('-t', '2', '0.1')}."
            )
        found = find_inputs(timed, runner, model, needs=scoring_needs(asked.groups), skip=stored, keeps_unlisted=True)
        check_outputs(written, found.paths)
        groups = GivenGroups.of(asked.groups, 1, is_for_list=found.first.is_list)
        corpus = found.read(needs_frames=bool(predictor.domains), groups=groups).listed()
        batches = batches_of(model.streams, corpus.streams, partial(_predict, model, predictor))
        tables, blanks = zip(*batches, strict=True)
        with log.muted():  # making the bags has said it all
            misfits = list(misfits_of(model, predictor, corpus, np.concatenate(blanks), timed.window))
        is_unlike = judged(misfits, corpus, asked.any_input)
        found.check_unchanged()

        guesses = pl.concat(tables)
        label = _label(corpus, predictor.heading, is_chosen=asked.label is not None)
        kept = guesses.select(pl.when(pl.lit(pl.Series(~is_unlike))).then(pl.all()))
        table = prediction_table(corpus.index, label, kept, predictor.label_type)
        has_labels = label is not None and bool(label.replace(UNKNOWN, None).count())
        score = None
        if label is not None and has_labels:
            score = _score(corpus, label, guesses, predictor, asked)
            table = table.hstack(score.predictions.select(pl.col(f"^{GIVEN_GROUPS}$")).get_columns())
            score = replace(score, predictions=table, options=asked.as_given())
        write_table(staging, asked.output, table, asked.separator)
        if score:
            write_json(staging, asked.json, score.to_dict)
        elif asked.json:
            raise XbowError(NO_LABELS)
        if picture:
            write_picture(staging, asked.plot, picture.along_recordings(table, predictor.heading))
    log.info(
        counted(len(table) - int(is_unlike.sum()), "prediction") + (f"; wrote {', '.join(written)}" if written else "")
    )
    return table, score


def _predict(model: Model, predictor: Predictor, batch: Batch) -> tuple[pl.DataFrame, Mask]:
    return predictor.predict(batch.values), are_blank(model, batch.values)


def _label(corpus: Corpus, heading: str, *, is_chosen: bool) -> pl.Series | None:
    """Return the label that the model predicts, if the bags have it. One under another name may be another label."""
    columns = label_columns(corpus.index)
    if len(columns) != 1:
        return column_headed(corpus.index, corpus.labels, heading)
    found = corpus.labels[0].heading if corpus.labels else ""
    are_named = all(say_something([own]) and not is_label(own) for own in (heading, found))
    if are_named and not is_chosen and found.strip().lower() != heading.strip().lower():
        log.warning(
            f"ignoring the label {shown(found)}: the model predicts {shown(heading)}. If they are the same, give "
            f"{advice('-label', found)}"
        )
        return None
    return corpus.index[columns[0]]


def _score(
    corpus: Corpus, label: pl.Series, guesses: pl.DataFrame, predictor: Predictor, asked: PredictOptions
) -> "Score":
    from xbow.evaluation.details import positive_of
    from xbow.evaluation.measuring import Predicted, measured
    from xbow.evaluation.metrics import constant_of
    from xbow.evaluation.protocol import Labelled, Rules, scored_partition

    number = label_columns(corpus.index).index(label.name) + 1
    trained = np.array(predictor.classes or [0.0])
    part = scored_partition(Labelled(corpus.origin, corpus.index, corpus.labels), Rules(number, asked.groups), trained)
    constant = constant_of(part.targets.labels) if predictor.constant is None else predictor.constant
    score = measured(
        part,
        Predicted(guesses, [], constant),
        None,
        trained,
        predictor.label_type,
        positive_of(predictor.classes, asked.positive),
    )
    unknown = "not known. A saved model does not list the recordings and the people that it was trained on"
    return replace(score, n_train=None, kept_apart=unknown, codebook_saw="the saved model's training set")
