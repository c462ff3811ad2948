"""From a table to a cohort, finding every problem on the way."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lexjax.cohort.audio import SUFFIXES
from lexjax.cohort.cache import Cache
from lexjax.cohort.conditions import Condition
from lexjax.cohort.export import read_export
from lexjax.cohort.labels import answers_to, label_by_condition, label_by_word
from lexjax.cohort.model import Cohort, Subject, name_rows
from lexjax.cohort.recordings import read_recordings
from lexjax.cohort.table import NoHeader, Row, read_table
from lexjax.cohort.text import fold_case, spellings
from lexjax.cohort.transcripts import is_chat, tokenise
from lexjax.cohort.turns import resolve_turns
from lexjax.errors import InputError, raise_problems
from lexjax.files import PathLike

logger = logging.getLogger(__name__)


def load_cohort(
    path: PathLike,
    *,
    positive: str | None = None,
    label: str | None = None,
    where: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    speaker: str | None = None,
    cache: PathLike | None = None,
) -> Cohort:
    """Read a cohort table, its transcripts and its audio, which is decoded into the cache.

    Args:
        path: a CSV, TSV or XLSX table, a folder of exported features, or one recording or
            transcript.
        positive: the label of the class to detect. Prediction needs none.
        label: in place of `positive`, a condition such as `phq9>10`.
        where: conditions that a row must meet, such as `task=reading`.
        columns: the table's own name for any of ours, such as `{"subject": "ID"}`.
        speaker: the participant's code in CHAT transcripts.
        cache: where prepared data goes; by default `$LEXJAX_CACHE`, or the user's cache folder.

    Raises:
        InputError: with every problem found, by row.
    """
    cohort, problems = survey_cohort(
        path,
        positive=positive,
        label=label,
        where=where,
        columns=columns,
        speaker=speaker,
        cache=cache,
    )
    raise_problems(problems)
    return cohort


def survey_cohort(
    path: PathLike,
    *,
    positive: str | None = None,
    label: str | None = None,
    where: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    speaker: str | None = None,
    cache: PathLike | None = None,
) -> tuple[Cohort, list[str]]:
    """As much of the cohort as can be read, and its problems, so that more checks can join them."""
    if positive is not None and label is not None:
        raise InputError("give the positive label or a condition for it, and not both")
    path, rule = Path(path), Condition.parse(label) if label is not None else None
    conditions = [Condition.parse(each) for each in ([where] if isinstance(where, str) else where)]
    problems: list[str] = []
    if path.is_dir():
        cohort = read_export(path, Cache.at(cache))
        for condition in conditions:
            cohort = cohort.select(map(bool, answers_to(condition, cohort, problems)))
        if not cohort.subjects:
            raise InputError(*problems, f"no subject meets {' and '.join(map(str, conditions))}")
    else:
        lone = positive is None and not (rule or columns or conditions)
        expected = [rule.column] if rule else []
        rows, problems = _read_rows(path, columns or {}, conditions, expected, lone)
        cohort = _gather(rows, speaker, Cache.at(cache), problems)
    if rule and cohort.subjects:
        cohort = label_by_condition(cohort, rule, problems)
    elif positive is not None and cohort.subjects:
        cohort = label_by_word(cohort, str(positive), problems)
    if not problems:
        for notice in cohort.notices:
            logger.warning("%s", notice)
    return cohort, problems


def interviewers_of(cohort: Cohort) -> Cohort:
    """The same subjects, each with the interviewer's words and audio in place of their own."""
    turns = {str(i): subject.interviewer for i, subject in enumerate(cohort.subjects)}
    renamed = {
        i: [dataclasses.replace(row, subject=i) for row in rows] for i, rows in turns.items()
    }
    # One recorded prompt may well be played to everyone.
    recordings, problems, _ = read_recordings(renamed, cohort.cache, may_share=True)
    raise_problems(problems)
    subjects = tuple(
        _saying(dataclasses.replace(subject, recordings=recordings[i], export=None), rows)
        for subject, (i, rows) in zip(cohort.subjects, turns.items(), strict=True)
    )
    return dataclasses.replace(cohort, subjects=subjects)


def _read_rows(
    path: Path,
    columns: Mapping[str, str],
    where: Sequence[Condition],
    expected: Sequence[str],
    lone: bool,
) -> tuple[list[Row], list[str]]:
    """The rows of a table or, if `lone` allows it, the one row that a file of speech makes."""
    if lone and path.suffix.lower() in SUFFIXES:
        return [Row(number=1, subject=path.stem, audio=path)], []
    try:
        return read_table(path, columns, where, expected)
    except NoHeader:
        if lone and (is_chat(path) or path.suffix.lower() == ".txt"):
            return [Row(number=1, subject=path.stem, transcript=path)], []
        raise


def _gather(rows: list[Row], speaker: str | None, cache: Cache, problems: list[str]) -> Cohort:
    everything: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        everything[row.subject].append(row)
    problems += _namesakes(everything)
    notices: list[str] = []
    turns = {id: resolve_turns(own, speaker, problems, notices) for id, own in everything.items()}
    spoken = {id: own for id, (own, _) in turns.items()}
    recordings, audio_problems, audio_notices = read_recordings(spoken, cache)
    problems += audio_problems

    subjects, labels = [], spellings(row.label for row in rows)
    for id, own in sorted(everything.items()):
        place = f"{name_rows(row.number for row in own)}: subject {id}"
        label, split, fold = (_only(own, c, place, problems) for c in ("label", "split", "fold"))
        subject = Subject(
            id=id,
            rows=tuple(row.number for row in own),
            label=label and labels[fold_case(label)],
            recordings=recordings[id],
            split=split,
            fold=fold,
            covariates={
                column: tuple(spellings(row.covariates[column] for row in own).values())
                for column in own[0].covariates
            },
            interviewer=tuple(turns[id][1]),
        )
        subjects.append(_saying(subject, spoken[id]))
        if not subjects[-1].tokens and any(row.text is not None for row in spoken[id]):
            notices.append(f"{place} has no words, and gets no prediction from text")
    return Cohort(tuple(subjects), "", "", cache, (*audio_notices, *notices))


def _namesakes(rows_by_id: Mapping[str, Sequence[Row]]) -> Iterator[str]:
    """One person taken for two could be scored by a model that they trained."""
    first: dict[str, str] = {}
    for id, rows in rows_by_id.items():
        if (other := first.setdefault(fold_case(id), id)) != id:
            yield (
                f"{name_rows(row.number for row in (*rows_by_id[other], *rows))}: the ids "
                f"{other!r} and {id!r} differ only in letter case; spell them alike if they are "
                "one person, and rename one if not"
            )


def _saying(subject: Subject, rows: Sequence[Row]) -> Subject:
    texts = [row.text for row in rows if row.text]
    tokens = tuple(token for text in texts for token in tokenise(text))
    return dataclasses.replace(subject, tokens=tokens, text=" ".join(" ".join(texts).split()))


def _only(rows: Sequence[Row], column: str, place: str, problems: list[str]) -> str | None:
    """The one value that a subject's rows give a column. Some of them may leave it blank."""
    values = list(spellings(getattr(row, column) for row in rows).values())
    if len(values) > 1:
        found = ", ".join(map(repr, values))
        problems.append(f"{place} has more than one {column}: {found}; keep one")
    return values[0] if values else None
