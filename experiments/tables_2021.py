"""Tables 1 to 3 of Villatoro-Tello et al. (2021), with their Wilcoxon test."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score

import lexjax
from experiments.published import TABLE_1, TABLE_2, TABLE_3
from experiments.stages import Experiment, main
from lexjax.systems.catalogue import PRESETS, PUBLISHED_TEXT, PUBLISHED_WORDS

CLASSIFIERS = ["lbfgs-logistic", "mlp", "linear-svc", "tree", "perceptron"]
SIZES = [100, 500, 1000]
ACOUSTIC = ["acoustic-1", "acoustic-2"]
CAUTIONS = [
    "O is macro-F1; D and C are the F1 of the positive and the negative class.",
    "'On scored' chooses the classifier and k on the subjects that it reports, as the paper did,\n"
    "which flatters them. 'Nested' chooses on inner folds of the training subjects.",
    "† marks a vote that is right more often than its best member (Wilcoxon, one-sided, 90%).",
]


def text_approaches(dictionary: Path | None, bert: bool) -> dict[str, dict[str, Any]]:
    baselines = ["bow", *["liwc"] * bool(dictionary), *["bert"] * bert]
    lexical = {f"{kind} {k}": {"kind": kind, "k": k} for kind in ("la-a", "la-ac") for k in SIZES}
    return {kind: {"kind": kind} for kind in baselines} | lexical


def lineup(text: dict[str, dict[str, Any]], task: str, quick: bool) -> dict[str, dict[str, Any]]:
    """Each approach with every classifier, then choosing among them; and the paper's two CNNs."""
    systems = {f"{n}/{c}": s | {"classifier": c} for n, s in text.items() for c in CLASSIFIERS}
    systems |= {name: settings | {"classifier": CLASSIFIERS} for name, settings in text.items()}
    systems = {
        name: settings
        | (PUBLISHED_TEXT if settings["kind"] in ("liwc", "bert") else PUBLISHED_WORDS)
        for name, settings in systems.items()
    }
    cnns = [{"kind": n} | s for n, s in PRESETS[f"{task}-2021"].items() if "schedule" in s]
    brief = {"schedule": "default", "steps": 4} if quick else {}
    return systems | {name: cnn | brief for name, cnn in zip(ACOUSTIC, cnns, strict=True)}


def decisions(result: lexjax.Result, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each held-out subject's label, decision (-1 for none) and fold."""
    rows = result.predictions.query("system == @name")
    labels = (rows["label"] == result.record["data"]["positive"]).to_numpy(int)
    return labels, np.where(rows["score"].isna(), -1, rows["score"] > 0.5), rows["fold"].to_numpy()


def f1(labels: np.ndarray, given: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """O, D and C, as their means over the folds."""
    picks = (own for fold in set(folds) if (own := (folds == fold) & (given >= 0)).any())
    options = {"labels": [1, 0], "average": None, "zero_division": 0}
    both = np.mean([f1_score(labels[own], given[own], **options) for own in picks], axis=0)
    return np.r_[both.mean(), both]


def best(result: lexjax.Result, *approaches: str) -> str:
    """The paper's choice: the classifier, and the k, that do best on the scored subjects."""
    names = [f"{approach}/{classifier}" for approach in approaches for classifier in CLASSIFIERS]
    return max(names, key=lambda name: f1(*decisions(result, name))[0])


def cells(scores: Any) -> str:
    return " ".join(f"{score:.2f}" for score in scores) if scores is not None else "-"


def approach_table(result: lexjax.Result, text: list[str], paper: dict) -> list[list[str]]:
    rows = [["approach", "classifier", "on scored: O D C", "nested: O D C", "paper: O D C"]]
    for name in *text, *ACOUSTIC:
        chosen = best(result, name) if name in text else name
        measured = (cells(f1(*decisions(result, each))) for each in (chosen, name))
        rows.append([name, chosen.partition("/")[2] or "-", *measured, cells(paper.get(name))])
    return rows if paper else [row[:-1] for row in rows]


def vote_cell(result: lexjax.Result, members: list[str]) -> str:
    labels, _, folds = decisions(result, members[0])
    votes = np.array([decisions(result, member)[1] for member in members])
    fused = np.asarray(lexjax.majority_vote(votes))
    strongest = max(votes, key=lambda given: f1(labels, given, folds)[0])
    gains = 1 * (fused == labels) - (strongest == labels)
    p = stats.wilcoxon(gains, alternative="greater").pvalue if gains.any() else 1.0
    return f"{cells(f1(labels, fused, folds))} (p = {p:.2f}){' †' if p < 0.1 else '  '}"


def vote_table(result: lexjax.Result, text: list[str], paper: dict) -> list[list[str]]:
    # The paper's votes take the k of the best la-ac for la-a too.
    k = best(result, *(f"la-ac {size}" for size in SIZES)).partition("/")[0].split()[1]
    rows = [["la-ac, la-a, both CNNs and", "on scored: O D C", "nested: O D C", "paper: O D C"]]
    for extra in [], ["bow"], *[["bert"]] * ("bert" in text):
        scored = [best(result, name) for name in (f"la-ac {k}", f"la-a {k}", *extra)]
        measured = (
            vote_cell(result, each + ACOUSTIC) for each in (scored, ["la-ac", "la-a", *extra])
        )
        name = "".join(extra) or "no other"
        rows.append([name, *measured, cells(paper.get(name))])
    return rows if paper else [row[:-1] for row in rows]


def tables(
    experiment: Experiment,
    task: Literal["depression", "dementia"] | None = None,
    dictionary: Path | None = None,
    bert: bool = True,
) -> None:
    """Tables 1 to 3 of the 2021 paper, on a cohort with a train split and a dev or test split.

    Args:
        task: Which of the paper's two pairs of CNNs. Default: dementia for ADReSS, else depression.
        dictionary: A LIWC .dic file. Without one, that row is left out.
        bert: It needs the extra pretrained.
    """
    cohort = experiment.load()
    corpus = cohort.column("corpus")[0][0] if "corpus" in cohort.covariates else ""
    task = task or ("dementia" if corpus == "adress" else "depression")
    text = text_approaches(dictionary, bert)
    systems = lineup(text, task, experiment.quick)
    shared = {"dictionary": dictionary} if dictionary else {}
    choosing = {
        kind: {"k": SIZES, "classifier": CLASSIFIERS} | PUBLISHED_WORDS
        for kind in ("la-a", "la-ac")
    }
    # The default protocol scores dev where there is one, as for DAIC-WOZ, and else test.
    if not {subject.split for subject in cohort.samples if subject.label} & {"dev", "test"}:
        raise lexjax.InputError("these tables need a column split, with train and dev or test")
    held_out = experiment.stage("table-2", cohort, systems=systems | choosing, **shared)
    folds = 3 if experiment.quick else 10
    within = experiment.stage(
        "table-1", cohort, systems=systems, protocol="train-cv", folds=folds, **shared
    )
    split, names = held_out.record["settings"]["protocol"], list(text)
    experiment.show(
        {
            f"Table 1. The mean of {folds} folds of train": approach_table(
                within, names, TABLE_1.get(corpus, {})
            ),
            f"Table 2. Trained on train, scored on {split}": approach_table(
                held_out, names, TABLE_2.get(corpus, {})
            ),
            f"Table 3. Votes, scored on {split}": vote_table(
                held_out, names, TABLE_3.get(corpus, {})
            ),
        },
        CAUTIONS,
    )


if __name__ == "__main__":
    main(tables)
