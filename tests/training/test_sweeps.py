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


def weighted_noise(_, data, run):
    return {"sum": jnp.sum(run.weight * data), "bits": jax.random.bits(run.key)}


def work(data, runs, watch):
    return mapped(weighted_noise, None, data, runs)


@pytest.mark.parametrize(("devices", "width"), [(1, 1), (1, 4), (1, 50), (4, 1), (4, 2), (3, 50)])
def test_any_chunking_equals_a_loop_and_compiles_once(monkeypatch, devices, width):
    monkeypatch.setattr(sweeps, "room_for_runs", lambda: width)
    chex.clear_trace_counter()
    once, seen = chex.assert_max_traces(weighted_noise, n=1), []
    swept = sweep(
        lambda data, runs, watch: mapped(once, None, data, runs),
        DATA,
        RUNS,
        run_bytes=1,
        devices=jax.devices()[:devices],
        progress=seen.append,
    )
    looped = [weighted_noise(None, DATA, take(RUNS, i)) for i in range(11)]
    assert swept["bits"].tolist() == [int(each["bits"]) for each in looped]
    np.testing.assert_allclose(swept["sum"], [each["sum"] for each in looped], rtol=1e-6)
    assert seen == sorted(seen)
    assert seen[-1] == 11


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


def too_large(_, data, run):
    """Asks for 128 TB, which no allocator has."""
    return jnp.sort(jnp.cumsum(jnp.full((2**23, 2**23), run.role[0]), axis=0), axis=1)[:2, :2]


@pytest.mark.parametrize("repeated", [False, True])
def test_a_real_failure_to_allocate_leads_to_smaller_chunks(repeated):
    def cramped(data, runs, watch):
        if len(runs.key) > 2:
            if repeated:  # how JAX reports it from a program that has run before
                raise ValueError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate")
            return mapped(too_large, None, data, runs)
        return work(data, runs, watch)

    swept = sweep(cramped, DATA, take(RUNS, slice(3)), run_bytes=1, devices=jax.devices()[:1])
    np.testing.assert_array_equal(swept["bits"], sweep(work, DATA, RUNS, run_bytes=1)["bits"][:3])


def test_signals_that_cannot_be_placed_are_streamed_and_other_data_is_explained():
    huge = np.broadcast_to(np.float32(1), (2**40, 64, 1))

    def read(store, runs, watch):
        return np.full(len(runs.key), store.blocks.blocks[2**39, 0, 0])

    assert sweep(read, Store(huge, DATA, DATA), RUNS, run_bytes=1).tolist() == [1] * 11
    with pytest.raises(lexjax.InputError, match="too little memory for even one fit"):
        sweep(read, huge, RUNS, run_bytes=1)
