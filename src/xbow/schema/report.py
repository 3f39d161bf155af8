"""Saying how a table was read, what was set aside, and what the user must decide."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter

import polars as pl

from xbow.core.errors import XbowError, advice, counted, flag, for_command, shown, some
from xbow.core.layout import IGNORED, LABEL, TEXT, TIME, Layout, heading_of
from xbow.io.readers.table import Declared, Head, Table
from xbow.schema import headings
from xbow.schema.choice import ROW, STEM, Choice, Naming
from xbow.schema.column import Column, Kind
from xbow.schema.rules import Finding, Role, Rules
from xbow.schema.schema import Schema

SHOWN_VALUES = 3
SHOWN_CHARACTERS = 20


def summary(schema: Schema) -> str:
    """
    >>> layout = Layout("nmmmmrc", {1: (1, 2, 3, 4)}, ("file", "f0", "f1", "f2", "zcr", "spk", "class"))
    >>> for_command(summary(Schema(layout, (0,))))
    'name: file; label: class; set aside: spk; 4 features: f0 to f2, zcr; that is `-attributes n1[4]rc`'
    """
    layout = schema.layout
    naming = schema.naming
    special = {STEM: "the file", ROW: "the row"}
    parts = [f"name: {', '.join(special[part] if isinstance(part, str) else layout.heading(part) for part in naming)}"]
    for key, column in schema.metadata.items():
        if layout.roles[column] == IGNORED:
            parts.append(f"{'group' if key.startswith('meta:') else key}: {layout.heading(column)}")
    in_use = {*naming, *schema.metadata.values()}
    for title, role in (("time", TIME), ("label", LABEL), ("text", TEXT), ("set aside", IGNORED)):
        if columns := [column for column in layout.columns(role) if role != IGNORED or column not in in_use]:
            parts.append(f"{title}: {_listed(columns, map(layout.heading, columns))}")
    for group in layout.groups.values():
        parts.append(f"{counted(len(group), 'feature')}: {_listed(group, map(layout.heading, group))}")
    return f"{'; '.join(parts)}; that is {layout}" + f" with that {flag('-name')}" * (len(naming) > 1)


def _listed(columns: Iterable[int], titles: Iterable[str]) -> str:
    """List headings. Only a series of neighbours is shortened, so that no odd column hides within a range."""
    parts = []
    pairs = enumerate(zip(columns, titles, strict=True))
    keyed = [((column - place, _family(title)), title) for place, (column, title) in pairs]
    for _, run in groupby(keyed, itemgetter(0)):
        series = [title for _, title in run]
        parts += [f"{series[0]} to {series[-1]}"] if len(series) > 2 else series
    return ", ".join(parts)


def _family(heading: str) -> str:
    """openSMILE's features count as one series, although it names each."""
    return "_sma" if "_sma" in heading else headings.series_of(heading) or heading


def titles_of(head: Head, columns: Iterable[int]) -> list[str]:
    """Return what the options call these columns: their headings, unless those would mean others too."""
    counts = Counter(heading.strip().lower() for heading in head.headings or ())

    def title(column: int) -> str:
        heading = head.headings[column] if head.headings else ""
        is_usable = counts[heading.strip().lower()] == 1 and not set(heading) & set(",*`")
        return heading_of(head.headings if is_usable else None, column, has_added_name=head.has_added_name)

    return list(map(title, columns))


def _adding(option: str, head: Head, given: list[int], columns: Iterable[int]) -> list[str]:
    """Return an option for these columns and those that it has already, since the last of two would win."""
    titles = titles_of(head, sorted({*given, *columns}))
    return [option, ",".join(titles)] if titles else []


def _as_features(head: Head, choice: Choice, rules: Rules, wanted: Collection[int]) -> str:
    """Return the options that add these columns to the features."""
    others = [place for place, role in rules.choice.roles.items() if role == IGNORED]
    others += [place for place, found in rules.findings.items() if found.role in _UNUSED and place not in wanted]
    numbers = [place for place in others if rules.columns[place].is_numeric and place not in rules.choice.leaks]
    return advice("-use", "*", *_adding("-ignore", head, choice.columns(IGNORED), numbers))


_UNUSED = (Role.COUNTER, Role.METADATA, Role.DOUBTFUL)


def set_aside(head: Head, choice: Choice, rules: Rules, in_use: Collection[int], *, takes_labels: bool) -> list[str]:
    """Return a warning that names the metadata, if there are any."""
    findings = {place: found for place, found in rules.findings.items() if found.role is Role.METADATA}
    columns = [rules.columns[place] for place in findings if place not in in_use]
    if choice.groups is not None:
        columns = [column for column in columns if not column.is_numeric]
    if not columns:
        return []
    by_reason: dict[str, list[int]] = {}
    for column in columns:
        by_reason.setdefault(findings[column.place].reason, []).append(column.place)
    listed = [f"{_listed(places, titles_of(head, places))} ({reason})" for reason, places in by_reason.items()]
    parts = [f"setting aside as metadata: {'; '.join(listed)}"]
    steady = [column for column in columns if column.place not in rules.varying and column.kind is not Kind.EMPTY]
    if takes_labels and steady:
        likeliest = min(steady, key=lambda column: not headings.has_outcome(column.heading))
        parts.append(f"For a label, give {advice('-label', *titles_of(head, [likeliest.place]))}")
    if numbers := [column.place for column in columns if column.is_numeric and column.place not in rules.choice.leaks]:
        parts.append(f"For features, give {_as_features(head, choice, rules, numbers)}")
    return [". ".join(parts)]


def stop(
    table: Table, n_files: int, choice: Choice, rules: Rules, rivals: list[Column] | None, doubts: Mapping[int, Finding]
) -> XbowError:
    """List every column that is in doubt, and the options for each reading. Without `rivals`, the name is in none."""
    head = table.head
    reasons = {column.place: "it may tell recordings apart" for column in rivals or ()}
    reasons |= {place: finding.reason for place, finding in doubts.items()}
    columns = [rules.columns[place] for place in sorted(reasons)]
    rows = [("column", "values", "such as", "in doubt because")]
    for title, column in zip(titles_of(head, sorted(reasons)), columns, strict=True):
        rows.append((title, f"{column.n_distinct:,}", _examples(column), reasons[column.place]))
    origin = table.origin + (", or a file like it," if n_files > 1 else "")
    lines = [f"{origin} can be read in more than one way. Its first rows have:", *_aligned(rows)]
    if rivals is not None:
        lines += ["Say what makes a bag:", *_aligned(_namings(head, n_files, rules, rivals))]
    if doubts:
        question = f"Say what {some(titles_of(head, sorted(doubts)), 3)} {'are' if len(doubts) > 1 else 'is'}:"
        lines += [question, *_aligned(_readings(head, choice, rules, doubts))]
    return XbowError("\n".join(lines))


def _examples(column: Column) -> str:
    values = column.cells.unique(maintain_order=True).drop_nulls()[:SHOWN_VALUES]
    return ", ".join(value if column.is_numeric else shown(value, SHOWN_CHARACTERS) for value in values)


def _namings(head: Head, n_files: int, rules: Rules, rivals: list[Column]) -> Iterator[tuple[str, str]]:
    """Yield each candidate for -name, with the number of bags that it gives the rows that have been seen."""
    present = rules.naming
    is_lone = n_files == 1 and present == (STEM,)
    namings: list[Naming] = [(column.place,) for column in rivals if n_files == 1]
    namings += [(*present, column.place) for column in rivals if not is_lone]
    namings += [(ROW,) if n_files == 1 else (STEM, ROW), present, (STEM,)]
    for naming in dict.fromkeys(namings):
        places = [part for part in naming if isinstance(part, int)]
        titles = dict(zip(places, titles_of(head, places), strict=True))
        option = advice("-name", ",".join(titles[part] if isinstance(part, int) else part for part in naming))
        cells = {str(place): rules.columns[place].cells for place in places}
        if ROW in naming:
            yield option, "a bag for each row"
        elif not cells:
            yield option, "1 bag" + " a file" * (n_files > 1)
        elif len({len(own) for own in cells.values()}) == 1:
            yield option, f"{counted(pl.DataFrame(cells).n_unique(), 'bag')} in those rows"
        else:  # the column has changed only after the first rows
            yield option, "a bag for each pair of values"


def _readings(head: Head, choice: Choice, rules: Rules, doubts: Mapping[int, Finding]) -> Iterator[tuple[str, str]]:
    columns = [rules.columns[place] for place in doubts]
    numbers = [column.place for column in columns if column.is_numeric]
    words = [column.place for column in columns if not column.is_numeric and column.declared is not Declared.NESTED]
    labels = [column.place for column in columns if not column.has_lists]

    def others_unused(option: str, role: str, own: list[int]) -> str:
        unused = _adding("-ignore", head, choice.columns(IGNORED), set(doubts) - set(own)) * (len(own) < len(doubts))
        return advice(*_adding(option, head, choice.columns(role), own), *unused)

    yield advice(*_adding("-ignore", head, choice.columns(IGNORED), doubts)), "unused"
    if labels:
        yield others_unused("-label", LABEL, labels), "the label, if it is the same within each bag"
    if numbers:
        yield _as_features(head, choice, rules, numbers), "features"
    if words:
        yield others_unused("-text", TEXT, words), "text"
    if len(labels) < len(columns):
        yield "", "for a list of numbers to be features, give each of them a column"


def _aligned(rows: Iterable[tuple[str, ...]]) -> list[str]:
    table = list(rows)
    widths = [
        min(max(len(for_command(cell)) for cell in cells), 3 * SHOWN_CHARACTERS) for cells in zip(*table, strict=True)
    ]
    return ["  " + "  ".join(map(_padded, row, widths)).strip() for row in table]


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - len(for_command(cell)))


def contradiction(origin: str, layout: Layout, column: int, choice: Choice) -> XbowError:
    """Refuse a column that was left unread, and that later rows show to be text or a feature."""
    head = Head(len(layout.roles), layout.headings, has_added_name=layout.has_added_name)
    wanted = advice(*_adding("-text", head, choice.columns(TEXT), [column])) if layout.roles[column] == TEXT else layout
    return XbowError(
        f"{origin}, {layout.describe(column)}: the first rows are unlike the later ones. To use this column, give "
        f"{wanted}, or else {advice(*_adding('-ignore', head, choice.columns(IGNORED), [column]))}."
    )
