"""The settings of one numeric codebook, and the combinations of them that have no meaning."""

from xbow.core.encodings import ENCODINGS
from xbow.core.errors import XbowError
from xbow.core.limits import MAX_COMBINATIONS
from xbow.core.record import record

# Groups of options that cannot go together, with the reason.
_CONFLICTS = (
    ("posteriors", "distances", "posteriors already weight the words"),
    ("posteriors", "merging", "merged words have no variances"),
    ("runs", "posteriors", "runs are whole counts of nearest words"),
    ("runs", "distances", "runs are whole counts of nearest words"),
    ("runs", "vectors", "runs are whole counts of nearest words"),
    ("vectors", "weighting", "that weighting is for counts, and these vectors are signed"),
    ("tree", "merging", "the words would not form one tree"),
    ("tree", "classes", "the words would not form one tree"),
)


@record
class Recipe:
    size: int
    method: str
    n_train: int | None
    max_iter: int
    seed: int
    reduce: float
    generic_offset: float
    branch: int
    unigram: int
    bigram: int
    trigram: int
    assignments: int
    gaussian: float
    off: float
    gmm: int
    encode: str
    log: bool
    idf: bool
    norm: int | str
    supervised: bool

    @property
    def runs(self) -> dict[int, int]:
        """How many runs of words to keep, for each length in use."""
        return {length: n for length, n in enumerate((self.unigram, self.bigram, self.trigram), 1) if n}

    def check(self) -> None:
        """Refuse a combination that has no meaning."""
        in_use = self._groups_in_use()
        if "posteriors" in in_use and not self.method.startswith("em"):
            raise XbowError(f"{in_use['posteriors']} needs a mixture, but -c is {self.method}. Give `-c em-kmeans++`.")
        for first, second, reason in _CONFLICTS:
            if first in in_use and second in in_use:
                raise XbowError(f"{in_use[first]} cannot go with {in_use[second]}: {reason}. Leave one out.")
        check_combinations(min(self.assignments, self.size), max(self.runs, default=0))

    def _groups_in_use(self) -> dict[str, str]:
        """Return each group of _CONFLICTS that is in use, with one of its options that is."""
        encoding = ENCODINGS[self.encode]
        options = (
            ("posteriors", "-gmm", self.gmm > 0),
            ("posteriors", f"`-encode {self.encode}`", encoding.needs_mixture),
            ("distances", "-off", self.off > 0),
            ("distances", "-gaussian", self.gaussian > 0),
            ("vectors", f"`-encode {self.encode}`", not encoding.is_count),
            ("runs", "-unigram, -bigram or -trigram", bool(self.runs)),
            ("weighting", f"`-norm {self.norm}`", self.norm in (1, 2)),
            ("weighting", "-idf", self.idf),
            ("weighting", "-log", self.log),
            ("merging", "-reduce", self.reduce < 1),
            ("classes", "-supervised", self.supervised),
            ("tree", "`-c tree`", self.method == "tree"),
        )
        return {group: flag for group, flag, is_used in options if is_used}


def check_combinations(n_nearest: int, length: int) -> None:
    if n_nearest**length > MAX_COMBINATIONS:
        raise XbowError(
            f"`-a {n_nearest}` starts {n_nearest**length:,} runs of {length} words at each frame; "
            f"the limit is {MAX_COMBINATIONS:,}. Lower -a."
        )
