"""A result's files."""

import csv
import functools
import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lexjax.errors import InputError
from lexjax.evaluation.pipeline import Assessment
from lexjax.evaluation.predictions import COLUMNS
from lexjax.evaluation.verdicts import verdict
from lexjax.files import read_together, refuse_foreign, replace_together
from lexjax.formats import damaged, manifest_bytes, parse_manifest
from lexjax.report import page, tables
from lexjax.sheets import to_csv, unguarded

_MANIFEST, _PREDICTIONS, _BASELINES = "results.json", "predictions.csv", "baselines.csv"
_WRITERS = {
    _PREDICTIONS: lambda result: to_csv(result.predictions),
    _BASELINES: lambda result: to_csv(result.baseline_predictions),
    "report.html": page.page,
    "table.md": lambda result: tables.markdown(tables.text_rows(result)),
    "table.tex": lambda result: tables.latex(tables.text_rows(result)),
}


def write_result(result: Assessment, folder: Path) -> None:
    files = {name: write(result).encode() for name, write in _WRITERS.items()}
    stored = {key: getattr(result, key) for key in ("systems", "baselines", "comparisons")}
    digests = {name: _digest(content) for name, content in files.items()}
    files[_MANIFEST] = manifest_bytes(stored | result.record | {"files": digests})
    replace_together(folder, files, check_folder)


def check_folder(folder: Path) -> None:
    """Refuse unless each file that a result would replace is as an earlier result left it."""
    try:
        version, stored = parse_manifest(read_together(folder, [_MANIFEST]), folder / _MANIFEST, "")
    except InputError:
        version, stored = 0, {}
    earlier = functools.cache(lambda: read_result(folder))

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


def read_result(folder: Path) -> Assessment:
    files = read_together(folder, [_MANIFEST, _PREDICTIONS, _BASELINES])
    version, record = parse_manifest(files, folder / _MANIFEST, "a result")
    record.pop("files", None)
    try:
        if version == 1:
            _migrate_format_1(record)
        systems, baselines, comparisons = map(record.pop, ("systems", "baselines", "comparisons"))
        rows = record["data"]["held_out"] * record["settings"]["seeds"]
        folds = record["settings"]["fold_names"]
    except KeyError:
        raise damaged(folder / _MANIFEST) from None
    return Assessment(
        systems,
        baselines,
        comparisons,
        _read_predictions(files, folder / _PREDICTIONS, rows * len(systems), folds),
        _read_predictions(files, folder / _BASELINES, rows * len(baselines), folds),
        record,
    )


def _migrate_format_1(stored: dict[str, Any]) -> None:
    """It has no verdicts, and had no baseline for the recording, which one needs."""
    heard = any(group["hours"] for group in stored["census"]["groups"].values())
    stored |= {"untried": [], "vetoes": ["there is no baseline for recording"] * heard}
    for name, system in stored["systems"].items():
        system["verdict"] = verdict(name, system, stored["comparisons"], stored["vetoes"])


def _read_predictions(
    files: Mapping[str, bytes], path: Path, count: int, folds: list[int | str]
) -> pd.DataFrame:
    names = {str(fold): fold for fold in folds}
    try:
        text = io.StringIO(files[path.name].decode("utf-8-sig"), newline="")
        header, *cells = (list(map(unguarded, row)) for row in csv.reader(text) if row)
        rows = [
            (system, int(seed), names[fold], subject, label, float(score or "nan"), given or None)
            for system, seed, fold, subject, label, score, given in cells
        ]
    except (ValueError, KeyError):
        raise damaged(path) from None
    if header != COLUMNS or len(rows) != count:
        raise damaged(path)
    return pd.DataFrame(rows, columns=COLUMNS)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
