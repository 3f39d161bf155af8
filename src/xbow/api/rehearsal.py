"""A score of recordings or images is rehearsed on their names, so that every question comes before the extraction."""

import glob
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from xbow.api.options import ScoreOptions
from xbow.api.running import scoring_needs, working
from xbow.core import log
from xbow.core.errors import FIELDS, XbowError, counted, flag, some
from xbow.core.frames import RecordingIndex
from xbow.core.labels import LabelColumn
from xbow.core.limits import MAX_TIME
from xbow.core.options import as_typed
from xbow.engine.plan import plan_bags
from xbow.evaluation.protocol import Labelled, Protocol, Rules, protocol_of
from xbow.evaluation.scoring import quiet_solvers
from xbow.extract.options import ENDINGS
from xbow.io.files import files_of
from xbow.io.paths import as_paths, ending
from xbow.io.readers.registry import READERS
from xbow.reading.finding import are_paths, table_input
from xbow.reading.inputs import Inputs, find_inputs
from xbow.reading.labels import is_of_people
from xbow.reading.media import Media, folder_of

FOLDS = 10
SHEET = "labels.csv"  # stands for one that has yet to be written
PARTITIONS = {"inputs": "train(ing)?", "devel": "dev(el(opment)?)?|val(id(ation)?)?", "test": "test(ing)?"}
MOST_QUESTIONS = 5
NOUNS = {"audio": "recording", "image": "image", "video": "video"}
FEATURES: dict[str, dict[str, object]] = {
    "audio": {"features": "compare"},
    "image": {"features": "daisy", "root": True},
    "video": {"features": "compare"},
}
BETTER = {"audio": "hf:openai/whisper-base", "image": "hf:facebook/dinov2-small", "video": "hf:openai/whisper-base"}
_ADVICE = re.compile(r"`(-\w+) ([^`]+)`")


def rules_of(asked: ScoreOptions, label: object = None) -> Rules:
    """`label` is the option, unless the reading has applied it."""
    return Rules(label, asked.groups, asked.task, asked.folds, asked.seed % 2**32, asked.positive)


def rehearse(asked: ScoreOptions, found: Inputs) -> Protocol | None:
    """Raise what the labels and the protocol would raise after the extraction. Windows need the frames' times."""
    first = found.first
    if len(found.streams) > 1 or asked.window or first.is_list or not isinstance(first.first.form, Media):
        return None
    names = pl.DataFrame({"name": first.stems})
    columns = found.labels.columns if found.labels else ()
    if asked.label_from_folder and not columns:
        names = names.with_columns(label_0=pl.Series(list(map(folder_of, first.paths))))
        columns = (LabelColumn("label"),)
    origin = some(as_paths(asked.inputs), 2)
    index = RecordingIndex(origin, names, np.zeros(len(names), np.float32), np.full(len(names), MAX_TIME, np.float32))
    with log.muted(), quiet_solvers():
        labels = found.labels and replace(found.labels, has_later_rows=asked.folds is None)
        plan = plan_bags({"": index}, found.segmenter, labels, {"": asked.missing})
        if not isinstance(asked.groups, str | None):
            return None
        return protocol_of(Labelled(origin, plan.bags.filter(plan.is_listed), columns), None, None, rules_of(asked))


def check_complete(asked: ScoreOptions) -> None:
    """Stop once if a score of recordings or images lacks anything, and show a whole command that runs."""
    if asked.streams or asked.inputs is None or not are_paths(asked.inputs):
        return
    files = [file for path in as_paths(asked.inputs) for file in files_of(path)]
    kinds = Counter(kind for file in files for kind, endings in ENDINGS.items() if ending(file) in endings)
    tables = [file for file in files if ending(file) in READERS]
    medium = next((kind for kind in ("audio", "image", "video") if kinds[kind] > len(tables)), None)
    if medium is None:
        return
    given = {name: value for name, value in vars(asked).items() if name in asked.given}
    added, notes = _lacking(asked, medium, [file for file in files if ending(file) in ENDINGS[medium]], tables)
    if not added:
        return
    for _ in range(MOST_QUESTIONS if tables or "labels" not in added else 0):
        try:
            proposed = ScoreOptions.of(given | added)
            with log.muted(), working(asked.threads) as runner:
                needs = scoring_needs(proposed.groups, proposed.folds)
                protocol = rehearse(proposed, find_inputs(proposed, runner, needs=needs))
            if protocol and protocol.train.groups.heading == "name":
                notes.append(
                    "If several files are of one person or source, the score is too high unless a sheet says so. Give "
                    f"{flag('-l')} one with the columns name and speaker."
                )
            break
        except XbowError as error:
            offers = [(FIELDS[own].name, shlex.split(text)[0]) for own, text in _ADVICE.findall(error.message)]
            offers = [(name, value) for name, value in offers if value != str((given | added).get(name))]
            if not offers:  # no option mends it, and it would stop any command
                raise
            notes += [error.marked] * (offers[0][0] != "folds")
            added |= offers[:1]
    command = flag(f"xbow score {shlex.join(as_typed(ScoreOptions, given | added))}")
    raise XbowError(
        f"{some(as_paths(asked.inputs), 2)} holds {counted(kinds[medium], NOUNS[medium])}, and xbow cannot know all "
        f"that a score of them needs. Check this command, and run it:\n\n  {command}\n\n" + "\n".join(notes)
    )


def _lacking(
    asked: ScoreOptions, medium: str, files: Sequence[str], tables: list[str]
) -> tuple[dict[str, object], list[str]]:
    """Return options for what has not been said, and a note on each."""
    added: dict[str, object] = {}
    notes = []
    if asked.features is None:
        added |= FEATURES[medium]
        notes.append(
            f"{flag('-features')} says which frames to extract. {BETTER[medium]} is slower, and often far more "
            "accurate."
        )
        if medium == "video":
            notes.append(f"That takes the sound alone. For the pictures too, give each a {flag('-stream')}.")
    if asked.labels is None and not asked.label_from_folder:
        classes = sorted(set(map(folder_of, files)))
        if tables:
            added["labels"] = tables[0] if len(tables) == 1 else tables
        if len(classes) > 1 and all(map(is_of_people, table_input(tables, asked).tables if tables else ())):
            added["label_from_folder"] = True
            notes.append(f"{flag('-labelFromFolder')} takes the folders for the classes: {some(classes)}.")
        elif not tables:
            added["labels"] = SHEET
            notes.append(f"Write {SHEET} first, with the columns name, label and, if you know it, speaker.")
    if asked.folds is None and asked.test is None and asked.devel is None:
        parts, others = _partitions(as_paths(asked.inputs), files)
        if "inputs" in parts and len(parts) > 1:
            added |= parts
            if others:
                notes.append(f"That leaves out {some(others)}.")
        else:
            added["folds"] = FOLDS
            notes.append(
                f"{flag('-folds')} cross-validates. If there is a test set, give it with {flag('-test')} instead."
            )
    return added, notes


def _partitions(paths: Sequence[str], files: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the input of each partition, and the inputs of none.

    They are subfolders or, as in ComParE, the beginnings of the files' names.
    """
    inputs = {own.path: own.name for path in paths if os.path.isdir(path) for own in os.scandir(path) if own.is_dir()}
    if len(folders := set(map(os.path.dirname, files))) == 1:
        starts = {os.path.basename(file).partition("_")[0] for file in files}
        inputs = {os.path.join(glob.escape(*folders), f"{start}_*"): start for start in starts}
    parts = {
        name: path for name, form in PARTITIONS.items() for path in inputs if re.fullmatch(form, inputs[path].lower())
    }
    return parts, sorted(inputs.keys() - parts.values())
