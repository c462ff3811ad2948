"""The heads that the device solves, against scikit-learn at a tight tolerance."""

import functools

import jax
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import lexjax
from lexjax import hardware
from lexjax.models import logistic, svm
from lexjax.targets import Classes, Number, TwoClasses
from lexjax.training import heads

NAMES = "logistic", "linear-svc", "rbf-svc"
CASES = "plain", "unequal weights", "repeated rows", "wide", "rare class", "unscaled", "offset"
C = np.array([0.01, 0.1, 1, 10, 100], np.float32)
THREE = Classes(tuple("abc"))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def hard_case(case, target, n=100):
    """Vectors, labels and weights. The last fifth are held out."""
    rng = np.random.default_rng(CASES.index(case))
    x = rng.normal(size=(n, 3 * n if case == "wide" else 6)) + rng.normal(size=(n, 1))
    signal = scale(x[:, 0] + rng.normal(size=n))
    if case == "repeated rows":  # and their labels disagree
        x[: n // 3] = x[n // 3 : 2 * (n // 3)]
    if case == "unscaled":
        x = 2 + x * np.geomspace(0.1, 2, 6)
    x += 300 * (case == "offset")
    cuts = [0.3, 0.95 if case == "rare class" else 0.61][-len(target.sides) + 1 :]
    labels = (
        signal if isinstance(target, Number) else np.quantile(signal, cuts).searchsorted(signal)
    )
    weight = rng.uniform(0.2, 5, n) if case == "unequal weights" else np.ones(n)
    return x.astype("f"), labels, (weight * (np.arange(n) % 5 > 0)).astype("f")


def solved(name, target, C, x, labels, weight):
    """Outputs (n, C, outputs), and whether the device reached each without scikit-learn."""
    sets = heads.TrainingSet(x, labels[None], weight[None])
    head, converged = jax.jit(heads.solve, static_argnums=(0, 1))(name, target, C, sets, weight > 0)
    chunk = jax.tree.map(lambda leaf: np.asarray(leaf)[None, None], (sets, head, converged))
    head = jax.tree.map(lambda leaf: leaf[0, 0], heads.finish(name, target, C, *chunk))
    return np.reshape(head(x), (len(x), len(C), -1)), np.asarray(converged)


def by_scikit_learn(name, target, C, x, labels, weight):
    # Centred, since libsvm rounds its kernel to float32. Only `scale` would notice.
    gamma = 1 / x.shape[1] / x[trains := weight > 0].var(dtype=float)
    x = x - x.mean(axis=0, dtype=float)
    training = {"X": x[trains], "sample_weight": float(C) * weight[trains].astype(float)}
    if name == "logistic":
        oracle = LogisticRegression(solver="newton-cholesky", tol=1e-10)
        return oracle.fit(y=labels[trains], **training).decision_function(x).reshape(len(x), -1)

    def tightest(own):
        for tol in 1e-6, 2e-4:  # at the first it can stall on its own rounding
            oracle = SVC(kernel=name.removesuffix("-svc"), gamma=gamma, tol=tol, max_iter=5_000_000)
            if not oracle.fit(y=own, **training).fit_status_:
                break
        return oracle.decision_function(x)

    return np.transpose(list(map(tightest, target.members(labels[trains]).T)))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("target", [TwoClasses(), THREE], ids=["two", "three"])
def test_decision_values_are_within_a_hundredth_of_scikit_learns(name, case, target):
    problem = hard_case(case, target)
    ours, converged = solved(name, target, C, *problem)
    theirs = np.stack([by_scikit_learn(name, target, each, *problem) for each in C], axis=1)
    np.testing.assert_allclose(ours, theirs, atol=0.01)
    assert converged[2] or name == "linear-svc"
    assert converged.any()


@pytest.mark.parametrize("name", ["linear-svc", "rbf-svc"])
@pytest.mark.parametrize("case", CASES)
def test_ridges_are_within_a_hundredth_of_scikit_learns(name, case):
    x, labels, weight = hard_case(case, target := Number("y"))
    ours, _ = solved(name, target, C, x, labels, weight)
    x, trains = x.astype(float), weight > 0
    kernel = {"kernel": "rbf", "gamma": 1 / (x.shape[1] * x[trains].var())}
    oracle = functools.partial(KernelRidge, **kernel) if name == "rbf-svc" else Ridge
    penalties = (heads.PENALTIES / C[:, None]).ravel().clip(min=heads.LEAST_PENALTY)
    tiled = np.tile(labels[trains, None], len(penalties))
    theirs = oracle(alpha=penalties).fit(x[trains], tiled, weight[trains]).predict(x)
    np.testing.assert_allclose(ours.reshape(len(x), -1), theirs, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("system", ["svm", "egemaps"])
@pytest.mark.parametrize("name", NAMES)
def test_so_are_those_of_real_voices(real_data, system, name):
    cohort = lexjax.load_cohort(real_data / "voice_disorder/cohort.csv", positive="patient")
    x = scale(lexjax.extract_features(cohort, system).to_numpy(float)).clip(-10, 10).astype("f")
    problem = x, 1 * cohort.labels, (np.arange(len(x)) % 5 > 0).astype("f")
    some = C[:3] if name == "linear-svc" else C  # past those, both sides are scikit-learn
    ours, converged = solved(name, TwoClasses(), some, *problem)
    theirs = [by_scikit_learn(name, TwoClasses(), each, *problem) for each in some]
    np.testing.assert_allclose(ours, np.stack(theirs, axis=1), atol=0.01)
    assert converged[:2].all()


@pytest.mark.parametrize("name", NAMES)
def test_a_fit_that_does_not_converge_is_never_used(name, monkeypatch, request):
    for module in svm, logistic:
        monkeypatch.setattr(module, "_MOST_ROUNDS", 1)
    request.addfinalizer(jax.clear_caches)
    problem = hard_case("unequal weights", THREE, n=61)
    ours, converged = solved(name, THREE, C[1:3], *problem)
    assert not converged.any()
    theirs = np.stack([by_scikit_learn(name, THREE, each, *problem) for each in C[1:3]], axis=1)
    np.testing.assert_allclose(ours, theirs, atol=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_a_fit_does_not_depend_on_its_neighbours(name, rng):
    x, labels, weight = hard_case("plain", TwoClasses())
    count = hardware.CPU.fits_at_once + 9
    labels, weights = rng.permuted(np.tile(labels, (count, 1)), axis=1), np.tile(weight, (count, 1))
    weights[0] = 0  # as a run that fills up a chunk

    @jax.jit
    def outputs(rows):
        sets = heads.TrainingSet(x, *(jax.numpy.asarray(a)[rows] for a in (labels, weights)))
        head, converged = heads.solve(name, TwoClasses(), C[1:2], sets, weight > 0)
        return head(x), converged

    (forward, converged), (backward, _) = outputs(np.arange(count)), outputs(np.arange(count)[::-1])
    assert converged.all()
    assert not forward[:, 0].any()
    np.testing.assert_allclose(forward, backward[:, ::-1], atol=1e-5)


def test_a_kernel_too_large_to_hold_goes_to_scikit_learn(monkeypatch):
    monkeypatch.setattr(svm, "_MOST_FOR_A_GRAM", 50)
    problem = hard_case("plain", TwoClasses(), n=53)
    ours, converged = solved("rbf-svc", TwoClasses(), C[2:3], *problem)
    assert not converged.any()
    np.testing.assert_allclose(
        ours[:, 0], by_scikit_learn("rbf-svc", TwoClasses(), 1, *problem), atol=0.01
    )
