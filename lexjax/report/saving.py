"""A result's files."""

import csv
import functools
import hashlib
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lexjax.errors import InputError
from lexjax.evaluation.result import Result
from lexjax.evaluation.verdicts import verdict
from lexjax.files import PathLike, read_together, refuse_foreign, replace_together
from lexjax.formats import damaged, manifest_bytes, parse_manifest
from lexjax.report import page, tables
from lexjax.schema import Record, migrate_data, target_of
from lexjax.sheets import to_csv, unguarded
from lexjax.systems.predictions import score_names
from lexjax.targets import Number

_MANIFEST, _PREDICTIONS, _BASELINES = "results.json", "predictions.csv", "baselines.csv"
_WRITERS = {
    _PREDICTIONS: lambda result: to_csv(result.predictions),
    _BASELINES: lambda result: to_csv(result.baseline_predictions),
    "report.html": page.page,
    "table.md": lambda result: tables.markdown(tables.text_rows(result)),
    "table.tex": lambda result: tables.latex(tables.text_rows(result)),
}


def write_result(result: Result, folder: Path) -> None:
    files = {name: write(result).encode() for name, write in _WRITERS.items()}
    stored = {key: getattr(result, key) for key in ("systems", "baselines", "comparisons")}
    digests = {name: _digest(content) for name, content in files.items()}
    files[_MANIFEST] = manifest_bytes(stored | dict(result.record) | {"files": digests})
    replace_together(folder, files, check_folder)


def check_folder(folder: Path) -> None:
    """Refuse unless each file that a result would replace is as an earlier result left it."""
    try:
        version, stored = parse_manifest(read_together(folder, [_MANIFEST]), folder / _MANIFEST, "")
    except InputError:
        version, stored = 0, {}
    earlier = functools.cache(lambda: load_result(folder))

    def is_ours(path: Path) -> bool:
        if path.name == _MANIFEST or "comparisons" not in stored:
            return "comparisons" in stored
        content = path.read_bytes()
        if version > 1:
            return stored.get("files", {}).get(path.name) == _digest(content)
        # Format 1 has no digests, and its page was drawn otherwise.
        if path.name == "report.html":
            return b"<title>lexjax: " in content
        return content == _WRITERS[path.name](earlier()).encode()

    refuse_foreign((folder / name for name in (*_WRITERS, _MANIFEST)), is_ours)


def load_result(folder: PathLike) -> Result:
    """Open a stored result.

    Args:
        folder: where `evaluate` or `Result.save` wrote it.

    >>> import lexjax
    >>> table = lexjax.simulate_cohort("simulated", subjects=20, effect=3, seconds=0.2)
    >>> cohort = lexjax.load_cohort(table, positive="case")
    >>> lexjax.evaluate(cohort, "bow").save("results")
    >>> list(lexjax.load_result("results").systems)
    ['bow']
    """
    folder = Path(folder)
    files = read_together(folder, [_MANIFEST, _PREDICTIONS, _BASELINES])
    record: Any
    version, record = parse_manifest(files, folder / _MANIFEST, "a result")
    record.pop("files", None)
    try:
        if version == 1:
            _migrate_format_1(record)
        systems, baselines, comparisons = map(record.pop, ("systems", "baselines", "comparisons"))
        tables = [
            _read_predictions(files, folder / name, record, len(scorers))
            for name, scorers in [(_PREDICTIONS, systems), (_BASELINES, baselines)]
        ]
    except KeyError:
        raise damaged(folder / _MANIFEST) from None
    return Result(systems, baselines, comparisons, tables[0], tables[1], record)


def _migrate_format_1(stored: dict[str, Any]) -> None:
    """It has no verdicts, and had no baseline for the recording, which one needs."""
    heard = any(group["hours"] for group in stored["census"]["groups"].values())
    stored |= {"untried": [], "vetoes": ["there is no baseline for recording"] * heard}
    stored["settings"] |= {"group": None, "permuted_seed": None}
    migrate_data(stored["data"])
    target = target_of(stored["data"])
    for name, system in stored["systems"].items():
        system["verdict"] = verdict(target, name, system, stored["comparisons"], stored["vetoes"])


def _read_predictions(
    files: Mapping[str, bytes], path: Path, record: Record, scorers: int
) -> pd.DataFrame:
    data, settings = record["data"], record["settings"]
    target, folds = target_of(data), {str(fold): fold for fold in settings["fold_names"]}

    def number(cell: str) -> float:
        return float(cell or "nan")

    truth = number if isinstance(target, Number) else lambda cell: cell or None
    types: dict[str, Callable[[str], Any]] = {"system": str, "seed": int, "fold": folds.__getitem__}
    types |= dict.fromkeys(["subject", *data["per"]], str)
    types |= {"label": truth, "score": number, "prediction": truth}
    types |= dict.fromkeys(score_names(target), number) | (
        {"group": str} if settings["group"] else {}
    )
    count = data["held_out"] * settings["seeds"] * scorers
    try:
        text = io.StringIO(files[path.name].decode("utf-8-sig"), newline="")
        header, *cells = (list(map(unguarded, row)) for row in csv.reader(text) if row)
        rows = [
            [read(cell) for read, cell in zip(types.values(), row, strict=True)] for row in cells
        ]
    except (ValueError, KeyError):
        raise damaged(path) from None
    if header != list(types) or len(rows) != count:
        raise damaged(path)
    return pd.DataFrame(rows, columns=header)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
