"""Arithmetic that must give the same answer on every device."""

import jax
import jax.experimental
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

# Colab's JAX has it only as an experiment, and the newest only at the top.
enable_x64 = (vars(jax.experimental) | vars(jax))["enable_x64"]


def matmul(a: ArrayLike, b: ArrayLike) -> Array:
    """`a @ b` in full float32. By default a GPU would round to TF32, and a TPU to bfloat16."""
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)


def divide(a: ArrayLike, b: ArrayLike) -> Array:
    """`a / b`, and 0 where `b` is 0."""
    return jnp.where(b == 0, 0, jnp.divide(a, jnp.where(b == 0, 1, b)))
