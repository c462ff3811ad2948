"""A word-category dictionary in LIWC's `.dic` format."""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from lexjax.cohort.text import fold_case, read_text
from lexjax.errors import InputError

logger = logging.getLogger(__name__)

_CATEGORY = re.compile(r"(\d+)[\s,;]+(.+)")
_ENTRY = re.compile(r"(.+?)((?:[\s,;]+\d+)+)")
_NEEDS_CONTEXT = re.compile(r"[\s()<>/]")


@dataclasses.dataclass(frozen=True)
class Dictionary:
    categories: list[str]
    entries: dict[str, list[int]]  # a word, or a stem that ends in *, and its categories

    @classmethod
    def read(cls, path: Path) -> Self:
        """Numbered categories between two lines of %, then each word with its numbers."""
        lines = [line.strip(" \t,;") for line in read_text(path).split("\n")]
        marks = [i for i, line in enumerate(lines) if line == "%"]
        named = [_CATEGORY.fullmatch(x) for x in lines[marks[0] : marks[1]]] if marks[1:] else []
        if not (categories := {int(match[1]): match[2] for match in named if match}):
            raise InputError(f"{path} is not a .dic file: it lists no categories between two %")
        places = {number: place for place, number in enumerate(categories)}
        entries: dict[str, list[int]] = {}
        skipped = 0
        for row, line in enumerate(lines[marks[1] + 1 :], start=marks[1] + 2):
            match = _ENTRY.fullmatch(line)
            if not match or _NEEDS_CONTEXT.search(match[1]):
                skipped += bool(line)
                continue
            numbers = set(map(int, re.findall(r"\d+", match[2])))
            if unknown := numbers - places.keys():
                raise InputError(f"line {row} of {path} has the category {min(unknown)}; list it")
            word = fold_case(match[1]).replace("\u2019", "'")
            entries[word] = sorted({*entries.get(word, ()), *map(places.__getitem__, numbers)})
        if not entries:
            raise InputError(f"{path} has no words below its categories")
        if skipped:
            logger.warning(
                "%s: skipped %d entries that are not one word and its categories", path, skipped
            )
        return cls(list(categories.values()), entries)

    def shares(self, tokens: Sequence[str]) -> np.ndarray:
        """The share of the tokens in each category. Of several entries, the most exact counts."""
        counts = np.zeros(len(self.categories), np.float32)
        for token, count in Counter(map(str.casefold, tokens)).items():
            forms = token, *(f"{token[:end]}*" for end in range(min(len(token), 50), 0, -1))
            counts[next((self.entries[f] for f in forms if f in self.entries), [])] += count
        return counts / max(len(tokens), 1)
