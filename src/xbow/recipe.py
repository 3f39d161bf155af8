"""The recipe of -auto: ordinary options, sized to the training frames. docs/recipe.md has the evidence for it."""

import copy
import math
import shlex
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from xbow.codebooks.sampling import SMALL_SAMPLE, gather, sample
from xbow.core.frames import Frames
from xbow.core.layout import TEXT, Positions, width_of
from xbow.core.options import as_typed, parameters
from xbow.core.settings import SHAPING, Settings
from xbow.engine.corpus import Corpus, Stream

S = TypeVar("S", bound=Settings)

FOR_FRAMES: dict[str, Any] = {
    "gaussianize_input": True,
    "encode": "functionals+fisher+covariance",
    "method": "em-kmeans++",
    "size": 16,
    "n_train": SMALL_SAMPLE,
    "max_iter": 10,
    "smoothing": 0.05,
    "pyramid": 3,
}
FOR_TEXT = {"tfidf": True, "n_gram": 2, "subwords": 5, "stop_chars": ""}

FRAMES_A_WORD = 300
SHARP_FEATURES = 16  # the posteriors of more features are softened, to be as sharp as those of so many
MOST_VALUES = 150_000_000  # in all training bags: 600 MB, and about a minute for the classifier
FEWEST_AXES = 8
FEWEST_WORDS_IN_CELLS = 8  # with room for fewer, words are worth more than cells
FEWEST_FRAMES_IN_CELLS = 12  # of the mean bag
SEQUENCE_CORRELATION = 0.3  # of neighbouring rows, above which frames without times are taken to be in order
NEARLY_ALL = 0.98  # of the variance
MOST_COMPARED = 2048  # features
MANY_TEXTS = 1000  # from which a term that occurs once is left out


def completed(settings: S) -> S:
    """Return the settings with what -auto says before any frame is read. An option that is given wins."""
    if not settings.auto:
        return settings
    recipe = FOR_FRAMES | FOR_TEXT | {"balance": True}
    if settings.standardize_input or settings.normalize_input:
        del recipe["gaussianize_input"]
    return _with(settings, recipe)


def sized(corpus: Corpus, settings: Mapping[str, Settings]) -> dict[str, Settings]:
    """Return completed settings with what -auto says for these training bags."""
    n_codebooks = sum(len(stream.groups) for stream in corpus.streams.values())
    n_columns = MOST_VALUES // (len(corpus.index) * max(n_codebooks, 1))
    return {
        name: _with(own, _sizes(corpus.streams[name], n_columns, own)) if own.auto else own
        for name, own in settings.items()
    }


def _sizes(stream: Stream, n_columns: int, settings: Settings) -> dict[str, Any]:
    """`n_columns` is the room for each codebook."""
    n_frames = sum(stream.blocks.sizes)
    sizes: dict[str, Any] = {"min_term_freq": 2 if n_frames >= MANY_TEXTS else 1}
    if not stream.groups:
        return sizes
    pca = settings.pca
    if n_frames >= FOR_FRAMES["size"] * FRAMES_A_WORD and "pca" not in settings.given:
        pca = sizes["pca"] = Settings.axes * all(_are_redundant(stream, own) for own in stream.groups.values())
    widths = [min(width_of(positions), pca or math.inf) for positions in stream.groups.values()]
    n_features = max(widths)
    axes = int(min(np.clip(math.sqrt(n_columns) - 2, FEWEST_AXES, Settings.axes), n_features))
    room_for_words = int((n_columns - axes * axes / 2) / (2 * n_features)) - 1  # the functionals take as much as a word
    n_cells = 7 if stream.has_places else 4
    has_cells = room_for_words >= FEWEST_WORDS_IN_CELLS * n_cells and _has_order(stream)
    size = min(FOR_FRAMES["size"], n_frames // FRAMES_A_WORD, room_for_words // (n_cells if has_cells else 1))
    temperatures = [round(max(width / SHARP_FEATURES, 1), 2) for width in widths]
    sizes |= {"size": max(size, 1), "axes": axes, "temperature": temperatures}
    if not has_cells:
        sizes["pyramid"] = 1
    if room_for_words < 1:
        sizes["encode"] = "functionals+covariance"
    return sizes


def _are_redundant(stream: Stream, positions: Positions) -> bool:
    """A diagonal mixture suits features badly that mostly repeat each other, as the overlapping parts of DAISY do."""
    if not 2 * Settings.axes <= width_of(positions) <= MOST_COMPARED:
        return False
    frames = gather(stream.blocks, sample(sum(stream.blocks.sizes), 2 * MOST_COMPARED), positions).astype(np.float64)
    frames -= frames.mean(axis=0)
    frames /= np.maximum(frames.std(axis=0), 1e-300)
    variances = np.linalg.eigvalsh(frames.T @ frames)
    return bool(variances[-Settings.axes :].sum() > NEARLY_ALL * variances.sum())


def _has_order(stream: Stream) -> bool:
    """Tell whether it means something where in its bag a frame lies."""
    if sum(stream.blocks.sizes) < FEWEST_FRAMES_IN_CELLS * len(stream.ranges):
        return False
    if stream.has_places or stream.has_times:
        return True
    next_row, any_row = np.sum(list(stream.blocks.map("comparing", _differences)), axis=0)
    varies = any_row > 0
    return bool(varies.any() and 1 - np.mean(next_row[varies] / any_row[varies]) > SEQUENCE_CORRELATION)


def _differences(block: Frames) -> Any:
    """Return each feature's summed squared differences from a recording's next row, and from a random one."""
    order = np.argsort(block.recordings, kind="stable")
    shuffled = np.lexsort((np.random.default_rng(0).random(len(block)), block.recordings))
    are_pairs = np.diff(block.recordings[order]) == 0
    steps = (np.diff(block.features[rows], axis=0)[are_pairs] for rows in (order, shuffled))
    return np.array([np.einsum("ij,ij->j", own, own, dtype=np.float64) for own in steps])


def _with(settings: S, recipe: Mapping[str, Any]) -> S:
    changed = copy.copy(settings)
    vars(changed).update({name: value for name, value in recipe.items() if name not in settings.given})
    return changed


def as_options(corpus: Corpus, settings: Mapping[str, Settings]) -> dict[str, str]:
    """Return the options that give each stream's bags, as they would be typed."""
    return {name: _as_options(stream, settings[name]) for name, stream in corpus.streams.items()}


def _as_options(stream: Stream, settings: Settings) -> str:
    has_text = TEXT in stream.intake.layout.roles
    values = {}
    for name, declared, _ in parameters(Settings):
        applies = name == "balance" or (has_text if declared.topic == "Text" else bool(stream.groups))
        if name in SHAPING and applies and (settings.changes(name) or (name == "size" and not settings.auto)):
            values[name] = getattr(settings, name)
    return shlex.join(as_typed(Settings, values))
