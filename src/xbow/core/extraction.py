"""Comparing the ways in which frames were made."""

from xbow.core.errors import XbowError
from xbow.core.model import Extraction, StoredModel
from xbow.core.spelling import FIELDS


def difference(first: Extraction | None, second: Extraction | None) -> tuple[str, str] | None:
    """Return how each was made, as far as they differ. Nothing can be said if one of them is not known.

    A model or a file of vectors is known by the checksum of all that is used of it, wherever it lies. Some stored
    recipes have no checksum, and only the digest of the files' sizes and first bytes can be compared with those.
    """
    if not (first and second):
        return None
    ignored = set() if "checksum" in first and "checksum" in second else {"checksum"}
    if any(name in first and first[name] == second.get(name) for name in ("checksum", "digest")):
        ignored |= {"features", "revision", "digest"}
    for name in {**first, **second}:
        if first.get(name) != second.get(name) and name not in ignored:
            return spelled({name: first.get(name)}), spelled({name: second.get(name)})
    return None


def spelled(extraction: Extraction) -> str:
    flags = {entry.name: flag for flag, entry in FIELDS.items()}
    return ", ".join(
        f"`{flags[name]} {value}`" if name in flags else f"the {name} {value}" for name, value in extraction.items()
    )


def check_extraction(model: StoredModel | None, found: Extraction | None, origin: str) -> None:
    if model and (ways := difference(model.extraction, found)):
        raise XbowError(
            f"The codebook was learned from frames made with {ways[0]}, but those of {origin} are made with {ways[1]}. "
            "Extract them in the same way, or give -i the recordings, images or texts without options for extraction."
        )
