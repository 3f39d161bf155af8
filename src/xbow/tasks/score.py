"""Scoring frames or bags, and keeping the result: the predictions, the model, the figures and a picture."""

import json
import os
from dataclasses import replace
from typing import Any

from xbow.analysis.report import Score
from xbow.core import log
from xbow.core.bags import BagTable
from xbow.core.errors import XbowError, import_extra
from xbow.core.option import documented
from xbow.formats.codebook_writer import write_codebook
from xbow.formats.staging import Staging, check_outputs
from xbow.formats.writers.tables import table_format, table_writer
from xbow.tasks.job import working
from xbow.tasks.options import ScoreOptions
from xbow.tasks.score_bags import bag_files, score_bag_files
from xbow.tasks.score_frames import find_jobs, score_frames


@documented(ScoreOptions)
def score(inputs: Any = None, **options: Any) -> Score:
    """Say how well a linear model predicts the labels, as `xbow score` does. Give `folds` or `test`.

    Parameters
    ----------
    inputs
        Frames, in any form that `bag` takes. All that is learned from them is learned within each fold.
    train
        Instead of frames, `Bags` or a file of bags.
    test
        The frames or the bags to score on.
    {options}

    Examples
    --------
    >>> import xbow
    >>> recipe = {"labels": "examples/labels.csv", "standardize_input": True, "size": 20}
    >>> xbow.score("examples/llds.arff", test="examples/test.csv", **recipe)
    <Score: accuracy 100.0%, UAR 100.0%>
    """
    data = {} if inputs is None else {"train" if isinstance(inputs, BagTable) else "inputs": inputs}
    asked = ScoreOptions.of(data | options)
    has_test = any(own.test is not None for own in asked.by_stream().values())
    if has_test == bool(asked.folds):
        raise XbowError("Give either -test or -folds, as in `-folds 10`.")
    if asked.output:
        table_format(os.fspath(asked.output))
    picture = import_extra("xbow.analysis.score_picture", "plot") if asked.plot else None
    written = [os.fspath(path) for path in (asked.output, asked.save_to, asked.json, asked.plot) if path]

    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        if asked.train is None:
            jobs = find_jobs(asked, runner, has_test=has_test)
            check_outputs(written, [path for job in jobs for path in job.paths])
            with log.once_each():
                result, chain = score_frames(jobs, asked)
            if asked.save_to and chain and chain.predictor:
                predictor = replace(chain.predictor, window=asked.window, label_delay=float(asked.label_delay))
                with staging.open(os.fspath(asked.save_to)) as file:
                    write_codebook(file, replace(chain, predictor=predictor))
        else:
            check_outputs(written, bag_files(asked))
            result = score_bag_files(asked)
        if asked.output:
            with table_writer(staging, os.fspath(asked.output)) as add:
                add(result.predictions)
        if asked.json:
            write_json(staging, os.fspath(asked.json), result.to_dict())
        if picture and asked.plot:
            with staging.open(path := os.fspath(asked.plot)) as file:
                picture.draw(file, path, result)
    if written:
        log.info(f"wrote {', '.join(written)}")
    return result


def write_json(staging: Staging, path: str, record: dict[str, Any]) -> None:
    with staging.open(path) as file:
        file.write(f"{json.dumps(record, indent=2)}\n".encode())
