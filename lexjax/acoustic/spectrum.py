"""The long-term spectrum of a recording, and what it says of the channel that carried it."""

import numpy as np
from scipy import fft

from lexjax.acoustic.pieces import SAMPLE_RATE

FRAME = 256
_MOST_FRAMES = 2000
_HERTZ = SAMPLE_RATE / FRAME
_CLIFF_DB, _CLIFF_BINS, _EMPTY_DB = 30, 12, 50


def mean_spectrum(signal: np.ndarray) -> np.ndarray:
    """(129,): the mean power in decibels, from frames spread over at least `FRAME` samples."""
    frames = signal[: len(signal) // FRAME * FRAME].reshape(-1, FRAME)
    frames = frames[:: -(-len(frames) // _MOST_FRAMES)]
    power = (
        np.abs(fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * np.blackman(FRAME))) ** 2
    )
    return 10 * np.log10(power.mean(axis=0) + 1e-14)


def bandwidth(signal: np.ndarray) -> float:
    """The frequency above which a filter has emptied the spectrum, or 8,000 Hz if none has.

    A voice fades gradually, and the room's noise lies beneath it. A telephone or a resampler
    leaves a cliff with nothing beyond.
    """
    spectrum = mean_spectrum(signal)
    beyond = np.maximum.accumulate(spectrum[::-1])[::-1]
    for edge in range(round(2500 / _HERTZ), len(spectrum) - _CLIFF_BINS):
        rest = beyond[edge + _CLIFF_BINS]
        before = np.median(spectrum[edge - _CLIFF_BINS : edge])
        if rest < min(before - _CLIFF_DB, spectrum.max() - _EMPTY_DB):
            return float(np.argmax(beyond < (before + rest) / 2) * _HERTZ)
    return SAMPLE_RATE / 2
