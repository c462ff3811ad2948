"""Small builders and comparisons that several tests share."""

import jax
import numpy as np

from lexjax.training import Role, Run, run_keys


def fold_runs(labels, folds, confounder=None):
    """A run table that holds out every `folds`-th subject, with the classes weighted equally."""
    labels = np.asarray(labels, bool)
    confounder = np.zeros_like(labels) if confounder is None else confounder
    held_out = np.arange(len(labels)) % folds == np.arange(folds)[:, None]
    role = np.where(held_out, Role.SCORE, Role.TRAIN).astype(np.int8)
    columns = (
        np.tile(column, (folds, 1)) for column in (labels, confounder, labels.astype(np.int8))
    )
    return Run(run_keys(np.arange(folds)), *columns, role)


def take(tree, index):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], tree)


def assert_trees_close(actual, expected, *, atol=0.0, rtol=0.0):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, atol=atol, rtol=rtol, equal_nan=False)


def products_are_exact(function, *arguments):
    """Whether the function has matrix products, and each asks for full precision."""
    text = jax.jit(function).lower(*arguments).as_text()
    products = [line for line in text.splitlines() if "dot_general" in line]
    return bool(products) and all("HIGHEST, HIGHEST" in line for line in products)
