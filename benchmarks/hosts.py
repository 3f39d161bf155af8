"""Run jobs on three hosts, made as network namespaces, and print how much of each is left to the client.

    sudo python benchmarks/hosts.py CACHE [DATA]

It needs Linux with iproute2. The client and the scheduler share a host. Each of the other two has a worker, and one of
them is behind a link of 100 Mbit/s.
"""

import json
import operator
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

import psutil
from jobs import LONG_TALKS, RATED, TALKS, USUAL, WINDOWS
from measure import HERE, XBOW, script

HOSTS = ("xbow-client", "xbow-near", "xbow-far")
ADDRESS = "tcp://10.77.0.1:8786"
SLOW = "root tbf rate 100mbit burst 256kb latency 200ms"
MEGABYTES_A_SECOND = 125  # of a client with a link of 1 Gbit/s
EXAMPLE = ["-i", str(HERE.parent / "examples/llds.arff"), "-l", str(HERE.parent / "examples/labels.csv"), "-size", "2"]
SMALL = {False: [*EXAMPLE, "-o", "a.parquet"], True: ["score", *EXAMPLE, "-folds", "2"]}  # they are all start-up
JOBS = {
    "score, 100,000 windows": f"score -i @{TALKS} -l @{RATED} {WINDOWS} {USUAL} -size 500 -folds 10 -B model",
    "score with no options, EmoDB": "score -i @experiment-535/frames.parquet -l @experiment-535/labels.csv -folds 10",
    "predict a million windows": f"predict -i @{LONG_TALKS} -b model -o a.parquet",
    "Bags of a million windows": f"-i @{LONG_TALKS} -b model -o a.parquet",
    "Learn from a million frames": f"-i @frames-1000000x130-timed.csv {USUAL} -size 1000 -a 10 -o a.parquet",
    "Extract ComParE frames of 1,000 recordings, to bags": "-i @audio-1000 -features compare -size 500 -o a.parquet",
}


def on(host: str, *command: str) -> list[str]:
    return ["ip", "netns", "exec", host, *command]


def setup(host: str, *lines: str) -> None:
    for line in lines:
        subprocess.run(on(host, *line.split()), check=True)


@contextmanager
def cluster() -> Iterator[list[psutil.Process]]:
    """Yield the processes of the scheduler and of the workers."""
    client, *others = HOSTS
    with ExitStack() as stack:
        for host in HOSTS:
            subprocess.run(["ip", "netns", "add", host], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", host])
            setup(host, "ip link set lo up")
        setup(client, "ip link add hub type bridge", "ip address add 10.77.0.1/24 dev hub", "ip link set hub up")
        for number, host in enumerate(others, 2):
            setup(client, f"ip link add to{number} type veth peer name wire netns {host}")
            setup(client, f"ip link set to{number} master hub up")
            setup(host, f"ip address add 10.77.0.{number}/24 dev wire", "ip link set wire up")
        setup(client, f"tc qdisc add dev to3 {SLOW}")
        setup(others[-1], f"tc qdisc add dev wire {SLOW}")

        dask = [sys.executable, "-m", "dask"]
        worker = f"worker {ADDRESS} --nthreads 1 --memory-limit 8GB --no-nanny --no-dashboard".split()
        commands = [on(client, *dask, "scheduler", "--host", "10.77.0.1", "--no-dashboard")]
        commands += [
            on(host, "env", "OPENBLAS_NUM_THREADS=1", "POLARS_MAX_THREADS=1", *dask, *worker) for host in others
        ]
        processes = [psutil.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
        for process in processes:
            stack.callback(process.kill)
        time.sleep(10)
        yield processes


def cpu_seconds(processes: list[psutil.Process]) -> list[float]:
    return [sum(process.cpu_times()[:2]) for process in processes]


def client_bytes() -> int:
    """The client talks to the scheduler alone, and so over its host's loopback."""
    [link] = json.loads(subprocess.check_output(on(HOSTS[0], "ip", "-json", "-stats", "link", "show", "lo")))
    return link["stats64"]["rx"]["bytes"]


def cost(line: list[str], processes: list[psutil.Process]) -> tuple[float, float, float, float]:
    """Return the CPU seconds of the client, the scheduler and the workers, and the client's megabytes."""
    seconds_before = cpu_seconds(processes)
    bytes_before = client_bytes()
    client = subprocess.Popen(on(HOSTS[0], *XBOW, *line, "-scheduler", ADDRESS), stdout=subprocess.DEVNULL)
    _, client.returncode, usage = os.wait4(client.pid, 0)
    assert not client.returncode
    scheduler, *workers = map(operator.sub, cpu_seconds(processes), seconds_before)
    return usage.ru_utime + usage.ru_stime, scheduler, sum(workers), (client_bytes() - bytes_before) / 1e6


def row(client: float, scheduler: float, workers: float, megabytes: float, start_up: float) -> list[str]:
    """A client is as busy as its CPU after the start-up, or as its link."""
    n_fed = workers / max(client - start_up, megabytes / MEGABYTES_A_SECOND)
    seconds = [f"{own:.1f} s" for own in (client, scheduler, workers)]
    return [*seconds, f"{client / (client + workers):.0%}", f"{megabytes:,.0f} MB", f"{n_fed:.0f}"]


def made(word: str, cache: Path, data: list[Path]) -> str:
    if not word.startswith("@"):
        return word
    if not (path := cache / word[1:].partition("/")[0]).exists():
        subprocess.run(script("inputs.py", path, *data), check=True)
    return str(cache / word[1:])


if __name__ == "__main__":
    cache, *data = (Path(argument).absolute() for argument in sys.argv[1:])
    lines = {title: [made(word, cache, data) for word in line.split()] for title, line in JOBS.items()}
    print("| Job | Client | Scheduler | Workers | Client's share | Client's bytes | Workers it can feed |")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), cluster() as processes:
        for title, line in lines.items():
            start_up = min(cost(SMALL[line[0] == "score"], processes)[0] for _ in range(2))
            print(f"| {' | '.join([title, *row(*cost(line, processes), start_up)])} |", flush=True)
