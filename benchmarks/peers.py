"""What an expert would write instead of using xbow, and the floor of a job. They take xbow's options.

python peers.py faiss|random|text|floor -i FILE -o FILE [options]
"""

import argparse

import numpy as np
import polars as pl

MAX_SAMPLE = 500_000  # as in xbow


def read(options: argparse.Namespace) -> tuple[pl.DataFrame, list[np.ndarray]]:
    """Return the names and times, and each codebook's standardised features."""
    with open(options.i) as file:
        headings = file.readline().strip().split(";")
    schema = {heading: pl.String if heading in ("name", "text") else pl.Float32 for heading in headings}
    table = pl.read_csv(options.i, separator=";", schema=schema, quote_char=None)
    keys = table.select(heading for heading in headings if not heading.startswith("column"))
    if options.peer == "text" or "text" in headings:
        return keys, []
    frames = table.drop(keys.columns).to_numpy(order="c", writable=True)
    if options.peer != "floor":
        frames -= frames.mean(axis=0, dtype=np.float64).astype(np.float32)
        frames /= np.sqrt(np.einsum("ij,ij->j", frames, frames) / (len(frames) - 1))
    return keys, np.hsplit(frames, 2 if "2[" in options.attributes else 1)


def write(options: argparse.Namespace, counts: list[np.ndarray]) -> None:
    bags = np.log10(np.hstack(counts) + 1, dtype=np.float32)
    pl.DataFrame(bags).write_csv(options.o, separator=";", include_header=False)


def with_faiss(options: argparse.Namespace) -> None:
    import faiss

    keys, groups = read(options)
    owners, rng, counts = keys["name"].rle_id().to_numpy().astype(np.int64), np.random.default_rng(0), []
    for frames in map(np.ascontiguousarray, groups):
        if options.peer == "random":
            words = frames[rng.choice(len(frames), options.size, replace=False)]
        else:
            sample = frames[rng.choice(len(frames), MAX_SAMPLE, replace=False)] if len(frames) > MAX_SAMPLE else frames
            kmeans = faiss.Kmeans(
                frames.shape[1],
                options.size,
                niter=500 if options.c == "kmeans++" else 0,  # it stops when the error no longer changes
                init_method=faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS,
                max_points_per_centroid=MAX_SAMPLE,
                min_points_per_centroid=1,
                check_input_data_for_NaNs=False,
            )
            kmeans.train(sample)
            words = kmeans.centroids
        places = owners[:, None] * options.size + faiss.knn(frames, words, options.a)[1]
        counts.append(np.bincount(places.ravel(), minlength=(owners[-1] + 1) * options.size).reshape(-1, options.size))
    write(options, counts)


def text(options: argparse.Namespace) -> None:
    from sklearn.datasets import dump_svmlight_file
    from sklearn.feature_extraction.text import CountVectorizer

    texts = read(options)[0]["text"].str.replace_all(r"[.,;:()?!*]", "").str.to_uppercase().to_list()
    counts = CountVectorizer(analyzer=str.split).fit_transform(texts)
    counts = counts[:, np.flatnonzero(np.asarray(counts.sum(axis=0)) >= options.minTermFreq)]
    dump_svmlight_file(counts, np.zeros(len(texts), int), options.o, zero_based=False)


def floor(options: argparse.Namespace) -> None:
    """Only the imports, polars' parse, and one product of all frames with all words."""
    import click  # noqa: F401

    buffer = np.empty((1024, options.size), np.float32)
    for frames in read(options)[1]:
        words = np.ascontiguousarray(frames[: options.size].T)
        for start in range(0, len(frames) - len(buffer), len(buffer)):
            np.matmul(frames[start : start + len(buffer)], words, out=buffer)


if __name__ == "__main__":
    peers = {"faiss": with_faiss, "random": with_faiss, "text": text, "floor": floor}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("peer", choices=peers)
    for flag, default in {
        "i": "",
        "o": "",
        "attributes": "",
        "c": "",
        "size": 500,
        "a": 1,
        "minTermFreq": 1,
    }.items():
        parser.add_argument(f"-{flag}", type=type(default), default=default)
    for switch in ("-standardizeInput", "-log", "-writeName", "-writeTimeStamp"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("-t", nargs=2)
    arguments = parser.parse_args()
    peers[arguments.peer](arguments)
