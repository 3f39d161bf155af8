"""Train word vectors on Wikipedia, and compare them with word counts on the sentiment of tweets.

See docs/recipe.md. The text is by English Wikipedia's authors (CC BY-SA), WordSim-353 by Finkelstein et al.
(2002), and the tweets are TweetEval's, with labels from SemEval-2017 task 4 (Rosenthal et al.).
"""

import gzip

from gensim.models import KeyedVectors
from tutorial import report, scratch, tweets

import xbow

COUNTS = {"min_term_freq": 2}
VECTORS = {"features": "vectors.txt", "size": 1000, "assignments": 10}
WEIGHTING = {"log": True, "idf": True, "norm": "l2"}
STREAMS = {
    "word counts": {"counts": COUNTS},
    "bags of word vectors": {"vectors": VECTORS},
    "both": {"counts": COUNTS, "vectors": VECTORS},
}

if __name__ == "__main__":
    with scratch(__doc__, "enwiki.txt.gz", "wordsim353.txt", "tweets") as (data, seeds):
        with gzip.open(data / "enwiki.txt.gz") as lines, open("wikipedia.txt", "wb") as file:
            file.writelines(line for line in lines if not line.startswith((b"<doc", b"</doc")))
        train, test = tweets(data / "tweets")
        scores: dict[str, list[xbow.Score]] = {title: [] for title in STREAMS}
        for seed in seeds:
            xbow.Cbow(seed=seed).train("wikipedia.txt").save("vectors.txt")
            vectors = KeyedVectors.load_word2vec_format("vectors.txt")
            _, spearman, unknown = vectors.evaluate_word_pairs(data / "wordsim353.txt")
            print(f"seed {seed}: Spearman {spearman[0]:.3f}, without the {unknown:.1f}% of pairs that are unknown")
            for title, streams in STREAMS.items():
                scores[title].append(xbow.score(train, test=test, streams=streams, seed=seed, **WEIGHTING))
        for title, own in scores.items():
            report(title, own)
