"""From subjects' segments to their tokens and decoded audio."""

import dataclasses
from collections.abc import Sequence

from lexjax.cohort.cache import Cache
from lexjax.cohort.recordings import read_recordings
from lexjax.cohort.rules import Rules
from lexjax.cohort.samples import Cohort, Subject
from lexjax.cohort.tokens import has_han, lacks_spaces, tokenise
from lexjax.errors import InputError, raise_problems


def with_speech(
    subjects: Sequence[Subject], cache: Cache, rules: Rules
) -> tuple[list[Subject], list[str], list[str]]:
    """The subjects with what their segments hold; the problems; and notices of what was skipped."""
    recordings, problems, notices = read_recordings(subjects, cache, rules)
    heard = [
        dataclasses.replace(_with_words(subject, rules), recordings=own)
        for subject, own in zip(subjects, recordings, strict=True)
    ]
    return heard, problems, notices


def _with_words(subject: Subject, rules: Rules) -> Subject:
    texts = [segment.text for segment in subject.segments if segment.text]
    tokens = tuple(tokenise("\n".join(texts), rules))
    return dataclasses.replace(subject, tokens=tokens, text=" ".join(" ".join(texts).split()))


def interviewers_of(cohort: Cohort) -> Cohort:
    """The same subjects, each with the interviewer's words and audio in place of their own."""
    theirs = [dataclasses.replace(s, segments=s.interviewer, export=None) for s in cohort.subjects]
    heard, problems, _ = with_speech(theirs, cohort.cache, cohort.rules)
    raise_problems(problems)
    return dataclasses.replace(cohort, subjects=tuple(heard))


def under(rules: Rules, cohort: Cohort, modalities: set[str]) -> Cohort:
    """The cohort as it reads under other rules, for a model or an export that was made by them."""
    if rules == cohort.rules:
        return cohort
    if not any(subject.export for subject in cohort.subjects):
        heard, problems, _ = with_speech(cohort.subjects, cohort.cache, rules)
        raise_problems(problems)
        return dataclasses.replace(cohort, subjects=tuple(heard), rules=rules)

    words = {token for subject in cohort.subjects for token in subject.tokens}
    if "text" in modalities and rules.words < cohort.rules.words and any(map(has_han, words)):
        raise InputError(
            "the export has a token for each Han character, and what it is used with has whole "
            "clauses; give the cohort's table in its place"
        )
    again = {word: tokenise(word, rules) for word in words}
    subjects = tuple(
        dataclasses.replace(s, tokens=tuple(token for word in s.tokens for token in again[word]))
        for s in cohort.subjects
    )
    notice = (
        "the export's audio was read by another release, which differs for recordings with an "
        "offset or several channels; for those, give the cohort's table in its place"
    )
    notices = (*cohort.notices, *[notice] * ("audio" in modalities))
    return dataclasses.replace(cohort, subjects=subjects, notices=notices, rules=rules)


def refuse_unsplit_text(cohort: Cohort) -> None:
    """For systems that take tokens for words."""
    unsplit = [s for s in cohort.subjects if lacks_spaces(s.text or " ".join(s.tokens))]
    if unsplit:
        raise InputError(
            f"{unsplit[0].place}: the text has no spaces between its words, so clauses would be "
            f"taken for words ({len(unsplit)} such subjects); split it with a segmenter for its "
            "language, or name systems that read no tokens"
        )
