import types

import jax
import pytest

import lexjax
from lexjax.training import devices


def test_room_follows_the_accelerator_with_the_least_free_memory(monkeypatch):
    def card(used):
        return types.SimpleNamespace(
            memory_stats=lambda: {"bytes_limit": 16 << 30, "bytes_in_use": used << 30}
        )

    monkeypatch.setattr(jax, "local_devices", lambda: [card(1), card(8)])
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert (devices.room_for_runs(), devices.room_for_data()) == (6 << 30, 4 << 30)


def test_asking_for_all_cores_too_late_is_explained(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("joblib"), "cpu_count", lambda: 3)
    jax.devices()
    with pytest.raises(lexjax.InputError, match="before JAX computes"):
        lexjax.use_all_cores()
