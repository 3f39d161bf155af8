"""The protocol: what is learned from, what is scored, and that the two are apart, for bags and frames alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Ints, Mask
from xbow.core.bags import GIVEN_GROUPS, has_names
from xbow.core.errors import XbowError, advice, counted, flag, shown, some
from xbow.core.labels import LabelColumn
from xbow.engine.copies import ALIKE, COPY
from xbow.evaluation.details import positive_of
from xbow.evaluation.folds import Fold, folds_of_column, given_folds, split
from xbow.evaluation.groups import (
    RECORDINGS,
    ROWS,
    Groups,
    check_no_other_groups,
    columns_of,
    copies_of,
    groups_of,
    other_groups,
    people_of,
    recordings_of,
)
from xbow.evaluation.targets import Label, Targets, chosen_label, task_of, to_targets

STRAY_COPIES = 0.01  # of a test set; more are no accident, and are refused


class Labelled(NamedTuple):
    """What is known of some bags, whatever their values."""

    origin: str
    bags: pl.DataFrame  # their index
    labels: tuple[LabelColumn, ...]


class Rules(NamedTuple):
    """The options that shape the protocol."""

    label: object = None  # unless the reading has applied it
    groups: Any = None
    task: str | None = None
    folds: Any = None
    seed: int = 0
    positive: object = None

    @property
    def groups_heading(self) -> str | None:
        if isinstance(self.groups, str):
            return self.groups.strip().lower()
        return None if self.groups is None else GIVEN_GROUPS


@dataclass(eq=False)
class Partition:
    origin: str
    index: pl.DataFrame
    label: Label
    rows: Ints  # the bags that have a label
    columns: dict[str, pl.Series]  # the metadata of those
    groups: Groups  # of those
    targets: Targets
    start: int = 0  # its first bag's place among those of all partitions

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups.numbers))

    def joined(self, other: "Partition") -> "Partition":
        """Return this partition and the next as one."""
        numbers = np.concatenate([self.groups.numbers, self.n_groups + other.groups.numbers])
        shared = [heading for heading in self.columns if heading in other.columns]
        return replace(
            self,
            index=pl.concat([self.index, other.index], how="diagonal"),
            label=self.label._replace(cells=pl.concat([self.label.cells, other.label.cells])),
            rows=np.concatenate([self.rows, len(self.index) + other.rows]),
            columns={heading: pl.concat([self.columns[heading], other.columns[heading]]) for heading in shared},
            groups=self.groups._replace(numbers=numbers),
            targets=Targets(np.concatenate([self.targets.labels, other.targets.labels]), numbers),
        )


class Apart(NamedTuple):
    """What keeps the scored bags from the training bags."""

    words: str = ""
    shared: Mapping[str, int] = {}  # for each column of people that fails to: its values that are on both sides


class Protocol(NamedTuple):
    train: Partition
    folds: Sequence[Fold] = ()  # of its labelled bags
    devel: Partition | None = None  # makes the choices, and then joins the training set
    test: Partition | None = None
    kept_apart: Apart = Apart()  # of the folds or the test set
    devel_kept_apart: Apart = Apart()
    positive: str | None = None  # of two classes, that to detect


def protocol_of(train: Labelled, devel: Labelled | None, test: Labelled | None, rules: Rules) -> Protocol:
    """Refuse a protocol whose figure could mislead, and warn of one that may."""
    known = _training_partition(train, rules, _stray_copies(train, devel, test))
    protocol = Protocol(known, positive=positive_of(known.targets.classes, rules.positive))
    if rules.folds is not None:
        return _with_folds(known, rules)._replace(positive=protocol.positive)
    if devel:
        own = scored_partition(devel, rules, known.targets.labels, len(known.index))
        if not len(own.rows):
            raise XbowError(f"{flag('-devel')} needs labels, and {own.origin} has none. Give them with {flag('-l')}.")
        protocol = protocol._replace(devel=own, devel_kept_apart=_apart(known, own, rules, "development"))
        known = known.joined(own)
    if test:
        own = scored_partition(test, rules, known.targets.labels, len(known.index))
        protocol = protocol._replace(test=own, kept_apart=_apart(known, own, rules, "test"))
    return protocol


def _stray_copies(train: Labelled, *others: Labelled | None) -> Mask:
    """Published splits often share a few files by accident. Training goes without those, so all test bags can count."""
    are_copies = np.zeros(len(train.bags), bool)
    for other in filter(None, others):
        if 0 < _are_among(other.bags, train.bags, COPY).mean() <= STRAY_COPIES:
            own = _are_among(train.bags, other.bags, COPY)
            are_copies |= own
            log.warning(
                f"leaving out {counted(int(own.sum()), 'training bag')}, such as "
                f"{shown(train.bags['name'].filter(own)[0])}: "
                f"{other.origin} has copies"
            )
    return are_copies


def _are_among(index: pl.DataFrame, others: pl.DataFrame, kind: str) -> Mask:
    """Tell which bags have a digest of this kind that one of the others has."""
    are_shared = np.zeros(len(index), bool)
    for column in index.columns:
        if column.startswith(kind) and column in others:
            are_shared |= index[column].is_in(others[column].drop_nulls().implode()).fill_null(False).to_numpy()
    return are_shared


def _training_partition(part: Labelled, rules: Rules, is_left_out: Mask) -> Partition:
    origin, index, labels = part
    label = chosen_label(index, labels, rules.label, origin)
    if not label.cells.count():
        raise XbowError(
            f"{origin} has no labels. Give them with {flag('-l')} or, if a column holds them, name it with "
            f"{flag('-label')}."
        )
    rows = np.flatnonzero(label.cells.is_not_null().to_numpy() & ~is_left_out)
    columns = columns_of(index[rows], labels, label.cells)
    heading = rules.groups_heading
    if heading == label.heading.lower() and heading:
        columns[heading] = label.cells.gather(rows)
    if isinstance(rules.folds, str) and rules.folds.lower() in columns and not (heading or people_of(columns)):
        heading = rules.folds.lower()  # they may be people
    groups = groups_of(index[rows], columns, heading, origin)
    targets = to_targets(label.cells.gather(rows), groups.numbers, task_of(label.cells, rules.task, origin), origin)
    if n_unknown := label.cells.null_count():
        log.warning(f"leaving out {n_unknown:,} of {len(index):,} bags of {origin}: they have no label")
    if (targets.labels == targets.labels[0]).all():
        raise XbowError(
            f"Every training bag has the label {shown(targets.labels[0])}. Give bags with different labels."
        )
    return Partition(origin, index, label, rows, columns, groups, targets)


def scored_partition(part: Labelled, rules: Rules, trained: np.ndarray, start: int = 0) -> Partition:
    """Return bags that may lack the groups, and any or all of the labels. `trained` are the training labels."""
    origin, index, labels = part
    label = chosen_label(index, labels, rules.label, origin)
    rows = label.cells.is_not_null().arg_true().to_numpy()
    columns = columns_of(index[rows], labels, label.cells)
    whole = {heading: cells for heading, cells in columns.items() if not cells.has_nulls()}
    heading = rules.groups_heading if rules.groups_heading in (*whole, "name") else None
    groups = groups_of(index[rows], whole, heading, origin) if len(rows) else Groups("name", rows)
    task = "numbers" if trained.dtype.kind == "f" else "classes"
    targets = to_targets(label.cells.gather(rows), groups.numbers, task, origin)
    if 0 < len(rows) < len(index):
        log.warning(f"{len(index) - len(rows):,} of {len(index):,} bags of {origin} have no label, and are not scored")
    if task == "classes" and len(rows):
        if not np.isin(targets.labels, trained).any():
            raise XbowError(
                f"{origin} has classes such as {shown(targets.labels[0])}, and none of the training classes. Spell "
                "them alike."
            )
        if len(new := np.setdiff1d(targets.labels, trained)):
            log.warning(f"the training set lacks {_classes(new)} of {origin}; their bags count as errors")
        if len(absent := np.setdiff1d(trained, targets.labels)):
            log.warning(f"{origin} lacks {_classes(absent)}; its UAR is the mean over the others")
    return Partition(origin, index, label, rows, columns, groups, targets, start)


def _classes(classes: np.ndarray) -> str:
    return f"the class{'es' * (len(classes) > 1)} {some(list(map(shown, classes)))}"


def _with_folds(train: Partition, rules: Rules) -> Protocol:
    groups = train.groups
    targets = train.targets
    origin = train.origin
    if isinstance(rules.folds, str):
        folds = folds_of_column(train.columns.get(rules.folds.lower()), rules.folds, origin)
        kept_apart = _apart_in_given_folds(train, folds, rules)
    else:
        if rules.groups is None:
            check_no_other_groups(train.columns, groups, train.label.cells.gather(train.rows), origin)
        if hasattr(rules.folds, "split"):
            folds = given_folds(rules.folds, targets, groups.heading)
        else:
            _check_enough_groups(train, rules.folds)
            folds = split(targets, rules.folds, rules.seed)
        kept_apart = Apart(_apart_in_folds(train, len(folds)))
        if any((shared := _crossing(people_of(train.columns), _fold_numbers(folds))).values()):
            kept_apart = _in_words("", shared, "the folds", "")
    if groups.heading == ROWS:
        log.warning(
            "the bags have no names, so each counts as a recording of its own. If they are windows, the folds share "
            f"recordings and the score is too high: write them with {flag('-writeName')}"
        )
    if not targets.are_numbers:
        lacking = [np.setdiff1d(targets.labels[fold.test], targets.labels[fold.train]) for fold in folds]
        if len(classes := np.concatenate(lacking)):
            log.warning(
                f"only one fold has {_classes(classes)}. No model can learn and be tested on such a class, so its "
                "bags count as errors. Is it mistyped?"
            )
    return Protocol(train, folds, kept_apart=kept_apart)


def _check_enough_groups(train: Partition, n_folds: int) -> None:
    heading, _, links = train.groups
    if train.n_groups < n_folds:
        remedies = f"{advice('-folds', train.n_groups)}, or {flag('-test')}" if train.n_groups > 1 else flag("-test")
        if "recordings" in links:
            remedies += f". {advice('-groups', heading)} or {advice('-groups', 'name')} keeps only those apart"
        raise XbowError(
            f"{advice('-folds', n_folds)} needs as many groups, since the bags of one {heading} stay together"
            f"{_links(train.groups)}, but there are {train.n_groups}. Give {remedies}."
        )


def _links(groups: Groups) -> str:
    return f", joined where they share {' or '.join(groups.links)}" if groups.links else ""


def _apart_in_folds(train: Partition, n_folds: int) -> str:
    heading = train.groups.heading
    if heading == ROWS:
        return f"nothing but the bags themselves, which have no names. {_UNKNOWN_PEOPLE}"
    how = "one left out at a time" if n_folds == train.n_groups else "each within one fold"
    noun = "group" if train.groups.links else "value"
    return f"{counted(train.n_groups, noun)} of {heading}{_links(train.groups)}, {how}{_unknown_people(train)}"


_UNKNOWN_PEOPLE = "It is not known whether a person is on both sides; -groups would say"


def _unknown_people(train: Partition) -> str:
    is_unknown = train.groups.heading in ("name", RECORDINGS) and not people_of(train.columns)
    return f". {_UNKNOWN_PEOPLE}" * is_unknown


def _apart_in_given_folds(train: Partition, folds: Sequence[Fold], rules: Rules) -> Apart:
    """A corpus's own folds may share people, as a test set may, but no recording."""
    index = train.index[train.rows]
    numbers = _fold_numbers(folds)
    recordings = recordings_of(index)
    links = [*copies_of(index, recordings, are_sure=True), *[pl.Series(recordings.numbers)] * (rules.groups is None)]
    if n_shared := max((_n_crossing(cells, numbers) for cells in links), default=0):
        raise XbowError(
            f"{advice('-folds', rules.folds)} puts {counted(n_shared, 'recording')}, or copies of one, into several "
            "folds, so the score would be too high. Remove the copies, or give a number of folds. To allow parts of "
            f"one recording in several folds, give {advice('-groups', rules.folds)}."
        )
    _warn_of_other_groups(train, numbers, rules)
    shared = _crossing(_people(train, rules), numbers)
    return _in_words(f"the {len(folds)} values of {rules.folds}", shared, "the folds", ", which share no value of {}")


def _fold_numbers(folds: Sequence[Fold]) -> Ints:
    numbers = np.zeros(sum(len(fold.test) for fold in folds), int)
    for number, fold in enumerate(folds):
        numbers[fold.test] = number
    return numbers


def _n_crossing(cells: pl.Series, sides: Ints) -> int:
    pairs = pl.DataFrame({"value": cells, "side": sides}).drop_nulls().unique()
    return pairs["value"].filter(pairs["value"].is_duplicated()).n_unique()


def _crossing(columns: Mapping[str, pl.Series], sides: Ints) -> dict[str, int]:
    return {heading: _n_crossing(cells, sides) for heading, cells in columns.items()}


def _people(part: Partition, rules: Rules) -> dict[str, pl.Series]:
    given = {heading: cells for heading, cells in part.columns.items() if heading == rules.groups_heading}
    return given | people_of(part.columns)


def _warn_of_other_groups(both: Partition, sides: Ints, rules: Rules) -> None:
    """A split that the user has made stands, but an unused column may show that it is none by people."""
    if rules.groups is not None or people_of(both.columns):
        return
    for heading in other_groups(both.columns, sides, both.label.cells.gather(both.rows)):
        log.warning(
            f"both sides share {counted(_n_crossing(both.columns[heading], sides), 'value')} of {heading}. If those "
            f"are people or sources, the score is too high, and {advice('-groups', heading)} says so in the report"
        )


def _apart(train: Partition, test: Partition, rules: Rules, kind: str) -> Apart:
    n_alike = _check_copies(train, test)
    both = train.joined(test)
    sides = np.repeat([0, 1], [len(train.rows), len(test.rows)])
    _warn_of_other_groups(both, sides, rules)
    names = test.index["name"]
    is_listed = names.equals(pl.int_range(len(names), eager=True).cast(pl.String))  # a list numbers its bags
    if has_names(test.index) and not is_listed and (n_named := names.is_in(train.index["name"].implode()).sum()):
        log.warning(
            f"{n_named:,} {kind} bags have a name that training bags have too. Are they the same data? A row of "
            f"{flag('-l')} labels only one of them, so names that are alike need their folders there"
        )
    shared = _crossing(_people(both, rules), sides)
    alike = f". {n_alike:,} of its bags are like training bags, as short ones may be by chance" * bool(n_alike)
    apart = _in_words(f"the {kind} set", shared, f"the training and the {kind} set", ", which shares no value of {}")
    return apart._replace(words=apart.words + alike)


def _in_words(part: str, shared: dict[str, int], sides: str, sharing_none: str) -> Apart:
    """`shared` has for each column of people how many of its values are on both sides."""
    if not shared:
        return Apart(f"{part}. {_UNKNOWN_PEOPLE}")
    if not any(shared.values()):
        return Apart(part + sharing_none.format(" or ".join(shared)))
    shared = {heading: n_values for heading, n_values in shared.items() if n_values}
    values = " and ".join(f"{counted(n_values, 'value')} of {heading}" for heading, n_values in shared.items())
    log.warning(f"{sides} share {values}, so the score says little about new ones")
    return Apart(f"{sides} share {values}, and only their recordings differ", shared)


def _check_copies(train: Partition, test: Partition) -> int:
    """Refuse a test set that has training recordings. Return how many of its bags may be alike by chance."""
    are_shared = {kind: _are_among(test.index, train.index[train.rows], kind) for kind in (ALIKE, COPY)}
    n_alike = int(are_shared[ALIKE].sum())
    copies = np.flatnonzero(are_shared[ALIKE if 2 * n_alike >= len(test.index) else COPY])
    if len(copies):
        name = test.index["name"][int(copies[0])] or f"number {copies[0] + 1}"
        raise XbowError(
            f"{test.origin} has {counted(len(copies), 'bag')} of recordings that are in the training set too, such as "
            f"{shown(name)}, so its score would be too high. Remove them from one of the two."
        )
    if n_alike:
        log.warning(f"{n_alike:,} of {len(test.index):,} bags of {test.origin} are the same as training bags")
    return n_alike
