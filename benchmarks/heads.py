"""Heads, and a whole permutation test from features to its p, against scikit-learn."""

import importlib.util
from functools import partial
from typing import Any

import jax
import numpy as np

from benchmarks import scikit_peers as peers
from benchmarks.harness import CORES, Contender, Contest, Job
from benchmarks.networks import run_table
from lexjax.targets import Number, TwoClasses
from lexjax.training import sweep
from lexjax.training.heads import TrainingSet, finish, solve
from lexjax.training.vectors import Learner

HEADS = "rbf-svc", "linear-svc", "logistic", "kernel ridge"


def fits(head: str, count: int) -> Job:
    """On one device, as one family is."""
    x, labels = peers.label_vectors(head, count)
    name, target = ("rbf-svc", Number("y")) if head == "kernel ridge" else (head, TwoClasses())
    sets, C = TrainingSet(x, labels, np.ones(labels.shape, "f")), [peers.C_OF[head]]
    program = jax.jit(partial(solve, name, target, np.float32(C)))

    def work() -> Any:
        solved = jax.device_get(program(sets, np.ones(len(x), bool)))
        chunk = jax.tree.map(lambda leaf: leaf[None, None], (sets, *solved))
        return jax.tree.map(lambda leaf: leaf[0, 0], finish(name, target, C, *chunk))

    return Job(work, lambda fitted: np.asarray(fitted(x)).reshape(len(x), count, -1).swapaxes(0, 1))


def held_out_scores(head: str, permutations: int) -> tuple[np.ndarray, np.ndarray]:
    """Labels and scores (1 + permutations, n), with the thresholds' inner folds."""
    x, labels = peers.features(head)
    folds = np.arange(len(x)) % 5 == np.arange(5)[:, None]
    orders = np.tile(labels, (1 + permutations, 1))
    for seed, fold in enumerate(folds):
        orders[1:, fold] = np.random.default_rng(seed).permuted(orders[1:, fold], axis=1)
    runs = run_table(orders.repeat(5, axis=0), held_out := np.tile(folds, (len(orders), 1)))

    def swept(work: Any, table: Any, run_bytes: int) -> Any:
        return sweep(work, x, table, run_bytes=run_bytes)

    scores, _ = Learner(head).held_out([peers.C_OF[head]], x, runs, swept)
    return orders, (scores[0, ..., 0] * held_out).reshape(len(orders), 5, -1).sum(axis=1)


def evaluation(head: str, permutations: int) -> Job:
    def work() -> list[float]:
        labels, scores = held_out_scores(head, permutations)
        merits = TwoClasses().merit(labels, scores[..., None])
        return [merits[0], np.mean(merits >= merits[0])]

    return Job(work)


def _within_a_hundredth(ours: np.ndarray, theirs: np.ndarray) -> str:
    # The peer keeps its default tolerance, as its users do, and so it is the less exact.
    if not (error := np.percentile(abs(ours[: len(theirs)] - theirs), 99)) < 0.01:
        raise AssertionError(f"the two sides differ by {error:.1e}")
    return f"99% agree to {error:.0e}"


def _contest(title: str, ours: Any, peer: Contender, check: Any) -> Contest:
    installed = bool(importlib.util.find_spec("sklearn"))
    return Contest(title, [Contender("lexjax", ours), *[peer] * installed], check)


def heads_contest(head: str, count: int) -> Contest:
    part = count if head == "kernel ridge" else min(count, 64)  # the first shares its work
    peer = Contender(
        "scikit-learn, on one core", partial(peers.fits, head, part), scale=count / part
    )
    title = f"{head}: {count:,} fits on 436 subjects"
    return _contest(title, partial(fits, head, count), peer, _within_a_hundredth)


def evaluation_contest(head: str, permutations: int) -> Contest:
    part = min(permutations, 25 * CORES)
    setup = partial(peers.permutation_test, head, part, *peers.features(head))
    peer = Contender("permutation_test_score", setup, scale=(1 + permutations) / (1 + part))
    title = f"{head}: an evaluation of 545 subjects with {permutations:,} permutations"
    return _contest(title, partial(evaluation, head, permutations), peer, peers.same_finding)
