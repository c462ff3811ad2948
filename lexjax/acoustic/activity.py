"""Telling speech from the pauses around it, by energy."""

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE

_FRAME = SAMPLE_RATE // 100
_HANGOVER = 2  # frames kept on each side of speech


def active_samples(signal: np.ndarray) -> np.ndarray:
    """Booleans that pick the speech in one recording. They pick something unless it is constant.

    A 10 ms frame is speech if it is within 30 dB of the loud frames and 6 dB above the quiet
    ones. A frame within 15 dB of the loud ones always is, for recordings that have no pauses.
    """
    padded = np.pad(signal, (0, -len(signal) % _FRAME), mode="edge")
    power = padded.reshape(-1, _FRAME).var(axis=1)
    if not power.any():
        return np.zeros(len(signal), bool)
    quiet, loud = np.percentile(power[power > 0], [10, 99])
    speech = power >= np.clip(4 * quiet, loud / 1000, loud / 30)
    widened = np.convolve(speech, np.ones(2 * _HANGOVER + 1))[_HANGOVER:-_HANGOVER] > 0
    return np.repeat(widened, _FRAME)[: len(signal)]
