"""How time and compile time grow. Each ratio is of ten times the work to the usual amount."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import kernels, networks
from benchmarks.harness import Contender, Contest, Job
from benchmarks.workloads import Workload


def _runs(model: str, steps: int, runs: int) -> Job:
    return networks.training(Workload(model, runs, steps))


_CASES: list[tuple[str, str, Callable[..., Job], float]] = [
    ("seg training", "runs", partial(_runs, "seg", 10), 4),
    ("LSTM training", "runs", partial(_runs, "lstm", 40), 10),
    ("lexical features", "runs", kernels.lexical, 1000),
    ("lexical features, 200 runs", "subjects", partial(kernels.lexical, 200), 142),
    ("masks, 1,000 runs", "subjects", partial(kernels.masks, 1000), 416),
    ("zero-frequency filter", "hours", kernels.zff, 0.5),
    ("LP residual", "hours", kernels.residual, 0.2),
]


def contests() -> Iterator[Contest]:
    for title, unit, setup, usual in _CASES:
        sizes = [Contender(f"{n:g} {unit}", partial(setup, n)) for n in (usual, 10 * usual)]
        yield Contest(f"growth: {title}", sizes)
