"""The JSON at the head of everything that users keep: results, models and exported features."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lexjax.errors import InputError

FORMAT_VERSION = 2


def manifest_bytes(content: Mapping[str, Any]) -> bytes:
    stored = {"format_version": FORMAT_VERSION, **content}
    return (json.dumps(stored, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def parse_manifest(files: Mapping[str, bytes], path: Path, what: str) -> tuple[int, dict[str, Any]]:
    """The version and content of one of a folder's files, unless it is absent, damaged or new."""
    if path.name not in files:
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}")
    try:
        stored = json.loads(files[path.name])
        newer = (version := stored.pop("format_version")) > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged(path) from None
    if newer:
        raise InputError(f"{path} has a newer format than version {FORMAT_VERSION}; upgrade lexjax")
    return version, stored


def is_manifest(path: Path, *keys: str) -> bool:
    """Whether lexjax wrote the file, going by its keys."""
    try:
        return {*keys} <= parse_manifest({path.name: path.read_bytes()}, path, "")[1].keys()
    except InputError:
        return False


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged or missing; copy it again from where it was made")
