"""Settings beside a stored model: what the model implies, and what still applies."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from xbow.core import log
from xbow.core.encodings import ENCODINGS
from xbow.core.errors import XbowError
from xbow.core.model import StoredModel
from xbow.core.option import as_list, parameters
from xbow.core.settings import Settings


def implied_settings(model: StoredModel) -> dict[str, Any]:
    """Return the values of the settings that the model fixes, with a list for those of each codebook."""
    values: dict[str, Any] = {"log": model.log, "idf": model.idf is not None, "standardize_by": model.standardize_by}
    values["energy"] = model.energy and (model.energy.column + 1, model.energy.threshold)
    for side, scaling in (("input", model.input_scaling), ("output", model.output_scaling)):
        for kind in ("standardize", "normalize"):
            values[f"{kind}_{side}"] = scaling is not None and scaling.kind == kind
    if model.dictionary:
        values |= vars(model.dictionary.tokeniser)
    if codebooks := model.codebooks:
        values["size"] = [len(codebook.words) for codebook in codebooks]
        for name in ("gaussian", "off", "gmm", "encode"):
            values[name] = [getattr(codebook, name) for codebook in codebooks]
        for length, name in enumerate(("unigram", "bigram", "trigram"), 1):
            values[name] = [len(codebook.runs.get(length, ())) for codebook in codebooks]
        if all(codebook.assignments for codebook in codebooks):
            values["assignments"] = [codebook.assignments for codebook in codebooks]
    return values


def with_settings(model: StoredModel, settings: Settings, given: Collection[str]) -> StoredModel:
    """Take -norm if it is given, and -a where the model has none. Warn of each given option that it overrules."""
    implied = implied_settings(model)
    for name, declared, _ in parameters(settings):
        if name in given and name in implied and not _agrees(name, settings, model, implied[name]):
            texts = [f"{value:g}" if isinstance(value, float) else str(value) for value in as_list(implied[name])]
            how = f"with {','.join(texts)}" if implied[name] else "without it"
            log.warning(f"ignoring {declared.flag}: the codebook was learned {how}")
    codebooks = tuple(
        replace(codebook, assignments=codebook.assignments or settings.recipe(number).assignments)
        for number, codebook in enumerate(model.codebooks, 1)
    )
    return replace(model, codebooks=codebooks, norm=settings.norm if "norm" in given else model.norm)


def for_centres(model: StoredModel, settings: Settings) -> StoredModel:
    """An array has nothing but words, so the settings say how frames are added up in them."""
    [codebook], recipe = model.codebooks, settings.recipe(1)
    if recipe.gmm or ENCODINGS[recipe.encode].needs_mixture:
        raise XbowError("An array of words has no mixture for -gmm or `-encode fisher`. Give `-encode vlad`.")
    recipe.check()
    gaussian, off = float(np.float32(recipe.gaussian)), float(np.float32(recipe.off))
    codebook = replace(codebook, gaussian=gaussian, off=off, encode=recipe.encode)
    return replace(model, codebooks=(codebook,), log=bool(settings.log))


def _agrees(name: str, settings: Settings, model: StoredModel, implied: object) -> bool:
    if not isinstance(implied, list):
        return as_list(getattr(settings, name)) == as_list(implied)
    for number, codebook, value in zip(model.codebook_numbers, model.codebooks, implied, strict=True):
        recipe = settings.recipe(number)
        wanted = getattr(recipe, name)
        if name == "assignments" and min(wanted, value) >= len(codebook.words):
            continue  # both mean every word
        if name == "size" and (recipe.reduce < 1 or recipe.supervised or recipe.method == "generic"):
            continue  # these change the number of words
        if value != (float(np.float32(wanted)) if isinstance(wanted, float) else wanted):
            return False
    return True
