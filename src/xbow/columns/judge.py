"""The decision on one input's columns: first from its first rows, then from what all rows have shown."""

from dataclasses import replace

from xbow.columns import hints, report, stored
from xbow.columns.bags import choice_for_bags, index_columns
from xbow.columns.choice import (
    ROW,
    Choice,
    Miscounted,
    by_format,
    choose,
    is_match,
    label_number,
    numbered_label,
    patterns_of,
)
from xbow.columns.clock import check_seconds, units_a_second
from xbow.columns.column import Undecided
from xbow.columns.guess import Guess, guess
from xbow.columns.naming import check_naming
from xbow.columns.reading import Content, Needs, Reading, Verdict
from xbow.columns.roles import MAY_BE_LABEL, Finding
from xbow.columns.witness import Witness
from xbow.core.errors import XbowError, some
from xbow.core.extraction import check_extraction
from xbow.core.index import fact_column
from xbow.core.layout import FEATURE, IGNORED, LABEL, TEXT, TIME, Layout
from xbow.core.model import Energy, Model, StoredModel
from xbow.core.settings import Settings
from xbow.core.spelling import advice
from xbow.formats.readers.table import Declared, Table


class Judge:
    def __init__(self, table: Table, n_files: int, settings: Settings, needs: Needs, model: StoredModel | None) -> None:
        self.head, self.origin, self.n_files = table.head, table.origin, n_files
        self.settings, self.needs, self.stored = settings, needs, model
        self.witness = Witness(table)
        self.has_real_unknown: frozenset[int] = frozenset()
        self.has_seen_all = False
        check_extraction(model, self.head.notes.get("extraction"), self.origin)
        labels_are_here = needs.takes_labels and not self.head.notes.get("labels")  # those go by their noted headings
        try:
            self.choice = choose(self.head, settings, self.origin, labels_are_here=labels_are_here)
        except Miscounted as error:
            raise XbowError(f"{error.message} They look like {self._guess(by_format(self.head)).layout}.") from None
        if needs.content is Content.BAGS:
            self.choice = choice_for_bags(table, self.choice)

    def verdict(self) -> Verdict:
        """Decide by what has been seen. Undecided is raised if that leaves two readings, or none."""
        found, model = self._for_stored(self.stored) if self.stored else self._for_new()
        layout, warnings = model.layout, list(self._warnings(found, model.layout))
        self._check_content(model)
        labels = self._labels(layout)
        if LABEL in layout.roles and self.needs.takes_labels and not labels:
            heading = layout.heading(layout.columns(LABEL)[0])
            warnings.append(
                f"ignoring the input's labels: windows take theirs from -l, or from {advice('-label', heading)}"
            )
        takes_times = self.needs.needs_times or self.needs.takes_times
        unread = {*layout.columns(LABEL), *(() if takes_times else layout.columns(TIME))} - set(labels)
        frame_step = self.settings.frame_step if takes_times and TIME not in layout.roles else None
        reading = replace(
            self._watching(found),
            layout=layout.with_role(IGNORED, unread),
            facts=self._facts(found, layout),
            units_a_second=self._units_a_second(found, layout),
            frame_step=frame_step,
            success=found.known.success,
            energy=model.energy,
        )
        label_names = tuple(self.head.headings[column] if self.head.headings else "" for column in labels)
        has_times = TIME in reading.layout.roles or bool(frame_step)
        return Verdict(model, reading, self.head, label_names, has_times, tuple(warnings))

    def survey(self) -> Reading:
        """Return a reading that only gathers evidence, for when the first rows leave the table undecided."""
        return self._watching(self._guess(self.choice))

    def _guess(self, choice: Choice) -> Guess:
        needs = replace(self.needs, needs_times=False) if self.settings.frame_step else self.needs
        return guess(choice, self.witness, needs, self.n_files)

    def _for_new(self) -> tuple[Guess, Model]:
        found, settings = self._guess(self.choice), self.settings
        self._check_guess(found)
        model = Model(
            layout=found.layout,
            naming=None if settings.name is None else ",".join(patterns_of(settings.name, self.head.headings)),
            extraction=self.head.notes.get("extraction"),
            energy=settings.energy and Energy(int(settings.energy[0]) - 1, float(settings.energy[1])),
        )
        return found, model

    def _for_stored(self, model: StoredModel) -> tuple[Guess, Model]:
        """Take the first reading that fits the model, whose width may show that an unlikely column is a feature."""
        own_features, doubts = self.choice.has_own_features, []
        columns = [] if self.choice.is_final else self.witness.columns()
        choices = stored.stored_choices(
            model, self.head, self.choice, columns, self.origin, needs_times=self.needs.needs_times
        )
        for found in map(self._guess, choices):
            for layout in (found.layout, _lenient(found, has_dictionary=model.dictionary is not None)):
                if not model.dictionary:
                    layout = layout.with_role(IGNORED, layout.columns(TEXT))
                if stored.fits(model, layout, has_own_features=own_features):
                    try:
                        self._check_guess(found)
                    except Undecided as doubt:
                        doubts.append(doubt)
                        continue
                    return found, stored.fitted(model, layout, self.origin, has_own_features=own_features)
        raise doubts[0] if doubts else stored.misfit(model, self._guess(self.choice).layout, self.origin)

    def _check_guess(self, found: Guess) -> None:
        if not found.columns:
            return
        layout, is_named_by_content = found.layout, found.choice.naming is None
        for place in found.findings:
            if found.columns[place].declared is Declared.NESTED and found.choice.groups is None:
                raise XbowError(
                    f"{self.origin}, {layout.describe(place)}: it holds lists or other nested values. Give each "
                    f"feature a column of its own, or give {advice('-ignore', layout.heading(place))}."
                )
        face = found.known.face
        if is_named_by_content and face is not None and found.columns[face].varies_in_bags:
            raise XbowError(
                f"{self.origin}, or a file like it, has several faces in {layout.describe(face)}. For a bag of each "
                f"face, give {report.naming_advice(layout, face)}. For one of all, give {advice('-name', '{stem}')}."
            )
        if is_named_by_content and 0 not in found.choice.roles and self.needs.content is not Content.BAGS:
            check_naming(found.columns, layout, TEXT in layout.roles and not layout.groups, self.origin)

    def _check_content(self, model: Model) -> None:
        layout, needs = model.layout, self.needs
        lacking = {
            Content.FRAMES: not layout.groups and TEXT not in layout.roles,
            Content.TEXTS: TEXT not in layout.roles,
            Content.BAGS: not layout.groups or TEXT in layout.roles,
        }
        if lacking[needs.content]:
            what = {
                Content.FRAMES: "no features and no text",
                Content.TEXTS: "no text",
                Content.BAGS: "no values, or text,",
            }
            raise Undecided(
                f"{self.origin} has {what[needs.content]} when read as {layout}. Its columns must be separated by ; , "
                "tabs or, for numbers, spaces. Say what they are with -use and -text, or with -attributes."
            )
        if needs.needs_times and TIME not in layout.roles and not self.settings.frame_step:
            raise Undecided(
                f"Windows and segments need a time, but {self.origin} has none when read as {layout}. Name its column "
                f"with -time, or give the seconds from frame to frame, as in {advice('-frameStep', 0.01)}."
            )
        if model.energy and layout.roles[model.energy.column : model.energy.column + 1] not in (FEATURE, IGNORED):
            raise XbowError(
                f"-e needs a numeric column, but column {model.energy.column + 1} of {self.origin} is none when read "
                f"as {layout}. Count the columns from 1, the name included."
            )

    def _warnings(self, found: Guess, layout: Layout) -> list[str]:
        numeric = {column.place for column in found.columns if column.is_numeric}
        if self.stored:  # it has settled the features, so only text can be lost
            lost = [layout.describe(column) for column in found.layout.columns(TEXT) if layout.roles[column] != TEXT]
            return [f"ignoring the words in {some(lost)}: the codebook has no dictionary"] if lost else []
        wants_labels = self.needs.takes_labels and self.settings.label is None
        in_use = self._facts(found, layout).values()
        findings = {column: finding for column, finding in found.findings.items() if column not in in_use}
        return list(report.warnings(layout, findings, numeric, wants_labels=wants_labels))

    def _labels(self, layout: Layout) -> list[int]:
        """Windows take no labels from the input unless -label asks for them: they may change from frame to frame."""
        given, labels = self.settings.label, layout.columns(LABEL)
        if not self.needs.takes_labels or (self.settings.window and given is None):
            return []
        number = None if given is None else label_number(given, self.head.headings)
        return labels if number is None else [numbered_label(labels, number, self.origin)]

    def _facts(self, found: Guess, layout: Layout) -> dict[str, int]:
        facts = {}
        for column in (column for column, role in enumerate(layout.roles) if role != FEATURE):
            heading = layout.heading(column)
            is_steady = not (found.columns and found.columns[column].varies_in_bags)
            is_group = self.needs.takes_group and hints.suggests_group(heading) and is_steady
            if is_group or any(is_match(fact, heading) for fact in self.needs.facts):
                facts[fact_column(heading)] = column
        if self.needs.content is Content.BAGS:
            times = layout.columns(TIME)
            has_segments = not self.head.headings and times and layout.roles[times[0] + 1 :][:1] == IGNORED
            by_place = (
                {"start": times[0], "end": times[0] + 1} if has_segments else dict(zip(["time"], times, strict=False))
            )
            facts |= {
                key: c for key, c in (by_place | index_columns(self.head)).items() if layout.roles[c] in (TIME, IGNORED)
            }
        return facts

    def _units_a_second(self, found: Guess, layout: Layout) -> int:
        if TIME not in layout.roles:
            return 1
        [column], given, window = layout.columns(TIME), self.settings.time_unit, self.settings.window
        heading = "" if found.choice.is_final else layout.heading(column)
        units = units_a_second(heading, given)
        is_duration = self.head.declared.get(column) is Declared.TIMES
        is_stated = given or units > 1 or hints.says_seconds(heading) or is_duration
        if window and not is_stated and column in (sample := self.witness.sample).columns:
            times = sample.numbers[:, sample.columns.index(column)]
            check_seconds(times, window[0], f"{self.origin}, {layout.describe(column)}")
        return units

    def _watching(self, found: Guess) -> Reading:
        """Return a reading of no more than the names and the columns to be watched."""
        is_named_by_column = found.choice.naming is None and any(isinstance(part, int) for part in found.naming)
        return Reading(
            Layout(IGNORED * self.head.n_columns, {}, self.head.headings, self.head.has_added_name),
            found.naming,
            missing=self.settings.missing,
            by_file=self.needs.by_file,
            has_real_unknown=self.has_real_unknown,
            watched={column: found.columns[column].is_numeric for column in found.watched},
            watches_bags=self.needs.content is not Content.BAGS and ROW not in found.naming,
            watches_files=is_named_by_column
            and self.n_files > 1
            and not self.needs.by_file
            and self.needs.checks_names,
        )


def _lenient(found: Guess, *, has_dictionary: bool) -> Layout:
    """Take back what the content alone has set aside. A short test file shows less than the training set did."""

    def is_unmarked(place: int) -> bool:
        heading = found.columns[place].heading
        is_marked = hints.suggests_time(heading) or hints.suggests_counter(heading) or hints.suggests_id(heading)
        return not is_marked and found.findings[place] in (
            Finding.CLOCK,
            Finding.STEPS,
            Finding.CONSTANT,
            *MAY_BE_LABEL,
        )

    unmarked = [found.columns[place] for place in found.findings if is_unmarked(place)]
    layout = found.layout
    if has_dictionary and TEXT not in layout.roles:
        layout = layout.with_role(TEXT, [column.place for column in unmarked if not column.is_numeric])
    numbers = [column.place for column in unmarked if column.is_numeric]
    return layout.with_role(FEATURE, numbers) if numbers and found.choice.groups is None else layout
