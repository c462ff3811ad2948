"""Several classes and a number: their metrics, decisions, votes and heads."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from lexjax.confounds import fit_masks, sort_columns
from lexjax.evaluation.intervals import Truth
from lexjax.lexical import available_lexicon, encode_documents, fit_lexicons
from lexjax.systems import KINDS
from lexjax.targets import Classes, Number, quantile_bins
from lexjax.training import Role, Run, run_keys, sweep
from lexjax.training.runs import inner_runs
from tests.helpers import take

THREE, NUMBER = Classes(("a", "b", "c")), Number("y")


def test_the_metrics_of_several_classes_match_scikit_learn(rng):
    labels = rng.integers(3, size=90)
    scores = softmax(rng.integers(3, size=(90, 3)) + 0.5 * np.eye(3)[labels], axis=1)
    weights, decided = np.stack([np.ones(90), rng.random(90)]), scores.argmax(axis=1)
    for found, weight in zip(THREE.measure(labels, scores, weights).T, weights, strict=True):
        options = {"sample_weight": weight}
        overall = [
            metrics.f1_score(labels, decided, average="macro", **options),
            metrics.accuracy_score(labels, decided, **options),
            metrics.balanced_accuracy_score(labels, decided, **options),
            metrics.roc_auc_score(labels, scores, multi_class="ovr", **options),
        ]
        each = [
            metrics.recall_score(labels, decided, average=None, **options),
            metrics.f1_score(labels, decided, average=None, **options),
            metrics.roc_auc_score(np.eye(3)[labels], scores, average=None, **options),
        ]
        assert found == pytest.approx([*overall, *np.transpose(each).ravel()])
    assert THREE.merit(labels, scores) == pytest.approx(
        metrics.f1_score(labels, decided, average="macro")
    )
    truth = Truth(THREE, labels, np.arange(90), np.arange(90))
    assert (truth.confusion(scores[None]) == metrics.confusion_matrix(labels, decided)).all()
    without = truth.among(labels < 2).estimate(scores[None, labels < 2])
    assert without["macro_f1"]["value"] is without["classes"]["c"]["recall"]["value"] is None
    assert without["classes"]["a"]["recall"]["value"] == pytest.approx(
        np.mean(decided[labels == 0] == 0)
    )


def test_the_metrics_of_a_number_match_scikit_learn_and_lins_formula(rng):
    labels = rng.normal(1000, 4, 70)
    estimates = 500 + labels / 2 + rng.normal(1, 2, 70)
    weights = np.stack([np.ones(70), rng.integers(1, 4, 70)])
    for found, weight in zip(
        NUMBER.measure(labels, estimates[:, None], weights).T, weights, strict=True
    ):
        x, y = (np.repeat(each, weight.astype(int)) for each in (labels, estimates))
        lin = 2 * np.cov(x, y, ddof=0)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
        errors = metrics.root_mean_squared_error(x, y), metrics.mean_absolute_error(x, y)
        assert found == pytest.approx(
            [*errors, metrics.r2_score(x, y), stats.pearsonr(x, y)[0], lin]
        )
    gaps = np.where(np.arange(70) < 9, np.nan, estimates)[:, None]
    assert NUMBER.merit(labels, gaps) == pytest.approx(
        -metrics.root_mean_squared_error(labels[9:], estimates[9:])
    )


def test_a_constant_has_no_correlation_and_a_few_subjects_no_interval():
    truth = Truth(NUMBER, np.arange(8.0), np.arange(8), np.arange(8))
    found = truth.estimate(np.full((1, 8, 1), 0.1))
    assert (found["pearson_r"]["value"], found["ccc"]["value"]) == (None, 0)
    few = truth.among(np.arange(8) < 4).estimate(np.ones((1, 4, 1)))
    assert few["mae"] == {"value": 1, "low": None, "high": None}


def test_the_vote_goes_by_count_then_by_mean_score_and_for_a_number_by_the_mean():
    nan = [np.nan] * 3
    scores = np.array(
        [
            [[0.4, 0.3, 0.3], [0.4, 0.3, 0.3], nan, nan],
            [[0.4, 0.3, 0.3], [0.0, 0.1, 0.9], nan, nan],
            [[0.0, 1.0, 0.0], nan, [0.2, 0.7, 0.1], nan],
        ]
    )
    np.testing.assert_array_equal(THREE.decide(THREE.vote(scores)), [0, 2, 1, np.nan])
    np.testing.assert_allclose(NUMBER.vote(scores[..., :1])[:, 0], [0.8 / 3, 0.2, 0.2, np.nan])


def test_both_sides_of_the_median_have_members_at_a_ceiling():
    for values in [30] * 9 + [20], [0] * 9 + [5]:
        assert set(quantile_bins(np.array(values), np.ones(10, bool), 2)) == {0, 1}


def test_each_class_has_its_lexicon_and_its_mask(rng):
    documents = [list(rng.choice(list("abcdefgh"), 12)) for _ in range(12)]
    labels, everyone, confounder = np.arange(12) % 3, np.ones(12, bool), np.arange(12) < 6
    words, encoded = encode_documents(documents, k=4)
    lexicons = fit_lexicons(encoded, labels, everyone, classes=3)
    x = rng.normal(size=(12, 2)).astype("f")
    masks = fit_masks(sort_columns(x), labels, confounder, everyone, 3)
    for label in range(3):
        expected = available_lexicon(documents[label::3], k=4)
        assert [words[term] for term in lexicons.terms[2 - label]] == list(expected)
        sides = (x[(labels == label) & (confounder == c)].T for c in (0, 1))
        distances = np.array(list(map(stats.wasserstein_distance, *sides)))
        np.testing.assert_allclose(masks[label], softmax(1 / (1 + distances)), rtol=1e-5)


def run_of(target, labels):
    role = np.where(np.arange(len(labels)) < 60, Role.TRAIN, Role.SCORE).astype(np.int8)[None]
    return Run(run_keys([0]), labels[None], role < 0, 0 * role, role, target=target)


def scores_of(x, run, **settings):
    system = KINDS["svm"].changed(**{"C": 1} | settings)

    def work(data, runs, watch):
        return system.score(data, runs, system.fit(data, runs, watch), watch)

    return sweep(work, x.astype("f"), run, run_bytes=1)[0]


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("logistic", LogisticRegression(tol=1e-8)),
        ("linear-svc", OneVsRestClassifier(SVC(kernel="linear"))),
        ("rbf-svc", OneVsRestClassifier(SVC())),
        (SVC(C=3), SVC(C=3)),
        ("tree", DecisionTreeClassifier(criterion="entropy", random_state=42)),
    ],
)
def test_the_heads_of_several_classes_are_scikit_learns(rng, name, oracle):
    labels = np.arange(90) % 3
    x = rng.normal(size=(90, 4)) + np.eye(3, 4)[labels]
    z = StandardScaler().fit(x[:60]).transform(x)
    oracle.fit(z[:60], labels[:60])
    expected = (
        oracle.predict_proba(z) if name == "tree" else softmax(oracle.decision_function(z), 1)
    )
    found = scores_of(x, run_of(THREE, labels), classifier=name, move_threshold=False)
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("name", ["linear-svc", "rbf-svc"])
def test_a_ridge_takes_the_penalty_that_its_inner_folds_favour(rng, name):
    x = rng.normal(size=(90, 4))
    labels = 25 + 3 * x[:, 0] + rng.normal(0, 3, 90)
    run = run_of(NUMBER, labels)

    def estimates(trains, alpha):
        z, y = StandardScaler().fit(x[trains]).transform(x), labels[trains]
        model = Ridge(alpha) if name == "linear-svc" else KernelRidge(alpha, kernel="rbf")
        return model.fit(z[trains], y - y.mean()).predict(z) + y.mean()

    def error(alpha):
        roles = np.asarray(inner_runs(take(run, 0), 5).role)
        return sum(
            ((estimates(r == Role.TRAIN, alpha) - labels)[r == Role.SCORE] ** 2).sum()
            for r in roles
        )

    best = min(np.logspace(-2, 5, 15), key=error)
    assert 0.1 < best < 1000
    np.testing.assert_allclose(
        scores_of(x, run, classifier=name)[:, 0], estimates(np.arange(90) < 60, best), atol=2e-3
    )


@pytest.mark.parametrize("name", ["tree", DecisionTreeRegressor()])
def test_a_regressor_gives_estimates_on_the_labels_scale(rng, name):
    x, labels = rng.normal(size=(90, 4)), rng.normal(25, 3, 90)
    found = scores_of(x, run_of(NUMBER, labels), classifier=name)
    np.testing.assert_allclose(found[:60, 0], labels[:60], atol=1e-4)
