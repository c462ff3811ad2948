"""Reading a user's text: a file, a word, a number or a time, as people type them."""

import contextlib
import functools
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from lexjax.cohort import limits
from lexjax.errors import InputError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_CLOCK = re.compile(r"(?:(\d+) days?,? ?)?(?:(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?))?")
_WHOLE_NUMBER = re.compile(r"(?<=\d)[.,]0{1,2}$")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "-", ".", "?"}
# What programs write for no value. Unlike `na` or `-`, no one says these or names a file so.
_NO_VALUE = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"}


def read_text(
    path: Path, most: int = limits.TRANSCRIPT_BYTES, *, encoding: str | None = None
) -> str:
    """The text of a file, or an error that says what is wrong and quotes none of it.

    Args:
        encoding: of a file that is neither UTF-8 nor UTF-16. No other can be told from its bytes.
    """
    try:
        check_size(path, path.stat().st_size, most)
        content = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    for name in filter(None, [json.detect_encoding(content), encoding]):
        with contextlib.suppress(UnicodeError):
            if "\0" not in (text := io.TextIOWrapper(io.BytesIO(content), name).read()):
                return text
    raise InputError(
        f"{path} is not {f'{encoding}, ' * bool(encoding)}UTF-8 or UTF-16 text; save it again as "
        "UTF-8, or name the encoding of tables and transcripts, as in --encoding windows-1252"
    )


def check_encoding(name: str | None) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), name or "utf-8")
    except LookupError:
        raise InputError(f"there is no encoding {name!r}; try windows-1252 or gb18030") from None


def unreadable(path: Path, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{path} does not exist; correct the path")
    return InputError(f"cannot read {path} ({error.strerror}); check the path and its permissions")


def check_size(path: Path, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path} is past the limit of {most // 10**6} MB; is it the right file?")


def tidy(word: str) -> str:
    return unicodedata.normalize("NFC", " ".join(word.split()))


@functools.lru_cache(maxsize=4096)  # labels, roles and speakers recur on every row
def fold_case(word: str) -> str:
    return tidy(word).casefold()


def without_point(word: str) -> str:
    """pandas writes 1 as 1.0 once its column has a blank."""
    return _WHOLE_NUMBER.sub("", word) if _NUMBER.fullmatch(word) else word


def word_key(word: str) -> str:
    """What the spellings of one value share."""
    return without_point(fold_case(word))


def spellings(words: Iterable[str | None], key: Callable[[str], str] = word_key) -> dict[str, str]:
    """The commonest spelling of each word that is not blank, by its key."""
    found: dict[str, str] = {}
    for word, _ in Counter(filter(None, words)).most_common():
        found.setdefault(key(word), word)
    return found


def number(cell: str) -> float | None:
    """A number with a decimal point or comma, or None.

    >>> number("12,5"), number("89+")
    (12.5, None)
    """
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell.strip()) else None


def seconds(cell: str) -> float | None:
    """A number of seconds, a time on a player's clock, or a pandas timedelta; else None.

    >>> seconds("2,5"), seconds("1:30"), seconds("0 days 01:00:00.25"), seconds("soon")
    (2.5, 90.0, 3600.25, None)
    """
    if not cell or not (clock := _CLOCK.fullmatch(cell)):
        return number(cell.removesuffix("s"))
    days, hours, minutes, rest = (number(part or "") or 0 for part in clock.groups())
    return ((24 * days + hours) * 60 + minutes) * 60 + rest


def is_missing(cell: str) -> bool:
    """Whether a covariate is blank, or has one of the usual marks for a value not known."""
    return fold_case(cell) in _MISSING


def has_no_value(cell: str) -> bool:
    """The same for a cell of words, a path or a label."""
    return not cell or cell in _NO_VALUE
