"""Fitting a stored model to an input, whose columns may stand elsewhere than in the one it was learned from."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TEXT, TIME, Layout
from xbow.core.model import Model, Scaling
from xbow.formats.tables.columns import check_guess, guess_layout, heading_roles, openxbow_layout
from xbow.formats.tables.table import Head, Kind

log = logging.getLogger(__name__)


def fit_model(model: Model, head: Head, given: Layout | None, origin: str, *, timed: bool) -> Model:
    """Return the model with the input's layout, and with its scaling and energy moved to the input's columns."""
    stored, guess = model.layout, guess_layout(head, timed=timed)
    candidates = [given] if given else list(_candidates(model, head, guess, timed))
    layout = next((layout for layout in candidates if _fits(model, layout, given=bool(given))), None)
    if layout is None:
        raise _misfit(model, given or guess, origin)
    if layout is guess:
        check_guess(layout, head, origin)
    layout = replace(layout, headings=head.headings, doubtful=())
    if not model.dictionary and (unused := layout.columns(TEXT)):
        log.warning(f"ignoring the words in {', '.join(map(layout.describe, unused))}: the codebook has no dictionary")
        layout = layout.with_role(IGNORED, unused)
    if timed and TIME not in layout.roles:
        layout = layout.with_role(TIME, set(guess.columns(TIME)) & set(layout.columns(IGNORED)))

    if stored:
        by_name = _match_names(stored, layout, origin)
        sources, targets = stored.features, by_name or layout.features
        if by_name or not given:
            moved = dict(zip(sources, targets, strict=True))
            layout = replace(layout, groups={n: tuple(moved[c] for c in group) for n, group in stored.groups.items()})
    else:
        sources, targets = _scaled_columns(model.input_scaling, layout, origin), layout.features
    scaling = model.input_scaling and model.input_scaling.take(sources).spread(targets, len(layout.roles))
    energy = model.energy and (_energy_column(model, layout, dict(zip(sources, targets, strict=True))), model.energy[1])
    return replace(model, layout=layout, input_scaling=scaling, energy=energy)


def _candidates(model: Model, head: Head, guess: Layout, timed: bool) -> Iterator[Layout]:
    """Yield the ways to read the input, the likeliest first."""
    stored, theirs = model.layout, openxbow_layout(head, timed=timed)
    if stored and stored.headings and head.headings and set(_feature_names(stored)) <= set(head.headings):
        yield stored if stored.headings == head.headings else _by_heading(stored, guess)
    if stored:
        unlabelled = "".join(stored.roles.split(LABEL))  # a test set often lacks the labels
        for roles in (stored.roles, unlabelled):
            if len(roles) == len(head.kinds) and not _contradicts(roles, head):
                yield Layout(roles, {})
    elif model.dictionary and Kind.DURATIONS in head.kinds:
        yield theirs  # its dictionary holds the time stamps
    yield guess
    if not stored:
        yield theirs


def _feature_names(layout: Layout) -> list[str]:
    return [layout.headings[column] for column in layout.features] if layout.headings else []


def _by_heading(stored: Layout, guess: Layout) -> Layout:
    known = dict(zip(stored.headings or (), stored.roles, strict=True))
    roles = [known.get(heading, "") for heading in guess.headings or ()]
    spare = {role for role in (NAME, TIME, LABEL, TEXT) if role not in roles}
    return Layout("".join(r or (g if g in spare else IGNORED) for r, g in zip(roles, guess.roles, strict=True)), {})


def _contradicts(roles: str, head: Head) -> bool:
    return any(
        (asked and role not in (asked, IGNORED)) or (role == FEATURE and kind in (Kind.WORDS, Kind.NOMINAL))
        for role, asked, kind in zip(roles, heading_roles(head), head.kinds, strict=True)
    )


def _fits(model: Model, layout: Layout, *, given: bool) -> bool:
    stored, n_texts = model.layout, len(layout.columns(TEXT))
    if model.dictionary and (not n_texts or (stored and not given and n_texts != len(stored.columns(TEXT)))):
        return False
    if stored and len(layout.features) != len(stored.features):
        return False
    widths = [codebook.words.shape[1] for codebook in model.codebooks]
    return bool(stored and not given) or widths == [len(group) for group in layout.groups.values()]


def _misfit(model: Model, layout: Layout, origin: str) -> XbowError:
    def describe(widths: list[int], n_texts: int) -> str:
        return f"{' + '.join(map(str, widths or [0]))} features" + (" and text" if n_texts else "")

    widths = [codebook.words.shape[1] for codebook in model.codebooks]
    advice = (
        f"It was learned with {model.layout}." if model.layout else "Give the -attributes that it was learned with."
    )
    if not model.layout and 1 < len(widths) <= 9 and sum(widths) == len(layout.features):
        groups = np.split(np.array(layout.features), np.cumsum(widths)[:-1])
        advice += f" That may be {replace(layout, groups={n: tuple(g) for n, g in enumerate(groups, 1)})}."
    found = describe([len(group) for group in layout.groups.values()], len(layout.columns(TEXT)))
    return XbowError(
        f"The codebook needs {describe(widths, bool(model.dictionary))}, but {origin} has {found} when read as "
        f"{layout}. {advice}"
    )


def _match_names(stored: Layout, layout: Layout, origin: str) -> list[int] | None:
    """Return the input's column for each stored feature, if their names decide it."""
    old, new = _feature_names(stored), _feature_names(layout)
    if set(old) != set(new):
        old, new = [name.lower() for name in old], [name.lower() for name in new]
    if not old or not new or old == new:
        return None
    places = dict(zip(new, layout.features, strict=True))
    if len(places) == len(new) and places.keys() == set(old):
        return [places[name] for name in old]
    was, now = first_difference(old, new)
    if any(before != after and before in places for before, after in zip(old, new, strict=True)):
        raise XbowError(
            f"{origin} has the feature {shown(now)} where the codebook has {shown(was)}, and has other features of "
            "the codebook elsewhere. Give the columns the names that the codebook was learned with."
        )
    log.warning(f"{origin} has the feature {shown(now)} where the codebook has {shown(was)}; going by position")
    return None


def _scaled_columns(scaling: Scaling | None, layout: Layout, origin: str) -> list[int]:
    """Find the features' entries in openXBOW's scaling rows, which have placeholders for all other columns."""
    if scaling is None:
        return layout.features
    if layout.shares_features:
        raise XbowError(
            "This codebook from openXBOW has input scaling, and its parts share features, which openXBOW scales "
            "twice. Learn it again with xbow."
        )
    placeholder = np.isinf(scaling.shifts)
    if scaling.kind == "standardize":
        placeholder = (scaling.shifts == 0) & (scaling.divisors == 1)
    real = np.flatnonzero(~placeholder).tolist()
    if len(real) == len(layout.features):
        return real
    covered = max(layout.features, default=0) < len(placeholder) and np.isfinite(scaling.shifts[layout.features]).all()
    if covered and set(real) <= set(layout.features):
        return layout.features
    raise XbowError(
        f"The codebook scales {len(real)} of {len(placeholder)} columns, which cannot be matched to the "
        f"{len(layout.features)} features of {origin} ({layout}). Lay the columns out as in the training file."
    )


def _energy_column(model: Model, layout: Layout, moved: dict[int, int]) -> int:
    assert model.energy
    column, stored = model.energy[0], model.layout
    if column in moved:
        return moved[column]
    if stored and stored.headings and layout.headings and stored.headings[column] in layout.headings:
        return layout.headings.index(stored.headings[column])
    if all(source == target for source, target in moved.items()):
        return column
    raise XbowError(
        f"The codebook takes the energy from column {column + 1}, which this input has elsewhere or not at all. "
        "Lay the columns out as in the training file."
    )
