import os
import subprocess
import sys
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import lexjax
from lexjax.training import mapped, sweep, sweeps
from lexjax.training.store import Store
from tests.helpers import fold_runs, take

RUNS = fold_runs(np.arange(22) < 9, 11)
DATA = np.arange(22, dtype=np.float32)


def weighted_noise(data, run):
    return {"sum": jnp.sum(run.weight * data), "bits": jax.random.bits(run.key)}


def work(data, runs, watch):
    return mapped(weighted_noise, data, runs)


@pytest.mark.parametrize(("devices", "width"), [(1, 1), (1, 4), (1, 50), (4, 1), (4, 2), (3, 50)])
def test_any_chunking_equals_a_loop_and_compiles_once(monkeypatch, devices, width):
    monkeypatch.setattr(sweeps, "room_for_runs", lambda: width)
    chex.clear_trace_counter()
    once, seen = chex.assert_max_traces(weighted_noise, n=1), []
    swept = sweep(
        lambda data, runs, watch: mapped(once, data, runs),
        DATA,
        RUNS,
        run_bytes=1,
        devices=jax.devices()[:devices],
        progress=seen.append,
    )
    looped = [weighted_noise(DATA, take(RUNS, i)) for i in range(11)]
    assert swept["bits"].tolist() == [int(each["bits"]) for each in looped]
    np.testing.assert_allclose(swept["sum"], [each["sum"] for each in looped], rtol=1e-6)
    assert seen == sorted(seen)
    assert seen[-1] == 11


@pytest.mark.skipif(sys.platform != "linux", reason="counts the memory maps")
def test_ever_more_programs_do_not_use_up_the_memory_maps(monkeypatch):
    def maps_after(subjects):
        sweep(work, DATA[:subjects], fold_runs(np.arange(subjects) < 3, 2), run_bytes=1)
        return Path("/proc/self/maps").read_text().count("\n")

    growing = [maps_after(subjects) for subjects in range(6, 14)]
    monkeypatch.setattr("lexjax.training.devices.MOST_MAPS", growing[-2])
    assert maps_after(14) < growing[-2] < growing[-1]


def test_running_out_of_memory_leads_to_smaller_chunks():
    tried = []

    def cramped(data, runs, watch):
        tried.append(len(runs.key))
        if len(runs.key) > 2:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: out of memory")
        return work(data, runs, watch)

    swept = sweep(cramped, DATA, RUNS, run_bytes=1, devices=jax.devices()[:1])
    assert tried[:3] == [11, 5, 2]
    np.testing.assert_array_equal(swept["bits"], sweep(work, DATA, RUNS, run_bytes=1)["bits"])


def too_large(run):
    """Asks for 128 TB, which no allocator has."""
    return jnp.sort(jnp.cumsum(jnp.full((2**23, 2**23), run.role[0]), axis=0), axis=1)[:2, :2]


def test_a_real_failure_to_allocate_leads_to_smaller_chunks():
    def cramped(data, runs, watch):
        if len(runs.key) > 2:
            return mapped(too_large, runs)
        return work(data, runs, watch)

    swept = sweep(cramped, DATA, take(RUNS, slice(3)), run_bytes=1, devices=jax.devices()[:1])
    np.testing.assert_array_equal(swept["bits"], sweep(work, DATA, RUNS, run_bytes=1)["bits"][:3])


REPEATED = """
import resource, jax, jax.numpy as jnp, numpy as np
from lexjax.training import Run, run_keys, sweep

fill = jax.jit(lambda x: jnp.full(2**29, x))
def work(data, runs, watch):
    if len(runs.key) > 1:
        for _ in range(2):
            fill(np.int8(1)).block_until_ready()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**25, limits[1]))
        try:
            kept = [fill(np.int8(1)).block_until_ready() for _ in range(3)]
        finally:
            resource.setrlimit(resource.RLIMIT_AS, limits)
    return np.full(len(runs.key), len(runs.key))

runs = Run(run_keys(range(2)), *np.zeros((4, 2, 3), np.int8))
assert sweep(work, None, runs, run_bytes=1).tolist() == [1, 1]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_so_does_one_in_a_program_that_has_run_before():
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", REPEATED], check=True, env=environment)


def test_signals_that_cannot_be_placed_are_streamed_and_other_data_is_explained():
    huge = np.broadcast_to(np.float32(1), (2**40, 64, 1))

    def read(store, runs, watch):
        return np.full(len(runs.key), store.blocks.blocks[2**39, 0, 0])

    assert sweep(read, Store(huge, DATA, DATA), RUNS, run_bytes=1).tolist() == [1] * 11
    with pytest.raises(lexjax.InputError, match="too little memory for even one fit"):
        sweep(read, huge, RUNS, run_bytes=1)


def test_a_plain_table_maps_inside_jit_grad_and_vmap():
    def total(scale):
        return work(scale * DATA, RUNS, None)["sum"].sum()

    expected = sweep(work, DATA, RUNS, run_bytes=1)["sum"].sum()
    np.testing.assert_allclose(jax.jit(jax.vmap(jax.grad(total)))(jnp.ones(2)), expected, rtol=1e-5)
