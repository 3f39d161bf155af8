"""Whether the first row of a CSV file is a header."""

import re
from collections.abc import Sequence

from xbow.core.cells import MISSING
from xbow.core.options import as_list
from xbow.core.settings import ColumnOptions
from xbow.io.readers.table import Head, Sample
from xbow.schema import headings
from xbow.schema.choice import is_match, patterns_of
from xbow.schema.column import NEARLY_ALL, Column, Kind, columns_of

JUDGED_COLUMNS = 200  # at each end of a wide row
COUNTING_BY_CHANCE = 3  # frames of whole numbers may start 0, 1, 2, but hardly go on
COUNTING_FOR_CERTAIN = 8


def given_headings(options: ColumnOptions, *others: object) -> list[str]:
    """Return the headings and patterns that the options use."""
    lists = [*others, options.name, options.time, options.label, options.text, options.ignore, *as_list(options.use)]
    patterns = [pattern for given in lists if given is not None for pattern in patterns_of(given)]
    return [pattern for pattern in patterns if re.search(r"[^\d*]", pattern)]


def is_header(expected: Sequence[str], cells: list[str], below: Sample) -> bool:
    """Judge a row by those below it. `expected` are headings that the user has named."""
    if any(is_match(pattern, cell) for pattern in expected for cell in cells):
        return True
    has_fraction = any(_is_number(cell) and re.search("[.,]", cell) for cell in cells[:JUDGED_COLUMNS])
    if not len(below):
        return any(map(_is_heading_word, cells)) and not has_fraction
    places = [
        place for place in range(min(len(cells), len(below.columns))) if min(place, len(cells) - place) < JUDGED_COLUMNS
    ]
    pairs = [(cells[column.place], column) for column in columns_of(below.take(places), Head(len(below.columns)))]

    numeric = [(cell, column) for cell, column in pairs if column.is_numeric]
    judged = [
        (cell, column) for cell, column in numeric if column.place > 0
    ] or numeric  # names may be numbers or words
    if 2 * sum(_is_word(cell) for cell, _ in judged) > len(judged):
        return True
    n_counting = _n_counting(pairs)
    if judged and cells[0] == str(below.cells(0)[0]) and n_counting < COUNTING_FOR_CERTAIN:
        return False  # two frames of one name
    if headings.is_name(cells[0]) or (any(_heads(cell, column) for cell, column in pairs) and not has_fraction):
        return True
    return _numbers_columns(pairs, n_counting, len(numeric)) or sum(_is_unlike(*pair) for pair in pairs) >= 2


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(?:[\d.,]*\d\.?(?:e[-+]?\d+)?|inf|infinity)", cell, re.IGNORECASE))


def _is_word(cell: str) -> bool:
    return not _is_number(cell) and cell.lower() not in MISSING


def _is_heading_word(cell: str) -> bool:
    hints = (headings.is_name, headings.is_label, headings.is_time)
    return cell.lower() in ("id", "text") or any(hint(cell) for hint in hints)


def _heads(cell: str, column: Column) -> bool:
    """Data can hold such words too: "time" above words is no heading."""
    if headings.is_time(cell) or headings.is_start(cell):
        return column.kind is not Kind.WORDS
    return _is_heading_word(cell)


def _n_counting(pairs: list[tuple[str, Column]]) -> int:
    """Return how many adjacent cells count 0, 1, 2..."""
    cells = [cell for cell, _ in pairs[:JUDGED_COLUMNS]]
    rest = cells[cells.index("0") :] if "0" in cells else []
    return next((number for number, cell in enumerate(rest) if cell != str(number)), len(rest))


def _numbers_columns(pairs: list[tuple[str, Column]], n_counting: int, n_numeric: int) -> bool:
    """Tell whether the row has the numbers that pandas heads columns with. Name and label may have their own."""
    if n_counting >= COUNTING_FOR_CERTAIN:
        return True
    numbered = [column for cell, column in pairs if _is_number(cell)]
    if n_counting < max(2, n_numeric - 2) or n_counting != len(numbered):
        return False
    return n_counting > COUNTING_BY_CHANCE or any(column.kind is not Kind.WHOLE for column in numbered)


def _is_unlike(cell: str, column: Column) -> bool:
    """Tell whether a word lacks what nearly all below it have: spaces, digits, or being one of a few."""
    if column.kind is not Kind.WORDS or not _is_word(cell):
        return column.is_numeric and _is_word(cell)

    def nearly_all_have(pattern: str) -> bool:
        return bool(column.words.str.contains(pattern).sum() >= NEARLY_ALL * len(column.numbers))

    is_short = len(cell.split()) <= column.n_tokens / 2 and nearly_all_have(r"\S\s+\S")
    lacks_digits = not re.search(r"\d", cell) and nearly_all_have(r"\d")
    return is_short or lacks_digits or (column.is_few and cell not in column.cells)
