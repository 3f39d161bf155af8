"""The header of an ARFF file."""

import re
import unicodedata
from dataclasses import dataclass

import arff
import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.formats.source import HEAD_BYTES, Source, decode
from xbow.formats.tables.delimited import Delimited
from xbow.formats.tables.dialect import ARFF_QUOTED, Dialect, arff_quoted, skip_lines
from xbow.formats.tables.sniffed import FIRST_ROW, Sniffed
from xbow.formats.tables.table import Head, Kind

_DATA = re.compile(rb"^[ \t]*@data\b[^\n]*\n?", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(rf"({ARFF_QUOTED})|%.*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({ARFF_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUES = Dialect(",", arff=True)


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Kind
    values: list[str]  # of a nominal attribute
    line: int  # from 0


@dataclass(frozen=True)
class ArffHeader:
    relation: str
    attributes: list[Attribute]
    preamble: bytes  # all of the header
    first_row: str  # empty if there is none


def read_arff_header(source: Source) -> ArffHeader:
    size = HEAD_BYTES
    while True:
        data = source.head(size)
        marker = _DATA.search(data)
        row = marker and FIRST_ROW.search(data, marker.end())
        if row or len(data) < size or not re.match(rb"(?:\xef\xbb\xbf)?\s*[%@]", data):
            break
        size *= 8
    preamble = data[: marker.end()] if marker else skip_lines(data, 1000)
    relation, names, declared = "", [], []
    for number, whole in enumerate(decode(preamble, source.origin).removeprefix("\ufeff").split("\n")):
        line = (_COMMENT.sub(lambda match: match[1] or "", whole) if "%" in whole else whole).strip()
        if attribute := _ATTRIBUTE.fullmatch(line):
            names.append(attribute[1])
            declared.append((*_parse_type(attribute[2], f"{source.origin}, line {number + 1}"), number))
        elif line.lower().startswith("@relation"):
            relation = line[len("@relation") :]
        elif line and line.lower() != "@data":
            raise XbowError(
                f"{source.origin}, line {number + 1}: expected @relation, @attribute NAME TYPE or @data, found "
                f"{shown(line)}. Mend the header or, if this is a CSV file, name it .csv."
            )
    if not marker or not names:
        raise XbowError(f"{source.origin} has no @attribute lines followed by @data. Is it empty or cut short?")
    relation, *names = (unicodedata.normalize("NFC", name) for name in _VALUES.unquote(pl.Series([relation, *names])))
    attributes = [Attribute(name, *rest) for name, rest in zip(names, declared, strict=True)]
    return ArffHeader(relation, attributes, preamble, row[0].decode(errors="replace") if row else "")


def _parse_type(text: str, where: str) -> tuple[Kind, list[str]]:
    keyword = text.split()[0].lower()
    if keyword in ("numeric", "real", "integer"):
        return Kind.WHOLE, []
    if keyword in ("string", "date"):
        return Kind.WORDS if keyword == "string" else Kind.DURATIONS, []
    try:
        values = arff.loads(f"@relation r\n@attribute a {text}\n@data\n")["attributes"][0][1]
    except (arff.ArffException, ValueError, IndexError) as error:
        raise XbowError(
            f"{where}: expected the type numeric, string, date or {{value,...}}, found {shown(text)}. Mend the line."
        ) from error
    values = [str(value) for value in values if value is not None]
    numeric = pl.Series(values, dtype=pl.String).cast(pl.Float64, strict=False).null_count() == 0
    return Kind.NOMINAL_NUMBERS if numeric else Kind.NOMINAL, values


def sniff_arff(source: Source) -> Sniffed:
    header = read_arff_header(source)
    if not header.first_row:
        raise XbowError(f"{source.origin} has a header and no rows. It needs a row for each frame.")
    attributes, bare = header.attributes, re.sub(ARFF_QUOTED, "", header.first_row).strip()
    separator = next((mark for mark in ",\t " if mark in bare and not bare.startswith("{")), ",")
    # A sparse row leaves out zeros, and a nominal attribute's first value.
    defaults = arff_quoted(pl.Series([a.values[0] if a.values else "0" * (a.kind == Kind.WHOLE) for a in attributes]))
    words = frozenset(column for column, a in enumerate(attributes) if a.kind in (Kind.WORDS, Kind.DURATIONS))
    form = Delimited(Dialect(separator, arff=True), len(attributes), len(attributes), (), words, tuple(defaults))
    head = Head(tuple(a.kind for a in attributes), tuple(a.name for a in attributes), arff=True, title=header.relation)
    return Sniffed(head, form, header.preamble, header.first_row.encode())
