"""Reading an input for a stored model, whose columns may stand elsewhere than in the one it was learned from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xbow.core.errors import XbowError, first_difference, flag, shown
from xbow.core.layout import FEATURE, IGNORED, LABEL, MOST_DIGITS, NAME, TEXT, TIME, Layout
from xbow.io.readers.table import Declared, Head
from xbow.schema import headings
from xbow.schema.choice import Choice, with_naming
from xbow.schema.column import Column, Kind
from xbow.schema.rules import Role, Rules
from xbow.schema.schema import Schema


class Expected(NamedTuple):
    """What a codebook says of its input."""

    layout: Layout | None  # openXBOW stores none
    name: str | None  # -name, as it was given
    widths: list[int]  # how many features each of its parts has
    has_text: bool
    energy: tuple[int, float] | None


def stored_choices(
    expected: Expected, head: Head, choice: Choice, columns: list[Column], origin: str, needs_times: bool
) -> Iterator[Choice]:
    """Yield the ways to read the input, the likeliest first. `columns` is empty if the choice is final."""
    named = choice
    if expected.name and choice.naming is None:
        with suppress(XbowError):  # this input may be named in another way
            named = with_naming(choice, head, expected.name, origin)
    yield from _with_stored_roles(expected, head, named, columns, needs_times=needs_times)
    if named is not choice and head.has_added_name:  # a table's column1 held its names, and an array's is a feature
        yield from _with_stored_roles(expected, head, choice, columns, needs_times=needs_times)


def _with_stored_roles(
    expected: Expected, head: Head, choice: Choice, columns: list[Column], *, needs_times: bool
) -> Iterator[Choice]:
    if choice.has_own_features:
        yield choice
        return
    if stored := expected.layout:
        without_labels = stored.roles.replace(LABEL, "")  # as a test set often is
        by_position = [roles for roles in (stored.roles, without_labels) if _may_have(roles, head, columns)]
        for roles in (*_by_heading(stored, head), *(dict(enumerate(letters)) for letters in by_position)):
            lacks_time = needs_times and TIME not in roles.values()  # it may be among what was not used
            yield _on_top(choice, {column: role for column, role in roles.items() if role != IGNORED or not lacks_time})
    theirs = [] if stored or not columns or columns[0].kind is Kind.FRACTIONS else _as_openxbow(columns)
    if expected.has_text and any(column.kind is Kind.TIMES for column in columns):
        yield from (_on_top(choice, roles) for roles in theirs)  # its dictionary holds the time stamps
    yield choice if expected.widths else choice.with_features({})
    yield from (_on_top(choice, roles) for roles in theirs)


def variants(expected: Expected, layout: Layout, rules: Rules | None) -> Iterator[Layout]:
    """Yield the layout, and then without its steady numbers or with its doubtful ones. The width will decide."""
    if not expected.has_text:
        layout = layout.with_role(IGNORED, layout.columns(TEXT))
    if rules is None:
        yield layout
        return
    unused = [column for column in rules.free if layout.roles[column.place] == IGNORED]
    odd = [column for column in unused if rules.findings[column.place].role is Role.DOUBTFUL]
    odd += [column for column in unused if column.place not in rules.plain and column not in odd]
    if expected.has_text and TEXT not in layout.roles:
        layout = layout.with_role(TEXT, {column.place for column in odd if column.kind is Kind.WORDS})
    yield layout
    if rules.choice.groups is None and not rules.choice.has_own_features:
        yield layout.with_role(
            IGNORED, {column.place for column in rules.free if rules.is_steady_so_far(column)} & set(layout.features)
        )
        yield layout.with_role(FEATURE, {column.place for column in odd if column.is_numeric})


def fits(expected: Expected, layout: Layout, *, has_own_features: bool) -> bool:
    if expected.has_text and TEXT not in layout.roles:
        return False
    if stored := expected.layout:
        has_its_texts = not expected.has_text or layout.roles.count(TEXT) == stored.roles.count(TEXT)
        if len(layout.features) != len(stored.features) or not (has_own_features or has_its_texts):
            return False
        if not has_own_features or len(layout.groups) == 1:
            return True
    return expected.widths == [len(group) for group in layout.groups.values()]


def misfit(expected: Expected, layout: Layout, origin: str) -> XbowError:
    def describe(widths: list[int], has_text: bool) -> str:
        return f"{' + '.join(map(str, widths or [0]))} features" + (" and text" if has_text else "")

    widths = expected.widths
    remedy = (
        f"It was learned with {expected.layout}."
        if expected.layout
        else f"Give the {flag('-attributes')} that it was learned with."
    )
    if not expected.layout and 1 < len(widths) <= MOST_DIGITS and sum(widths) == len(layout.features):
        groups = np.split(np.array(layout.features), np.cumsum(widths)[:-1])
        remedy += f" That may be {replace(layout, groups={n: tuple(group) for n, group in enumerate(groups, 1)})}."
    found = describe([len(group) for group in layout.groups.values()], TEXT in layout.roles)
    return XbowError(
        f"The codebook needs {describe(widths, expected.has_text)}, but {origin} has {found} when read as "
        f"{layout}. {remedy}"
    )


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
    if not (stored.headings and head.headings and headings.say_something(head.headings)):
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
        headed = (
            (NAME, headings.is_name),
            (TIME, headings.is_time),
            (LABEL, headings.is_label),
            (TEXT, headings.is_text),
        )
        is_headed_otherwise = any(hint(column.heading) and role not in (own, IGNORED) for own, hint in headed)
        holds_otherwise = {FEATURE: (Kind.WORDS, Kind.TIMES), NAME: (Kind.FRACTIONS,)}.get(role, ())
        if is_headed_otherwise or column.kind in holds_otherwise:
            return False
    return True


def _as_openxbow(columns: list[Column]) -> list[dict[int, str]]:
    """Return how openXBOW reads the columns, without -t and with it. It knows no heading but a label's."""
    roles = {column.place: FEATURE if column.is_numeric or column.kind is Kind.EMPTY else TEXT for column in columns}
    for column in columns:
        is_declared = column.declared is not None
        if headings.has_label(column.heading) and (is_declared or column is columns[-1]):
            roles[column.place] = IGNORED if is_declared and column.declared is not Declared.CLASSES else LABEL
    has_time = len(columns) > 1 and columns[1].mostly_rises
    return [roles | {0: NAME}, *([roles | {0: NAME, 1: TIME}] if has_time else [])]


def in_stored_order(expected: Expected, schema: Schema, origin: str, *, has_own_features: bool) -> Schema:
    """Return the schema that gives the features as the codebook takes them, wherever they stand in this input."""
    stored = expected.layout
    layout = schema.layout
    if stored is None:
        return replace(schema, energy=expected.energy)
    by_name = _match_headings(stored, layout, origin, has_own_features=has_own_features)
    moved = dict(zip(stored.features, by_name or layout.features, strict=True))
    if by_name or not has_own_features or len(layout.groups) < len(stored.groups):
        groups = [tuple(moved[column] for column in group) for group in stored.groups.values()]
    else:
        groups = list(layout.groups.values())
    layout = replace(layout, groups=dict(zip(stored.groups, groups, strict=True)))
    energy = expected.energy and (_energy_column(expected.energy[0], stored, layout, moved), expected.energy[1])
    return replace(schema, layout=layout, features=list(moved.values()), energy=energy)


def _match_headings(stored: Layout, layout: Layout, origin: str, *, has_own_features: bool) -> list[int] | None:
    """Return the input's column for each stored feature, if their headings decide it."""
    own_headings = [
        tuple(own.headings[column] for column in own.features) if own.headings else () for own in (stored, layout)
    ]
    if not all(map(headings.say_something, own_headings)):
        return None
    old, new = _comparable(*own_headings)
    places = dict(zip(new, layout.features, strict=True))
    if old == new:
        return None
    if len(places) == len(new) and places.keys() == set(old):
        return [places[heading] for heading in old]
    if has_own_features:
        return None
    was, now = first_difference(old, new)
    raise XbowError(
        f"{origin} has the feature {shown(own_headings[1][new.index(now)])} where the codebook has "
        f"{shown(own_headings[0][old.index(was)])}. If they are the same features in the same order, give {layout}."
    )


def _energy_column(column: int, stored: Layout, layout: Layout, moved: dict[int, int]) -> int:
    if column in moved:
        return moved[column]
    if stored.headings and layout.headings and stored.headings[column] in layout.headings:
        return layout.headings.index(stored.headings[column])
    if all(source == target for source, target in moved.items()):
        return column
    raise XbowError(
        f"The codebook takes the energy from column {column + 1}, which this input has elsewhere or not at all. "
        "Lay the columns out as in the training file."
    )
