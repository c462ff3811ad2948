"""What can be checked of a GPU and a TPU without one."""

import jax
import jax.export
import numpy as np
import pytest

import lexjax
from lexjax.acoustic import frame_periods
from lexjax.systems import KINDS
from lexjax.training import mapped, store
from lexjax.training.devices import compiled
from tests.systems.test_every_system import fit_and_score, in_pairs, runs_of, take

PLATFORMS = "cuda", "tpu"
CASES = {
    "la-ac": {"k": 20},
    "egemaps": {"mitigation": "wasserstein"},
    "bow": {"words": 20, "classifier": "tree"},
    "la-a": {"k": 20, "classifier": "mlp"},
    "svm": {},
    "mla": {"epochs": 1, "mitigation": "wasserstein"},
    "lstm": {"epochs": 1, "precision": "bfloat16"},
    "cnn-zff": {"steps": 1, "precision": "bfloat16"},
    "cnn-raw": {"steps": 9, "network": "seg", "schedule": "published"},
}


def lower(program, *arguments):
    """Exporting refuses a host callback, and an operation that a platform lacks."""
    exported = jax.export.export(program, platforms=PLATFORMS)(*arguments)
    assert exported.platforms == PLATFORMS
    assert "f64" not in exported.mlir_module()


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        *(
            pytest.param(kind, None, marks=[pytest.mark.slow] * kind.startswith("cnn"))
            for kind in CASES
        ),
        *(
            pytest.param(kind, target, marks=pytest.mark.slow)
            for kind in ("la-ac", "mla")
            for target in ("several", "number")
        ),
    ],
)
def test_every_program_of_a_system_lowers(simulated, monkeypatch, kind, target):
    calls, simulated = {}, in_pairs(simulated, target) if target else simulated

    def recording(function, *arguments):
        calls[function] = arguments
        return mapped(function, *arguments)

    for module in "systems.vector", "systems.network", "training.heads", "training.loops":
        monkeypatch.setattr(f"lexjax.{module}.mapped", recording)
    if kind == "lstm":
        monkeypatch.setattr(store, "room_for_data", lambda: 0)
    runs = take(runs_of(simulated), [0, 1])
    _, scores = fit_and_score(KINDS[kind].changed(**CASES[kind]), simulated, runs, run_bytes=1)
    assert np.isfinite(scores).all()
    assert len(calls) >= 3
    validates = kind == "cnn-raw" or (kind, target) == ("mla", "number")
    assert validates == ("review" in {function.__name__ for function in calls})
    for function, arguments in calls.items():
        lower(*compiled(function, *arguments))


def test_the_filters_lower():
    for function in lexjax.zero_frequency_filter, lexjax.lp_residual, frame_periods:
        lower(jax.jit(function), np.zeros((2, 1024), np.float32))


def test_a_host_callback_would_fail_that_check():
    with pytest.raises((NotImplementedError, ValueError)):
        lower(jax.jit(lambda x: jax.pure_callback(np.sin, x, x)), np.zeros(2, np.float32))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("lstm", {"epochs": 5}),
        pytest.param("cnn-raw", {"steps": 2, "network": "seg"}, marks=pytest.mark.slow),
    ],
)
def test_bfloat16_keeps_float32_parameters_and_stays_close(simulated, kind, settings):
    system, run = KINDS[kind].changed(**settings), take(runs_of(simulated), [0])
    _, full = fit_and_score(system, simulated, run)
    fits, half = fit_and_score(system.changed(precision="bfloat16"), simulated, run)
    assert {leaf.dtype for leaf in jax.tree.leaves(fits.params)} == {np.dtype("float32")}
    assert 0 < np.abs(half - full).max() < 0.02
