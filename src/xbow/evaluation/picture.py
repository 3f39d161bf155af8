"""A picture of a codebook: a row for each part, with its usage and a map of its words."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator
from sklearn.decomposition import PCA

from xbow.core.arrays import Floats, Ints
from xbow.encoding.step import Encoding
from xbow.encoding.words import WordEncoding
from xbow.evaluation.inspection import TermUsage, Usage

BLUE, RED = "#3b6ea8", "#d1402f"
MOST_NUMBERED = 50  # more words than this would hide behind their numbers
PATCH_SIDE = 44  # pixels
GAP = 16
BACKGROUND = 215  # a grey, against which white patches show
SHEET_WIDTH = 1200

Patches: TypeAlias = Mapping[int, Sequence[Any]]  # for each word, some images


def of_codebook(
    encodings: Mapping[str, Encoding], usages: Mapping[str, Usage], patches: Mapping[str, Patches]
) -> Figure:
    """All are by the encodings' titles. Without usages, draw the maps alone."""
    words = {title: own.codebook.words for title, own in encodings.items() if isinstance(own, WordEncoding)}
    titles = list(usages or words)
    sheets = {title: _sheet(own) for title, own in patches.items()}
    heights = [12 * len(sheet) / sheet.shape[1] + 0.4 for sheet, _ in sheets.values()] + [4.5 * len(titles)]
    figure = Figure(figsize=(12 if usages else 6.5, sum(heights)), layout="constrained")
    *above, below = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for part, (title, sheet) in zip(above, sheets.items(), strict=True):
        _draw_sheet(part.subplots(), title, *sheet)
    for title, row in zip(titles, below.subplots(len(titles), 2 if usages else 1, squeeze=False), strict=True):
        if usage := usages.get(title):
            _draw_usage(row[0], title, usage)
        if isinstance(usage, TermUsage):
            _draw_terms(row[-1], usage)
        else:
            _draw_map(row[-1], title, words[title], usage.counts if usage else None)
        for axes in row:
            axes.spines[["top", "right"]].set_visible(False)
    return figure


def _sheet(patches: Patches) -> tuple[np.ndarray, dict[int, tuple[int, int]]]:
    """Return one picture with a strip of patches for each word, and the corner of each strip."""
    n_each = max(map(len, patches.values()))
    strip = n_each * PATCH_SIDE + GAP
    n_across = max(SHEET_WIDTH // strip, 1)
    sheet = np.full((-(-len(patches) // n_across) * (PATCH_SIDE + GAP), n_across * strip, 3), BACKGROUND, np.uint8)
    corners = {}
    for place, (word, own) in enumerate(patches.items()):
        row, column = divmod(place, n_across)
        left, top = corners[word] = column * strip, row * (PATCH_SIDE + GAP) + GAP
        for number, patch in enumerate(own):
            pixels = np.asarray(patch.convert("RGB").resize((PATCH_SIDE - 1, PATCH_SIDE - 1)))
            sheet[top:, left + number * PATCH_SIDE :][: PATCH_SIDE - 1, : PATCH_SIDE - 1] = pixels
    return sheet, corners


def _draw_sheet(axes: Axes, title: str, sheet: np.ndarray, corners: dict[int, tuple[int, int]]) -> None:
    axes.imshow(sheet)
    for word, (left, top) in corners.items():
        axes.text(left, top - 2, str(word), fontsize=7, va="bottom")
    axes.set_title(f"{title}: the nearest patches of the {len(corners):,} most used words")
    axes.set_axis_off()


def principal_plane(words: Floats) -> tuple[Floats, Floats]:
    """Return the words along their two directions of most variance, and the share of the variance in each."""
    if not np.ptp(words, axis=0).any():
        return np.zeros((len(words), 2)), np.zeros(2)
    pca = PCA(min(2, *words.shape), random_state=0)
    places = pca.fit_transform(words.astype(np.float64))
    n_lacking = 2 - pca.n_components
    return np.pad(places, ((0, 0), (0, n_lacking))), np.pad(pca.explained_variance_ratio_, (0, n_lacking))


def _draw_usage(axes: Axes, title: str, usage: Usage) -> None:
    counts = np.sort(usage.counts)[::-1]
    n_used = int(np.count_nonzero(usage.counts))
    unit, amount = ("terms", "occurrences") if isinstance(usage, TermUsage) else ("words", "frames nearest to the word")
    starts = np.flatnonzero(np.diff(counts, prepend=-1))  # one step for each count, however many words share it
    if n_used:
        axes.stairs(counts[starts], [*starts, len(counts)], fill=True, color=BLUE)
        axes.axhline(counts.mean(), color="black", linestyle="--", linewidth=1, label="even usage")
        if n_used < len(counts):
            axes.axvspan(n_used, len(counts), color=RED, alpha=0.15, label=f"{len(counts) - n_used:,} unused")
        axes.set(xlim=(0, len(counts)), yscale="symlog" if counts[0] > 20 * np.median(counts) else "linear")
        axes.legend(loc="upper right")
    axes.set(title=f"{title}: usage of {len(counts):,} {unit}", xlabel=f"{unit}, most used first", ylabel=amount)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _draw_terms(axes: Axes, usage: TermUsage) -> None:
    most = usage.most_used(20)[::-1]
    axes.barh(range(len(most)), usage.counts[most], color=BLUE)
    axes.set_yticks(range(len(most)), [repr(term[:30])[1:-1] for term in usage.terms.gather(most)], parse_math=False)
    axes.set(title="Text: the most used terms", xlabel="occurrences")


def _draw_map(axes: Axes, title: str, words: Floats, counts: Ints | None) -> None:
    places, shares = principal_plane(words)
    size = float(np.clip(8000 / len(words), 2, 60))
    scatter = partial(axes.scatter, s=size, linewidths=0, rasterized=True)
    if counts is None:
        scatter(*places.T, color=BLUE)
    else:
        order, unused = np.argsort(counts)[np.count_nonzero(counts == 0) :], counts == 0  # the most used lie on top
        colours = LogNorm(counts[order[0]], max(counts.max(), counts[order[0]] + 1))
        dots = scatter(*places[order].T, c=counts[order], norm=colours)
        bar = axes.figure.colorbar(dots, label="frames nearest to the word", format=LogFormatter())
        bar.ax.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
        if unused.any():
            scatter(*places[unused].T, color=RED, marker="x", linewidths=1, label="unused")
            axes.legend(loc="upper right")
    for number, place in enumerate(places if len(words) <= MOST_NUMBERED else ()):
        axes.annotate(str(number), place, (4, 4), textcoords="offset points", fontsize=8)
    xlabel, ylabel = (f"principal axis {n} ({share:.0%} of the variance)" for n, share in enumerate(shares, 1))
    axes.set(title=f"{title}: map of the words", xlabel=xlabel, ylabel=ylabel)
