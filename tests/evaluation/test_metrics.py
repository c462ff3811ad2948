import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from lexjax.evaluation.metrics import METRICS, estimate, weighted_metrics


def by_scikit_learn(labels, scores, weight=None):
    decided, common = scores > 0.5, {"sample_weight": weight, "zero_division": 0}
    return {
        "macro_f1": metrics.f1_score(labels, decided, average="macro", **common),
        "f1_positive": metrics.f1_score(labels, decided, **common),
        "f1_negative": metrics.f1_score(~labels, ~decided, **common),
        "precision": metrics.precision_score(labels, decided, **common),
        "recall": metrics.recall_score(labels, decided, **common),
        "specificity": metrics.recall_score(~labels, ~decided, **common),
        "accuracy": metrics.accuracy_score(labels, decided, sample_weight=weight),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, decided, sample_weight=weight),
        "roc_auc": metrics.roc_auc_score(labels, scores, sample_weight=weight),
    }


@pytest.mark.parametrize("ceiling", [1, 0.5])
def test_every_metric_matches_scikit_learn(rng, ceiling):
    labels = rng.random(80) < 0.3
    scores = np.clip(0.3 * labels + rng.random(80) * 0.7, 0, ceiling).round(1)
    weights = np.stack([np.ones(80), rng.random(80)])
    for ours, weight in zip(weighted_metrics(labels, scores, weights).T, weights, strict=True):
        assert dict(zip(METRICS, ours, strict=True)) == pytest.approx(
            by_scikit_learn(labels, scores, weight)
        )


def test_the_value_is_the_mean_over_seeds_of_those_scored(rng):
    labels, scores = rng.random(50) < 0.5, rng.random((3, 50))
    scores[:, :5] = np.nan
    expected = [by_scikit_learn(labels[5:], row[5:]) for row in scores]
    for name, found in estimate(labels, scores).items():
        assert found["value"] == pytest.approx(np.mean([each[name] for each in expected]))
        assert found["low"] < found["value"] < found["high"]


@pytest.mark.parametrize("right", [15, 24])
def test_the_interval_of_recall_is_jeffreys(right):
    labels, scores = np.arange(48) < 24, (np.arange(48) < right)[None] * 1.0
    low, high = stats.beta(right + 0.5, 24 - right + 0.5).interval(0.95)
    found = estimate(labels, scores)["recall"]
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=0.015)


def test_seeds_do_not_count_as_more_subjects(rng):
    labels, scores = rng.random(50) < 0.5, rng.random((1, 50))
    assert estimate(labels, scores.repeat(10, 0))["macro_f1"] == pytest.approx(
        estimate(labels, scores)["macro_f1"]
    )


def test_without_scores_there_is_no_value():
    assert estimate(np.array([True, False]), np.full((1, 2), np.nan))["macro_f1"]["value"] is None
