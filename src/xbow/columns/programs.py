"""The few programs whose files are known by their set of headings."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from xbow.core.layout import FEATURE, IGNORED, NAME, TIME


class Program(NamedTuple):
    name: str
    needs: frozenset[str] = frozenset()  # the headings that show it, in small letters
    roles: tuple[tuple[str, str], ...] = ()  # a pattern of headings, and their role
    success: str | None = None  # the heading of a column whose 0 marks a row that is no frame
    face: str | None = None  # the heading of a column that tells several people in one file apart


_SMILE = (("name|file", NAME), ("frametime|start", TIME), ("frameindex|end", IGNORED), (".*_sma.*", FEATURE))
_FACE = (
    ("timestamp", TIME),
    ("frame|face|face_id|confidence|success", IGNORED),
    (r"au\d+_[rc]|(gaze|pose|eye_lmk|p)_.*|[xyz]_\d+", FEATURE),
)
PROGRAMS = (
    Program("openSMILE", frozenset({"frametime"}), _SMILE),
    Program("openSMILE", frozenset({"name", "frameindex"}), _SMILE),
    Program("opensmile-python", frozenset({"file", "start", "end"}), _SMILE),
    Program("OpenFace", frozenset({"frame", "timestamp", "confidence", "success"}), _FACE, "success", "face_id"),
    Program("OpenFace", frozenset({"face", "confidence"}), _FACE, face="face"),
    Program("xbow extract", frozenset({"name", "time"}), ((r".*_sma.*|mfcc(_de)*\[\d+\]", FEATURE),)),
)


class Known(NamedTuple):
    """What a table's program says of its columns."""

    roles: dict[int, str]
    success: int | None = None
    face: int | None = None


def recognise(headings: Sequence[str] | None) -> Known:
    lower = [heading.strip().lower() for heading in headings or ()]
    program = next((program for program in PROGRAMS if program.needs <= set(lower)), None)
    if program is None:
        return Known({})
    roles: dict[int, str] = {}
    for pattern, role in program.roles:
        columns = [column for column, heading in enumerate(lower) if re.fullmatch(pattern, heading)]
        roles |= dict.fromkeys(columns[:1] if role in (NAME, TIME) else columns, role)
    success, face = (lower.index(heading) if heading in lower else None for heading in (program.success, program.face))
    return Known(roles, success, face)
