import jax
import numpy as np
import pytest

from lexjax.systems import KINDS
from lexjax.training import Role, sweep
from lexjax.training.checkpoint import Checkpoint
from tests.helpers import assert_trees_close, fold_runs
from tests.systems.test_every_system import fit_and_score, in_pairs, runs_of


def trips_to_train(budgets, devices):
    """Each run counts to its budget, a step at a trip. All the devices make a trip together."""
    runs, trips, seen = fold_runs(np.arange(12) < 5, len(budgets)), [], []
    runs = runs._replace(key=np.c_[budgets, budgets].astype(np.uint32))

    def work(_, chunk, watch):
        budget = np.asarray(chunk.key)[:, 0] * (np.asarray(chunk.role) != Role.UNUSED).any(axis=1)
        steps = watch.resume("steps", np.zeros(len(budget), int))
        while True:
            watch.keep("steps", steps)
            watch.report(steps / np.maximum(budget, 1))
            if not (going := steps < budget).any():
                return steps
            trips.append(going.sum())
            steps = steps + going

    options = {"run_bytes": 2**50, "devices": jax.devices()[:devices], "progress": seen.append}
    assert sweep(work, None, runs, **options).tolist() == budgets
    assert sum(trips) == sum(budgets)
    assert np.diff(seen).min() > -1e-9
    return len(trips)


@pytest.mark.parametrize(("runs", "devices"), [(5, 2), (5, 4), (7, 3), (6, 2), (3, 1)])
def test_runs_that_the_devices_do_not_divide_take_turns(runs, devices):
    assert trips_to_train([120] * runs, devices) <= 120 * runs / devices + 1


def test_a_run_that_ends_early_makes_way():
    assert trips_to_train([100, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10], 2) <= 110


@pytest.mark.parametrize("target", ["two", pytest.param("number", marks=pytest.mark.slow)])
def test_networks_that_take_turns_end_as_they_would_alone(simulated, monkeypatch, target):
    cohort, parked, park = in_pairs(simulated, target), [], Checkpoint.park
    monkeypatch.setattr(Checkpoint, "park", lambda *x: (parked.append(x[1]), park(*x)))
    system = KINDS["lstm"].changed(epochs=250 if target == "two" else 8, units=4, segment=100)
    alone = fit_and_score(system, cohort, runs_of(cohort))
    assert not parked
    in_turns = fit_and_score(system, cohort, runs_of(cohort), devices=2)
    assert parked
    assert_trees_close(*jax.tree.map(np.nan_to_num, (in_turns, alone)), atol=1e-5)
