"""From new frames, recordings, images or texts to their predicted labels."""

import os
from typing import Any

import polars as pl

from xbow.analysis.prediction import prediction_table, predictions
from xbow.core import log
from xbow.core.bags import BagTable
from xbow.core.errors import XbowError, counted
from xbow.core.index import column_headed, label_columns
from xbow.core.option import documented
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.writers.tables import table_format, table_writer
from xbow.tasks.job import find_job, load_chain, timed_as_learned, working
from xbow.tasks.making import apply
from xbow.tasks.options import PathLike, PredictOptions


@documented(PredictOptions)
def predict(codebook: PathLike | None = None, inputs: Any = None, **options: Any) -> pl.DataFrame:
    """Apply a model that `score` has saved, as `xbow predict` does.

    Returns a polars table: name, times, the label if there is one, `prediction`, and `score_` with each class.

    Parameters
    ----------
    codebook
        The file that `score` has written with `save_to`.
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
    asked = PredictOptions.of({"codebook": codebook, "inputs": inputs, **options})
    written = [os.fspath(asked.output)] if asked.output else []
    for path in written:
        table_format(path)
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        chain = load_chain(asked)
        if (predictor := chain.predictor) is None:
            raise XbowError(f"{codebook} is a codebook, and has no model that predicts. Save one with xbow score -B.")
        asked = timed_as_learned(asked, chain)
        job = find_job(asked, runner, chain, skip=[os.fspath(codebook or "")], keeps_unlisted=True)
        check_outputs(written, job.paths)
        bags = apply(job, chain)
        job.check_unchanged()
        table = prediction_table(bags.index, _labels(bags, predictor.heading), predictions(predictor, bags.values))
        for path in written:
            with table_writer(staging, path) as add:
                add(table)
    log.info(counted(len(table), "prediction") + "".join(f"; wrote {path}" for path in written))
    return table


def _labels(bags: BagTable, heading: str) -> pl.Series | None:
    """Return the label that the model predicts, if the bags have it."""
    columns = label_columns(bags.index)
    return bags.index[columns[0]] if len(columns) == 1 else column_headed(bags.index, bags.label_names, heading)
