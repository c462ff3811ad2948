import jax
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from lexjax.models import fit_logistic, fit_scaler
from lexjax.numerics import enable_x64
from tests.helpers import products_are_exact


@pytest.mark.parametrize(
    ("n", "d", "C"), [(200, 5, 1), (40, 504, 1), (150, 60, 100), (60, 30, 1e-3)]
)
def test_logistic_regression_matches_scikit_learn(rng, n, d, C):
    x = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    labels = x[:, 0] + rng.normal(size=n) > 0.8
    weight = rng.uniform(0.3, 3, n) * (np.arange(n) % 5 > 0)
    oracle = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(x, labels, weight)
    for x64, tolerance in (False, 2e-3), (True, 1e-6):
        with enable_x64(x64):
            fitted = jax.jit(fit_logistic)(x, labels, weight, C=C)
            np.testing.assert_allclose(fitted.coefficients, oracle.coef_[0], atol=tolerance)
            np.testing.assert_allclose(fitted(x), oracle.decision_function(x), atol=5 * tolerance)


def test_mapped_fits_equal_looped_ones_at_full_precision(rng):
    x, labels, weights = rng.normal(size=(30, 8)), np.arange(30) % 2 == 0, rng.random((4, 30))
    fit = jax.jit(lambda weight: fit_logistic(x, labels, weight)(x))
    np.testing.assert_allclose(jax.vmap(fit)(weights), list(map(fit, weights)), atol=1e-4)
    assert products_are_exact(fit, weights[0])


def test_the_scaler_gives_weighted_frames_zero_mean_and_unit_variance(rng):
    frames = [rng.normal(rng.normal(size=3), 2, (length, 3)) for length in (10, 50, 200)]
    means, variances = (np.array([f(x, axis=0) for x in frames]) for f in (np.mean, np.var))
    weight = np.array([2.0, 1.0, 0.0])
    scaler = fit_scaler(means, weight, within=variances)
    moments = [[np.mean(scaler(x) ** power, axis=0) for power in (1, 2)] for x in frames]
    np.testing.assert_allclose(np.average(moments, 0, weight), [[0] * 3, [1] * 3], atol=1e-5)


def test_a_column_constant_in_training_does_not_explode():
    x = np.array([[5.0, 0, 1e-9], [5.0, 0, 2e-9], [5.001, 3, 1]])
    scaled = fit_scaler(x, np.array([1.0, 1, 0]))(x)
    np.testing.assert_allclose(scaled, [[0, 0, -1], [0, 0, 1], [0.2, 0, 10]], atol=1e-3)
