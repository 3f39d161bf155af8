"""Whatever stands beside the features, the bags are the clean file's, or the file is refused."""

from pathlib import Path

import numpy as np
import polars as pl
from hypothesis import assume, event, given, settings
from hypothesis import strategies as st

N_BAGS, N_FRAMES = 6, 20
BAG, FRAME = np.divmod(np.arange(N_BAGS * N_FRAMES), N_FRAMES)
EXTRAS = {
    "whole label": BAG % 3,
    "fraction label": (BAG * 7 % 5) / 4 - 0.3,
    "word label": np.array(["calm", "sad", "angry"])[BAG % 3],
    "speaker": np.array(["anna", "ben"])[BAG // 3],
    "number of the recording": 300 + BAG,
    "row id": np.arange(len(BAG)) + 1000,
    "word id": np.char.add("r", (np.arange(len(BAG)) * 37 % 211).astype(str)),
    "flag": FRAME * 7 % 3 // 2,
    "frame counter": FRAME,
    "segment": FRAME // 5,
    "clock": np.round(FRAME * 0.04 + 0.02, 2),
    "milliseconds": FRAME * 40,
    "epoch": 1_700_000_000_000 + np.arange(len(BAG)) * 33,
}
HEADINGS = st.text("abcdefghijklmnopqrstuvwxyz_", min_size=3, max_size=9).map("x{}".format) | st.sampled_from(
    ["emotion", "Time (s)", "frame_idx", "Timestamp_ms", "segment_id", "y", "score", "session"]
)


@settings(max_examples=150)
@given(
    st.integers(0, 9),
    st.lists(
        st.tuples(st.sampled_from(list(EXTRAS)), HEADINGS, st.integers(0, 9)), max_size=4, unique_by=lambda e: e[1]
    ),
    st.sampled_from(["name", "clip"]),
    st.sampled_from(["csv", "headerless.csv", "parquet"]),
    st.sampled_from([900, 1 << 20]),
)
def test_labels_ids_counters_and_clocks_never_become_features(xbow, block_bytes, seed, extras, name, form, size):
    features = np.random.default_rng(seed).normal(size=(len(BAG), 4)).round(3)
    table = pl.DataFrame({name: [f"take{bag}.wav" for bag in BAG]}).hstack(pl.DataFrame(features, list("pqrs")))
    table.write_csv("clean.csv")
    clean = xbow("-i clean.csv -attributes n1[4] -size 5 -writeName -o -").out
    for kind, heading, place in extras:
        if form == "headerless.csv":  # there, words are text and whole numbers between features are one more
            assume(kind != "word id")
            place = 0 if place < 3 else table.width
        table.insert_column(min(place, table.width), pl.Series(heading, EXTRAS[kind]))
    if form == "parquet":
        table.write_parquet(f"in.{form}")
    else:
        table.write_csv(f"in.{form}", include_header=form == "csv")
    block_bytes(size)
    result = xbow.run(f"-i in.{form} -size 5 -noLabels -writeName -o -")
    event("refused" if result.code else "read")
    if result.code:
        assert "more than one way" in result.err
    else:
        assert result.out == clean, result.err


@given(
    st.lists(st.text('ab ,"\n', max_size=12), min_size=8, max_size=30),
    st.sampled_from(["", '0,a 5" screen\n', "0,'tis so\n"]),
    st.integers(20, 300),
)
def test_the_block_size_never_changes_how_quoted_text_is_read(xbow, block_bytes, texts, stray, size):
    rows = "".join('{},"w {}"\n'.format(n, text.replace('"', '""')) for n, text in enumerate(texts, 1))
    Path("in.csv").write_text("name,text\n" + stray + rows)
    block_bytes(1 << 20)
    whole = xbow.run("-i in.csv -stopChar '' -writeName -o -")
    block_bytes(4 * size)
    assert xbow.run("-i in.csv -stopChar '' -writeName -o -") == whole
    assert "swallow" in whole.err if whole.code else len(whole.out.splitlines()) == len(texts) + bool(stray)
