"""A word-category dictionary in one of LIWC's formats: `.dic`, or the table `.dicx`."""

import dataclasses
import functools
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from lexjax.cohort.grid import Grid, read_grid
from lexjax.cohort.rules import CURRENT, Rules
from lexjax.cohort.text import fold_case, read_text
from lexjax.cohort.tokens import NUMBER, normalised, tokenise
from lexjax.errors import InputError

logger = logging.getLogger(__name__)

_CATEGORY = re.compile(r"(\d+)[\s,;]+(.+)")
_ENTRY = re.compile(r"(.+?)((?:[\s,;]+\d+)+)")
_TERM, _MARK = "dicterm", re.compile(r"[xX]?|[\d.,]+")
_NEEDS_CONTEXT = re.compile(r"[()<>/]")
_WORDS = re.compile(r"\w.*\*?|'\w.*")  # not an emoticon or a suffix, which no token could match
_ELISION = re.compile(r"(?<=')(?=[aeiouyhàâäéèêëíìîïóòôöúùûüœ])")

Phrase = tuple[str, ...]  # the last token may be a stem that ends in *
Entries = list[tuple[str, set[int]]]  # as written, with the places of their categories


@dataclasses.dataclass(frozen=True)
class Dictionary:
    categories: list[str]
    entries: dict[Phrase, list[int]]
    rules: Rules = CURRENT

    @classmethod
    def read(cls, path: Path, rules: Rules = CURRENT) -> Self:
        text = read_text(path)
        grid = read_grid(path, lambda names: _TERM in names and len(names) > 1)
        categories, written = _read_dicx(grid) if grid else _read_dic(path, text)
        entries: dict[Phrase, list[int]] = {}
        skipped = 0
        for entry, places in written:
            if phrase := _phrase(entry, rules):
                entries[phrase] = sorted({*entries.get(phrase, ()), *places})
            skipped += not phrase
        if not entries:
            raise InputError(f"{path} has no words below its categories")
        if skipped:
            logger.warning(
                "%s: skipped %d entries that are not words and categories", path, skipped
            )
        return cls(categories, entries, rules)

    def shares(self, tokens: Sequence[str]) -> np.ndarray:
        """Matches for each token, by category. The longest phrase counts, then the most exact."""
        counts, place = np.zeros(len(self.categories), np.float32), 0
        words = tuple(map(str.casefold, tokens))
        while place < len(words):
            for size in range(self._longest.get(words[place], 1), 0, -1):
                if found := self._look_up(words[place : place + size]):
                    break
            for categories in found:
                counts[categories] += 1
            place += size
        return counts / max(len(tokens), 1)

    @functools.cached_property
    def _longest(self) -> dict[str, int]:
        return {phrase[0]: len(phrase) for phrase in sorted(self.entries, key=len)}

    @functools.cached_property
    def _seen(self) -> dict[Phrase, list[list[int]]]:
        return {}

    def _look_up(self, phrase: Phrase) -> list[list[int]]:
        """The categories of the entry that matches; or of each part of a word such as j'ai."""
        if phrase not in self._seen:
            found = list(self._matches(phrase))[:1]
            if not found and not phrase[1:] and self.rules.words > 1:
                parts = ([*self._matches((part,))][:1] for part in _ELISION.split(phrase[0]))
                found = [categories for part in parts for categories in part]
            self._seen[phrase] = found
        return self._seen[phrase]

    def _matches(self, phrase: Phrase) -> Iterator[list[int]]:
        *head, last = phrase
        forms = last, *(f"{last[:end]}*" for end in range(min(len(last), 50), 0, -1))
        return (self.entries[key] for form in forms if (key := (*head, form)) in self.entries)


def _phrase(entry: str, rules: Rules) -> Phrase:
    """An entry's tokens, made as those of a text are; none if it cannot be matched."""
    if _NEEDS_CONTEXT.search(entry) or (rules.words > 1 and not _WORDS.fullmatch(entry)):
        return ()
    if rules.words == 1:
        return () if re.search(r"\s", entry) else (fold_case(entry).replace("\u2019", "'"),)
    word, stem = normalised(entry).removesuffix("*"), "*" * entry.endswith("*")
    tokens = [token.casefold() for token in tokenise(word)]
    if not tokens or NUMBER in tokens or "*" in word or word.startswith("'"):
        return ()
    return (*tokens[:-1], tokens[-1] + "'" * word.endswith("'") + stem)


def _read_dic(path: Path, text: str) -> tuple[list[str], Entries]:
    """Numbered categories between two lines of %, then each entry with its numbers."""
    lines = [line.strip(" \t,;") for line in text.split("\n")]
    marks = [i for i, line in enumerate(lines) if line == "%"]
    named = [_CATEGORY.fullmatch(x) for x in lines[marks[0] : marks[1]]] if marks[1:] else []
    if not (categories := {int(match[1]): match[2] for match in named if match}):
        raise InputError(
            f"{path} is not a .dic or .dicx file: it lists no categories between two %"
        )
    places = {number: place for place, number in enumerate(categories)}
    entries: Entries = []
    for row, line in enumerate(lines[marks[1] + 1 :], start=marks[1] + 2):
        if (match := _ENTRY.fullmatch(line)) and not _NEEDS_CONTEXT.search(match[1]):
            numbers = set(map(int, re.findall(r"\d+", match[2])))
            if unknown := numbers - places.keys():
                raise InputError(f"line {row} of {path} has the category {min(unknown)}; list it")
            entries.append((match[1], set(map(places.__getitem__, numbers))))
        elif line:
            entries.append(("()", set()))
    return list(categories.values()), entries


def _read_dicx(grid: Grid) -> tuple[list[str], Entries]:
    """A column for each category, with a mark in the rows of its entries."""
    (_, names), *body = grid
    rows = [dict(zip(names, cells, strict=False)) for _, cells in body]
    term = next(name for name in names if fold_case(name) == _TERM)
    # A column of remarks is no category.
    marked = (n for n in names if all(_MARK.fullmatch(row.get(n, "")) for row in rows))
    categories = [name for name in marked if name not in ("", term)]
    return categories, [
        (
            row.get(term, ""),
            {i for i, n in enumerate(categories) if row.get(n, "") not in ("", "0")},
        )
        for row in rows
    ]
