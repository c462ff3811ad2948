"""What an evaluation found, and its files."""

import csv
import dataclasses
import io
import itertools
import logging
from pathlib import Path
from typing import Any

import pandas as pd

from lexjax.errors import InputError
from lexjax.evaluation.comparisons import Pairs
from lexjax.evaluation.pipeline import Assessment
from lexjax.evaluation.predictions import COLUMNS, labels_of, scores_of
from lexjax.files import PathLike, replace_together
from lexjax.formats import damaged, manifest_text, read_manifest
from lexjax.report import page, tables, terminal
from lexjax.report.findings import findings
from lexjax.sheets import to_csv, unguarded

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
        """Write the result's files. An earlier set is replaced as a whole."""
        stored = {"systems": self.systems, "baselines": self.baselines}
        texts = {
            "predictions.csv": to_csv(self.predictions),
            "baselines.csv": to_csv(self.baseline_predictions),
            "results.json": manifest_text(stored | {"comparisons": self.comparisons} | self.record),
            "report.html": self.to_html(),
            "table.md": self.to_markdown(),
            "table.tex": self.to_latex(),
        }
        try:
            replace_together(Path(folder), texts)
        except OSError as error:
            raise InputError(f"cannot write the result to {folder}: {error.strerror}") from None


def load_result(folder: PathLike) -> Result:
    """Open what `evaluate` or `Result.save` wrote."""
    folder = Path(folder)
    record = read_manifest(folder / "results.json", "a result")
    try:
        systems, baselines, comparisons = map(record.pop, ("systems", "baselines", "comparisons"))
        rows = record["data"]["held_out"] * record["settings"]["seeds"]
        folds = record["settings"]["fold_names"]
    except KeyError:
        raise damaged(folder / "results.json") from None
    return Result(
        systems,
        baselines,
        comparisons,
        _read_predictions(folder / "predictions.csv", rows * len(systems), folds),
        _read_predictions(folder / "baselines.csv", rows * len(baselines), folds),
        record,
    )


def _read_predictions(path: Path, count: int, folds: list[int | str]) -> pd.DataFrame:
    names = {str(fold): fold for fold in folds}
    try:
        text = io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")
        header, *cells = (list(map(unguarded, row)) for row in csv.reader(text) if row)
        rows = [
            (system, int(seed), names[fold], subject, label, float(score or "nan"), given or None)
            for system, seed, fold, subject, label, score, given in cells
        ]
    except (FileNotFoundError, ValueError, KeyError):
        raise damaged(path) from None
    if header != COLUMNS or len(rows) != count:
        raise damaged(path)
    return pd.DataFrame(rows, columns=COLUMNS)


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
