"""Playing a window faster or slower, which makes a small cohort's voices more varied."""

import functools
import math

import jax
import jax.numpy as jnp
from jax import Array

_REACH = 4  # samples on each side
_BLOCK = 32


def change_speed(signal: Array, speed: Array, most: float) -> Array:
    """`signal(speed · t)` for as many samples (n,). Past its end, the signal starts again.

    It interpolates with a windowed sinc. A straight line would dull the high frequencies, so
    that training would hear another sound than scoring does.

    Args:
        most: the furthest that `speed` can be from 1.
    """
    # Within a block the signal hardly drifts, so a block reads one slice and a few shifts of it.
    reach, blocks = _REACH + math.ceil(most * _BLOCK / 2), -(-len(signal) // _BLOCK)
    middles = speed * (_BLOCK * jnp.arange(blocks) + _BLOCK // 2)
    beyond = math.ceil(most * len(signal)) + 3 * _BLOCK + reach
    padded = jnp.pad(signal, (_BLOCK // 2 + reach, beyond), mode="wrap")
    read = functools.partial(jax.lax.dynamic_slice_in_dim, padded, slice_size=_BLOCK + 2 * reach)
    slices = jax.vmap(read)(middles.astype(jnp.int32))
    drift = (middles % 1)[:, None] + (speed - 1) * (jnp.arange(_BLOCK) - _BLOCK // 2)
    whole = jnp.round(drift)
    fraction = jnp.where(drift == whole, 1e-9, drift - whole)
    sine = (1 - 2 * (whole % 2)) * jnp.sin(jnp.pi * fraction) / jnp.pi

    def tap(offset: int) -> Array:
        distance = fraction + (whole - offset)
        weight = (-1) ** offset * jnp.maximum(1 - (distance / _REACH) ** 2, 0) ** 2 / distance
        return weight * slices[:, reach + offset :][:, :_BLOCK]

    return (sine * sum(map(tap, range(1 - reach, reach + 1)))).ravel()[: len(signal)]


def at_random_speeds(windows: Array, key: Array, most: float) -> Array:
    """Each of (batch, time, 1) windows at a speed of its own, up to a factor `1 + most` off."""
    speeds = (1 + most) ** jax.random.uniform(key, windows.shape[:1], windows.dtype, -1, 1)
    return jax.vmap(functools.partial(change_speed, most=most))(windows[..., 0], speeds)[..., None]
