"""Lexical features, masks and the two filters, against plain Python and SciPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from jax import Array

import lexjax
from benchmarks import scipy_kernels as peers
from benchmarks.harness import Contender, Contest, Job, agree_within
from benchmarks.networks import run_table
from lexjax.acoustic import zff_kernel
from lexjax.confounds import fit_masks, sort_columns
from lexjax.hardware import in_turn
from lexjax.lexical import Documents, encode_documents, fit_lexicons
from lexjax.lexical.availability import features_of
from lexjax.training import Run, mapped, sweep

_WINDOW = 161


def _swept(function: Callable[..., Array], data: Any, runs: Run, run_bytes: int) -> Job:
    def work(data: Any, chunk: Run, _: Any) -> Array:
        return mapped(function, data, chunk)

    return Job(lambda: sweep(work, data, runs, run_bytes=run_bytes))


def _feature_sums(documents: Documents, run: Run) -> Array:
    return in_turn(_sums_of_one)(documents, run)  # as an evaluation takes them


def _sums_of_one(documents: Documents, run: Run) -> Array:
    # In an evaluation the features stay on the device, so only their sums come back.
    return features_of(fit_lexicons(documents, run.label, run.trains), documents).sum(axis=1)


def lexical(runs: int, subjects: int = 142) -> Job:
    _, documents = encode_documents(peers.documents(subjects), k=peers.K)
    table = run_table(*peers.folds(runs, subjects))
    return _swept(_feature_sums, documents, table, 8 * documents.own_terms.size)


def _masks(data: tuple[Array, Array], run: Run) -> Array:
    return fit_masks(data[0], run.label, data[1], run.trains)


def masks(runs: int, subjects: int = 416) -> Job:
    features, confounder = peers.mean_vectors(subjects)
    table = run_table(*peers.folds(runs, subjects))
    return Job(
        lambda: _swept(_masks, (sort_columns(features), confounder), table, 32 * subjects).work()
    )


def zff(hours: float) -> Job:
    x = peers.audio(hours)
    return Job(lambda: lexjax.zero_frequency_filter(x, window=_WINDOW), _start_of)


def residual(hours: float) -> Job:
    x = peers.audio(hours)
    return Job(lambda: lexjax.lp_residual(x), _start_of)


def _start_of(signal: np.ndarray) -> np.ndarray:
    return signal[: peers.COMPARED]


def _contest(
    title: str, ours: Callable, peer: Callable, size: float, part: float, tolerance: float
) -> Contest:
    """The peer does `part` of the `size`, where its cost is the same for every run or second."""
    name = "SciPy" if part == size else f"SciPy, timed on {part / size:.0%}"
    sides = [
        Contender("lexjax", partial(ours, size)),
        Contender(name, partial(peer, part), scale=size / part),
    ]
    return Contest(title, sides, agree_within(tolerance))


def lexical_contest(runs: int) -> Contest:
    title = f"lexical features: 142 subjects of 1,400 tokens, k = 500, {runs} runs"
    return _contest(title, lexical, peers.lexical, runs, min(runs, 10), 1e-2)


def masks_contest(runs: int) -> Contest:
    title = f"Wasserstein masks: 416 subjects, {runs} runs"
    return _contest(title, masks, peers.masks, runs, runs, 1e-5)


def zff_contest(hours: float) -> Contest:
    peer = partial(peers.zff, taps=zff_kernel(_WINDOW))
    return _contest(f"zero-frequency filter: {hours:g} h of audio", zff, peer, hours, hours, 1e-5)


def residual_contest(hours: float) -> Contest:
    title = f"LP residual: {hours:g} h of audio"
    return _contest(title, residual, peers.residual, hours, hours / 10, 1e-3)
