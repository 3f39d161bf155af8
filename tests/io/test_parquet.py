"""Parquet files as other programs write them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TABLE = pd.DataFrame({"name": list("aabb") * 5, "p": np.cos(np.arange(20) * 2.0)})


@pytest.mark.parametrize(
    "extra",
    [
        pd.date_range("2024-01-01", periods=20, freq="s", tz="+05:30"),
        pd.period_range("2024-01", periods=20, freq="M"),
        pd.to_timedelta(np.arange(20) / 10, unit="s"),
    ],
    ids=["offset", "period", "timedelta"],
)
def test_a_column_of_times_is_no_feature(xbow, extra):
    TABLE.to_parquet("clean.parquet")
    TABLE.assign(when=extra).to_parquet("in.parquet")
    assert xbow("-i in.parquet -size 3 -o -").out == xbow("-i clean.parquet -size 3 -o -").out


def test_parquet_in_gzip(xbow):
    TABLE.to_parquet("in.parquet")
    Path("in.parquet.gz").write_bytes(gzip.compress(Path("in.parquet").read_bytes()))
    assert xbow("-i in.parquet.gz -size 3 -o -").out == xbow("-i in.parquet -size 3 -o -").out


def test_a_flipped_bit_gives_bags_or_one_message(xbow):
    content = np.frombuffer(TABLE.to_parquet(), np.uint8)
    codes = []
    for place in range(0, len(content), 23):
        Path("in.parquet").write_bytes((content ^ (np.arange(len(content)) == place) * np.uint8(4)).tobytes())
        result = xbow.run("-i in.parquet -size 1 -o -")
        assert result.err.count("xbow: error:") == (result.code != 0)
        codes.append(result.code)
    assert set(codes) == {0, 1}
