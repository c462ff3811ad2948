"""openSMILE's descriptors of a subject's audio."""

import functools
import importlib.metadata
from pathlib import Path
from typing import Any

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.cache import digest
from lexjax.cohort.features import Extractor
from lexjax.cohort.model import Subject
from lexjax.cohort.text import read_text

_EGEMAPS_SHORTEST = SAMPLE_RATE // 10  # it needs 60 ms for a frame, and a few frames


def frame_descriptors(config: Path | None = None) -> Extractor:
    """(frames, 32): IS09's 16 descriptors every 10 ms and their deltas, over all the spans.

    Args:
        config: a user's openSMILE configuration. Its level `lld` takes the place of the 16.
    """
    name = f"frames {digest(read_text(config))[:16]}" if config else "frames"

    def smile() -> Any:
        return _smile(config or "IS09", "lld", name)

    def extract(subject: Subject) -> np.ndarray:
        tables = filter(len, map(smile(), subject.spans()))
        usable = [np.hstack([table, deltas(table)]) for table in tables if np.isfinite(table).all()]
        return np.concatenate([np.zeros((0, 2 * len(smile().names)), np.float32), *usable])

    def columns() -> list[str]:
        return [*smile().names, *(f"{each}_de" for each in smile().names)]

    return Extractor(name, extract, _version, columns)


def _egemaps(subject: Subject) -> np.ndarray:
    smile = _smile("eGeMAPSv02", "func")
    if subject.seconds * SAMPLE_RATE < _EGEMAPS_SHORTEST:
        return np.full(len(smile.names), np.nan, np.float32)
    return smile(np.concatenate(subject.spans()))[0]


def deltas(table: np.ndarray) -> np.ndarray:
    """The slope of each column over two frames either side, with the edges repeated.

    >>> deltas(np.arange(5.0)[:, None]).ravel()
    array([0.5, 0.8, 1. , 0.8, 0.5])
    """
    x = np.pad(table, ((2, 2), (0, 0)), mode="edge")
    return (x[3:-1] - x[1:-3] + 2 * (x[4:] - x[:-4])) / 10


@functools.cache
def _version() -> str:
    return importlib.metadata.version("opensmile")


@functools.cache
def _smile(config: Path | str, level: str, content: str | None = None) -> Any:
    """A named feature set or a file. `content` keeps an edited file from being taken as cached."""
    from lexjax.cohort.smile import Smile  # exported features are read without openSMILE

    return Smile(config, level)


# (88,): eGeMAPSv02 over the subject's spans joined, or NaN if there is too little audio.
EGEMAPS = Extractor("egemaps", _egemaps, _version, lambda: _smile("eGeMAPSv02", "func").names)
