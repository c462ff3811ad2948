"""The Androids corpus: Italian reading and interviews, with no transcripts."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from lexjax.cohort.corpora.download import Download, Entry
from lexjax.cohort.grid import read_grid
from lexjax.cohort.text import number
from lexjax.errors import InputError

_FOLD_COLUMNS = {"reading": range(5), "interview": range(7, 12)}
_STEM = r"(\d+_([PC]))([MF])(\d+)_([1-4X])"


def read_androids(download: Download, task: str | None = None) -> Iterator[Entry]:
    if task not in _FOLD_COLUMNS:
        raise InputError(
            "androids has two tasks with different folds: give --task reading or interview"
        )
    audio = download.find(rf"{task}-Task/audio/(?:HC|PT)/({_STEM})\.wav")
    download.refuse_output_inside(audio.values(), 3)
    folds = {
        row[column]: fold
        for row in _rows(download, "fold-lists")
        for fold, column in enumerate(_FOLD_COLUMNS[task], start=1)
        if column < len(row)
    }
    times = _rows(download, "interview_timedata") if task == "interview" else []
    turns = {stem: _turns(cells) for stem, *cells in times}
    if missing := sorted(stem for stem in folds.keys() - audio.keys() if re.fullmatch(_STEM, stem)):
        download.note(f"left out, as their recordings are missing: {', '.join(missing)}")

    for stem, path in audio.items():
        id, group, gender, age, education = re.findall(_STEM, stem)[0]
        if folds and stem not in folds:
            download.note(f"left out {stem}, which is in none of the official folds")
            continue
        person = {"subject": id, "label": "depressed" if group == "P" else "control"}
        person |= {"fold": folds.get(stem, ""), "age": age, "gender": gender}
        person["education"] = education.replace("X", "")
        if task == "reading":
            if download.duration(path):
                yield person | {"role": "participant", "audio": path}
        elif turns.get(stem):
            yield from (person | turn for turn in download.with_audio(id, turns[stem], path))
        else:  # the recording alone does not say when the interviewer speaks
            download.note(f"left out {stem}, which has no times in interview_timedata.csv")


def _rows(download: Download, name: str) -> list[list[str]]:
    """A table with no header to go by, and with stems in single quotes."""
    paths: list[Path] = list(download.find(rf"({name})\.csv").values())
    if not paths:
        download.note(f"{name}.csv is missing")
        return []
    grid = read_grid(paths[0], lambda row: any(re.fullmatch(_STEM, _bare(cell)) for cell in row))
    if not grid:
        raise InputError(f"{paths[0]} names no recording; download it again")
    return [list(map(_bare, cells)) for _, cells in grid]


def _bare(cell: str) -> str:
    return cell.strip(" '").upper()


def _turns(cells: list[str]) -> list[Entry]:
    """The participant's turns. What lies before each is the interviewer's."""
    times = [time for time in map(number, cells) if time is not None]
    edges = itertools.pairwise([0.0, *times[: len(times) // 2 * 2]])
    roles = itertools.cycle(["interviewer", "participant"])
    return [
        {"role": role, "start": a, "end": b} for (a, b), role in zip(edges, roles, strict=False)
    ]
