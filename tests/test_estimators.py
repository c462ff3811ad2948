import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import lexjax
from lexjax.cohort.simulate import simulate_words
from lexjax.targets import TwoClasses
from lexjax.training.scikit import fit_estimator
from tests.test_confounds import scipy_masks

LABELS = np.resize(["well", "worried"], 40)
POSITIVE, SEX = LABELS == "worried", np.resize(["f", "f", "m", "m"], 40)


def test_the_lexical_transformer_equals_the_function_and_fits_in_a_search(rng):
    tokens = [simulate_words(rng, 60, 4 * y - 2) for y in POSITIVE]
    texts = pd.Series([" ".join(each).title() for each in tokens])
    fitted = (
        lexjax.LexicalAvailability(k=20).set_output(transform="pandas").fit(texts[:30], LABELS[:30])
    )
    found = fitted.transform(texts[30:])
    expected = lexjax.lexical_features(tokens[:30], POSITIVE[:30], tokens[30:], k=20)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert list(found)[-4:] == ["rho(worried)", "p(worried)", "rho(well)", "p(well)"]
    assert {"tired", "friends"} <= set(found)

    steps = [
        ("la", lexjax.LexicalAvailability()),
        ("scale", StandardScaler()),
        ("model", LogisticRegression()),
    ]
    search = GridSearchCV(Pipeline(steps), {"la__k": [20, 30]}, cv=2).fit(texts, LABELS)
    assert search.best_score_ > 0.8


def test_the_mask_classifier_follows_the_paper_and_takes_its_confounder_through_folds(rng):
    x = pd.DataFrame(rng.normal(size=(40, 3)) + 2 * POSITIVE[:, None], columns=list("abc"))
    model = lexjax.WassersteinMaskClassifier(LogisticRegression()).fit(x, LABELS, SEX)
    masks = scipy_masks(x.to_numpy(), POSITIVE, SEX == "m")
    oracle = LogisticRegression().fit(x * (1 + masks[1 * POSITIVE]), LABELS)
    both = np.array([oracle.predict_proba(x * (1 + mask))[:, 1] for mask in masks])
    expected = both[np.abs(both - 0.5).argmax(axis=0), np.arange(40)]
    np.testing.assert_allclose(model.predict_proba(x)[:, 1], expected, atol=1e-4)
    assert (model.predict(x) == np.where(expected > 0.5, "worried", "well")).all()
    assert list(model.get_feature_names_out()) == list("abc")

    pipeline = make_pipeline(
        StandardScaler(), lexjax.WassersteinMaskClassifier(LogisticRegression())
    )
    named = {"wassersteinmaskclassifier__confounder": SEX}
    scores = cross_val_score(pipeline, x, LABELS, cv=2, params=named)
    with sklearn.config_context(enable_metadata_routing=True):
        grid = {"wassersteinmaskclassifier__estimator__C": [1.0]}
        search = GridSearchCV(pipeline, grid, cv=2).fit(x, LABELS, confounder=SEX)
    assert search.best_score_ == scores.mean() > 0.8
    with pytest.raises(lexjax.InputError, match="confounder="):
        pipeline.fit(x, LABELS)


def test_unfitted_estimators_say_so_and_their_tags_are_true():
    masked, lexical = lexjax.WassersteinMaskClassifier(), lexjax.LexicalAvailability()
    for method in masked.predict, masked.decision_function, lexical.transform:
        with pytest.raises(NotFittedError):
            method([[0]])
    assert not get_tags(masked).classifier_tags.multi_class
    assert get_tags(lexical).input_tags.one_d_array
    with pytest.raises(ValueError, match="Only binary"):
        masked.fit(np.eye(40), np.arange(40) % 3, SEX)


def test_a_users_pipeline_gets_its_weights_with_metadata_routing_on(rng):
    x, weight = rng.normal(size=(40, 3)), rng.uniform(1, 9, 40)
    inner = make_pipeline(StandardScaler(), make_pipeline(LogisticRegression()))

    def fit():
        masked = lexjax.WassersteinMaskClassifier(inner).fit(x, LABELS, SEX, weight)
        return masked.decision_function(x), fit_estimator(
            inner, TwoClasses(), x, POSITIVE, weight
        ).predict_proba(x)

    expected = fit()
    with sklearn.config_context(enable_metadata_routing=True):
        np.testing.assert_equal(fit(), expected)
    oracle = LogisticRegression().fit(scaled := StandardScaler().fit_transform(x), POSITIVE, weight)
    np.testing.assert_allclose(expected[1], oracle.predict_proba(scaled))
