"""Fitting a stored model to an input, whose columns may stand elsewhere than in the one it was learned from."""

from dataclasses import replace

import numpy as np

from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.layout import Layout
from xbow.core.model import Energy, Model, Scaling, StoredModel
from xbow.schema.headings import say_something
from xbow.schema.stored import Expected, comparable


def expected_by(model: StoredModel) -> Expected:
    widths = [codebook.words.shape[1] for codebook in model.codebooks]
    return Expected(model.layout, model.naming, widths, has_text=model.dictionary is not None)


def fitted(model: StoredModel, layout: Layout, origin: str, *, has_own_features: bool) -> Model:
    """Return the model with the input's layout, and with its scaling and energy moved to the input's columns."""
    if stored := model.layout:
        by_name = _match_headings(stored, layout, origin, has_own_features=has_own_features)
        moved = dict(zip(stored.features, by_name or layout.features, strict=True))
        if by_name or not has_own_features or len(layout.groups) < len(stored.groups):
            groups = {number: tuple(moved[column] for column in group) for number, group in stored.groups.items()}
            layout = replace(layout, groups=groups)
    else:
        moved = dict(zip(_scaled_columns(model.input_scaling, layout, origin), layout.features, strict=True))
    scaling = model.input_scaling and model.input_scaling.take(list(moved)).spread(
        list(moved.values()), len(layout.roles)
    )
    energy = model.energy and Energy(_energy_column(model.energy.column, stored, layout, moved), model.energy.threshold)
    return Model(**vars(replace(model, layout=layout, input_scaling=scaling, energy=energy)))


def _match_headings(stored: Layout, layout: Layout, origin: str, *, has_own_features: bool) -> list[int] | None:
    """Return the input's column for each stored feature, if their headings decide it."""
    headings = [
        tuple(own.headings[column] for column in own.features) if own.headings else () for own in (stored, layout)
    ]
    if not all(map(say_something, headings)):
        return None
    old, new = comparable(*headings)
    places = dict(zip(new, layout.features, strict=True))
    if old == new:
        return None
    if len(places) == len(new) and places.keys() == set(old):
        return [places[heading] for heading in old]
    if has_own_features:
        return None
    was, now = first_difference(old, new)
    raise XbowError(
        f"{origin} has the feature {shown(headings[1][new.index(now)])} where the codebook has "
        f"{shown(headings[0][old.index(was)])}. If they are the same features in the same order, give {layout}."
    )


def _scaled_columns(scaling: Scaling | None, layout: Layout, origin: str) -> list[int]:
    """Find the features' entries in openXBOW's scaling rows, which have placeholders for all other columns."""
    if scaling is None:
        return layout.features
    if layout.shares_features:
        raise XbowError(
            "This codebook from openXBOW has input scaling, and its parts share features, which openXBOW scales "
            "twice. Learn it again with xbow."
        )
    is_placeholder = np.isinf(scaling.shifts)
    if scaling.kind == "standardize":
        is_placeholder = (scaling.shifts == 0) & (scaling.divisors == 1)
    real = np.flatnonzero(~is_placeholder).tolist()
    if len(real) == len(layout.features):
        return real
    is_long_enough = max(layout.features, default=0) < len(is_placeholder)
    if is_long_enough and np.isfinite(scaling.shifts[layout.features]).all() and set(real) <= set(layout.features):
        return layout.features
    raise XbowError(
        f"The codebook scales {len(real)} of {len(is_placeholder)} columns, which cannot be matched to the "
        f"{len(layout.features)} features of {origin} ({layout}). Lay the columns out as in the training file."
    )


def _energy_column(column: int, stored: Layout | None, layout: Layout, moved: dict[int, int]) -> int:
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
