"""Small tables for a paper, in Markdown or LaTeX. Whatever a cell holds stays text."""

import re
from collections.abc import Sequence

_IN_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # after a line's end, they would be its arguments
}


def markdown(rows: Sequence[Sequence[str]]) -> str:
    r"""
    >>> print(markdown([["system", "UAR"], ["a|b_c", "1"]]))
    | system | UAR |
    |:--|--:|
    | a\|b\_c | 1 |
    """
    head, *body = ([re.sub(r"[\\`*_\[\]<>|&~$!#]", r"\\\g<0>", _one_line(cell)) for cell in row] for row in rows)
    lines = [f"| {' | '.join(row)} |" for row in (head, *body)]
    return "\n".join([lines[0], "|:--" + "|--:" * (len(head) - 1) + "|", *lines[1:]])


def latex(rows: Sequence[Sequence[str]]) -> str:
    """Return a tabular that needs no package."""
    head, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in rows)
    start = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([start, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _in_latex(cell: str) -> str:
    text = _one_line(cell).translate(str.maketrans(_IN_LATEX))
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", text)  # a minus, and no hyphen


def _one_line(cell: str) -> str:
    return " ".join(cell.split())
