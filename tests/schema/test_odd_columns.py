"""Columns and label sheets that look like something else."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from xbow import XbowError, bag

RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame(RNG.normal(size=(40, 2)), columns=["pitch", "energy"])
CLIPS = np.repeat([11, 12, 13, 14], 10)
TIMED = FEATURES.assign(name=[f"clip{n}" for n in CLIPS], time=np.tile(np.arange(10) / 2, 4))


@pytest.mark.parametrize(
    "table",
    [
        FEATURES.set_axis(CLIPS),
        FEATURES.assign(name=CLIPS).set_axis(pd.date_range("2020", periods=40, freq="s")),
        FEATURES.assign(name=CLIPS, frame_index=RNG.permutation(40)),
        pd.DataFrame({"row_id": [f"r_{n}" for n in range(40)], "series_id": CLIPS}).join(FEATURES),
    ],
)
def test_indexes_and_counters_neither_name_frames_nor_are_features(xbow, table):
    table.to_parquet("in.parquet")
    bags = bag("in.parquet", size=2)
    assert bags.names == ["11", "12", "13", "14"]
    assert bags.model.streams[""].encodings[0].codebook.words.shape == (2, 2)


def test_posts_with_rising_ids_and_dates_are_a_bag_each(xbow):
    rows = [
        f"{n // 20 * 4},{1467811360 + n * n},Mon Apr 06 22:19:{n + 10} PDT 2009,a fine film no{n}" for n in range(40)
    ]
    Path("in.csv").write_text("\n".join(rows))
    bags = bag("in.csv")
    assert len(bags) == 40
    assert "term PDT" not in bags.columns


def test_huge_numbers_are_doubtful():
    with pytest.raises(XbowError, match="time stamps or ids"):
        bag(FEATURES.assign(name=CLIPS, tick=RNG.integers(10**13, 10**14, 40)), size=2)


@pytest.mark.parametrize(
    ("sheet", "options"),
    [
        ("1.000000\t3.000000\tdog\n", {}),
        ("1.000000\t3.000000\tdog\n\\\t100.0\t2000.0\n", {}),
        (
            "View\tBegin Time (s)\tEnd Time (s)\tCall\nWaveform 1\t1\t3\tdog\nSpectrogram 1\t1\t3\tdog\n",
            {"label": "Call"},
        ),
    ],
)
def test_one_segment_of_audacity_or_raven_is_one_bag(xbow, sheet, options):
    Path("clip12.txt").write_text(sheet)
    bags = bag(TIMED, labels="clip12.txt", size=2, **options)
    assert (bags.names, bags.times.tolist(), *bags.labels.values()) == (["clip12"], [[1, 3]], ["dog"])


def test_a_rating_before_the_time_is_no_time():
    sheet = pd.DataFrame({"arousal": [0.1, 0.2], "t": [0, 2], "clip": "clip11"})
    assert bag(TIMED, labels=sheet, window=(2, 2), size=2).labels == {"arousal": ["0.1", "0.2"]}
