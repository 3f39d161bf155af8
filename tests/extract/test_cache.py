"""-cache and -precision."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from clips import noise
from PIL import Image
from polars.testing import assert_frame_equal

from xbow import Extractor
from xbow.extract.smile import Smile


@pytest.fixture
def extracted(xbow, monkeypatch):
    """Make three recordings, and return the list of those that openSMILE has been run on."""
    Path("in").mkdir()
    for number in range(3):
        soundfile.write(f"in/{number}.wav", noise(0.3, seed=number), 16000)
    names = []
    frames = Smile.frames
    monkeypatch.setattr(
        Smile, "frames", lambda own, path, *rest: names.append(Path(path).name) or frames(own, path, *rest)
    )
    return names


def test_only_new_content_and_new_recipes_are_extracted(extracted):
    expected = Extractor(features="mfcc").frames("in")
    for n_extracted in (6, 6):
        assert_frame_equal(Extractor(features="mfcc", cache="cache").frames("in"), expected)
        assert len(extracted) == n_extracted
    extracted.clear()
    shutil.copy("in/0.wav", "in/renamed.wav")
    before = os.stat("in/1.wav")
    soundfile.write("in/1.wav", noise(0.3, seed=9), 16000)
    os.utime("in/1.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    Extractor(features="mfcc", cache="cache").frames("in")
    assert extracted == ["1.wav"]
    Extractor(features="mfcc", cache="cache", bandwidth=4000).frames("in/0.wav")
    assert extracted == ["1.wav", "0.wav"]


@pytest.mark.parametrize("pattern", ["*.npz", "*.json"])
def test_damaged_entries_are_made_again(extracted, pattern):
    expected = Extractor(features="mfcc", cache="cache").frames("in")
    for path in Path("cache").rglob(pattern):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_frame_equal(Extractor(features="mfcc", cache="cache").frames("in"), expected)


def test_images_keep_their_places(xbow):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (70, 90), np.uint8)).save("a.png")
    line = "-i a.png -features daisy -size 4 -pyramid 2 -o -"
    assert xbow(line).out == xbow(f"{line} -cache cache").out == xbow(f"{line} -cache cache").out


def save_model(seed):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(seed)
    small = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    small |= {"conv_dim": (8,) * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model("wav2vec2", **small)).save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained("model")


def test_a_full_cache_needs_no_torch_and_a_partial_one_resumes(xbow):
    save_model(0)
    soundfile.write("long.flac", noise(60), 16000)
    line = "extract -i long.flac -features hf:model -cache cache -o"
    xbow(f"{line} first.csv")
    code = "import sys; sys.modules['torch'] = None; from xbow.cli import main; sys.exit(main(sys.argv[1:]))"
    subprocess.run([sys.executable, "-c", code, *line.split(), "second.csv"], check=True)
    first, second, third = sorted(Path("cache").rglob("*.npz"))
    stamps = [first.stat().st_mtime_ns, third.stat().st_mtime_ns]
    second.unlink()
    xbow(f"{line} third.csv")
    assert stamps == [first.stat().st_mtime_ns, third.stat().st_mtime_ns]
    assert Path("first.csv").read_text() == Path("second.csv").read_text()
    np.testing.assert_allclose(
        *(np.genfromtxt(f"{name}.csv", delimiter=";")[1:, 1:] for name in ("first", "third")), atol=1e-5
    )
    save_model(1)
    xbow(f"{line} other.csv")
    assert len(list(Path("cache").iterdir())) == 2


def test_the_precision_belongs_to_the_recipe(xbow):
    save_model(0)
    soundfile.write("a.wav", noise(1), 16000)
    full, half = (
        Extractor(features="hf:model", precision=own).transform(["a.wav"])[0] for own in ("float32", "bfloat16")
    )
    assert 0 < np.linalg.norm(full - half) < 0.1 * np.linalg.norm(full)
    out = xbow("-i a.wav -features hf:model -precision bfloat16 -encode functionals -B book -o -").out
    assert xbow("-i a.wav -b book -o -").out == out
    xbow("extract -i a.wav -features hf:model -o frames.parquet")
    xbow.refuses("-i frames.parquet -b book -o -", "-precision bfloat16", "-precision float32")
