"""The long-term spectrum of a recording, and what it says of the channel that carried it."""

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE

FRAME = 256
_MOST_FRAMES = 2000
_HERTZ = SAMPLE_RATE / FRAME
_LOWEST_EDGE = 2500
_CLIFF_DB, _CLIFF_BINS, _EMPTY_DB = 30, 12, 50


def mean_spectrum(signal: np.ndarray) -> np.ndarray:
    """(129,): the mean power in decibels, from frames spread over at least `FRAME` samples."""
    frames = signal[: len(signal) // FRAME * FRAME].reshape(-1, FRAME)
    frames = frames[:: -(-len(frames) // _MOST_FRAMES)]
    power = (
        np.abs(np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * np.blackman(FRAME))) ** 2
    )
    return 10 * np.log10(power.mean(axis=0) + 1e-14)


def bandwidth(signal: np.ndarray) -> float:
    """The frequency above which a filter has emptied the spectrum, or 8,000 Hz if none has.

    A voice fades gradually, and the room's noise lies beneath it. A telephone or a resampler
    leaves a cliff with nothing beyond.
    """
    spectrum = mean_spectrum(signal)
    beyond = np.maximum.accumulate(spectrum[::-1])[::-1]
    edges = np.arange(round(_LOWEST_EDGE / _HERTZ), len(spectrum) - _CLIFF_BINS)
    before = np.median(spectrum[edges[:, None] + np.arange(-_CLIFF_BINS, 0)], axis=1)
    rest = beyond[edges + _CLIFF_BINS]
    if not (cliffs := rest < np.minimum(before - _CLIFF_DB, spectrum.max() - _EMPTY_DB)).any():
        return SAMPLE_RATE / 2
    return float(np.argmax(beyond < (before + rest)[cliffs][0] / 2) * _HERTZ)
