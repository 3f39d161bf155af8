"""What a predictor was trained on: the length of its bags, the rate of their frames and the range of each feature."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from xbow.core.arrays import Floats, Ints
from xbow.core.bags import column_headed
from xbow.core.frames import Frames
from xbow.encoding.batches import batches_of
from xbow.encoding.functionals import Functionals
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.step import Batch
from xbow.engine.corpus import Corpus, Stream
from xbow.engine.segmenters import Segments, Windows

T = TypeVar("T")

FEWEST_FRAMES = 5  # for a deviation to mean something


class Domain(NamedTuple):
    """Of one stream's training bags. Each pair is the lowest and the highest."""

    cut: str  # recordings, windows or segments
    n_frames: list[float]  # the fewest in a bag, the 10th and the 90th percentile, and the most
    frame_step: list[float] | None  # a pair of seconds, if the frames had times
    group_size: float | None  # the usual number of recordings or segments in a group of -standardizeBy
    means: list[list[float]]  # a pair of rows, of the features' means within a bag
    deviations: list[list[float]]

    @classmethod
    def read(cls, value: Mapping[str, Any]) -> "Domain":
        means, deviations = np.array([value["means"], value["deviations"]], float).reshape(2, 2, -1).tolist()
        step = value["frame_step"]
        size = value["group_size"]
        n_frames = np.array(value["n_frames"], float).reshape(4).tolist()
        step = None if step is None else np.array(step, float).reshape(2).tolist()
        return cls(str(value["cut"]), n_frames, step, None if size is None else float(size), means, deviations)


def moments_of(stream: Stream) -> Pipeline:
    """Return the pipeline that gives each group of features' means, and then their deviations."""
    return Pipeline(stream.intake, encodings=tuple(Functionals.fit(stream, number) for number in stream.groups))


def domain_of(stream: Stream, corpus: Corpus) -> Domain:
    lengths, means, deviations = zip(*with_moments(stream, _extremes), strict=True)
    steps = frame_steps(stream)
    sizes = group_sizes(stream, corpus)
    return Domain(
        cut_of(stream),
        np.percentile(np.concatenate(lengths), [0, 10, 90, 100]).tolist(),
        _rounded([steps.min(), steps.max()]) if len(steps) else None,
        None if sizes is None else float(np.median(sizes)),
        *([_rounded(row) for row in _bounds(np.vstack(own))] for own in (means, deviations)),
    )


def with_moments(stream: Stream, then: Callable[[Floats, Floats, Floats], T]) -> Iterator[T]:
    """Yield what `then` makes of the numbers of frames, the means and the deviations of each batch of bags."""
    pipeline = moments_of(stream)
    is_mean = np.concatenate([np.repeat([True, False], encoding.n_columns // 2) for encoding in pipeline.encodings])

    def of_batch(batch: Batch) -> T:
        return then(batch.n_frames, batch.values[:, is_mean].astype(float), batch.values[:, ~is_mean].astype(float))

    return batches_of({"": pipeline}, {"": stream}, of_batch)


def _extremes(n_frames: Floats, means: Floats, deviations: Floats) -> tuple[Floats, Floats, Floats]:
    has_frames = n_frames > 0
    return n_frames[has_frames], _bounds(means[has_frames]), _bounds(deviations[has_frames])


def frame_steps(stream: Stream) -> Floats:
    """Return the usual time from frame to frame, for each recording within each block."""
    return np.concatenate(list(stream.blocks.map("timing", _steps))) if stream.has_times else np.zeros(0)


def _steps(block: Frames) -> Floats:
    steps = np.diff(block.times)
    is_step = (np.diff(block.recordings) == 0) & (steps != 0)
    table = pl.DataFrame({"recording": block.recordings[1:][is_step], "step": steps[is_step]})
    of_each = table.group_by("recording").agg(pl.col("step").median(), least=pl.col("step").min(), n=pl.len())
    in_order = of_each.filter(pl.col("least") > 0, pl.col("n") >= FEWEST_FRAMES)
    return in_order["step"].to_numpy()


def group_sizes(stream: Stream, corpus: Corpus) -> Ints | None:
    """Return for each bag how many recordings or segments are scaled together with it."""
    heading = stream.intake.standardize_by
    groups = column_headed(corpus.index, corpus.labels, heading) if heading and heading != "name" else None
    if groups is None:
        return None
    units = np.arange(len(groups)) if isinstance(stream.segmenter, Segments) else stream.ranges.recordings
    table = pl.DataFrame({"group": groups, "unit": units})
    return table.select(pl.col("unit").n_unique().over("group")).to_series().to_numpy()


def cut_of(stream: Stream) -> str:
    return {Segments: "segments", Windows: "windows"}.get(type(stream.segmenter), "recordings")


def _bounds(rows: Floats) -> Floats:
    return np.array([rows.min(axis=0), rows.max(axis=0)]) if len(rows) else rows


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.7g}") for value in values]
