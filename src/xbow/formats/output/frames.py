"""Writing a stream of frames as Parquet or CSV. A block has the columns name, time if any, features and labels."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import polars as pl

from xbow.core.bags import Bags
from xbow.core.errors import XbowError
from xbow.core.progress import hidden
from xbow.formats.output.bags import sink_parquet
from xbow.formats.output.text import Style, write_csv
from xbow.formats.staging import STANDARD
from xbow.formats.tables import table


def frame_writer(path: str) -> Callable[[IO[bytes], Iterable[pl.DataFrame]], None]:
    kind = ".csv" if path == STANDARD else os.path.splitext(path)[1].lower()
    if kind not in (".parquet", ".csv"):
        raise XbowError(f"{path}: unknown format for frames. End the name in .parquet or .csv.")
    return _write_csv if kind == ".csv" else _write_parquet


def _write_csv(file: IO[bytes], blocks: Iterable[pl.DataFrame]) -> None:
    """Frames are written as bags are, with the same guard against formulas."""
    style = Style(names=True)
    for number, block in enumerate(_gathered(blocks)):
        if not number:
            file.write(f"{style.separator.join(block.columns)}\n".encode())
        index = block.select(pl.col(pl.String)).rename({"label": "label_0"}, strict=False)
        with hidden():
            write_csv(
                file, Bags(index, block.select(pl.col(pl.Float32)).to_numpy(order="c"), len(block)), style, "", None
            )


def _write_parquet(file: IO[bytes], blocks: Iterable[pl.DataFrame]) -> None:
    """polars cannot add to a Parquet file, but it can stream one from other files. They go beside the output."""
    with tempfile.TemporaryDirectory(prefix=".xbow-", dir=os.path.dirname(file.name) or ".") as folder:
        parts = []
        for number, block in enumerate(_gathered(blocks)):
            parts.append(os.path.join(folder, f"{number}.arrow"))
            block.write_ipc(parts[-1])
        n_rows = table.BLOCK_BYTES // (4 * block.width) + 1  # readers then need not unpack more than they ask for
        sink_parquet(file, pl.scan_ipc(parts, glob=False), n_rows)


def _gathered(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small blocks, since each has a fixed cost."""
    pending, size = [], 0.0
    for block in blocks:
        pending.append(block)
        if (size := size + block.estimated_size()) > table.BLOCK_BYTES:
            yield pl.concat(pending).rechunk()
            pending, size = [], 0
    if pending:
        yield pl.concat(pending).rechunk()
