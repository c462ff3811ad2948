import contextlib
import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import expit

from lexjax.systems.architectures import Convolutional
from lexjax.training import Role, checkpoint, steps, store, sweep
from lexjax.training.checkpoint import Checkpoint
from lexjax.training.conditioning import Conditioner
from lexjax.training.loops import fit_networks, score_networks
from lexjax.training.runs import with_validation
from lexjax.training.schedules import Cosine, EarlyStopping, Epochs, Extent, Halving
from lexjax.training.steps import Trainer
from tests.helpers import assert_trees_close, fold_runs, take

LABELS = np.arange(20) < 7
RUNS = fold_runs(LABELS, 3)


class Probe(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(1)(x.reshape(len(x), -1))[:, 0]


TRAINER = Trainer(
    network=Probe(),
    schedule=Epochs(batch=8, rate=0.02, epochs=2),
    window=10,
    channels=2,
    train_hop=5,
    score_hop=5,
    micro_batch=8,
    stretch=4,
    activations=1,
)
HALVING = dataclasses.replace(TRAINER, schedule=Halving(batch=8, rate=0.1, halvings=3))
STOPPING = dataclasses.replace(
    TRAINER, schedule=EarlyStopping(batch=8, rate=0.2, epochs=9, patience=2)
)


@pytest.fixture
def sequences(rng):
    lengths = [3, *rng.integers(10, 200, 19)]
    return [
        rng.normal(y - 0.5, 1, (n, 2)).astype("f") for y, n in zip(LABELS, lengths, strict=True)
    ]


def held(sequences):
    return store.make_store(sequences, window=10)


def train(trainer, sequences, **options):
    def work(data, runs, watch):
        fits = fit_networks(trainer, data, runs, Conditioner(), watch)
        return {"params": fits.params, "scores": score_networks(trainer, data, runs, fits, watch)}

    return sweep(work, held(sequences), RUNS, **{"run_bytes": 1} | options)


def test_training_equals_a_plain_optax_loop(sequences):
    data, run = jax.device_put(held(sequences)), take(RUNS, 1)
    params = steps.init(TRAINER, data, run).variables
    windows = sum(
        max(len(x) - 10, 0) // 5 + 1 for x, t in zip(sequences, run.trains, strict=True) if t
    )
    total = 2 * -(-windows // 8)
    picks = steps.draw(dataclasses.replace(TRAINER, stretch=total), data, run, 0)

    def loss(params, x, y):
        return optax.sigmoid_binary_cross_entropy(Probe().apply(params, x), y).mean()

    adam, gradient = optax.adam(0.02), jax.jit(jax.grad(loss))
    state = adam.init(params)
    for subjects, starts in zip(np.asarray(picks.sample), np.asarray(picks.start), strict=True):
        x = [
            np.resize(sequences[i][at : at + 10], (10, 2))
            for i, at in zip(subjects, starts, strict=True)
        ]
        updates, state = adam.update(gradient(params, np.array(x), LABELS[subjects]), state)
        params = optax.apply_updates(params, updates)
    for micro_batch in 8, 2:
        trained = train(dataclasses.replace(TRAINER, micro_batch=micro_batch), sequences)
        assert_trees_close(take(trained["params"], 1), params, atol=1e-4)


def test_batches_draw_training_subjects_by_weight(sequences):
    data, run = jax.device_put(held(sequences)), take(RUNS, 0)
    picks = steps.draw(dataclasses.replace(TRAINER, stretch=5000), data, run, 0)
    counts = np.bincount(picks.sample.ravel(), minlength=20)
    assert not counts[~run.trains].any()
    np.testing.assert_allclose(counts / counts.sum(), run.weight / run.weight.sum(), rtol=0.1)
    assert (picks.start + 10 <= data.length[picks.sample]).all()


@pytest.mark.parametrize("hard_votes", [False, True])
def test_a_score_is_the_mean_over_all_the_subjects_windows(sequences, hard_votes):
    trained = train(dataclasses.replace(TRAINER, hard_votes=hard_votes), sequences)
    for run, subject in np.argwhere(RUNS.role == Role.SCORE):
        x = np.resize(sequences[subject], (max(len(sequences[subject]), 10), 2))
        windows = np.array([x[start : start + 10] for start in range(0, len(x) - 9, 5)])
        logits = np.asarray(Probe().apply(take(trained["params"], run), windows))
        expected = np.mean(logits > 0 if hard_votes else expit(logits))
        assert trained["scores"][run, subject, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("trainer", [TRAINER, HALVING])
def test_streaming_from_the_host_equals_data_on_the_device(sequences, monkeypatch, trainer):
    resident = train(trainer, sequences)
    monkeypatch.setattr(store, "room_for_data", lambda: 0)
    assert isinstance(held(sequences).blocks, store.OnHost)
    assert_trees_close(train(trainer, sequences), resident, atol=1e-6)


@pytest.mark.parametrize("trainer", [HALVING, STOPPING])
def test_runs_of_different_lengths_share_a_chunk(sequences, trainer):
    together = train(trainer, sequences, devices=jax.devices()[:1])
    alone = train(trainer, sequences, devices=jax.devices()[:1], run_bytes=2**50)
    assert_trees_close(together, alone, atol=1e-4)


@pytest.mark.parametrize("trainer", [TRAINER, HALVING])
def test_an_interrupted_sweep_resumes_mid_fit_under_any_chunking(
    sequences, tmp_path, monkeypatch, trainer
):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    saved, one_by_one = tmp_path / "saved", {"devices": jax.devices()[:1], "run_bytes": 2**50}

    def interrupt(done):
        if done > 1.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(trainer, sequences, checkpoint=Checkpoint(saved), progress=interrupt, **one_by_one)
    here, elsewhere, seen = Checkpoint(saved), Checkpoint(saved), []
    whole = train(trainer, sequences, **one_by_one)
    assert_trees_close(
        train(trainer, sequences, checkpoint=here, progress=seen.append, **one_by_one), whole
    )
    assert seen[0] > 1.3
    assert_trees_close(train(trainer, sequences, checkpoint=elsewhere), whole, atol=1e-4)


@pytest.mark.parametrize("trainer", [TRAINER, HALVING, STOPPING])
def test_stopping_again_and_again_in_training_validation_and_scoring_loses_nothing(
    sequences, tmp_path, monkeypatch, trainer
):
    class Fragile(Checkpoint):
        saves = 0

        def save(self):
            super().save()
            self.saves += 1
            if self.saves == 4:
                raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    trainer, results = dataclasses.replace(trainer, stretch=1), []
    for attempt in range(1000):
        with contextlib.suppress(KeyboardInterrupt):
            results.append(
                (attempt, train(trainer, sequences, checkpoint=Fragile(tmp_path / "saved")))
            )
            break
    ((attempts, resumed),) = results
    assert attempts > 10
    assert_trees_close(resumed, train(trainer, sequences))


def test_the_published_schedule_halves_on_a_stall_after_five_epochs_and_stops_at_twenty():
    schedule, extent = (
        Convolutional(schedule="published").trainer(1, RUNS.target).schedule,
        Extent(jnp.int32(1000), 0),
    )
    clock, rates = schedule.start(extent), []
    losses = iter([0.7] * 5 + [0.6, 0.599, 0.5] + [0.5] * 99)
    while not clock.done:
        rates.append(float(schedule.rate_at(clock)))
        clock = schedule.review(clock._replace(step=clock.pause), extent, jnp.float32(next(losses)))
    assert rates[:10] == pytest.approx([0.1] * 7 + [0.05, 0.05, 0.025])
    assert (len(rates), clock.step, clock.stalls) == (27, 27 * 4, 20)


def test_early_stopping_keeps_the_best_epoch_and_waits_out_its_patience(sequences):
    data, run = jax.device_put(held(sequences)), with_validation(take(RUNS, 0))
    state = steps.init(STOPPING, data, run)
    for epoch, loss in enumerate([3, 1, 2, 0.5, 0.5, 4]):
        assert not state.clock.done
        state = state._replace(
            variables={"params": epoch}, best=state.best if epoch else {"params": -1}
        )
        state = state._replace(clock=state.clock._replace(step=state.clock.pause))
        state = steps.review(STOPPING, data, run, state, jnp.full(20, loss))
    assert (state.clock.done, state.best["params"]) == (True, 3)


def test_the_default_rate_warms_up_and_decays():
    schedule = Cosine(batch=32, rate=3e-4, stride=1, floor=1000, cap=1000)
    clock = schedule.start(Extent(jnp.int32(9), 9.0))._replace(step=jnp.arange(1000))
    expected = optax.warmup_cosine_decay_schedule(0, 3e-4, 100, 1000)(clock.step)
    np.testing.assert_allclose(schedule.rate_at(clock), expected, atol=3.1e-6)


@pytest.mark.parametrize(("hours", "budget"), [(0.1, 2000), (4, 4000), (50, 10_000)])
def test_the_default_steps_grow_with_the_audio(hours, budget):
    clock = (
        Convolutional()
        .trainer(1, RUNS.target)
        .schedule.start(Extent(jnp.int32(9), jnp.float32(hours * 3600 * 16_000)))
    )
    assert clock.budget == pytest.approx(budget, abs=1)


def test_the_curve_holds_each_steps_loss(sequences):
    def work(data, runs, watch):
        return fit_networks(TRAINER, data, runs, Conditioner(), watch).curve

    data, run = jax.device_put(held(sequences)), take(RUNS, 0)
    curve = sweep(work, held(sequences), RUNS, run_bytes=1)[0]
    first = jax.tree.map(lambda x: x[0], steps.draw(TRAINER, data, run, 0))
    logits = Probe().apply(
        steps.init(TRAINER, data, run).variables, store.read_windows(data, first, 10)
    )
    expected = optax.sigmoid_binary_cross_entropy(logits, LABELS[first.sample]).mean()
    assert curve[0] == pytest.approx(float(expected), rel=1e-3)
    assert curve[~np.isnan(curve)][-1] < curve[0] / 2
