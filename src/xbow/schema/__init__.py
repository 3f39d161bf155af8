"""The role of each column, in frames, texts, label sheets and files of bags alike. docs/input.md states the rules.

No set of rules can read every table that people assemble, and a wrong guess usually turns a label into a feature. So
the user's word comes first (choice.py), then what is plain from a column's heading and first rows (rules.py), and
whatever is left stops the run once, with the options to choose from (report.py). decide.py has the whole story.
"""
