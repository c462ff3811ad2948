"""CHAT transcripts: who said which words, and when.

rustling finds the speakers and their main tiers. Its own words drop fillers and retracings, which
would move every later word, so the tiers are read here.
"""

from typing import Any

import regex

from lexjax.cohort.segments import Segment
from lexjax.cohort.speakers import Transcript
from lexjax.errors import InputError

# Editors turn a bullet's marks into dots, or drop them.
_BULLET = regex.compile(
    r"(?|[\x15\u2022][^\x15\u2022]*?(?:(\d+)_(\d+)-?)?[\x15\u2022]|(?<![^\s.?!\]])(\d+)_(\d+)(?!\S))"
)
_ITEM = regex.compile(r"\[[^\]]*\]|\+<|[<>]|[^\s<>\[\]]+")
_REPEAT = regex.compile(r"\[x\s*(\d{1,3})\s*\]")
# An omitted word, another speaker's word, the edge of a long event, a pause, or a linker.
_UNSPOKEN = regex.compile(r"0|&[*{}]|&=0|\([\d:.]*\)$|\+")
_AROUND_A_WORD = regex.compile(r"^(?:[⌈⌉⌊⌋]\d?|[^\p{L}\p{N}&(+↫'’])+")  # noqa: RUF001
# Overlap marks, a repeated segment, a form marker, marks of prosody, and all other signs.
_NOT_SPELLING = regex.compile(
    r"[⌈⌉⌊⌋]\d?|↫[^↫]*↫|[@$].*|[ˈˌːἩΫ]|[^\p{L}\p{M}\p{N}'’+_/-]"  # noqa: RUF001
)
_SPECIAL = {"www": "", "xx": "xxx", "yy": "xxx", "yyy": "xxx"}


def read_chat(text: str, source: str) -> Transcript:
    """Every utterance's words, each followed by its times."""
    from rustling.chat import CHAT

    # Without the dependent tiers, a fault in one costs nothing and quotes nothing in a warning.
    chat = CHAT.from_strs([text], strict=False, mor_tier=None, gra_tier=None)
    tiers = [
        (utterance.participant.strip().upper(), (utterance.tiers or {})[utterance.participant])
        for utterance in chat.utterances()
        if utterance.participant
    ]
    declared: list[Any] = list(chat.participants())
    roles = {code: "" for code, _ in tiers} | {p.code.upper(): p.role.casefold() for p in declared}
    if not roles:
        raise InputError(f"{source} is not CHAT, as it has no speakers; name plain text .txt")
    turns = []
    for code, tier in tiers:
        turns.append(Segment(speaker=code, text=spoken_words(tier)))
        turns += [
            Segment(speaker=code, start=int(start) / 1000, end=int(end) / 1000)
            for start, end in _BULLET.findall(tier)
            if start
        ]
    return Transcript(turns, roles)


def spoken_words(tier: str) -> str:
    """A main tier as plain text.

    >>> spoken_words("&-uh <the dog> [//] no [x 2] tat [: cat] &=laughs sittin(g) .")
    'uh the dog no no tat [laughs] sitting .'
    """
    words: list[str] = []
    groups: list[int] = []  # where each open <group> starts
    last = 0  # where the latest word or group starts
    for item in _ITEM.findall(_BULLET.sub(" ", tier).replace("-&=", " &=")):
        if item == "<":
            groups.append(len(words))
        elif item == ">":
            last = groups.pop() if groups else last
        elif repeat := _REPEAT.fullmatch(item):
            words[last:] = [" ".join(words[last:] * int(repeat[1]))]
            last = len(words)  # a second count would multiply the first
        elif not item.startswith("["):
            last = len(words)
            words.append(_word(item))
    return " ".join(" ".join(words).split())


def _word(item: str) -> str:
    if item in ".?!,":
        return item
    item = _AROUND_A_WORD.sub("", item)
    if _UNSPOKEN.match(item):
        return ""
    if item.startswith("&="):
        return f"[{item[2:42] or 'event'}]"
    word = regex.sub("[+_]", " ", _NOT_SPELLING.sub("", item)).strip(" -")
    return _SPECIAL.get(word.lower(), word)
