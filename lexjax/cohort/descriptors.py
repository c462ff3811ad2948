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
from lexjax.errors import InputError

_EGEMAPS_SHORTEST = SAMPLE_RATE // 10  # it needs 60 ms for a frame, and a few frames


def frame_descriptors(config: Path | None = None) -> Extractor:
    """(frames, 32): IS09's 16 descriptors every 10 ms and their deltas, over all the spans.

    Args:
        config: a user's openSMILE configuration. Its level `lld` takes the place of the 16.
    """
    name = f"frames {digest(read_text(config))[:16]}" if config else "frames"

    def smile() -> Any:
        return _extractor(config or "IS09", "lld", name)

    def extract(subject: Subject) -> np.ndarray:
        tables = [_run(smile(), span) for span in subject.spans()]
        usable = [np.hstack([table, deltas(table)]) for table in tables if np.isfinite(table).all()]
        return np.concatenate([np.zeros((0, 2 * smile().num_features), np.float32), *usable])

    def columns() -> list[str]:
        return [*smile().feature_names, *(f"{each}_de" for each in smile().feature_names)]

    return Extractor(name, extract, _version, columns)


def _egemaps(subject: Subject) -> np.ndarray:
    smile = _extractor("eGeMAPSv02", "func")
    if subject.seconds * SAMPLE_RATE < _EGEMAPS_SHORTEST:
        return np.full(smile.num_features, np.nan, np.float32)
    return _run(smile, np.concatenate(subject.spans()))[0]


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
def _extractor(config: Path | str, level: str, content: str | None = None) -> Any:
    """A named feature set or a file. `content` keeps an edited file from being taken as cached."""
    import opensmile
    from opensmile.core.lib import OpenSmileException

    if isinstance(config, str):
        return opensmile.Smile(opensmile.FeatureSet[config], level)
    try:
        return opensmile.Smile(str(config), level)
    except OpenSmileException as error:
        raise InputError(
            f"openSMILE cannot use {config} ({error}). It must include \\cm[source] and "
            "\\cm[sink], and write a level named lld"
        ) from None


def _run(smile: Any, signal: np.ndarray) -> np.ndarray:
    return np.asarray(smile(signal, SAMPLE_RATE))[0].T


# (88,): eGeMAPSv02 over the subject's spans joined, or NaN if there is too little audio.
EGEMAPS = Extractor(
    "egemaps", _egemaps, _version, lambda: _extractor("eGeMAPSv02", "func").feature_names
)
