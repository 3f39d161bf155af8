"""Saying, by heading, how a table was read and what was set aside."""

from collections.abc import Iterator, Mapping

from xbow.columns.choice import ROW, STEM, Naming
from xbow.columns.roles import MAY_BE_LABEL, Finding
from xbow.core.errors import counted, some
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TEXT, TIME, Layout
from xbow.core.spelling import advice

MOST_WARNINGS = 5


def summary(layout: Layout, naming: Naming, facts: Mapping[str, int]) -> str:
    """
    >>> summary(Layout("nmmrc", {1: (1, 2)}, ("file", "f0", "f1", "speaker", "emotion")), (0,), {})
    'name: file; label: emotion; set aside: speaker; 2 features: f0 to f1; that is `-attributes n1[2]rc`'
    """
    special = {STEM: "the file", ROW: "the row"}
    parts = [f"name: {', '.join(special[p] if isinstance(p, str) else layout.heading(p) for p in naming)}"]
    for key, column in facts.items():
        if layout.roles[column] == IGNORED:
            parts.append(f"{'group' if key.startswith('fact:') else key}: {layout.heading(column)}")
    in_use = {*naming, *facts.values()}
    for title, role in (("time", TIME), ("label", LABEL), ("text", TEXT), ("set aside", IGNORED)):
        columns = [column for column in layout.columns(role) if role != IGNORED or column not in in_use]
        if columns:
            parts.append(f"{title}: {some(list(map(layout.heading, columns)))}")
    for group in layout.groups.values():
        ends = dict.fromkeys(layout.heading(column) for column in (group[0], group[-1]))
        parts.append(f"{counted(len(group), 'feature')}: {' to '.join(ends)}")
    return f"{'; '.join(parts)}; that is {layout}" + " with that -name" * (len(naming) > 1)


def warnings(layout: Layout, findings: dict[int, Finding], numeric: set[int], *, wants_labels: bool) -> Iterator[str]:
    """Yield a warning for each column that was set aside and might have been meant otherwise."""
    doubtful = (Finding.STEPS, Finding.GROUPS, Finding.EMPTY, *(MAY_BE_LABEL if wants_labels else ()))

    def is_doubtful(column: int) -> bool:
        is_margin = findings[column] is Finding.EMPTY and layout.headings and not layout.headings[column]
        return findings[column] in doubtful and layout.roles[column] == IGNORED and not is_margin

    columns = list(filter(is_doubtful, findings))
    for column in columns[:MOST_WARNINGS]:
        found, heading = findings[column], layout.heading(column)
        remedies = []
        if found in (Finding.STEPS, Finding.GROUPS):
            remedies.append(f"If it tells recordings or segments apart, give {naming_advice(layout, column)}")
        if found in MAY_BE_LABEL:
            remedies.append(f"If it is a label, give {advice('-label', heading)}")
        if column in numeric:
            remedies.append(f"If it is a feature, give {layout.with_role(FEATURE, [column])}")
        yield ". ".join([f"setting aside {layout.describe(column)}: {found.value}", *remedies])
    if len(columns) > MOST_WARNINGS:
        yield f"setting aside {len(columns) - MOST_WARNINGS:,} more like them; -use says which are features"


def naming_advice(layout: Layout, column: int) -> str:
    """Return the -name that cuts the present bags by this column."""
    present = next((layout.heading(place) for place, role in enumerate(layout.roles) if role == NAME), STEM)
    return advice("-name", f"{present},{layout.heading(column)}")
