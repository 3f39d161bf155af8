"""Settings beside a stored model: what the model implies, and what still applies."""

from dataclasses import replace
from typing import Any

from xbow.core.model import Model
from xbow.core.settings import Settings


def stored_settings(model: Model) -> dict[str, Any]:
    """Return the values of the settings that the model fixes, with a list for those of each codebook."""
    books, tokeniser = model.codebooks, model.dictionary and model.dictionary.tokeniser
    values: dict[str, Any] = {"log": model.log, "idf": model.idf is not None}
    values["energy"] = model.energy and (model.energy[0] + 1, model.energy[1])
    for side, scaling in (("input", model.input_scaling), ("output", model.output_scaling)):
        values |= {f"{kind}_{side}": bool(scaling and scaling.kind == kind) for kind in ("standardize", "normalize")}
    if tokeniser:
        values |= vars(tokeniser)
    if books:
        values["size"] = [len(book.words) for book in books]
        values |= {name: [getattr(book, name) for book in books] for name in ("gaussian", "off", "gmm", "encode")}
        for length, name in enumerate(("unigram", "bigram", "trigram"), 1):
            values[name] = [len(book.runs.get(length, ())) for book in books]
        if all(book.assignments for book in books):
            values["assignments"] = [book.assignments for book in books]
    return values


def with_assignments(model: Model, settings: Settings) -> Model:
    """Take -a from the settings for the codebooks that do not store it."""
    codebooks = (
        replace(book, assignments=book.assignments or settings.recipe(number).assignments)
        for number, book in enumerate(model.codebooks, 1)
    )
    return replace(model, codebooks=tuple(codebooks))
