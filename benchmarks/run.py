"""Time xbow against openXBOW (the jar named in OPENXBOW_JAR) and expert scripts, and print Markdown tables."""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from jobs import HEADLINE, KMEANS, SCORES, SINGLE, TENFOLD, WIDE, Job
from measure import XBOW, Cost, alternate, measure, on_best_kernels, script
from pairs import PAIRS

JAR = os.environ.get("OPENXBOW_JAR") and ["java", "-Xmx16g", "-jar", os.path.abspath(os.environ["OPENXBOW_JAR"])]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.ratios = options, []

    def input(self, name: str) -> str:
        if not (path := self.options.cache / name).exists():
            subprocess.run(script("inputs.py", path, *filter(None, [self.options.data])), check=True)
        return str(path)

    def argument(self, word: str) -> str:
        return self.input(word[1:]) if word.startswith("@") else word

    def wanted(self, title: str) -> bool:
        return bool(re.search(self.options.only, title))

    def line(self, job: Job, name: str, source: str | None = None) -> list[str]:
        return ["-i", self.input(source or job.input), *job.options.split(), "-o", f"{name}.{job.ending}"]

    def race(self, job: Job, repeats: int) -> dict[str, Cost]:
        rivals = {"xbow": [[*XBOW, *self.line(job, "xbow"), "-B", "xbow.codebook"]]}
        for name in job.rivals:
            if name != "openXBOW":
                rivals[name] = [script("peers.py", name, *self.line(job, name))]
            elif JAR:
                rivals[name] = [[*JAR, *self.line(job, name), "-B", "openXBOW.codebook"]]
        return on_best_kernels(rivals, repeats, ("faiss", "random"), patience=150)

    def check(self, job: Job, costs: dict[str, Cost]) -> None:
        """Stop unless the rivals did xbow's work: openXBOW's bags must be xbow's from the same codebook."""
        for name in costs.keys() & {"faiss", "random", "text"}:
            measure(script("agree.py", "totals", f"xbow.{job.ending}", f"{name}.{job.ending}"))
        if "openXBOW" in costs:
            again = [*XBOW, *self.line(job, "again"), "-b", "openXBOW.codebook"]
            measure(again, script("agree.py", "values", f"again.{job.ending}", f"openXBOW.{job.ending}"))

    def headline(self) -> Iterator[list[object]]:
        """openXBOW's time varies most, so its fastest run counts."""
        yield ["Job", "xbow", "openXBOW", "Over it", "Peer", "Over it", "Over random words", "Times the floor"]
        for job in (job for job in HEADLINE if self.wanted(job.title)):
            costs = self.race(job, self.options.repeats * (5 if "Tutorial" in job.title else 1))
            self.check(job, costs)
            ours, jar, peer = costs["xbow"], costs.get("openXBOW"), costs.get("faiss") or costs.get("text")
            runs = ""
            if jar:
                runs = f"{min(jar.all_seconds):.3g} to {max(jar.all_seconds):.3g} s, {jar.megabytes:,.0f} MB"
                jar = replace(jar, seconds=min(jar.all_seconds))
            self.ratios.append(f"{job.title};{ratio(jar, ours)[:-1]};{ratio(peer, ours)[:-1]}")
            harder = [ratio(costs.get("random"), ours), ratio(ours, costs.get("floor"))]
            yield [job.title, ours, runs, ratio(jar, ours), peer or "", ratio(peer, ours), *harder]

    def tenfold(self) -> Iterator[list[object]]:
        yield ["Job, with ten times the rows", "xbow", "openXBOW", "Over it", "Peer", "Over it"]
        for job in (job for job in HEADLINE if job.title in TENFOLD and self.wanted(job.title)):
            costs = self.race(replace(job, input=ten_times(job.input), rivals=TENFOLD[job.title]), 1)
            ours, jar, peer = costs["xbow"], costs.get("openXBOW"), costs.get("faiss") or costs.get("text")
            yield [job.title, ours, jar or "", ratio(jar, ours), peer or "", ratio(peer, ours)]

    def scores(self) -> Iterator[list[object]]:
        yield ["Job", "The command", "Python", "The command, with ten times the rows", "Python, with those"]
        rows: dict[str, list[object]] = {title: [title] for title in filter(self.wanted, SCORES)}
        for resized, (title, row) in product((str, ten_times), rows.items()):
            words = [self.argument(resized(word)) for word in SCORES[title].split()]
            row.append(measure([*XBOW, *words]))
            row.append(f"{float(measure(script('inside.py', 'function', *words)).printed[-1]):.2f} s")
        yield from rows.values()

    def wide(self) -> Iterator[list[object]]:
        yield ["Job", "Input", "xbow", "Over openXBOW", "Ten times the rows", "BagOfWords on those"]
        for job in (job for job in WIDE if self.wanted(job.title)):
            costs = self.race(job, 1)
            larger = ten_times(job.input)
            large = measure([*XBOW, *self.line(job, "xbow", larger)])
            inside = larger.endswith(".csv") and measure(script("inside.py", "class", *self.line(job, "xbow", larger)))
            shape = re.search(r"[\dx]{3,}", job.input)[0].replace("x", " x ")
            in_python = f"{float(inside.printed[-1]):.2f} s" if inside else ""
            yield [job.title, shape, costs["xbow"], ratio(costs.get("openXBOW"), costs["xbow"]), large, in_python]

    def kmeans(self) -> Iterator[list[object]]:
        yield ["Frames", "Words", "xbow", "SuperKMeans", "Over it", "faiss", "Over it", "Their errors over xbow's"]
        for title, name, size in (job for job in KMEANS if self.wanted(job[0])):
            folder = self.input(name)
            rivals = {"xbow": [[*XBOW, "-i", folder, *f"-c kmeans++ -size {size} -B book -oi units.km".split()]]}
            peers = ("superkmeans", "faiss")
            rivals |= {peer: [script("peers_kmeans.py", peer, folder, size, peer)] for peer in peers}
            costs = on_best_kernels(rivals, self.options.repeats, peers, patience=15)
            errors = measure(script("peers_kmeans.py", "error", folder, "book", "superkmeans.npy", "faiss.npy")).printed
            row = [title, size, costs["xbow"]]
            for peer in peers:
                row += [costs[peer], ratio(costs[peer], costs["xbow"])]
            yield [*row, ", ".join(f"{float(error) / float(errors[0]) - 1:+.1%}" for error in errors[1:])]

    def pairs(self) -> Iterator[list[object]]:
        yield ["Job", "xbow", "Compared with", "Its cost", "Ratio"]
        for title in filter(self.wanted, PAIRS):
            pair = PAIRS[title](self.input)
            costs = alternate({"ours": pair.ours, "theirs": pair.theirs}, pair.repeats)
            yield [title, costs["ours"], pair.other, costs["theirs"], ratio(costs["theirs"], costs["ours"])]
        if self.wanted(title := "Descent of a tree of 65,536 words"):
            line = ["-i", self.input("frames-500000x130.csv"), "-c", "tree", "-size", "65536"]
            ours, theirs, loss = map(float, measure(script("inside.py", "descent", *line)).printed)
            other = f"the flat search; descent adds {loss:.0%} to its error"
            yield [title, f"{ours:.2f} s", other, f"{theirs:.2f} s", f"{theirs / ours:.0f}x"]

    def single(self) -> Iterator[list[object]]:
        yield ["Job", "xbow"]
        for title, line in SINGLE.items():
            if self.wanted(title):
                yield [title, measure([*XBOW, *map(self.argument, line.split())])]


def ten_times(name: str) -> str:
    return re.sub(r"(?<=[a-z]-)\d+", lambda match: f"{match[0]}0", name, count=1)


def ratio(slower: Cost | None, faster: Cost | None) -> str:
    if not (slower and faster):
        return ""
    value = slower.seconds / faster.seconds
    return f"{value:.{2 if value < 2 else 1 if value < 100 else 0}f}x"


def main() -> None:
    groups = ("headline", "tenfold", "kmeans", "pairs", "wide", "scores", "single")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=groups, help=f"any of {', '.join(groups)} (default: all)")
    parser.add_argument("--data", type=whole_path, help="a folder with emodb/, caltech5/ and enwiki.txt.gz")
    parser.add_argument("--cache", type=whole_path, help="keep the inputs, about 14 GB, in this folder")
    parser.add_argument("--only", default="", help="run only the jobs whose titles match this pattern")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each rival, of which the median counts")
    parser.add_argument("--chart", type=whole_path, help="draw the headline ratios in this file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        options.cache = (options.cache or Path(folder)) / ("real" if options.data else "synthetic")
        options.cache.mkdir(parents=True, exist_ok=True)
        bench = Bench(options)
        for group in options.groups:
            print(f"\n## {group}\n")
            for number, row in enumerate(getattr(bench, group)()):
                print(
                    f"| {' | '.join(map(str, row))} |" + (f"\n{'|---' * len(row)}|" if not number else ""), flush=True
                )
        if options.chart and bench.ratios:
            measure(script("chart.py", options.chart, *bench.ratios))


def whole_path(text: str) -> Path:
    return Path(text).absolute()


if __name__ == "__main__":
    main()
