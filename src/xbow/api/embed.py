"""Training word vectors."""

import os
from dataclasses import dataclass
from typing import Any

from xbow.api.options import EmbedOptions, TextOptions
from xbow.api.running import working
from xbow.core import log
from xbow.core.options import documented, names_of
from xbow.extract.cbow import learn_word_vectors
from xbow.io.word_vectors import WordVectors, check_vectors_path
from xbow.kernels.parallel import n_cores
from xbow.reading.finding import find_texts
from xbow.reading.options import InputOptions
from xbow.schema.schema import Content, Needs


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class Cbow(TextOptions):
    """Learn a vector for each word by predicting it from the mean of its neighbours' vectors, as `xbow embed` does.

    A run is repeatable with `threads=1` only.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> learned = Cbow(dimensions=8, min_count=1, threads=1).train(["a good film", "a bad film"])
    >>> sorted(learned.words), learned.vectors.shape
    (['A', 'BAD', 'FILM', 'GOOD'], (4, 8))
    """

    def train(self, inputs: Any) -> WordVectors:
        """Return the vectors, most frequent word first. `inputs` is files, folders or patterns, or a list of texts."""
        return embed(**self.changed(), inputs=inputs)


def embed(**options: Any) -> WordVectors:
    asked = EmbedOptions.of(options)
    reading = InputOptions.of({name: options[name] for name in asked.given & names_of(InputOptions)})
    with working(asked.threads) as runner:
        texts = find_texts(asked.inputs, reading)
        if asked.output:
            check_vectors_path(os.fspath(asked.output), texts.paths)
        needs = Needs(Content.TEXTS, takes_labels=False, checks_names=False)
        blocks = texts.open(needs, None, runner).keep()
        texts.watch.check()
        learned = learn_word_vectors(blocks, asked, asked.threads or n_cores())
    if asked.output:
        learned.save(asked.output)
        log.info(f"{len(learned.words):,} vectors of {asked.dimensions:,} dimensions; wrote {asked.output}")
    return learned
