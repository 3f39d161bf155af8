"""Timing whole processes. This side imports nothing large, since a child inherits its parent's peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).absolute().parent
XBOW = [str(Path(sys.executable).with_name("xbow"))]
# Some machines hold OpenBLAS to older kernels by these variables. Programs run without them, as they do for most users.
OLDER_KERNELS = {"OPENBLAS_CORETYPE": "Haswell", "OPENBLAS_L2_SIZE": "262144"}
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in OLDER_KERNELS}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    printed: list[str]
    all_seconds: tuple[float, ...] = ()  # of all runs, if this is their median

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.megabytes:,.0f} MB"


def script(name: str, *arguments: object) -> list[str]:
    return [sys.executable, str(HERE / name), *map(str, arguments)]


def measure(*commands: list[str]) -> Cost:
    """Run the commands one after the other."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        for command in commands:
            process = subprocess.Popen(command, stdout=out, stderr=err, env=ENVIRONMENT)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode:
                err.seek(0)
                raise RuntimeError(f"{' '.join(command)} failed:\n{err.read()[-2000:]}")
            peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
        out.seek(0)
        return Cost(time.perf_counter() - start, peak / 1e6, out.read().splitlines())


def alternate(rivals: dict[str, list[list[str]]], repeats: int, patience: float = 60) -> dict[str, Cost]:
    """Return each rival's median run. They take turns, and one that has had `patience` seconds sits out."""
    runs: dict[str, list[Cost]] = {name: [] for name in rivals}
    for _ in range(repeats):
        for name, commands in rivals.items():
            if sum(cost.seconds for cost in runs[name]) < patience:
                runs[name].append(measure(*commands))
    medians = {name: statistics.median_low(cost.seconds for cost in costs) for name, costs in runs.items()}
    chosen = {name: next(cost for cost in runs[name] if cost.seconds == medians[name]) for name in runs}
    return {name: replace(chosen[name], all_seconds=tuple(cost.seconds for cost in runs[name])) for name in runs}


def on_best_kernels(
    rivals: dict[str, list[list[str]]], repeats: int, peers: Collection[str], patience: float = 60
) -> dict[str, Cost]:
    """Some libraries are faster on the older kernels. So the peers also run on those, and their better time counts."""
    older = ["env", *(f"{name}={value}" for name, value in OLDER_KERNELS.items())]
    again = {f"{name} older": [[*older, *command] for command in rivals[name]] for name in peers if name in rivals}
    costs = alternate(rivals | again, repeats, patience)
    both = {name: (costs[name], costs.get(f"{name} older", costs[name])) for name in rivals}
    return {name: min(pair, key=lambda cost: cost.seconds) for name, pair in both.items()}
