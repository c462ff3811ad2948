"""The LSTM of the Androids baseline, and the multi-local attention of Tao et al. (2023)."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from lexjax.hardware import sizes
from lexjax.numerics import divide

Pair = tuple[Array, Array]


def local_attention(segments: Array) -> Array:
    """Scale each frame x of (..., time, d) segments by `1 + cos(x, the segment's mean)`."""
    mean = segments.mean(axis=-2, keepdims=True)
    norms = jnp.linalg.norm(segments, axis=-1) * jnp.linalg.norm(mean, axis=-1)
    return segments * (1 + divide(jnp.sum(segments * mean, axis=-1), norms))[..., None]


@jax.custom_vjp
def last_state(x: Array, kernel: Array, bias: Array) -> Array:
    """The final hidden state (batch, units) of an LSTM over (time, batch, d), from a zero state.

    The time loop costs more in small operations than in arithmetic. So the backward pass is
    written out, with everything that does not recur taken out of the loop.

    Args:
        kernel: (d + units, 4 units), for the input, forget, cell and output gates side by side.
        bias: (4 units,).
    """
    return _forward(x, kernel, bias)[0]


def _gates(squashed: Array) -> tuple[Array, Array, Array, Array]:
    """sigmoid(z) = (1 + tanh(z / 2)) / 2, so one tanh serves all four gates."""
    i, f, g, o = jnp.split(squashed, 4, axis=-1)
    return (1 + i) / 2, (1 + f) / 2, g, (1 + o) / 2


def _forward(x: Array, kernel: Array, bias: Array) -> tuple[Array, tuple[Array, ...]]:
    units = len(bias) // 4
    halves = jnp.repeat(jnp.array([0.5, 0.5, 1, 0.5], x.dtype), units)
    halved_kernel, halved_bias = kernel * halves, bias * halves

    def step(state: Pair, frame: Array) -> tuple[Pair, tuple[Array, ...]]:
        h, c = state
        squashed = jnp.tanh(jnp.hstack([frame, h]) @ halved_kernel + halved_bias)
        i, f, g, o = _gates(squashed)
        c = f * c + i * g
        h = o * jnp.tanh(c)
        return (h, c), (h, c, squashed)

    zeros = jnp.zeros((x.shape[1], units), x.dtype)
    (last, _), history = jax.lax.scan(step, (zeros, zeros), x, unroll=sizes().unroll)
    return last, (x, kernel, *history)


def _backward(saved: tuple[Array, ...], d_last: Array) -> tuple[Array, Array, Array]:
    x, kernel, h, c, squashed = saved
    inward, recurrent = kernel[: x.shape[-1]].T, kernel[x.shape[-1] :].T
    (i, f, g, o), tanh_c = _gates(squashed), jnp.tanh(c)
    h_before, c_before = (jnp.pad(a[:-1], ((1, 0), (0, 0), (0, 0))) for a in (h, c))
    f_after = jnp.pad(f[1:], ((0, 1), (0, 0), (0, 0)))
    # How the first three gates' inputs move c, and how the output gate's moves h.
    slopes = [g * i * (1 - i), c_before * f * (1 - f), i * (1 - g * g), tanh_c * o * (1 - o)]
    moves_c = jnp.arange(4)[:, None] < 3

    def step(state: Pair, factors: tuple[Array, ...]) -> tuple[Pair, Array]:
        (dh, dc), (slope, h_by_c, kept) = state, factors
        dc = dc * kept + dh * h_by_c
        dz = (slope * jnp.where(moves_c, dc[:, None], dh[:, None])).reshape(len(dh), -1)
        return (dz @ recurrent, dc), dz

    factors = jnp.stack(slopes, axis=2), o * (1 - tanh_c * tanh_c), f_after
    start = d_last, jnp.zeros_like(d_last)
    _, dz = jax.lax.scan(step, start, factors, reverse=True, unroll=sizes().unroll)
    inputs = jax.lax.collapse(jnp.concatenate([x, h_before], axis=-1), 0, 2)
    return dz @ inward, inputs.T @ jax.lax.collapse(dz, 0, 2), dz.sum(axis=(0, 1))


last_state.defvjp(_forward, _backward)


class SegmentLSTM(nn.Module):
    """Segments (batch, time, d) to logits (batch,): the log-odds of a two-way softmax.

    Attributes:
        attention: apply `local_attention` first, which makes this the MLA model.
        dtype: the type of the LSTM's arithmetic. Parameters are always float32.
        outputs: with more than one, the logits are (batch, outputs).
    """

    units: int = 32
    attention: bool = False
    dtype: Any = jnp.float32
    outputs: int = 1

    @nn.compact
    def __call__(self, segments: Array) -> Array:
        if self.attention:
            segments = local_attention(segments)

        def uniform(key: Array, shape: tuple[int, ...]) -> Array:
            return jax.random.uniform(key, shape, jnp.float32, -1, 1) / self.units**0.5

        gates = 4 * self.units
        kernel = self.param("kernel", uniform, (segments.shape[-1] + self.units, gates))
        bias = self.param("bias", uniform, (gates,))
        arrays = segments.swapaxes(0, 1), kernel, bias
        x = nn.Dense(max(self.outputs, 2))(last_state(*(a.astype(self.dtype) for a in arrays)))
        return x[:, 1] - x[:, 0] if self.outputs == 1 else x
