"""Time lexjax beside its peers. A ratio is the peer's time over ours; * marks the faster peer."""

import argparse
import importlib.metadata
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import CORES, Contest, hold, processor
from benchmarks.workloads import Workload

_USUAL = "subseg", "seg", "efficiency", "lstm", "mla", "scoring", "lexical", "masks", "zff", "lpr"
_ON_REQUEST = "growth", "nkululeko"


def contests(name: str, options: argparse.Namespace) -> Iterator[Contest]:
    # Imported here, so that a peer's process does not carry JAX in its memory.
    from benchmarks import growth, kernels, networks, whole_process

    def workloads(model: str, runs: int, steps: int) -> list[Workload]:
        return [Workload(model, count, options.steps or steps) for count in options.runs or [runs]]

    match name:
        case "subseg" | "seg":
            yield from map(networks.training_contest, workloads(name, 10, 20))
        case "lstm" | "mla":
            yield from map(networks.training_contest, workloads(name, 50, 60))
        case "efficiency":
            yield from map(networks.efficiency_contest, workloads("subseg", 10, 20))
        case "scoring":
            yield from map(networks.scoring_contest, workloads("subseg", 4, 0))
        case "lexical":
            yield from map(kernels.lexical_contest, options.runs or [1000])
        case "masks":
            yield from map(kernels.masks_contest, options.runs or [1000])
        case "zff":
            yield kernels.zff_contest(options.hours)
        case "lpr":
            yield kernels.residual_contest(options.hours)
        case "growth":
            yield from growth.contests()
        case "nkululeko":
            yield from whole_process.contests(options.cohort, options.positive, options.nkululeko)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(_USUAL + _ON_REQUEST)}")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--runs", type=int, nargs="+", help="such as 5 50 500, on a GPU")
    parser.add_argument("--steps", type=int, help="of each network; a multiple of 20")
    parser.add_argument("--hours", type=float, default=1, help="of audio to filter")
    parser.add_argument("--cohort", type=Path, help="for nkululeko: a table with a file a subject")
    parser.add_argument("--positive", default="patient", help="its positive label")
    parser.add_argument("--nkululeko", default="python", help="a Python that has nkululeko")
    options = parser.parse_args()
    if unknown := set(options.names) - {*_USUAL, *_ON_REQUEST}:
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    if "nkululeko" in options.names and not options.cohort:
        parser.error("nkululeko needs --cohort")
    if options.steps and options.steps % 20:
        parser.error("--steps must be a multiple of 20, which is the LSTM's epoch")

    _print_hardware()
    for name in options.names or _USUAL:
        for contest in contests(name, options):
            hold(contest, options.repeats)


def _print_hardware() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the sides share the GPU
    import jax

    installed = {each.name: each.version for each in importlib.metadata.distributions()}
    versions = [
        f"{name} {installed[name]}" for name in ("jax", "torch", "scipy") if name in installed
    ]
    print(
        f"{processor()}, {CORES} cores; JAX on {jax.devices()[0].device_kind};", ", ".join(versions)
    )


if __name__ == "__main__":
    main()
