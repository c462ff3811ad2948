"""Decoding the audio that a table names, and saying which rows cannot be used."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lexjax.cohort.audio import OUTSIDE, SHORT, SILENT, USABLE, Cut, cut_file
from lexjax.cohort.cache import Cache
from lexjax.cohort.model import Recording, name_rows
from lexjax.cohort.table import Row
from lexjax.errors import InputError
from lexjax.threads import on_all_cores

Take = tuple[Row, ...]  # one subject's rows that name one file, one after another


def read_recordings(
    rows_by_subject: Mapping[str, Sequence[Row]], cache: Cache, *, may_share: bool = False
) -> tuple[dict[str, tuple[Recording, ...]], list[str], list[str]]:
    """Each subject's recordings in row order, the problems, and notices of what was skipped."""
    takes_by_file: dict[Path, list[Take]] = defaultdict(list)
    for rows in rows_by_subject.values():
        for path, run in itertools.groupby((r for r in rows if r.audio), lambda row: row.audio):
            assert path
            takes_by_file[path].append(tuple(run))

    def attempt(path: Path) -> list[Cut] | InputError:
        requests = [[(row.start, row.end) for row in take] for take in takes_by_file[path]]
        try:
            return cut_file(path, requests, cache)
        except InputError as error:
            return error

    problems: list[str] = []
    cuts: list[tuple[Take, Cut]] = []
    outcomes = on_all_cores(attempt, takes_by_file)
    for takes, outcome in zip(takes_by_file.values(), outcomes, strict=True):
        if isinstance(outcome, InputError):
            problems.append(f"{name_rows(row.number for t in takes for row in t)}: {outcome}")
        else:
            cuts += zip(takes, outcome, strict=True)
    cuts.sort(key=lambda pair: pair[0][0].number)

    recordings: dict[str, tuple[Recording, ...]] = dict.fromkeys(rows_by_subject, ())
    spans: dict[str, list[tuple[Row, Cut]]] = defaultdict(list)
    for take, cut in cuts:
        if cut.recording.samples:
            recordings[take[0].subject] += (cut.recording,)
        for row, verdict in zip(take, cut.verdicts, strict=True):
            spans[verdict].append((row, cut))

    problems += [
        f"row {row.number}: the span lies outside {row.audio}, which lasts {cut.duration:.2f} s; "
        "correct its times, which are in seconds"
        for row, cut in spans[OUTSIDE]
    ]
    if not may_share:
        problems += _shared_audio(spans[USABLE])
    return recordings, problems, list(_skipped(spans, recordings))


def _shared_audio(spans: list[tuple[Row, Cut]]) -> Iterator[str]:
    """The same sound under two subjects would be trained on as one and scored as the other."""
    latest: dict[str, Row] = {}  # for each sound, the span so far that ends last
    for row, cut in sorted(spans, key=lambda pair: pair[0].start or 0):
        other = latest.setdefault(cut.recording.sound, row)
        if other.subject != row.subject and (row.start or 0) < (other.end or math.inf):
            yield (
                f"{name_rows([other.number, row.number])}: subjects {other.subject} and "
                f"{row.subject} have the same audio; correct the path, or give them one id"
            )
        latest[cut.recording.sound] = max(other, row, key=lambda span: span.end or math.inf)


def _skipped(
    spans: Mapping[str, list[tuple[Row, Cut]]], recordings: Mapping[str, tuple[Recording, ...]]
) -> Iterator[str]:
    for verdict, cause in (SILENT, "digital silence"), (SHORT, "shorter than 25 ms"):
        spared = []
        for row, _ in spans[verdict]:
            if recordings[row.subject]:
                spared.append(row.number)
            else:
                yield (
                    f"row {row.number}: the audio in {row.audio} is {cause}, so subject "
                    f"{row.subject} gets no prediction from audio"
                )
        if spared:
            yield f"{name_rows(spared)}: skipped, as the audio is {cause} ({len(spared)} in all)"
