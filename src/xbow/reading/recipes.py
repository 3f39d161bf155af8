"""Which extractor an input needs: the one that the options ask for, or the one that a codebook was learned with."""

import os
from collections.abc import Callable, Sequence

from xbow.core.errors import XbowError, advice
from xbow.core.intake import Extraction, Intake
from xbow.core.options import names_of
from xbow.extract.interface import FileExtractor, TextExtractor, load_extractor
from xbow.extract.options import ENDINGS, OF_MEDIA, PRETRAINED, ExtractOptions, kind_of
from xbow.io.files import files_of
from xbow.io.paths import ending
from xbow.io.readers.table import Table


def extractor_for(
    options: ExtractOptions, stored: Intake | None, given: Sequence[str], first_table: Callable[[], Table | None]
) -> FileExtractor | TextExtractor | None:
    """Return None for an input that is frames already. `given` are its paths, if it is no data in Python."""
    recipe = stored.extraction if stored else None
    if options.features is None and not (stored and recipe and _is_raw(stored, recipe, given, first_table)):
        return None
    own = {name: getattr(options, name) for name in options.given & names_of(ExtractOptions)}
    if not recipe:
        return load_extractor(ExtractOptions.of(own))
    features = os.fspath(own.get("features") or recipe["features"])
    _check_folder(features, recipe)
    kept = {name: recipe[name] for name in (*kind_of(features).options, *OF_MEDIA) if name in recipe}
    revision = recipe.get("revision") if features == recipe["features"] else None
    return load_extractor(ExtractOptions.of(kept | own | {"features": features}), revision)


def _check_folder(features: str, recipe: Extraction) -> None:
    """A model without a revision came from a folder, whose name must not be looked up on the hub."""
    is_stored_folder = features == recipe["features"] and features.startswith(PRETRAINED) and not recipe.get("revision")
    if is_stored_folder and not os.path.isdir(folder := os.path.expanduser(features.removeprefix(PRETRAINED))):
        raise XbowError(
            f"The codebook was learned with the model in the folder {folder}, which is not here. Say where it is with "
            f"{advice('-features', 'hf:FOLDER')}."
        )


def _is_raw(stored: Intake, recipe: Extraction, given: Sequence[str], first_table: Callable[[], Table | None]) -> bool:
    """Tell recordings, images and texts from the frames that `xbow extract` has made of them."""
    if (medium := recipe.get("medium")) in ENDINGS:
        found = {ending(file) for path in given for file in files_of(path)}
        is_raw = not found.isdisjoint(ENDINGS[medium] + ENDINGS["video"])
        if not is_raw and (others := [other for other, endings in ENDINGS.items() if found and found <= set(endings)]):
            raise XbowError(f"The codebook was learned from {medium} files, but {given[0]} has {others[0]} files.")
        return is_raw
    table = first_table()
    if table is None:
        return True
    layout = stored.layout
    head = table.head
    has_features = stored.has_layout and layout.heading(layout.features[0]) in (head.headings or ())
    return not (has_features or head.shape or head.notes)
