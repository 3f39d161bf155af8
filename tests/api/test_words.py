"""What the words are: their nearest frames, patches and excerpts, those that tell, and evidence along a recording."""

from pathlib import Path

import numpy as np
import polars as pl
import soundfile
from numpy.testing import assert_allclose
from PIL import Image

from xbow import bag, inspect, score
from xbow.evaluation import picture


def test_the_nearest_frames_are_the_nearest_of_each_second(block_bytes):
    block_bytes(500)
    frames = np.float32(np.random.default_rng(0).normal(size=(200, 2)))
    table = pl.DataFrame(frames, ["a", "b"]).select(pl.format("r{}", pl.int_range(200) // 50).alias("name"), pl.all())
    model = bag(table, size=4).model
    found = inspect(model, table, nearest=6, frame_step=0.1)
    distances = np.linalg.norm(frames[:, None] - model.streams[""].encodings[0].codebook.words, axis=2)
    for (word,), own in found.nearest.partition_by("word", as_dict=True).items():
        of_seconds = np.where(distances.argmin(axis=1) == word, distances[:, word], np.inf).reshape(20, 10)
        seconds = np.argsort(of_seconds.min(axis=1))[:6]
        rows = 10 * seconds + of_seconds[seconds].argmin(axis=1)
        assert own.select("name", "frame").rows() == [(f"r{row // 50}", row % 50) for row in rows]
        assert_allclose(own["distance"], distances[rows, word], atol=1e-5)
        assert f"word {word}: 'r{rows[0] // 50}' at {rows[0] % 50 / 10:.2f} s; " in str(found)


def test_excerpts_have_the_sound_of_their_word_and_a_plot_follows_the_recording(xbow):
    noise = np.random.default_rng(0).normal(0, 0.01, (9, 32000))
    tones = {
        name: 0.5 * np.sin(2 * np.pi * hz * np.arange(32000) / 16000) for name, hz in (("low", 300), ("high", 3000))
    }
    for number, name in enumerate(["low", "high"] * 4):
        Path(f"in/{name}").mkdir(parents=True, exist_ok=True)
        soundfile.write(f"in/{name}/{number}.wav", tones[name] + noise[number], 16000)
    learn = "score -i in -features mfcc -labelFromFolder -folds 2 -size 2 -c kmeans++"
    xbow(f"{learn} -norm l1 -B model")
    out = xbow("inspect model -i in -excerpts words -nearest 2").out
    for name, hz in (("low", 300), ("high", 3000)):
        word = out.partition(f"These speak most for '{name}': word ")[2][0]
        signal, rate = soundfile.read(f"words/word{word}.wav")
        assert len(signal) / rate == 1.1
        assert abs(np.abs(np.fft.rfft(signal)).argmax() / 1.1 - hz) < 5

    soundfile.write("both.wav", np.r_[tones["low"] + noise[8], tones["high"] + noise[8]], 16000)
    xbow("predict -b model -i both.wav -t 0.5 0.25 -plot p.svg -anyInput")
    assert "time in seconds" in Path("p.svg").read_text()
    xbow.refuses("predict -b model -i both.wav -plot p.svg", "-t 2 0.1")
    xbow(f"{learn} -B counts")
    xbow.refuses("predict -b counts -i both.wav -t 0.5 0.25 -plot p.svg", "length")
    xbow("extract -i both.wav -features mfcc -o frames.parquet")
    xbow.refuses("inspect model -i frames.parquet -excerpts words", "cut from recordings")


def test_a_sheet_shows_the_patches_that_the_words_came_from(xbow, monkeypatch):
    y, x = np.indices((120, 240))
    Image.fromarray(np.uint8(np.where(x < 120, x // 4 % 2, y // 4 % 2) * 255)).save("a.png")
    xbow("-i a.png -features daisy -size 2 -c kmeans++ -B book")
    sheets = []
    monkeypatch.setattr(picture, "_draw_sheet", lambda axes, title, *sheet: sheets.append(sheet))
    xbow("inspect book -i a.png -plot p.png -o nearest.csv")
    [(sheet, corners)] = sheets
    for word, place in pl.read_csv("nearest.csv", separator=";").select("word", "x").rows():
        left, top = corners[word]
        patch = sheet[top : top + 40, left : left + 40, 0]
        assert (patch.std(axis=1).mean() > patch.std(axis=0).mean()) == (place < 0.5)


def test_a_frequent_term_tells_more_than_a_rare_one_with_a_larger_weight():
    texts = [f"the {'fine' if n % 2 else 'poor'} film {n // 2}x" for n in range(60)]
    texts[1] += " splendiferous"
    for recipe in ({}, {"min_term_freq": 1, "scalings": "standardize"}):
        lines = inspect(score(texts, labels=list("np") * 30, folds=2, **recipe).model).sections["Prediction"]
        assert lines[-1].startswith("These speak most for 'p': term FINE")
