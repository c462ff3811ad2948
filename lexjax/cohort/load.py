"""From a table to a cohort, finding every problem on the way."""

import logging
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lexjax.cohort.cache import Cache
from lexjax.cohort.model import Cohort, Subject, name_rows
from lexjax.cohort.recordings import read_recordings
from lexjax.cohort.table import Row, read_table
from lexjax.cohort.transcripts import read_transcript, tokenise
from lexjax.errors import InputError, raise_problems

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def load_cohort(path: PathLike, *, positive: str, cache: PathLike | None = None) -> Cohort:
    """Read a cohort table, its transcripts and its audio, which is decoded into the cache.

    Args:
        path: a CSV table with a row for each recording or span.
        positive: the label of the class to detect.
        cache: where prepared data goes; by default `$LEXJAX_CACHE`, or the user's cache folder.

    Raises:
        InputError: with every problem found, by row.
    """
    cohort, problems = survey_cohort(path, positive=positive, cache=cache)
    raise_problems(problems)
    return cohort


def survey_cohort(
    path: PathLike, *, positive: str, cache: PathLike | None = None
) -> tuple[Cohort, list[str]]:
    """As much of the cohort as can be read, and its problems, so that more checks can join them."""
    store = Cache.at(cache)
    rows, problems = read_table(Path(path))
    spellings = _spellings(row.label for row in rows)
    positive = spellings.get(_fold_case(str(positive)), str(positive))
    negative = _find_negative(rows, spellings, positive, problems)

    everything: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        everything[row.subject].append(row)
    spoken = {id: [row for row in own if not row.interviewer] for id, own in everything.items()}
    recordings, audio_problems, notices = read_recordings(spoken, store)
    problems += audio_problems

    subjects = []
    for id, own in sorted(everything.items()):
        place = f"{name_rows(row.number for row in own)}: subject {id}"
        label, split, fold = (_only(own, c, place, problems) for c in ("label", "split", "fold"))
        tokens = tuple(_tokens(spoken[id], problems))
        if not tokens and any(row.transcript or row.text for row in spoken[id]):
            notices.append(f"{place} has no words, and gets no prediction from text")
        subjects.append(
            Subject(
                id=id,
                rows=tuple(row.number for row in own),
                label=label and spellings[_fold_case(label)],
                recordings=recordings[id],
                tokens=tokens,
                split=split,
                fold=fold,
                covariates={
                    column: tuple(_spellings(row.covariates[column] for row in own).values())
                    for column in own[0].covariates
                },
            )
        )
    if not problems:
        for notice in notices:
            logger.warning("%s", notice)
    return Cohort(tuple(subjects), positive, negative, store, tuple(notices)), problems


def _fold_case(word: str) -> str:
    return unicodedata.normalize("NFC", " ".join(word.split())).casefold()


def _spellings(words: Iterable[str | None]) -> dict[str, str]:
    """The commonest spelling of each word that is not blank, whatever its letter case."""
    spellings: dict[str, str] = {}
    for word, _ in Counter(filter(None, words)).most_common():
        spellings.setdefault(_fold_case(word), word)
    return spellings


def _find_negative(
    rows: Sequence[Row], spellings: Mapping[str, str], positive: str, problems: list[str]
) -> str:
    labels = list(spellings.values())
    if rows and positive not in labels:
        found = ", ".join(map(repr, labels[:10])) or "all blank"
        problems.append(f"no row has the positive label {positive!r}; the labels are {found}")
        return ""
    negative, *extra = [label for label in labels if label != positive] or [""]
    if rows and not negative:
        where = name_rows(row.number for row in rows if row.label)
        problems.append(f"{where}: there is only one class, {positive!r}, and two are needed")
    for label in extra:
        where = name_rows(r.number for r in rows if _fold_case(r.label or "") == _fold_case(label))
        problems.append(f"{where}: {label!r} is a third label beside {positive!r} and {negative!r}")
    return negative


def _only(rows: Sequence[Row], column: str, place: str, problems: list[str]) -> str | None:
    """The one value that a subject's rows give a column. Some of them may leave it blank."""
    values = list(_spellings(getattr(row, column) for row in rows).values())
    if len(values) > 1:
        problems.append(f"{place} has more than one {column}: {', '.join(map(repr, values))}")
    return values[0] if values else None


def _tokens(rows: Sequence[Row], problems: list[str]) -> Iterator[str]:
    """A subject's words in row order. A file that several rows name counts once."""
    seen = set()
    for row in rows:
        if row.text:
            yield from tokenise(row.text)
        elif row.transcript and (path := os.path.realpath(row.transcript)) not in seen:
            seen.add(path)
            try:
                yield from read_transcript(row.transcript)
            except InputError as error:
                problems.append(f"row {row.number}: {error}")
