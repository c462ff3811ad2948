"""Reading a user's text file."""

from pathlib import Path

from lexjax.errors import InputError


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, or an error that says what is wrong and quotes none of it."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8")
    return text
