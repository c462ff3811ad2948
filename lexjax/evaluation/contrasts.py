"""Whether groups differ. Importing `scipy.stats` for these p values would take half a second."""

from collections.abc import Sequence

import numpy as np
from scipy import special


def welch(first: np.ndarray, second: np.ndarray) -> float:
    """Two-sided. NaN for a group of one."""
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2:
        return np.nan
    errors = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    if not errors.any():
        return float(first[0] == second[0])
    freedom = errors.sum() ** 2 / np.sum(errors**2 / (sizes - 1))
    return float(
        2 * special.stdtr(freedom, -abs(first.mean() - second.mean()) / errors.sum() ** 0.5)
    )


def kruskal_wallis(groups: Sequence[np.ndarray]) -> float:
    """The values must not all be equal."""
    ordered = np.sort(np.hstack(groups))
    ranks = [ordered.searchsorted(x) + ordered.searchsorted(x, "right") for x in groups]
    everyone = np.hstack(ranks)
    between = sum(len(own) * (own.mean() - everyone.mean()) ** 2 for own in ranks)
    return float(special.chdtrc(len(groups) - 1, between / everyone.var(ddof=1)))


def chi_squared(counts: np.ndarray) -> float:
    """Of a table with no empty row or column; with Yates's correction if it is two by two."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = (len(counts) - 1) * (counts.shape[1] - 1)
    gaps = np.maximum(abs(counts - expected) - 0.5 * (freedom == 1), 0)
    return float(special.chdtrc(freedom, np.sum(gaps**2 / expected)))
