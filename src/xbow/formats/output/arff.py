"""Bags as ARFF."""

from typing import IO

import polars as pl

from xbow.core.bags import UNKNOWN, Bags
from xbow.core.errors import XbowError, shown
from xbow.core.frames import label_columns
from xbow.formats.output.text import NUMBER, Style, copy_rows, other_columns, write_table_rows
from xbow.formats.source import PlainSource
from xbow.formats.tables.arff_head import Attribute, read_arff_header
from xbow.formats.tables.dialect import arff_quoted
from xbow.formats.tables.table import Kind


def write_arff(file: IO[bytes], bags: Bags, style: Style, path: str, old: str | None) -> None:
    """Write the bags, after the content of the file `old` if there is one."""
    labels = {
        f"class{number or ''}": bags.index[column].filter(bags.index[column] != UNKNOWN).unique().sort()
        for number, column in enumerate(label_columns(bags.index))
    }
    headings = style.headings(bags.values.shape[1])
    if old:
        _extend(file, old, headings, labels, style)
    else:
        relation = arff_quoted(pl.Series([f"bag-of-features representation of {style.relation}"]))[0]
        types = {name: "string" if name == "name" else "numeric" for name in headings}
        types |= {name: _type(values, style, path) for name, values in labels.items()}
        declarations = "".join(f"@attribute {name} {kind}\n" for name, kind in types.items())
        file.write(f"@relation {relation}\n\n{declarations}\n@data\n".encode())
    write_table_rows(file, bags, style, ",", arff_quoted, _label)


def _label(cells: pl.Series) -> pl.Series:
    return cells.zip_with(~cells.str.contains(r"""[\s\x00-\x1f,'"\\%{}]"""), arff_quoted(cells))


def _type(values: pl.Series, style: Style, path: str) -> str:
    """Return the declaration of a label with these sorted values."""
    fractions = values.str.contains(NUMBER).all() and (values.cast(pl.Float64) % 1 != 0).any()
    unlisted = values.filter(~values.is_in(pl.Series(style.classes, dtype=pl.String).implode()))
    if style.classes and len(unlisted) and not fractions:
        raise XbowError(f"{path}: the label {shown(unlisted[0])} is not among -arffLabels. Add it there.")
    if style.classes and unlisted.is_empty():
        values = pl.Series(style.classes)
    elif fractions or values.is_empty():  # an empty set is no valid declaration
        return "numeric"
    return "{" + ",".join(_label(values)) + "}"


def _extend(file: IO[bytes], old: str, headings: list[str], labels: dict[str, pl.Series], style: Style) -> None:
    """Copy the old file. Its declarations of classes grow where the new rows need it."""
    header = read_arff_header(PlainSource(old))
    found, wanted = [attribute.name for attribute in header.attributes], [*headings, *labels]
    if found != wanted:
        raise other_columns(old, *(f"the {len(names)} columns {names[0]} to {names[-1]}" for names in (found, wanted)))
    lines = header.preamble.splitlines(keepends=True)
    for attribute, values in zip(header.attributes[len(headings) :], labels.values(), strict=True):
        if declaration := _widened(attribute, values, style, old):
            lines[attribute.line] = f"@attribute {attribute.name} {declaration}\n".encode()
    file.writelines(lines)
    copy_rows(old, file, len(header.preamble))


def _widened(attribute: Attribute, values: pl.Series, style: Style, path: str) -> str | None:
    if attribute.kind == Kind.WHOLE and len(words := values.filter(~values.str.contains(NUMBER))):
        raise other_columns(path, f"a numeric {attribute.name}", f"the label {shown(words[0])}")
    if not attribute.values or set(values) <= set(attribute.values):
        return None
    return _type(pl.Series(sorted({*attribute.values, *values})), style, path)
