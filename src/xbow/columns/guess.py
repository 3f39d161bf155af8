"""One reading of a table: the choice, completed by its program and by its content."""

from dataclasses import field, replace

from xbow.columns import hints
from xbow.columns.bags import bag_findings, bag_naming
from xbow.columns.choice import ROW, STEM, Choice, Naming, is_match
from xbow.columns.clock import best_clock, may_be_openxbows_time
from xbow.columns.column import Column, Kind
from xbow.columns.evidence import OUTER_COLUMNS
from xbow.columns.naming import by_row, find_naming, find_texts
from xbow.columns.programs import Known, recognise
from xbow.columns.reading import Content, Needs
from xbow.columns.roles import Finding, Rules
from xbow.columns.witness import Witness
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TEXT, TIME, Layout
from xbow.core.record import record

_ROLES = {Finding.FEATURE: FEATURE, Finding.TEXT: TEXT, Finding.LABEL: LABEL}


@record
class Guess:
    choice: Choice
    layout: Layout
    naming: Naming
    known: Known = field(default_factory=lambda: Known({}))
    columns: list[Column] = field(default_factory=list)  # all of them, if the content was looked at
    findings: dict[int, Finding] = field(default_factory=dict)  # for those that the content decided
    watched: list[int] = field(default_factory=list)  # those that more rows might decide otherwise


def guess(choice: Choice, witness: Witness, needs: Needs, n_files: int) -> Guess:
    head = witness.table.head
    if head.own_name is not None and not (choice.naming or choice.columns(NAME)):
        choice = choice.with_role(NAME, [head.own_name])
    if choice.is_final:
        roles = [choice.roles[column] for column in range(head.n_columns)]
        layout = Layout("".join(roles), choice.groups or {}, head.headings, head.has_added_name)
        is_text_alone = not layout.groups and TIME not in layout.roles and not needs.needs_times
        unnamed = by_row(n_files) if is_text_alone else (STEM,)
        return Guess(choice, layout, choice.naming or tuple(layout.columns(NAME)) or unnamed)
    return _by_content(choice, witness, needs, n_files)


def _by_content(choice: Choice, witness: Witness, needs: Needs, n_files: int) -> Guess:
    head = witness.table.head
    known = recognise(head.headings)
    settled = _with_program(choice.with_features({}) if needs.content is Content.TEXTS else choice, known)
    free = [column for column in witness.columns() if column.place not in settled.roles]
    has_text = bool(settled.columns(TEXT))
    texts = [] if settled.has_all_text else find_texts(free, needs_one=not has_text and not settled.columns(FEATURE))
    naming = settled.naming or tuple(settled.columns(NAME)) or _naming(settled, witness, free, texts, needs, n_files)

    columns = witness.columns((ROW,) if needs.content is Content.BAGS else naming)
    roles = dict(settled.roles) | {part: NAME for part in naming if isinstance(part, int) and part not in settled.roles}
    free = [column for column in columns if column.place not in roles]
    findings = Rules(free, [columns[text.place] for text in texts], settled).findings()
    findings = _as_needed(findings, columns, settled, needs)
    roles |= {column: _ROLES.get(found, IGNORED) for column, found in findings.items()}
    if TIME not in roles.values() and (time := _time(columns, findings, naming, needs, has_header=bool(head.headings))):
        roles[time.place], findings[time.place] = TIME, Finding.CLOCK

    letters = "".join(roles[column] for column in range(head.n_columns))
    groups = Layout.of_one_codebook(letters).groups if settled.groups is None else settled.groups
    layout = Layout(letters, groups, head.headings, head.has_added_name)
    undecided = [column for column in columns if column.place not in settled.roles]
    watched = [
        c.place for c in undecided if _may_change(c, findings.get(c.place), len(columns), has_text or bool(texts))
    ]
    return Guess(choice, layout, naming, known, columns, findings, sorted({*watched, *({known.face} - {None})}))  # type: ignore[arg-type]


def _with_program(choice: Choice, known: Known) -> Choice:
    """Add the program's roles to the choice. Where the choice has settled a role, the program's columns are unused."""
    taken = {role for role in (NAME, TIME) if choice.columns(role)}
    taken |= {NAME} if choice.naming else set()
    taken |= {FEATURE} if choice.groups is not None else set()
    roles = {column: IGNORED if role in taken else role for column, role in known.roles.items()}
    return replace(choice, roles=roles | dict(choice.roles))


def _naming(
    settled: Choice, witness: Witness, free: list[Column], texts: list[Column], needs: Needs, n_files: int
) -> Naming:
    columns = witness.columns()
    if needs.content is Content.BAGS:
        return bag_naming(columns, free)
    first = columns[0]
    is_openxbows_form = needs.needs_times and not witness.table.head.headings and first in free
    if is_openxbows_form and first.kind is Kind.WHOLE and not first.mostly_rises:
        return (0,)
    texts = texts + [columns[column] for column in settled.columns(TEXT)]
    is_timed = needs.needs_times or bool(settled.columns(TIME))
    return find_naming(columns, free, texts, settled, is_timed=is_timed, n_files=n_files)


def _as_needed(
    findings: dict[int, Finding], columns: list[Column], settled: Choice, needs: Needs
) -> dict[int, Finding]:
    """Leave unused what the choice or the run has no place for."""
    if needs.content is Content.BAGS:
        findings = bag_findings(findings, columns)
    unwanted = {Finding.TEXT} if settled.has_all_text else set()
    unwanted |= {Finding.LABEL} if settled.columns(LABEL) else set()

    def is_unused(column: int, found: Finding) -> bool:
        is_spoken_for = any(is_match(own, columns[column].title) for own in (*needs.facts, *needs.listed_labels))
        return found in unwanted or (is_spoken_for and found is not Finding.LABEL)

    return {column: Finding.UNUSED if is_unused(column, found) else found for column, found in findings.items()}


def _time(
    columns: list[Column], findings: dict[int, Finding], naming: Naming, needs: Needs, *, has_header: bool
) -> Column | None:
    rising = [columns[column] for column, found in findings.items() if found in (Finding.CLOCK, Finding.STEPS)]
    if clock := best_clock(rising):
        return clock
    has_name_first = naming == (0,) and 1 in findings
    if needs.needs_times and not has_header and has_name_first and may_be_openxbows_time(columns[1]):
        return columns[1]
    return None


def _may_change(column: Column, found: Finding | None, n_columns: int, has_text: bool) -> bool:
    """Tell whether more rows could give the column another role. Nothing is found of the name."""
    if found is None:
        return not hints.is_name(column.heading)
    if found is Finding.LABEL:
        return not hints.is_label(column.heading)
    if found is Finding.CLOCK:
        return not hints.is_time(column.heading)
    if found is Finding.TEXT:
        is_prose = column.has_sentences and not column.has_long_runs
        return not (hints.is_text(column.heading) or is_prose)
    if found not in (Finding.FEATURE, Finding.UNUSED) or not column.is_numeric:
        return True
    if (column.place == 0 and column.kind is Kind.WHOLE) or (has_text and column.is_few):
        return True
    # Where each row is a bag, nothing ever falls within one. Watching all of a wide table would double its cost.
    is_inner = OUTER_COLUMNS <= column.place < n_columns - OUTER_COLUMNS
    return not (column.moves.falls or (is_inner and not column.n_steps and column.counts.falls))
