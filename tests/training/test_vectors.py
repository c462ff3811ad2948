import dataclasses

import jax
import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from lexjax.evaluation.fitting import Fitter, Ready
from lexjax.evaluation.selection import score_all
from lexjax.systems import KINDS, Prepared
from lexjax.systems.catalogue import PUBLISHED_TEXT
from lexjax.systems.encoders import Encoder
from lexjax.systems.vector import VectorSystem
from lexjax.targets import Classes, Number, TwoClasses
from lexjax.training import Role, sweep
from lexjax.training.runs import inner_runs
from lexjax.training.scikit import fit_estimator
from tests.helpers import fold_runs, take
from tests.test_confounds import scipy_masks

ORACLES = {
    "logistic": LogisticRegression(C=0.5, tol=1e-10),
    "lbfgs-logistic": LogisticRegression(C=0.5),
    "linear-svc": SVC(kernel="linear", C=0.5),
    "rbf-svc": SVC(C=0.5),
}
FOOTNOTE_4 = {
    "lbfgs-logistic": LogisticRegression(solver="lbfgs", random_state=42),
    "mlp": MLPClassifier(alpha=1e-5, solver="lbfgs", max_iter=300, random_state=42),
    "linear-svc": SVC(kernel="linear", random_state=42, tol=1e-6),
    "tree": DecisionTreeClassifier(criterion="entropy", random_state=42),
    "perceptron": Perceptron(max_iter=50, tol=1e-3, random_state=42),
}
LABELS, CONFOUNDER = np.arange(70) < 20, np.arange(70) % 3 == 0
RUNS = fold_runs(LABELS, 2, CONFOUNDER)


@pytest.fixture
def x(rng):
    return (
        rng.normal(size=(70, 4)) * [1, 50, 1, 1] + LABELS[:, None] + CONFOUNDER[:, None]
    ).astype("f")


def decisions(system, x, runs=RUNS):
    def work(data, runs, watch):
        return system.score(data, runs, system.fit(data, runs, watch), watch)

    return logit(sweep(work, x, runs, run_bytes=1)[0, :, 0])


def by_scikit_learn(name, x, trains, masked=False):
    weight, scaler = compute_sample_weight("balanced", LABELS[trains]), StandardScaler()
    if masked:
        z = scaler.fit(x[trains], sample_weight=weight).transform(x)
    else:  # it reads no label, and inner folds share it
        z = scaler.fit(x[take(RUNS, 0).trains]).transform(x)
    masks = scipy_masks(z[trains], LABELS[trains], CONFOUNDER[trains]) * masked
    model = ORACLES[name].fit((z * (1 + masks[LABELS * 1]))[trains], LABELS[trains], weight)
    both = np.array([model.decision_function(z * (1 + mask)) for mask in masks])
    return both[np.abs(both).argmax(axis=0), np.arange(len(x))]


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("mitigation", ["none", "wasserstein"])
def test_a_fit_equals_a_scikit_learn_pipeline(x, name, mitigation):
    system = KINDS["svm"].changed(
        classifier=name, C=0.5, mitigation=mitigation, move_threshold=False
    )
    expected = by_scikit_learn(name, x, take(RUNS, 0).trains, system.masked)
    np.testing.assert_allclose(decisions(system, x), expected, atol=1e-2)


def test_the_threshold_lies_midway_between_the_inner_held_out_means(x):
    run, held_out = take(RUNS, 0), np.zeros(70)
    for role in np.asarray(inner_runs(run, 5).role):
        held_out += by_scikit_learn("logistic", x, role == Role.TRAIN) * (role == Role.SCORE)
    midway = np.mean([held_out[run.trains & (c == LABELS)].mean() for c in (0, 1)])
    system = KINDS["svm"].changed(classifier="logistic", C=0.5)
    unmoved = decisions(dataclasses.replace(system, move_threshold=False), x)
    assert abs(midway) > 0.01
    np.testing.assert_allclose(unmoved - decisions(system, x), midway, atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", FOOTNOTE_4)
def test_the_published_classifiers_decide_as_scikit_learn_does(x, name):
    system = KINDS["svm"].changed(classifier=name, C=1, **PUBLISHED_TEXT)
    runs, trains = system.adopt(RUNS, np.ones(70, bool)), take(RUNS, 0).trains
    expected = FOOTNOTE_4[name].fit(x[trains], LABELS[trains]).predict(x)
    assert 0 < expected.sum() < 70
    assert ((decisions(system, x, runs) > 0) == expected).all()


@pytest.mark.parametrize("mitigation", ["none", "wasserstein"])
def test_a_users_estimator_gets_the_weights_masks_and_threshold_of_ours(x, mitigation):
    theirs = make_pipeline("passthrough", LogisticRegression(C=0.5))
    ours, mine = (
        KINDS["svm"].changed(classifier=c, C=0.5, mitigation=mitigation)
        for c in ("lbfgs-logistic", theirs)
    )
    np.testing.assert_allclose(decisions(mine, x), decisions(ours, x), atol=1e-4)
    solved = ours.changed(classifier="logistic")
    np.testing.assert_allclose(decisions(mine, x), decisions(solved, x), atol=5e-3)


def test_an_estimator_that_takes_no_weights_has_rows_repeated(x):
    run = take(RUNS, 0)
    fitted = fit_estimator(KNeighborsClassifier(50), run.target, x, LABELS, np.asarray(run.weight))
    assert fitted.predict_proba(x[:1]).tolist() == [[0.5, 0.5]]


def permuted_runs(target, rng, count=3):
    labels = {2: LABELS, 3: np.arange(70) % 3}[len(target.sides)]
    labels = rng.normal(size=70) + LABELS if isinstance(target, Number) else labels
    runs = jax.tree.map(lambda field: np.tile(field, (count, 1)), RUNS)
    orders = np.repeat([labels, *(rng.permutation(labels) for _ in range(count - 1))], 2, axis=0)
    return runs._replace(label=orders, target=target)


def swept(systems, x, runs, nested=False):
    prepared = Prepared(x, np.ones(70, bool))
    ready = {"one": [Ready(system, prepared) for system in systems]}
    return score_all(ready, ["one"] * nested, runs, Fitter())["one"]


SHARED = [
    ("rbf-svc", TwoClasses()),
    ("linear-svc", Number("y")),
    *(
        pytest.param(*case, marks=pytest.mark.slow)
        for case in [
            ("logistic", Classes(tuple("abc"))),
            ("linear-svc", Classes(tuple("abc"))),
            ("rbf-svc", Number("y")),
            ("tree", TwoClasses()),
        ]
    ),
]


@pytest.mark.parametrize(("name", "target"), SHARED)
def test_runs_that_share_a_matrix_score_as_each_does_alone_and_leak_nothing(x, rng, name, target):
    system, runs = KINDS["svm"].changed(classifier=name), permuted_runs(target, rng)
    together, held_out = swept([system], x, runs).scores, runs.role == Role.SCORE

    def work(data, runs, watch):
        return system.score(data, runs, system.fit(data, runs, watch), watch)

    alone = sweep(work, x, system.adopt(runs, np.ones(70, bool)), run_bytes=2**50)
    np.testing.assert_allclose(together[held_out], alone[held_out], atol=1e-3)
    assert np.isnan(together[~held_out]).all()
    # Others who are held out, their labels, and the other runs' labels change nothing.
    others = held_out[0] & (np.arange(70) > 0)
    labels = np.roll(runs.label, 7, axis=1)
    labels[0] = np.where(held_out[0], labels[0], runs.label[0])
    changed = swept([system], np.where(others[:, None], 9 - x, x), runs._replace(label=labels))
    np.testing.assert_allclose(changed.scores[0, 0], together[0, 0], atol=1e-6)
    assert not np.allclose(changed.scores[0, others], together[0, others], atol=1e-3)


def test_candidates_share_a_product_and_their_inner_runs_share_fits(x):
    Cs, run = (1e-3, 0.5), take(RUNS, 0)
    systems = [KINDS["svm"].changed(classifier="logistic", C=C) for C in Cs]
    outcome = swept(systems, x, RUNS, nested=True)
    C, z = Cs[outcome.chosen[0]], StandardScaler().fit(x[run.trains]).transform(x)
    folds = np.asarray(inner_runs(run, 5).role) == Role.SCORE

    def fitted(trains):
        weight = C * compute_sample_weight("balanced", LABELS[trains])
        model = LogisticRegression(tol=1e-10).fit(z[trains], LABELS[trains], weight)
        return model.decision_function(z)

    def tuned(trains):
        held_out = sum(fitted(trains & ~fold) * fold for fold in folds)
        return fitted(trains) - np.mean([held_out[trains & (c == LABELS)].mean() for c in (0, 1)])

    inner = sum(tuned(run.trains & ~fold) * fold for fold in folds)
    found = logit(np.fmax(outcome.inner, outcome.scores)[0, :, 0])
    np.testing.assert_allclose(found, np.where(run.trains, inner, tuned(run.trains)), atol=2e-3)
    alone = swept([systems[outcome.chosen[0]]], x, RUNS)
    np.testing.assert_allclose(outcome.scores[0], alone.scores[0], atol=1e-4)


def test_an_encoder_that_learns_is_shared_only_if_it_says_so(x, rng):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Contrast(Encoder):
        def fit(self, data, run):
            return (run.weight * (2 * run.label - 1)) @ data

        def encode(self, learnt, data):
            return (data @ learnt)[:, None]

    system, runs = VectorSystem(encoder=Contrast()), permuted_runs(TwoClasses(), rng)
    last = swept([system], x, take(runs, slice(4, 6))).scores
    np.testing.assert_allclose(swept([system], x, runs).scores[4:], last, atol=1e-5)
