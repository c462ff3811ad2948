"""Timing contenders in turn, each in processes of its own."""

import contextlib
import dataclasses
import multiprocessing
import os
import platform
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Job(NamedTuple):
    work: Callable[[], Any]  # timed
    answer: Callable[[Any], Any] = np.asarray  # not timed: what the sides must agree on


@dataclasses.dataclass(frozen=True)
class Contender:
    name: str
    setup: Callable[..., Job]  # with several processes, it is given `share`, a slice of the runs
    processes: int = 1
    scale: float = 1  # a slow peer does 1 / scale of the runs, and its time is multiplied


@dataclasses.dataclass(frozen=True)
class Contest:
    """The first contender is ours. `check` takes its answer and a peer's, and raises or reports."""

    title: str
    contenders: Sequence[Contender]
    check: Callable[[np.ndarray, np.ndarray], str] = lambda ours, theirs: ""


class _Worker:
    """The state of one child process."""

    job: Job
    output: Any
    compiling = 0.0

    @classmethod
    def start(cls, setup: Callable[..., Job], options: dict[str, Any]) -> None:

        if jax := sys.modules.get("jax"):
            jax.config.update("jax_num_cpu_devices", CORES)
            jax.monitoring.register_event_duration_secs_listener(cls._count_compiling)
        cls.job = setup(**options)

    @classmethod
    def _count_compiling(cls, event: str, seconds: float, **_: Any) -> None:
        if event.endswith(("backend_compile_duration", "jaxpr_to_mlir_module_duration")):
            cls.compiling += seconds

    @classmethod
    def work(cls) -> None:
        cls.output = None
        cls.output = cls.job.work()

    @classmethod
    def finish(cls) -> tuple[float, int, int, np.ndarray]:
        return cls.compiling, peak_host_bytes(), _peak_device_bytes(), cls.job.answer(cls.output)


def peak_host_bytes() -> int:
    """The most that this process, or a finished child of it, had resident."""
    peaks = (
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return max(peaks) * (1 if sys.platform == "darwin" else 1024)


def _peak_device_bytes() -> int:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        return torch.cuda.max_memory_allocated()
    if jax := sys.modules.get("jax"):
        return sum((d.memory_stats() or {}).get("peak_bytes_in_use", 0) for d in jax.devices())
    return 0


def hold(contest: Contest, repeats: int) -> list[str]:
    """Warm every contender up, then time them in turn, and print each peer's ratio to us.

    Returns:
        for a table: the title, our time, our compiling, the fastest peer and its ratio.
    """
    print(f"\n{contest.title}", flush=True)
    with contextlib.ExitStack() as stack:
        teams = [_start(contender, stack) for contender in contest.contenders]
        for team in teams:
            _everyone(team, _Worker.work)
        rounds = [[_time(team) for team in teams] for _ in range(repeats)]
        endings = [_everyone(team, _Worker.finish) for team in teams]

    seconds = np.transpose(rounds) * [[contender.scale] for contender in contest.contenders]
    answers = [np.concatenate([np.ravel(each[3]) for each in ending]) for ending in endings]
    fastest = np.argmin([np.inf, *np.median(seconds, axis=1)[1:]])
    row = [contest.title, f"{np.median(seconds[0]):.2f} s", f"{endings[0][0][0]:.1f} s", "", ""]
    for i, (contender, ending) in enumerate(zip(contest.contenders, endings, strict=True)):
        compiling, host, device = np.sum([each[:3] for each in ending], axis=0)
        notes = [f"{np.median(seconds[i]):8.3f} s", f"peak {host / 1e9:.2f} GB"]
        notes += [f"{device / 1e9:.2f} GB on the device"] if device else []
        notes += [f"compiled in {compiling:.1f} s"] if compiling else []
        if i:
            ratios = seconds[i] / seconds[0]
            ratio = f"{np.median(ratios):.2f}\u00d7 ({ratios.min():.2f} to {ratios.max():.2f})"
            notes += [ratio, contest.check(answers[0], answers[i])]
            row[3:] = [contender.name, ratio] if i == fastest else row[3:]
        mark = "*" if 0 < i == fastest else " "
        print(f" {mark}{contender.name:28}", ", ".join(filter(None, notes)), flush=True)
    return row


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _start(contender: Contender, stack: contextlib.ExitStack) -> list[ProcessPoolExecutor]:
    # Forked from a small server, so that no one inherits this process's peak memory.
    count, context = contender.processes, multiprocessing.get_context("forkserver")
    team = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in range(count)]
    for rank, process in enumerate(team):
        options = {"share": slice(rank, None, count)} if count > 1 else {}
        process.submit(_Worker.start, contender.setup, options).result()
    return team


def _everyone(team: list[ProcessPoolExecutor], function: Callable[[], Any]) -> list[Any]:
    return [future.result() for future in [process.submit(function) for process in team]]


def _time(team: list[ProcessPoolExecutor]) -> float:
    started = time.perf_counter()
    _everyone(team, _Worker.work)
    return time.perf_counter() - started


def agree_within(tolerance: float) -> Callable[[np.ndarray, np.ndarray], str]:
    """A check that the peer's answer, which may cover fewer runs, is the start of ours."""

    def check(ours: np.ndarray, theirs: np.ndarray) -> str:
        error = np.abs(ours[: len(theirs)] - theirs).max() / np.abs(theirs).max()
        if not error <= tolerance:
            raise AssertionError(f"the two sides differ by {error:.1e}")
        return f"agrees to {error:.0e}"

    return check


def processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
