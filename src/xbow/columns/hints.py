"""What a heading suggests. Only the first four settle a column's role; the others weigh in beside its content."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial


def _hint(pattern: str) -> Callable[[str], bool]:
    compiled = cache(partial(re.compile, pattern))  # most runs ask for few hints
    return lambda heading: bool(compiled().fullmatch(_spaced(heading)))


@lru_cache(1 << 16)
def _spaced(heading: str) -> str:
    """
    >>> _spaced("frameTime_(ms)")
    'frame time ms'
    """
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)).strip().lower()


_SECONDS, _MILLISECONDS = "s|secs?|seconds|ss msec", "ms|msecs?|millis|milliseconds"
_PERSON = "speaker|subject|participant"

is_name = _hint("name|file|file ?name")
is_time = _hint(f"(frame ?)?time( ?stamp)?( in)?( ({_SECONDS}|{_MILLISECONDS}))?")
is_label = _hint(r"class|label|target|label \d+")
is_text = _hint("text")

suggests_label = _hint(r"(class|label|target)(s|es|\d+| .*)?")
suggests_id = _hint(f"(.* )?id|{_PERSON}")
suggests_group = _hint(f"({_PERSON})( id)?")
suggests_start = _hint(f"(.* )?(start|begin|onset|tmin)(time)?( time)?( ({_SECONDS}|{_MILLISECONDS}))?")
suggests_end = _hint(f"(.* )?(end|stop|offset|tmax)(time)?( time)?( ({_SECONDS}|{_MILLISECONDS}))?")
suggests_duration = _hint(f"(duration|dur)( ({_SECONDS}|{_MILLISECONDS}))?")
suggests_time = _hint(f"t|(.* )?(time|timestamp|start|begin|onset|{_SECONDS}|{_MILLISECONDS})( .*)?")
suggests_counter = _hint(r"(.* )?(frame|index|idx|frameindex|row|count|counter|step|n|no|nr|num|number|end|stop)( .*)?")
says_milliseconds = _hint(f"(.* )?(?<!ss )({_MILLISECONDS})")  # ELAN's ss.msec are seconds
says_seconds = _hint(f"(.* )?({_SECONDS})")
is_pandas_index = _hint(r"|index|unnamed 0( \d+)?|(index )?level \d+")


def say_something(headings: Sequence[str] | None) -> bool:
    """Headings that only number the columns, as pandas and polars make them up, say nothing about them."""
    return any(not re.fullmatch(r"(column_?)?[\d.]*", heading) for heading in headings or ())


def series_of(heading: str) -> str | None:
    """Return what a numbered heading has in common with its fellows.

    >>> series_of("mfcc[12]"), series_of("arousal")
    ('mfcc[]', None)
    """
    stem = re.sub(r"\d+", "", heading)
    return stem if stem != heading else None
