"""Checking the schema against all rows while they are read, and settling the columns that the first rows left open."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from xbow.core import log
from xbow.core.arrays import Mask
from xbow.core.bags import key_columns, metadata_column
from xbow.core.errors import XbowError, advice, counted, flag
from xbow.core.frames import Frames
from xbow.core.labels import UNKNOWN, as_labels
from xbow.core.layout import IGNORED
from xbow.engine.blocks import KeptBlocks
from xbow.io.readers.table import Sample
from xbow.reading.blocks import KEPT_RUNS, MISSING, Findings
from xbow.reading.name_check import NameCheck, two_files_error
from xbow.schema import report
from xbow.schema.column import Column, columns_of
from xbow.schema.decide import Decision

LONG_RUN = 4  # rows; the rules do not tell longer runs from these


class Audit:
    """Sees what each block shows. When all have been read, `schema` is final."""

    def __init__(self, decision: Decision, origins: Sequence[str]) -> None:
        self.decision = decision
        self.origins = origins
        self.schema = decision.schema
        self.runs: dict[int, list[pl.DataFrame]] = {column: [] for column in self.schema.watched}
        self.varying = set[int]()
        self.gaps: dict[int, str] = {}
        self.renamed_files = set[int]()
        self.named_files = set[int]()
        self.names = NameCheck()
        self.tally = Counter[str]()
        self.n_rows = self.n_names = 0
        self.steady: dict[int, pl.DataFrame] = {}  # the runs of each unused column that has one value in each bag

    def see(self, findings: Findings) -> None:
        for column, runs in findings.runs.items():
            if column not in self.varying or sum(map(len, self.runs[column])) < KEPT_RUNS:
                self.runs[column].append(runs)
        self.varying |= findings.varying
        self.gaps = {**findings.gaps, **self.gaps}
        self.renamed_files |= findings.renamed_files
        self.named_files |= findings.named_files
        if findings.spans is not None:
            self.names.add(findings.spans)
            self._check_runs(findings.spans["name"].filter(findings.spans["name"].str.contains(r"^-?\d*\.\d*[1-9]")))
        self.tally.update(findings.tally)
        self.n_rows += findings.n_rows
        self.n_names += findings.n_names

    def finish(self) -> None:
        self._check_names()
        runs = {column: pl.concat(own, how="vertical_relaxed") for column, own in self.runs.items() if own}
        varying = self.varying | {column for column, own in runs.items() if _varies_in_bags(own)}
        later = {column: self._column(column, own) for column, own in runs.items()}
        self.schema, warnings = self.decision.settle(later, frozenset(varying), self.n_rows - self.n_names)
        unused = set(self.schema.layout.columns(IGNORED)) - varying
        self.steady = {column: own for column, own in runs.items() if column in unused}
        self.gaps = {column: problem for column, problem in self.gaps.items() if column in self.schema.layout.features}
        if self.gaps and self.schema.missing == "refuse":
            raise XbowError(next(iter(self.gaps.values())))
        log.info(f"read {counted(self.n_rows, 'row')}; {report.summary(self.schema)}")
        for warning in (*warnings, *(text.format(count) for text, count in self.tally.items() if count)):
            log.warning(warning)
        if not self.n_names:
            raise XbowError("No file gave any frames. The warnings say why.")

    def settled(self, blocks: KeptBlocks) -> KeptBlocks:
        """Take the columns that have turned out to be metadata out of the frames, and apply -missing to the others."""
        read = self.decision.schema.layout.features
        features = self.schema.layout.features
        if self.decision.needs.keeps_metadata:
            blocks = replace(blocks, index=replace(blocks.index, names=self._with_metadata(blocks.index.names)))
        if features != read:
            blocks = blocks.changed(partial(_with_features, np.searchsorted(read, features)))
        if not self.gaps:
            return blocks
        whole = blocks.filtered(_is_whole)
        log.warning(MISSING.format(sum(blocks.sizes) - sum(whole.sizes)))
        return whole if self.schema.missing == "drop" else blocks.changed(_with_zeros)

    def _with_metadata(self, names: pl.DataFrame) -> pl.DataFrame:
        bags = names.select(key_columns(names)).hash_rows()
        for column, runs in self.steady.items():
            known = runs.drop_nulls("cell").unique("bag")
            key = metadata_column(self.schema.layout.heading(column))
            if key not in names and len(known):
                cells = bags.replace_strict(known["bag"], as_labels(known["cell"]), default=UNKNOWN)
                names = names.with_columns(cells.alias(key))
        return names

    def _column(self, place: int, runs: pl.DataFrame) -> Column:
        """Return the column as its first runs show it, however many rows each had."""
        changes = runs.filter(pl.col("cell").ne_missing(pl.col("cell").shift()) | (pl.int_range(pl.len()) == 0))
        first = changes[:KEPT_RUNS]
        cells = first["cell"].gather(np.repeat(np.arange(len(first)), first["length"].clip(1, LONG_RUN)))
        return columns_of(Sample.of_columns({place: cells}, len(cells)), self.decision.table.head)[0]

    def _check_runs(self, unlike: pl.Series) -> None:
        """Refuse a column that was taken for the name by its runs, if some of its later values say otherwise."""
        if len(unlike) and self.decision.is_named_by_runs:
            layout = self.schema.layout
            [column] = self.schema.name_columns
            raise XbowError(
                f"{self.origins[0]}, {layout.describe(column)}: its first rows look like names, but the later ones, "
                f"such as {unlike[0]}, do not. If it holds names, give {advice('-name', layout.heading(column))}. "
                f"If not, give {advice('-name', '{stem}')} for a bag of each file, or {advice('-name', '{row}')}."
            )

    def _check_names(self) -> None:
        if not self.schema.name_columns:
            return
        heading = self.schema.layout.heading(self.schema.name_columns[0])
        if mixed := self.renamed_files & self.named_files:
            raise XbowError(
                f"{self.origins[min(mixed)]} has `unknown` or `noname` among other names, where it seemed to have "
                f"none. To take those as names too, give {advice('-name', '{stem},' + heading)}."
            )
        self._check_runs(self.names.in_several_runs())
        if self.schema.by_file or not (clash := self.names.clash()):
            return
        name, first, second = clash
        error = two_files_error(name, self.origins[first], self.origins[second], heading)
        if not self.decision.options.attributes and not self.decision.options.attributes_alt:
            raise error
        log.warning(f"making one bag, as the n of {flag('-attributes')} says. {error.marked.removesuffix('.')}")


def _varies_in_bags(runs: pl.DataFrame) -> bool:
    return bool(runs.select("bag", "cell").drop_nulls().unique()["bag"].is_duplicated().any())


def _with_features(places: np.ndarray, block: Frames) -> Frames:
    return replace(block, features=block.features.take(places, axis=1))


def _is_whole(block: Frames) -> Mask:
    return np.asarray(np.isfinite(block.features).all(axis=1))


def _with_zeros(block: Frames) -> Frames:
    return replace(block, features=np.where(np.isfinite(block.features), block.features, 0))
