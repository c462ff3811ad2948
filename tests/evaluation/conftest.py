import csv

import numpy as np
import pytest

import lexjax
from lexjax.cohort.simulate import simulate_words


@pytest.fixture
def text_cohort(tmp_path):
    """Make a simulated cohort of words alone. Each keyword is a column, repeated to length."""

    def make(subjects=30, positive="case", **columns):
        rng = np.random.default_rng(0)
        columns = {
            "subject": [f"s{i:02}" for i in range(subjects)],
            "label": ["case", "control"],
        } | columns
        columns = {name: np.resize(values, subjects) for name, values in columns.items()}
        severities = np.where(columns["label"] == "case", 2, -2)
        columns.setdefault("text", [" ".join(simulate_words(rng, 60, s)) for s in severities])
        with (tmp_path / "cohort.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return lexjax.load_cohort(tmp_path / "cohort.csv", positive=positive)

    return make
