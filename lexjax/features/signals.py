"""The signals that the raw-waveform networks read, and the silences between the words."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from lexjax.acoustic import (
    active_samples,
    lp_residual,
    median_period,
    trend_window,
    zero_frequency_filter,
)
from lexjax.acoustic.spectrum import FRAME, mean_spectrum
from lexjax.cohort.audio import Recording
from lexjax.cohort.features import Feature, Remember
from lexjax.cohort.samples import Sample

_BANDS = 16


def _zero_frequency(spans: list[np.ndarray], speech: np.ndarray) -> list[np.ndarray]:
    window = trend_window(median_period(speech))
    # An offset would be a step at each end of the span, and this filter rings loudest there.
    return [zero_frequency_filter(span - span.mean(), window=window) for span in spans]


# From one recording's spans, and the speech in them, to a signal for each span.
_SOURCES: dict[str, Callable[[list[np.ndarray], np.ndarray], list[np.ndarray]]] = {
    "raw": lambda spans, _: spans,
    "zff": _zero_frequency,
    "lpr": lambda spans, _: list(map(lp_residual, spans)),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Signal(Feature):
    """(samples, 1) int16: the spans filtered and joined, with each recording at peak.

    Attributes:
        source: `raw`; `zff`, which is tuned to each recording's pitch; or `lpr`.
        silences: whether they are kept.
    """

    reads = "audio"
    fixed = "source", "silences"

    source: str = "raw"
    silences: bool = False

    def assemble(self, sample: Sample, remember: Remember) -> np.ndarray:
        own = (remember(r.key, functools.partial(self.of_recording, r)) for r in sample.recordings)
        return np.concatenate([np.zeros(0, np.int16), *own])[:, None]

    def of_recording(self, recording: Recording) -> np.ndarray:
        audio = np.concatenate(spans := recording.spans())
        active = active_samples(audio)
        joined = np.concatenate(_SOURCES[self.source](spans, audio[active]))
        kept = joined if self.silences else joined[active]
        kept *= 32767 / (np.abs(kept).max(initial=0) or 1)
        return np.rint(kept, out=kept).astype(np.int16)

    def title(self) -> str:
        return self.source + " with silences" * self.silences

    def column_names(self) -> list[str]:
        return [self.source]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Silences(Feature):
    """The power in 16 bands of what lies between the words, or NaN if nothing does."""

    reads = "audio"

    def extract(self, sample: Sample) -> np.ndarray:
        audio = (np.concatenate(recording.spans()) for recording in sample.recordings)
        silences = np.concatenate([[], *(x[~active_samples(x)] for x in audio)])
        if len(silences) < 4 * FRAME:
            return np.full(_BANDS, np.nan, np.float32)
        return mean_spectrum(silences)[1:].reshape(_BANDS, -1).mean(axis=1, dtype=np.float32)

    def title(self) -> str:
        return "silences"
