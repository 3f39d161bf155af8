"""The BERT family: a frame for each token of a text, with the two that the model puts around it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from xbow.core.arrays import Floats
from xbow.core.errors import XbowError
from xbow.engine.blocks import KeptBlocks, same
from xbow.extract.interface import TextExtractor, TextJob
from xbow.extract.options import ExtractOptions
from xbow.extract.pretrained import Network

JOB_TOKENS = 2000
CONTEXT_SHARE = 8  # an eighth of a window, at each cut end, only informs the tokens between
RESERVED_POSITIONS = 2  # RoBERTa and MPNet count their positions from 2

Window = tuple[list[int], slice]  # the tokens that the model sees, and which of its frames are wanted


class Tokens(TextExtractor):
    def __init__(self, options: ExtractOptions, network: Network) -> None:
        super().__init__(options)
        self.network = network
        self.model = network.load()
        self.tokeniser = network.fetch(network.transformers.AutoTokenizer)
        # Without its files, transformers makes up a tokeniser to which every word is unknown.
        if self.tokeniser.get_vocab().keys() <= set(self.tokeniser.all_special_tokens):
            raise XbowError(
                f"{network.title} has no tokeniser, so all texts would look alike. Save the model's tokeniser into "
                "the same folder, with the tokeniser's own save_pretrained."
            )
        n_positions = network.config.max_position_embeddings
        is_offset = hasattr(self.model.embeddings, "padding_idx")
        self.longest = min(self.tokeniser.model_max_length, n_positions - RESERVED_POSITIONS * is_offset)

    def jobs(self, texts: KeptBlocks) -> Iterator[TextJob]:
        for block in texts.map("tokenising", same):
            windows: list[Window] = []
            rows: list[int] = []
            for row, tokens in enumerate(self.tokeniser(block.joined_texts().to_list(), verbose=False)["input_ids"]):
                for seen, wanted in self._windows(tokens):
                    windows.append((seen, wanted))
                    rows += [row] * len(seen[wanted])
                    if len(rows) >= JOB_TOKENS:
                        yield TextJob(block, np.array(rows), partial(self._features, windows))
                        windows = []
                        rows = []
            if windows:
                yield TextJob(block, np.array(rows), partial(self._features, windows))

    def _windows(self, tokens: list[int]) -> Iterator[Window]:
        """Cut a long text with overlap. Each window has the opening and the closing token, which count once."""
        opening, *inner, closing = tokens
        room = self.longest - 2
        context = room // CONTEXT_SHARE
        first = 0
        while True:
            start = max(first - context, 0)
            is_last = start + room >= len(inner)
            last = start + room - context
            wanted = slice(1 + first - start if first else 0, None if is_last else 1 + last - start)
            yield [opening, *inner[start : start + room], closing], wanted
            if is_last:
                return
            first = last

    def _features(self, windows: list[Window]) -> Floats:
        return np.vstack([self.network.run(self.model, [tokens])[wanted] for tokens, wanted in windows])


EXTRACTOR = Tokens
