"""Reading a user's text: a file, a word or a number, as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lexjax.cohort import limits
from lexjax.errors import InputError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", ".", "?"}


def read_text(path: Path, most: int = limits.TRANSCRIPT_BYTES) -> str:
    """The text of a UTF-8 file, or an error that says what is wrong and quotes none of it."""
    try:
        check_size(path, path.stat().st_size, most)
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8")
    return text


def unreadable(path: Path, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{path} does not exist; correct the path")
    return InputError(f"cannot read {path} ({error.strerror}); check the path and its permissions")


def check_size(path: Path, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path} is past the limit of {most // 10**6} MB; is it the right file?")


def tidy(word: str) -> str:
    return unicodedata.normalize("NFC", " ".join(word.split()))


def fold_case(word: str) -> str:
    return tidy(word).casefold()


def spellings(words: Iterable[str | None]) -> dict[str, str]:
    """The commonest spelling of each word that is not blank, whatever its letter case."""
    found: dict[str, str] = {}
    for word, _ in Counter(filter(None, words)).most_common():
        found.setdefault(fold_case(word), word)
    return found


def number(cell: str) -> float | None:
    """A number with a decimal point or comma, or None.

    >>> number("12,5"), number("89+")
    (12.5, None)
    """
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell.strip()) else None


def is_missing(cell: str) -> bool:
    """Whether a covariate is blank, or has one of the usual marks for a value not known."""
    return fold_case(cell) in _MISSING
