"""The jobs. An input's name says what it holds (see inputs.py)."""

from dataclasses import dataclass

USUAL = "-standardizeInput -log"
SPEECH = "frames-95518x130-timed.csv"
COMPARE = "-attributes nt1[65]2[65]"
ALL = "-attributes nt1[130]"


@dataclass(frozen=True)
class Job:
    title: str
    input: str
    options: str = ""
    rivals: tuple[str, ...] = ("openXBOW",)
    ending: str = "csv"


PEERS = ("openXBOW", "faiss", "random", "floor")
HEADLINE = [
    Job("ComParE, one codebook", SPEECH, f"{ALL} {USUAL} -size 1000 -a 5", PEERS),
    Job("ComParE, two codebooks", SPEECH, f"{COMPARE} {USUAL} -size 1000 -a 5", PEERS),
    Job("A million frames", "frames-1000000x13.csv", f"{USUAL} -size 500 -a 5", PEERS),
    Job("Many assignments", SPEECH, f"{ALL} {USUAL} -size 2000 -a 200", PEERS),
    Job("Windows", "frames-600000x39-timed-by6000.csv", f"{USUAL} -t 4 0.1 -size 100", ("openXBOW", "floor")),
    Job("Text", "texts-325000.csv", "-attributes n0 -minTermFreq 200", ("openXBOW", "text", "floor"), "libsvm"),
    Job("k-means", SPEECH, f"{COMPARE} {USUAL} -c kmeans++ -size 500", ("faiss",)),
    Job("Tutorial size", "frames-7700x14.csv", "-size 500 -a 5", ("openXBOW", "floor")),
]

# With ten times the rows. openXBOW takes minutes and most of the memory, so it runs once.
TENFOLD = {
    "ComParE, one codebook": ("openXBOW", "faiss"),
    "A million frames": ("faiss",),
    "Windows": (),
    "Text": ("text",),
}

KMEANS = [
    ("wav2vec2", "wav2vec2-223000x768.arrays", 500),
    ("wav2vec2", "wav2vec2-223000x768.arrays", 1000),
    ("DINOv2", "dinov2-63000x384.arrays", 500),
    ("Normal noise", "noise-200000x256.arrays", 500),
]

# Each runs as written and with ten times the rows. Where openXBOW lacks a feature or is wrong, it is no rival.
SMALL, TIMED, TEXTS = "frames-30000x39.csv", "frames-30000x39-timed-by3000.csv", "texts-30000.csv"
WIDE = [
    Job("3 features", "frames-200000x3.csv", USUAL),
    Job("2,048 features", "frames-2000x2048.csv", USUAL),
    Job("16,384 words", "frames-20000x39.csv", f"{USUAL} -size 16384"),
    Job("1,000 assignments", "frames-10000x39.csv", f"{USUAL} -size 2000 -a 1000"),
    Job("Raw features", "frames-20000x130.csv", "-size 1000 -a 5"),
    Job("One-frame bags", "frames-100000x13-by1.csv", "-size 500", ending="libsvm"),
    Job("One bag", "frames-100000x13-by99999999.csv", USUAL),
    Job("ARFF with quoted names", "frames-30000x39.arff", f"{USUAL} -writeName", ending="arff"),
    Job("gzip", "frames-30000x39.csv.gz", USUAL, ()),
    Job("Parquet", "frames-30000x39.parquet", USUAL, (), "parquet"),
    Job(".npy files", "frames-30000x39.arrays", USUAL, (), "npz"),
    Job("Weighting", SMALL, "-normalizeInput -idf -norm 3 -standardizeOutput -e 2 0.1 -oi indexes"),
    Job("Shared features", SMALL, "-attributesAlt nm[39]_[1-20][10-39][1+39]"),
    Job("Windows of 60 s", TIMED, f"{USUAL} -t 60 0.1 -size 100 -writeName -writeTimeStamp"),
    Job("Runs of words", SMALL, f"{USUAL} -size 100 -a 2 -unigram 100 -bigram 500 -trigram 500"),
    Job("-supervised", "frames-30000x39-labelled.csv", f"{USUAL} -supervised"),
    Job("-reduce", SMALL, f"{USUAL} -size 2000 -reduce 0.9"),
    Job("-gaussian and -off", SMALL, f"{USUAL} -a 10 -gaussian 3 -off 8"),
    Job("random", SMALL, f"{USUAL} -c random"),
    Job("pdf", SMALL, f"{USUAL} -c pdf"),
    Job("generic", "frames-30000x10.csv", f"{USUAL} -c generic"),
    Job("kmeans", SMALL, f"{USUAL} -c kmeans -size 100 -numTrain 20000"),
    Job("kmeans++norm", SMALL, "-c kmeans++norm -size 100 -numTrain 20000"),
    Job("em-kmeans++ with -gmm", "frames-30000x13.csv", f"{USUAL} -c em-kmeans++ -size 32 -gmm 2 -numTrain 20000"),
    Job("agglomerative", SMALL, f"{USUAL} -c agglomerative", ()),
    Job("divisive", SMALL, f"{USUAL} -c divisive", ()),
    Job("tree", SMALL, f"{USUAL} -c tree -size 4096", ()),
    Job("VLAD", SMALL, "-standardizeInput -size 64 -encode vlad", ()),
    Job("Fisher vectors", SMALL, "-standardizeInput -size 16 -c em++ -maxIter 20 -encode fisher", ()),
    Job("-gaussianizeInput and -pca", SMALL, "-gaussianizeInput -pca 20", ()),
    Job("-encode covariance", SMALL, "-encode covariance", ()),
    Job("-pyramid", TIMED, f"{USUAL} -pyramid 2,4", ()),
    Job("-auto", SMALL, "-auto", ()),
    Job("-auto on text", TEXTS, "-attributes n0 -auto", (), "libsvm"),
    Job("-nGram", TEXTS, "-attributes n0 -nGram 3 -minTermFreq 20 -log -idf -norm 3", ending="libsvm"),
    Job("-nCharGram", TEXTS, "-attributes n0 -nCharGram 3 -minTermFreq 200", ending="libsvm"),
]

# Each runs as a command and in Python, as written and with ten times the rows. They may use an earlier one's files.
CLASSES = "@frames-30000x39-labelled-by100.csv"
SCORES = {
    "score with no options, 2 folds": f"score -i {CLASSES} -folds 2 -o recipe.csv -B model",
    "score of counts by logistic regression": f"score -i {CLASSES} -folds 2 {USUAL} -classifier logistic -o counts.csv",
    "predict": f"predict -b model -i {CLASSES} -o a.csv",
    "compare": "compare recipe.csv counts.csv",
    "inspect, with the nearest frames": f"inspect model -i {CLASSES} -o a.csv",
}

# xbow alone. @name stands for that input's path. Each runs once, in order, so it may use an earlier one's file.
MILLION, LEARN = "frames-1000000x130.csv", "-standardizeInput -size 1000 -a 10 -B big -o a.csv"
LABELLED = "frames-95518x130-labelled-by95.csv"
TALKS, LONG_TALKS = (f"frames-{n_frames}x13-timed-by10000.parquet" for n_frames in (400_000, 4_000_000))
WINDOWS, RATED = "-t 2 0.04", "ratings-100000.csv"
SINGLE = {
    "Learn from a million frames of 130 features": f"-i @{MILLION} {LEARN}",
    "Learn from ten times that file": f"-i @{MILLION}.tenfold -name name {LEARN}",
    "Apply that codebook to the million": f"-i @{MILLION} -b big -o a.csv",
    "Apply it to ten times that file": f"-i @{MILLION}.tenfold -name name -b big -o a.csv",
    "Apply it to the million with -scheduler local": f"-i @{MILLION} -b big -o a.csv -scheduler local",
    "2 million frames of 768 features, from shards to units": "-i @shards-2000000x768 -c kmeans++ -oi units.km",
    "A million one-frame bags to LibSVM": "-i @frames-1000000x13-by1.csv -o a.libsvm",
    "1.5 million texts to LibSVM": "-i @texts-1500000.csv -minTermFreq 4 -o a.libsvm",
    "2,440 frames of 6,373 features": "-i @frames-2440x6373-by1.csv -standardizeInput -o a.csv",
    "score, 2 folds of 100,000 windows of 500 words": (
        f"score -i @{TALKS} -l @{RATED} {WINDOWS} {USUAL} -size 500 -folds 2 -B talks"
    ),
    "Apply that model's codebook to a million windows": f"-i @{LONG_TALKS} -b talks -o a.parquet",
    "Apply it to ten million windows": f"-i @{LONG_TALKS}.tenfold -b talks -o a.parquet",
    "predict a million windows": f"predict -i @{LONG_TALKS} -b talks -o a.parquet",
    "predict ten million windows": f"predict -i @{LONG_TALKS}.tenfold -b talks -o a.parquet",
    "Fisher vectors of 100,000 windows, 1,664 columns": (
        f"-i @{TALKS} {WINDOWS} -standardizeInput -c em-kmeans++ -maxIter 10 -size 64 -encode fisher -o a.parquet"
    ),
    "score with no options, 2 folds of those windows": f"score -i @{TALKS} -l @{RATED} {WINDOWS} -folds 2",
    "score with no options, 2 folds of 10,000 bags in 1,000 classes": "score -i @classes-10000x13.parquet -folds 2",
    "Bags for the next rows": f"-i @{LABELLED} {USUAL} -writeName -B book -o bags.arff",
    "score, 10 folds of 1,006 bags": "score -train bags.arff -folds 10",
    "Wide bags for the next row": f"-i @{LABELLED} -standardizeInput -size 128 -encode vlad -o wide.npz",
    "score, 10 folds of 1,006 bags of 16,640 values": "score -train wide.npz -folds 10",
    "inspect with a plot": f"inspect book -i @{LABELLED} -plot words.png",
    "harmonium on those bags": "harmonium -binary bags.arff -units 10 -B model",
    "extract, 100 recordings of 3 s, compare": "extract -i @audio-100 -features compare -o a.parquet",
    "extract, 100 images, daisy": "extract -i @images-100 -features daisy -o a.parquet",
    "extract, 100 images, sift": "extract -i @images-100 -features sift -o a.parquet",
    "embed, 30,000 texts": "embed -i @texts-30000.csv -o vectors.txt",
    "extract, their word vectors": "extract -i @texts-30000.csv -features vectors.txt -o a.parquet",
}
