"""Inputs of wide frames: a pretrained model's, or without the data folder a seeded stand-in's."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import xbow

SPEEDS = (0.9, 1, 1.1)
FRAMES_A_SHARD, FRAMES_AN_UTTERANCE = 100_000, 500
rng = np.random.default_rng(0)


def speech_embeddings(data: Path) -> list[np.ndarray]:
    """Layer 6 of wav2vec2 on EmoDB at three speeds."""
    import soundfile

    with tempfile.TemporaryDirectory() as folder:
        for file in sorted((data / "emodb").glob("*.wav")):
            signal, rate = soundfile.read(file)
            for speed in SPEEDS:
                soundfile.write(f"{folder}/{file.stem}-{speed}.wav", signal, round(rate * speed))
        extractor = xbow.Extractor(features="hf:facebook/wav2vec2-base-960h", layer=6)
        return extractor.transform(sorted(Path(folder).iterdir()))


def image_embeddings(data: Path) -> list[np.ndarray]:
    return xbow.Extractor(features="hf:facebook/dinov2-small").transform(sorted((data / "caltech5").glob("*/*.jpg")))


def stand_ins(n_frames: int, n_features: int, *, is_noise: bool) -> Iterator[np.ndarray]:
    """Unless they are noise, the frames lie mostly along a few axes, as embeddings do."""
    axes = rng.normal(size=(n_features, n_features)) / np.arange(1, n_features + 1)[:, None]
    for _ in range(n_frames // FRAMES_AN_UTTERANCE):
        frames = rng.standard_normal((FRAMES_AN_UTTERANCE, n_features), np.float32)
        yield frames if is_noise else frames @ axes.astype(np.float32)


def write_arrays(folder: Path, kind: str, n_frames: int, n_features: int, data: Path | None) -> None:
    """Write a .npy file for each utterance or image. Real frames are as many as the data gives."""
    real = {"wav2vec2": speech_embeddings, "dinov2": image_embeddings}
    arrays = real[kind](data) if data and kind in real else stand_ins(n_frames, n_features, is_noise=kind == "noise")
    folder.mkdir()
    for number, frames in enumerate(arrays):
        np.save(folder / f"{number:04}.npy", frames)


def write_shards(folder: Path, n_frames: int, n_features: int) -> None:
    """Write stand-ins as fairseq does: long arrays, each with a list of its utterances' lengths."""
    folder.mkdir()
    for number in range(n_frames // FRAMES_A_SHARD):
        utterances = list(stand_ins(FRAMES_A_SHARD, n_features, is_noise=False))
        np.save(folder / f"{number:02}.npy", np.vstack(utterances))
        (folder / f"{number:02}.len").write_text("".join(f"{len(frames)}\n" for frames in utterances))
