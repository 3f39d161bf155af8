"""Reading the tables of one input as a corpus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, starmap

from xbow.core import limits
from xbow.core.errors import XbowError
from xbow.core.extraction import check_extraction
from xbow.core.layout import FEATURE, IGNORED, TEXT
from xbow.core.model import Energy, Model, StoredModel
from xbow.core.settings import Settings
from xbow.engine.corpus import Change, Corpus, KeptCorpus, Part, Runner
from xbow.formats.readers.table import Form, Head, Opening, Table, check_agreement
from xbow.formats.source import Chunk
from xbow.inputs.audit import Audit
from xbow.inputs.blocks import counted_parts, is_counted, read_block
from xbow.inputs.stored import expected_by, fitted
from xbow.kernels.parallel import imap
from xbow.schema.choice import patterns_of
from xbow.schema.decide import Decision
from xbow.schema.schema import Needs, Schema


@dataclass(eq=False)
class Source:
    """One input whose schema has been decided. Its corpus can be walked once, or kept."""

    corpus: Corpus
    model: Model
    head: Head
    audit: Audit

    @property
    def schema(self) -> Schema:
        return self.audit.schema

    def keep(self, change: Change | None = None) -> KeptCorpus:
        corpus = self.corpus.keep(change)
        if self.audit.schema.watched and not self.model.n_columns:
            self.model = replace(self.model, layout=self.schema.layout)
        return self.audit.settled(corpus)


@dataclass(eq=False)
class Tables:
    """The tables of one input, which are opened as their turn comes."""

    tables: Iterator[Table]
    origins: Sequence[str]  # for messages
    stems: Sequence[str]  # the names of frames that have none
    n_bytes: int = 0  # if that tells the number of blocks
    opening: Opening | None = None  # holds the unpacked copies of some files
    titles: dict[int, str] = field(default_factory=dict)  # the relations of the ARFF files that have been opened

    @cached_property
    def first(self) -> Table:
        return next(self.tables)

    def decide(self, options: Settings, needs: Needs, stored: StoredModel | None) -> Decision:
        return Decision(self.first, len(self.stems), options, needs, expected_by(stored) if stored else None)

    def open(self, options: Settings, needs: Needs, stored: StoredModel | None, runner: Runner) -> Source:
        head, origin = self.first.head, self.first.origin
        check_extraction(stored, head.notes.get("extraction"), origin)
        decision = self.decide(options, needs, stored)
        layout = decision.schema.layout
        if stored:
            model = fitted(stored, layout, origin, has_own_features=decision.choice.has_own_features)
        else:
            model = Model(
                layout=layout,
                naming=None if options.name is None else ",".join(patterns_of(options.name, head.headings)),
                extraction=head.notes.get("extraction"),
                energy=options.energy and Energy(int(options.energy[0]) - 1, float(options.energy[1])),
            )
        if model.energy and layout.roles[model.energy.column : model.energy.column + 1] not in (FEATURE, IGNORED):
            raise XbowError(
                f"-e needs a numeric column, but column {model.energy.column + 1} of {origin} is none when read as "
                f"{layout}. Count the columns from 1, the name included."
            )
        decision.schema = schema = replace(decision.schema, layout=model.layout, energy=model.energy)
        audit, size = Audit(decision, self.origins), _block_bytes(schema)
        parts = _parts(self._batches(chain([self.first], self.tables), size, TEXT in layout.roles), schema)
        n_parts = self.n_bytes // size + 1 if self.n_bytes else None
        return Source(Corpus(parts=parts, runner=runner, auditor=audit, n_parts=n_parts), model, head, audit)

    def _batches(self, tables: Iterable[Table], size: int, has_prose: bool) -> Iterator[tuple[Form, list[Chunk]]]:
        """Yield the chunks that are parsed together, so that many small files cost no more than one large."""
        batch: list[Chunk] = []
        n_bytes, form = 0, None
        for file, table in enumerate(_agreeing(tables)):
            if table.head.title:
                self.titles[file] = table.head.title
            for chunk in table.chunks(size, has_prose):
                if form and (n_bytes + chunk.size > size or table.form != form):
                    yield form, batch
                    batch, n_bytes = [], 0
                batch.append(replace(chunk, file=file, stem=self.stems[file]))
                form, n_bytes = table.form, n_bytes + chunk.size
        if form:
            yield form, batch


def _agreeing(tables: Iterable[Table]) -> Iterator[Table]:
    """Compare each table with the first that has headings."""
    model = None
    for table in tables:
        if model and table.head is not model.head:
            check_agreement(table.origin, table.head, model.origin, model.head)
        model = model if model and model.head.headings else table
        yield table


def _parts(batches: Iterable[tuple[Form, list[Chunk]]], schema: Schema) -> Iterator[Part]:
    if not is_counted(schema):
        return starmap(lambda form, chunks: partial(read_block, form, chunks, schema), batches)
    request = schema.request()
    return counted_parts(imap(lambda batch: batch[0].parse(batch[1], request), batches), schema)


def _block_bytes(schema: Schema) -> int:
    """Text swells when it is tokenised, so its blocks are smaller. Wide ones are larger: each column has a cost."""
    layout, size = schema.layout, limits.BLOCK_BYTES
    if TEXT in layout.roles and not layout.groups:
        return size // 4
    return max(size, len(layout.roles) * size >> 11)
