"""What can be checked of a GPU and a TPU without one."""

import functools
import math
import re

import jax
import jax.export
import numpy as np
import pytest

import lexjax
from lexjax import hardware
from lexjax.acoustic import frame_periods
from lexjax.acoustic.speed import at_random_speeds
from lexjax.systems import KINDS
from lexjax.targets import TwoClasses
from lexjax.training import mapped, store
from lexjax.training.devices import compiled, room_for_runs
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
    return exported.mlir_module()


def dynamic_loops(text):
    """The conditions of the loops that do anything but compare a counter with a constant."""
    conditions = re.findall(r"cond \{\n(.*?)\n\s*\} do", text, re.DOTALL)
    assert len(conditions) == text.count("stablehlo.while")
    fixed = r"(.*stablehlo.constant.*\n)?.*compare +LT, %iterArg\w*, %c\w*,.*\n.*return.*"
    return [each for each in conditions if not re.fullmatch(fixed, each)]


def scalars_gathered(text):
    """The most single values that any one gather reads."""
    gathers = re.findall(
        r"gather.*slice_sizes = array<i64: ([\d, ]+)>.*-> tensor<((?:\d+x)*)", text
    )
    assert len(gathers) == text.count('"stablehlo.gather"')
    single = [shape for sizes, shape in gathers if set(sizes.split(", ")) == {"1"}]
    return max((math.prod(map(int, shape.split("x")[:-1])) for shape in single), default=0)


@pytest.fixture
def shaped_for_a_card(monkeypatch):
    monkeypatch.setitem(hardware.SIZES, "cpu", hardware.ACCELERATOR)
    jax.clear_caches()
    yield
    jax.clear_caches()


@pytest.fixture
def calls(monkeypatch):
    """By function, the last program that `mapped` ran: a way to lower it."""
    found = {}

    def recording(function, *arguments, **options):
        found[function.__name__] = functools.partial(compiled, function, *arguments, **options)
        return mapped(function, *arguments, **options)

    for module in "training.vectors", "systems.network", "training.loops":
        monkeypatch.setattr(f"lexjax.{module}.mapped", recording)
    return found


@pytest.mark.usefixtures("shaped_for_a_card")
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("lstm", {"epochs": 9}),
        pytest.param("cnn-raw", {"steps": 3, "network": "seg"}, marks=pytest.mark.slow),
    ],
)
def test_a_training_stretch_suits_a_card(simulated, calls, kind, settings):
    system, runs = KINDS[kind].changed(**settings), take(runs_of(simulated), [0, 1])
    fits, _ = fit_and_score(system, simulated, runs, run_bytes=1)
    training, scoring = (lower(*calls[name]()) for name in ("advance", "sum_windows"))
    assert "stablehlo.while" in training
    assert dynamic_loops(training) == dynamic_loops(scoring) == []
    assert scalars_gathered(training) <= 2 * 32  # one for each window of each run
    donated = len(re.findall("jax.buffer_donor|tf.aliasing_output", training))
    assert donated >= 3 * len(jax.tree.leaves(fits.params))
    assert system.read(simulated).data.store.blocks.shape[1] % 128 == 0


def test_those_checks_can_fail():
    x = np.zeros(999, np.float32)
    assert dynamic_loops(lower(jax.jit(lambda n: jax.lax.fori_loop(0, n, jax.numpy.add, 0)), 3))
    assert scalars_gathered(lower(jax.jit(lambda x: x[x.astype(int)]), x)) == 999


def test_the_change_of_speed_reads_no_single_samples():
    program = jax.jit(lambda x, key: at_random_speeds(x, jax.random.wrap_key_data(key), 0.15))
    assert scalars_gathered(lower(program, np.zeros((4, 4000, 1), "f"), np.zeros(2, "uint32"))) == 0


def test_a_cards_loop_discards_the_trips_that_are_not_needed(monkeypatch):
    def total(needed):
        return hardware.repeat(lambda i, total: total + i, 0, needed, 8)

    on_the_cpu = jax.vmap(total)(np.array([0, 3, 8])).tolist()
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda x, cpu, default: default(x))
    assert jax.vmap(total)(np.array([0, 3, 8])).tolist() == on_the_cpu == [0, 3, 28]


@pytest.mark.usefixtures("shaped_for_a_card")
def test_long_windows_go_a_batch_at_a_time_and_many_steps_to_a_dispatch():
    trainer = KINDS["cnn-raw"].changed(window=4).architecture.trainer(1, TwoClasses())
    assert trainer.micro_batch == trainer.schedule.batch
    assert trainer.stretch >= 16


@pytest.mark.usefixtures("shaped_for_a_card")
def test_a_card_that_keeps_no_statistics_is_not_taken_for_a_cpu():
    assert room_for_runs() >= 1 << 30


def test_a_chunk_for_scikit_learn_fits_the_host_beside_a_large_card(monkeypatch):
    monkeypatch.setattr("lexjax.training.vectors.room_for_runs", lambda: 60 << 30)
    x, system = np.zeros((500, 88), np.float32), KINDS["svm"].changed(classifier="tree")
    runs = jax.device_count() * (60 << 30) // system.run_bytes(x)
    assert 1 < runs < hardware.HOST_CHUNK_BYTES // (6 * x.nbytes)


@pytest.mark.usefixtures("shaped_for_a_card")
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
def test_every_program_of_a_system_lowers(simulated, monkeypatch, calls, kind, target):
    simulated = in_pairs(simulated, target) if target else simulated
    if kind == "lstm":
        monkeypatch.setattr(store, "room_for_data", lambda: 0)
    runs = take(runs_of(simulated), [0, 1])
    _, scores = fit_and_score(KINDS[kind].changed(**CASES[kind]), simulated, runs, run_bytes=1)
    assert np.isfinite(scores).all()
    assert len(calls) >= 3
    validates = kind == "cnn-raw" or (kind, target) == ("mla", "number")
    assert validates == ("review" in calls)
    for program in calls.values():
        lower(*program())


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
