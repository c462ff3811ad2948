"""Noticing a process that was forked from one where JAX runs. It lacks JAX's threads, and hangs."""

import os
import sys

from lexjax.errors import InputError

_started_in: int | None = None  # the id of a process that forked after JAX had started there


def _note_a_started_jax() -> None:
    global _started_in
    if _started_in is None and (config := getattr(sys.modules.get("jax"), "config", None)):
        devices = config.jax_num_cpu_devices
        try:  # JAX has no public way to ask, but refuses this once it has started
            config.update("jax_num_cpu_devices", max(devices, 0) + 1)
            config.update("jax_num_cpu_devices", devices)
        except RuntimeError:
            _started_in = os.getpid()


def watch_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_note_a_started_jax)


def refuse_a_fork() -> None:
    if _started_in not in (None, os.getpid()):
        raise InputError(
            "this process was forked after JAX had started, and JAX would hang in it. Make the "
            'pool from multiprocessing.get_context("spawn"), or use none: one call of evaluate '
            "runs all its folds and seeds side by side"
        )
