"""One command for a card: its results against the CPU's, then its times beside the peers'."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np

from benchmarks import heads, kernels, networks
from benchmarks.harness import Contest, Job, hold, markdown
from benchmarks.workloads import Workload
from lexjax import hardware

_SECONDS = 480  # no contest starts later, so that it ends within 10 minutes


def _checks() -> Iterator[tuple[str, float, Job]]:
    """A name, how far the answer may lie from the CPU's relative to its size, and the work."""
    for head in heads.HEADS:
        yield head, 5e-3, heads.fits(head, 8)
    yield "an evaluation", 2e-3, Job(lambda: heads.held_out_scores("rbf-svc", 3)[1])
    yield "lexical features", 1e-3, kernels.lexical(4)
    yield "masks", 1e-4, kernels.masks(4)
    yield "zero-frequency filter", 1e-4, kernels.zff(0.005)
    yield "LP residual", 1e-2, kernels.residual(0.005)
    yield "seg scoring", 1e-3, networks.scoring(Workload("seg", 2, 0))
    for model in "seg", "lstm":  # training rounds more coarsely there, and amplifies it
        yield f"{model} training", 0.15, networks.training(Workload(model, 2, 20))


def _answers(on_the_cpu: bool) -> dict[str, tuple[float, np.ndarray]]:
    if on_the_cpu:
        jax.config.update("jax_platforms", "cpu")
    else:  # without a card, this still sets its shapes against the CPU's own
        hardware.SIZES.clear()
    return {name: (most, np.asarray(job.answer(job.work()))) for name, most, job in _checks()}


def check() -> None:
    with ProcessPoolExecutor(
        2, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        found, expected = pool.map(_answers, [False, True])
    print("\nAgainst the CPU's results")
    failed = []
    for name, (most, reference) in expected.items():
        error = np.abs(found[name][1] - reference).max() / np.abs(reference).max()
        print(f"  {name:28} differs by {error:.0e}, and may by {most:.0e}", flush=True)
        failed += [] if error <= most else [name]
    if failed:
        raise SystemExit(f"These differ from the CPU's results: {', '.join(failed)}")


def _contests(runs: int, small: bool) -> Iterator[Contest]:
    yield heads.evaluation_contest("rbf-svc", 24 if small else 1000)
    for head in heads.HEADS[: 1 if small else None]:
        yield heads.heads_contest(head, 16 if small else 1024)
    for model, steps in [("lstm", 60), ("subseg", 20), ("seg", 20), ("mla", 60)][
        : 1 if small else None
    ]:
        yield networks.training_contest(Workload(model, runs, steps))


def main(runs: list[int] | None, repeats: int, small: bool) -> None:
    started, rows = time.monotonic(), []
    check()
    usual = 2 if small else 6 if jax.default_backend() == "cpu" else 50
    for contest in {
        x.title: x for count in runs or [usual] for x in _contests(count, small)
    }.values():
        if time.monotonic() - started > _SECONDS:
            print(f"\nOut of time, so not run: {contest.title}")
        else:
            rows.append(hold(contest, 1 if small else repeats))
    print("\n" + markdown(["work", "lexjax", "compiling", "the faster peer", "ratio"], rows))
