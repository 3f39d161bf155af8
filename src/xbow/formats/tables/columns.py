"""Deciding what the columns of an input are for, by -attributes or by their headings and content."""

import logging
import re
from dataclasses import replace

from xbow.core.errors import XbowError
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TEXT, TIME, Layout, likely_label
from xbow.core.settings import Settings
from xbow.formats.tables.attributes import parse_layout
from xbow.formats.tables.table import Head, Kind

log = logging.getLogger(__name__)

HEADINGS = {
    **dict.fromkeys(["name", "file", "filename"], NAME),
    **dict.fromkeys(["class", "label"], LABEL),
    **dict.fromkeys(["frametime", "time", "timestamp", "start"], TIME),
    **dict.fromkeys(["frameindex", "end", "frame", "face_id", "confidence", "success"], IGNORED),
    "text": TEXT,
    "id": "",  # shows that a row is a header, and no more
}
_PANDAS_INDEX = re.compile(r"unnamed: 0(\.\d+)?|__index_level_\d+__")
_WORDS = (Kind.WORDS, Kind.DURATIONS)


def given_layout(head: Head, settings: Settings, origin: str) -> Layout | None:
    """Return the layout of -attributes or -attributesAlt, if one is given."""
    option, value = (
        ("attributes", settings.attributes) if settings.attributes else ("attributesAlt", settings.attributes_alt)
    )
    if not value:
        return None
    layout = parse_layout(option, NAME + value if head.added_name and NAME not in value else value)
    if len(layout.roles) != len(head.kinds):
        raise XbowError(
            f"-{option} {value} describes {len(layout.roles)} columns, but {origin} has {len(head.kinds)}. "
            f"They look like {guess_layout(head, timed=bool(settings.window))}."
        )
    if head.array and (layout.roles[0] != NAME or set(layout.roles) & {LABEL, TEXT}):
        raise XbowError(f"-{option} {value}: an array holds numbers only. Use t, r and the codebooks' numbers.")
    return replace(layout, headings=head.headings)


def heading_roles(head: Head) -> list[str]:
    """Return the role that each heading asks for, or "". A second name or time is ignored."""
    roles: list[str] = []
    for heading, kind in zip(head.headings or [""] * len(head.kinds), head.kinds, strict=True):
        role = LABEL if re.fullmatch(r"label_\d+", heading) else HEADINGS.get(heading.strip().lower(), "")
        if head.arff and heading.lower().startswith(("class", "label")):
            role = LABEL if kind in (Kind.NOMINAL, Kind.NOMINAL_NUMBERS) else IGNORED
        if head.headings and not heading and kind == Kind.EMPTY:
            role = IGNORED
        roles.append(IGNORED if role in (NAME, TIME) and role in roles else role)
    return roles


def guess_layout(head: Head, *, timed: bool) -> Layout:
    """Go by the headings. Where they are silent, the first column is the name and, with -t, the second the time."""
    roles = heading_roles(head)
    indexes = _pandas_indexes(head, roles)
    for column in indexes:
        roles[column] = IGNORED
    first = next((column for column in range(len(roles)) if column not in indexes), 0)
    # After an index, a column of numbers is a feature unless its heading says that it is an id.
    may_name = not indexes or head.kinds[first] in (Kind.WORDS, Kind.EMPTY) or _is_id(head, first)
    if NAME not in roles and not roles[first] and may_name:
        roles[first] = NAME
    if timed and TIME not in roles and roles[first + 1 : first + 2] == [""]:
        roles[first + 1] = TIME
    roles = [role or (TEXT if kind in _WORDS else FEATURE) for role, kind in zip(roles, head.kinds, strict=True)]
    layout = _one_codebook(roles, head)
    return replace(layout, doubtful=tuple(layout.columns(TEXT))) if layout.groups and not head.arff else layout


def _pandas_indexes(head: Head, roles: list[str]) -> list[int]:
    """Return the columns that pandas added. An index that is no row counter is the name if nothing else is."""
    found = []
    for column, (heading, kind) in enumerate(zip(head.headings or (), head.kinds, strict=False)):
        if column == 0 and heading.lower() in ("", "unnamed: 0", "index"):
            beside_name = NAME in roles or head.kinds[1:2] == (Kind.WORDS,)
            is_index = kind == Kind.EMPTY or (kind == Kind.WHOLE and (head.counted or beside_name))
        else:
            is_index = kind == Kind.WHOLE and bool(_PANDAS_INDEX.fullmatch(heading.lower()))
        found += [column] if is_index else []
    # Beside one column of text and its labels, the counter is all that names the rows.
    rest = [head.kinds[column] for column in range(1, len(roles)) if roles[column] != LABEL]
    return [] if NAME not in roles and rest == [Kind.WORDS] else found


def _is_id(head: Head, column: int) -> bool:
    return bool(head.headings and re.search(r"(?i:^id$|[_ ]id$)|[a-z]I[dD]$", head.headings[column]))


def openxbow_layout(head: Head, *, timed: bool) -> Layout:
    """Read the columns as openXBOW does, which knows no heading but a label's."""
    roles = [TEXT if kind in _WORDS else FEATURE for kind in head.kinds]
    for column, (role, heading) in enumerate(zip(heading_roles(head), head.headings or (), strict=False)):
        if heading.lower().startswith(("class", "label")) and role and (head.arff or column == len(roles) - 1):
            roles[column] = role
    roles[: 1 + timed] = [NAME, TIME][: 1 + timed]
    return _one_codebook(roles[: len(head.kinds)], head)


def _one_codebook(roles: list[str], head: Head) -> Layout:
    features = tuple(column for column, role in enumerate(roles) if role == FEATURE)
    return Layout("".join(roles), {1: features} if features else {}, head.headings)


def check_texts(layout: Layout, head: Head, origin: str) -> None:
    """In a table of text alone, refuse a column that looks like the texts' class, and say if the rows get merged."""
    if layout.groups or TEXT not in layout.roles:
        return
    for column in set(head.classes) & set(layout.columns(TEXT)):
        raise likely_label(origin, layout, column)
    if NAME not in layout.roles:
        log.warning(f"{origin} has no name column, so all its rows make one bag. For a bag a row, add a column of ids")


def check_guess(layout: Layout, head: Head, origin: str) -> None:
    """Refuse a guess that is probably wrong, and say which labels it passes over."""
    for column in layout.columns(NAME):
        if head.kinds[column] == Kind.FRACTIONS and heading_roles(head)[column] != NAME:
            roles = [FEATURE if role == NAME else role for role in layout.roles]
            raise XbowError(
                f"{origin}, {layout.describe(column)}: it would be the name, but it holds fractions. If the file has "
                f"no name column, give {_one_codebook(roles, head)}; if these are names, give {layout}."
            )
    for column, kind in enumerate(head.kinds):
        if kind == Kind.NOMINAL and layout.roles[column] == FEATURE:
            roles = [IGNORED if place == column else role for place, role in enumerate(layout.roles)]
            raise likely_label(origin, _one_codebook(roles, head), column)
    check_texts(layout, head, origin)
    for column in layout.columns(TIME):
        if head.array:
            raise XbowError(f"-t needs a time, and {origin} is an array. If its first column is one, give {layout}.")
        if head.headings and not re.search("(?i)time|^t$|sec|^s$|onset|start", head.headings[column]):
            log.warning(f"taking {layout.describe(column)} as the time, since it comes second")
    for column in layout.columns(IGNORED):
        if head.arff and head.headings and head.headings[column].lower().startswith(("class", "label")):
            log.warning(
                f"ignoring {layout.describe(column)}: it is not nominal. "
                f"To keep it as a label, give {layout.with_role(LABEL, [column])}"
            )
