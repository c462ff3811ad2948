"""The long-term spectrum of a recording, and what it says of the channel that carried it."""

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE

FRAME = 256
_TAPER = np.blackman(FRAME)
_MOST_FRAMES = 2000
_HERTZ = SAMPLE_RATE / FRAME
_BANDS = np.array([0, 3, 16, 48, 96, 129])
_PAUSE_RATIO = 30
_QUIETEST_ONE_IN = 30
_SLOWER = 16  # for bins 3.9 Hz apart
_MAINS, _BELOW_THE_MAINS = [13, 15], slice(6, 11)
CHANNEL_LEVELS = len(_BANDS) + 2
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


def channel_levels(signal: np.ndarray) -> np.ndarray:
    """(8,) in decibels, of the channel and not the voice: the peak, the noise floors, and hum.

    The floors are the lowest of any band, then those of five bands in the quietest frames. Without
    pauses those frames hold the voice, so each band gets the lowest floor, where it hides least.
    """
    power = _spectra(signal)
    power = power[power.any(axis=1) | ~power.any()]  # digital silence is an editor's
    few, levels = len(power) // _QUIETEST_ONE_IN, power.sum(axis=1)
    lowest = np.sort(power[:, 1:].reshape(len(power), -1, 8).mean(axis=2), axis=0)[few].min()
    quiet, loud = np.sort(levels)[[few, -1 - few]]
    bands = np.add.reduceat(power[levels <= quiet].mean(axis=0), _BANDS[:-1]) / np.diff(_BANDS)
    floors = np.where(quiet < loud / _PAUSE_RATIO, bands, lowest)
    return _decibels(np.r_[max(signal.max(), -signal.min()) ** 2, lowest, floors, _hum(signal)])


def _hum(signal: np.ndarray) -> float:
    """The power at the mains' 50 or 60 Hz, as a multiple of that a little lower."""
    slow = signal[: len(signal) // _SLOWER * _SLOWER].reshape(-1, _SLOWER).mean(axis=1)
    power = _spectra(np.pad(slow, (0, max(FRAME - len(slow), 0)))).mean(axis=0)
    return power[_MAINS].max() / (power[_BELOW_THE_MAINS].mean() + 1e-14)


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
