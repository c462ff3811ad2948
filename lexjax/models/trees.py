"""A decision tree as arrays, so that it scores and saves like every other model."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array


class DecisionTree(NamedTuple):
    """Nodes from the root on. Both of a leaf's branches lead back to it."""

    feature: Array  # (nodes,)
    threshold: Array  # a value up to this takes the first branch
    branches: Array  # (nodes, 2)
    logit: Array  # (nodes, outputs); for a number, the estimate

    def __call__(self, x: Array) -> Array:
        def descend(nodes: Array) -> Array:
            values = jnp.take_along_axis(x, self.feature[nodes][..., None], axis=-1)[..., 0]
            return self.branches[nodes, (values > self.threshold[nodes]).astype(int)]

        roots = jnp.zeros(x.shape[:-1], self.branches.dtype)
        leaves = jax.lax.while_loop(lambda nodes: jnp.any(descend(nodes) != nodes), descend, roots)
        return self.logit[leaves]
