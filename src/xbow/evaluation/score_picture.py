"""Pictures of predictions: against their labels, along a recording, and of several systems side by side."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xbow.core import log
from xbow.core.bags import PREDICTION
from xbow.core.errors import XbowError, flag
from xbow.encoding.predictor import PROBABILITY, SCORE
from xbow.evaluation.comparison import FUSION, Comparison
from xbow.evaluation.metrics import METRICS, Scale
from xbow.evaluation.picture import BLUE, RED
from xbow.evaluation.report import WIDEST_CONFUSION, Score, sentence

MOST_RECORDINGS = 8
MOST_CURVES = 10  # there are so many colours


def of_score(score: Score) -> Figure:
    if not score.measures:
        raise XbowError(f"{flag('-plot')} compares predictions with labels, and no test bag has one. Leave it out.")
    side = float(np.clip(2 + 0.45 * len(score.classes), 5.5, 16))
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    (_draw_confusion if score.classes else _draw_numbers)(axes, score)
    axes.set_title(sentence(score.measures))
    return figure


def of_comparison(comparison: Comparison) -> Figure:
    """Draw the measure that was tested, with its interval and p."""
    table = comparison.table
    metric = METRICS[comparison.measure]
    figure = Figure(figsize=(7.5, 1.3 + 0.45 * len(table)), layout="constrained")
    axes = figure.subplots()
    values, lows, highs = (table[comparison.measure + end].to_numpy() for end in ("", "_low", "_high"))
    colours = [RED if name == FUSION else BLUE for name in table["system"]]
    axes.hlines(range(len(table)), lows, highs, colours)
    axes.scatter(values, range(len(table)), c=colours, zorder=3)
    axes.axvline(table.filter(system=comparison.best)[comparison.measure].item(), color="grey", linestyle=":")
    axes.set_yticks(range(len(table)), [name[:40] for name in table["system"]], parse_math=False)
    tests = ["best" if not p else f"p {p}" if "<" in p else f"p = {p}" for *_, p in comparison.cells()[1:]]
    axes.secondary_yaxis("right").set_yticks(range(len(table)), tests)
    axes.set(
        ylim=(len(table) - 0.5, -0.5), xlabel=metric.title + ", with its 95% interval" * bool(np.isfinite(lows).any())
    )
    if metric.scale is Scale.SHARE:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def along_recordings(table: pl.DataFrame, heading: str) -> Figure:
    """Draw for each window the probabilities of the likeliest classes, or the predicted number."""
    recordings = table.partition_by("name")
    if len(recordings) > MOST_RECORDINGS:
        log.warning(f"{flag('-plot')} draws the first {MOST_RECORDINGS} of {len(recordings):,} recordings")
    recordings = recordings[:MOST_RECORDINGS]
    kind = PROBABILITY if any(column.startswith(PROBABILITY) for column in table.columns) else SCORE  # of old models
    peaks = {own.name: own.max() or 0 for own in pl.concat(recordings) if own.name.startswith(kind)}
    curves = {
        column: column.removeprefix(kind) for column in sorted(sorted(peaks, key=peaks.__getitem__)[-MOST_CURVES:])
    }
    curves = curves or {column: column for column in (PREDICTION, "label") if column in table}
    figure = Figure(figsize=(10, 0.6 + 2.2 * len(recordings)), layout="constrained")
    for own, axes in zip(recordings, figure.subplots(len(recordings), squeeze=False)[:, 0], strict=True):
        lines = [axes.plot(own["time"], own[column].cast(pl.Float64, strict=False))[0] for column in curves]
        axes.set_title(own["name"][0], loc="left", parse_math=False)
        axes.set_ylabel(kind[:-1] if peaks else heading or "label", parse_math=False)
        axes.set_ylim((-0.02, 1.02) if peaks and kind == PROBABILITY else None)
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("time in seconds")
    for text in figure.legend(
        lines, [f" {name[:30]}" for name in curves.values()], loc="outside right upper"
    ).get_texts():
        text.set_parse_math(False)
    return figure


def _draw_confusion(axes: Axes, score: Score) -> None:
    counts = np.array(score.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class", shrink=0.8)
    axes.set(xlabel="predicted", ylabel="true")
    if len(counts) > WIDEST_CONFUSION:
        return
    names = [name[:30] for name in score.classes]
    axes.set_xticks(range(len(names)), names, parse_math=False, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    for (row, column), count in np.ndenumerate(counts):
        axes.text(
            column, row, str(count), ha="center", va="center", color="white" if shares[row, column] > 0.5 else "black"
        )


def _draw_numbers(axes: Axes, score: Score) -> None:
    pairs = score.predictions.select(pl.col("label").cast(pl.Float64, strict=False), PREDICTION).drop_nulls()
    size = float(np.clip(8000 / len(pairs), 2, 30))
    axes.scatter(pairs["label"], pairs[PREDICTION], s=size, color=BLUE, alpha=0.6, linewidths=0, rasterized=True)
    axes.axline((pairs["label"][0],) * 2, slope=1, color="black", linestyle="--", linewidth=1)
    axes.set(xlabel="label", ylabel="prediction")
    axes.set_aspect("equal", adjustable="datalim")
