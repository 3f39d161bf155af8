"""What a heading says. It is split into words first, so that userDefinedLabel and inst_label both have "label"."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from xbow.core.layout import FEATURE, IGNORED, NAME, TIME


@lru_cache(1 << 16)
def _words(heading: str) -> str:
    """
    >>> _words("frameTime_(ms)"), _words("SpeakerID"), _words("class1")
    ('frame time ms', 'speaker id', 'class 1')
    """
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", heading).strip().lower()


def _is(pattern: str) -> Callable[[str], bool]:
    compiled = cache(partial(re.compile, pattern))  # most runs ask for few of them
    return lambda heading: bool(compiled().fullmatch(_words(heading)))


def _has(pattern: str) -> Callable[[str], bool]:
    return _is(f"(.* )?({pattern})( .*)?")


_SECONDS = "s|secs?|seconds|ss msec"  # ELAN's ss.msec are seconds
_MILLISECONDS = "ms|msecs?|millis|milliseconds"
_UNIT = f"( in)?( ({_SECONDS}|{_MILLISECONDS}))?"
_PERSON = "speaker|subject|participant"
_OUTCOME = r"\w*label\w*|class(es)?|targets?|arousal|valence|liking|emotions?|sentiment|ratings?|annotations?|diagnosis"
_ID = f"ids?|uu?id|({_PERSON}|patient|spk|session|annotator)(s|id)?"
_TRAIT = r"gender|sex|\bage\b|(speaker|subject|participant)age"
_DESIGN = "k?fold|counter|gender|sex|partition"

is_name = _is("name|file|file ?name")
is_label = _is(r"(class|label|target)(s|es| \d+)?")
is_text = _is("(.* )?(text|transcript|transcription|sentence)")
is_time = _is(f"(frame ?)?time( ?stamp)?{_UNIT}")
is_start = _is(f"((.* )?(start|begin|onset|[tx]min)( ?time(stamp)?)?|from){_UNIT}")
is_end = _is(f"((.* )?(end|stop|offset|[tx]max)( ?time(stamp)?)?|to){_UNIT}")
is_duration = _is(f"(duration|dur){_UNIT}")
is_count = _is("(.* )?(frames?|index|idx|frameindex|counter|row|n|no|nr|num|number)")
is_frame_number = _is("frame( ?(index|idx|no|nr|num|number))?")
is_row_id = _is("row ?id")
is_flag = _is("(is|has) .*|(.* )?flag")
is_person = _is(f"({_PERSON})s?( ?(id|no|nr|num|number|name|code|[ab\\d]))?")
is_pandas_index = _is(r"|index|unnamed 0( \d+)?|(index )?level \d+")

has_person = _is(f"(?!.*({_TRAIT})).*(speaker|subject(?!iv)|participant).*")  # also within a word, as in small letters
has_label = _has("label|class|target")
has_outcome = _has(_OUTCOME)  # what is predicted, and so never names a recording
has_id = _is(f"(.* )?({_ID})( .*)?|(user|person|actor|trial|recording|segment)( ?id)?")
has_design = _is(f"(.* )?({_DESIGN})( .*)?|split")
has_time = _has("time|timestamps?|datetime")
may_be_clock = _is(f"t|(.* )?(epoch|elapsed){_UNIT}|{_SECONDS}|{_MILLISECONDS}")
says_milliseconds = _is(f"(.* )?(?<!ss )({_MILLISECONDS})")
says_seconds = _is(f"(.* )?({_SECONDS})")


def say_something(headings: Sequence[str] | None) -> bool:
    """Headings that only number the columns, as pandas and polars make them up, say nothing about them."""
    return any(not re.fullmatch(r"(column_?)?[\d.]*", heading) for heading in headings or ())


def series_of(heading: str) -> str | None:
    """Return what a numbered heading has in common with the others of its series.

    >>> series_of("mfcc[12]"), series_of("arousal")
    ('mfcc[#]', None)
    """
    stem = re.sub(r"\d+", "#", heading)
    return stem if stem != heading else None


class Program(NamedTuple):
    """A program whose files are known by their headings, in small letters."""

    shown_by: frozenset[str]
    roles: tuple[tuple[str, str], ...]  # a pattern of headings, and their role
    success: str | None = None  # a column whose 0 marks a row that is no frame
    face: str | None = None  # a column that tells several people in one file apart


_SMILE_FEATURES = (r".*_sma.*|mfcc(_de)*\[\d+\]", FEATURE)
_SMILE = (("name|file", NAME), ("frametime|start", TIME), ("frameindex|end", IGNORED), _SMILE_FEATURES)
_OPENFACE = (
    ("timestamp", TIME),
    ("frame|face|face_id|confidence|success", IGNORED),
    (r"au\d+_[rc]|(gaze|pose|eye_lmk|p)_.*|[xyz]_\d+", FEATURE),
)
PROGRAMS = (
    Program(frozenset({"frametime"}), _SMILE),  # openSMILE
    Program(frozenset({"name", "frameindex"}), _SMILE),
    Program(frozenset({"file", "start", "end"}), _SMILE),  # opensmile-python
    Program(frozenset({"frame", "timestamp", "confidence", "success"}), _OPENFACE, "success", "face_id"),
    Program(frozenset({"face", "confidence"}), _OPENFACE, face="face"),  # OpenFace on still images
    Program(frozenset(), (_SMILE_FEATURES,)),  # any other table that has openSMILE's features
)


class Known(NamedTuple):
    """What a table's program says of its columns."""

    roles: dict[int, str]
    success: int | None = None
    face: int | None = None


def recognise(headings: Sequence[str] | None) -> Known:
    lower = [heading.strip().lower() for heading in headings or ()]
    program = next(program for program in PROGRAMS if program.shown_by <= set(lower))
    roles: dict[int, str] = {}
    for pattern, role in program.roles:
        columns = [column for column, heading in enumerate(lower) if re.fullmatch(pattern, heading)]
        roles |= dict.fromkeys(columns[:1] if role in (NAME, TIME) else columns, role)

    def place(heading: str | None) -> int | None:
        return lower.index(heading) if heading in lower else None

    return Known(roles, place(program.success), place(program.face))
