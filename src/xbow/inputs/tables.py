"""Reading the tables of one input as a corpus, again if later rows show that the first were misleading."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from itertools import chain, starmap
from typing import TypeAlias, TypeVar

from xbow.columns.column import Undecided
from xbow.columns.judge import Judge
from xbow.columns.reading import Needs, Reading, Verdict
from xbow.core import limits
from xbow.core.errors import XbowError
from xbow.core.layout import TEXT
from xbow.core.model import StoredModel
from xbow.core.record import record
from xbow.core.settings import Settings
from xbow.engine.corpus import Auditor, Corpus, Part, Runner
from xbow.formats.readers.table import Form, Table, check_agreement
from xbow.formats.source import Chunk
from xbow.inputs.audit import Audit, Contradiction, Survey
from xbow.inputs.blocks import counted_parts, is_counted, read_block
from xbow.kernels.parallel import imap

T = TypeVar("T")
Use: TypeAlias = Callable[[Corpus, Verdict], T]  # walks the corpus once. It may be stopped, and called again

MOST_READINGS = 5


@record
class Tables:
    """The tables of one input, which are opened as their turn comes."""

    open: Callable[[], Iterable[Table]]
    origins: Sequence[str]  # for messages
    stems: Sequence[str]  # the names of frames that have none
    n_bytes: int = 0  # if that tells the number of blocks
    can_repeat: bool = True  # no pipe is among them
    titles: dict[int, str] = field(default_factory=dict)  # the relations of the ARFF files that have been opened

    def read(self, use: Use[T], settings: Settings, needs: Needs, stored: StoredModel | None, runner: Runner) -> T:
        first = next(rest := iter(self.open()))
        judge = Judge(first, len(self.stems), settings, needs, stored)
        openings = chain([chain([first], rest)], iter(self.open, None))

        def corpus(reading: Reading, auditor: Auditor) -> Corpus:
            size = _block_bytes(reading)
            parts = _parts(self._batches(next(openings), size, TEXT in reading.layout.roles), reading)
            n_parts = self.n_bytes // size + 1 if self.n_bytes else None
            return Corpus(parts=parts, runner=runner, auditor=auditor, n_parts=n_parts)

        for _ in range(MOST_READINGS if self.can_repeat else 1):
            try:
                verdict = judge.verdict()
                return use(corpus(verdict.reading, Audit(judge, verdict, self.origins)), verdict)
            except Contradiction:
                continue
            except Undecided:
                reading = judge.survey()
                if judge.has_seen_all or not (self.can_repeat and reading.watched):
                    raise
            deque(corpus(reading, Survey(judge, reading)).map("checking the columns", len), maxlen=0)
        raise XbowError(
            f"The later rows of {first.origin} show that its columns are not what its first rows suggest, and it "
            "cannot be read again. Save it to a file, or say what the columns are with -name and -use."
        )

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


def _parts(batches: Iterable[tuple[Form, list[Chunk]]], reading: Reading) -> Iterator[Part]:
    if not is_counted(reading):
        return starmap(lambda form, chunks: partial(read_block, form, chunks, reading), batches)
    request = reading.request()
    return counted_parts(imap(lambda batch: batch[0].parse(batch[1], request), batches), reading)


def _block_bytes(reading: Reading) -> int:
    """Text swells when it is tokenised, so its blocks are smaller. Wide ones are larger: each column has a cost."""
    layout, size = reading.layout, limits.BLOCK_BYTES
    if TEXT in layout.roles and not layout.groups:
        return size // 4
    return max(size, len(layout.roles) * size >> 11)
