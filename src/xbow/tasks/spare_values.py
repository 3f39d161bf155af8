"""Comma lists with more values than there are codebooks, which are easily mistaken for values to choose from."""

from collections.abc import Mapping
from dataclasses import fields

from xbow.core import log
from xbow.core.errors import XbowError, counted
from xbow.core.model import StoredModel
from xbow.core.option import as_list
from xbow.core.recipe import Recipe
from xbow.core.settings import Settings
from xbow.tasks.options import GridOptions

_GRID_FLAGS = {"size": "-sizes", "assignments": "-assignments"}


class SpareValues:
    """Takes each stream's model as it becomes known. A list that streams share is judged at the last of them."""

    def __init__(self, streams: Mapping[str, Settings]) -> None:
        self.streams = streams
        self.n_codebooks: dict[str, int] = {}

    def check(self, stream: str, model: StoredModel) -> None:
        """Refuse spare values where bags are compared. Elsewhere go on, as openXBOW does, but with a warning."""
        if stream in self.n_codebooks or stream not in self.streams:
            return
        self.n_codebooks[stream] = max(model.codebook_numbers, default=0)
        settings = self.streams[stream]
        for name in (entry.name for entry in fields(Recipe)):
            values = as_list(getattr(settings, name))
            sharing = [other for other, own in self.streams.items() if as_list(getattr(own, name)) == values]
            if len(values) > 1 and all(other in self.n_codebooks for other in sharing):
                n_used = max(self.n_codebooks[other] for other in sharing)
                if len(values) > n_used:
                    _report(settings, name, values, n_used)


def _report(settings: Settings, name: str, values: list[object], n_codebooks: int) -> None:
    problem = (
        f"{settings.flag(name)} has {len(values)} values, one for each codebook, but the input has "
        f"{counted(n_codebooks, 'numeric codebook')}"
    )
    if not isinstance(settings, GridOptions):
        log.warning(f"{problem}. The spare values are unused")
    elif name in _GRID_FLAGS:
        raise XbowError(f"{problem}. To try each, give `{_GRID_FLAGS[name]} {','.join(map(str, values))}` instead.")
    else:
        raise XbowError(f"{problem}. To try each, run once for each.")
