import re
import shlex
import shutil
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from support import INPUTS, snapshot

from xbow.cli import main
from xbow.core import limits

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("seeded"), derandomize=False, max_examples=3000)
settings.load_profile("seeded")


@dataclass
class Result:
    code: int
    out: str
    err: str


class Xbow:
    """Runs command lines in this process, in the test's own folder."""

    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, line):
        code = main(shlex.split(line) if isinstance(line, str) else line)
        return Result(code, *self.capsys.readouterr())

    def __call__(self, line):
        result = self.run(line)
        assert result.code == 0, result.err
        return result

    def refuses(self, line, *words):
        """Check for one error that has the words, and that no file changed."""
        before = snapshot()
        result = self.run(line)
        assert result.code != 0
        assert result.err.count("xbow: error:") == 1
        for word in words:
            assert word.lower() in result.err.lower()
        assert snapshot() == before
        return result

    def advice(self, line):
        """Return the pieces of a command line that a run's warnings or its error offer."""
        lines = [own for own in self.run(line).err.splitlines() if re.match("xbow: (warning|error):|  ", own)]
        return re.findall(r"`(-[^`]+)`", "\n".join(lines))


@pytest.fixture
def xbow(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("POLARS_MAX_THREADS", raising=False)
    return Xbow(capsys)


@pytest.fixture
def inputs(tmp_path):
    """Put the conformance inputs into the test's folder."""
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)


@pytest.fixture
def block_bytes(monkeypatch):
    """Return a function that sets the size of the blocks that inputs are cut into."""
    return lambda size: monkeypatch.setattr(limits, "BLOCK_BYTES", size)
