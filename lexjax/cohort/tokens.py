"""From text to tokens, normalised as in Villatoro-Tello et al. (2021)."""

import functools
import itertools
import sys
import unicodedata
from collections.abc import Callable

import regex

from lexjax.cohort.rules import CURRENT, Rules

NON_SPEECH, NUMBER = "<non-speech>", "<number>"

_APOSTROPHES = regex.compile("[\u2018\u2019\u02bc\u00b4`]")
_INVISIBLE = regex.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_HAN = regex.compile(r"\p{Han}\p{M}*")
_LETTER = r"[\p{L}\p{M}\p{N}\u200c\u200d]"


def _token_pattern(alone: str, letter: str) -> regex.Pattern[str]:
    return regex.compile(
        rf"""(?P<number> <number> | (?>\p{{Nd}}+ (?:[.,:]\p{{Nd}}+)*) (?!{letter}) )
           | (?P<event> <[^\s<>][^<>\n]{{0,60}}> | \[[^\[\]\n]{{1,60}}\] )
           | (?=[\p{{L}}\p{{N}}]) (?P<word> {alone} | {letter}+ (?:'{letter}+)* )""",
        regex.VERBOSE | regex.V1,
    )


_TOKEN = {
    1: _token_pattern("(?!)", _LETTER),
    2: _token_pattern(_HAN.pattern, rf"[{_LETTER}--\p{{Han}}]"),
}
_IRREGULAR = {
    "can't": ["can", "not"],
    "cannot": ["can", "not"],
    "won't": ["will", "not"],
    "shan't": ["shall", "not"],
    "ain't": ["is", "not"],
    "let's": ["let", "us"],
    "y'all": ["you", "all"],
}
_ENDINGS = {"n't": "not", "'ll": "will", "'re": "are", "'ve": "have", "'m": "am", "'d": "would"}
# After any other word, 's may be a possessive, which stays one token.
_TAKE_IS = regex.compile("he|she|it|that|there|here|what|who|where|when|why|how")
# Other languages have these endings too, as in the Dutch geeft'm and van't.
_ENGLISH_BEFORE = {
    "'m": regex.compile("i"),
    "n't": regex.compile(
        "do|does|did|is|are|was|were|has|have|had|could|would|should|must|need|might|may|dare|ought"
    ),
}
_JAPANESE = r"[\p{Hiragana}\p{Katakana}\p{Han}\u30fc]"
_SOUTHEAST_ASIAN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LONGER_THAN_A_WORD = regex.compile(f"({_JAPANESE}{{12,}})|{_SOUTHEAST_ASIAN}{{20,}}")


def tokenise(text: str, rules: Rules = CURRENT) -> list[str]:
    """Lower-case tokens without punctuation. Fillers stay, since position drives the score.

    >>> tokenise("Um, we'll see Ann's 2 cats [laughs]")
    ['um', 'we', 'will', 'see', "ann's", '<number>', 'cats', '<non-speech>']
    >>> tokenise("睡了3天")
    ['睡', '了', '<number>', '天']
    """
    text, tokens_of = normalised(text, rules), _tokens_under(rules)
    if "<" in text or "[" in text:  # only an event can hold a space
        return _tokens(rules, text)
    return list(itertools.chain.from_iterable(map(tokens_of, text.split())))


@functools.cache
def _tokens_under(rules: Rules) -> Callable[[str], list[str]]:
    return functools.lru_cache(1 << 16)(functools.partial(_tokens, rules))  # most words recur


def _tokens(rules: Rules, text: str) -> list[str]:
    return [
        sys.intern(token)  # a large cohort has millions
        for number, event, word in _TOKEN[rules.words].findall(text)
        for token in ([NUMBER] if number else [NON_SPEECH] if event else _expand(word, rules))
    ]


def normalised(text: str, rules: Rules = CURRENT) -> str:
    if text.isascii():
        return text.replace("`", "'").lower()
    plain = _APOSTROPHES.sub("'", _INVISIBLE.sub("", text)).lower()
    if rules.words > 1:
        plain = plain.replace("i\u0307", "i")  # what the Turkish İ lowers to
    return unicodedata.normalize("NFC", plain)


def _expand(word: str, rules: Rules) -> list[str]:
    if "'" not in word or word in _IRREGULAR:
        return _IRREGULAR.get(word, [word])
    if word.endswith("'s") and _TAKE_IS.fullmatch(word[:-2]):
        return [word[:-2], "is"]
    for ending, full in _ENDINGS.items():
        if word.endswith(ending) and (stem := word.removesuffix(ending)):
            hosts = _ENGLISH_BEFORE.get(ending)
            if rules.words == 1 or (hosts.fullmatch(stem) if hosts else stem.isascii()):
                return [*tokenise(stem, rules), full]
    return [word]


def has_han(token: str) -> bool:
    return bool(_HAN.search(token))


def lacks_spaces(text: str) -> bool:
    """Whether much of it is Japanese, Thai or the like that has not been split into words."""
    runs = () if text.isascii() else _LONGER_THAN_A_WORD.finditer(text)
    return 4 * sum(len(run[0]) for run in runs if not run[1] or _KANA.search(run[1])) > len(text)
