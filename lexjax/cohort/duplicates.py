"""One person under two ids, who would be trained on as one and scored as the other."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lexjax.acoustic.sketches import alike
from lexjax.cohort.samples import Cohort, Recording, Subject, name_rows
from lexjax.cohort.text import is_missing, word_key

Pair = tuple[Subject, Subject]

_PHRASE = 4  # tokens
_FEWEST_PHRASES = 12  # less is a short answer, which two people can give alike
_MOST_COPIES = 4  # a phrase that more subjects have is a script's, or the language's
_PERSON = re.compile(
    r"(person|participant|patient|subject|speaker|individual)([ _.]?(id|no|code))?"
)


def shared_audio(subjects: Sequence[Subject]) -> list[Pair]:
    """Those who have the same part of one recording, in any encoding."""
    held = [(place, each) for place, subject in enumerate(subjects) for each in subject.recordings]
    files: dict[str, list[tuple[int, Recording]]] = defaultdict(list)
    for place, recording in held:
        files[recording.sound].append((place, recording))
    pairs = {pair for holders in files.values() for pair in _overlapping(holders)}
    sketched = [(place, bytes.fromhex(each.sketch)) for place, each in held if each.sketch]
    copies = alike([sketch for _, sketch in sketched])
    pairs |= {(sketched[a][0], sketched[b][0]) for a, b in copies}
    return [(subjects[a], subjects[b]) for a, b in sorted(pairs) if a != b]


def _overlapping(holders: list[tuple[int, Recording]]) -> Iterator[tuple[int, int]]:
    latest = -np.inf, -1  # of the spans so far: the last end, and whose it is
    for start, end, place in sorted((*span, i) for i, each in holders for span in each.times):
        if start < latest[0] and place != latest[1]:
            yield min(place, latest[1]), max(place, latest[1])
        latest = max(latest, (end, place))


def audio_problems(cohort: Cohort) -> list[str]:
    return [
        f"{name_rows([*a.rows, *b.rows])}: subjects {a.id} and {b.id} have the same audio; correct "
        "the path, or give them one id"
        for a, b in shared_audio(cohort.subjects)
    ]


def shared_words(subjects: Sequence[Subject]) -> list[Pair]:
    """Those who share most of the phrases that hardly anyone else has.

    The readers of one passage share phrases that many have. A copy, even an edited one, shares
    the rare ones.
    """
    from scipy import sparse  # predicting never gets here, and need not wait for it

    owner, phrase = _phrases(subjects)
    users = np.bincount(phrase, minlength=1)[phrase]
    rare = users <= np.clip(len(subjects) - 1, 2, _MOST_COPIES)
    sizes, shared = np.bincount(owner[rare], minlength=len(subjects)), rare & (users > 1)
    holds = sparse.csr_array(
        (np.ones(shared.sum()), (owner[shared], phrase[shared])), (len(subjects), len(phrase) + 1)
    )
    common = sparse.triu(holds @ holds.T, k=1)
    fewer = np.minimum(sizes[common.row], sizes[common.col])
    copied = common.data >= np.maximum(fewer / 2, _FEWEST_PHRASES)
    pairs = sorted(zip(common.row[copied], common.col[copied], strict=True))
    return [(subjects[a], subjects[b]) for a, b in pairs]


def _phrases(subjects: Sequence[Subject]) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's distinct runs of tokens: whose each is, and its number."""
    lengths = [len(subject.tokens) for subject in subjects]
    tokens = itertools.chain.from_iterable(subject.tokens for subject in subjects)
    hashes = np.fromiter(map(hash, tokens), np.int64, sum(lengths))
    owner, count = np.repeat(np.arange(len(subjects)), lengths), max(len(hashes) - _PHRASE + 1, 0)
    phrase = np.zeros(count, np.int64)
    for place in range(_PHRASE):
        phrase = phrase * 1_000_003 + hashes[place : place + count]
    within = owner[:count] == owner[len(owner) - count :]
    # With the owner in its low bits, one plain sort orders the phrases and finds the repeats.
    bits = len(subjects).bit_length()
    keys = np.sort((phrase << bits | owner[:count])[within])
    keys = keys[np.diff(keys, prepend=keys[:1] - 1) != 0]
    return keys & ((1 << bits) - 1), np.cumsum(np.diff(keys >> bits, prepend=keys[:1] >> bits) != 0)


def shared_person(cohort: Cohort) -> dict[str, list[Pair]]:
    """By column, those to whom a column named like a person's id gives one value."""
    found = {}
    for column in filter(_PERSON.fullmatch, cohort.covariates):
        people: dict[str, list[Subject]] = defaultdict(list)
        for subject in cohort.subjects:
            for cell in subject.covariates.get(column, ()):
                people[word_key(cell)] += [] if is_missing(cell) else [subject]
        pairs = [pair for own in people.values() for pair in itertools.pairwise(own)]
        if pairs and len(people) > max(4, len(cohort) // 20):  # fewer values are groups
            found[column] = pairs
    return found


def suspicions(cohort: Cohort) -> tuple[list[str], list[str]]:
    """Flags, which name no one, and notices of who is meant."""
    flags, notices = [], []
    if pairs := shared_words(cohort.subjects):
        flags.append(
            f"Suspected duplicates: {_count(pairs)} subjects have the same transcript as another, "
            "or nearly. If one person has two ids, the scores are too high."
        )
        notices += [
            f"{a.place} and {b.place} have the same transcript, or nearly" for a, b in pairs
        ]
    for column, pairs in shared_person(cohort).items():
        flags.append(
            f"Suspected duplicates: {_count(pairs)} subjects share their {column} with another. If "
            f"that names the person, the scores are too high: give --columns 'subject={column}'."
        )
    return flags, notices


def _count(pairs: list[Pair]) -> int:
    return len({id(subject) for pair in pairs for subject in pair})
