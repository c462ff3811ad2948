"""The long-term spectrum of a recording, and what it says of the channel that carried it."""

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE

FRAME = 256
_TAPER = np.blackman(FRAME)
_MOST_FRAMES = 2000
_HERTZ = SAMPLE_RATE / FRAME
_BANDS = np.array([0, 3, 16, 48, 96, 129])
_PAUSE_RATIO = 30
FLOORS = len(_BANDS) + 1
_SLOWER = 16
_MAINS = slice(11, 17)  # at that slower rate, from 43 to 63 Hz: below every voice
_LOWEST_EDGE = 2500
_CLIFF_DB, _CLIFF_BINS, _EMPTY_DB = 30, 12, 50


def mean_spectrum(signal: np.ndarray) -> np.ndarray:
    """(129,): the mean power in decibels, from frames spread over at least `FRAME` samples."""
    return _decibels(_spectra(signal).mean(axis=0))


def _spectra(signal: np.ndarray) -> np.ndarray:
    frames = signal[: len(signal) // FRAME * FRAME].reshape(-1, FRAME)
    frames = frames[:: -(-len(frames) // _MOST_FRAMES)]
    centred = frames - frames.mean(axis=1, keepdims=True)
    return np.abs(np.fft.rfft(centred * _TAPER)) ** 2


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + 1e-14)


def noise_floors(signal: np.ndarray) -> np.ndarray:
    """(7,) in decibels: what lies beneath the voice, at its lowest and in five bands; and hum.

    The bands are heard in the quietest frames. Without pauses those hold the voice, so there each
    band gets the lowest floor, which is where the voice hides the channel least.
    """
    power = _spectra(signal)
    power = power[power.any(axis=1) | ~power.any()]  # digital silence is an editor's
    tenth, levels = len(power) // 10, power.sum(axis=1)
    lowest = np.sort(power[:, 1:].reshape(len(power), -1, 8).mean(axis=2), axis=0)[tenth].min()
    quiet, loud = np.sort(levels)[[tenth, -1 - tenth // 2]]
    bands = np.add.reduceat(power[levels <= quiet].mean(axis=0), _BANDS[:-1]) / np.diff(_BANDS)
    slow = signal[: len(signal) // _SLOWER * _SLOWER].reshape(-1, _SLOWER).mean(axis=1)
    hum = np.median(_spectra(np.pad(slow, (0, max(FRAME - len(slow), 0))))[:, _MAINS].max(axis=1))
    return _decibels(np.r_[lowest, np.where(quiet < loud / _PAUSE_RATIO, bands, lowest), hum])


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
