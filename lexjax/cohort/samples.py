"""A cohort in memory. Its audio stays in the cache until it is asked for."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.cache import Cache, digest
from lexjax.cohort.demographics import own_name
from lexjax.cohort.records import UNUSABLE
from lexjax.cohort.rules import CURRENT, Rules
from lexjax.cohort.segments import Segment
from lexjax.cohort.text import fold_case
from lexjax.errors import InputError, raise_problems
from lexjax.sealed import read_sealed

_OWN_COLUMNS = {"subject": "id", "label": "label", "split": "split", "fold": "fold"}


@dataclasses.dataclass(frozen=True)
class Recording:
    """One subject's usable spans from one file, decoded."""

    key: str  # changes whenever the samples do
    samples: int
    sound: str  # a digest of the whole file's samples, the same in any lossless format
    times: tuple[tuple[float, float], ...]  # of the spans in that file, in seconds
    rate: int  # the file's own
    bandwidth: float  # Hz, at most 8,000
    level: float  # dB below full scale
    # An export of format 1 has neither of these.
    channel: tuple[float, ...] = ()  # dB, from `channel_levels`
    sketch: str = dataclasses.field(default="", repr=False)  # much the same in any encoding
    path: Path | None = None  # in the cache; an export has no audio

    def spans(self) -> list[np.ndarray]:
        """Each span as float32 mono at 16 kHz, inside (-1, 1)."""
        if not self.path:
            raise InputError("exported features hold no audio; use the cohort's table for this")
        if not (entry := read_sealed(self.path)):
            raise InputError(f"{self.path} was damaged or deleted while in use; start again")
        facts = json.loads(entry[: (start := entry.index(b"\n") + 1)])
        samples = np.frombuffer(entry, np.int16, offset=start) * np.float32(facts["step"])
        return np.split(samples, np.cumsum(facts["lengths"])[:-1])


@dataclasses.dataclass(frozen=True)
class Subject:
    id: str
    rows: tuple[int, ...]  # of the table, as a spreadsheet numbers them
    label: str | None = None
    recordings: tuple[Recording, ...] = ()
    tokens: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    text: str = dataclasses.field(default="", repr=False)  # the same words, as written
    split: str | None = None
    fold: str | None = None
    # The distinct values that the subject's rows give each other column.
    covariates: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    segments: tuple[Segment, ...] = dataclasses.field(default=(), repr=False)
    interviewer: tuple[Segment, ...] = dataclasses.field(default=(), repr=False)
    export: Path | None = None  # the subject's arrays, if they come from exported features

    @property
    def seconds(self) -> float:
        return sum(recording.samples for recording in self.recordings) / SAMPLE_RATE

    @property
    def bandwidth(self) -> float:
        """That of the narrowest recording, in Hz."""
        return min(recording.bandwidth for recording in self.recordings)

    def spans(self) -> list[np.ndarray]:
        """All the subject's audio, span by span, as float32 mono at 16 kHz."""
        return [span for recording in self.recordings for span in recording.spans()]

    @property
    def place(self) -> str:
        """How a message points to the subject."""
        return f"{name_rows(self.rows)} (subject {self.id})"

    @property
    def audio_key(self) -> list[str]:
        """Changes whenever the subject's audio does."""
        return [recording.key for recording in self.recordings]


@dataclasses.dataclass(frozen=True)
class Cohort:
    """Subjects in order of id, so that no result depends on the order of the table."""

    subjects: tuple[Subject, ...] = dataclasses.field(repr=False)
    positive: str  # blank, like `negative`, if no class was named
    negative: str
    cache: Cache
    notices: tuple[str, ...] = ()  # what was left out, and why
    # The columns of each exported array.
    feature_names: Mapping[str, list[str]] = dataclasses.field(default_factory=dict, repr=False)
    # And for those of a pretrained encoder, a digest of its weights.
    feature_weights: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    rules: Rules = CURRENT
    # Terms that a vocabulary must hold even if no subject uses them: a saved model's.
    known_words: frozenset[str] = dataclasses.field(default=frozenset(), repr=False)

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

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(name for subject in self.subjects for name in subject.covariates))

    def column(self, name: str) -> list[tuple[str, ...]]:
        """The distinct values that each subject's rows give a column."""
        if field := _OWN_COLUMNS.get(key := fold_case(name)):
            return [tuple(filter(None, [getattr(subject, field)])) for subject in self.subjects]
        key = self.column_name(key)
        if key not in self.covariates:
            found = ", ".join(self.covariates) or "none"
            raise InputError(f"there is no column {name!r}; the covariates are: {found}")
        cells = [subject.covariates.get(key, ()) for subject in self.subjects]
        raise_problems(f"{key} {UNUSABLE[c]}" for own in cells for c in own if c in UNUSABLE)
        return cells

    def column_name(self, name: str) -> str:
        return own_name(fold_case(name), self.covariates)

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
    rows = sorted(set(rows))
    named = ("row " if len(rows) == 1 else "rows ") + ", ".join(map(str, rows[:most]))
    return named if len(rows) <= most else f"{named} and {len(rows) - most} more"
