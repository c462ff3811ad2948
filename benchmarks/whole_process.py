"""`lexjax evaluate` on a real cohort, from starting the process to its exit, beside its peers."""

import compileall
import csv
import functools
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import lexjax
from benchmarks import scikit_peers as peers
from benchmarks.harness import CORES, Contender, Contest, Job

_CONFIG = """
[EXP]
root = {folder}
name = kept
[DATA]
databases = ['cohort']
cohort = {folder}/files.csv
cohort.type = csv
cohort.split_strategy = random
target = diagnosis
[FEATS]
type = ['os']
set = eGeMAPSv02
scale = standard
[MODEL]
type = svm
kernel = rbf
C_val = 1
k_fold_cross = 5
n_jobs = {cores}
"""


def _run(command: list, folder: Path, cold: bool) -> str:
    if cold:
        shutil.rmtree(folder / "kept", ignore_errors=True)
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def command(arguments: list[Any], folder: Path, cold: bool = False) -> str:
    _compile_the_source()
    return _run([sys.executable, "-m", "lexjax", *map(str, arguments)], folder, cold)


@functools.cache
def _compile_the_source() -> None:
    """As pip does for the peers, and for any install of ours but an editable one."""
    compileall.compile_dir(Path(lexjax.__file__).parent, quiet=1)


def ours(
    folder: Path,
    table: Path,
    positive: str,
    systems: list[Any],
    answer: Callable,
    cold: bool = False,
) -> Job:
    arguments = ["evaluate", table, "--positive", positive, "--out", "out", "--cache", "kept"]

    def stored(_: str) -> Any:
        return answer(json.loads((folder / "out/results.json").read_text())["systems"][systems[0]])

    return Job(partial(command, [*arguments, "--systems", *systems], folder, cold), stored)


def _recall(summary: dict[str, Any]) -> float:
    return summary["balanced_accuracy"]["value"]


def _finding(summary: dict[str, Any]) -> list[float]:
    return [summary["macro_f1"]["value"], *filter(None, [summary["permutation_p"]])]


def scikit_contests(table: Path, positive: str, counts: list[int]) -> Iterator[Contest]:
    """The peer starts with its imports done and the features in memory, and fits no baseline."""
    with tempfile.TemporaryDirectory() as folder:
        cohort = lexjax.load_cohort(table, positive=positive, cache=Path(folder, "kept"))
        evaluate = partial(ours, Path(folder), table.resolve(), positive, answer=_finding)
        for system, head in ("svm", "linear-svc"), ("egemaps", "rbf-svc"):
            data = lexjax.extract_features(cohort, system).to_numpy(), cohort.labels
            for count in counts:
                part = min(count, 250)  # its every permutation costs the same
                setup = partial(peers.permutation_test, head, part, *data)
                sides = [
                    Contender("lexjax", partial(evaluate, [system, "--permutations", count])),
                    Contender("permutation_test_score", setup, scale=(1 + count) / (1 + part)),
                ]
                yield Contest(f"{system} with {count:,} permutations", sides, peers.same_finding)
        sides = [
            Contender("lexjax", partial(evaluate, ["egemaps", "--seeds", 20, "--C", *peers.GRID])),
            Contender("GridSearchCV", partial(peers.search, 20, *data)),
        ]
        yield Contest("egemaps, choosing among 5 values of C, 20 seeds", sides, peers.same_finding)


def theirs(folder: Path, table: Path, python: str, cold: bool) -> Job:
    with table.open(newline="") as file:
        rows = [[table.parent / r["audio"], r["subject"], r["label"]] for r in csv.DictReader(file)]
    with (folder / "files.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["file", "speaker", "diagnosis"], *rows])
    (folder / "run.ini").write_text(_CONFIG.format(folder=folder, cores=CORES))
    command = [python, "-m", "nkululeko.nkululeko", "--config", "run.ini"]
    return Job(partial(_run, command, folder, cold), _printed_recall)


def _printed_recall(printed: str) -> float:
    return float(re.findall(r"KFOLD: 5 folds: mean (\d*\.\d+)", printed)[-1])


def _similar_recall(ours: np.ndarray, theirs: np.ndarray) -> str:
    report = f"balanced accuracy {theirs[0]:.3f} against our {ours[0]:.3f}"
    if abs(ours[0] - theirs[0]) > 0.05:
        raise AssertionError(f"the two sides did not do the same work: {report}")
    return report


def nkululeko_contests(table: Path, positive: str, python: str) -> Iterator[Contest]:
    table = table.resolve()
    with tempfile.TemporaryDirectory() as mine, tempfile.TemporaryDirectory() as other:
        for cold in True, False:
            sides = [
                Contender(
                    "lexjax", partial(ours, Path(mine), table, positive, ["egemaps"], _recall, cold)
                ),
                Contender("nkululeko", partial(theirs, Path(other), table, python, cold)),
            ]
            title = f"eGeMAPS and an SVM in 5 folds, whole process, {'cold' if cold else 'cached'}"
            yield Contest(title, sides, _similar_recall)
