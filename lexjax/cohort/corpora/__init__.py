"""From a downloaded corpus to a cohort table. Each corpus has one small reader."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd

from lexjax.cohort.corpora import adress, androids, daic
from lexjax.cohort.corpora.download import REPAIRS, Download, Entry
from lexjax.errors import InputError
from lexjax.files import PathLike, atomic
from lexjax.sheets import to_csv

_READERS: dict[str, Callable[..., Iterable[Entry]]] = {
    "daic-woz": daic.read_daic_woz,
    "e-daic": daic.read_e_daic,
    "adress": adress.read_adress,
    "androids": androids.read_androids,
}
_ONLY_FOR = {"task": "androids", "labels": "adress"}
_NOTES = re.compile(rb"((Repaired |Note: |Nothing needed repair).*\n)+")
_ORDER = "subject", "label", "split", "fold", "role", "audio", "start", "end", "transcript", "text"


def import_corpus(
    corpus: str,
    folder: PathLike,
    out: PathLike,
    *,
    task: str | None = None,
    labels: PathLike | None = None,
    skip_repairs: Sequence[str] = (),
    overwrite: bool = False,
) -> str:
    """Write a corpus's cohort table to `out`, with a list of its repairs beside it.

    Args:
        corpus: `daic-woz`, `e-daic`, `adress` or `androids`.
        folder: the download, or any folder above it. Nothing is written into the corpus.
        out: the table, which is CSV.
        task: for `androids`: `reading` or `interview`.
        labels: for `adress`: the separate file of test labels.
        skip_repairs: known faults to leave as they are, by kind, or `all`.
        overwrite: replace a table or unpacked files that differ, and any edits in them.

    Returns:
        an account of what was written, repaired and left out.

    >>> import lexjax
    >>> (folder := Path("ADReSS/train/transcription/cc")).mkdir(parents=True)
    >>> lines = "@UTF8", "@Begin", "@Participants:\\tPAR Participant", "*PAR:\\ta boy .", "@End"
    >>> _ = (folder / "S001.cha").write_text("\\n".join(lines))
    >>> account = lexjax.import_corpus("adress", "ADReSS", "adress.csv")
    >>> lexjax.load_cohort("adress.csv").samples[0].label
    'control'
    """
    if corpus not in _READERS:
        raise InputError(f"there is no corpus {corpus!r}; there are {', '.join(_READERS)}")
    if unknown := set(skip_repairs) - {"all", *REPAIRS}:
        raise InputError(f"there is no repair {min(unknown)!r}; there are {', '.join(REPAIRS)}")
    options = {name: value for name, value in (("task", task), ("labels", labels)) if value}
    for name in options:
        if corpus != _ONLY_FOR[name]:
            raise InputError(f"--{name} is only for {_ONLY_FOR[name]}")
    out = Path(out).absolute()
    if out.suffix.lower() != ".csv":
        raise InputError(f"the table is written as CSV, so {out.name} must end in .csv")
    skipped = REPAIRS if "all" in skip_repairs else skip_repairs
    unpacked = out.parent.resolve() / f"{out.stem}-unpacked"
    download = Download(Path(folder), unpacked, skipped, overwrite)
    entries = list(_READERS[corpus](download, **options))
    if not entries:
        raise InputError(*download.gaps, f"found no {corpus} recordings or transcripts in {folder}")

    text = to_csv(_table(entries, corpus, out.parent.resolve()))
    if not out.is_file() or out.read_bytes() != text.encode():
        download.refuse_to_replace(out)
    if not (repairs := repairs_of(out)).is_file() or not _NOTES.fullmatch(repairs.read_bytes()):
        download.refuse_to_replace(repairs)
    lines = [f"Repaired {each}" for each in download.repairs] + [
        f"Note: {g}" for g in download.gaps
    ]
    notes = "\n".join(lines or ["Nothing needed repair."])
    for path, content in (repairs, f"{notes}\n"), (out, text):
        with atomic(path) as file:
            file.write(content.encode())
    counts = Counter(
        {entry["subject"]: entry.get("label") or "unlabelled" for entry in entries}.values()
    )
    classes = ", ".join(f"{count} {label}" for label, count in sorted(counts.items()))
    return f"{notes}\nWrote {len(entries)} rows for {counts.total()} subjects to {out}: {classes}."


def repairs_of(table: Path) -> Path:
    return table.with_name(f"{table.stem}.repairs.txt")


def _table(entries: list[Entry], corpus: str, folder: Path) -> pd.DataFrame:
    def cell(value: object) -> object:
        if isinstance(value, Path):
            same_drive = value.anchor == folder.anchor
            return Path(os.path.relpath(value, folder) if same_drive else value).as_posix()
        return round(value, 6) if isinstance(value, float) else value

    table = pd.DataFrame([{key: cell(value) for key, value in e.items()} for e in entries])
    columns = [name for name in _ORDER if name in table] + [n for n in table if n not in _ORDER]
    return table[columns].assign(corpus=corpus)
