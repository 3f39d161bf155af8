"""Other libraries' k-means on a folder of .npy files: load, learn in 25 rounds on all frames, and assign.

python peers_kmeans.py superkmeans|faiss FOLDER N_WORDS WORDS.npy
python peers_kmeans.py error FOLDER WORDS...    prints the mean squared distance for each .npy file or codebook
"""

import sys
from pathlib import Path

import numpy as np

ROUNDS = 25


def load(folder: str) -> np.ndarray:
    return np.concatenate([np.load(path, mmap_mode="r") for path in sorted(Path(folder).iterdir())])


def with_superkmeans(frames: np.ndarray, n_words: int) -> tuple[np.ndarray, np.ndarray]:
    from superkmeans import SuperKMeans

    settings = {"hierarchical": False, "iters": ROUNDS, "sampling_fraction": 1.0, "max_points_per_cluster": len(frames)}
    kmeans = SuperKMeans(n_words, frames.shape[1], **settings)
    words = kmeans.train(frames)
    return words, kmeans.assign_training_points(frames, words)


def with_faiss(frames: np.ndarray, n_words: int) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    kmeans = faiss.Kmeans(frames.shape[1], n_words, niter=ROUNDS, max_points_per_centroid=len(frames))
    kmeans.train(frames)
    return kmeans.centroids, kmeans.assign(frames)[1]


def error(frames: np.ndarray, path: str) -> float:
    import faiss

    from xbow import BagOfWords

    return faiss.knn(frames, BagOfWords.load(path).words_[0], 1)[0].mean(dtype=np.float64)


if __name__ == "__main__":
    mode, folder, *rest = sys.argv[1:]
    frames = load(folder)
    if mode == "error":
        print(*(error(frames, path) for path in rest), sep="\n")
    else:
        words, units = {"superkmeans": with_superkmeans, "faiss": with_faiss}[mode](frames, int(rest[0]))
        np.save(rest[1], words)
        np.save("units.npy", units)
