"""The decorator of xbow's inner values."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """Make a dataclass that is compared by identity, and that mypy alone holds frozen.

    Python compiles each method of a dataclass when it is imported. The five left out here took a sixth of a short run.
    """
    return dataclass(eq=False, repr=False)(cls)
