"""A cohort in memory. Its audio stays in the cache until it is asked for."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from lexjax.cohort.cache import Cache, digest


@dataclasses.dataclass(frozen=True)
class Recording:
    """One subject's usable spans from one file, decoded."""

    path: Path  # in the cache, and named after the content
    samples: int

    def spans(self) -> list[np.ndarray]:
        """Each span as float32 mono at 16 kHz, inside (-1, 1)."""
        stored = load_file(self.path)
        return np.split(stored["samples"] * stored["step"], np.cumsum(stored["lengths"])[:-1])


@dataclasses.dataclass(frozen=True)
class Subject:
    id: str
    rows: tuple[int, ...]  # of the table, as a spreadsheet numbers them
    label: str | None = None
    recordings: tuple[Recording, ...] = ()
    tokens: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    split: str | None = None
    fold: str | None = None
    # The distinct values that the subject's rows give each other column.
    covariates: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    @property
    def place(self) -> str:
        """How a message points to the subject."""
        return f"{name_rows(self.rows)} (subject {self.id})"

    @property
    def audio_key(self) -> list[str]:
        """Changes whenever the subject's audio does."""
        return [recording.path.stem for recording in self.recordings]


@dataclasses.dataclass(frozen=True)
class Cohort:
    """Subjects in order of id, so that no result depends on the order of the table."""

    subjects: tuple[Subject, ...] = dataclasses.field(repr=False)
    positive: str
    negative: str
    cache: Cache
    notices: tuple[str, ...] = ()  # what was left out, and why

    def __len__(self) -> int:
        return len(self.subjects)

    @property
    def labels(self) -> np.ndarray:
        """(n,) booleans, true for the positive class."""
        return np.array([subject.label == self.positive for subject in self.subjects], bool)

    def having(self, modality: str) -> np.ndarray:
        """(n,) booleans: who has `audio`, or who has `text`."""
        field = {"audio": "recordings", "text": "tokens"}[modality]
        return np.array([bool(getattr(subject, field)) for subject in self.subjects], bool)

    def select(self, keep: Iterable[bool]) -> Self:
        kept = tuple(subject for subject, ok in zip(self.subjects, keep, strict=True) if ok)
        return dataclasses.replace(self, subjects=kept)

    def fingerprint(self) -> str:
        """A digest of the ids, labels, audio, words and covariates, wherever the files lie."""
        contents = [
            (s.id, s.label, s.audio_key, s.tokens, s.split, s.fold, s.covariates)
            for s in self.subjects
        ]
        return digest(self.positive, contents)


def name_rows(rows: Iterable[int], most: int = 6) -> str:
    """Rows as a message names them.

    >>> name_rows([4]), name_rows(range(2, 12), most=2)
    ('row 4', 'rows 2, 3 and 8 more')
    """
    rows = sorted(rows)
    named = ("row " if len(rows) == 1 else "rows ") + ", ".join(map(str, rows[:most]))
    return named if len(rows) <= most else f"{named} and {len(rows) - most} more"
