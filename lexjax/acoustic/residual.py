"""Linear prediction, and the residual that is left when the vocal tract is filtered out."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.acoustic.pieces import filter_in_pieces, frames
from lexjax.numerics import divide, matmul

ORDER, FRAME, HOP = 18, 400, 80
_OVERLAP = FRAME // HOP
_MARGIN = FRAME - HOP
_HANN = np.hanning(FRAME + 1)[:-1]


def levinson(autocorrelation: Array) -> Array:
    """Solve the Toeplitz system of linear prediction by Levinson's recursion.

    Args:
        autocorrelation: (order + 1, ...), from lag 0.

    Returns:
        The inverse filter [1, a1, ..., ap], in the same shape. For silence it is [1, 0, ..., 0].
    """
    r = autocorrelation

    def delayed(taps: Array) -> Array:
        return jnp.concatenate([jnp.zeros_like(taps[:1]), taps[:-1]])

    def raise_order(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        forward, backward, error = state
        reflection = divide(-sum(backward * r), error)
        reflection = jnp.where(jnp.abs(reflection) < 1, reflection, 0)  # only rounding breaks this
        forward, backward = forward + reflection * backward, backward + reflection * forward
        return forward, delayed(backward), error * (1 - reflection**2)

    unit = jnp.zeros_like(r).at[0].set(1)
    return jax.lax.fori_loop(1, len(r), raise_order, (unit, delayed(unit), r[0]))[0]


def lpc(windowed: Array, *, order: int = ORDER) -> Array:
    """The inverse filters (..., order + 1) of windowed frames (..., n), by autocorrelation."""
    size = 16 * -(-(windowed.shape[-1] + order) // 16)  # so that no lag wraps around
    spectrum = jnp.fft.rfft(windowed, size)
    # Only the first lags of the inverse transform are needed, and they are one small product.
    to_lags = np.fft.irfft(np.eye(size // 2 + 1))[:, : order + 1]
    # A noise floor just above the rounding error. Without it float32 fails on band-limited audio.
    to_lags[:, 0] *= 1 + 8 * float(jnp.finfo(spectrum.dtype).eps)
    power = spectrum.real**2 + spectrum.imag**2
    r = matmul(power, to_lags.astype(power.dtype))
    return jnp.moveaxis(levinson(jnp.moveaxis(r, -1, 0)), 0, -1)


def lp_residual(signal: Any) -> Any:
    """The LP residual of (..., n) samples at 16 kHz, in the same shape.

    Each 25 ms Hann frame, one every 5 ms, gives an inverse filter of order 18. The filters'
    outputs are joined by overlap-add under the same window.

    Args:
        signal: of NumPy, which is taken in pieces of fixed sizes; or of JAX, which is taken whole.

    >>> import numpy as np
    >>> tone = np.sin(np.arange(8000) / 5)
    >>> bool(lp_residual(tone)[1000:-1000].std() < tone.std() / 100)
    True
    """
    return filter_in_pieces(_residual, signal, block=128 * HOP, margin=_MARGIN)


@jax.jit
def _residual(signal: Array) -> Array:
    filters = lpc(frames(signal, length=FRAME, hop=HOP) * _HANN.astype(signal.dtype))
    hops = len(filters) - _OVERLAP + 1
    fades = (_HANN / _HANN[::HOP].sum()).reshape(_OVERLAP, HOP).astype(signal.dtype)

    def tap(lag: int) -> Array:
        # Filtering is linear, so fading the coefficients is the same as fading the outputs.
        coefficient = sum(
            filters[age : age + hops, lag, None] * fade for age, fade in enumerate(fades[::-1])
        )
        return coefficient * signal[_MARGIN - lag : -_MARGIN - lag].reshape(hops, HOP)

    return sum(map(tap, range(1, ORDER + 1)), tap(0)).ravel()
