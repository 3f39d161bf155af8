"""A model knows when it does not apply."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from xbow import XbowError, evaluate, predict, score

FEATURES = pl.col("^f.*$")


def recordings(seed, n_frames=60, step=0.1):
    rng, takes = np.random.default_rng(seed), np.arange(24)
    values = rng.normal(size=(24 * n_frames, 6)) + (takes % 2).repeat(n_frames)[:, None]
    names = np.array([f"r{seed}x{take}" for take in takes])
    frames = pl.DataFrame({"name": names.repeat(n_frames), "time": np.tile(np.arange(n_frames) * step, 24)})
    sheet = pl.DataFrame({"name": names, "speaker": [f"s{seed}{take // 4}" for take in takes], "y": takes % 2})
    return frames.hstack(pl.DataFrame(values, [f"f{n}" for n in range(6)])), sheet


TRAIN, SHEET = recordings(0)
NEW, NEW_SHEET = recordings(1)


def trained(labels=SHEET, **options):
    return score(TRAIN, labels=labels, folds=2, size=6, costs=[1], **options).model


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (NEW.with_columns(FEATURES * 1000), "another unit"),
        (NEW.with_columns(FEATURES / 1000), "another unit"),
        (NEW.with_columns(pl.col("f3") * 1000), "'f3'"),
        (NEW.with_columns(pl.col("f3") / 100), "'f3'"),
        (NEW[:60].with_columns(pl.col("f3") * 1000), "'f3'"),
        (NEW.with_columns(FEATURES * 0), "digital silence"),
        (recordings(1, 24)[0], "length is about 24 frames"),
        (recordings(1, step=0.04)[0], "frame rate is 25 a second"),
    ],
)
def test_input_that_is_unlike_the_training_data_is_refused(tmp_path, frames, cause):
    trained(standardize_input=True).save(path := tmp_path / "model")
    with pytest.raises(XbowError, match=cause):
        predict(path, frames)
    assert not predict(path, frames, any_input=True)["prediction"].has_nulls()


@pytest.mark.parametrize("seed", range(2, 8))
def test_ordinary_recordings_are_predicted_alone_as_together(seed):
    model, frames = trained(), recordings(seed)[0]
    alone = pl.concat(predict(model, own) for own in frames.partition_by("name")[:6])
    assert alone["prediction"].equals(predict(model, frames)["prediction"][:6])
    assert not alone["prediction"].has_nulls()


def test_a_few_odd_bags_get_no_prediction(caplog):
    frames = NEW.with_columns(pl.when(pl.col("name") != "r1x3").then(FEATURES).otherwise(0))
    assert predict(trained(), frames)["prediction"].is_null().arg_true().to_list() == [3]
    assert "no prediction for 1 of 24 bags" in caplog.text


@pytest.mark.parametrize("recipe", [{"norm": "l1"}, {"encode": "vlad"}])
def test_bags_that_do_not_depend_on_their_length_may_have_another(recipe):
    assert not predict(trained(**recipe), recordings(1, 24)[0])["prediction"].has_nulls()
    assert not predict(trained(window=(2, 1), **recipe), NEW, window=(4, 1))["prediction"].has_nulls()


def test_windows_keep_their_width_but_not_their_hop():
    model = trained(window=(2, 1))
    assert len(predict(model, NEW, window=(2, 0.5))) > len(predict(model, NEW))
    with pytest.raises(XbowError, match="windows of 2 s"):
        predict(model, NEW, window=(2.5, 1))


def test_a_model_of_segments_asks_for_them():
    segments = [
        pl.concat([sheet.with_columns(start=at, end=at + 2) for at in (0, 2, 4)]) for sheet in (SHEET, NEW_SHEET)
    ]
    model = trained(segments[0])
    assert len(predict(model, NEW, labels=segments[1])) == 72
    with pytest.raises(XbowError, match="Give the segments"):
        predict(model, NEW)


def test_a_group_needs_enough_recordings_to_be_scaled_by():
    model = trained(standardize_by="speaker")
    assert not predict(model, NEW[:240], labels=NEW_SHEET)["prediction"].has_nulls()
    with pytest.raises(XbowError, match="at least 2 of each speaker"):
        predict(model, NEW[:60], labels=NEW_SHEET)


@pytest.mark.parametrize("recipe", [{}, {"idf": True, "norm": "l2"}, {"standardize_output": True}])
def test_a_text_needs_a_known_term(recipe):
    model = score(["good film", "bad film", "so good", "so bad"], labels=list("pnpn"), folds=2, **recipe).model
    assert predict(model, ["good", "muy bien", "bad"])["prediction"].to_list() == ["p", None, "n"]
    with pytest.raises(XbowError, match="no term that the model knows"):
        predict(model, ["muy bien"])


def test_with_labels_a_saved_model_gets_the_report_of_a_test_set(xbow):
    expected = score(TRAIN, test=NEW, labels=pl.concat([SHEET, NEW_SHEET]), size=6, save_to="model")
    found = evaluate("model", NEW, labels=NEW_SHEET)
    for name in ("measures", "intervals", "chance", "confusion"):
        assert getattr(found, name) == getattr(expected, name)
    NEW.write_csv("new.csv")
    NEW_SHEET.write_csv("l.csv")
    assert xbow("predict -b model -i new.csv -l l.csv -json s.json").out.strip() == str(found)
    assert json.loads(Path("s.json").read_text())["uar"] == expected.measures["uar"]
    xbow.refuses("predict -b model -i new.csv -json s.json", "needs labels")


def test_another_label_does_not_score_the_model(xbow):
    trained().save("model")
    NEW.write_csv("new.csv")
    NEW_SHEET.rename({"y": "valence"}).write_csv("l.csv")
    line = "predict -b model -i new.csv -l l.csv"
    xbow.refuses(line, "the model predicts 'y'", "no labels to score by")
    assert "UAR" in xbow(f"{line} -label valence").out


@pytest.mark.parametrize("batch_bytes", [32 << 20, 32 * 12 * 6])
def test_a_dead_feature_is_judged_over_all_bags_whatever_the_batches(monkeypatch, batch_bytes):
    model = trained()
    monkeypatch.setattr("xbow.encoding.batches.BATCH_BYTES", batch_bytes)
    dead_in_some = NEW.with_columns(f3=pl.when(pl.int_range(len(NEW)) >= 360).then("f3").otherwise(0))
    assert not predict(model, dead_in_some)["prediction"].has_nulls()
    with pytest.raises(XbowError, match="'f3'"):
        predict(model, NEW.with_columns(f3=0.0))
