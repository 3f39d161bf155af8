"""Train word vectors on Wikipedia, and compare them with word counts on the sentiment of tweets.

See docs/word-vectors.md. The text is by English Wikipedia's authors (CC BY-SA), WordSim-353 by Finkelstein et al.
(2002), and the tweets are TweetEval's, with labels from SemEval-2017 task 4 (Rosenthal et al.).
"""

import gzip
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from gensim.models import KeyedVectors
from scipy.sparse import csr_array, hstack, load_npz, save_npz
from tutorial import load_bags, report, score, scratch, xbow

COUNTS = "-minTermFreq 2 -log -idf -norm l2"
VECTORS = "-size 1000 -a 10 -log -idf -norm l2"
PARTS = ("train", "test")


def prepare(data: Path) -> None:
    """Drop Wikipedia's markup lines, and set every fifth tweet aside for the test."""
    with gzip.open(data / "enwiki.txt.gz") as lines, open("wikipedia.txt", "wb") as file:
        file.writelines(line for line in lines if not line.startswith((b"<doc", b"</doc")))

    def column(kind: str) -> list[bytes]:
        return [line for p in ("val", "test") for line in (data / f"tweets/{p}_{kind}.txt").read_bytes().splitlines()]

    tweets = pl.DataFrame({"text": column("text"), "label": column("labels")}).cast(pl.String).with_row_index("name")
    tweets.filter(pl.col("name") % 5 != 0).write_parquet("train_text.parquet")
    tweets.filter(pl.col("name") % 5 == 0).write_parquet("test_text.parquet")


def make_bags(kind: str, recipe: str) -> None:
    xbow(f"-i train_{kind}.parquet {recipe} -B codebook -o train_{kind}.npz")
    xbow(f"-i test_{kind}.parquet -b codebook -o test_{kind}.npz")


def join(part: str) -> None:
    """Put the two bags of each tweet side by side. Both files have every tweet, in the same order."""
    counts, vectors = (load_bags(f"{part}_{kind}.npz") for kind in ("text", "vectors"))
    assert (counts["names"] == vectors["names"]).all()
    save_npz("joined.npz", hstack([load_npz(f"{part}_text.npz"), csr_array(vectors["bags"])], "csr"))
    np.savez(f"{part}_both.npz", **counts | load_bags("joined.npz"))


if __name__ == "__main__":
    with scratch(__doc__, "enwiki.txt.gz", "wordsim353.txt", "tweets") as (data, seeds):
        prepare(data)
        make_bags("text", COUNTS)
        scores = defaultdict(list)
        for seed in seeds:
            xbow(f"embed -i wikipedia.txt -seed {seed} -o vectors.txt")
            vectors = KeyedVectors.load_word2vec_format("vectors.txt")
            _, spearman, unknown = vectors.evaluate_word_pairs(data / "wordsim353.txt")
            print(f"seed {seed}: Spearman {spearman[0]:.3f}, without the {unknown:.1f}% of pairs that are unknown")
            for part in PARTS:
                xbow(f"extract -i {part}_text.parquet -features vectors.txt -o {part}_vectors.parquet")
            make_bags("vectors", f"{VECTORS} -seed {seed}")
            for part in PARTS:
                join(part)
            for kind in ("text", "vectors", "both"):
                scores[kind].append(score(f"-train train_{kind}.npz -test test_{kind}.npz -task classes -seed {seed}"))
        for kind, title in (("text", "word counts"), ("vectors", "bags of word vectors"), ("both", "both")):
            report(title, scores[kind])
