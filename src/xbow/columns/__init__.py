"""What each column is for, in frames, texts, labels and files of bags alike. docs/input.md states the rules.

A list of known headings cannot work, because every lab has its own. So the user's word decides first (choice.py) and
then the content (evidence.py, naming.py, roles.py), with headings as hints. judge.py decides on the first rows, and
again on what all rows have shown. Where two readings remain, it refuses and shows both.
"""
