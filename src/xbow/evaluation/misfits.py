"""Which new bags are so unlike a model's training bags that their predictions would be wrong."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from xbow.core import log
from xbow.core.arrays import Floats, Ints, Mask, Matrix
from xbow.core.errors import XbowError, advice, counted, flag, shown
from xbow.encoding.domain import FEWEST_FRAMES, Domain, cut_of, frame_steps, group_sizes, with_moments
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.predictor import Predictor
from xbow.encoding.terms import Terms
from xbow.encoding.weighting import Norm
from xbow.engine.corpus import Corpus, Stream
from xbow.model import Model

LENGTH_SLACK = 1.5  # a bag may be this many times as long as the longest training bag, or as short as the shortest
STEP_SLACK = 1.15  # the same for the time from frame to frame
WIDER, NARROWER = 5, 10  # the same for a feature's deviation within a bag
FAR = 20  # times all slack: one feature that is so far out is enough
ODD_FEATURES = 0.25  # the share of a bag's features that makes it odd
FEWEST_BAGS = 5  # from which one feature that is out in all of them is enough
ENOUGH_IN_A_GROUP = 8  # recordings or segments, for -standardizeBy


class Misfit(NamedTuple):
    bags: Mask
    cause: str


class Oddness(NamedTuple):
    """Of a batch of bags."""

    n_frames: Floats
    is_constant: Mask
    is_far: Mask
    farthest_feature: Ints
    are_always_out: Mask  # one row, with a column for each feature


def are_blank(model: Model, values: Matrix) -> Mask:
    """Tell which bags of a model of text alone are what an empty text gives."""
    if any(pipeline.numeric_encodings for pipeline in model.streams.values()):
        return np.zeros(values.shape[0], bool)
    pieces = []
    for pipeline in model.streams.values():
        empty: Matrix = np.zeros((1, pipeline.n_columns), np.float32)
        for step in pipeline.bag_steps:
            empty = step.transform(empty, np.ones(1))
        pieces.append(empty)
    blank = np.hstack(pieces)
    are_telling = [own.are_telling for pipeline in model.streams.values() if (own := pipeline.step(Terms))]
    differs = (values - blank if blank.any() else values) != 0
    return ~(differs @ np.concatenate(are_telling))


def misfits_of(
    model: Model, predictor: Predictor, corpus: Corpus, is_blank: Mask, window: tuple[float, float] | None
) -> Iterator[Misfit]:
    learned = predictor.window
    is_other_window = (window and window[0]) != (learned and learned[0])
    if learned and is_other_window and any(map(_depends_on_length, model.streams.values())):
        cause = f"the model counts words in windows of {learned[0]:g} s, and these have another length"
        yield Misfit(np.ones(len(is_blank), bool), f"{cause}. Give {advice('-t', *(f'{own:g}' for own in learned))}")
    for name, domain in predictor.domains.items():
        for bags, cause in _of_stream(domain, model.streams[name], corpus.streams[name], corpus):
            yield Misfit(bags, f"in {name}, {cause}" if name else cause)
    if not learned:  # many windows have no text, in training too
        yield Misfit(is_blank, "their text has no term that the model knows")


def judged(misfits: list[Misfit], corpus: Corpus, any_input: bool) -> Mask:
    """Refuse an input that is mostly unlike the training data. Return the few bags of another that are."""
    is_unlike = np.zeros(len(corpus.index), bool)
    for bags, cause in misfits:
        if not (bags & ~is_unlike).any():
            continue
        is_unlike |= bags
        example = shown(corpus.index["name"][int(bags.argmax())])
        which = f"{bags.sum():,} of {counted(len(bags), 'bag')} of {corpus.origin}, such as {example}"
        if any_input:
            log.warning(f"the predictions may be wrong for {which}: {cause}")
        elif 2 * is_unlike.sum() > len(bags):
            raise XbowError(f"The model does not apply to {which}: {cause}. {flag('-anyInput')} predicts all the same.")
        else:
            log.warning(f"giving no prediction for {which}: {cause}. {flag('-anyInput')} predicts all the same")
    return is_unlike & (not any_input)


def _of_stream(domain: Domain, pipeline: Pipeline, stream: Stream, corpus: Corpus) -> Iterator[Misfit]:
    """Yield each way in which some bags are unlike the training bags."""
    everything = np.ones(len(stream.ranges), bool)
    if domain.frame_step and len(steps := frame_steps(stream)):
        step = np.median(steps)
        shortest, longest = domain.frame_step
        if not shortest / STEP_SLACK <= step <= longest * STEP_SLACK:
            cause = f"their frame rate is {1 / step:.4g} a second, and the model's {_span(1 / longest, 1 / shortest)}"
            yield Misfit(everything, f"{cause}. Extract them at its rate, or check {flag('-timeUnit')}")
    if domain.group_size and (sizes := group_sizes(stream, corpus)) is not None:
        needed = min(domain.group_size, max(2, domain.group_size / 2), ENOUGH_IN_A_GROUP)
        heading = stream.intake.standardize_by
        unit = "segments" if domain.cut == "segments" else "recordings"
        yield Misfit(
            sizes < needed,
            f"the model scales each {heading} by its own frames ({flag('-standardizeBy')}), which it learned with "
            f"about {domain.group_size:.0f} {unit} each. Give at least {np.ceil(needed):.0f} of each {heading} in one "
            "run",
        )
    batches = with_moments(stream, partial(_oddness, domain))
    n_frames, is_constant, is_far, features, are_always_out = map(np.concatenate, zip(*batches, strict=True))
    if are_always_out.all(axis=0).any() and len(n_frames) >= FEWEST_BAGS:
        is_far = ~is_constant
    if _depends_on_length(pipeline):
        yield _of_length(domain, n_frames, cut_of(stream))
    yield Misfit(is_constant, "their frames are all the same, as in digital silence")
    if is_far.any():
        layout = pipeline.intake.layout
        columns = [column for group in layout.groups.values() for column in group]
        example = layout.describe(columns[np.bincount(features[is_far]).argmax()])
        yield Misfit(
            is_far,
            f"their features lie far outside the range of the training frames, as in {example}. They may be in "
            "another unit, or silent. Extract them as those were",
        )


def _depends_on_length(pipeline: Pipeline) -> bool:
    """Counts grow with a bag's frames, unless they are normalised."""
    norm = pipeline.step(Norm)
    return not (norm and norm.kind) and not all(encoding.parts for encoding in pipeline.word_encodings)


def _of_length(domain: Domain, n_frames: Floats, cut: str) -> Misfit:
    fewest, low, high, most = domain.n_frames
    is_odd = (n_frames > 0) & ((n_frames < fewest / LENGTH_SLACK) | (n_frames > most * LENGTH_SLACK))
    if cut != domain.cut and not low / STEP_SLACK <= np.median(n_frames) <= high * STEP_SLACK:
        is_odd[:] = True
    remedy = f"Give the segments with {flag('-l')}" if cut != domain.cut == "segments" else "Cut them alike"
    return Misfit(
        is_odd,
        f"their length is about {counted(int(np.median(n_frames[is_odd])) if is_odd.any() else 0, 'frame')}, and the "
        f"model counts words in {domain.cut} of {_span(fewest, most)}. {remedy}, or train with {advice('-norm', 'l1')}",
    )


def _oddness(domain: Domain, n_frames: Floats, means: Floats, deviations: Floats) -> Oddness:
    lowest, highest = np.array(domain.means)
    narrowest, widest = np.array(domain.deviations)
    varies = (deviations > 1e-6 * np.abs(means)) | (n_frames < FEWEST_FRAMES)[:, None]
    is_constant = (varies.sum(axis=1) == 0) & bool((narrowest > 1e-6 * np.abs(highest)).any())

    slack = highest - lowest + 3 * widest
    with np.errstate(divide="ignore", invalid="ignore"):
        away = np.where(slack > 0, np.maximum(lowest - means, means - highest) / slack, 0)
        wider = np.where(widest > 0, deviations / (WIDER * widest), 0)
        narrower = np.where(n_frames[:, None] >= FEWEST_FRAMES, narrowest / (NARROWER * deviations), 0)
    # A feature may well rest for one bag, as pitch does in a whisper.
    narrower = np.where(varies, np.nan_to_num(narrower), 2 * (narrowest > 1e-6 * np.abs(highest)))
    excess = np.maximum.reduce([away, wider, narrower]) * (n_frames > 0)[:, None]
    is_out = excess > 1
    is_odd = is_out.sum(axis=1) >= max(2, ODD_FEATURES * excess.shape[1])
    is_far = (is_odd | (excess > FAR).any(axis=1)) & ~is_constant
    return Oddness(n_frames, is_constant, is_far, excess.argmax(axis=1), is_out.all(axis=0, keepdims=True))


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(f"{float(f'{value:.4g}'):,g}" for value in (low, high)))
