"""Writing files so that a reader, or a crash, never meets half of one."""

import contextlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from lexjax.errors import InputError

PathLike = str | os.PathLike[str]


def writable(folder: Path, mode: int = 0o777) -> Path:
    """Made at the start, so that hours of work do not end at a folder that cannot be written."""
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return folder
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_together(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Replace a set of files in `folder`, and leave its other files alone.

    No file system swaps several files at once. So the new ones are written in full beside the
    old, and every old one moves aside before any new one moves in: the folder never holds a
    mixture. A swap that was cut short is undone, here or by the next call.
    """
    new, old = folder / ".incoming", folder / ".outgoing"
    _undo_swap(folder, new, old, contents)
    new.mkdir(parents=True)
    try:
        for name, content in contents.items():
            (new / name).write_bytes(content.encode() if isinstance(content, str) else content)
        old.mkdir()
        for name in contents:
            if (folder / name).exists():
                (folder / name).replace(old / name)
        for name in contents:
            (new / name).replace(folder / name)
    finally:
        _undo_swap(folder, new, old, contents)


def _undo_swap(folder: Path, new: Path, old: Path, names: Iterable[str]) -> None:
    if old.exists() and any(new.glob("*")):
        for name in names:
            if not (new / name).exists() and (folder / name).exists():
                (folder / name).replace(new / name)
        for file in list(old.iterdir()):
            file.replace(folder / file.name)
    shutil.rmtree(old, ignore_errors=True)
    shutil.rmtree(new, ignore_errors=True)
