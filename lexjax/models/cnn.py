"""The raw-waveform networks of Dubagunta et al. (2019), with convolutions as matrix products.

`lax.conv` is very slow inside a loop on the CPU, and `vmap` turns it into a grouped convolution.
A matrix product is fast in both places, on every device.
"""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

# In units of one 16-bit step, so that digital silence stays 0.
_DEVIATION_FLOOR = 1e-3


class Layer(NamedTuple):
    filters: int
    width: int
    stride: int
    pool: int

    def outputs(self, inputs: int) -> int:
        """The length after the convolution and the pooling."""
        return ((inputs - self.width) // self.stride + 1) // self.pool

    def inputs(self, outputs: int) -> int:
        """The shortest length that gives so many outputs."""
        return (outputs * self.pool - 1) * self.stride + self.width


_UPPER_LAYERS = Layer(512, 4, 2, 1), Layer(512, 3, 1, 1)
ARCHITECTURES = {
    "subseg": (Layer(128, 30, 10, 2), Layer(256, 10, 5, 3), *_UPPER_LAYERS),
    "seg": (Layer(128, 300, 100, 2), Layer(256, 5, 2, 1), *_UPPER_LAYERS),
}


def unfold(x: Array, width: int, stride: int) -> Array:
    """(batch, time, channels) to (batch, positions, width · channels), by reshapes and slices."""
    batch, time, channels = x.shape
    positions, strides = (time - width) // stride + 1, -(-width // stride)
    needed = (positions + strides - 1) * stride
    x = jnp.pad(x[:, :needed], ((0, 0), (0, max(needed - time, 0)), (0, 0)))
    rows = x.reshape(batch, -1, stride * channels)
    parts = [rows[:, i : i + positions, : (width - i * stride) * channels] for i in range(strides)]
    return jnp.concatenate(parts, axis=-1)


class ConvPool(nn.Module):
    """An unpadded convolution, max-pooling and ReLU. Its parameters are those of `nn.Conv`."""

    layer: Layer
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, x: Array) -> Array:
        filters, width, stride, pool = self.layer
        shape = width, x.shape[-1], filters
        kernel = self.param("kernel", nn.initializers.glorot_uniform(), shape)
        bias = self.param("bias", nn.initializers.zeros, (filters,))
        x, kernel, bias = (a.astype(self.dtype) for a in (x, kernel, bias))

        x = x[:, : self.layer.inputs(self.layer.outputs(x.shape[1]))]
        kernel = kernel.reshape(-1, filters)
        if pool == 3 and width == 2 * stride:
            pooled = _three_outputs_from_four_products(
                x.reshape(len(x), -1, len(kernel) // 2), kernel
            )
        else:
            pooled = [_product(phase, kernel) for phase in _phases(unfold(x, width, stride), pool)]
        # The bias and ReLU commute with the maximum, and there is less to do after it.
        return nn.relu(functools.reduce(lambda a, b: jnp.where(b > a, b, a), pooled) + bias)


def _product(x: Array, kernel: Array) -> Array:
    return (x.reshape(-1, len(kernel)) @ kernel).reshape(*x.shape[:-1], -1)


def _phases(x: Array, count: int) -> list[Array]:
    """`x[:, i::count]` for each i, in a form whose gradient is one concatenation."""
    return list(jnp.unstack(x.reshape(len(x), -1, count, x.shape[-1]), axis=2))


def _three_outputs_from_four_products(rows: Array, kernel: Array) -> list[Array]:
    """The three phases of a convolution over pairs of rows, by Winograd's F(3, 2).

    It saves a third of the arithmetic in the layer that has two thirds of subseg's.
    """
    a, b, c = _phases(rows[:, :-1], 3)
    d = jnp.concatenate([a[:, 1:], rows[:, -1:]], axis=1)
    first, second = jnp.split(kernel, 2)
    even, odd = _product(b + c, (first + second) / 2), _product(c - b, (first - second) / 2)
    return [_product(a - c, first) + even + odd, even - odd, even + odd + _product(d - b, second)]


def standardise_windows(windows: Array) -> Array:
    x = windows - windows.mean(axis=1, keepdims=True)
    return x / jnp.maximum(jnp.sqrt(jnp.mean(x**2, axis=1, keepdims=True)), _DEVIATION_FLOOR)


class RawCNN(nn.Module):
    """Windows (batch, samples, 1), in 16-bit steps, to logits (batch,), or (batch, outputs).

    Attributes:
        leak: the slope below 0 of the 10 hidden units. The published 0 lets them all die.
        dtype: the type of the convolutions' arithmetic. Parameters are always float32.
    """

    layers: tuple[Layer, ...] = ARCHITECTURES["subseg"]
    leak: float = 0.1
    dtype: Any = jnp.float32
    outputs: int = 1

    @nn.compact
    def __call__(self, windows: Array) -> Array:
        x = standardise_windows(windows)
        x = x[:, : samples_for(self.layers, positions_in(self.layers, x.shape[1]))]
        for layer in self.layers:
            x = ConvPool(layer, self.dtype)(x)
        glorot = nn.initializers.glorot_uniform()
        x = jax.nn.leaky_relu(nn.Dense(10, kernel_init=glorot)(x.reshape(len(x), -1)), self.leak)
        x = nn.Dense(self.outputs, kernel_init=glorot)(x)
        return x[:, 0] if self.outputs == 1 else x


def positions_in(layers: tuple[Layer, ...], samples: int) -> int:
    """How many positions the last layer has for a window of so many samples."""
    for layer in layers:
        samples = layer.outputs(samples)
    return samples


def samples_for(layers: tuple[Layer, ...], positions: int) -> int:
    """How many samples reach those positions. The rest of a window need not be convolved."""
    for layer in reversed(layers):
        positions = layer.inputs(positions)
    return positions
