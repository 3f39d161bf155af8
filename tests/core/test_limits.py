from pathlib import PureWindowsPath

import pytest

from xbow.core.limits import cgroup_limits
from xbow.io.paths import without_common_start


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/slurm/job1/step0", {"slurm/job1/memory.max": "4000", "slurm/job1/step0/memory.max": "max"}),
        ("0::/hidden/above", {"memory.max": "4000"}),
        ("3:cpu:/job\n2:memory:/job", {"memory/job/memory.limit_in_bytes": "4000\n"}),
    ],
    ids=["SLURM", "Docker", "version 1"],
)
def test_the_control_groups_limit_is_found(tmp_path, membership, files):
    for name, text in (files | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_limits(tmp_path / "own", tmp_path)) == [4000]


def test_files_on_two_drives_keep_their_drives():
    assert without_common_start([PureWindowsPath("C:/a/x.csv"), PureWindowsPath("D:/a/x.csv")]) == [
        "C:/a/x.csv",
        "D:/a/x.csv",
    ]
