"""Each family's frames against transformers' own, on tiny models with random weights."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from xbow import Extractor

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

SMALL = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}
SPEECH = SMALL | {"conv_dim": (8,) * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
WHISPER = {"d_model": 16, "encoder_layers": 4, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
WHISPER |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "day", "##s"]


def save(kind, preprocessor, **settings):
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **settings)).eval()
    with torch.no_grad():  # a norm that does nothing would hide whether it is applied
        for name, weights in model.named_parameters():
            weights += 0.3 * torch.randn_like(weights) * ("norm" in name.lower())
    model.save_pretrained("model")
    preprocessor.save_pretrained("model")
    return model


def record(path, seconds, seed=0):
    signal = np.random.default_rng(seed).uniform(-0.5, 0.5, int(16000 * seconds)).astype(np.float32)
    soundfile.write(path, signal, 16000, "FLOAT")
    return signal


def ours(inputs, **options):
    return Extractor(features="hf:model", **options).transform(inputs)


@torch.no_grad()
def theirs(model, inputs, layer, n_layers=4):
    output = model(**inputs, output_hidden_states=True)
    return (output.last_hidden_state if layer == n_layers else output.hidden_states[layer])[0].numpy()


@pytest.mark.parametrize("layer", [None, 0, 1, 4])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("wav2vec2", {}),
        ("wav2vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}),
        ("hubert", {}),
        ("wavlm", {}),
    ],
)
def test_the_wav2vec2_family(xbow, kind, settings, layer):
    model = save(kind, preprocess := transformers.Wav2Vec2FeatureExtractor(), **SPEECH, **settings)
    inputs = preprocess(record("a.wav", 0.5), sampling_rate=16000, return_tensors="pt")
    assert_allclose(ours(["a.wav"], layer=layer)[0], theirs(model, inputs, 2 if layer is None else layer), atol=1e-4)


@pytest.mark.parametrize("layer", [1, 4])
def test_whisper_without_its_padding(xbow, layer):
    model = save("whisper", preprocess := transformers.WhisperFeatureExtractor(), **WHISPER)
    inputs = preprocess(record("a.wav", 30), sampling_rate=16000, return_tensors="pt")
    record("short.wav", 0.5)
    whole, short = ours(["a.wav", "short.wav"], layer=layer)
    assert_allclose(whole, theirs(model.encoder, inputs, layer), atol=1e-4)
    assert len(short) == 25


@pytest.mark.parametrize("layer", [None, 1])
@pytest.mark.parametrize("kind", ["dinov2", "vit"])
def test_the_patches_of_an_image(xbow, kind, layer):
    preprocess = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})
    model = save(kind, preprocess, image_size=32, patch_size=8, **SMALL)
    (image := Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 50, 3), dtype=np.uint8))).save("a.png")
    assert_allclose(
        ours(["a.png"], layer=layer)[0],
        theirs(model, preprocess(image, return_tensors="pt"), layer or 4)[1:],
        atol=1e-4,
    )


def bert():
    tokeniser = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)})
    return save("bert", tokeniser, vocab_size=len(WORDS), max_position_embeddings=34, **SMALL), tokeniser


def test_the_tokens_of_a_text(xbow):
    (model, tokeniser), texts = bert(), ["Good days", "", "bad"]
    for frames, text in zip(ours(texts), texts, strict=True):
        assert_allclose(frames, theirs(model, tokeniser(text, return_tensors="pt"), 4), atol=1e-4)


@pytest.mark.parametrize("n_words", [32, 33, 57, 200])
def test_each_token_of_a_long_text_gives_one_frame(xbow, n_words):
    model, tokeniser = bert()
    with torch.no_grad():
        model.embeddings.position_embeddings.weight.zero_()  # the input layer then shows which token it is
    model.save_pretrained("model")
    text = " ".join(np.random.default_rng(0).choice(WORDS[5:8], n_words))
    expected = [theirs(model, {"input_ids": torch.tensor([[token]])}, 0)[0] for token in tokeniser(text)["input_ids"]]
    assert_allclose(ours([text], layer=0)[0], expected, atol=1e-5)


def test_a_long_recording_has_a_frame_for_every_step_and_no_file_changes_another(xbow):
    save("wav2vec2", transformers.Wav2Vec2FeatureExtractor(), **SPEECH)
    record("long.wav", 70)
    record("short.wav", 1, seed=1)
    table = Extractor(features="hf:model", threads=2).frames(["long.wav", "short.wav"])
    assert_allclose(table.filter(name="long.wav")["time"], np.arange(3499) / 50, atol=1e-5)
    assert_array_equal(table.filter(name="short.wav").drop("name", "time"), ours(["short.wav"], threads=1)[0])


def test_a_model_predicts_from_a_recording(xbow):
    save("whisper", transformers.WhisperFeatureExtractor(), **WHISPER)
    for number in range(6):
        Path(f"in/{number % 2}").mkdir(parents=True, exist_ok=True)
        soundfile.write(
            f"in/{number % 2}/{number}.wav", np.sin(np.arange(8000) * (0.1 + number % 2 + number / 100)), 16000
        )
    xbow("score -i in -features hf:model -layer 1 -labelFromFolder -size 2 -encode vlad -folds 3 -B chain")
    assert xbow("predict -b chain -i in/1/3.wav -o -").out.splitlines()[1].startswith("3.wav;1;")
    xbow.refuses("predict -b chain -i in/1/3.wav -layer 2 -o -", "-layer 1", "-layer 2")
    Path("model").rename("moved")
    xbow.refuses("predict -b chain -i in/1/3.wav -o -", "which is not here")
    assert xbow("predict -b chain -i in/1/3.wav -features hf:moved -o -").out.splitlines()[1].startswith("3.wav;1;")


def test_what_cannot_be_loaded_safely_is_refused(xbow):
    model, _ = bert()
    Path("a.txt").write_text("good day")
    line = "extract -i a.txt -features hf:model -o out.csv"
    xbow.refuses(f"{line} -layer 5", "has 4 layers")
    xbow.refuses(f"{line} -device abacus", "-device cpu")
    Path("model/model.safetensors").unlink()
    torch.save(model.state_dict(), "model/pytorch_model.bin")
    xbow.refuses(line, "safetensors")
    Path("model/own.py").write_text("open('ran', 'w')")
    Path("model/config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    xbow.refuses(line, "code of its own")
    Path("model/config.json").write_text(json.dumps({"model_type": "gpt2"}))
    xbow.refuses(line, "unsupported type gpt2")


def test_without_a_network_there_is_one_clear_error(xbow):
    Path("a.txt").write_text("good day")
    line = [sys.executable, "-m", "xbow", "extract", "-i", "a.txt", "-features", "hf:some/model", "-o", "out.csv"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "cache"}
    [message] = subprocess.run(line, env=offline, capture_output=True, text=True).stderr.splitlines()
    assert "hub cannot be reached" in message
