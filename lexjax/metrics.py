"""Each kind of target's metrics, under many weightings of the samples at once.

Every function takes labels (n,), their scores, and weights (rows, n), and gives (metrics, rows).
A metric is NaN if it needs a class that is not there.
"""

from typing import Literal, get_args

import numpy as np

TwoClassMetric = Literal[
    "macro_f1",
    "f1_positive",
    "f1_negative",
    "precision",
    "recall",
    "specificity",
    "accuracy",
    "balanced_accuracy",
    "roc_auc",
]
NumberMetric = Literal["rmse", "mae", "r2", "pearson_r", "ccc"]
Metric = Literal[TwoClassMetric, NumberMetric]

OF_TWO_CLASSES: tuple[Metric, ...] = get_args(TwoClassMetric)
OF_CLASSES: tuple[Metric, ...] = "macro_f1", "accuracy", "balanced_accuracy", "roc_auc"
OF_EACH_CLASS = "recall", "f1", "roc_auc"
OF_A_NUMBER: tuple[Metric, ...] = get_args(NumberMetric)


def two_class_metrics(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`OF_TWO_CLASSES`, from booleans and scores (n,) above 0.5 for a positive. 0 / 0 is 0."""
    tp, fp, fn, tn = _outcomes(labels, scores > 0.5, weights)
    f1_positive, f1_negative = share(2 * tp, fp + fn), share(2 * tn, fp + fn)
    recall, specificity = share(tp, fn), share(tn, fp)
    found = np.stack(
        [
            (f1_positive + f1_negative) / 2,
            f1_positive,
            f1_negative,
            share(tp, fp),
            recall,
            specificity,
            share(tp + tn, fp + fn),
            (recall + specificity) / 2,
            _auc(labels, scores, weights),
        ]
    )
    if labels.all() or not labels.any():
        defined = "accuracy", "recall" if labels.any() else "specificity"
        found[~np.isin(OF_TWO_CLASSES, defined)] = np.nan
    return found


def class_metrics(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`OF_CLASSES`, then `OF_EACH_CLASS` for each against the rest, from scores (n, classes)."""
    decided = scores.argmax(axis=1)
    each = np.full((scores.shape[1], len(OF_EACH_CLASS), len(weights)), np.nan)
    for label in np.unique(labels):
        own = labels == label
        tp, fp, fn, _ = _outcomes(own, decided == label, weights)
        each[label, :2] = share(tp, fn), share(2 * tp, fp + fn)
        each[label, 2] = np.nan if own.all() else _auc(own, scores[:, label], weights)
    recall, f1, auc = each.mean(axis=0)
    accuracy = share(*_outcomes(decided == labels, np.ones(len(labels), bool), weights)[:2])
    return np.vstack([f1, accuracy, recall, auc, *each])


def number_metrics(labels: np.ndarray, estimates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`OF_A_NUMBER`. The last is Lin's concordance, 2 cov / (var + var + the squared bias)."""
    x, y = labels - labels[0], estimates - estimates[0]  # so that a constant has no variance
    error = estimates - labels
    terms = np.array([x, y, x * x, y * y, x * y, error, error**2, abs(error)])
    mean_x, mean_y, xx, yy, xy, bias, mse, mae = terms @ weights.T / weights.sum(1, float)
    var_x, var_y = (np.where(v > 0, v, np.nan) for v in (xx - mean_x**2, yy - mean_y**2))
    covariance = xy - mean_x * mean_y
    concordance = 2 * covariance / (var_x + np.nan_to_num(var_y) + bias**2)
    correlation = (covariance / np.sqrt(var_x * var_y)).clip(-1, 1)
    return np.stack([np.sqrt(mse), mae, 1 - mse / var_x, correlation, concordance])


def share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    return np.divide(part, part + rest, out=np.zeros_like(part), where=part + rest > 0)


def wins(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(2, rows): the pairs in which a positive outscores a negative, a tie half; and all pairs."""
    by_sample = weights.T
    negatives, positives = np.flatnonzero(~labels)[np.argsort(scores[~labels])], by_sample[labels]
    below = np.zeros((len(negatives) + 1, len(weights)), weights.dtype)
    rows = list(below)
    for place, sample in enumerate(negatives.tolist()):  # much faster than cumsum down the rows
        np.add(rows[place], by_sample[sample], rows[place + 1])
    left, right = (np.searchsorted(scores[negatives], scores[labels], s) for s in ("left", "right"))
    ends = [left] if np.array_equal(left, right) else [left, right]
    won = np.mean([np.einsum("ij,ij->j", positives, below[end]) for end in ends], 0, float)
    return np.stack([won, positives.sum(axis=0) * below[-1].astype(float)])


def _auc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    won, pairs = wins(labels, scores, weights)
    return share(won, np.maximum(pairs - won, 0))


def _outcomes(labels: np.ndarray, decided: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The true and false positives, then the false and true negatives."""
    cells = [labels & decided, ~labels & decided, labels & ~decided, ~labels & ~decided]
    return (np.array(cells, weights.dtype) @ weights.T).astype(float)
