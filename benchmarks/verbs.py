"""Every verb, estimator and array function, at a usual size and at ten times it, on warm caches."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import lexjax
from benchmarks.harness import markdown
from benchmarks.whole_process import command

_SYSTEMS = ["la-ac", "svm", "egemaps"]
_USUAL = 80  # subjects, of 3 s and 300 words each

Work = Callable[[], Any]


def _androids(table: Path, folder: Path) -> Path:
    """The simulated recordings, laid out as that corpus is."""
    for number, path in enumerate(sorted(table.parent.glob("*.wav"))):
        group, letter = (("HC", "C"), ("PT", "P"))[number % 2]
        (place := folder / "Reading-Task/audio" / group).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, place / f"{number:02}_{letter}F40_2.wav")
    return folder


def _verbs(folder: Path, subjects: int) -> Iterator[tuple[str, list[Any], Work]]:
    """Each one's name, the command's arguments, and the same in Python."""
    table = lexjax.simulate_cohort(folder / "data", subjects=subjects, seconds=3, words=300, seed=7)
    out, model, features, cache = (folder / x for x in ("out", "model", "features", "cache"))
    load = partial(lexjax.load_cohort, table, positive="case", cache=cache)
    usual = [table, "--positive", "case", "--cache", cache, "--systems", *_SYSTEMS]
    yield "check", usual, lambda: lexjax.check(load(), systems=_SYSTEMS)
    yield "evaluate", [*usual, "--out", out], lambda: lexjax.evaluate(load(), _SYSTEMS, out=out)
    yield "train", [*usual, "--out", model], lambda: lexjax.train(load(), _SYSTEMS).save(model)
    yield (
        "predict",
        [model, table, "--cache", cache, "--out", folder / "new.csv"],
        lambda: lexjax.load_model(model).predict(table, cache=cache),
    )
    yield "prepare", [*usual, "--out", features], lambda: lexjax.prepare(load(), features, _SYSTEMS)
    corpus, imported = _androids(table, folder / "androids"), folder / "imported.csv"
    yield (
        "import",
        ["androids", corpus, "--task", "reading", "--out", imported],
        lambda: lexjax.import_corpus("androids", corpus, imported, task="reading"),
    )
    yield "compare", [out, out], lambda: lexjax.compare(out, out)


def _functions(folder: Path, subjects: int) -> dict[str, Work]:
    cohort = lexjax.load_cohort(folder / "data/cohort.csv", positive="case", cache=folder / "cache")
    texts, tokens = [s.text for s in cohort.samples], [s.tokens for s in cohort.samples]
    labels, confounder = cohort.labels, np.arange(subjects) % 2
    audio = np.concatenate([span for sample in cohort.samples for span in sample.spans()])
    x = lexjax.extract_features(cohort, "egemaps").to_numpy()
    x, masked = (x - x.mean(axis=0)) / x.std(axis=0).clip(1e-6), lexjax.WassersteinMaskClassifier()
    return {
        "LexicalAvailability": lambda: lexjax.LexicalAvailability().fit_transform(texts, labels),
        "WassersteinMaskClassifier": lambda: masked.fit(x, labels, confounder).predict(x),
        "available_lexicon": lambda: lexjax.available_lexicon(tokens),
        "lexical_features": lambda: lexjax.lexical_features(tokens, labels, tokens),
        "zero_frequency_filter": lambda: lexjax.zero_frequency_filter(audio),
        "lp_residual": lambda: lexjax.lp_residual(audio),
        "wasserstein_masks": lambda: np.asarray(lexjax.wasserstein_masks(x, labels, confounder)),
        "majority_vote": lambda: np.asarray(lexjax.majority_vote(np.tile(1 * labels, (3, 1)))),
    }


def _seconds(work: Work, repeats: int) -> str:
    times = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return (
        f"{np.median(times[1:]):.2g} s" if max(times[1:]) < 10 else f"{np.median(times[1:]):.0f} s"
    )


def main(repeats: int) -> None:
    logging.disable(logging.WARNING)
    commands: dict[str, list[str]] = {}
    library: dict[str, list[str]] = {}
    for subjects in _USUAL, 10 * _USUAL:
        with tempfile.TemporaryDirectory() as name:
            for verb, arguments, work in _verbs(folder := Path(name), subjects):
                by_command = partial(command, [verb, *arguments], folder)
                commands.setdefault(verb, []).append(_seconds(by_command, repeats))
                library.setdefault(verb, []).append(_seconds(work, repeats))
            for function, work in _functions(folder, subjects).items():
                library.setdefault(function, []).append(_seconds(work, repeats))
    rows = [[f"`{name}`", *commands.get(name, ["", ""]), *own] for name, own in library.items()]
    sizes = [f"{how}, {n}" for how in ("command", "Python") for n in (_USUAL, 10 * _USUAL)]
    print("\n" + markdown(["subjects", *sizes], rows))
