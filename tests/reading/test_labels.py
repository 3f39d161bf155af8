"""Labels as corpora ship them."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xbow import XbowError, bag

TIMES = np.arange(20) / 10
FRAMES = pl.DataFrame(
    {"name": np.repeat(["wav/a.wav", "wav/b.wav"], 20), "time": np.tile(TIMES, 2), "p": np.cos(np.arange(40) * 2.0)}
)


def labelled(labels, **options):
    Path("labels.csv").write_text(labels)
    bags = bag(FRAMES, labels="labels.csv", size=1, **options)
    return [
        (name[4], *times, count, *own)
        for (name, *times, count), own in zip(_keys(bags), zip(*bags.labels.values(), strict=True), strict=True)
    ]


def _keys(bags):
    return bags.to_polars().drop(pl.col("^label.*$")).rows()


@pytest.mark.parametrize(
    "labels",
    [
        "a;x\nb;y\n",
        "C:\\data\\wav\\a.flac,x\nC:\\data\\wav\\b.flac,y\n",
        "file,start,end,mood\nwav/a.wav,0 days,,x\nwav/b.wav,0 days,NaT,y\n",
        "mood\tfilename\nx\ta.wav\ny\tb.wav\n",
    ],
)
def test_names_match_without_folder_and_ending(xbow, labels):
    assert labelled(labels) == [("a", 20, "x"), ("b", 20, "y")]


def test_a_short_name_that_stands_for_two_matches_neither(xbow):
    frames = FRAMES.with_columns(name=pl.Series(np.repeat(["x/a.wav", "y/a.wav"], 20)))
    with pytest.raises(XbowError, match="no column matches"):
        bag(frames, labels={"a": "x"}, size=1)


def test_a_recordings_labels_go_to_all_its_windows(xbow):
    found = labelled("id,PHQ_Binary,PHQ_Score\na,0,3\nb,1,14\n", window=(0.1, 1))
    assert found == [("a", 0, 1, "0", "3"), ("a", 1, 1, "0", "3"), ("b", 0, 1, "1", "14"), ("b", 1, 1, "1", "14")]


def test_a_delay_shifts_labels_to_earlier_windows(xbow):
    found = labelled("name;time;arousal\na;0;0.1\na;1;0.2\na;2;0.3\n", window=(0.1, 1), label_delay=1)
    assert found == [("a", 0, 1, "0.2"), ("a", 1, 1, "0.3")]
    with pytest.raises(XbowError, match="has none"):
        labelled("a;x\n", label_delay=1)


def test_a_folder_has_a_file_for_each_recording(xbow):
    Path("gold").mkdir()
    for stem, first in (("a", 0.25), ("b", 0.5)):
        Path(f"gold/{stem}.csv").write_text(f"timestamp_ms,value\n0,{first}\n1000,{first + 1}\n")
    assert bag(FRAMES, labels="gold", window=(1, 1), size=1).labels == {"value": ["0.25", "1.25", "0.5", "1.5"]}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 25), st.integers(1, 25)), min_size=1, max_size=8))
def test_a_segment_holds_the_frames_from_its_start_up_to_its_end(xbow, block_bytes, rows):
    block_bytes(200)
    segments = [(name, start / 10, (start + length) / 10) for name, start, length in rows]
    counts = [np.float32(((start <= TIMES) & (end > TIMES)).sum() or 0.001) for _, start, end in segments]
    sheet = "file,start,end,emotion\n" + "".join("{},{},{},x\n".format(*row) for row in segments)
    if 2 * sum(count < 1 for count in counts) > len(counts):
        with pytest.raises(XbowError, match="label_times='none'"):
            labelled(sheet)
        return
    assert labelled(sheet) == [(*segment, count, "x") for segment, count in zip(segments, counts, strict=True)]


def test_segments_keep_their_times_in_every_format(xbow):
    from xbow import read_bags

    FRAMES.write_csv("in.csv")
    Path("labels.csv").write_text("file,start,end,emotion\na,0.5,1.2,x\na,0.1,0.7,y\n")
    paths = ["b.csv", "b.arff", "b.parquet", "b.npz"]
    xbow(f"-i in.csv -l labels.csv -size 2 -writeName -writeTimeStamp -o {','.join(paths)}")
    assert [read_bags(path).times.tolist() for path in paths] == [[[0.5, 1.2], [0.1, 0.7]]] * 4
    xbow.refuses("-i in.csv -l labels.csv -t 1 1 -size 2 -o b.csv", "segments", "-t")


@pytest.mark.parametrize(
    "labels",
    [
        ["x", None],
        np.array(["x", np.nan], object),
        {"b": "?", "a": "x"},
        pd.Series({"b": None, "a": "x"}),
        pd.DataFrame({"file": ["b", "a"], "label": [None, "x"]}),
    ],
)
def test_labels_in_python(labels):
    assert bag(FRAMES, labels=labels, size=1).labels == {"label": ["x", None]}


def test_several_files_follow_one_flag(xbow):
    FRAMES.write_csv("in.csv")
    Path("1.csv").write_text("a;x\n")
    Path("2.csv").write_text("b;y\n")
    assert xbow("-i in.csv -l 1.csv 2.csv -size 1 -o -").out == "20.0;x\n20.0;y\n"


def test_a_recording_without_segments_is_left_out_aloud(xbow):
    FRAMES.write_csv("in.csv")
    Path("labels.csv").write_text("file,start,end,mood\na,0.5,1.25,x\n")
    assert "1 of 2 recordings, such as 'wav/b.wav'" in xbow("-i in.csv -l labels.csv -size 1 -o -").err


def test_a_segment_may_have_a_duration_or_elans_headings(xbow):
    expected = labelled("file,start,end,mood\na,0.5,1.25,x\n")
    assert labelled("file,start,duration,mood\na,0.5,0.75,x\n") == expected
    assert labelled("file\tBegin Time - ss.msec\tEnd Time - ss.msec\tmood\na\t0.5\t1.25\tx\n") == expected


@pytest.mark.parametrize(
    ("in_seconds", "in_milliseconds", "options"),
    [
        ("file,start,end,mood\na,0.5,1.25,x\n", "file,start,end,mood\na,500,1250,x\n", {}),
        ("file,time,mood\na,0,x\na,0.5,y\n", "file,time,mood\na,0,x\na,500,y\n", {"window": (1, 0.5)}),
    ],
)
def test_labels_in_milliseconds_beside_frames_in_seconds(xbow, in_seconds, in_milliseconds, options):
    with pytest.raises(XbowError, match="label_time_unit='ms'"):
        labelled(in_milliseconds, **options)
    assert labelled(in_milliseconds, label_time_unit="ms", **options) == labelled(in_seconds, **options)


def test_labels_of_frames_label_windows_and_are_no_feature(xbow):
    FRAMES.with_columns(arousal=np.sin(np.arange(40.0))).write_csv("in.csv")
    bags = bag("in.csv", labels="in.csv", label="arousal", window=(1, 0.5), size=3)
    assert np.array_equal(bags.values, bag(FRAMES, window=(1, 0.5), size=3).values)
    assert np.allclose(np.float64(bags.labels["arousal"]), np.sin(np.arange(0, 40, 5)))


def test_stems_are_trimmed_to_match_ids_that_come_last_and_were_floats(xbow):
    for stem in ("300_AUDIO", "301_AUDIO"):
        FRAMES.select("p").write_csv(f"{stem}.csv")
    Path("labels.txt").write_text("score,Participant_ID\n7,301.0\n5,300.0\n")
    xbow.refuses("-i *.csv -l labels.txt -label score -size 1 -o -", "-trimStem")
    assert xbow("-i *.csv -l labels.txt -label score -size 1 -o - -trimStem _AUDIO").out == "40.0;5\n40.0;7\n"


def test_a_series_goes_by_its_index_unless_that_is_in_doubt():
    frames = FRAMES.with_columns(name=pl.Series(np.repeat([300, 301], 20)))
    series = pd.Series(["y", "x"], index=[301, 300])
    with pytest.raises(XbowError, match="to_dict"):
        bag(frames, labels=series, size=1)
    for labels in (series.rename_axis("id"), series.to_dict(), series.sort_index().reset_index(drop=True)):
        assert [list(own) for own in bag(frames, labels=labels, size=1).labels.values()] == [["x", "y"]]


def test_beside_a_list_a_table_or_a_series_goes_by_place():
    table = pd.DataFrame({"arousal": [1, 0, 2], "valence": [7, 8, 9]}, index=[2, 0, 1])
    arrays = list(np.arange(6.0).reshape(3, 2, 1))
    assert [list(own) for own in bag(arrays, labels=table, size=1).labels.values()] == [list("102"), list("789")]
    assert [list(own) for own in bag(arrays, labels=table["valence"], size=1).labels.values()] == [list("789")]
