"""A user's module, loss, classifier and features. The manual's examples run them end to end."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import lexjax
from tests.helpers import study

QUICK = {"folds": 2, "baselines": False}


class Mean(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.Dense(1)(nn.Dropout(0.2, deterministic=not train)(x).mean(axis=1))


def test_own_frames_go_the_way_of_ours(simulated):
    frames = lexjax.extract_features(simulated, "lstm")
    systems = {"lstm": {}, "mine": {"kind": "lstm", "frames": frames}}
    options = {"epochs": 2, "confounder": "decline", "mitigation": "wasserstein"}
    scores = lexjax.evaluate(simulated, systems, **options, **QUICK).predictions.score.to_numpy()
    np.testing.assert_array_equal(scores[:24], scores[24:])


def test_a_loss_sees_each_windows_subject_and_confounder(text_cohort, rng):
    cohort = text_cohort(sex=["f", "f", "m", "m"])
    male = np.arange(30) % 4 > 1
    frames = {s.id: rng.normal(m, 0.1, (8, 2)) for s, m in zip(cohort.subjects, male, strict=True)}

    def learn_the_confounder(outputs, batch):
        agrees = batch.confounder == jnp.asarray(male)[batch.subject]
        return optax.sigmoid_binary_cross_entropy(outputs[:, 0], batch.confounder & agrees)

    mine = {"kind": "lstm", "module": Mean(), "loss": learn_the_confounder, "frames": frames}
    result = lexjax.evaluate(cohort, {"mine": mine}, segment=4, rate=0.1, confounder="sex", **QUICK)
    assert ((result.predictions.score > 0.5) == male).all()


def test_an_own_system_saves_no_code_or_id_and_loads_when_given_again(text_cohort, tmp_path, rng):
    cohort = text_cohort()
    table = pd.DataFrame(rng.normal(size=(30, 2)), index=[s.id for s in cohort.subjects])
    systems = {
        "forest": {"features": table, "classifier": RandomForestClassifier(5)},
        "net": {"kind": "lstm", "module": Mean(), "frames": table, "segment": 2, "epochs": 1},
    }
    model = lexjax.train(cohort, systems)
    model.save(tmp_path / "model")
    assert "s01" not in (tmp_path / "model/model.json").read_text()
    with pytest.raises(lexjax.InputError, match="holds no code"):
        lexjax.load_model(tmp_path / "model")
    loaded = lexjax.load_model(tmp_path / "model", systems=systems)
    pd.testing.assert_frame_equal(loaded.predict(cohort), model.predict(cohort))


class WithStatistics(nn.Module):
    outputs: int = 1

    @nn.compact
    def __call__(self, x, train):
        hidden = nn.BatchNorm(use_running_average=not train, momentum=0.5)(7 + x.mean(axis=1))
        return nn.Dense(self.outputs)(hidden)


@pytest.mark.parametrize(("loading", "outputs"), [({}, 3), ({"target": "label"}, 1)])
def test_batch_norm_and_an_optax_optimiser_train_and_are_saved(loading, outputs, tmp_path, rng):
    cohort = lexjax.load_cohort(study(np.arange(30) % 3 * 10), **loading)
    frames = {s.id: rng.normal(np.eye(3)[i % 3], 0.1, (4, 3)) for i, s in enumerate(cohort.samples)}
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(0.03))
    mine = {"kind": "lstm", "module": WithStatistics(outputs), "frames": frames, "segment": 4}
    systems = {"mine": mine | {"optimiser": optimiser}, "still": mine | {"optimiser": optax.sgd(0)}}
    model = lexjax.train(cohort, systems, rate=1e-9)
    statistics = model.fits["mine"].params["batch_stats"]["module"]["BatchNorm_0"]
    np.testing.assert_allclose(statistics["mean"], 7, atol=0.5)
    found = model.predict(cohort)
    errors = abs(found.prediction.astype(float) - np.arange(60) % 3 * 10)
    assert errors[:30].mean() < 2 < errors[30:].mean()
    model.save(tmp_path)
    alone = lexjax.load_model(tmp_path, systems=systems).predict(cohort.select(np.arange(30) < 1))
    np.testing.assert_allclose(alone.score, found.score[::30], atol=1e-5)


class Normed(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.BatchNorm(use_running_average=False)(x).mean(axis=(1, 2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": {7: [1.0]}}, "ids must be text"),
        ({"features": {"nobody": [1.0]}}, "none of the cohort's subjects"),
        ({"features": {"s00": [1.0], "s01": [1.0, 2.0]}}, r"subject s01\): its features have"),
        ({"kind": "lstm", "frames": lambda _: np.ones((9, 2)), "module": nn.Dense(2)}, "one logit"),
        ({"kind": "lstm", "frames": lambda _: np.ones((9, 2)), "module": Normed()}, "take train="),
    ],
)
def test_a_misfit_is_explained(text_cohort, settings, message):
    with pytest.raises(lexjax.InputError, match=message):
        lexjax.evaluate(text_cohort(), {"mine": settings}, **QUICK)
