"""How a stream's frames were made and read, and comparing that between two."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeAlias

from xbow.core import log
from xbow.core.errors import FIELDS, XbowError, advice, flag
from xbow.core.layout import Layout

# "bandwidth" is that of the widest recording, in Hz, and NARROWEST is there only if another has less.
NARROWEST = "narrowest bandwidth"
BANDWIDTHS = ("bandwidth", NARROWEST)

Extraction: TypeAlias = Mapping[str, Any]  # how frames were made: the options of extract, and the model's revision


class Intake(NamedTuple):
    """What a model stores of its input, so that it takes in another alike."""

    layout: Layout = Layout("", {})  # openXBOW's files have none
    name: str | None = None  # -name, as it was given
    extraction: Extraction | None = None
    energy: tuple[int, float] | None = None  # a frame is silent if this column, from 0, is below this threshold
    standardize_by: str | None = None

    @property
    def has_layout(self) -> bool:
        return bool(self.layout.roles)


def with_bandwidths(extraction: Extraction, bandwidths: Collection[int]) -> Extraction:
    narrowest = {NARROWEST: min(bandwidths)} if len(set(bandwidths)) > 1 else {}
    return {**extraction, "bandwidth": max(bandwidths), **narrowest} if bandwidths else extraction


def difference(first: Extraction | None, second: Extraction | None) -> tuple[str, str] | None:
    """Return how each was made, as far as they differ. Nothing can be said if one of them is not known."""
    if ways := _difference_in_options(first, second):
        return ways
    ours = _bandwidths(first)
    theirs = _bandwidths(second)
    return (spelled(ours), spelled(theirs)) if ours and theirs and ours != theirs else None


def spelled(extraction: Extraction) -> str:
    flags = {entry.name: own for own, entry in FIELDS.items()}
    return ", ".join(
        advice(flags[name], value) if name in flags else f"the {name} {value}" for name, value in extraction.items()
    )


def check_extraction(model: Intake | None, found: Extraction | None, origin: str) -> None:
    """Refuse frames that do not suit the model. Without one, warn of frames that do not suit each other."""
    if model and (ways := _difference_in_options(model.extraction, found)):
        raise XbowError(
            f"The codebook was learned from frames made with {ways[0]}, but those of {origin} are made with {ways[1]}. "
            f"Extract them in the same way, or give {flag('-i')} the recordings, images or texts without options for "
            "extraction."
        )
    if model and _bandwidths(model.extraction) and _bandwidths(found):
        _check_bandwidth(_bandwidths(model.extraction), _bandwidths(found), origin)
    if not model and found and NARROWEST in found:
        log.warning(
            f"the recordings mix bandwidths from {found[NARROWEST]:,} to {found['bandwidth']:,} Hz, and the words will "
            f"tell them apart by that. Extract them with {advice('-bandwidth', found[NARROWEST])} to make them alike"
        )


def _difference_in_options(first: Extraction | None, second: Extraction | None) -> tuple[str, str] | None:
    """A model or a file of vectors is known by the checksum of all that is used of it, wherever it lies.

    Some stored recipes have no checksum, and only the digest of the files' sizes and first bytes can be compared.
    """
    if not (first and second):
        return None
    ignored = set(BANDWIDTHS)
    if "checksum" not in first or "checksum" not in second:
        ignored.add("checksum")
    if any(name in first and first[name] == second.get(name) for name in ("checksum", "digest")):
        ignored |= {"features", "revision", "digest"}
    if "frame_rate" not in first or "frame_rate" not in second:  # still images have none
        ignored.add("frame_rate")
    if "precision" in first or "precision" in second:  # only another than this is stored
        first, second = ({"precision": "float32", **own} for own in (first, second))
    for name in {**first, **second}:
        if first.get(name) != second.get(name) and name not in ignored:
            return spelled({name: first.get(name)}), spelled({name: second.get(name)})
    return None


def _bandwidths(extraction: Extraction | None) -> Extraction:
    """Only frames of sound have them, and not in every stored file."""
    return {name: value for name, value in (extraction or {}).items() if name in BANDWIDTHS}


def _check_bandwidth(learned: Extraction, found: Extraction, origin: str) -> None:
    """The words know only sound of the bandwidths that they were learned on."""
    narrowest, known = (own.get(NARROWEST, own["bandwidth"]) for own in (found, learned))
    if narrowest < known:
        raise XbowError(
            f"The codebook was learned on sound with a bandwidth of {known:,} Hz, but the input {origin} has sound of "
            f"only {narrowest:,} Hz, as in a file sampled at {2 * narrowest:,} Hz. Its bags would be wrong. Learn the "
            f"codebook again from the recordings with {advice('-bandwidth', narrowest)}."
        )
    if found["bandwidth"] > learned["bandwidth"]:
        raise XbowError(
            f"The codebook was learned on sound with a bandwidth of {learned['bandwidth']:,} Hz, but the input "
            f"{origin} has sound of {found['bandwidth']:,} Hz. Extract it with "
            f"{advice('-bandwidth', learned['bandwidth'])}."
        )
