import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

import lexjax
from lexjax.confounds import balanced_weights, fit_masks, sort_columns
from lexjax.numerics import enable_x64
from lexjax.targets import Classes, TwoClasses
from lexjax.training.conditioning import Conditioner


def scipy_masks(x, labels, confounder):
    groups = [(x[(labels == c) & confounder], x[(labels == c) & ~confounder]) for c in (0, 1)]
    distances = [list(map(stats.wasserstein_distance, a.T, b.T)) for a, b in groups]
    return special.softmax(1 / (1 + np.array(distances)), axis=1)


@pytest.fixture
def subjects(rng):
    labels, confounder = rng.random(97) < 0.3, rng.random(97) < 0.25
    x = rng.normal(size=(97, 6)) * [1, 1, 5, 100, 0, 1] + confounder[:, None] * np.arange(6)
    x[:, 0] = x[:, 0].round()
    return x, labels, confounder


def test_masks_match_scipy_for_unequal_groups_and_ties(subjects):
    expected = scipy_masks(*subjects)
    np.testing.assert_allclose(lexjax.wasserstein_masks(*subjects), expected, atol=1e-6)
    with enable_x64(True):
        np.testing.assert_allclose(
            jax.jit(lexjax.wasserstein_masks)(*subjects), expected, atol=1e-13
        )


def test_mapped_masks_see_only_the_subjects_picked(subjects, rng):
    picked = rng.random((5, 97)) < 0.8
    x, *groups = subjects
    masks = jax.vmap(fit_masks, (None, None, None, 0))(sort_columns(x), *groups, picked)
    expected = [scipy_masks(*(array[where] for array in subjects)) for where in picked]
    np.testing.assert_allclose(masks, expected, atol=1e-6)


def test_an_empty_cell_is_refused(subjects):
    x, labels, confounder = subjects
    with pytest.raises(lexjax.InputError, match="each class needs"):
        lexjax.wasserstein_masks(x, labels, confounder & labels)


def test_the_output_further_from_the_boundary_stands():
    masks, x = jnp.array([[1.0, 0], [0, 1]]), jnp.array([[3.0, 2], [2, 3]])
    conditioner = Conditioner(masks=masks)
    assert conditioner.apply(lambda x: x[:, 0] - x[:, 1], x, TwoClasses()).tolist() == [4, -4]
    # Of several classes, those whose first is furthest ahead of the second.
    three = conditioner.apply(lambda x: jnp.c_[x, x.sum(1) - 9], x, Classes(tuple("abc")))
    assert three.tolist() == [[6, 2, -1], [2, 6, -1]]


def test_balance_gives_the_four_cells_the_same_weight(subjects):
    _, labels, confounder = subjects
    cells, trains = 2 * labels + confounder, np.arange(97) < 80
    weight = np.asarray(balanced_weights(jnp.asarray(cells), trains))
    np.testing.assert_allclose(np.bincount(cells, weight), [20] * 4, rtol=1e-6)
    assert not weight[80:].any()
