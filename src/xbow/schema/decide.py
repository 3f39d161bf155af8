"""The schema of one input, from its first rows. What has been steady so far is settled when all rows have been read."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from xbow.core.bags import metadata_column
from xbow.core.errors import XbowError, advice, flag, some
from xbow.core.layout import FEATURE, IGNORED, LABEL, NAME, TEXT, TIME, Layout
from xbow.core.names import NAMELESS
from xbow.core.settings import Settings
from xbow.io.readers.table import Table
from xbow.schema import bags, headings, report, stored
from xbow.schema.choice import (
    ROW,
    STEM,
    Choice,
    Miscounted,
    Naming,
    by_format,
    choose,
    chosen_labels,
    is_match,
    with_naming,
)
from xbow.schema.clock import Clock, best_clock, clock_of
from xbow.schema.column import Column, Kind, columns_of, varying_in_bags
from xbow.schema.leaks import leaks_of
from xbow.schema.rules import Finding, Role, Rules, by_row, find_naming, plain_findings
from xbow.schema.schema import Content, Needs, Schema
from xbow.schema.stored import Expected

_LETTERS = {Role.FEATURE: FEATURE, Role.TEXT: TEXT, Role.LABEL: LABEL}


@dataclass(eq=False)
class Decision:
    """How the tables of one input are read. `expected` is what a stored codebook says of its input."""

    table: Table  # the first
    n_files: int
    options: Settings
    needs: Needs
    expected: Expected | None = None

    def first_names(self) -> pl.Series:
        """Return the names that the first rows have in their columns, which a label sheet is matched with."""
        choice = self.choice
        if self.expected and self.expected.name and choice.naming is None:
            with suppress(XbowError):
                choice = with_naming(choice, self.table.head, self.expected.name, self.table.origin)
        naming = self._named(choice)[2]
        if not self.columns:
            return pl.Series([], dtype=pl.String)
        is_in_cells = STEM not in naming and self.table.head.own_name not in naming
        return self._names(naming).unique(maintain_order=True) if is_in_cells else pl.Series([], dtype=pl.String)

    @cached_property
    def schema(self) -> Schema:
        """The schema for the long read, in which a number that has been steady so far is a feature."""
        if not self.expected and self.rules:
            self._stop_if_in_doubt(self.rules)
        schema = self._for_codebook(self.expected) if self.expected else self._schema(self.choice, self.rules)
        if schema.energy and schema.layout.roles[schema.energy[0] :][:1] not in (FEATURE, IGNORED):
            raise XbowError(
                f"{flag('-e')} needs a numeric column, but column {schema.energy[0] + 1} of {self.table.origin} is "
                f"none when read as {schema.layout}. Count the columns from 1, the name included."
            )
        return schema

    def settle(self, later: Mapping[int, Column], varying: frozenset[int], n_steps: int) -> tuple[Schema, list[str]]:
        """Return the final schema and the warnings, given what all rows have shown of the watched columns."""
        if self.expected or not (first := self.rules):
            return self.schema, self._warnings(None, self.schema)
        columns = [later.get(column.place, column) for column in first.columns]
        judged_again = [column for column in later.values() if column.place not in {*first.plain, *first.choice.roles}]
        plain = {**first.plain, **plain_findings(judged_again, first.choice.with_role(TEXT, [-1]))}
        rules = Rules(columns, first.choice, plain, first.naming, first.varying | varying, n_steps, has_seen_all=True)
        self._stop_if_in_doubt(rules)
        layout = self._layout(self.choice, rules)
        read = self.schema.layout
        if unread := [column for column in later if layout.roles[column] not in (IGNORED, read.roles[column])]:
            raise report.contradiction(self.table.origin, layout, unread[0], self.choice)
        dropped = {column for column in self.schema.watched if layout.roles[column] == IGNORED}
        schema = replace(self.schema, layout=read.with_role(IGNORED, dropped))
        self._check_content(schema, rules)
        return schema, self._warnings(rules, schema)

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.table.sample(), self.table.head)

    @cached_property
    def choice(self) -> Choice:
        head = self.table.head
        origin = self.table.origin
        labels_are_here = self.needs.takes_labels and not head.notes.get("labels")  # those go by their noted headings
        try:
            choice = choose(head, self.options, origin, labels_are_here=labels_are_here)
        except Miscounted as error:
            likely = self._layout(by_format(head), self._rules(by_format(head)))
            raise XbowError(f"{error.marked} They look like {likely}.") from None
        if self.needs.content is Content.BAGS:
            return bags.choice_for_bags(self.table, choice)
        return choice.with_features({}) if self.needs.content is Content.TEXTS and not choice.is_final else choice

    @cached_property
    def rules(self) -> Rules | None:
        return self._rules(self.choice)

    @cached_property
    def known(self) -> headings.Known:
        known = headings.recognise(self.table.head.headings)
        name = self.table.head.name_column
        return known if name is None else known._replace(roles={**known.roles, name: NAME})

    def _named(self, choice: Choice) -> tuple[Choice, dict[int, Finding], Naming]:
        """Return the choice with what a known program adds, what is plain of the other columns, and the naming."""
        own_name = self.table.head.own_name
        if own_name is not None and not (choice.naming or choice.columns(NAME)):
            choice = choice.with_role(NAME, [own_name])
        if choice.is_final:
            is_text_alone = not (choice.groups or choice.columns(TIME) or self._needs_clock)
            unnamed = by_row(self.n_files) if is_text_alone else (STEM,)
            return choice, {}, choice.naming or tuple(choice.columns(NAME)) or unnamed
        choice = choice.with_defaults(self.known.roles)
        plain = plain_findings([column for column in self.columns if column.place not in choice.roles], choice)
        naming = choice.naming or tuple(choice.columns(NAME))
        if not naming and self.needs.content is Content.BAGS:
            naming = bags.bag_naming(self.columns, plain, choice)
        if not naming and self._has_openxbows_name and 0 not in {*plain, *choice.roles}:
            naming = (0,)
        naming = naming or find_naming(self.columns, plain, choice, self.n_files)
        return choice, plain, (STEM,) if ROW in naming and self.needs.needs_times and not choice.naming else naming

    def _rules(self, choice: Choice) -> Rules | None:
        """Return None if the choice leaves nothing to find."""
        if choice.is_final:
            return None
        choice, plain, naming = self._named(choice)
        names = self._names(naming)
        if self.needs.content is Content.BAGS:
            return Rules(self.columns, choice, plain, naming, frozenset(), 0, has_seen_all=True)
        varying = varying_in_bags(self.columns, names.rank("dense").to_numpy().astype(np.int64))
        rules = Rules(self.columns, choice, plain, naming, varying, len(names) - names.n_unique())
        leaks = leaks_of(rules, names, self._time(rules), self.needs)
        return replace(rules, choice=choice.with_leaks(leaks)) if leaks else rules

    def _names(self, naming: Naming) -> pl.Series:
        n_rows = len(self.columns[0].numbers)
        parts = {STEM: pl.repeat("", n_rows, eager=True), ROW: pl.int_range(1, n_rows + 1, eager=True).cast(pl.String)}
        cells = [self.columns[part].cells if isinstance(part, int) else parts[part] for part in naming]
        return pl.select(pl.concat_str([own.fill_null("") for own in cells], separator="/")).to_series()

    @property
    def _needs_clock(self) -> bool:
        return self.needs.needs_times and not self.options.frame_step

    @property
    def _is_openxbows_form(self) -> bool:
        """With -t and no header, openXBOW's places count where nothing else shows: the name, and then the time."""
        return self._needs_clock and not self.table.head.headings

    @property
    def _has_openxbows_name(self) -> bool:
        """In that form, or beside one of openXBOW's codebooks, the first column is the name even if it takes turns."""
        is_theirs = bool(self.expected and not self.expected.layout and not self.table.head.headings)
        kind = self.columns[0].kind
        return kind in (Kind.WORDS, Kind.WHOLE) if self._is_openxbows_form else is_theirs and kind is Kind.WORDS

    def _time(self, rules: Rules) -> Column | None:
        if given := rules.choice.columns(TIME):
            return self.columns[given[0]]
        clocks = [column for column in rules.free if rules.plain.get(column.place) == Finding(Role.CLOCK)]
        if clock := best_clock(clocks):
            return clock
        second = next((column for column in rules.free[:1] if column.place == 1 and column.is_numeric), None)
        follows_name = self._is_openxbows_form and rules.naming == (0,)
        return second if follows_name and second and np.nanmin(second.numbers) >= 0 else None

    def _layout(self, choice: Choice, rules: Rules | None) -> Layout:
        head = self.table.head
        settled = rules.choice if rules else self._named(choice)[0]
        roles = dict(settled.roles)
        if rules:
            findings = bags.bag_findings(rules) if self.needs.content is Content.BAGS else rules.findings
            roles = dict.fromkeys((part for part in rules.naming if isinstance(part, int)), NAME) | roles
            roles |= {column: _LETTERS.get(finding.role, IGNORED) for column, finding in findings.items()}
            if labels := settled.columns(LABEL):
                roles |= {column: IGNORED for column, role in roles.items() if role == LABEL and column not in labels}
            if time := self._time(rules):
                roles[time.place] = TIME
        letters = "".join(roles[column] for column in range(head.n_columns))
        groups = Layout.of_one_codebook(letters).groups if settled.groups is None else settled.groups
        return Layout(letters, groups, head.headings, head.has_added_name)

    def _schema(self, choice: Choice, rules: Rules | None, layout: Layout | None = None) -> Schema:
        layout = layout or self._layout(choice, rules)
        needs = self.needs
        options = self.options
        naming = rules.naming if rules else self._named(choice)[2]
        takes_times = needs.needs_times or needs.takes_times
        is_named_by_column = choice.naming is None and isinstance(naming[0], int) and needs.checks_names
        has_cells = rules and isinstance(naming[0], int)
        schema = Schema(
            layout,
            naming,
            labels=self._labels(layout),
            metadata=self._metadata(layout, rules),
            clock=self._clock(layout, is_final=choice.is_final) if takes_times else None,
            frame_step=options.frame_step if takes_times and TIME not in layout.roles else None,
            success=self.known.success if rules else None,
            energy=options.energy and (int(options.energy[0]) - 1, float(options.energy[1])),
            missing=options.missing,
            by_file=needs.by_file,
            has_real_unknown=bool(has_cells and not self._names(naming).is_in(NAMELESS).all()),
            watched=self._watched(rules) if rules else (),
            watches_names=is_named_by_column and (self.n_files > 1 or self.is_named_by_runs),
        )
        self._check_content(schema, rules)
        return schema

    def _for_codebook(self, expected: Expected) -> Schema:
        """Take the first reading that fits the codebook, whose width may show that an unlikely column is a feature."""
        head = self.table.head
        origin = self.table.origin
        own_features = self.choice.has_own_features
        columns = [] if self.choice.is_final else self.columns
        for choice in stored.stored_choices(expected, head, self.choice, columns, origin, self.needs.needs_times):
            rules = self._rules(choice)
            for layout in stored.variants(expected, self._layout(choice, rules), rules):
                if stored.fits(expected, layout, has_own_features=own_features):
                    if rules and (self.known.face in rules.varying or not expected.layout):
                        self._stop_if_in_doubt(replace(rules, choice=rules.choice.with_features(layout.groups)))
                    schema = self._schema(choice, rules, layout)
                    return stored.in_stored_order(expected, schema, origin, has_own_features=own_features)
        raise stored.misfit(expected, self._layout(self.choice, self.rules), origin)

    @cached_property
    def is_named_by_runs(self) -> bool:
        """Tell whether the name column is one only because each of its values has had one run of rows so far."""
        if self.expected or not self.rules or self.needs.content is Content.BAGS or not self._is_named_by_place:
            return False
        column = self.columns[int(self.rules.naming[0])]
        return column.is_in_runs and not column.is_numbered and not headings.has_id(column.heading)

    @property
    def _is_named_by_place(self) -> bool:
        rules = self.rules
        if not rules or rules.choice.naming or rules.choice.columns(NAME) or not isinstance(rules.naming[0], int):
            return False
        return rules.plain.get(rules.naming[0]) != Finding(Role.NAME)

    def _watched(self, rules: Rules) -> tuple[int, ...]:
        may_change = (Role.FEATURE, Role.METADATA) if not self.expected else ()
        steady = [column for column in rules.free if rules.is_steady_so_far(column)]
        watched = [column.place for column in steady if rules.findings[column.place].role in may_change]
        if self.choice.has_features:
            watched = [column for column in watched if rules.findings[column].role is not Role.FEATURE]
        faces = [] if self.known.face is None or self.choice.naming else [self.known.face]
        return tuple(sorted({*watched, *faces})) if self.needs.checks_names else ()

    def _stop_if_in_doubt(self, rules: Rules) -> None:
        if not self.needs.checks_names:
            return
        is_named = bool(self.choice.naming or self.choice.columns(NAME)) or self.needs.content is Content.BAGS
        is_lone = self.n_files == 1 and rules.naming == (STEM,) and not self.choice.has_features
        rivals = [] if is_named else rules.rivals(self.known.face, self._is_named_by_place, is_lone, self._needs_clock)
        time = self._time(rules)
        doubts = {place: found for place, found in rules.doubts.items() if not time or place != time.place}
        if not (rivals or doubts):
            return
        # The run stops once, so this also asks what would come up with other bags, or in later rows.
        asks_name = bool(rivals) or (self.is_named_by_runs and self.columns[int(rules.naming[0])].is_few)
        each_alone = replace(rules, has_seen_all=True)
        if asks_name:
            each_alone = replace(each_alone, naming=(ROW,), varying=frozenset(), n_steps=0)
        doubts = {
            place: found for place, found in each_alone.doubts.items() if not time or place != time.place
        } | doubts
        raise report.stop(self.table, self.n_files, self.choice, rules, rivals if asks_name else None, doubts)

    def _labels(self, layout: Layout) -> tuple[int, ...]:
        """Windows take no labels from the input unless -label asks for them: they may change from frame to frame."""
        given = self.options.label
        if not self.needs.takes_labels or (self.options.window and given is None):
            return ()
        return tuple(chosen_labels(layout.columns(LABEL), given, layout.headings, self.table.origin))

    def _metadata(self, layout: Layout, rules: Rules | None) -> dict[str, int]:
        metadata = {}
        for column in (column for column, role in enumerate(layout.roles) if role != FEATURE):
            heading = layout.heading(column)
            is_steady = not (rules and column in rules.varying)
            # Where a bag has several rows, the audit finds the other columns that stay the same.
            is_of_a_row = bool(rules and not rules.n_steps and self._is_metadata(column, layout, rules))
            is_group = self.needs.keeps_metadata and (
                (headings.has_person(heading) and is_steady and self.needs.is_scored) or is_of_a_row
            )
            if is_group or any(is_match(wanted, heading) for wanted in self.needs.metadata):
                metadata[metadata_column(heading)] = column
        return metadata | (bags.index_columns_in(self.table.head, layout) if self.needs.content is Content.BAGS else {})

    def _is_metadata(self, column: int, layout: Layout, rules: Rules) -> bool:
        finding = rules.findings.get(column)
        return layout.roles[column] == IGNORED and finding is not None and finding.role is Role.METADATA

    def _clock(self, layout: Layout, *, is_final: bool) -> Clock | None:
        if TIME not in layout.roles:
            return None
        place = layout.roles.index(TIME)
        if place >= len(self.columns):  # an extractor's times, in seconds
            return Clock(place)
        column = replace(self.columns[place], heading="") if is_final else self.columns[place]
        width = self.options.window and self.options.window[0]
        return clock_of(column, self.options.time_unit, width, f"{self.table.origin}, {layout.describe(place)}")

    def _check_content(self, schema: Schema, rules: Rules | None) -> None:
        layout = schema.layout
        origin = self.table.origin
        content = self.needs.content
        has_text = TEXT in layout.roles
        lacking = {
            Content.FRAMES: "" if layout.groups or has_text else "no features and no text",
            Content.TEXTS: "" if has_text else "no text",
            Content.BAGS: "" if layout.groups and not has_text else "no values, or text,",
        }[content]
        if lacking:
            raise XbowError(
                f"{origin} has {lacking} when read as {layout}. Its columns must be separated by ; , tabs or, for "
                f"numbers, spaces. Say what they are with {flag('-use')} and {flag('-text')}, or with "
                f"{flag('-attributes')}."
            )
        if self.needs.needs_times and not schema.has_times:
            no_segments = f" If {flag('-l')} labels whole recordings, give {advice('-labelTimes', 'none')}."
            raise XbowError(
                f"Windows and segments need a time, but {origin} has none when read as {layout}. Name its column with "
                f"{flag('-time')}, or give the seconds from frame to frame, as in {advice('-frameStep', 0.01)}."
                + ("" if self.options.window else no_segments)
            )

    def _warnings(self, rules: Rules | None, schema: Schema) -> list[str]:
        layout = schema.layout
        warnings = []
        if rules:
            in_use = {*schema.metadata.values(), *schema.labels, *layout.columns(TIME)}
            takes_labels = self.needs.takes_labels and self.options.label is None and not schema.labels
            warnings = report.set_aside(self.table.head, self.choice, rules, in_use, takes_labels=takes_labels)
        elif self.expected and not self.expected.has_text and self.rules:
            lost = [layout.describe(place) for place in self._layout(self.choice, self.rules).columns(TEXT)]
            warnings = [f"ignoring the words in {some(lost)}: the codebook has no dictionary"] if lost else []
        if LABEL in layout.roles and self.needs.takes_labels and not schema.labels:
            own = advice("-label", layout.heading(layout.roles.index(LABEL)))
            warnings.append(f"ignoring the input's labels: windows take theirs from {flag('-l')}, or from {own}")
        return warnings
