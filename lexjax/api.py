"""The library's verbs: check, evaluate, train and prepare."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lexjax.cohort import Cohort
from lexjax.cohort.duplicates import audio_problems
from lexjax.cohort.export import PERSONAL_DATA, write_export
from lexjax.cohort.speech import refuse_unsplit_text
from lexjax.errors import InputError, raise_problems
from lexjax.evaluation.baselines import SILENCES
from lexjax.evaluation.census import describe_cohort
from lexjax.evaluation.final import fit_model
from lexjax.evaluation.fitting import Fitter
from lexjax.evaluation.participants import Protocol
from lexjax.evaluation.pipeline import assess
from lexjax.evaluation.plan import Design, final_plan
from lexjax.evaluation.record import describe_run
from lexjax.evaluation.setup import Names, names, obstacles, set_up
from lexjax.files import PathLike, settle
from lexjax.forks import refuse_a_fork
from lexjax.report import Result
from lexjax.report.storage import check_folder
from lexjax.systems import Model
from lexjax.systems.lineup import Systems, make_lineup
from lexjax.training.checkpoint import remove_checkpoints
from lexjax.training.devices import is_first_host

logger = logging.getLogger(__name__)


def evaluate(
    cohort: Cohort,
    systems: Systems | None = None,
    *,
    preset: str | None = None,
    test: Cohort | None = None,
    protocol: Protocol | None = None,
    folds: int = 5,
    seeds: int = 1,
    seed: int = 0,
    confounder: str | None = None,
    covariates: str | Sequence[str] = (),
    baselines: str | Sequence[str] | Literal[False] = (),
    permutations: int = 0,
    permute_within: str | None = None,
    out: PathLike | None = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Fit systems on some subjects and score the others, with every fit side by side.

    Args:
        systems: names, or a mapping from names of your own to settings with a `kind`. By default,
            the usual systems that the cohort has data for. Three or more also get a `vote`.
        preset: a paper's systems and settings, in place of `systems`.
        test: another cohort to score, after fitting on this one.
        protocol: `cv` cross-validates everyone, and `train-cv` the train split. `dev` and `test`
            fit on the train split and score that one. The default follows the table's splits.
        seeds: how many times to repeat it all, with new folds, starting from `seed`.
        confounder: a column with two values, or a condition. Folds are stratified by it, and
            systems mitigate it.
        covariates: columns for baselines and subgroups, beside age, sex and the confounder.
        baselines: `silences` or `interviewer`, beside the default ones; or False for none.
        permutations: how many times to refit everything on permuted labels, for a p value.
        permute_within: a covariate within whose strata the labels are permuted.
        out: a folder for the result. An interrupted evaluation resumes from there.
        progress: show a bar in a terminal or notebook.
        settings: for every system that has them, such as `mitigation`, `k` or `steps`. From a
            list, each fold chooses on inner folds of its training subjects.

    Raises:
        InputError: with every problem found, before any training.
    """
    refuse_a_fork()
    setup = set_up(
        cohort,
        systems,
        preset=preset,
        test=test,
        baselines=baselines,
        protocol=protocol,
        folds=folds,
        seeds=seeds,
        seed=seed,
        confounder=confounder,
        covariates=covariates,
        permutations=permutations,
        permute_within=permute_within,
        **settings,
    )
    if out is not None:
        settle(Path(out), check_folder)
    checkpoints = None if out is None else Path(out) / ".checkpoints"
    found = assess(setup, Fitter(checkpoints, progress))

    record = describe_run(setup.plan, setup.design, preset) | found.record
    record["settings"]["across_corpora"] = test is not None
    result = Result(**vars(dataclasses.replace(found, record=record)))
    if checkpoints and is_first_host():
        result.save(checkpoints.parent)
        remove_checkpoints(checkpoints)
    return result


def train(
    cohort: Cohort,
    systems: Systems | None = None,
    *,
    preset: str | None = None,
    seed: int = 0,
    confounder: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Model:
    """Fit systems on every labelled subject outside the test split, to predict with.

    The arguments are those of `evaluate`. A setting given as a list is chosen on inner folds.
    """
    refuse_a_fork()
    design = Design(seed=seed, confounder=confounder)
    plan = final_plan(cohort, design)
    raise_problems(audio_problems(plan.cohort))
    lineup = make_lineup(plan.cohort, systems, preset, settings, confounded=bool(confounder))
    for flag in describe_cohort(plan.cohort)["flags"]:
        logger.warning("%s", flag)
    record = describe_run(plan, design, preset)
    record["settings"] = {"seed": seed, "confounder": confounder, "preset": preset}
    return fit_model(plan, lineup, record, Fitter(progress=progress))


def check(
    cohort: Cohort, *, confounder: str | None = None, covariates: Names = (), **options: Any
) -> dict[str, Any]:
    """Subjects, hours and words by class and by cell, how those groups differ, and any problems.

    Args:
        options: any others of `evaluate`, such as `systems`, `folds` or `test`.

    Returns:
        `groups`; the `tests` between them; `flags`, on what could give a label away; and
        `problems`, for which `evaluate` would refuse these options.
    """
    refuse_a_fork()
    census = describe_cohort(cohort, confounder, names(covariates), options.get("test"))
    options |= {"confounder": confounder, "covariates": covariates}
    return census | {"problems": obstacles(cohort, options)}


def prepare(
    cohort: Cohort,
    out: PathLike,
    systems: Systems | None = None,
    *,
    preset: str | None = None,
    baselines: str | Sequence[str] = (),
    **settings: Any,
) -> None:
    """Export what the systems read of a cohort to a folder, which `load_cohort` opens anywhere.

    The tokens and filtered signals in it are still personal data.
    """
    refuse_a_fork()
    lineup = make_lineup(cohort, systems, preset, settings, confounded=True)
    candidates = [system for each in lineup.systems.values() for system in each]
    extractors = [extractor for system in candidates if (extractor := system.extractor())]
    if set(names(baselines)) - {"silences"}:
        raise InputError("of the baselines on request, only silences can be exported")
    if lacking := {s.needs for s in candidates if not np.any(s.has_input(cohort))}:
        raise InputError(f"no subject has usable {' or '.join(sorted(lacking))}")
    if any(system.reads_tokens for system in candidates):
        refuse_unsplit_text(cohort)
    write_export(cohort, extractors + [SILENCES] * bool(baselines), Path(out))
    logger.warning("%s", PERSONAL_DATA)
