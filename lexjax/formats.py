"""The JSON at the head of everything that users keep: results, models and exported features."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lexjax.errors import InputError

FORMAT_VERSION = 1


def manifest_text(content: Mapping[str, Any]) -> str:
    stored = {"format_version": FORMAT_VERSION, **content}
    return json.dumps(stored, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def read_manifest(path: Path, what: str) -> dict[str, Any]:
    """What `manifest_text` was given, or an error if the file is absent, damaged or too new."""
    try:
        stored = json.loads(path.read_bytes())
        newer = stored.pop("format_version") > FORMAT_VERSION
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged(path) from None
    if newer:
        raise InputError(f"{path} has a newer format than version {FORMAT_VERSION}; upgrade lexjax")
    return stored


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged or missing; copy it again from where it was made")
