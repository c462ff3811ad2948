"""`lexjax evaluate --systems egemaps` against nkululeko, from starting the process to its exit."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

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


def ours(folder: Path, table: Path, positive: str, cold: bool) -> Job:
    command = [sys.executable, "-m", "lexjax", "evaluate", table, "--positive", positive]
    command += ["--systems", "egemaps", "--out", "out", "--cache", "kept"]

    def recall(_: str) -> float:
        stored = json.loads((folder / "out/results.json").read_text())
        return stored["systems"]["egemaps"]["balanced_accuracy"]["value"]

    return Job(partial(_run, command, folder, cold), recall)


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


def contests(table: Path, positive: str, python: str) -> Iterator[Contest]:
    table = table.resolve()
    with tempfile.TemporaryDirectory() as mine, tempfile.TemporaryDirectory() as other:
        for cold in True, False:
            sides = [
                Contender("lexjax", partial(ours, Path(mine), table, positive, cold)),
                Contender("nkululeko", partial(theirs, Path(other), table, python, cold)),
            ]
            title = f"eGeMAPS and an SVM in 5 folds, whole process, {'cold' if cold else 'cached'}"
            yield Contest(title, sides, _similar_recall)
