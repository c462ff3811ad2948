"""openSMILE's descriptors of a subject's audio."""

import functools
import importlib.metadata
from pathlib import Path
from typing import Any

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.cache import Cache, file_digest, on_all_cores
from lexjax.cohort.model import Cohort, Subject
from lexjax.errors import InputError

EGEMAPS_SIZE = 88
_EGEMAPS_SHORTEST = SAMPLE_RATE // 10  # it needs 60 ms for a frame, and a few frames


def frames_key(config: Path | None) -> list[str | None]:
    """Changes whenever the frame descriptors of the same audio would."""
    if config and not config.is_file():
        raise InputError(f"the openSMILE configuration {config} does not exist")
    return [_version(), file_digest(config) if config else None]


def frame_descriptors(subject: Subject, cache: Cache, config: Path | None = None) -> np.ndarray:
    """(frames, 32): IS09's 16 descriptors every 10 ms and their deltas, over all the spans.

    Args:
        config: a user's openSMILE configuration. Its level `lld` takes the place of the 16.
    """
    key = frames_key(config)

    def extract() -> np.ndarray:
        smile = _extractor(config or "IS09", "lld", key[-1])
        tables = [_run(smile, span) for each in subject.recordings for span in each.spans()]
        usable = [np.hstack([table, deltas(table)]) for table in tables if np.isfinite(table).all()]
        return np.concatenate([np.zeros((0, 2 * smile.num_features), np.float32), *usable])

    return cache.array("frames", [key, subject.audio_key], extract)


def frame_moments(cohort: Cohort, config: Path | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance (n, 32) of each subject's frames, or NaN if they have none."""

    def moments(subject: Subject) -> np.ndarray:
        table = frame_descriptors(subject, cohort.cache, config)
        if not len(table):
            return np.full((2, table.shape[1]), np.nan)
        return np.stack([table.mean(axis=0, dtype=float), table.var(axis=0, dtype=float)])

    means, variances = np.stack(list(on_all_cores(moments, cohort.subjects)), 1, dtype=np.float32)
    return means, variances


def egemaps_functionals(subject: Subject, cache: Cache) -> np.ndarray:
    """(88,): eGeMAPSv02 over the subject's spans joined, or NaN if there is too little audio."""
    if sum(recording.samples for recording in subject.recordings) < _EGEMAPS_SHORTEST:
        return np.full(EGEMAPS_SIZE, np.nan, np.float32)

    def extract() -> np.ndarray:
        signal = np.concatenate([span for each in subject.recordings for span in each.spans()])
        return _run(_extractor("eGeMAPSv02", "func"), signal)[0]

    return cache.array("egemaps", [_version(), subject.audio_key], extract)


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
