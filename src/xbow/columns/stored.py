"""Reading an input for a stored model, whose columns may stand elsewhere than in the one it was learned from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from xbow.columns import hints
from xbow.columns.choice import Choice, with_naming
from xbow.columns.column import Column, Kind, Undecided
from xbow.core.errors import XbowError, first_difference, shown
from xbow.core.layout import FEATURE, IGNORED, LABEL, MOST_DIGITS, NAME, TEXT, TIME, Layout
from xbow.core.model import Energy, Model, Scaling, StoredModel
from xbow.formats.readers.table import Declared, Head


def stored_choices(
    model: StoredModel, head: Head, choice: Choice, columns: list[Column], origin: str, *, needs_times: bool
) -> Iterator[Choice]:
    """Yield the ways to read the input, the likeliest first. `columns` is empty if the choice is final."""
    named = choice
    if model.naming and choice.naming is None:
        with suppress(XbowError):  # this input may be named in another way
            named = with_naming(choice, head, model.naming, origin)
    yield from _with_stored_roles(model, head, named, columns, needs_times=needs_times)
    if named is not choice and head.has_added_name:  # a table's column1 held its names, and an array's is a feature
        yield from _with_stored_roles(model, head, choice, columns, needs_times=needs_times)


def _with_stored_roles(
    model: StoredModel, head: Head, choice: Choice, columns: list[Column], *, needs_times: bool
) -> Iterator[Choice]:
    if choice.has_own_features:
        yield choice
        return
    if stored := model.layout:
        without_labels = stored.roles.replace(LABEL, "")  # as a test set often is
        by_position = [roles for roles in (stored.roles, without_labels) if _may_have(roles, head, columns)]
        for roles in (*_by_heading(stored, head), *(dict(enumerate(letters)) for letters in by_position)):
            lacks_time = needs_times and TIME not in roles.values()  # it may be among what was not used
            yield _on_top(choice, {column: role for column, role in roles.items() if role != IGNORED or not lacks_time})
    theirs = [] if stored or not columns or columns[0].kind is Kind.FRACTIONS else _as_openxbow(columns)
    if model.dictionary and any(column.kind is Kind.DURATIONS for column in columns):
        yield from (_on_top(choice, roles) for roles in theirs)  # its dictionary holds the time stamps
    yield choice if model.codebooks else choice.with_features({})
    yield from (_on_top(choice, roles) for roles in theirs)


def fits(model: StoredModel, layout: Layout, *, has_own_features: bool) -> bool:
    if model.dictionary and TEXT not in layout.roles:
        return False
    if stored := model.layout:
        has_its_texts = not model.dictionary or layout.roles.count(TEXT) == stored.roles.count(TEXT)
        if len(layout.features) != len(stored.features) or not (has_own_features or has_its_texts):
            return False
        if not has_own_features or len(layout.groups) == 1:
            return True
    return _widths(model) == [len(group) for group in layout.groups.values()]


def misfit(model: StoredModel, layout: Layout, origin: str) -> Undecided:
    def describe(widths: list[int], has_text: bool) -> str:
        return f"{' + '.join(map(str, widths or [0]))} features" + (" and text" if has_text else "")

    widths = _widths(model)
    remedy = (
        f"It was learned with {model.layout}." if model.layout else "Give the -attributes that it was learned with."
    )
    if not model.layout and 1 < len(widths) <= MOST_DIGITS and sum(widths) == len(layout.features):
        groups = np.split(np.array(layout.features), np.cumsum(widths)[:-1])
        remedy += f" That may be {replace(layout, groups={n: tuple(group) for n, group in enumerate(groups, 1)})}."
    found = describe([len(group) for group in layout.groups.values()], TEXT in layout.roles)
    return Undecided(
        f"The codebook needs {describe(widths, bool(model.dictionary))}, but {origin} has {found} when read as "
        f"{layout}. {remedy}"
    )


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


def _widths(model: StoredModel) -> list[int]:
    return [codebook.words.shape[1] for codebook in model.codebooks]


def _on_top(choice: Choice, roles: dict[int, str]) -> Choice:
    """Return the user's choice with stored roles for the other columns."""
    taken = {role for role in choice.roles.values() if role in (NAME, TIME, LABEL)} | (
        {NAME} if choice.naming else set()
    )
    kept = {column: role for column, role in roles.items() if role not in (*taken, FEATURE)}
    features = [column for column, role in roles.items() if role == FEATURE and choice.roles.get(column, role) == role]
    own = {column: role for column, role in choice.roles.items() if role != FEATURE or column not in kept}
    return replace(choice, roles=kept | own, has_all_text=True).with_features({1: tuple(features)} if features else {})


def _by_heading(stored: Layout, head: Head) -> list[dict[int, str]]:
    """Return the stored role of each column, if the input has the headings of all features and texts."""
    if not (stored.headings and head.headings and hints.say_something(head.headings)):
        return []
    old, new = _comparable(stored.headings, head.headings)
    if old == new:
        return [dict(enumerate(stored.roles))]
    known = dict(zip(old, stored.roles, strict=True))
    needed = {heading for heading, role in known.items() if role in (FEATURE, TEXT)}
    return [{column: known[own] for column, own in enumerate(new) if own in known}] if needed <= set(new) else []


def _comparable(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Return both in small letters, unless the letter case tells columns apart, as in OpenFace's x_0 and X_0."""
    lower = [heading.strip().lower() for heading in old], [heading.strip().lower() for heading in new]
    return lower if len(set(lower[0])) == len(set(old)) else (list(old), list(new))


def _may_have(roles: str, head: Head, columns: list[Column]) -> bool:
    """Tell whether neither the headings nor the content say otherwise than these roles."""
    if len(roles) != head.n_columns:
        return False
    if head.roles:
        return all(
            role in (own, IGNORED) or (own == FEATURE and role != TEXT)
            for role, own in zip(roles, head.roles, strict=True)
        )
    for role, column in zip(roles, columns, strict=True):
        headed = ((NAME, hints.is_name), (TIME, hints.is_time), (LABEL, hints.is_label), (TEXT, hints.is_text))
        is_headed_otherwise = any(hint(column.heading) and role not in (own, IGNORED) for own, hint in headed)
        holds_otherwise = {FEATURE: (Kind.WORDS, Kind.DURATIONS), NAME: (Kind.FRACTIONS,)}.get(role, ())
        if is_headed_otherwise or column.kind in holds_otherwise:
            return False
    return True


def _as_openxbow(columns: list[Column]) -> list[dict[int, str]]:
    """Return how openXBOW reads the columns, without -t and with it. It knows no heading but a label's."""
    roles = {column.place: FEATURE if column.is_numeric or column.kind is Kind.EMPTY else TEXT for column in columns}
    for column in columns:
        is_declared = column.declared is not None
        if hints.suggests_label(column.heading) and (is_declared or column is columns[-1]):
            roles[column.place] = IGNORED if is_declared and column.declared is not Declared.CLASSES else LABEL
    has_time = len(columns) > 1 and columns[1].mostly_rises
    return [roles | {0: NAME}, *([roles | {0: NAME, 1: TIME}] if has_time else [])]


def _match_headings(stored: Layout, layout: Layout, origin: str, *, has_own_features: bool) -> list[int] | None:
    """Return the input's column for each stored feature, if their headings decide it."""
    headings = [
        tuple(own.headings[column] for column in own.features) if own.headings else () for own in (stored, layout)
    ]
    if not all(map(hints.say_something, headings)):
        return None
    old, new = _comparable(*headings)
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
