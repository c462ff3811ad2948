"""What is read from a sample's tokens, which every export holds."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lexjax.cohort.features import Feature
from lexjax.cohort.samples import Cohort
from lexjax.features.dictionary import Dictionary


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tokens(Feature):
    """The tokens themselves, which a system's encoder numbers across the cohort."""

    reads = "tokens"
    exported = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class Categories(Tokens):
    """The share of a sample's tokens in each category of a dictionary.

    Attributes:
        dictionary: a file in LIWC's `.dic` or `.dicx` format.
    """

    dictionary: Path | None = None

    def faults(self) -> Iterator[str]:
        if self.dictionary is None:
            yield "it needs a dictionary of yours: give --dictionary FILE.dic"

    def table(self, cohort: Cohort) -> tuple[Iterator[np.ndarray], list[str]]:
        assert self.dictionary
        dictionary = Dictionary.read(self.dictionary, cohort.rules)
        blank = np.full(len(dictionary.categories), np.nan)  # no words are not shares of 0
        shares = (dictionary.shares(s.tokens) if s.tokens else blank for s in cohort.samples)
        return shares, dictionary.categories
