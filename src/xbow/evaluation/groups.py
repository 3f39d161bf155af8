"""Which bags belong together: those of one person, of one recording, and of its copies."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from xbow.core.arrays import Ints
from xbow.core.bags import has_names, label_columns, metadata_columns
from xbow.core.errors import XbowError, advice, flag, shown
from xbow.core.labels import UNKNOWN, LabelColumn, are_numbers
from xbow.engine.copies import ALIKE, COPY
from xbow.schema import headings

ROWS, RECORDINGS = "row", "recording"  # the groups of bags without names: with times, they show where each starts


class Groups(NamedTuple):
    heading: str  # of the column that they come from
    numbers: Ints  # of each bag, from 0
    links: tuple[str, ...] = ()  # what else has joined some of them


def columns_of(index: pl.DataFrame, labels: Sequence[LabelColumn], label: pl.Series) -> dict[str, pl.Series]:
    """Return all that is known of the bags beside their label, by its heading in small letters."""
    named = {own: label.heading.strip().lower() for label, own in zip(labels, label_columns(index), strict=False)}
    label_heading = named.pop(label.name, None)
    named |= {own: own.removeprefix("meta:") for own in metadata_columns(index)}
    columns = {heading: index[own].replace(UNKNOWN, None) for own, heading in named.items()}
    columns |= {heading: cells.str.to_lowercase() for heading, cells in people_of(columns).items()}  # S3 is s3
    return {
        heading: cells for heading, cells in columns.items() if heading not in ("", label_heading) and cells.count()
    }


def people_of(columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """Beside `speaker`, a column such as `speaker_dialect` says something of a person and is none."""
    people = {heading: cells for heading, cells in columns.items() if headings.has_person(heading)}
    return {heading: cells for heading, cells in people.items() if headings.is_person(heading)} or people


def recordings_of(index: pl.DataFrame) -> Groups:
    if has_names(index):
        return Groups("name", numbered(index["name"]))
    if "time" not in index:
        return Groups(ROWS, np.arange(len(index)))
    return Groups(RECORDINGS, np.cumsum(np.diff(index["time"].to_numpy(), prepend=np.inf) <= 0) - 1)


def groups_of(index: pl.DataFrame, columns: Mapping[str, pl.Series], given: str | None, origin: str) -> Groups:
    """Return the groups of a column or, unasked, the bags that share a person or a recording, link by link."""
    recordings = recordings_of(index)
    people = people_of(columns)
    if given and given != "name" and given not in columns:
        raise XbowError(
            f"{flag('-groups')}: neither {origin} nor the labels have a column {shown(given)}. Add it to one of them."
        )
    chosen = people if given is None else {given: columns[given]} if given in columns else {}
    for heading, cells in chosen.items():
        if cells.has_nulls():
            raise XbowError(
                f"{origin}: {cells.null_count():,} labelled bags have no {heading}, so they cannot be kept apart from "
                f"the others. Fill it in, or give {advice('-groups', 'name')}."
            )
    groups = next((Groups(heading, numbered(cells)) for heading, cells in chosen.items()), recordings)
    if len(chosen) > 1:  # a person may stand in either column
        groups = _linked(groups, list(chosen.values()), "people")
    if given is None:
        groups = _linked(groups, [pl.Series(recordings.numbers)], "recordings")
    return _linked(groups, list(copies_of(index, recordings, are_sure=bool(chosen))), "copies")


def copies_of(index: pl.DataFrame, recordings: Groups, *, are_sure: bool) -> Iterator[pl.Series]:
    """Yield the digests that several recordings have. That all people say "thank you" must not make them one group."""
    for column in index.columns:
        if column.startswith(COPY if are_sure else ALIKE):
            table = pl.DataFrame({"digest": index[column], "recording": recordings.numbers})
            yield table.select(pl.when(pl.col("recording").n_unique().over("digest") > 1).then("digest")).to_series()


def _linked(groups: Groups, links: Sequence[pl.Series], title: str) -> Groups:
    """Join the groups that share a value of these columns."""
    if not sum(cells.count() for cells in links):
        return groups
    values = pl.concat([cells.alias("value") for cells in links])
    known = values.is_not_null().to_numpy()
    n_groups = groups.numbers.max() + 1
    starts = np.tile(groups.numbers, len(links))[known]
    ends = n_groups + numbered(values.drop_nulls())
    graph = csr_array((np.ones(len(starts), bool), (starts, ends)), (ends.max() + 1,) * 2)
    n_joined, joined = connected_components(graph, directed=False)
    return groups if n_joined == n_groups else Groups(groups.heading, joined[groups.numbers], (*groups.links, title))


def numbered(cells: pl.Series) -> Ints:
    """Number the values in the order in which scikit-learn would see them."""
    numbers = cells.cast(pl.Int64, strict=False)
    are_whole = not numbers.has_nulls() and numbers.n_unique() == cells.n_unique()
    return (numbers if are_whole else cells).rank("dense").to_numpy().astype(np.int64) - 1


def other_groups(columns: Mapping[str, pl.Series], groups: Ints, label: pl.Series) -> dict[str, int]:
    """Return the unused columns that may be people, sources or folds and that cross these groups, with their sizes."""
    rivals = {}
    for heading, cells in columns.items():
        pairs = pl.DataFrame({"value": cells, "group": groups, "label": label}).drop_nulls()
        n_values = pairs["value"].n_unique()
        crosses_groups = pairs.select("value", "group").n_unique() > n_values
        is_the_label = n_values == pairs.select("value", "label").n_unique() == pairs["label"].n_unique()
        is_like_a_label = headings.has_outcome(heading) or are_numbers(cells.drop_nulls())
        is_an_outcome = is_the_label or (is_like_a_label and not headings.has_id(heading))
        if n_values > 2 and crosses_groups and not is_an_outcome:
            rivals[heading] = n_values
    return rivals


def check_no_other_groups(columns: Mapping[str, pl.Series], groups: Groups, label: pl.Series, origin: str) -> None:
    if not (rivals := other_groups(columns, groups.numbers, label)):
        return
    options = []
    for heading, n_values in rivals.items():
        options.append(f"{advice('-groups', heading)} keeps each of its {n_values:,} values within one fold")
        options.append(f"{advice('-folds', heading)} makes a fold of each")
    own = groups.heading if groups.heading not in (ROWS, RECORDINGS) else "name"
    options.append(f"{advice('-groups', own)} keeps only each {own.replace('name', 'recording')} within one fold")
    raise XbowError(
        f"Recordings of {origin} share values of {', '.join(rivals)}. If those are people, sources or folds, other "
        "folds would give too high a score. Say which:" + "".join(f"\n  {option}" for option in options)
    )
