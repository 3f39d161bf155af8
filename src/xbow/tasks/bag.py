"""The main job: check, read, learn or apply, write."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np

from xbow.core import log
from xbow.core.bags import BagTable
from xbow.core.errors import XbowError, counted
from xbow.core.option import as_list, documented
from xbow.encode.pool import Pooling
from xbow.formats.codebook_writer import write_codebook
from xbow.formats.liblinear import read_logistic, write_predictions
from xbow.formats.paths import STEM, file_stems
from xbow.formats.staging import Staging, check_outputs, is_stream
from xbow.formats.writers.registry import check_labels, has_rows, write_bags, writer_for
from xbow.formats.writers.target import Style
from xbow.formats.writers.units import units_format, units_writer
from xbow.schema.schema import Needs
from xbow.tasks.bags import Bags, style_of, to_write
from xbow.tasks.dataset import Dataset, keep
from xbow.tasks.job import Job, find_job, load_chain, timed_as_learned, working
from xbow.tasks.making import apply, learn
from xbow.tasks.options import BagOptions


@overload
def bag(inputs: Any = None, *, with_bags: Literal[True] = True, **options: Any) -> Bags: ...
@overload
def bag(inputs: Any = None, *, with_bags: Literal[False], **options: Any) -> None: ...


@documented(BagOptions)
def bag(inputs: Any = None, *, with_bags: bool = True, **options: Any) -> Bags | None:
    """Turn frames into bags, with a codebook that is learned from them or with a stored one, as `xbow` does.

    Parameters
    ----------
    inputs
        Files, folders or patterns; a table; a list with an array, a table or a text for each bag; or a mapping from
        each stream's name to one of those.
    with_bags
        False only writes the files that are asked for and returns nothing, which can spare making the bags.
    labels
        Files, folders or patterns; a table; a mapping from names; or a list with a label for each bag.
    streams
        A mapping from each stream's name to its own options. The others are shared, or are defaults.
    {options}

    Examples
    --------
    >>> import xbow
    >>> train = xbow.bag("examples/llds.arff", labels="examples/labels.csv", size=50, log=True, save_to="book")
    >>> test = xbow.bag("examples/test.csv", codebook="book", output="test.arff")
    >>> train.values.shape, test.names[:2]
    ((24, 50), ['clip24', 'clip25'])
    """
    asked = BagOptions.of({"inputs": inputs, **options})
    paths = [os.fspath(path) for path in as_list(asked.output)]
    units, codebook, svm_model = (os.fspath(path or "") for path in (asked.units_to, asked.codebook, asked.svm_model))
    json = svm_model and os.fspath(asked.svm_json or f"{Path(svm_model).stem}.json")
    others = [os.fspath(path) for path in (units, json, asked.save_to) if path]
    if not (with_bags or paths or others):
        raise XbowError("This run would write nothing. Give -o for the bags or -B for the codebook.")
    writers = [writer_for(path, append=asked.append) for path in paths]

    with Staging() as staging, working(asked.threads, asked.scheduler) as runner:
        chain = load_chain(asked) if codebook else None
        asked = timed_as_learned(asked, chain) if chain else asked
        needs = Needs(takes_times=units_format(units) == ".parquet", by_file=any(STEM in path for path in paths))
        job = find_job(asked, runner, chain, needs=needs, skip=[path for path in (codebook, svm_model) if path])
        outputs = _outputs(paths, job)
        written = [*(path for group in outputs for path in group), *others]
        check_outputs(written, job.paths)
        _check_early(asked, job, outputs)
        style = style_of(asked, "", has_times=job.spans.needs_times, hop=asked.window[1] if asked.window else 0)
        classifier = read_logistic(svm_model) if svm_model else None
        if classifier and chain:
            classifier.check(chain.n_columns)

        is_sparse = all(writer.leaves_out_zeros for writer in writers) and not with_bags
        open_units = partial(units_writer, staging, units, collapse=asked.collapse) if units else None
        pooling = Pooling(is_sparse=is_sparse, open_units=open_units)
        if chain:
            made = [apply(job, chain, pooling, must_keep=is_stream(units))]
        else:
            needs_bags = bool(with_bags or paths or units or classifier)
            [(chain, made, _, _)] = learn(_checked(keep(job), asked, paths), pooling=pooling, with_bags=needs_bags)
        job.check_unchanged()

        if paths:
            _write(staging, outputs, to_write(made[0], asked), replace(style, label_kinds=chain.labels), job, asked)
        if classifier:
            with staging.open(json) as file:
                write_predictions(file, classifier, made[0].values)
        if asked.save_to:
            with staging.open(os.fspath(asked.save_to)) as file:
                write_codebook(file, chain)
    sizes = [counted(len(bags), "bag") for bags in made] + [counted(chain.n_columns, "column")]
    log.info(", ".join(sizes) + (f"; wrote {listing(written)}" if written else ""))
    return Bags.of(made[0]) if with_bags else None


def listing(paths: list[str]) -> str:
    return ", ".join(paths) if len(paths) <= 4 else f"{paths[0]} and {len(paths) - 1:,} more files"


def _outputs(paths: list[str], job: Job) -> list[list[str]]:
    """Return the paths of -o: one list, or with {stem} a list for each input."""
    if not job.needs.by_file:
        return [paths]
    if not all(STEM in path for path in paths):
        raise XbowError(f"-o has {STEM} in some paths only. Put it in all of them or in none.")
    if len(job.inputs) > 1 or not job.first.paths:
        raise XbowError(f"{STEM} in -o needs the files of one input, and no streams. Give -o one path.")
    return [[path.replace(STEM, stem.replace("/", "_")) for path in paths] for stem in file_stems(job.first.paths)]


def _check_early(asked: BagOptions, job: Job, outputs: list[list[str]]) -> None:
    """Refuse what would otherwise fail after the long work."""
    if asked.units_to and len(job.inputs) > 1:
        raise XbowError("-oi lists the frames of one input, and streams have their own. Run each stream alone for it.")
    _check_appendable(asked, outputs)


def _checked(dataset: Dataset, asked: BagOptions, paths: list[str]) -> Dataset:
    if not asked.no_labels:
        check_labels(paths, dataset.plan.index.filter(dataset.plan.is_written))
    return dataset


def _check_appendable(asked: BagOptions, outputs: list[list[str]]) -> None:
    if not asked.append or asked.codebook:
        return
    if full := [path for group in outputs for path in group if has_rows(path)]:
        raise XbowError(
            f"-append: {full[0]} has rows, and this run would learn other words, so its bags would not compare with "
            "them. Save the first run's codebook with -B, and give it to the others with -b."
        )


def _write(
    staging: Staging, outputs: list[list[str]], bags: BagTable, style: Style, job: Job, asked: BagOptions
) -> None:
    if asked.append:
        staging.lock(path for group in outputs for path in group)
        _check_appendable(asked, outputs)  # another run may have come first
    parts = [bags]
    if len(outputs) > 1:
        order = np.argsort(files := bags.index["file"].to_numpy(), kind="stable")
        parts = [bags.take(rows) for rows in np.split(order, files[order].searchsorted(np.arange(1, len(outputs))))]
    for file, (group, part) in enumerate(zip(outputs, parts, strict=True)):
        write_bags(staging, group, part, replace(style, relation=job.first.relation(file)), append=asked.append)
