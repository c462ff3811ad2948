"""openSMILE's descriptors of a subject's audio."""

import functools
import importlib.metadata
import re
from pathlib import Path
from typing import Any

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.cache import digest
from lexjax.cohort.features import Extractor
from lexjax.cohort.samples import Subject
from lexjax.cohort.text import read_text
from lexjax.errors import InputError

_EGEMAPS_SHORTEST = SAMPLE_RATE // 10  # it needs 60 ms for a frame, and a few frames
_INCLUDE = re.compile(r"^[ \t]*\\\{(.*)\}[ \t]*$", re.MULTILINE)
_OPTION = re.compile(r"\\cm\[(\w+)(?:\(\w\))?(?:\{(.*?)\})?.*")  # its name, and its default
_SET_BY_US = "source", "sink", "bufferModeRbConf", "frameModeFunctionalsConf"
_DEEPEST = 20


def frame_descriptors(config: Path | None = None) -> Extractor:
    """(frames, 32): IS09's 16 descriptors every 10 ms and their deltas, over all the spans.

    Args:
        config: a user's openSMILE configuration. Its level `lld` takes the place of the 16.
    """
    text = whole_configuration(config) if config else None

    def smile() -> Any:
        return _smile(config or "IS09", "lld", text)

    def extract(subject: Subject) -> np.ndarray:
        tables = filter(len, map(smile(), subject.spans()))
        usable = [np.hstack([table, deltas(table)]) for table in tables if np.isfinite(table).all()]
        return np.concatenate([np.zeros((0, 2 * len(smile().names)), np.float32), *usable])

    def columns() -> list[str]:
        return [*smile().names, *(f"{each}_de" for each in smile().names)]

    if not config:
        return Extractor("frames", extract, _version, columns)
    name, former = (f"frames {digest(x)[:16]}" for x in (text, read_text(config)))
    return Extractor(name, extract, _version, columns, name_in_format_1=former)


def whole_configuration(config: Path, including: tuple[Path, ...] = ()) -> str:
    """The text of a configuration, with that of each file that it includes in its place."""

    def included(match: re.Match[str]) -> str:
        option = _OPTION.fullmatch(match[1])
        if option and (option[1] in _SET_BY_US or option[2] in (None, "", "?")):
            return match[0]
        name = option[2] if option else match[1]
        # Where openSMILE looks, in its order.
        places = Path(name), (*including, config)[0].parent / name, config.parent / name
        path = next(filter(Path.is_file, places), places[-1])
        if len(including) > _DEEPEST:
            raise InputError(f"{config} includes itself, or a file that does")
        return whole_configuration(path, (*including, config))

    return _INCLUDE.sub(included, read_text(config))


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
    from lexjax.features.smile import Smile  # exported features are read without openSMILE

    return Smile(config, level)


# (88,): eGeMAPSv02 over the subject's spans joined, or NaN if there is too little audio.
EGEMAPS = Extractor("egemaps", _egemaps, _version, lambda: _smile("eGeMAPSv02", "func").names)
