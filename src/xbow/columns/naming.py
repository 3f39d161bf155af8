"""Which columns are text, and what names the bags. Both are decided before the bags are known."""

from collections import Counter

from xbow.columns import hints
from xbow.columns.choice import ROW, STEM, Choice, Naming
from xbow.columns.column import Column, Kind, Undecided
from xbow.core.layout import FEATURE, NAME, Layout
from xbow.core.spelling import advice
from xbow.formats.readers.table import Declared

MEASUREMENTS = 4  # this many columns of fractions are features, and not the ratings of a text


def find_texts(free: list[Column], *, needs_one: bool) -> list[Column]:
    """Return the columns with sentences or the heading text. If one is needed, it is the wordiest."""
    has_features = not needs_one or any(map(may_be_feature, free))

    def is_text(column: Column) -> bool:
        is_name = hints.is_name(column.heading) or (column.place == 0 and column.has_long_runs and has_features)
        is_label = hints.is_label(column.heading) or column.declared is Declared.CLASSES
        return hints.is_text(column.heading) or (column.has_sentences and not is_name and not is_label)

    if (texts := list(filter(is_text, free))) or has_features:
        return texts
    words = [c for c in free if c.kind is Kind.WORDS and not (hints.is_name(c.heading) or hints.is_label(c.heading))]
    words = [column for column in words if column.place > 0 or column.is_spaced or len(free) == 1]
    if any(
        column.is_numeric and column.place > 0 and not column.mostly_rises and not hints.is_label(column.heading)
        for column in free
    ):
        words = [column for column in words if not column.is_few]  # such numbers may be features, and these their class
    return [max(words, key=lambda column: (column.tokens_a_cell, column.n_distinct, column.place))] if words else []


def may_be_feature(column: Column) -> bool:
    """Tell whether a column holds numbers that neither its heading nor its look explains otherwise."""
    is_explained = any(
        hint(column.heading) for hint in (hints.is_label, hints.is_time, hints.suggests_id, hints.is_name)
    )
    is_id = column.kind is Kind.WHOLE and column.place == 0
    return column.is_numeric and not (is_explained or is_id or column.is_few or _is_clock(column) or column.is_index)


def are_measurements(columns: list[Column]) -> bool:
    """Tell numbers that describe a frame from those that rate a text, where each bag has one row to go by."""
    series = Counter(
        hints.series_of(column.heading) for column in columns if column.heading != f"column{column.place + 1}"
    )
    is_numbered = any(stem is not None and count > 1 for stem, count in series.items())
    return is_numbered or sum(column.kind is Kind.FRACTIONS for column in columns) >= MEASUREMENTS


def find_naming(
    columns: list[Column], free: list[Column], texts: list[Column], settled: Choice, *, is_timed: bool, n_files: int
) -> Naming:
    """`free` are the columns whose role is not settled. `is_timed` says that the run or the choice has a time."""
    has_features = bool(settled.columns(FEATURE))
    features = list(filter(may_be_feature, free)) if settled.groups is None else []
    is_prose = bool(texts) and (any(text.is_spaced for text in texts) or not (features or has_features))
    is_transcript = is_timed or any(map(_is_clock, free))
    taken = {text.place for text in texts}
    candidates = [c for c in free if not (c.place in taken or hints.is_label(c.heading) or hints.is_time(c.heading))]
    if is_prose and not (has_features or are_measurements(features)):
        candidates = [column for column in candidates if not _looks_like_classes(column, is_transcript=is_transcript)]
    name = find_name(columns, candidates)
    if is_prose and not is_transcript and _counts_texts(columns[0], candidates, name):
        name = columns[0]
    if name is not None:
        return (name.place,)
    if is_prose and not is_transcript:
        return by_row(n_files)
    return (STEM,)


def by_row(n_files: int) -> Naming:
    return (ROW,) if n_files == 1 else (STEM, ROW)


def find_name(columns: list[Column], candidates: list[Column]) -> Column | None:
    """Return the column that is headed as the name, or comes first, unless a later one tells more bags apart."""
    if headed := [column for column in candidates if hints.is_name(column.heading)]:
        return headed[0]
    first = next((column for column in columns if not (column.is_index or column.kind is Kind.EMPTY)), columns[0])
    first_words = next((column for column in columns if not _may_precede_name(column)), first)
    leading = [first] if first.kind is Kind.WHOLE and _holds_ids(first) else []
    leading += [first_words] if first_words.kind is Kind.WORDS else []
    file_names = [column for column in columns if column.has_file_names and column.keeps_runs]
    name = None
    for rival in (column for column in (*leading, *file_names) if column in candidates):
        if name is None or (rival.keeps_runs and _rank(rival) > _rank(name)):
            name = rival
    return name or next((column for column in candidates if column.has_file_names and column.is_unique), None)


def check_naming(columns: list[Column], layout: Layout, is_prose: bool, origin: str) -> None:
    """Refuse a first column that may be the name as well as something else."""
    first, others = columns[0], [columns[place] for place in layout.features if place]
    if 0 in layout.features and first.kind is Kind.WHOLE and first.repeats and not first.is_constant:
        stands_out = bool(others) and all(column.kind is Kind.FRACTIONS for column in others)
        looks_like_ids = not hints.say_something(layout.headings) or (first.has_long_runs and first.n_distinct > 2)
        if stands_out and looks_like_ids:
            raise Undecided(
                f"{origin}, {layout.describe(0)}: its whole numbers repeat like names, but not in one run each. If "
                f"they are names, give {advice('-name', first.title)}. If they are a feature, give {layout}."
            )
    is_unheaded_name = layout.roles[0] == NAME and not (
        hints.is_name(first.heading) or hints.suggests_id(first.heading)
    )
    if is_prose and is_unheaded_name and first.repeats and first.recurs and not first.is_numbered:
        raise Undecided(
            f"{origin}, {layout.describe(0)}: its words repeat, so they may name the bags or be their classes. For a "
            f"bag of all texts of each, give {advice('-name', first.title)}. For a bag of each text, give "
            f"{advice('-label', first.title)} or {advice('-ignore', first.title)}."
        )


def _holds_ids(column: Column) -> bool:
    is_marked = hints.suggests_id(column.heading) or 2 * column.counts.padded > column.n_rows
    is_counter = column.mostly_rises and not (column.has_long_runs or hints.suggests_group(column.heading))
    return column.keeps_runs or (is_marked and not is_counter)


def _may_precede_name(column: Column) -> bool:
    """Counters, clocks and numbers that are the same for many rows may stand before the words that come first."""
    if column.kind is Kind.WORDS:
        return hints.is_label(column.heading) or (column.has_dates and not column.has_long_runs)
    is_steady = column.mostly_rises or (column.kind is Kind.WHOLE and column.has_long_runs) or column.is_index
    return not column.is_numeric or is_steady or hints.is_time(column.heading) or hints.is_label(column.heading)


def _rank(column: Column) -> tuple[int, bool]:
    return column.counts.runs, column.has_file_names


def _is_clock(column: Column) -> bool:
    if column.kind is Kind.DURATIONS or (column.is_numeric and hints.is_time(column.heading)):
        return True
    is_hinted = hints.suggests_time(column.heading) or hints.suggests_end(column.heading)
    rarely_falls = column.counts.rises >= 4 * column.counts.falls + 4
    return column.mostly_rises and (is_hinted or (column.kind is Kind.FRACTIONS and rarely_falls))


def _looks_like_classes(column: Column, *, is_transcript: bool) -> bool:
    """A few values in one run each are the classes of a sorted table, but the recordings of a transcript."""
    if hints.is_name(column.heading) or column.has_file_names or column.is_constant or not column.is_few:
        return False
    return column.recurs or not (is_transcript or column.is_numbered or hints.suggests_id(column.heading))


def _counts_texts(first: Column, candidates: list[Column], name: Column | None) -> bool:
    """Beside text, a number for each row is its name, unless there are names that group the rows or say more."""
    if first not in candidates or first.kind is not Kind.WHOLE or not first.is_unique:
        return False
    return name is None or not (hints.is_name(name.heading) or name.keeps_runs or (first.is_index and name.is_unique))
