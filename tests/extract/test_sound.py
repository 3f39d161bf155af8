"""Decoding recordings to their end, and their bandwidth."""

import os
import signal
import threading
from pathlib import Path

import av
import clips
import numpy as np
import opensmile
import polars as pl
import pytest
import soundfile
from clips import noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import resample_poly

from xbow import Extractor, XbowError
from xbow.extract import sound

LOSSLESS = [
    *((f"a.{ending}", {"subtype": f"PCM_{bits}"}) for ending in ("wav", "aiff", "au", "flac") for bits in (16, 24)),
    ("a.wav", {"endian": "BIG"}),
    ("a.wav", {"format": "RF64"}),
    ("a.wav", {"subtype": "FLOAT"}),
    ("a.sph", {"format": "NIST"}),
]


def cut(path):
    Path(path).write_bytes(Path(path).read_bytes()[: os.path.getsize(path) * 2 // 3])


def times(path):
    return Extractor(features="mfcc").frames(path)["time"].to_numpy()


@pytest.mark.parametrize(("path", "form"), LOSSLESS)
def test_lossless_files_give_their_samples_and_are_refused_if_cut_short(xbow, path, form):
    samples = np.random.default_rng(0).integers(-(1 << 15), 1 << 15, (70001, 2)) / (1 << 15)
    soundfile.write(path, samples, 16000, **form)
    assert_array_equal(sound.read_sound(path).samples, samples)
    cut(path)
    xbow.refuses(f"extract -i {path} -features mfcc -o -", "cut short")


@pytest.mark.parametrize(
    ("path", "codec"),
    [
        ("a.mp3", None),
        ("a.ogg", None),
        ("a.m4a", "aac"),
        ("a.m4a", "alac"),
        ("a.opus", "libopus"),
        ("a.webm", "libopus"),
    ],
)
def test_compressed_files_give_their_sound_and_are_refused_if_cut_short(xbow, path, codec):
    tone = np.sin(np.arange(48000, dtype=np.float32) * 0.1) / 2
    if codec:
        clips.write(path, tone, codecs=(codec,), options={"movflags": "faststart"} if path == "a.m4a" else {})
    else:
        soundfile.write(path, tone, 16000)
    assert_allclose(sound.mono(sound.read_sound(path), 16000, None)[2000:46000], tone[2000:46000], atol=0.1)
    assert times(path)[0] == pytest.approx(0, abs=0.01)
    cut(path)
    xbow.refuses(f"extract -i {path} -features mfcc -o -", "cut short")


@pytest.mark.parametrize("path", ["a.flac", "a.ogg", "a.mp3"])
def test_a_hole_in_a_file_is_noticed(xbow, path):
    soundfile.write(path, noise(6), 16000)
    with open(path, "r+b") as file:
        file.seek(os.path.getsize(path) // 2)
        file.write(bytes(2000))
    xbow.refuses(f"extract -i {path} -features mfcc -o -", path)


@pytest.mark.parametrize("path", ["a.mp3", "a.flac", "a.ogg"])
def test_a_recording_without_a_true_length_in_its_header_is_read_to_its_end(xbow, path):
    clips.write_without_length(path, 12)
    assert times(path)[-1] == pytest.approx(12, abs=0.1)
    assert sound.read_header(path, 16000, None).seconds == pytest.approx(12, abs=0.1)


def test_joined_mp3_files_are_read_to_the_end_unless_their_rates_differ(xbow):
    for path, rate in (("a.mp3", 16000), ("b.mp3", 22050)):
        clips.write(path, noise(2, rate), codecs=("libmp3lame",), rate=rate)
    Path("same.mp3").write_bytes(Path("a.mp3").read_bytes() * 2)
    assert times("same.mp3")[-1] == pytest.approx(4.1, abs=0.15)
    Path("mixed.mp3").write_bytes(Path("a.mp3").read_bytes() + Path("b.mp3").read_bytes())
    xbow.refuses("extract -i mixed.mp3 -features mfcc -o -", "rate or its channels change")


def test_a_wav_that_goes_on_after_its_stated_end_is_refused_unless_that_is_a_tag(xbow):
    soundfile.write("a.wav", noise(1), 16000)
    data = Path("a.wav").read_bytes()
    Path("stale.wav").write_bytes(data + data[44:])
    xbow.refuses("extract -i stale.wav -features mfcc -o -", "more than its header says")
    Path("tagged.wav").write_bytes(data + b"ID3" + bytes(20000))
    assert_array_equal(times("tagged.wav"), times("a.wav"))


def test_a_gap_becomes_silence(xbow):
    clips.write("a.mkv", noise(4), codecs=("pcm_f32le",), gap=1)
    expected = noise(4)
    expected[16000:32000] = 0
    assert_array_equal(sound.read_sound("a.mkv").samples[:, 0], expected)


@pytest.mark.parametrize(("path", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.flac", "flac")])
def test_cover_art_is_no_video(xbow, path, codec):
    def as_cover(stream):
        stream.disposition = av.stream.Disposition.attached_pic

    form = "mp4" if path == "a.m4a" else None
    clips.write(path, noise(1), clips.counting(1), codecs=(codec, "png"), prepare=as_cover, format=form)
    assert_allclose(times(path)[[0, -1]], [0, 1], atol=0.05)
    os.rename(path, "a.mp4")
    xbow.refuses("extract -i a.mp4 -features daisy -o -", "has no pictures")


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_an_interrupt_within_opensmiles_callback_ends_the_run(xbow, monkeypatch):
    soundfile.write("a.wav", noise(20), 16000)
    register, calls = opensmile.core.lib.OpenSMILE.external_sink_set_callback_ex, []

    def register_with_interrupt(smile, sink, collect):
        def interrupted(*frame):
            calls.append(None)
            if len(calls) == 10:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            collect(*frame)

        register(smile, sink, interrupted)

    monkeypatch.setattr(opensmile.core.lib.OpenSMILE, "external_sink_set_callback_ex", register_with_interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    try:
        assert xbow.refuses("extract -i a.wav -features mfcc -o frames.csv", "Interrupted").code == 130
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.fixture
def copies(xbow):
    """The same recordings at 16 kHz and at 8 kHz."""
    for folder in ("wide", "narrow"):
        Path(folder).mkdir()
    for seed, name in enumerate("ab"):
        soundfile.write(f"wide/{name}.wav", noise(0.5, seed=seed), 16000, "FLOAT")
        soundfile.write(f"narrow/{name}.wav", resample_poly(noise(0.5, seed=seed), 1, 2), 8000, "FLOAT")


def test_narrower_sound_is_refused_with_advice_that_works(xbow, copies):
    learn = "-i wide -features mfcc -size 8 -B book -o -"
    xbow(learn)
    xbow.refuses("-i wide/a.wav narrow/b.wav -b book -o -", "8,000 Hz", "narrow/b.wav", "4,000 Hz")
    xbow("extract -i narrow -features mfcc -o narrow.parquet")
    xbow.refuses("-i narrow.parquet -b book -o -", "`-bandwidth 4000`")
    [advice] = xbow.advice("-i narrow -b book -o -")
    bags = xbow(f"{learn} {advice}").out
    for given in ("narrow", "narrow.parquet", "wide"):
        assert xbow(f"-i {given} -b book -o -").out == bags


def test_wider_sound_is_narrowed_to_the_codebooks_bandwidth(xbow, copies):
    bags = xbow("-i narrow -features mfcc -size 8 -B book -o -").out
    assert xbow("-i wide -b book -o -").out == bags
    extract = "extract -i wide -features mfcc -o wide.parquet"
    xbow(extract)
    [advice] = xbow.advice("-i wide.parquet -b book -o -")
    xbow(f"{extract} {advice}")
    assert xbow("-i wide.parquet -b book -o -").out == bags


def test_mixed_bandwidths_are_said_and_both_stay_known(xbow, copies):
    line = "-i wide narrow -features mfcc -size 8 -B book -o -"
    learned = xbow(line)
    assert "2 recordings with a bandwidth of 4,000 Hz, such as narrow/a.wav" in learned.err
    assert xbow("-i wide narrow -b book -o -").out == learned.out
    [advice] = xbow.advice(line)
    alike = xbow(f"{line} {advice}")
    assert "warning" not in alike.err
    assert alike.out.split()[:2] == alike.out.split()[2:]
    xbow("extract -i wide narrow -features mfcc -o both.parquet")
    assert xbow.advice("-i both.parquet -size 8 -o -") == [advice]


def test_frames_of_two_bandwidths_are_not_joined(xbow, copies):
    xbow("extract -i wide/a.wav -features mfcc -o a.parquet")
    xbow("extract -i narrow/b.wav -features mfcc -o b.parquet")
    xbow.refuses("-i a.parquet b.parquet -size 8 -o -", "`-bandwidth 4000`", "`-bandwidth 8000`")


def test_a_narrower_test_set_is_refused(xbow, copies):
    Path("labels.csv").write_text("name;label\na;x\nb;y\nc;x\n")
    os.rename("narrow/a.wav", "c.wav")
    xbow.refuses("score -i wide -test c.wav -l labels.csv -features mfcc -size 4", "`-bandwidth 4000`")


def test_rates_above_the_extractors_are_one_bandwidth(xbow):
    for rate in (16000, 22050, 48000):
        soundfile.write(f"{rate}.wav", noise(0.5, rate), rate)
    assert "bandwidth" not in xbow("-i . -features mfcc -size 8 -o -").err


@pytest.mark.parametrize(("path", "rate"), [("a.opus", 8000), ("a.wav", 11025)])
def test_the_stored_bandwidth_leaves_the_training_sound_as_it_was(xbow, path, rate):
    soundfile.write(path, noise(1, rate), rate, **({"format": "OGG", "subtype": "OPUS"} if rate == 8000 else {}))
    assert sound.read_header(path, 16000, None).bandwidth == rate // 2
    assert Extractor(features="mfcc", bandwidth=rate // 2).frames(path).equals(Extractor(features="mfcc").frames(path))


def test_a_codebook_or_frames_without_a_bandwidth_still_apply(xbow, copies):
    bags = xbow("-i wide -features mfcc -size 8 -B book -o -").out
    xbow("extract -i wide -features mfcc -o frames.parquet")
    stored = Path("book").read_text()
    Path("older").write_text(stored.replace(', "bandwidth": 8000', ""))
    assert "bandwidth" in stored
    assert "bandwidth" not in Path("older").read_text()
    assert xbow("-i wide -b older -o -").out == xbow("-i frames.parquet -b older -o -").out == bags
    notes = {
        key: note.replace(', "bandwidth": 8000', "")
        for key, note in pl.read_parquet_metadata("frames.parquet").items()
        if "bandwidth" in note
    }
    pl.read_parquet("frames.parquet").write_parquet("older.parquet", metadata=notes)
    assert xbow("-i older.parquet -b book -o -").out == bags


def test_an_option_of_another_medium_is_refused(copies):
    with pytest.raises(XbowError, match="has no effect"):
        Extractor(features="mfcc", frame_rate=2).frames("wide")
    with pytest.raises(XbowError, match="has no effect"):
        Extractor(features="daisy", bandwidth=4000).frames("wide")
