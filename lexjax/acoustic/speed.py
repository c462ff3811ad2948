"""Playing a window faster or slower, which makes a small cohort's voices more varied."""

import jax
import jax.numpy as jnp
from jax import Array

_REACH = 4  # samples on each side


def change_speed(signal: Array, speed: Array) -> Array:
    """`signal(speed · t)` for as many samples (n,). Past its end, the signal starts again.

    It interpolates with a windowed sinc. A straight line would dull the high frequencies, so
    that training would hear another sound than scoring does.
    """
    times = speed * jnp.arange(len(signal))
    before = jnp.floor(times)
    fraction, start = (times - before).clip(1e-6, 1 - 1e-6), before.astype(jnp.int32) % len(signal)
    padded, sine = jnp.pad(signal, _REACH, mode="wrap"), jnp.sin(jnp.pi * fraction) / jnp.pi

    def tap(offset: int) -> Array:
        distance = fraction - offset
        weight = (-1) ** offset * sine / distance * (1 - (distance / _REACH) ** 2) ** 2
        return weight * padded.at[start + offset + _REACH].get(mode="promise_in_bounds")

    return jnp.asarray(sum(map(tap, range(1 - _REACH, _REACH + 1))))


def at_random_speeds(windows: Array, key: Array, most: float) -> Array:
    """Each of (batch, time, 1) windows at a speed of its own, up to a factor `1 + most` off."""
    speeds = (1 + most) ** jax.random.uniform(key, windows.shape[:1], windows.dtype, -1, 1)
    return jax.vmap(change_speed)(windows[..., 0], speeds)[..., None]
