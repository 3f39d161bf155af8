"""Files of options: `name = value`, one a line."""

import re
from pathlib import Path

from xbow.core.errors import XbowError, shown


def read_props(path: str) -> list[tuple[str, str, str]]:
    """Return each option's place for messages, its flag and its value. A line that starts with # or ! is a comment."""
    try:
        lines = Path(path).read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise XbowError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    entries = []
    for number, line_text in enumerate(map(str.strip, lines), 1):
        if not line_text or line_text[0] in "#!":
            continue
        if not (entry := re.fullmatch(r"-?(\w+)\s*(?:[=:]\s*([^\0]*))?", line_text)):
            raise XbowError(f"{path}, line {number}: expected name = value, found {shown(line_text)}. Mend the line.")
        value = "true" if entry[2] is None else re.sub(r"""^(["'])(.*)\1$""", r"\2", entry[2])
        entries.append((f"{path}, line {number}", f"-{entry[1]}", value))
    return entries
