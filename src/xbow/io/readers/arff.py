"""The header of an ARFF file."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, partial

import polars as pl

from xbow.core.errors import XbowError, shown
from xbow.io.dialect import ARFF_QUOTED, Dialect, arff_quoted, first_lines
from xbow.io.readers.delimited import FIRST_ROW, Delimited, Sniffed
from xbow.io.readers.table import Declared, Head, Sample
from xbow.io.source import HEAD_BYTES, Chunk, Source, decode

IS_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\n]*)*+@(?:relation|attribute)\s", re.IGNORECASE)
_DATA = re.compile(rb"^[ \t]*@data\b[^\n]*\n?", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(rf"({ARFF_QUOTED})|%.*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({ARFF_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_TYPES = {
    **dict.fromkeys(("numeric", "real", "integer"), Declared.NUMBERS),
    "string": Declared.WORDS,
    "date": Declared.DATES,
}
SAMPLE_CELLS = 200_000  # sparse rows are short, but they are judged in full


@dataclass(eq=False)
class Attribute:
    name: str
    declared: Declared | None  # None for a type that ARFF does not have, such as openSMILE's `unknown`
    values: list[str]  # of a nominal attribute
    line: int  # from 0

    @property
    def default(self) -> str:
        """What a sparse row means by leaving it out."""
        if self.values:
            return self.values[0]
        return "0" if self.declared is Declared.NUMBERS else ""


@dataclass(eq=False)
class ArffHeader:
    relation: str
    inner: range  # the attributes that a relational one stands for
    attributes: list[Attribute]
    preamble: bytes  # all of the header
    rows: bytes  # the first lines after it


def read_arff_header(source: Source) -> ArffHeader:
    preamble, rows = _split_head(source)
    relation = ""
    names = list[str]()
    types = []
    bounds = []  # where the attributes within a relational one start and end
    for number, whole in enumerate(decode(preamble, source.origin).removeprefix("\ufeff").split("\n")):
        line = (_COMMENT.sub(lambda match: match[1] or "", whole) if "%" in whole else whole).strip()
        attribute = _ATTRIBUTE.fullmatch(line)
        if (attribute and attribute[2].lower() == "relational") or line.lower().startswith("@end"):
            bounds.append(len(names))
        elif attribute:
            names.append(attribute[1])
            types.append((*_parse_type(attribute[2], f"{source.origin}, line {number + 1}, {attribute[1]}"), number))
        elif line.lower().startswith("@relation"):
            relation = line[len("@relation") :]
        elif line and line.lower() != "@data":
            raise XbowError(
                f"{source.origin}, line {number + 1}: expected @relation, @attribute NAME TYPE or @data, found "
                f"{shown(line)}. Mend the header or, if this is a CSV file, name it .csv."
            )
    if not names or not _DATA.search(preamble):
        raise XbowError(f"{source.origin} has no @attribute lines followed by @data. Is it empty or cut short?")
    if bounds and not (len(bounds) == 2 and 0 < bounds[0] < bounds[1]):
        raise XbowError(
            f"{source.origin}: expected the bag's id and then one relational attribute, closed by @end, as in Weka's "
            "files of bags. Write other data with a row for each frame."
        )
    unquoted = Dialect(",", is_arff=True).unquote(pl.Series([relation, *names]))
    relation, *names = (unicodedata.normalize("NFC", name) for name in unquoted)
    attributes = [Attribute(name, *rest) for name, rest in zip(names, types, strict=True)]
    return ArffHeader(relation, range(*bounds or [0]), attributes, preamble, rows)


def _split_head(source: Source) -> tuple[bytes, bytes]:
    """Read on until there is a row after @data, or until it is plain that there is none."""
    size = HEAD_BYTES
    while True:
        data = source.head(size)
        marker = _DATA.search(data)
        if marker and (FIRST_ROW.search(data, marker.end()) or len(data) < size):
            return data[: marker.end()], source.head(marker.end() + HEAD_BYTES)[marker.end() :]
        if len(data) < size or not re.match(rb"(?:\xef\xbb\xbf)?\s*[%@]", data):
            return first_lines(data, 1000), b""
        size *= 8


def _parse_type(text: str, where: str) -> tuple[Declared | None, list[str]]:
    if text and not text.startswith("{"):
        return _TYPES.get(text.split()[0].lower()), []
    import arff

    try:
        values = arff.loads(f"@relation r\n@attribute a {text}\n@data\n")["attributes"][0][1]
    except (arff.ArffException, ValueError, IndexError) as error:
        raise XbowError(
            f"{where}: expected the type numeric, string, date or {{value,...}}, found "
            f"{shown(text) if text else 'none'}. Mend the line."
        ) from error
    return Declared.CLASSES, [str(value) for value in values if value is not None]


def sniff_arff(source: Source) -> Sniffed:
    header = read_arff_header(source)
    if not (first_row := FIRST_ROW.search(header.rows)):
        raise XbowError(f"{source.origin} has a header and no rows. It needs a row for each frame.")
    bare = re.sub(ARFF_QUOTED, "", first_row[0].decode(errors="replace")).strip()
    separator = "," if bare.startswith("{") else next((mark for mark in ",\t " if mark in bare), ",")
    attributes = header.attributes
    n_columns = len(header.attributes)
    defaults = arff_quoted(pl.Series([attribute.default for attribute in attributes]))
    form = Delimited(
        Dialect(separator, is_arff=True), n_columns, n_columns, defaults=tuple(defaults), inner=header.inner
    )
    declared = {column: attribute.declared for column, attribute in enumerate(attributes) if attribute.declared}
    head = Head(
        n_columns,
        tuple(attribute.name for attribute in attributes),
        declared,
        name_column=0 if header.inner else None,
        title=header.relation,
    )

    def sample() -> Sample:
        rows = header.rows[: first_row.start()] + first_lines(
            header.rows[first_row.start() :], SAMPLE_CELLS // n_columns + 8
        )
        chunk = Chunk(source.origin, len(rows), bytes, partial(int, header.preamble.count(b"\n") + 1))
        grid, _ = form.split(rows, chunk, n_needed=1)
        return Sample.of_cells(form.dialect.values(grid.first_cells(n_columns)), n_columns)

    return Sniffed(head, form, header.preamble, first_row[0], cache(sample))
