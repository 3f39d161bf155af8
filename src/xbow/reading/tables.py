"""One stream's tables, as blocks of frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, starmap

import numpy as np
import polars as pl

from xbow.core import limits
from xbow.core.arrays import Floats, Ints
from xbow.core.bags import label_headings
from xbow.core.cells import printable
from xbow.core.errors import XbowError
from xbow.core.frames import Frames
from xbow.core.intake import Intake, check_extraction
from xbow.core.labels import LabelColumn
from xbow.core.layout import FEATURE, LABEL, NAME, TEXT, TIME, Layout, Positions, positions_of
from xbow.encoding.pipeline import Pipeline
from xbow.encoding.terms import Terms
from xbow.engine.blocks import Block, Blocks, Change, KeptBlocks, Loader, Runner
from xbow.extract.interface import TextExtractor
from xbow.io.paths import Watch, with_folders
from xbow.io.readers.table import Form, Head, Table, check_agreement
from xbow.io.source import Chunk
from xbow.kernels.parallel import imap
from xbow.reading.audit import Audit
from xbow.reading.blocks import counted_loaders, is_counted, read_block
from xbow.reading.options import InputOptions
from xbow.schema.choice import patterns_of
from xbow.schema.decide import Decision
from xbow.schema.schema import Content, Needs, Schema
from xbow.schema.stored import Expected, fits, misfit


@dataclass(eq=False)
class Source:
    """An input whose schema has been decided. Its blocks can be walked once, or kept."""

    blocks: Blocks
    intake: Intake
    groups: dict[int, Positions]  # for each numeric codebook's number, its columns of the frames' features
    head: Head
    schema: Schema
    audit: Audit | None = None  # settles the columns that the first rows have left open

    @property
    def label_columns(self) -> tuple[LabelColumn, ...]:
        return tuple(map(self.head.label_column, self.schema.labels))

    def keep(self, change: Change | None = None) -> KeptBlocks:
        blocks = self.blocks.keep(change)
        if not self.audit:
            return blocks
        self.intake = self.intake._replace(layout=self.audit.schema.layout)
        self.groups = self.intake.layout.positions
        return self.audit.settled(blocks)


@dataclass(eq=False)
class Input:
    """One stream's input, found but not yet read. Its tables are opened as their turn comes."""

    options: InputOptions
    tables: Iterator[Table]
    origins: Sequence[str]  # for messages
    stems: Sequence[str]  # the names of frames that have none
    paths: Sequence[str] = ()  # none for data in Python
    text_extractor: TextExtractor | None = None
    is_list: bool = False  # of arrays, texts or sounds, whose bags have places and no names
    n_bytes: int = 0  # if that tells the number of blocks
    copies: object = None  # holds temporary files for as long as they may be read
    titles: dict[int, str] = field(default_factory=dict)  # the relations of the ARFF files that have been opened

    def __post_init__(self) -> None:
        self.watch = Watch(self.paths)

    @cached_property
    def first(self) -> Table:
        return next(self.tables)

    @property
    def long_names(self) -> dict[str, str]:
        """The names that the files give to their bags, with all their folders."""
        return {name: with_folders(name, path) for name, path in zip(self.stems, self.paths, strict=False)}

    def relation(self, file: int = 0) -> str:
        """Return what ARFF output calls one of the inputs, once it has been read."""
        return self.titles.get(file) or printable(self.origins[file].removesuffix(".csv"))

    def first_names(self, stored: Pipeline | None) -> pl.Series | None:
        """Return the names that are known before the long read. The bags of a list have none."""
        if self.is_list:
            return None
        names = self._first_decision(stored, takes_labels=False).first_names()
        return names if len(names) else pl.Series(self.stems, dtype=pl.String)

    def has_labels(self, stored: Pipeline | None) -> bool:
        with suppress(XbowError):  # -label may be about the sheet, and any other fault is raised again
            return bool(self._first_decision(stored, takes_labels=True).schema.labels)
        return False

    def _first_decision(self, stored: Pipeline | None, *, takes_labels: bool) -> Decision:
        needs = Needs(Content.TEXTS if self.text_extractor else Content.FRAMES, takes_labels=takes_labels)
        return Decision(self.first, len(self.stems), self.options, needs, _expected_by(stored) if stored else None)

    def open(self, needs: Needs, stored: Pipeline | None, runner: Runner) -> Source:
        """`stored` is what the frames are read for, unless a model is to be learned from them."""
        if stored and self.is_list:  # each item is a bag, however the training files were named
            stored = replace(stored, intake=stored.intake._replace(name=None))
        if self.text_extractor:
            return self._open_texts(self.text_extractor, needs, stored, runner)
        return self._open(self.options, needs, stored, runner)

    def _open(self, options: InputOptions, needs: Needs, stored: Pipeline | None, runner: Runner) -> Source:
        head = self.first.head
        extraction = self.first.head.notes.get("extraction")
        check_extraction(stored.intake if stored else None, extraction, self.first.origin)
        decision = Decision(self.first, len(self.stems), options, needs, _expected_by(stored) if stored else None)
        schema = decision.schema
        audit = Audit(decision, self.origins)
        name = None if options.name is None else ",".join(patterns_of(options.name, head.headings))
        standardize_by = (stored.intake if stored else options).standardize_by
        intake = Intake(schema.layout, name, extraction, schema.energy, standardize_by)

        size = _block_bytes(schema)
        has_prose = TEXT in schema.layout.roles
        loaders = _loaders(self._batches(chain([self.first], self.tables), size, has_prose), schema)
        blocks = Blocks(loaders, runner, audit, self.n_bytes // size + 1 if self.n_bytes else None)
        groups = _groups(schema, stored)
        return Source(blocks, intake, groups, head, schema, audit if schema.watched and not stored else None)

    def _open_texts(self, extractor: TextExtractor, needs: Needs, stored: Pipeline | None, runner: Runner) -> Source:
        """Each token of the texts becomes a frame, with the name, the time and the labels of its row."""
        origin = self.origins[0]
        options = self.options
        if stored and options.name is None:
            options = replace(options, name=stored.intake.name)
        check_extraction(stored.intake if stored else None, extractor.extraction, origin)
        texts = self._open(options, replace(needs, content=Content.TEXTS), None, runner)
        jobs = extractor.jobs(texts.keep())

        is_timed = TIME in texts.intake.layout.roles
        n_labels = texts.intake.layout.roles.count(LABEL)
        roles = NAME + TIME * is_timed + FEATURE * len(extractor.headings) + LABEL * n_labels
        headings = ("name", *["time"] * is_timed, *extractor.headings, *label_headings(n_labels))
        layout = Layout.of_one_codebook(roles, headings)
        if stored and not fits(_expected_by(stored), layout, has_own_features=False):
            raise misfit(_expected_by(stored), layout, origin)
        standardize_by = (stored.intake if stored else options).standardize_by
        intake = Intake(layout, texts.intake.name, extractor.extraction, None, standardize_by)
        loaders = (partial(_filled, _without_features(block, rows), make) for block, rows, make in jobs)
        return Source(Blocks(loaders, runner), intake, layout.positions, texts.head, texts.schema)

    def _batches(self, tables: Iterable[Table], size: int, has_prose: bool) -> Iterator[tuple[Form, list[Chunk]]]:
        """Yield the chunks that are parsed together, so that many small files cost no more than one large."""
        batch: list[Chunk] = []
        n_bytes = 0
        form = None
        for file, table in enumerate(_agreeing(tables)):
            if table.head.title:
                self.titles[file] = table.head.title
            for chunk in table.chunks(size, has_prose):
                if form and (n_bytes + chunk.size > size or table.form != form):
                    yield form, batch
                    batch = []
                    n_bytes = 0
                batch.append(replace(chunk, file=file, stem=self.stems[file]))
                form = table.form
                n_bytes = n_bytes + chunk.size
        if form:
            yield form, batch


def _expected_by(stored: Pipeline) -> Expected:
    """A pipeline without encodings stands for an input that is to be read like another."""
    intake = stored.intake
    widths = [len(group) for group in intake.layout.groups.values()]
    widths = widths or [encoding.codebook.words.shape[1] for encoding in stored.word_encodings]
    has_text = bool(stored.step(Terms)) if stored.encodings else TEXT in intake.layout.roles
    return Expected(intake.layout if intake.has_layout else None, intake.name, widths, has_text, intake.energy)


def _groups(schema: Schema, stored: Pipeline | None) -> dict[int, Positions]:
    groups = positions_of(schema.layout.groups, schema.features or schema.layout.features)
    is_openxbows = stored and not stored.intake.has_layout  # its parts are numbered in their order
    return dict(enumerate(groups.values(), 1)) if is_openxbows else groups


def _agreeing(tables: Iterable[Table]) -> Iterator[Table]:
    """Compare each table with the first that has headings."""
    model = None
    for table in tables:
        if model and table.head is not model.head:
            check_agreement(table.origin, table.head, model.origin, model.head)
        model = model if model and model.head.headings else table
        yield table


def _loaders(batches: Iterable[tuple[Form, list[Chunk]]], schema: Schema) -> Iterator[Loader]:
    if not is_counted(schema):
        return starmap(lambda form, chunks: partial(read_block, form, chunks, schema), batches)
    request = schema.request()
    return counted_loaders(imap(lambda batch: batch[0].parse(batch[1], request), batches), schema)


def _block_bytes(schema: Schema) -> int:
    """Text swells when it is tokenised, so its blocks are smaller. Wide ones are larger: each column has a cost."""
    layout = schema.layout
    size = limits.BLOCK_BYTES
    if TEXT in layout.roles and not layout.groups:
        return size // 4
    return max(size, len(layout.roles) * size >> 11)


def _without_features(block: Frames, rows: Ints) -> Frames:
    used, recordings = np.unique(block.recordings[rows], return_inverse=True)
    features = np.empty((len(rows), 0), np.float32)
    return Frames(
        block.origin, block.names[used], recordings, features, block.times[rows], block.audible[rows], pl.DataFrame()
    )


def _filled(frames: Frames, make_features: Callable[[], Floats]) -> Block:
    return Block(replace(frames, features=make_features()))
