"""From a table to a cohort, finding every problem on the way."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lexjax.cohort.cache import Cache
from lexjax.cohort.conditions import Condition
from lexjax.cohort.decoding import SUFFIXES
from lexjax.cohort.duplicates import audio_problems
from lexjax.cohort.export import read_export
from lexjax.cohort.labels import answers_to, label_by_condition, label_by_word
from lexjax.cohort.records import NoHeader
from lexjax.cohort.rules import CURRENT
from lexjax.cohort.samples import Cohort, Subject, name_rows
from lexjax.cohort.segments import Segment
from lexjax.cohort.speech import with_speech
from lexjax.cohort.table import Row, read_table
from lexjax.cohort.text import check_encoding, fold_case, spellings, word_key
from lexjax.cohort.transcripts import is_chat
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
    encoding: str | None = None,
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
        speaker: the participant's label in transcripts, or in the column `speaker`.
        encoding: of tables and transcripts that are neither UTF-8 nor UTF-16.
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
        encoding=encoding,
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
    encoding: str | None = None,
    cache: PathLike | None = None,
) -> tuple[Cohort, list[str]]:
    """As much of the cohort as can be read, and its problems, so that more checks can join them."""
    if positive is not None and label is not None:
        raise InputError("give the positive label or a condition for it, and not both")
    check_encoding(encoding)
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
        rows, problems = _read_rows(path, columns or {}, conditions, expected, encoding, lone)
        cohort = _gather(rows, speaker, encoding, Cache.at(cache), problems)
    if rule and cohort.subjects:
        cohort = label_by_condition(cohort, rule, problems)
    elif positive is not None and cohort.subjects:
        cohort = label_by_word(cohort, str(positive), problems)
    if rule or positive is not None:  # with no class to learn, as in predicting, nothing can leak
        problems += audio_problems(cohort)
    if not problems:
        for notice in cohort.notices:
            logger.warning("%s", notice)
    return cohort, problems


def _read_rows(
    path: Path,
    columns: Mapping[str, str],
    where: Sequence[Condition],
    expected: Sequence[str],
    encoding: str | None,
    lone: bool,
) -> tuple[list[Row], list[str]]:
    """The rows of a table or, if `lone` allows it, the one row that a file of speech makes."""
    if lone and path.suffix.lower() in SUFFIXES:
        return [Row(subject=path.stem, segment=Segment(row=1, audio=path))], []
    try:
        return read_table(path, columns, where, expected, encoding)
    except NoHeader:
        if lone and (is_chat(path) or path.suffix.lower() == ".txt"):
            return [Row(subject=path.stem, segment=Segment(row=1), transcript=path)], []
        raise


def _gather(
    rows: list[Row], speaker: str | None, encoding: str | None, cache: Cache, problems: list[str]
) -> Cohort:
    everything: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        everything[row.subject].append(row)
    problems += _namesakes(everything)
    notices: list[str] = []
    subjects = []
    labels, folds = (spellings(getattr(row, name) for row in rows) for name in ("label", "fold"))
    for id, own in everything.items():
        place = f"{name_rows(row.number for row in own)}: subject {id}"
        label, split, fold = (_only(own, c, place, problems) for c in ("label", "split", "fold"))
        segments, theirs = resolve_turns(own, speaker, encoding, problems, notices)
        subject = Subject(
            id=id,
            rows=tuple(row.number for row in own),
            label=label and labels[word_key(label)],
            split=split,
            fold=fold and folds[word_key(fold)],
            covariates={
                column: tuple(spellings(row.covariates[column] for row in own).values())
                for column in own[0].covariates
            },
            segments=tuple(segments),
            interviewer=tuple(theirs),
        )
        subjects.append(subject)
    heard, faults, skipped = with_speech(subjects, cache, CURRENT)
    problems += faults
    heard.sort(key=lambda subject: subject.id)
    notices += [
        f"{name_rows(s.rows)}: subject {s.id} has no words, and gets no prediction from text"
        for s in heard
        if not s.tokens and any(each.text is not None for each in (*s.segments, *s.interviewer))
    ]
    return Cohort(tuple(heard), "", "", cache, (*skipped, *notices))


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


def _only(rows: Sequence[Row], column: str, place: str, problems: list[str]) -> str | None:
    """The one value that a subject's rows give a column. Some of them may leave it blank."""
    values = list(spellings(getattr(row, column) for row in rows).values())
    if len(values) > 1:
        found = ", ".join(map(repr, values))
        problems.append(f"{place} has more than one {column}: {found}; keep one")
    return values[0] if values else None
