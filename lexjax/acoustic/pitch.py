"""The typical pitch period of a recording, by the YIN method."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.acoustic.pieces import SAMPLE_RATE

FRAME = 1024
_SHORTEST, _LONGEST = SAMPLE_RATE // 600, SAMPLE_RATE // 50
_VOICED_BELOW = 0.35
_FRAMES_SAMPLED = 128


@jax.jit
def frame_periods(frames: Array) -> Array:
    """The pitch period in samples of each of (n, 1024) frames, or 0 where it is unvoiced."""
    width, lags = FRAME - _LONGEST, jnp.arange(1, _LONGEST + 1)
    frames = frames - frames.mean(axis=1, keepdims=True)
    spectrum = jnp.fft.rfft(frames) * jnp.conj(jnp.fft.rfft(frames[:, :width], FRAME))
    product = jnp.fft.irfft(spectrum)[:, 1 : _LONGEST + 1]
    energy = jnp.cumsum(frames**2, axis=1)
    difference = energy[:, width - 1, None] + energy[:, width:] - energy[:, :_LONGEST] - 2 * product
    total = jnp.cumsum(difference, axis=1)
    dip = jnp.where((total > 0) & (lags >= _SHORTEST), difference * lags / total, 1)

    # Multiples of the period dip as deep as it does, so take the first that is nearly the deepest.
    deepest = dip.min(axis=1, keepdims=True)
    turning = dip <= jnp.pad(dip[:, 1:], ((0, 0), (0, 1)), mode="edge")
    period = lags[jnp.argmax(turning & (dip < deepest + 0.1), axis=1)]
    return jnp.where(deepest[:, 0] < _VOICED_BELOW, period, 0)


def median_period(speech: np.ndarray) -> float | None:
    """The median period of the voiced frames among some spread over `speech`, if there are any."""
    speech = np.pad(speech, (0, max(FRAME - len(speech), 0)))
    starts = np.linspace(0, len(speech) - FRAME, _FRAMES_SAMPLED).astype(int)
    sampled = np.lib.stride_tricks.sliding_window_view(speech, FRAME)[starts]
    periods = np.asarray(frame_periods(sampled))
    return float(np.median(periods[periods > 0])) if periods.any() else None
