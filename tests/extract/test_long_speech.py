"""Long recordings, videos and bandwidths with pretrained models, which are tiny and have random weights."""

import os
import pickle
import tracemalloc
from pathlib import Path

import clips
import numpy as np
import pytest
import soundfile
from clips import noise
from numpy.testing import assert_allclose
from scipy.signal import resample_poly

from xbow import Extractor
from xbow.extract.interface import load_extractor
from xbow.extract.options import ExtractOptions

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}


def save(folder, kind, preprocessor, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SMALL, **settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    preprocessor.save_pretrained(folder)


@pytest.fixture
def extractor(xbow):
    small = {"conv_dim": (8,) * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
    save("model", "wav2vec2", transformers.Wav2Vec2FeatureExtractor(), **small)
    return load_extractor(ExtractOptions.of({"features": "hf:model"}))


@pytest.mark.parametrize("path", ["a.mp3", "a.flac", "a.ogg", "gsm.wav"])
def test_a_long_recording_is_read_to_its_end(extractor, path):
    if path == "gsm.wav":
        soundfile.write(path, noise(60, 8000), 8000, "GSM610")
    else:
        clips.write_without_length(path, 60)
    times = Extractor(features="hf:model").frames(path)["time"]
    assert_allclose(times, np.arange(len(times)) / 50, atol=1e-5)
    assert times[-1] == pytest.approx(60, abs=0.15)


def test_each_frame_comes_from_the_piece_that_has_its_context(extractor):
    soundfile.write("a.wav", signal := noise(70), 16000, "FLOAT")
    first, second, third = (extractor.hidden(signal[start * 16000 :][: 30 * 16000]) for start in (0, 26, 52))
    expected = np.vstack([first[:1400], second[100:1400], third[100:]])
    assert_allclose(Extractor(features="hf:model").transform(["a.wav"])[0], expected, atol=1e-5)


def test_cutting_takes_no_more_memory_for_a_longer_recording(extractor):
    peaks = []
    for seconds in (100, 400):
        soundfile.write("a.flac", noise(seconds), 16000)
        tracemalloc.start()
        n_pieces = sum(1 for _ in extractor.pieces("a.flac", extractor.header("a.flac")))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert n_pieces == 16
    assert peaks[1] < 1.2 * peaks[0]


def test_a_long_recording_with_a_late_fault_is_left_out_as_a_whole(xbow, extractor):
    soundfile.write("bad.wav", np.r_[noise(70), np.nan], 16000, "FLOAT")
    soundfile.write("good.wav", noise(1), 16000)
    xbow.refuses("extract -i . -features hf:model -o frames.csv", "bad.wav", "finite", "-skipUnusable")
    assert Extractor(features="hf:model", skip_unusable=True).frames(".")["name"].unique().to_list() == ["good.wav"]


def test_a_model_refuses_narrower_sound_with_advice_that_works(xbow, extractor):
    for folder in ("in/0", "in/1"):
        Path(folder).mkdir(parents=True)
    for number in range(6):
        soundfile.write(f"in/{number % 2}/{number}.wav", noise(0.5, seed=number), 16000, "FLOAT")
    soundfile.write("0.wav", resample_poly(noise(0.5), 1, 2), 8000, "FLOAT")
    learn = "score -i in -features hf:model -labelFromFolder -size 4 -folds 3 -B chain"
    xbow(learn)
    xbow.refuses("predict -b chain -i 0.wav -o -", "0.wav", "4,000 Hz")
    [advice] = xbow.advice("predict -b chain -i 0.wav -o -")
    xbow(f"{learn} {advice}")
    assert xbow("predict -b chain -i 0.wav -o -").out == xbow("predict -b chain -i in/0/0.wav -o -").out


def test_a_worker_in_another_folder_loads_the_same_model(extractor):
    sent = pickle.dumps(extractor)
    os.chdir("model")
    assert_allclose(pickle.loads(sent).hidden(noise(1)), extractor.hidden(noise(1)), atol=1e-5)


def test_two_models_fuse_the_sound_and_the_pictures_of_a_video(xbow, extractor):
    save("eyes", "dinov2", transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}), patch_size=16)
    clips.write("a.mp4", noise(2), clips.counting(50), codecs=("alac", "libx264"))
    streams = "-stream voice -i a.mp4 -features hf:model -stream face -i a.mp4 -features hf:eyes -frameRate 3"
    assert xbow(f"-size 1 -o - {streams}").out == "99.0;24.0\n"
