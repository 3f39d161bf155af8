"""xbow extract on recordings and images."""

import shutil
import sys
from pathlib import Path

import numpy as np
import opensmile
import polars as pl
import pytest
import soundfile
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from polars.testing import assert_frame_equal
from scipy.ndimage import gaussian_filter
from skimage.feature import SIFT, daisy
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from xbow import BagOfWords, Extractor, XbowError
from xbow.extract.images import read_image
from xbow.extract.pictures import in_grey


def tone(hertz=200, seconds=0.3, rate=16000, level=0.5):
    """A tone with harmonics, which has a pitch."""
    phase = 2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate
    wave = sum(np.sin(n * phase) / n for n in range(1, 8))
    return level * wave / max(wave.max(initial=0), 1)


def blobs(seed=0, shape=(48, 64)):
    smooth = gaussian_filter(np.random.default_rng(seed).random(shape), 2)
    return np.round(255 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8)


def read_grey(path, max_side):
    return in_grey(read_image(path), max_side)


def features(table):
    return table.drop("name", "time", "label", strict=False).to_numpy()


@pytest.fixture
def media(xbow):
    for seed, stem in enumerate(["in/high/a", "in/high/b", "in/low/a"]):
        Path(stem).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(f"{stem}.wav", tone(300 - 50 * seed), 16000)
        Image.fromarray(blobs(seed)).save(f"{stem}.png")


@pytest.mark.parametrize("output", ["frames.parquet", "frames.csv"])
@pytest.mark.parametrize(
    ("kind", "layout", "ending"),
    [
        ("compare", "nt1[130]c", "wav"),
        ("egemaps", "nt1[25]c", "wav"),
        ("mfcc", "nt1[39]c", "wav"),
        ("daisy", "n1[200]c", "png"),
        ("sift", "n1[128]c", "png"),
    ],
)
def test_frames_are_read_without_options(xbow, media, kind, layout, ending, output):
    xbow(f"extract -i in -features {kind} -labelFromFolder -o {output}")
    assert f"-attributes {layout}`" in xbow(f"-i {output} -size 3 -o bags.parquet").err
    expected = [(f"high/a.{ending}", "high"), (f"high/b.{ending}", "high"), (f"low/a.{ending}", "low")]
    assert pl.read_parquet("bags.parquet")["name", "label"].rows() == expected


def test_csv_parquet_and_python_agree_for_any_block_size_and_threads(xbow, media, block_bytes):
    table = Extractor(features="mfcc", threads=1).frames(Path("in"))
    block_bytes(100)
    xbow("extract -i in -features mfcc -threads 3 -o frames.parquet")
    assert_frame_equal(pl.read_parquet("frames.parquet"), table, check_exact=True)
    text = xbow("extract -i in -features mfcc -o -").out
    assert_frame_equal(pl.read_csv(text.encode(), separator=";", quote_char="'", schema=table.schema), table)
    assert BagOfWords(size=2).fit_transform(table).sum() == len(table)


def test_compare_equals_opensmiles_descriptors_and_deltas(media):
    table = Extractor(features="compare").frames("in/low/a.wav")
    levels = [opensmile.Smile(opensmile.FeatureSet.ComParE_2016, level) for level in ("lld", "lld_de")]
    plain, deltas = (smile.process_file("in/low/a.wav").to_numpy() for smile in levels)
    assert_array_equal(features(table), np.hstack([plain, deltas[: len(plain)]]))
    assert_allclose(table["time"][:-1], np.arange(len(plain) - 1) / 100, atol=1e-6)  # openSMILE repeats the last


def test_mfcc_deltas_are_the_slopes_of_the_coefficients(xbow):
    soundfile.write("a.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 4000), 16000)
    values = features(Extractor(features="mfcc").frames("a.wav"))
    slopes = (values[3:-1] - values[1:-3] + 2 * (values[4:] - values[:-4])) / 10
    assert_allclose(values[2:-2, 13:], slopes[:, :26], atol=1e-3)


def test_rates_channels_and_overload_do_not_change_the_sound(xbow):
    soundfile.write("plain.wav", tone(level=0.99), 16000)
    soundfile.write("studio.flac", np.c_[tone(rate=44100, level=0.99), tone(rate=44100, level=0.99)], 44100)
    soundfile.write("loud.wav", tone(level=3), 16000, "FLOAT")
    table = Extractor(features="compare").frames(".")
    means = table.group_by("name").agg(pl.col("F0final_sma", "pcm_RMSenergy_sma", "pcm_zcr_sma").median())
    assert_allclose(features(means), features(means.filter(name="plain.wav")).repeat(3, axis=0), rtol=0.03)
    assert_allclose(means["F0final_sma"], 200, rtol=0.02)


@pytest.mark.parametrize("kind", ["compare", "egemaps", "mfcc"])
@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 48000])
def test_the_shortest_recording_gives_finite_frames(xbow, kind, rate):
    soundfile.write("a.wav", np.zeros(960), 16000)
    assert np.isfinite(features(Extractor(features=kind, sample_rate=rate).frames("a.wav"))).all()


def test_a_streamed_wav_has_no_length_in_its_header(media):
    data = Path("in/low/a.wav").read_bytes()
    Path("piped.wav").write_bytes(data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:])
    assert_array_equal(*(features(Extractor(features="mfcc").frames(path)) for path in ("piped.wav", "in/low/a.wav")))


def test_quiet_floats_are_not_rounded_away(xbow):
    energies = []
    for level in (0.5, 0.5e-5):
        soundfile.write("a.wav", tone(level=level), 16000, "FLOAT")
        energies.append(Extractor(features="compare").frames("a.wav")["pcm_RMSenergy_sma"] / level)
    assert_allclose(*energies, rtol=1e-4)


def test_opensmile_works_where_the_installation_is_not_in_ascii(media, monkeypatch):
    expected = Extractor(features="mfcc").frames("in")
    shutil.copytree(Path(opensmile.core.lib.__file__).with_name("config"), "müller/config")
    monkeypatch.setattr(opensmile.core.lib, "__file__", str(Path("müller/lib.py").absolute()))
    assert_frame_equal(Extractor(features="mfcc").frames("in"), expected)


def test_media_are_an_input_like_their_frames(xbow, media):
    xbow("extract -i in -features mfcc -sampleRate 8000 -labelFromFolder -o frames.parquet")
    learned = xbow("-i frames.parquet -size 3 -standardizeInput -writeName -B kept -o -").out
    assert (
        xbow(
            "-i in -features mfcc -sampleRate 8000 -labelFromFolder -size 3 -standardizeInput -writeName -B book -o -"
        ).out
        == learned
    )
    assert Path("book").read_text() == Path("kept").read_text()
    assert xbow("-i in -labelFromFolder -b book -writeName -o -").out == learned
    assert xbow("-i frames.parquet -b book -writeName -o -").out == learned
    assert len(xbow("-i in/low/a.wav -b book -t 0.1 0.1 -o -").out.split()) == 3
    xbow("extract -i in -features mfcc -labelFromFolder -o other.parquet")
    for line in ("-i other.parquet -b book", "-i in -b book -sampleRate 22050", "-i frames.parquet other.parquet"):
        xbow.refuses(f"{line} -o out.csv", "-sampleRate 8000")
    xbow.refuses("-i in/low/a.png -b book -o -", "learned from audio files", "has image files")


@pytest.mark.parametrize(
    "options",
    ["-use time", "-use 'time,F0*'", "-time Loudness_sma3 -t 1 1", "-name label", "-text label"],
)
def test_options_choose_among_the_columns_of_media_as_among_those_of_their_frames(xbow, media, options):
    xbow("extract -i in -features egemaps -labelFromFolder -o frames.parquet")
    line = f"{options} -size 3 -writeName -o -"
    assert xbow(f"-i in -features egemaps -labelFromFolder {line}").out == xbow(f"-i frames.parquet {line}").out
    xbow.refuses("-i in -features egemaps -labelFromFolder -use 'l*' -size 3 -o -", "'label'", "found 'high'")
    xbow.refuses("-i in -features egemaps -use name -o -", "holds the names")
    xbow.refuses("-i in -features egemaps -attributes '1[3]' -o -", "nt1[25]")


def test_the_workers_extract(xbow, media):
    line = "-i in -features daisy -size 3 -writeName -o -"
    assert xbow(f"{line} -scheduler local -threads 1").out == xbow(line).out


def test_an_extractor_goes_into_a_pipeline(media):
    paths = ["in/low/a.png", "in/high/b.png", "in/high/a.png"]
    pipeline = clone(make_pipeline(Extractor(features="daisy", step=4), BagOfWords(size=5)))
    assert_array_equal(pipeline.fit_transform(paths), BagOfWords(features="daisy", step=4, size=5).fit_transform(paths))
    table = pipeline.set_output(transform="polars").transform(paths)
    assert table.columns == list(pipeline.get_feature_names_out()) == [f"W({word})" for word in range(5)]


def test_a_killed_process_is_reported(xbow, monkeypatch):
    for seed in range(16):
        Image.fromarray(blobs(seed)).save(f"{seed}.png")
    monkeypatch.setattr("xbow.reading.media._extract", lambda *_: __import__("os")._exit(9))
    xbow.refuses("extract -i . -features sift -threads 2 -o frames.parquet", "was killed", "-maxSide")


def test_image_frames_are_scikit_images(media):
    grey, sift = blobs(0).astype(np.float32) / 255, SIFT()
    sift.detect_and_extract(grey)
    assert_array_equal(features(Extractor(features="sift").frames("in/high/a.png")), sift.descriptors)
    for step, radius in [(5, 9), (1, 3), (8, 15), (3, min(grey.shape) // 2 - 1)]:
        table = Extractor(features="daisy", step=step, radius=radius).frames("in/high/a.png")
        assert_allclose(features(table), daisy(grey, step=step, radius=radius).reshape(-1, 200), atol=1e-7)


def test_sift_in_processes_equals_one_thread(xbow):
    for seed in range(16):
        Image.fromarray(blobs(seed)).save(f"{seed}.png")
    Path("8_bad.png").touch()
    assert "8_bad.png" in xbow("extract -i . -features sift -skipUnusable -threads 2 -o frames.parquet").err
    expected = Extractor(features="sift", skip_unusable=True, threads=1).frames(".")
    assert_frame_equal(pl.read_parquet("frames.parquet"), expected, check_exact=True)


@pytest.mark.parametrize("kind", ["daisy", "sift"])
def test_root_and_position(xbow, kind):
    Image.fromarray(blobs()).save("a.png")
    plain = features(Extractor(features=kind).frames("a.png"))
    xbow(f"extract -i a.png -features {kind} -root -position 0.5 -o frames.parquet")
    found = features(pl.read_parquet("frames.parquet"))
    assert_allclose(found[:, :-2] ** 2, plain / plain.sum(axis=1, keepdims=True), rtol=1e-5)
    points = [(row, column) for row in (15, 23, 31) for column in (15, 23, 31, 39, 47)]
    if kind == "sift":
        (sift := SIFT()).detect_and_extract(read_grey("a.png", 640))
        points = sift.keypoints
    assert_allclose(found[:, -2:], [(column / 64 / 2, row / 48 / 2) for row, column in points], rtol=1e-6)


def test_images_are_read_as_a_viewer_shows_them(xbow):
    pixels, exif = blobs(), Image.Exif()
    exif[0x0112] = 6  # stored lying on its side
    Image.fromarray(np.rot90(pixels)).save("turned.png", exif=exif)
    Image.fromarray(pixels.astype(np.uint16) * 16).save("12bit.png")
    Image.fromarray(pixels).convert("RGB").save("colour.bmp")
    Image.fromarray(pixels).convert("CMYK").save("print.tif")
    Image.fromarray(pixels).save("palette.gif")
    Image.fromarray(np.dstack([0 * pixels, 255 - pixels])).save("ink.png")
    for path in Path().iterdir():
        assert_allclose(read_grey(str(path), 64), pixels / 255, atol=0.005, err_msg=str(path))
    assert read_grey("12bit.png", 32).shape == read_grey("ink.png", 32).shape == (24, 32)


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"byteorder": ">"},
        {"compression": "zlib", "predictor": True},
        {"tile": (16, 16)},
        {"bigtiff": True},
        {"extratags": [(274, "H", 1, 3)]},  # upside down
    ],
)
def test_a_colour_tiff_of_12_bits_is_stretched(xbow, form):
    colours = np.dstack([blobs(seed) for seed in range(3)])
    stored = colours[::-1, ::-1] if "extratags" in form else colours
    tifffile.imwrite("a.tif", stored.astype(np.uint16) * 16, **form)
    assert_array_equal(read_image("a.tif").convert("RGB"), colours)


def test_12_bits_of_which_only_the_upper_can_be_read_are_refused(xbow):
    colours = np.stack([blobs(seed) for seed in range(3)]).astype(np.uint16)
    form = {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"}
    tifffile.imwrite("a.tif", colours * 257, **form)
    assert_array_equal(read_image("a.tif").convert("RGB"), colours.transpose(1, 2, 0))
    tifffile.imwrite("a.tif", colours * 16, **form)
    xbow.refuses("extract -i a.tif -features daisy -o -", "nearly black")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_min_is_white_tiff_is_not_inverted(xbow, dtype, compression):
    tifffile.imwrite("a.tif", (255 - blobs()).astype(dtype), photometric="miniswhite", compression=compression)
    assert_allclose(read_grey("a.tif", 64), blobs() / 255, atol=1e-6)


@pytest.mark.parametrize(("kind", "ending"), [("mfcc", "wav"), ("daisy", "png")])
def test_all_bad_headers_are_listed_before_any_file_is_extracted(xbow, media, monkeypatch, kind, ending):
    monkeypatch.setattr("xbow.reading.media._extract", lambda *_: pytest.fail("a file was extracted"))
    bad = [f"in/low/z{number}.{ending}" for number in range(8)]
    for path in bad:
        Path(path).write_text("nothing")
    xbow.refuses(f"extract -i in -features {kind} -o frames.csv", "8 of 11 files", "-skipUnusable", *bad)


def cut_short(path):
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 48000), 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


UNUSABLE = [
    *(("mfcc", f"bad.{ending}", cut_short, "cut short") for ending in ("wav", "aiff", "ogg", "au")),
    ("mfcc", "bad.wav", lambda path: path.write_text("no sound"), "no readable recording"),
    ("mfcc", "bad.wav", Path.touch, "no readable recording"),
    ("mfcc", "bad.m4a", lambda path: path.write_bytes(b"\0\0\0 ftypM4A " * 9), "save it as WAV"),
    ("compare", "bad.wav", lambda path: soundfile.write(path, tone(seconds=0.05), 16000), "lasts 0.050 s"),
    ("compare", "bad.wav", lambda path: soundfile.write(path, [], 16000), "lasts 0.000 s"),
    ("mfcc", "bad.wav", lambda path: soundfile.write(path, tone() * np.nan, 16000, "FLOAT"), "finite"),
    ("daisy", "bad.png", lambda path: path.write_text("no image"), "known format"),
    ("daisy", "bad.png", lambda path: path.write_bytes(Path("in/low/a.png").read_bytes()[:300]), "truncated"),
    ("daisy", "bad.png", lambda path: Image.fromarray(blobs()[:30]).save(path), "64 by 30 pixels"),
    ("daisy", "bad.tif", lambda path: Image.new("F", (40, 40), np.nan).save(path), "finite"),
    ("sift", "bad.png", lambda path: Image.fromarray(blobs()[:5]).save(path), "64 by 5 pixels"),
    ("sift", "bad.png", lambda path: Image.new("L", (6, 6)).save(path), "no interest points"),
    ("sift", "bad.png", lambda path: Image.new("L", (64, 64)).save(path), "no interest points"),
]


@pytest.mark.parametrize(("kind", "name", "make", "reason"), UNUSABLE)
def test_an_unusable_file_is_named(xbow, media, kind, name, make, reason):
    make(Path("in/low", name))
    xbow.refuses(f"extract -i in -features {kind} -o frames.parquet", name, reason, "-skipUnusable")
    xbow.refuses(f"extract -i in/low/{name} -features {kind} -skipUnusable -o frames.csv", "No file gave")
    warnings = xbow(f"extract -i in -features {kind} -skipUnusable -quiet -o frames.parquet").err
    assert name in warnings
    assert "have no bags: 1" in warnings
    assert pl.read_parquet("frames.parquet")["name"].n_unique() == 3


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("in/low", ["a.png"]),
        ("in/high/b.png", ["b.png"]),
        ("in/low in/high", ["low/a.png", "high/a.png", "high/b.png"]),
        ("'in/*/a.png'", ["high/a.png", "low/a.png"]),
        (".", ["in/high/a.png", "in/high/b.png", "in/low/a.png"]),
    ],
)
def test_names_are_paths_from_the_folder(xbow, media, given, names):
    xbow(f"extract -i {given} -features daisy -o frames.parquet")
    assert pl.read_parquet("frames.parquet")["name"].unique(maintain_order=True).to_list() == names


def test_odd_names_survive_csv_and_are_no_formulas(xbow):
    Path("=1+1").mkdir()
    Image.fromarray(blobs()).save("=1+1/it's; é.PNG")
    xbow("extract -i . -features daisy -labelFromFolder -o frames.csv")
    assert not any(cell.startswith("=") for cell in Path("frames.csv").read_text("utf-8").replace("\n", ";").split(";"))
    xbow("-i frames.csv -size 2 -o bags.parquet")
    assert pl.read_parquet("bags.parquet")["name", "label"].rows() == [("=1+1/it's; é.PNG", "=1+1")]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-i in -o f.csv", "-features is missing"),
        ("-i in -features mfc -o f.csv", "compare, egemaps, mfcc, daisy, sift"),
        ("-i in -features sift -step 4 -o f.csv", "-step has no effect"),
        ("-i in -features mfcc -o f.arff", ".parquet or .csv"),
        ("-i in -features mfcc -o no/f.csv", "no folder"),
        ("-i nowhere -features mfcc -o f.csv", "nowhere"),
    ],
)
def test_bad_options_are_refused(xbow, media, line, words):
    xbow.refuses(f"extract {line}", words)


def test_python_checks_its_parameters():
    with pytest.raises(XbowError, match="`step` takes"):
        Extractor(features="daisy", step=0).frames(".")
    with pytest.raises(XbowError, match="empty"):
        Extractor(features="daisy").frames([])


@pytest.mark.parametrize(
    ("kind", "module", "extra"),
    [("mfcc", "opensmile.core.lib", "audio"), ("mfcc", "soundfile", "audio"), ("sift", "skimage.feature", "image")],
)
def test_a_missing_extra_gives_the_install_command(xbow, media, monkeypatch, kind, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    xbow.refuses(f"extract -i in -features {kind} -skipUnusable -o f.csv", f'pip install ".[{extra}]"')
