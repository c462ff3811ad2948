"""What format version 1 stored must always open. The examples are from a simulated cohort."""

import pandas as pd
import pytest

import lexjax
from tests.helpers import DATA

STORED = DATA / "format-1"


def test_a_stored_model_gives_its_stored_predictions_on_stored_features():
    found = lexjax.load_model(STORED / "model").predict(STORED / "features")
    pd.testing.assert_frame_equal(found, pd.read_csv(STORED / "predicted.csv"), atol=1e-4, rtol=0)


def test_stored_features_are_the_cohort_of_the_stored_result():
    cohort, result = (
        lexjax.load_cohort(STORED / "features", positive="case"),
        lexjax.load_result(STORED / "result"),
    )
    assert cohort.fingerprint() == result.record["data"]["fingerprint"]
    assert lexjax.check(cohort, confounder="decline")["groups"] == result.record["census"]["groups"]


def test_a_stored_result_opens_whole(tmp_path):
    result = lexjax.load_result(STORED / "result")
    rows = result.predictions.query("system == 'svm'")
    assert result.systems["svm"]["accuracy"]["value"] == pytest.approx(
        (rows.label == rows.prediction).mean()
    )
    result.save(tmp_path)
    for name in "results.json", "predictions.csv", "baselines.csv":
        assert (tmp_path / name).read_bytes() == (STORED / "result" / name).read_bytes()
