"""The table of `xbow sweep -score`."""

from collections.abc import Sequence

from xbow.analysis.score import Result
from xbow.analysis.targets import chosen_label, guess_task
from xbow.cli.files import Input
from xbow.cli.score import Scoring
from xbow.cli.score_job import figures, score_bags, table
from xbow.core.errors import XbowError
from xbow.core.layout import LABEL
from xbow.core.settings import Settings
from xbow.formats.tables.columns import given_layout, guess_layout
from xbow.tasks.sweep import Point


class Scoreboard:
    """Scores each point's second partition with a model of its first."""

    def __init__(self, sources: Sequence[Input], origins: Sequence[str], scoring: Scoring, settings: Settings) -> None:
        """Refuse, before any frame is read, what the labels file or the columns show cannot be scored."""
        self.origins, self.scoring, self.seed = origins, scoring, settings.seed
        self.results: dict[tuple[int, int], Result] = {}
        for source, origin in zip(sources, origins, strict=True):
            head = source.first.head
            if source.labels:
                labels = chosen_label(source.labels.table[-1000:], scoring.label, source.labels.origin)
                if not scoring.task:
                    guess_task(labels, source.labels.origin)
                continue
            layout = given_layout(head, settings, origin) or guess_layout(head, timed=False)
            if settings.window or LABEL not in layout.roles:
                raise XbowError(f"-score needs labels, and {origin} has none. Give them with -l.")

    def add(self, point: Point) -> None:
        bags = [part.labelled() for part in point.bags[:2]]
        self.results[point.size, point.assignments] = score_bags(bags, self.origins, self.scoring, self.seed)

    def __str__(self) -> str:
        rows = [
            {"size": size, "a": n} | figures(result.scores) | {"scaling": choice.scaling, "C": f"{choice.C:g}"}
            for (size, n), result in self.results.items()
            for choice in result.choices
        ]
        size, n = max(self.results, key=lambda point: self.results[point].scores.merit)
        best = f"best on {self.origins[1]}: -size {size} -a {n}"
        return f"{table([list(rows[0]), *(list(row.values()) for row in rows)])}\n\n{best}"
