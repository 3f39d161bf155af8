"""A scheduler and workers as users start them, on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import distributed
import pytest

from xbow.engine import dask_runner

pytestmark = pytest.mark.usefixtures("inputs")
LINE = "-i part0.csv part1.csv -size 4 -o -"


@contextmanager
def dask(*arguments, path=""):
    line = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    paths = os.pathsep.join(filter(None, [path, os.environ.get("PYTHONPATH")]))  # the same xbow as this process has
    variables = os.environ | {"PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(line, stderr=subprocess.DEVNULL, env=variables) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture
def address(xbow):
    with dask("scheduler", "--port", "0", "--no-dashboard", "--scheduler-file", "scheduler.json"):
        while not (Path("scheduler.json").exists() and Path("scheduler.json").read_text().rstrip().endswith("}")):
            time.sleep(0.05)
        yield json.loads(Path("scheduler.json").read_text())["address"]


def worker(address, path=""):
    return dask("worker", address, "--nthreads", "1", "--no-nanny", "--no-dashboard", path=path)


def test_a_run_says_that_it_waits_for_a_worker_and_gives_up(xbow, address, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(dask_runner, "WORKER_SECONDS", 0)
        xbow.refuses(f"{LINE} -scheduler {address}", "has no workers; waiting", f"dask worker {address}")
    with worker(address):
        assert xbow(f"{LINE} -scheduler {address}").out == xbow(LINE).out


def test_a_result_that_is_slow_to_fetch_is_fetched_once(address, monkeypatch):
    gather, fetched = distributed.Client._gather, []

    async def slow_gather(client, futures, **keywords):
        fetched.append(futures[0].key)
        assert len(set(fetched)) == len(fetched)
        await asyncio.sleep(0.1)
        return await gather(client, futures, **keywords)

    monkeypatch.setattr(dask_runner, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(distributed.Client, "_gather", slow_gather)
    with worker(address), dask_runner.connect(address) as runner:
        assert list(runner.results(abs, [-1, -2])) == [1, 2]


@pytest.mark.parametrize(
    ("answer", "words"),
    [("return '0.1'", "has xbow 0.1"), ("raise metadata.PackageNotFoundError(name)", "has no xbow")],
)
def test_a_worker_needs_this_version(xbow, address, answer, words):
    Path("other").mkdir()
    Path("other/sitecustomize.py").write_text(
        "from importlib import metadata\n"
        "real = metadata.version\n"
        f"def version(name):\n    if name == 'xbow-toolkit':\n        {answer}\n    return real(name)\n"
        "metadata.version = version\n"
    )
    with worker(address, os.path.abspath("other")):
        xbow.refuses(f"{LINE} -scheduler {address}", words, f"this is xbow {version('xbow-toolkit')}")
