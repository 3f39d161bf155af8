"""Make one benchmark input: python inputs.py PATH [DATA_FOLDER].

The file's name says what it holds, as in frames-600000x39-timed-by6000.csv or texts-325000.csv. Frames are the
ComParE descriptors of EmoDB's training speakers, enlarged by perturbed copies, and texts are cut from Wikipedia.
Without the data folder, seeded stand-ins take their place.
"""

import gzip
import re
import sys
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from embeddings import write_arrays, write_shards

import xbow

TEST_SPEAKERS = ("03", "08", "09", "10")
N_SPEECH = 95_518
rng = np.random.default_rng(0)


def speech(data: Path | None, cache: Path) -> np.ndarray:
    if data is None:
        centres = rng.normal(size=(200, 130)) @ rng.normal(size=(130, 130)) / 11
        return (centres[rng.integers(200, size=N_SPEECH)] + rng.normal(size=(N_SPEECH, 130)) / 2) * np.logspace(
            -2, 3, 130
        )
    if not (path := cache / "emodb.parquet").exists():
        files = [file for file in sorted((data / "emodb").glob("*.wav")) if file.name[:2] not in TEST_SPEAKERS]
        xbow.Extractor(features="compare").write(files, path)
    return pl.read_parquet(path).drop("name", "time").to_numpy()


def frame_tables(source: np.ndarray, n_frames: int, n_features: int, by: int, name: str) -> Iterator[pl.DataFrame]:
    first = 38 if n_features <= 14 else 0  # few features are mostly cepstral ones, which start near here
    columns = (first + np.arange(n_features)) % source.shape[1]
    step = min(len(source), 20_000_000 // n_features)
    for start in range(0, n_frames, step):
        places = np.arange(start, min(start + step, n_frames))
        frames = source[places % len(source)][:, columns]
        if start >= len(source) or n_features > source.shape[1]:
            frames = frames + rng.normal(size=frames.shape) * source.std(axis=0)[columns] / 10
        keys = {"name": "clip" + pl.Series(places // by).cast(pl.String)}
        if "timed" in name:
            keys["time"] = pl.Series(places % by / 100).cast(pl.String)
        table = pl.DataFrame(keys).hstack(pl.DataFrame(frames.astype(np.float32)))
        yield table.with_columns(label=pl.Series(places // by % 5)) if "labelled" in name else table


def write_frames(path: Path, tables: Iterator[pl.DataFrame]) -> None:
    """Numbers have seven digits and an exponent, as openSMILE writes them."""
    style = {"float_scientific": True, "float_precision": 6, "separator": ";"}
    if path.suffix == ".parquet":
        pl.concat(tables).write_parquet(path)
    elif path.suffix in (".files", ".parquets", ".arrays"):
        path.mkdir()
        for (name,), part in pl.concat(tables).group_by("name"):
            if path.suffix == ".files":
                part.write_csv(path / f"{name}.csv", **style)
            elif path.suffix == ".parquets":
                part.write_parquet(path / f"{name}.parquet")
            else:
                np.save(path / name, part.drop("name").to_numpy(order="c"))
    else:
        with gzip.open(path, "wb", 6) if path.suffix == ".gz" else path.open("wb") as file:
            for number, table in enumerate(tables):
                if path.suffix == ".arff":
                    kinds = "".join(f"@attribute {c} {'string' if c == 'name' else 'numeric'}\n" for c in table.columns)
                    file.write(b"" if number else f"@relation frames\n{kinds}@data\n".encode())
                    table, style["separator"] = table.with_columns(name="'" + pl.col("name") + " take 1'"), ","
                file.write(table.write_csv(include_header=not number and path.suffix != ".arff", **style).encode())


def write_ratings(path: Path, n_windows: int, source: np.ndarray) -> None:
    """Rate every fourth frame of recordings of 100 s by how loud the two seconds around it are."""
    places = np.arange(0, 4 * n_windows, 4)
    loudness = np.convolve(np.resize(source[:, 38], 4 * n_windows), np.ones(200) / 200, "same")[places]
    names = "clip" + pl.Series(places // 10_000).cast(pl.String)
    pl.DataFrame({"name": names, "time": places % 10_000 / 100, "arousal": loudness}).write_csv(path)


def write_sheets(path: Path, n_recordings: int) -> None:
    """Each recording has ten ratings, in a file of its own or all in one."""
    places = np.arange(10 * n_recordings)
    names = "clip" + pl.Series(places // 10).cast(pl.String)
    table = pl.DataFrame({"name": names, "time": places % 10 / 10, "arousal": rng.normal(size=len(places))})
    if path.suffix == ".csv":
        table.write_csv(path)
        return
    path.mkdir()
    for (name,), part in table.group_by("name"):
        part.drop("name").write_csv(path / f"{name}.csv")


def write_classes(path: Path, n_bags: int, n_features: int) -> None:
    """Each class has ten bags of 50 frames, around a centre of its own."""
    bags = np.repeat(np.arange(n_bags), 50)
    frames = rng.normal(size=(n_bags // 10, n_features))[bags // 10] / 3 + rng.normal(size=(len(bags), n_features))
    names, labels = ("c" + pl.Series(numbers).cast(pl.String) for numbers in (bags, bags // 10))
    pl.DataFrame(np.float32(frames)).with_columns(name=names, label=labels).write_parquet(path)


def write_texts(path: Path, n_texts: int, data: Path | None) -> None:
    """Each text has 15 words."""
    if data is None:
        words = "w" + pl.Series(rng.zipf(1.2, 5_000_000) % 300_000).cast(pl.String)
    else:
        with gzip.open(data / "enwiki.txt.gz", "rt", encoding="utf-8") as file:
            text = " ".join(line for line in file if not line.startswith(("<doc", "</doc")))
        words = pl.Series(re.sub("[;\"']", "", text).split())
    places = np.arange(15 * n_texts)
    texts = words.gather((places + places // len(words)) % len(words)).reshape((n_texts, 15)).arr.join(" ")
    names = "text" + pl.int_range(n_texts, eager=True).cast(pl.String)
    pl.DataFrame({"name": names, "text": texts}).write_csv(path, separator=";")


def write_media(path: Path, kind: str, count: int) -> None:
    """Three seconds of noisy tones each, or blobs of 300 by 300 pixels."""
    from skimage import filters, io

    path.mkdir()
    for number in range(count):
        if kind == "images":
            blobs = filters.gaussian(rng.normal(size=(300, 300)), 3)
            io.imsave(path / f"{number}.png", np.uint8(255 * (blobs - blobs.min()) / np.ptp(blobs)))
            continue
        signal = np.sin(np.arange(48_000) * rng.uniform(0.04, 0.1)) + rng.normal(size=48_000) / 10
        with wave.open(str(path / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(np.int16(signal * 10_000).tobytes())


def write_experiment(folder: Path, data: Path | None) -> None:
    """Write ComParE frames, and labels with speakers. A name starts with its speaker, and then has its emotion."""
    folder.mkdir()
    if data:
        frames = xbow.Extractor(features="compare").frames(data / "emodb")
    else:
        frames = pl.concat(frame_tables(speech(None, folder), N_SPEECH, 130, 180, "timed"))
        number = pl.col("name").rle_id()
        frames = frames.with_columns(name=pl.format("0{}a00{}{}", number % 10, number % 7, number))
    frames.write_parquet(folder / "frames.parquet")
    names = frames.select(pl.col("name").unique(maintain_order=True))
    labels = names.with_columns(speaker=pl.col("name").str.head(2), emotion=pl.col("name").str.slice(5, 1))
    labels.write_csv(folder / "labels.csv")


def main(path: Path, data: Path | None = None) -> None:
    kind, count, n_features = re.match(r"(\w+)-(\d+)(?:x(\d+))?", path.name).groups()
    draft = path.with_name(f"draft-{path.name}")
    if path.suffix == ".tenfold":
        if not path.with_suffix("").exists():
            main(path.with_suffix(""), data)
        draft.mkdir()
        for number in range(10):
            if ".parquet" in path.suffixes:  # windows of other recordings
                frames = pl.scan_parquet(path.with_suffix("")).with_columns(pl.col("name") + f"-{number}")
                frames.sink_parquet(draft / f"{number}.parquet")
            else:
                (draft / f"{number}.csv").symlink_to(path.with_suffix(""))
    elif kind == "frames":
        by = re.search(r"by(\d+)", path.name)
        tables = frame_tables(
            speech(data, path.parent), int(count), int(n_features), int(by[1]) if by else 280, path.name
        )
        write_frames(draft, tables)
    elif path.suffix == ".arrays":
        write_arrays(draft, kind, int(count), int(n_features), data)
    elif kind == "shards":
        write_shards(draft, int(count), int(n_features))
    elif kind == "experiment":
        write_experiment(draft, data)
    elif kind == "ratings":
        write_ratings(draft, int(count), speech(data, path.parent))
    elif kind == "sheets":
        write_sheets(draft, int(count))
    elif kind == "classes":
        write_classes(draft, int(count), int(n_features))
    elif kind == "texts":
        write_texts(draft, int(count), data)
    else:
        write_media(draft, kind, int(count))
    draft.rename(path)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
