"""Time and peak memory of every acoustic system on a simulated cohort the size of DAIC-WOZ.

Training and scoring are sampled: a few steps, and one subject of each class scored.
"""

import argparse
import csv
import dataclasses
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

import lexjax
from benchmarks.harness import CORES, peak_host_bytes, processor
from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.simulate import simulate_voice

_SUBJECTS = 189
_SYSTEMS = {
    "cnn-raw": {"steps": 32},
    "cnn-zff": {"steps": 32},
    "cnn-lpr": {"steps": 32},
    "svm": {},
    "lstm": {"epochs": 1, "batch": 256},
    "mla": {"epochs": 1, "batch": 256},
    "egemaps": {},
}


def simulate(folder: Path, hours: float) -> None:
    """Each recording repeats ten seconds of its subject's voice."""
    rows = [["subject", "label", "audio", "split"]]
    for index in range(_SUBJECTS):
        case = index % 3 == 0
        voice = simulate_voice(np.random.default_rng(index), 10, 2 * case - 1).astype(np.float32)
        samples = round(hours * 3600 * SAMPLE_RATE / _SUBJECTS)
        soundfile.write(folder / f"{index}.wav", np.resize(voice, samples), SAMPLE_RATE)
        split = "dev" if index >= _SUBJECTS - 3 and index % 3 < 2 else "train"
        rows.append([f"{index:03}", "case" if case else "control", f"{index}.wav", split])
    with (folder / "cohort.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def measure(folder: Path, kind: str | None, distinct: int) -> str:
    lexjax.use_all_cores()
    started = time.perf_counter()
    cohort = lexjax.load_cohort(folder / "cohort.csv", positive="case", cache=folder / "cache")
    if kind:
        shared = (
            dataclasses.replace(subject, recordings=cohort.subjects[i % distinct].recordings)
            for i, subject in enumerate(cohort.subjects)
        )
        cohort, started = dataclasses.replace(cohort, samples=tuple(shared)), time.perf_counter()
        result = lexjax.evaluate(cohort, {kind: _SYSTEMS.get(kind, {})}, seeds=2, progress=False)
        assert result.systems[kind]["coverage"] == 1
    seconds, peak = time.perf_counter() - started, peak_host_bytes()
    return f"{kind or 'decoding':10} {seconds:6.0f} s, peak {peak / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.large_cohort", description=__doc__)
    parser.add_argument("systems", nargs="*", default=_SYSTEMS, help="by default, all but wav2vec2")
    parser.add_argument("--hours", type=float, default=50, help="each needs 0.7 GB of disk")
    parser.add_argument(
        "--distinct",
        type=int,
        default=_SUBJECTS,
        help="to save time, the subjects share the features of only so many recordings",
    )
    options = parser.parse_args()
    print(f"{processor()}, {CORES} cores; {_SUBJECTS} simulated subjects, {options.hours:g} hours")
    with tempfile.TemporaryDirectory() as folder:
        simulate(Path(folder), options.hours)
        for kind in None, *options.systems:
            distinct = _SUBJECTS if not kind or kind.startswith("cnn") else options.distinct
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                print(process.submit(measure, Path(folder), kind, distinct).result(), flush=True)


if __name__ == "__main__":
    main()
