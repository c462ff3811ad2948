"""Sorting one subject's rows into the participant's words and spans, and everyone else's."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator, Sequence

from lexjax.cohort.chat import read_chat
from lexjax.cohort.table import Row
from lexjax.cohort.transcripts import is_chat, transcript_text
from lexjax.errors import InputError

Interval = tuple[float, float]


def resolve_turns(
    rows: Sequence[Row], speaker: str | None, problems: list[str], notices: list[str]
) -> tuple[list[Row], list[Row]]:
    """The participant's rows and the interviewer's, with transcripts read into `text`.

    A file that several rows name counts once. Where both speak at once, the audio is left out.
    """
    resolved: list[Row] = []
    files: dict[str, list[Row]] = {}
    for row in rows:
        if row.transcript:
            files.setdefault(os.path.realpath(row.transcript), []).append(row)
    expanded: dict[int, list[Row]] = {}
    for sharing in files.values():
        try:
            expanded |= {row.number: [] for row in sharing}
            for row in _with_words(sharing, speaker, notices):
                expanded[row.number].append(row)
        except InputError as error:
            problems.append(f"row {sharing[0].number}: {error}")
    for row in rows:
        resolved += expanded.get(row.number, [row])
    others = [row for row in resolved if row.interviewer]
    own = [row for row in resolved if not row.interviewer]
    return list(_apart_from(own, others)), others


def _with_words(rows: list[Row], speaker: str | None, notices: list[str]) -> Iterator[Row]:
    """The rows that name one transcript, with its words and any spans that it marks."""
    path, first = rows[0].transcript, rows[0]
    assert path
    if not is_chat(path):
        if len({row.interviewer for row in rows}) > 1:
            raise InputError(f"{path} is plain text, and cannot be both speakers'; divide it")
        yield dataclasses.replace(first, text=transcript_text(path))
        yield from rows[1:]
        return

    turns = read_chat(path, first.speaker or speaker)
    whole = [row for row in rows if row.audio and row.start is None and row.end is None]
    timed = any(turn.spans for turn in turns)
    if timed and len({row.audio for row in whole}) > 1:
        raise InputError(f"the times in {path} cannot fit several recordings; give start and end")
    if whole and not timed and not all(turn.participant for turn in turns):
        notices.append(f"row {first.number}: {path} has no times, so the audio holds all speakers")
    for interviewer in False, True:
        spoken = [turn for turn in turns if turn.participant != interviewer]
        blank = dataclasses.replace(first, audio=None, interviewer=interviewer)
        yield dataclasses.replace(blank, text="\n".join(turn.text for turn in spoken))
        spans = [span for turn in spoken for span in turn.spans if span[0] < span[1]]
        for row in whole[:1] if spans else ():
            for start, end in spans:
                yield dataclasses.replace(row, start=start, end=end, interviewer=interviewer)
        if not spans and not interviewer:
            yield from (row for row in whole if not row.interviewer)
    yield from (row for row in rows if row not in whole)


def _apart_from(own: list[Row], others: list[Row]) -> Iterator[Row]:
    timed = [row for row in others if row.audio and (row.start, row.end) != (None, None)]
    taken = {
        audio: [_span(r) for r in timed if r.audio == audio] for audio in {r.audio for r in timed}
    }
    for row in own:
        if row.audio not in taken or (left := subtract(_span(row), taken[row.audio])) == [
            _span(row)
        ]:
            yield row
            continue
        yield dataclasses.replace(row, audio=None)
        for start, end in left:
            yield dataclasses.replace(
                row, start=start, end=end if end < math.inf else None, text=None
            )


def _span(row: Row) -> Interval:
    return row.start or 0, math.inf if row.end is None else row.end


def subtract(span: Interval, holes: Iterable[Interval]) -> list[Interval]:
    """What is left of a span outside some others.

    >>> subtract((0, 10), [(8, 12), (2, 3)])
    [(0, 2), (3, 8)]
    """
    (start, end), left = span, []
    for low, high in sorted(holes):
        if low < end and high > start:
            left.append((start, low))
            start = high
    return [(low, high) for low, high in [*left, (start, end)] if low < high]
