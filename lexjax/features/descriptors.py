"""openSMILE's descriptors of a sample's audio."""

import dataclasses
import functools
import importlib.metadata
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.cache import digest
from lexjax.cohort.features import Feature, Remember
from lexjax.cohort.samples import Sample
from lexjax.cohort.text import read_text
from lexjax.errors import InputError

_EGEMAPS_SHORTEST = SAMPLE_RATE // 10  # it needs 60 ms for a frame, and a few frames
_INCLUDE = re.compile(r"^[ \t]*\\\{(.*)\}[ \t]*$", re.MULTILINE)
_OPTION = re.compile(r"\\cm\[(\w+)(?:\(\w\))?(?:\{(.*?)\})?.*")  # its name, and its default
_SET_BY_US = "source", "sink", "bufferModeRbConf", "frameModeFunctionalsConf"
_DEEPEST = 20


@dataclasses.dataclass(frozen=True, kw_only=True)
class Frames(Feature):
    """(frames, 32): IS09's 16 descriptors every 10 ms and their deltas, over all the spans.

    Attributes:
        opensmile_config: a configuration file, whose level `lld` takes the place of the 16.
    """

    reads = "audio"

    opensmile_config: Path | None = None

    def assemble(self, sample: Sample, remember: Remember) -> np.ndarray:
        own = [
            remember(r.key, functools.partial(self.of_spans, r.spans)) for r in sample.recordings
        ]
        return np.concatenate(own or [remember([], functools.partial(self.of_spans, list))])

    def of_spans(self, spans: Callable[[], list[np.ndarray]]) -> np.ndarray:
        tables = filter(len, map(smile := self._smile(), spans()))
        usable = [np.hstack([table, deltas(table)]) for table in tables if np.isfinite(table).all()]
        return np.concatenate([np.zeros((0, 2 * len(smile.names)), np.float32), *usable])

    def title(self) -> str:
        config = self.opensmile_config
        return f"frames {digest(whole_configuration(config))[:16]}" if config else "frames"

    def title_in_format_1(self) -> str:
        config = self.opensmile_config
        return f"frames {digest(read_text(config))[:16]}" if config else "frames"

    def revision(self) -> str:
        return _version()

    def column_names(self) -> list[str]:
        names = self._smile().names
        return [*names, *(f"{name}_de" for name in names)]

    def _smile(self) -> Any:
        config = self.opensmile_config
        return _smile(config or "IS09", "lld", config and whole_configuration(config))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Egemaps(Feature):
    """(88,): eGeMAPSv02 over the sample's spans joined, or NaN if there is too little audio."""

    reads = "audio"

    def extract(self, sample: Sample) -> np.ndarray:
        smile = _smile("eGeMAPSv02", "func")
        if sample.seconds * SAMPLE_RATE < _EGEMAPS_SHORTEST:
            return np.full(len(smile.names), np.nan, np.float32)
        return smile(np.concatenate(sample.spans()))[0]

    def title(self) -> str:
        return "egemaps"

    def revision(self) -> str:
        return _version()

    def column_names(self) -> list[str]:
        return _smile("eGeMAPSv02", "func").names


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
