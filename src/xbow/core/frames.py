"""A block of input rows."""

from dataclasses import dataclass

import polars as pl

from xbow.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Terms:
    """The terms of a block's text, in one flat list."""

    terms: pl.Series
    frames: Ints  # the frame that each term stands in


@dataclass(frozen=True)
class Frames:
    """Consecutive frames of the input. A block may start and end anywhere, also within a name."""

    origin: str  # the file, for messages
    names: pl.DataFrame  # the distinct rows of: name, file (if outputs are by file), label_0, label_1...
    owners: Ints  # (n_frames,): each frame's row in names
    features: Floats  # (n_frames, n_features), float32, as read
    times: Floats | None = None  # (n_frames,), float32
    audible: Mask | None = None  # (n_frames,): False for the frames that -e calls silent
    text: pl.DataFrame | Terms | None = None  # the cells, under their columns' numbers, until they are tokenised
    n_missing: int = 0  # frames that -missing dropped or filled

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def terms(self) -> Terms:
        """The text of a block that has been tokenised."""
        assert isinstance(self.text, Terms)
        return self.text

    def __sizeof__(self) -> int:
        """About what the block holds in memory. Corpus.keep and Dask both spill by it."""
        size = self.features.nbytes + 2 * self.owners.nbytes + self.names.estimated_size()
        if isinstance(self.text, Terms):
            return int(size + 32 * len(self.text.terms))
        return int(size if self.text is None else size + self.text.estimated_size())


def key_columns(table: pl.DataFrame) -> list[str]:
    """The columns that tell one name's bags from another's."""
    return [column for column in ("file", "name") if column in table.columns]


def label_columns(table: pl.DataFrame) -> list[str]:
    return [column for column in table.columns if column.startswith("label_")]
