"""Media on a cluster whose workers are in another folder."""

import os
from pathlib import Path

import pytest
import soundfile
from clips import noise
from distributed import Client

from xbow.engine.dask_runner import local_cluster
from xbow.reading import media


@pytest.fixture
def cluster(xbow):
    for seed, folder in enumerate(["here", "elsewhere"]):
        Path(folder).mkdir()
        soundfile.write(f"{folder}/a.wav", noise(1, seed=seed), 16000)
    with local_cluster(1) as own, Client(own, set_as_default=False) as client:
        [worker] = client.run(os.chdir, os.path.abspath("elsewhere"))
        os.chdir("here")
        yield own.scheduler_address, worker


def test_a_worker_in_another_folder_reads_the_same_files(xbow, cluster):
    line = "-i a.wav -features mfcc -labelFromFolder -size 5 -writeName -o -"
    assert xbow(f"{line} -scheduler {cluster[0]}").out == xbow(line).out


def test_a_file_that_only_a_worker_cannot_see_is_not_unusable(xbow, cluster, monkeypatch):
    scheduler, worker = cluster
    soundfile.write("b.wav", noise(1), 16000)
    checked = media._checked
    for seen, words in (("missing.wav", "No such file"), ("short.wav", "bytes instead of")):
        soundfile.write("../short.wav", noise(0.5), 16000)

        def as_the_worker_sees(extractor, path, origin, seen=seen):
            file = checked(extractor, path, origin)
            return file._replace(path=os.path.abspath(f"../{seen}")) if origin == "b.wav" else file

        monkeypatch.setattr(media, "_checked", as_the_worker_sees)
        xbow.refuses(f"-i a.wav b.wav -features mfcc -size 5 -skipUnusable -scheduler {scheduler} -o -", worker, words)
