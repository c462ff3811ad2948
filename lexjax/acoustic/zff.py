"""The zero-frequency filter, whose zero crossings are the glottal closures."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.acoustic.pieces import SAMPLE_RATE, filter_in_pieces, frames
from lexjax.errors import InputError

PASSES = 3
_UNVOICED_WINDOW = SAMPLE_RATE // 100 + 1
_SMALLEST_MARGIN = 768  # holds the kernel of any pitch above 47 Hz


def trend_window(period: float | None) -> int:
    """The odd number of samples nearest to 1.5 pitch periods, or 10 ms if there is no pitch.

    >>> trend_window(100), trend_window(None)
    (151, 161)
    """
    return _UNVOICED_WINDOW if period is None else 2 * round(0.75 * period) + 1


def zff_kernel(window: int) -> np.ndarray:
    """The filter's 6N - 2 taps for a trend window of L = 2N + 1 samples; its delay is 3N.

    By definition the filter is a first difference, four running sums, and three subtractions of
    a moving mean. The sums grow without bound, but each subtraction has a double zero at 0 Hz
    that cancels two of them, which leaves exactly this finite filter:

        t[j] = delta[j] - 1 / L                      |j| <= N
        g[j] = -(N - |j|) (N - |j| + 1) / (2L)       |j| <= N - 1
        h    = [1, -1] * g * g * t
    """
    if not isinstance(window, int | np.integer) or window < 3 or window % 2 == 0:
        raise InputError(f"the trend window must be an odd number of samples from 3, not {window}")
    half = window // 2
    distance = np.abs(np.arange(-half, half + 1))
    t = (distance == 0) - 1 / window
    g = (-(half - distance) * (half - distance + 1) / (2 * window))[1:-1]
    return functools.reduce(np.convolve, [g, g, t], np.array([1.0, -1.0]))


def zero_frequency_filter(signal: Any, *, window: int = _UNVOICED_WINDOW) -> Any:
    """Filter (..., n) samples, and return as many.

    Args:
        signal: of NumPy, which is taken in pieces of fixed sizes; or of JAX, which is taken whole.
        window: the odd length of the moving mean that removes the trend. See `trend_window`.

    >>> import numpy as np
    >>> pulses = np.tile(np.eye(1, 100)[0], 40)
    >>> waves = zero_frequency_filter(pulses, window=151)[1000:3000]
    >>> int(np.sum((waves[:-1] < 0) & (waves[1:] >= 0)))  # one for each pulse
    20
    """
    taps = zff_kernel(window)
    delay = PASSES * (window // 2)
    margin = _SMALLEST_MARGIN * 2 ** int(max(delay - 1, 0) // _SMALLEST_MARGIN).bit_length()
    size = margin * 64 // 3  # a power of two
    response = np.fft.rfft(np.pad(taps, (margin - delay, 0)), size)
    kernel = functools.partial(_overlap_save, response=jnp.asarray(response), margin=margin)
    return filter_in_pieces(kernel, signal, block=size - 2 * margin, margin=margin)


@functools.partial(jax.jit, static_argnames="margin")
def _overlap_save(signal: Array, response: Array, margin: int) -> Array:
    size = 2 * (len(response) - 1)
    blocks = frames(signal, length=size, hop=size - 2 * margin)
    return jnp.fft.irfft(jnp.fft.rfft(blocks) * response)[:, 2 * margin :].ravel()
