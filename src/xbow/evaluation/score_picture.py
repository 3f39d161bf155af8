"""A picture of a score: the confusion matrix, or the predictions against the labels."""

from typing import IO

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xbow.core.bags import PREDICTION
from xbow.core.errors import XbowError, flag
from xbow.evaluation.picture import BLUE, save
from xbow.evaluation.report import WIDEST_CONFUSION, Score, sentence


def draw(file: IO[bytes], path: str, score: Score) -> None:
    if not score.measures:
        raise XbowError(f"{flag('-plot')} compares predictions with labels, and no test bag has one. Leave it out.")
    side = float(np.clip(2 + 0.45 * len(score.classes), 5.5, 16))
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    (_draw_confusion if score.classes else _draw_numbers)(axes, score)
    axes.set_title(sentence(score.measures))
    save(figure, file, path)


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
