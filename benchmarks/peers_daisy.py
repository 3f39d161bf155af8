"""scikit-image's DAISY of each image in a folder, on all cores: python peers_daisy.py FOLDER FILE.parquet"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from skimage import feature, io, util


def describe(path: Path) -> np.ndarray:
    grey = util.img_as_float32(io.imread(path, as_gray=True))
    return feature.daisy(grey, step=8, radius=15).reshape(-1, 200)


if __name__ == "__main__":
    folder, output = sys.argv[1:]
    frames = Parallel(n_jobs=-1)(delayed(describe)(path) for path in sorted(Path(folder).iterdir()))
    pl.DataFrame(np.vstack(frames)).write_parquet(output)
