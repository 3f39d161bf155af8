"""The pictures and the sound of videos."""

from fractions import Fraction
from pathlib import Path

import clips
import numpy as np
import polars as pl
import pytest
import soundfile
from clips import FPS, counting, noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from xbow import Extractor
from xbow.extract import video

LOSSLESS = ("pcm_s16le", "png")


def textures(n_pictures, seed=0):
    smooth = gaussian_filter(np.random.default_rng(seed).random((n_pictures, 48, 64)), (0, 2, 2))
    return list((255 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8))


def shown(path, times):
    return [np.asarray(picture.convert("L")) for picture in video.pictures_at(path, np.array(times))]


@pytest.mark.parametrize(
    ("path", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.mts", "libx264"), ("a.avi", "mpeg4")]
)
def test_each_time_gets_the_picture_on_show_wherever_decoding_starts(xbow, path, codec):
    clips.write(path, pictures=[3 * picture for picture in counting(80)], codecs=(None, codec))
    times = video.picture_times(video.read_header(path), 7)
    assert_allclose(times, np.arange(23) / 7, atol=1e-9)
    in_one_go = shown(path, times)
    assert_allclose([picture.mean() / 3 for picture in in_one_go], np.arange(23) * FPS // 7, atol=0.7)
    assert_array_equal([shown(path, [time])[0] for time in times], in_one_go)


@pytest.mark.parametrize("kind", ["daisy", "sift"])
def test_the_frames_of_a_video_are_those_of_its_pictures(xbow, monkeypatch, kind):
    monkeypatch.setattr("xbow.extract.pictures.PIECE_PICTURES", 2)
    clips.write("a.mov", pictures=(pictures := textures(25)), codecs=LOSSLESS)
    table = Extractor(features=kind).frames("a.mov")
    assert_allclose(table["time"].unique(maintain_order=True), [0, 0.2, 0.4, 0.6, 0.8], rtol=1e-6)
    for picture, own in zip(pictures[::5], table.partition_by("time"), strict=True):
        Image.fromarray(picture).save("still.png")
        assert_array_equal(own.drop("name", "time"), Extractor(features=kind).transform(["still.png"])[0])


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_video_is_turned_as_a_player_does(xbow, turns, is_mirrored):
    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=is_mirrored)

    clips.write("a.mov", pictures=(pictures := textures(2)), codecs=LOSSLESS, prepare=turn)
    upright = np.rot90(pictures[0], turns)
    assert_array_equal(shown("a.mov", [0])[0], np.fliplr(upright) if is_mirrored else upright)


def test_pixels_are_made_square(xbow):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    clips.write("a.mp4", pictures=counting(2), prepare=widen)
    assert shown("a.mp4", [0])[0].shape == (48, 96)


@pytest.mark.parametrize("path", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("starts", [(1, 0), (0, 1)])
def test_sound_or_pictures_that_start_late_keep_their_times(xbow, path, starts):
    sound = noise(2)
    sound[:16000] = 0
    clips.write(path, sound, [4 * picture for picture in counting(50)], starts=starts, codecs=("alac", "libx264"))
    heard = Extractor(features="compare").frames(path)
    assert heard["time"][0] == starts[0]
    assert heard.filter(pl.col("pcm_RMSenergy_sma") > 0.1)["time"][0] == pytest.approx(starts[0] + 1, abs=0.03)
    seen = Extractor(features="daisy", frame_rate=2).frames(path)["time"].unique(maintain_order=True)
    assert_array_equal(seen, starts[1] + np.arange(4) / 2)
    assert shown(path, [starts[1] + 1])[0].mean() == pytest.approx(4 * FPS, abs=2)


@pytest.fixture
def folder(xbow):
    Path("clips").mkdir()
    for seed in range(3):
        clips.write(f"clips/{seed}.mp4", noise(2, seed=seed), textures(50, seed))


@pytest.mark.parametrize(("windows", "n_bags"), [("", 3), ("-t 1 0.5", 12)])
def test_sound_and_pictures_are_fused_from_one_folder(xbow, folder, windows, n_bags):
    streams = {"voice": "-i clips -features mfcc -size 4", "face": "-i clips -features daisy -frameRate 4 -size 3"}
    both = " ".join(f"-stream {name} {line}" for name, line in streams.items())
    fused = xbow(f"{windows} -B book -o - {both}").out
    voice, face = (xbow(f"{windows} {line} -o -").out.split() for line in streams.values())
    assert fused.split() == [f"{left};{right}" for left, right in zip(voice, face, strict=True)]
    assert len(face) == n_bags
    assert xbow(f"{windows} -b book -o - -stream voice -i clips -stream face -i clips").out == fused


def test_the_frame_rate_is_stored_and_a_codebook_takes_videos_and_images(xbow, folder):
    Image.fromarray(textures(1)[0]).save("still.png")

    def n_frames(line):
        return sum(map(float, xbow(f"{line} -o -").out.split()[0].split(";")))

    xbow("-i clips -features daisy -frameRate 2 -size 3 -B of_videos")
    xbow("-i still.png -features daisy -size 3 -B of_images")
    assert n_frames("-i clips -b of_videos") == 4 * n_frames("-i still.png -b of_videos") == 60
    assert n_frames("-i clips -b of_images -frameRate 3") == 90
    xbow.refuses("-i clips -b of_videos -frameRate 3 -o -", "-frameRate 2")
    assert Extractor(features="daisy").frames(["still.png", "clips/0.mp4"]).height == 11 * 15


def test_a_folder_gives_its_videos_only_if_it_has_no_recordings(xbow, folder):
    soundfile.write("clips/0.wav", noise(1), 16000)
    assert "passing over 3 files" in xbow("extract -i clips -features mfcc -o frames.parquet").err
    assert pl.read_parquet("frames.parquet")["name"].unique().to_list() == ["0.wav"]


def test_a_video_without_sound_is_unusable_as_a_recording(xbow, folder):
    clips.write("clips/mute.mp4", pictures=textures(5))
    line = "-o - -stream voice -i clips -features mfcc -size 2 {} -stream face -i clips -features daisy -size 2"
    xbow.refuses(line.format(""), "mute.mp4", "has no sound", "-skipUnusable")
    assert xbow(line.format("-skipUnusable -missing zero")).out.split()[3].startswith("0.001;0.001;")


@pytest.mark.parametrize("path", ["a.mp4", "a.mkv", "a.avi"])
def test_a_video_that_is_cut_short_is_refused(xbow, path):
    clips.write(path, pictures=textures(50), options={"movflags": "faststart"} if path == "a.mp4" else {})
    Path(path).write_bytes(Path(path).read_bytes()[: Path(path).stat().st_size // 2])
    xbow.refuses(f"extract -i {path} -features daisy -o -", "cut short")


def test_blank_pictures_have_no_interest_points_and_a_blank_video_is_unusable(xbow):
    clips.write("a.mov", pictures=counting(5) + textures(5), codecs=LOSSLESS)
    assert_allclose(Extractor(features="sift").frames("a.mov")["time"].unique(), [0.2])
    clips.write("blank.mov", pictures=counting(10), codecs=LOSSLESS)
    xbow.refuses("extract -i blank.mov -features sift -o -", "no interest points")


def test_a_long_video_is_left_out_as_a_whole(xbow, folder):
    clips.write("clips/tiny.mp4", pictures=counting(200, shape=(16, 16)))
    assert "tiny.mp4" in xbow("extract -i clips -features daisy -skipUnusable -o frames.parquet").err
    assert pl.read_parquet("frames.parquet")["name"].n_unique() == 3
