"""The properties that every system must have."""

import dataclasses

import jax
import numpy as np
import pytest

from lexjax.systems import KINDS
from lexjax.systems.lineup import build_candidates
from lexjax.training import Role, sweep
from tests.helpers import assert_trees_close, every_system, fold_runs, take

CASES = {name: entry for name, entry in every_system().items() if name != "vote"}


@pytest.fixture(params=CASES, scope="module")
def system(request):
    shared = (
        request.getfixturevalue("tiny_encoders") if request.param in ("bert", "wav2vec2") else {}
    )
    return build_candidates(request.param, CASES[request.param], shared)[0]


def runs_of(cohort):
    decline = np.array([subject.covariates["decline"] == ("yes",) for subject in cohort.subjects])
    return fold_runs(cohort.labels, 3, decline)


def fit_and_score(system, cohort, runs, *, devices=1, run_bytes=2**50):
    def work(data, runs, watch):
        fits = system.fit(data, runs, watch)
        return fits, system.score(data, runs, fits, watch)

    data = system.prepare(cohort).data
    fits, scores = sweep(work, data, runs, run_bytes=run_bytes, devices=jax.devices()[:devices])
    return fits, np.where(runs.role == Role.SCORE, scores, 0)


def with_terms_as_words(system, cohort, fits):
    """Terms are numbered within a cohort, so a new word anywhere renumbers them."""
    leaves = jax.tree.leaves(system.spell(fits, system.prepare(cohort).names))
    words = [leaf.tolist() for leaf in leaves if leaf.dtype.kind == "U"]
    return [np.nan_to_num(leaf) for leaf in leaves if leaf.dtype.kind != "U"], words


def test_held_out_subjects_change_nothing_fitted(system, simulated):
    run = take(runs_of(simulated), slice(1))
    held_out = run.role[0] == Role.SCORE
    subjects = simulated.subjects

    def altered(which):
        changed = [
            dataclasses.replace(
                subject,
                recordings=subjects[-1 - i].recordings * 2,
                tokens=("aardvark", *subjects[-1 - i].tokens),
                text=f"aardvark {subjects[-1 - i].text}",
            )
            if which[i]
            else subject
            for i, subject in enumerate(subjects)
        ]
        return dataclasses.replace(simulated, subjects=tuple(changed))

    def fitted(cohort, run):
        fits, scores = fit_and_score(system, cohort, run)
        return *with_terms_as_words(system, cohort, fits), scores

    fits, words, scores = fitted(simulated, run)
    flipped = run._replace(
        label=run.label ^ held_out, confounder=run.confounder ^ held_out, group=run.group ^ held_out
    )
    assert_trees_close(fitted(simulated, flipped)[::2], (fits, scores))

    other_fits, other_words, other_scores = fitted(altered(held_out), run)
    assert_trees_close(other_fits, fits)
    assert other_words == words
    assert not np.array_equal(other_scores, scores)

    # The same change to training subjects does reach the fit, so the check above can fail.
    with pytest.raises(AssertionError):
        assert_trees_close(fitted(altered(~held_out), run)[0], fits)


def test_every_kind_is_covered():
    assert {entry.get("kind", name) for name, entry in every_system().items()} == set(KINDS)


def test_mapped_equals_looped_and_four_devices_equal_one(system, simulated):
    if getattr(system, "published", False):
        system = dataclasses.replace(system, steps=1)
    runs = take(runs_of(simulated), [0, 1, 2, 0])
    runs = runs._replace(key=np.arange(8, dtype=np.uint32).reshape(4, 2))
    _, looped = fit_and_score(system, simulated, runs)
    _, mapped = fit_and_score(system, simulated, runs, run_bytes=1)
    _, sharded = fit_and_score(system, simulated, runs, devices=4)
    assert np.ptp(looped[runs.role == Role.SCORE]) > 1e-3
    np.testing.assert_allclose(mapped, looped, atol=5e-4)
    np.testing.assert_allclose(sharded, looped, atol=1e-5)
