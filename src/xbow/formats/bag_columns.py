"""Telling a bag file's values from its names, time stamps and labels, which must never pass for values."""

import logging
import re
from dataclasses import replace

import numpy as np
import polars as pl

from xbow.core.arrays import Mask
from xbow.core.errors import XbowError
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TIME, Layout
from xbow.formats.tables.columns import guess_layout, heading_roles
from xbow.formats.tables.table import Head, Kind

log = logging.getLogger(__name__)

MOST_LABELS = 8  # a longer run of odd columns is another codebook's
# As xbow and openXBOW write a float32: 12.0, 0.30103 or 1e-7, but never 12, 0.50 or more than nine digits.
_VALUE = r"^-?(?:[0-9]+\.0|[0-9]+\.[0-9]{0,7}[1-9]|0\.0*[0-9]{0,8}[1-9]|[0-9](?:\.[0-9]{1,8})?[eE][-+]?[0-9]+)$"
_ANY_NUMBER = r"""^["']?[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?["']?$"""
# The label 0.35 is written like a value. It shows by being whole, a fraction, short or negative where values are not.
_TRAITS = (r"\.0$", r"\.[0-9]*[1-9]", r"\.[0-9]{0,3}[1-9]$", "^-")
_WORD = re.compile(r"w\((\d{1,9})\)")
_NUMERIC = (Kind.WHOLE, Kind.FRACTIONS)


def has_headings(head: Head) -> bool:
    """Headings that only number the columns say nothing about them."""
    return any(re.search(r"[^\d.]", heading) for heading in head.headings or ())


def layout_by_headings(head: Head, origin: str) -> Layout:
    """Beside W(0), W(1)... no other column is a value. In other tables, the numeric ones without a role are."""
    headings = [heading.strip().lower() for heading in head.headings or ()]
    words = {column: int(match[1]) for column, text in enumerate(headings) if (match := _WORD.fullmatch(text))}
    roles, guessed = heading_roles(head), guess_layout(head, timed=False).roles
    for column, (heading, kind) in enumerate(zip(headings, head.kinds, strict=True)):
        if re.match("(class|label|target)", heading):
            roles[column] = LABEL
        elif column in words:
            roles[column] = FEATURE
        elif roles[column] in (NAME, TIME, IGNORED):
            continue
        elif guessed[column] == IGNORED or not heading or heading.startswith("unnamed: "):
            roles[column] = NAME if kind == Kind.WORDS and NAME not in roles else IGNORED  # pandas' index
        elif heading == "id" or (guessed[column] == NAME and kind == Kind.WORDS):
            roles[column] = IGNORED if NAME in roles else NAME
        else:
            roles[column] = LABEL if words or kind not in (*_NUMERIC, Kind.EMPTY) else FEATURE
    layout = _layout(roles, head)
    if words:  # tools that sort columns by name put W(10) before W(2)
        return replace(layout, groups={1: tuple(sorted(words, key=words.__getitem__))})
    log.info(f"{origin}: columns read as {layout}")
    return layout


def layout_by_form(head: Head, cells: pl.Series, origin: str) -> Layout:
    """Go by how the cells of the first rows are written: 'name';0.40;12.0;...;12.0;label. `cells` keep their quotes."""
    n_columns = len(head.kinds)
    if head.kinds == (Kind.WORDS,):
        return _layout([LABEL], head)  # another separator, which the caller reports

    def marks(pattern: str) -> Mask:
        return cells.str.contains(pattern).to_numpy().reshape(-1, n_columns)

    roles = [FEATURE if kind in (*_NUMERIC, Kind.EMPTY) else LABEL for kind in head.kinds]
    # One bad cell, which the parser will name, must not turn a column of values into something else.
    foreign = np.asarray((marks(_ANY_NUMBER) & ~marks(_VALUE)).any(axis=0))
    quoted = np.asarray(marks("^[\"']").all(axis=0))
    first = int(roles[0] == LABEL or (quoted[0] and not quoted.all()))
    roles[:first] = [NAME] * first
    # Time stamps have a fixed number of decimals, which nearly always shows in a final 0.
    fixed = np.asarray(marks(r"^[0-9]+\.[0-9]{2,}$").all(axis=0))
    short = marks(r"\.[0-9]{2,3}$")[:, first:]
    if (
        first < n_columns - 1
        and fixed[first]
        and (foreign[first] or (len(short) > 4 and short[:, 0].all() and not short[:, 1].any()))
    ):
        roles[first] = TIME
    is_label = foreign | marks(r"^\?$").any(axis=0) | np.equal(roles, LABEL)
    last = n_columns - min(int(np.argmin(is_label[::-1])), MOST_LABELS)
    values = [column for column in range(last) if roles[column] == FEATURE]
    if not values or foreign[values].any() or LABEL in roles[:last]:
        roles[-1] = LABEL
        raise XbowError(
            f"{origin} has no headings and is not written as xbow writes bags, so a label or a time stamp could pass "
            f"for a value. Say what the columns are, as in {_layout(roles, head)} (n name, t time, 1 value, c label)."
        )
    last -= _n_odd([marks(pattern)[:, values] for pattern in _TRAITS], ~marks(r"^0\.0(01)?$")[:, values])
    layout = _layout(roles[:last] + [LABEL] * (n_columns - last), head)
    log.info(f"{origin} has no headings; columns read as {layout}")
    return layout


def _n_odd(traits: list[Mask], used: Mask) -> int:
    """Count the last columns that often have a trait that the first half of the columns lacks."""
    half = (used.shape[1] + 1) // 2
    odd = np.zeros(used.shape[1], bool)
    for trait in traits:
        if (trait & used)[:, :half].sum() < 0.02 * used[:, :half].sum():
            odd |= (trait & used).sum(axis=0) > max(1, len(used) / 4)
    n_odd = int(np.argmin(odd[::-1]))
    return n_odd if n_odd <= MOST_LABELS else 0


def _layout(roles: list[str], head: Head) -> Layout:
    return Layout("".join(roles), {1: tuple(c for c, role in enumerate(roles) if role == FEATURE)}, head.headings)
