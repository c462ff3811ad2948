"""CHAT transcripts: who said which words, and when.

rustling finds the speakers and their main tiers. Its own words drop fillers and retracings, which
would move every later word, so the tiers are read here.
"""

from pathlib import Path
from typing import Any, NamedTuple

import regex

from lexjax.cohort.text import read_text
from lexjax.errors import InputError

_BULLET = regex.compile(r"\x15[^\x15]*?(?:(\d+)_(\d+)-?)?\x15")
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


class Turn(NamedTuple):
    participant: bool
    text: str  # the words as spoken, with events in brackets
    spans: list[tuple[float, float]]  # seconds


def read_chat(path: Path, speaker: str | None = None) -> list[Turn]:
    """Every utterance. The participant is `speaker`, else PAR, else found by role."""
    from rustling.chat import CHAT

    # Without the dependent tiers, a fault in one costs nothing and quotes nothing in a warning.
    chat = CHAT.from_strs([read_text(path)], strict=False, mor_tier=None, gra_tier=None)
    tiers = [
        (utterance.participant.strip().upper(), (utterance.tiers or {})[utterance.participant])
        for utterance in chat.utterances()
        if utterance.participant
    ]
    declared: list[Any] = list(chat.participants())
    roles = {code: "" for code, _ in tiers} | {p.code.upper(): p.role.casefold() for p in declared}
    chosen = _participant(path, roles, speaker)
    return [Turn(code == chosen, spoken_words(tier), _spans(tier)) for code, tier in tiers]


def _participant(path: Path, roles: dict[str, str], speaker: str | None) -> str:
    if not roles:
        raise InputError(f"{path} is not CHAT, as it has no speakers; name plain text .txt")
    if (code := (speaker or "PAR").strip().lstrip("*").upper()) in roles:
        return code
    likely = [c for c, role in roles.items() if role == "participant" or role.startswith("target_")]
    if len(likely) == 1 and not speaker:
        return likely[0]
    fault = f"has no speaker {speaker}" if speaker else "does not say who the participant is"
    raise InputError(f"{path} {fault}; name one of {', '.join(roles)} as the speaker")


def _spans(tier: str) -> list[tuple[float, float]]:
    return [(int(start) / 1000, int(end) / 1000) for start, end in _BULLET.findall(tier) if start]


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
