"""Large cohorts of simulated words and vectors: the time and the peak memory of an evaluation."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import lexjax
from benchmarks.harness import Contender, Contest, Job
from benchmarks.scikit_peers import features
from benchmarks.whole_process import command


def _texts(subjects: int, words: int, vocabulary: int) -> pd.DataFrame:
    """The labels have nothing to do with the words, which is the solver's hardest case."""
    rng, letters = np.random.default_rng(0), str.maketrans("0123456789", "abcdefghij")
    spelt = np.array([str(number).translate(letters) for number in range(vocabulary)], object)
    texts = [" ".join(spelt[rng.zipf(1.2, words) % vocabulary]) for _ in range(subjects)]
    labels = np.where(np.arange(subjects) % 10 < 3, "case", "control")
    return pd.DataFrame({"subject": range(subjects), "label": labels, "text": texts})


def _evaluation(table: pd.DataFrame, target: dict[str, str], system: str, **options: object) -> Job:
    logging.disable(logging.WARNING)
    cohort = lexjax.load_cohort(table, **target)
    return Job(lambda: lexjax.evaluate(cohort, system, **options).systems[system]["coverage"])


def _seeds(subjects: int) -> Job:
    return _evaluation(_texts(subjects, 1400, 8000), {"positive": "case"}, "la-ac", seeds=20)


def _by_command(folder: Path, systems: list[str]) -> Job:
    options = ["--positive", "case", "--out", "out", "--cache", "kept", "--systems", *systems]
    return Job(partial(command, ["evaluate", "cohort.csv", *options], folder), len)


def _vectors(head: str, numeric: bool) -> Job:
    x, labels = features(head, 5000)
    table = pd.DataFrame(
        {"subject": range(5000), "label": labels, "y": x[:, 0] + labels, "text": "a"}
    )
    target = {"target": "y"} if numeric else {"positive": "True"}
    given = pd.DataFrame(x, table.subject.astype(str))
    C = 0.1 if head == "linear-svc" else 1
    return _evaluation(table, target, "features", features=given, classifier=head, C=C)


def text_contests() -> Iterator[Contest]:
    with tempfile.TemporaryDirectory() as name:
        _texts(2000, 1500, 50_000).to_csv(Path(name, "cohort.csv"), index=False)
        for systems in ["la-ac"], ["la-a", "la-ac", "bow"]:
            title = f"{', '.join(systems)} on 2,000 subjects of 1,500 words, by the command"
            yield Contest(title, [Contender("lexjax", partial(_by_command, Path(name), systems))])
    sizes = [Contender(f"{n} subjects", partial(_seeds, n)) for n in (142, 1420)]
    yield Contest("growth: la-ac with 20 seeds", sizes)


def vector_contests() -> Iterator[Contest]:
    classifiers = [(head, False) for head in ("logistic", "linear-svc", "rbf-svc")]
    for head, numeric in *classifiers, ("linear-svc", True), ("rbf-svc", True):
        title = f"{head} for {'a number' if numeric else 'two classes'}, on 5,000 subjects"
        yield Contest(title, [Contender("lexjax", partial(_vectors, head, numeric))])
