"""From new frames, recordings, images or texts to their predicted labels."""

from typing import Any

import polars as pl

from xbow.api.options import ModelLike, PredictOptions
from xbow.api.running import applied_model, paths_of, timed_as_learned, working
from xbow.core import log
from xbow.core.bags import BagBatches, column_headed, label_columns
from xbow.core.errors import XbowError, counted, flag
from xbow.core.options import documented
from xbow.encoding.predictor import prediction_table
from xbow.io.staging import Staging, check_outputs
from xbow.io.writers.tables import table_format, table_writer
from xbow.reading.inputs import find_inputs


@documented(PredictOptions)
def predict(codebook: ModelLike | None = None, inputs: Any = None, **options: Any) -> pl.DataFrame:
    """Apply a model that `score` has saved, as `xbow predict` does.

    Returns a polars table: name, times, the label if there is one, `prediction`, and `score_` with each class.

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
    asked = PredictOptions.of({"codebook": codebook, "inputs": inputs, **options})
    written = paths_of(asked.output)
    for path in written:
        table_format(path)
    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        model, stored = applied_model(asked), paths_of(codebook)
        if (predictor := model.predictor) is None:
            title = stored[0] if stored else "This"
            raise XbowError(
                f"{title} is a codebook, and has no model that predicts. Make one with xbow score, and keep it with "
                f"{flag('-B')}."
            )
        found = find_inputs(timed_as_learned(asked, model), runner, model, skip=stored, keeps_unlisted=True)
        check_outputs(written, found.paths)
        bags = model.transform(found.read(needs_frames=False))
        predicted = pl.concat(map(predictor.predict, bags.batches))
        found.check_unchanged()
        table = prediction_table(bags.index, _labels(bags, predictor.heading), predicted, predictor.label_type)
        for path in written:
            with table_writer(staging, path) as add:
                add(table)
    log.info(counted(len(table), "prediction") + "".join(f"; wrote {path}" for path in written))
    return table


def _labels(bags: BagBatches, heading: str) -> pl.Series | None:
    """Return the label that the model predicts, if the bags have it."""
    columns = label_columns(bags.index)
    return bags.index[columns[0]] if len(columns) == 1 else column_headed(bags.index, bags.label_columns, heading)
