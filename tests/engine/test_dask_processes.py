"""A scheduler and workers as users start them, on loopback."""

import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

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


@contextmanager
def slow_link(address, bytes_a_second):
    """Yield another address for the scheduler, and the sizes of all that has come from it."""
    host, port = address.removeprefix("tcp://").split(":")
    sizes = []

    def relay(source, target, counted):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                counted.append(len(data))
                time.sleep(len(data) / bytes_a_second)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((host, int(port))) as far:
                threading.Thread(target=relay, args=(self.request, far, []), daemon=True).start()
                relay(far, self.request, sizes)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.server_address[1]}", sizes
        server.shutdown()


def test_a_result_crosses_a_slow_link_once(address, monkeypatch):
    monkeypatch.setattr(dask_runner, "POLL_SECONDS", 0.02)
    size = 1_000_000
    with worker(address), slow_link(address, 2 * size) as (near, sizes), dask_runner.connect(near) as runner:
        assert list(map(len, runner.results(os.urandom, [size, size]))) == [size, size]
    assert 2 * size < sum(sizes) < 3 * size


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
