"""Metrics over subjects, with intervals from resampling them."""

import functools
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
_DRAWN_AT_ONCE = 640  # subjects
# In cross-validation two subjects each train the model that scores the other, so their errors are
# correlated. That can double a score's variance, and each subject then counts as half of one.
_CROSSED_VARIANCE = 2

# Half a subject of each kind, right and wrong in each class, joins every resample.
_PRIOR_LABELS = np.array([True, True, False, False])
_PRIOR_SCORES = np.array([np.inf, -np.inf, np.inf, -np.inf])


class Estimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None


def macro_f1(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Along the last axis, over the subjects whose score is not NaN."""
    right = np.stack([labels & (scores > 0.5), ~labels & (scores <= 0.5)]).sum(-1, dtype=float)
    wrong = np.sum(~np.isnan(scores), axis=-1) - right.sum(axis=0)
    return _share(2 * right, wrong).mean(axis=0)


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
    wins, pairs = _wins(labels, scores, weights)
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
            _share(wins, np.maximum(pairs - wins, 0)),
        ]
    )


def _share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    return np.divide(part, part + rest, out=np.zeros_like(part), where=part + rest > 0)


def _wins(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(2, rows): the pairs in which a positive outscores a negative, a tie half; and all pairs."""
    by_subject = weights.T
    negatives = np.flatnonzero(~labels)[np.argsort(scores[~labels])]
    below = np.zeros((len(negatives) + 1, len(weights)))
    for place, subject in enumerate(negatives):  # several times faster than cumsum down the rows
        np.add(below[place], by_subject[subject], out=below[place + 1])
    left, right = (np.searchsorted(scores[negatives], scores[labels], s) for s in ("left", "right"))
    wins = np.einsum("ij,ij->j", by_subject[labels], below[left] + below[right]) / 2
    return np.stack([wins, by_subject[labels].sum(axis=0) * below[-1]])


def _weights(n: int, crossed: bool) -> np.ndarray:
    """(1 + RESAMPLES, n + 4): the subjects as they are, then a Bayesian bootstrap."""
    drawn = _draws((n // _DRAWN_AT_ONCE + 1) * _DRAWN_AT_ONCE, crossed)
    return np.vstack([drawn[4 : n + 4], drawn[:4]]).T


@functools.lru_cache(maxsize=2)
def _draws(most: int, crossed: bool) -> np.ndarray:
    """The prior's rows, then those of so many subjects. Every subgroup takes its rows from here."""
    scale = _CROSSED_VARIANCE if crossed else 1
    shape = np.r_[[0.5] * 4, np.ones(most) / scale][:, None]
    drawn = np.random.default_rng(0).gamma(shape, scale, (most + 4, RESAMPLES))
    return np.c_[np.arange(most + 4) >= 4, drawn]


def resample(
    labels: np.ndarray, scores: np.ndarray, *, crossed: bool, rival: bool = False
) -> np.ndarray:
    """(len(METRICS), 1 + RESAMPLES): each metric's mean over seeds, then the same in each resample.

    One resample serves all seeds, so seeds never count as more subjects. Jeffreys' prior keeps
    a perfect score on a small cohort from claiming certainty. A metric is NaN if it needs a class
    that has no scores.

    Args:
        labels: (n,) booleans.
        scores: (seeds, n) held-out scores, NaN where there is none.
        crossed: whether they come from cross-validation.
        rival: for the second side of a difference, which disagrees about the prior's subjects.
    """
    weights, everyone = _weights(len(labels), crossed), np.r_[labels, _PRIOR_LABELS]
    by_seed = []
    for own in scores[~np.isnan(scores).all(axis=1)]:
        classes = set(labels[~np.isnan(own)].tolist())
        padded = np.r_[own, -_PRIOR_SCORES if rival else _PRIOR_SCORES]
        has = ~np.isnan(padded) & np.isin(everyone, list(classes))
        kept = weights if has.all() else weights.T[has].T
        found = weighted_metrics(everyone[has], padded[has], kept)
        if len(classes) == 1:
            defined = "accuracy", "recall" if True in classes else "specificity"
            found[~np.isin(METRICS, defined)] = np.nan
        by_seed.append(found)
    return np.mean(by_seed or [np.full((len(METRICS), 1 + RESAMPLES), np.nan)], axis=0)


def interval(draws: np.ndarray) -> Estimate:
    """A value and its 95% interval, from the value followed by its resamples."""
    if np.isnan(value := draws[0]):
        return Estimate(value=None, low=None, high=None)
    low, high = np.percentile(draws[1:], [2.5, 97.5])
    return Estimate(value=float(value), low=float(min(low, value)), high=float(max(high, value)))


def intervals(draws: np.ndarray) -> dict[str, Estimate]:
    return dict(zip(METRICS, map(interval, draws), strict=True))


def estimate(
    labels: np.ndarray, scores: np.ndarray, *, crossed: bool = False
) -> dict[str, Estimate]:
    """Each metric with its interval. The arguments are those of `resample`."""
    return intervals(resample(labels, scores, crossed=crossed))


def stratified_auc(
    labels: np.ndarray, scores: np.ndarray, strata: list[np.ndarray], *, crossed: bool = False
) -> Estimate:
    """The chance that a positive outscores a negative of the same stratum.

    What the strata themselves say of the label cannot raise it above 0.5.
    """
    weights, n = _weights(len(labels), crossed).T, len(labels)
    by_seed = []
    for own in scores:
        groups = [members & ~np.isnan(own) for members in strata]
        counts = np.sum([_wins(labels[g], own[g], weights[:n][g].T) for g in groups], axis=0)
        if groups and np.any(pairs := counts[1]):
            # The prior is half a positive at each end of the scale, as it is for the plain AUC.
            prior = weights[n : n + 2] * pairs[0] / min(labels.sum(), (~labels).sum())
            by_seed.append((counts[0] + prior[0]) / (pairs + prior.sum(axis=0)))
    return interval(np.mean(by_seed or [[np.nan]], axis=0))
