import numpy as np
import pytest
from scipy import stats

from lexjax.evaluation.contrasts import chi_squared, kruskal_wallis, welch


@pytest.mark.parametrize("seed", range(10))
def test_the_p_values_are_scipys(seed):
    rng = np.random.default_rng(seed)
    groups = [rng.normal(i / 2, 1 + i, rng.integers(2, 30)).round() for i in range(3)]
    assert welch(*groups[1:]) == pytest.approx(stats.ttest_ind(*groups[1:], equal_var=False).pvalue)
    assert kruskal_wallis(groups) == pytest.approx(stats.kruskal(*groups).pvalue)
    for shape in (2, 2), (2, 3), (4, 3):
        counts = rng.integers(1, 20, shape)
        assert chi_squared(counts) == pytest.approx(stats.chi2_contingency(counts).pvalue)


def test_groups_without_a_spread():
    assert welch(np.ones(3), np.zeros(3)) == 0
    assert np.isnan(welch(np.ones(1), np.arange(3)))
