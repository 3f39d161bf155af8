"""The table of encodings. Each has its arithmetic in the file of its name in encode/encodings/."""

from typing import NamedTuple


class EncodingKind(NamedTuple):
    summary: str  # what a bag holds
    parts: tuple[str, ...] = ()  # what it holds for each word and feature; without any, it has a count for each word
    needs_mixture: bool = False

    @property
    def is_count(self) -> bool:
        return not self.parts


ENCODINGS = {
    "count": EncodingKind("counts of words"),
    "vlad": EncodingKind("VLAD vectors, the summed differences of frames from their words", ("residual",)),
    "fisher": EncodingKind("Fisher vectors, the gradients of a mixture", ("mean", "deviation"), needs_mixture=True),
    "moments": EncodingKind("the mean and the deviation of each word's frames", ("mean", "deviation")),
}
