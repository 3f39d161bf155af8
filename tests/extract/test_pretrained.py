"""Each family's frames against transformers' own, on tiny models with random weights."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import FIXTURES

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


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_what_cannot_be_loaded_safely_is_refused(xbow):
    model, _ = bert()
    Path("a.txt").write_text("good day")
    line = "extract -i a.txt -features hf:model -o out.csv"
    xbow.refuses(f"{line} -layer 5", "has 4 layers")
    xbow.refuses(f"{line} -device abacus", "-device cpu")
    xbow.refuses(f"{line} -features hf:model@v1", "is a folder")
    Path("model/model.safetensors").unlink()
    xbow.refuses(line, "model.safetensors", "pytorch_model.bin")
    torch.save(model.state_dict() | {"more": MakesAFolder()}, "model/pytorch_model.bin")
    xbow.refuses(line, "more than weights")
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


def save_as_pickle(model, folder="model"):
    Path(folder, "model.safetensors").unlink()
    torch.save(model.state_dict(), f"{folder}/pytorch_model.bin")


def tune(model, key):
    with torch.no_grad():
        model.get_parameter(key)[-1, -1] += 0.5
    model.save_pretrained("model")


def test_a_model_is_known_by_the_weights_that_are_run(xbow):
    model = save("whisper", transformers.WhisperFeatureExtractor(), **WHISPER)
    record("a.wav", 1)
    learned = xbow("-i a.wav -features hf:model -layer 2 -size 4 -encode vlad -B book -o -").out
    line = "-i a.wav -b book -o -"
    tune(model, "encoder.layers.2.self_attn.q_proj.weight")
    tune(model, "decoder.embed_positions.weight")
    assert xbow(line).out == learned
    save_as_pickle(model)
    assert xbow(line).out == learned
    tune(model, "encoder.layers.1.self_attn.q_proj.weight")
    xbow.refuses(line, "checksum")


def test_weights_that_are_drawn_at_random_and_never_run_do_not_count(xbow):
    model, _ = bert()
    model.pooler = None
    model.save_pretrained("model")
    Path("a.txt").write_text("good day")
    assert xbow("-i a.txt -features hf:model -size 2 -B book -o -").out == xbow("-i a.txt -b book -o -").out


def test_a_stored_recipe_without_a_checksum_applies_and_is_checked(xbow):
    shutil.copytree(FIXTURES / "v2-recipes", ".", dirs_exist_ok=True)
    line = "-i texts.csv -b model.codebook -o -"
    bags = np.loadtxt(xbow(line).out.splitlines(), delimiter=";")
    assert_allclose(bags, np.loadtxt("model.csv", delimiter=";"), atol=1e-4)
    tune(transformers.AutoModel.from_pretrained("model"), "embeddings.word_embeddings.weight")
    xbow.refuses(line, "digest")


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "xlm-roberta", "camembert", "electra", "mpnet"])
def test_a_text_model_without_its_tokeniser_is_refused(xbow, kind):
    config = transformers.AutoConfig.for_model(kind, vocab_size=9, **SMALL)
    transformers.AutoModel.from_config(config).save_pretrained("model")
    Path("a.txt").write_text("good day")
    xbow.refuses("extract -i a.txt -features hf:model -o out.csv", "no tokeniser")


COMMITS = {"main": "a" * 40, "v1": "b" * 40}


class Hub(BaseHTTPRequestHandler):
    """Has the model some/model, with each revision in the folder of its commit, and the gated some/gated."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.asked.append(self.path)
        path = self.path.partition("?")[0].removeprefix("/api/models") + "///"
        name, kind, revision, file = path.split("/")[2:6]
        commit = COMMITS.get(revision or "main", revision)
        headers, body = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(f"{commit}{file}".encode()).hexdigest()}, b""
        if name == "gated":
            headers["X-Error-Code"] = "GatedRepo"
        elif commit not in COMMITS.values():
            headers = {"X-Error-Code": "RevisionNotFound"}
        elif kind != "resolve":
            body = json.dumps([] if kind == "tree" else {"id": "some/model", "sha": commit}).encode()
        elif Path(commit, file).is_file():
            body = Path(commit, file).read_bytes()
        else:
            headers["X-Error-Code"] = "EntryNotFound"
        self.send_response(401 if name == "gated" else 200 if body else 404)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


def run_with_a_hub(*lines):
    """Return the errors and the paths that were asked for. The hub's address is fixed when its client is imported."""
    script = "import sys, xbow.cli\nfor line in sys.argv[1:]: xbow.cli.main(line.split())"
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.asked = []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": "home", "no_proxy": "127.0.0.1"}
        done = subprocess.run([sys.executable, "-c", script, *lines], env=variables, capture_output=True, text=True)
        hub.shutdown()
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if line.startswith("xbow: error:")], hub.asked


def test_revisions_pickled_weights_and_gated_models_of_the_hub(xbow):
    model, _ = bert()
    Path("a.txt").write_text("good day")
    expected = xbow("-i a.txt -features hf:model -size 2 -encode vlad -o -").out
    shutil.copytree("model", COMMITS["v1"])
    save_as_pickle(model, COMMITS["v1"])
    tune(model, "encoder.layer.0.attention.self.query.weight")
    shutil.copytree("model", COMMITS["main"])
    errors, asked = run_with_a_hub(
        "-i a.txt -features hf:some/model@v1 -size 2 -encode vlad -B book -o learned.csv",
        "-i a.txt -b book -o applied.csv",
        "-i a.txt -b book -features hf:some/model -o out.csv",
        "-i a.txt -features hf:some/model@v9 -o out.csv",
        "-i a.txt -features hf:some/gated -o out.csv",
    )
    for error, words in zip(errors, ["hf:some/model@v1", "no such revision", "gated. Accept"], strict=True):
        assert words in error
    assert Path("learned.csv").read_text() == Path("applied.csv").read_text() == expected
    assert COMMITS["v1"] in Path("book").read_text()
    assert not [path for path in asked if "discussions" in path or "commits" in path]  # the start of a conversion


@pytest.fixture
def gpu(xbow, monkeypatch):
    """A speech model on a GPU that is the CPU in disguise. Returns the class whose forward pass is run."""
    model = save("wav2vec2", transformers.Wav2Vec2FeatureExtractor(), **SPEECH)
    for number in range(4):
        record(f"{number}.wav", 0.5, number)
    to = torch.Tensor.to
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("mps"))
    monkeypatch.setattr(torch.Tensor, "to", lambda own, *a, **k: own if "mps" in str(a) else to(own, *a, **k))
    monkeypatch.setattr("xbow.reading.media.BLOCK_FILES", 1)
    return type(model)


def test_a_gpu_runs_one_pass_at_a_time(gpu, monkeypatch):
    forward, running, n_at_once = gpu.forward, [], []

    def slow_forward(model, values):
        running.append(None)
        time.sleep(0.05)
        n_at_once.append(len(running))
        running.pop()
        return forward(model, values)

    monkeypatch.setattr(gpu, "forward", slow_forward)
    ours([f"{number}.wav" for number in range(4)], threads=4)
    assert n_at_once == [1] * 4


def failing(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("step", ["to", "forward"])
@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory (MPS allocated")]
)
def test_a_full_gpu_ends_the_run_and_is_no_files_fault(xbow, gpu, monkeypatch, step, error):
    monkeypatch.setattr(gpu, step, failing(error))
    line = "extract -i 0.wav 1.wav -features hf:model -skipUnusable -o out.csv"
    assert "leaving out" not in xbow.refuses(line, "out of memory on the device mps", "-device cpu").err


def test_a_gpu_that_runs_no_kernel_is_refused_before_the_work(xbow, gpu, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__matmul__", failing(RuntimeError("no kernel image is available")))
    xbow.refuses("extract -i 0.wav -features hf:model -o out.csv", "'mps'", "no kernel image", "-device cpu")
