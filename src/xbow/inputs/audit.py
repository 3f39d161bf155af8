"""Checking the decision on the columns against all rows while they are read, and reporting it when it has held."""

from collections import Counter
from collections.abc import Sequence

from xbow.columns import report
from xbow.columns.evidence import Evidence, merge
from xbow.columns.judge import Judge
from xbow.columns.name_check import NameCheck, two_files_error
from xbow.columns.reading import Reading, Verdict
from xbow.core import log
from xbow.core.errors import XbowError, counted
from xbow.inputs.blocks import Findings
from xbow.kernels.groups import Pile

MERGE_BYTES = 1 << 20


class Contradiction(Exception):
    """Later rows have changed the decision, so the input must be read again."""


class Survey:
    """Gives the judge what the blocks show."""

    def __init__(self, judge: Judge, reading: Reading) -> None:
        self.judge, self.reading = judge, reading
        self.evidence = Pile[Evidence](merge, len, MERGE_BYTES)
        self.renamed_files, self.named_files = set[int](), set[int]()

    def see(self, findings: Findings) -> None:
        if findings.evidence is not None:
            self.evidence.add(findings.evidence)
        self.renamed_files |= findings.renamed_files
        self.named_files |= findings.named_files

    def finish(self) -> None:
        self.judge.has_seen_all = True
        self.tell_judge()

    def tell_judge(self) -> bool:
        """Return whether that is news to it."""
        misnamed = self.renamed_files & self.named_files
        self.judge.has_real_unknown |= misnamed
        is_more = bool(self.evidence.items) and self.judge.witness.add(self.evidence.total(), self.reading.naming)
        return is_more or bool(misnamed)


class Audit(Survey):
    """Asks the judge again after the first block, which spares most long readings in vain, and after the last."""

    def __init__(self, judge: Judge, verdict: Verdict, origins: Sequence[str]) -> None:
        super().__init__(judge, verdict.reading)
        self.verdict, self.origins = verdict, origins
        self.names, self.tally = NameCheck(), Counter[str]()
        self.n_blocks = self.n_rows = self.n_names = 0

    def see(self, findings: Findings) -> None:
        super().see(findings)
        if findings.spans is not None:
            self.names.add(findings.spans)
        self.tally.update(findings.tally)
        self.n_blocks += 1
        self.n_rows += findings.n_rows
        self.n_names += findings.n_names
        if self.n_blocks == 1:
            self._review()

    def finish(self) -> None:
        self.judge.has_seen_all = True
        self._review()
        self._check_names()
        layout, naming = self.verdict.model.layout, self.reading.naming
        log.info(f"read {counted(self.n_rows, 'row')}; {report.summary(layout, naming, self.reading.facts)}")
        for warning in (*self.verdict.warnings, *(text.format(count) for text, count in self.tally.items() if count)):
            log.warning(warning)
        if not self.n_names:
            raise XbowError("No file gave any frames. The warnings say why.")

    def _review(self) -> None:
        if not self.tell_judge():
            return
        verdict = self.judge.verdict()
        if verdict.reading != self.reading or verdict.model.layout != self.verdict.model.layout:
            raise Contradiction
        self.verdict = verdict

    def _check_names(self) -> None:
        if not (clash := self.names.clash()):
            return
        name, first, second = clash
        heading = self.verdict.model.layout.heading(self.reading.name_columns[0])
        error = two_files_error(name, self.origins[first], self.origins[second], heading)
        if not self.judge.settings.attributes and not self.judge.settings.attributes_alt:
            raise error
        log.warning(f"making one bag, as the n of -attributes says. {error.message.removesuffix('.')}")
