"""The majority vote of Villatoro-Tello et al. (2021)."""

import chex
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

ABSTAIN = -1


def vote_share(votes: ArrayLike) -> Array:
    """The share of positive votes among those cast, or NaN where everyone abstains.

    Args:
        votes: (systems, ...) of 1, 0 or -1, which abstains.
    """
    votes = jnp.asarray(votes)
    return jnp.sum(votes == 1, axis=0) / jnp.sum(votes != ABSTAIN, axis=0)


def majority_vote(votes: ArrayLike) -> Array:
    """The decision of most members. A tie is negative; where all abstain, so does the vote.

    Args:
        votes: (systems, n) of 1, 0 or -1, which abstains.

    Returns:
        (n,) of 1, 0 or -1.

    >>> majority_vote([[1, 1, -1, -1], [1, 0, 1, -1], [0, -1, -1, -1]]).tolist()
    [1, 0, 1, -1]
    """
    votes = jnp.asarray(votes)
    chex.assert_rank(votes, 2)
    ayes, noes = jnp.sum(votes == 1, axis=0), jnp.sum(votes == 0, axis=0)
    return jnp.where(ayes + noes == 0, ABSTAIN, (ayes > noes).astype(int))
