"""The LSTM of the Androids baseline, and the multi-local attention of Tao et al. (2023)."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from lexjax.numerics import divide


def local_attention(segments: Array) -> Array:
    """Scale each frame x of (..., time, d) segments by `1 + cos(x, the segment's mean)`."""
    mean = segments.mean(axis=-2, keepdims=True)
    norms = jnp.linalg.norm(segments, axis=-1) * jnp.linalg.norm(mean, axis=-1)
    return segments * (1 + divide(jnp.sum(segments * mean, axis=-1), norms))[..., None]


def last_state(x: Array, inward: Array, recurrent: Array, bias: Array) -> Array:
    """The final hidden state (batch, units) of an LSTM over (time, batch, d), from a zero state.

    The weights hold the input, forget, cell and output gates side by side.
    """

    def step(state: tuple[Array, Array], drive: Array) -> tuple[tuple[Array, Array], None]:
        h, c = state
        i, f, g, o = jnp.split(drive + h @ recurrent, 4, axis=-1)
        c = nn.sigmoid(f) * c + nn.sigmoid(i) * jnp.tanh(g)
        return (nn.sigmoid(o) * jnp.tanh(c), c), None

    zeros = jnp.zeros((x.shape[1], len(recurrent)), x.dtype)
    return jax.lax.scan(step, (zeros, zeros), x @ inward + bias)[0][0]


class SegmentLSTM(nn.Module):
    """Segments (batch, time, d) to logits (batch,): the log-odds of a two-way softmax.

    Attributes:
        attention: apply `local_attention` first, which makes this the MLA model.
        dtype: the type of the LSTM's arithmetic. Parameters are always float32.
    """

    units: int = 32
    attention: bool = False
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, segments: Array) -> Array:
        if self.attention:
            segments = local_attention(segments)

        def uniform(key: Array, shape: tuple[int, ...]) -> Array:
            return jax.random.uniform(key, shape, jnp.float32, -1, 1) / self.units**0.5

        gates = 4 * self.units
        inward = self.param("inward", uniform, (segments.shape[-1], gates))
        recurrent = self.param("recurrent", uniform, (self.units, gates))
        bias = self.param("bias", uniform, (gates,))
        arrays = segments.swapaxes(0, 1), inward, recurrent, bias
        outputs = nn.Dense(2)(last_state(*(a.astype(self.dtype) for a in arrays)))
        return outputs[:, 1] - outputs[:, 0]
