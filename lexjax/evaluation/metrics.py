"""Metrics over subjects, with intervals from resampling them."""

from typing import TypedDict

import numpy as np

METRICS = (
    "macro_f1",
    "f1_positive",
    "f1_negative",
    "precision",
    "recall",
    "specificity",
    "accuracy",
    "balanced_accuracy",
    "roc_auc",
)
RESAMPLES = 2000

# Half a subject of each kind, right and wrong in each class, joins every resample.
_PRIOR_LABELS = np.array([True, True, False, False])
_PRIOR_SCORES = np.array([np.inf, -np.inf, np.inf, -np.inf])


class Estimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None


def weighted_metrics(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Every metric under each row of weights, as (len(METRICS), rows). 0 / 0 is 0.

    Args:
        labels: (n,) booleans.
        scores: (n,), above 0.5 for a positive decision.
        weights: (rows, n).
    """
    decided = scores > 0.5
    cells = [labels & decided, ~labels & decided, labels & ~decided, ~labels & ~decided]
    tp, fp, fn, tn = np.array(cells) @ weights.T
    f1_positive, f1_negative = _share(2 * tp, fp + fn), _share(2 * tn, fp + fn)
    recall, specificity = _share(tp, fn), _share(tn, fp)
    return np.stack(
        [
            (f1_positive + f1_negative) / 2,
            f1_positive,
            f1_negative,
            _share(tp, fp),
            recall,
            specificity,
            _share(tp + tn, fp + fn),
            (recall + specificity) / 2,
            _area_under_roc(labels, scores, weights),
        ]
    )


def _share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    return np.divide(part, part + rest, out=np.zeros_like(part), where=part + rest > 0)


def _area_under_roc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive outscores a negative, a tie counting half."""
    negatives = np.flatnonzero(~labels)[np.argsort(scores[~labels])]
    below = np.pad(np.cumsum(weights[:, negatives], axis=1), ((0, 0), (1, 0)))
    left, right = (np.searchsorted(scores[negatives], scores[labels], s) for s in ("left", "right"))
    wins = np.sum(weights[:, labels] * (below[:, left] + below[:, right]) / 2, axis=1)
    return np.minimum(wins / (weights[:, labels].sum(axis=1) * below[:, -1]), 1)


def estimate(labels: np.ndarray, scores: np.ndarray) -> dict[str, Estimate]:
    """Each metric's mean over seeds, and its 95% interval.

    The interval is a Bayesian bootstrap of subjects. Each resample serves all seeds, so seeds
    never count as more subjects. Jeffreys' prior keeps a perfect score on a small cohort from
    claiming certainty.

    Args:
        labels: (n,) booleans.
        scores: (seeds, n) held-out scores, NaN where there is none.
    """
    n = len(labels)
    weights = np.random.default_rng(0).gamma(np.r_[np.ones(n), [0.5] * 4], size=(RESAMPLES, n + 4))
    weights = np.vstack([np.r_[np.ones(n), np.zeros(4)], weights])
    everyone = np.r_[labels, _PRIOR_LABELS]
    by_seed = []
    for seed_scores in scores:
        has = ~np.isnan(padded := np.r_[seed_scores, _PRIOR_SCORES])
        if len(set(labels[has[:n]])) == 2:
            by_seed.append(weighted_metrics(everyone[has], padded[has], weights[:, has]))
    if not by_seed:
        return {name: Estimate(value=None, low=None, high=None) for name in METRICS}
    means = np.mean(by_seed, axis=0)
    lows, highs = np.percentile(means[:, 1:], [2.5, 97.5], axis=1)
    return {
        name: Estimate(value=float(value), low=float(min(low, value)), high=float(max(high, value)))
        for name, value, low, high in zip(METRICS, means[:, 0], lows, highs, strict=True)
    }
