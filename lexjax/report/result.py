"""What an evaluation found."""

import dataclasses
import itertools
import logging
from pathlib import Path
from typing import Any

import pandas as pd

from lexjax.errors import InputError
from lexjax.evaluation.comparisons import Pairs
from lexjax.evaluation.pipeline import Assessment
from lexjax.evaluation.predictions import labels_of, scores_of
from lexjax.files import PathLike
from lexjax.report import page, storage, tables, terminal
from lexjax.report.findings import findings

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Result(Assessment):
    """The outcome of `evaluate`. Printed, it gives the command's table."""

    @property
    def findings(self) -> list[str]:
        """What the result says, in sentences. The reasons for doubt come first."""
        return [finding.text for finding in findings(self)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each system and baseline, with each metric and its `_low` and `_high`."""
        return tables.frame(self)

    def to_markdown(self) -> str:
        return tables.markdown(tables.text_rows(self))

    def to_latex(self) -> str:
        return tables.latex(tables.text_rows(self))

    def to_html(self) -> str:
        """The whole report."""
        return page.page(self)

    def __repr__(self) -> str:
        return terminal.result_text(self)

    def _repr_html_(self) -> str:
        return page.notebook_table(self)

    def save(self, folder: PathLike) -> None:
        """Write the result's files. An earlier set is replaced as a whole, and nothing else."""
        storage.write_result(self, Path(folder))


def load_result(folder: PathLike) -> Result:
    """Open what `evaluate` or `Result.save` wrote."""
    return Result(**vars(storage.read_result(Path(folder))))


def compare(
    first: Result | PathLike,
    second: Result | PathLike,
    systems: tuple[str, str] | None = None,
) -> list[dict[str, Any]]:
    """The paired differences between two results, over the subjects that both scored.

    Args:
        systems: one name from each. By default, systems of the same name are paired or, if there
            are none, all of the first with all of the second.

    Returns:
        for each pair: `first`, `second`, `subjects`, each metric's `{value, low, high}` for the
        first less the second, and the `leader`, which is "first", "second" or None.
    """
    a, b = (each if isinstance(each, Result) else load_result(each) for each in (first, second))
    labels, others = (labels_of(r.predictions, r.record["data"]["positive"]) for r in (a, b))
    shared = labels.index.intersection(others.index)
    if not len(shared):
        raise InputError("the two results scored no subject in common, so they cannot be paired")
    if differing := int((labels[shared] != others[shared]).sum()):
        raise InputError(
            f"{differing} subjects are positive in one result and negative in the other; they "
            "must come from one cohort, with one positive class"
        )
    if a.record["data"]["fingerprint"] != b.record["data"]["fingerprint"]:
        logger.warning(
            "The data differs: the %d shared ids are taken as the same people.", len(shared)
        )
    same = [(name, name) for name in a.systems if name in b.systems]
    wanted = [systems] if systems else same or list(itertools.product(a.systems, b.systems))
    scores = {}
    for side, result in enumerate([a, b]):
        for name in {pair[side] for pair in wanted}:
            if name not in result.systems:
                raise InputError(f"there is no system {name!r} among {', '.join(result.systems)}")
            scores[side, name] = scores_of(result.predictions, name, shared)
    crossed = any(result.record["settings"]["folds"] > 1 for result in (a, b))
    pairs = Pairs(labels[shared].to_numpy(bool), scores, crossed)
    return [{"first": x, "second": y, **pairs.difference((0, x), (1, y))} for x, y in wanted]
