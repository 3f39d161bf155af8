"""Bags as ARFF."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import polars as pl

from xbow.core import log
from xbow.core.bags import BagBatches, label_columns
from xbow.core.cells import NUMBER
from xbow.core.errors import XbowError, flag, shown
from xbow.core.labels import UNKNOWN, LabelColumn, are_numbers, as_measurements, known
from xbow.io.dialect import arff_quoted
from xbow.io.readers.arff import Attribute, read_arff_header
from xbow.io.readers.table import Declared
from xbow.io.source import PlainSource
from xbow.io.writers.target import AddBags, Target, copy_rows, last_columns, last_headings, other_columns, row_writer


@contextmanager
def write_arff(file: IO[bytes], bags: BagBatches, target: Target) -> Iterator[AddBags]:
    style = target.style
    if style.classes and not label_columns(bags.index):
        bags = replace(bags, index=bags.index.with_columns(label_0=pl.lit(UNKNOWN)))
    headings = style.first_headings(bags)
    label_headings = [f"class{number or ''}" for number in range(len(label_columns(bags.index)))]
    distinct = [known(bags.index[column]).unique().sort() for column in last_columns(bags.index)]
    labels = dict(zip(last_headings(bags, label_headings), distinct, strict=True))
    if target.is_extended:
        _extend(file, target, headings, labels)
    else:
        types = {name: "string" if name == "name" else "numeric" for name in headings}
        for place, (name, values) in enumerate(labels.items()):
            types[name] = _type(values, target, _of_training_set(bags, place, style.label_kinds))
        relation = arff_quoted(pl.Series([f"bag-of-features representation of {style.relation}"]))[0]
        declarations = "".join(f"@attribute {name} {kind}\n" for name, kind in types.items())
        file.write(f"@relation {relation}\n\n{declarations}\n@data\n".encode())
    yield row_writer(file, bags.index, style, ",", arff_quoted, _quoted_if_needed)


def _quoted_if_needed(cells: pl.Series) -> pl.Series:
    return cells.zip_with(~cells.str.contains(r"""[\s\x00-\x1f,'"\\%{}]"""), arff_quoted(cells))


def _of_training_set(bags: BagBatches, place: int, kinds: tuple[LabelColumn, ...]) -> LabelColumn | None:
    """Return what this label was in training. A codebook may also be applied for another label than its own."""
    heading = bags.label_columns[place].heading if place < len(bags.label_columns) else ""
    same = next((kind for kind in kinds if kind.heading.lower() == heading.lower()), None)
    has_classes_there = place < len(kinds) and kinds[place].classes is not None
    return same or (kinds[place] if has_classes_there else None)


def _type(values: pl.Series, target: Target, trained: LabelColumn | None = None) -> str:
    """Return the declaration of a label with these sorted values. Weka needs the same one in all partitions."""
    if given := target.style.classes:
        unlisted = [value for value in values if value not in given]
        if not unlisted:
            return _nominal(pl.Series(given))
        if not are_numbers(values):
            raise XbowError(
                f"{target.path}: the label {shown(unlisted[0])} is not among {flag('-arffLabels')}. Add it there."
            )
    if trained and trained.classes:
        new = sorted(set(values) - set(trained.classes))
        if not new:
            return _nominal(pl.Series(trained.classes))
        if len(new) < len(values):
            log.warning(f"{target.path} has the class {shown(new[0])}, which the codebook's training set lacks")
    were_numbers = trained is not None and trained.classes is None and values.str.contains(NUMBER).all()
    if were_numbers or are_numbers(values) or values.is_empty():  # an empty set is no valid declaration
        as_measurements(values, target.path)
        return "numeric"
    return _nominal(values)


def _nominal(values: pl.Series) -> str:
    return "{" + ",".join(_quoted_if_needed(values)) + "}"


def _extend(file: IO[bytes], target: Target, headings: list[str], labels: dict[str, pl.Series]) -> None:
    """Copy the old file. Its declarations of classes grow where the new rows need it."""
    header = read_arff_header(PlainSource(target.path))
    found = [attribute.name for attribute in header.attributes]
    wanted = [*headings, *labels]
    if found != wanted:
        described = (f"the {len(names)} columns {names[0]} to {names[-1]}" for names in (found, wanted))
        raise other_columns(target.path, *described)
    lines = header.preamble.splitlines(keepends=True)
    for attribute, values in zip(header.attributes[len(headings) :], labels.values(), strict=True):
        if declaration := _widened(attribute, values, target):
            lines[attribute.line] = f"@attribute {attribute.name} {declaration}\n".encode()
    file.writelines(lines)
    copy_rows(target.path, file, len(header.preamble))


def _widened(attribute: Attribute, values: pl.Series, target: Target) -> str | None:
    if attribute.declared is Declared.NUMBERS and len(words := values.filter(~values.str.contains(NUMBER))):
        raise other_columns(target.path, f"a numeric {attribute.name}", f"the label {shown(words[0])}")
    if not attribute.values or set(values) <= set(attribute.values):
        return None
    return _type(pl.Series(sorted({*attribute.values, *values})), target)
