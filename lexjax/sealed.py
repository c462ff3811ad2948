"""Files that can be made again, each ending in a checksum so that a damaged one is."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from lexjax.files import atomic

SEAL_BYTES = 4
_START = 1  # not 0, under which a file of four zeros would pass
_AT_ONCE = 1 << 20


def write_sealed(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    checksum = _START
    with atomic(path) as file:
        for part in parts:
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(checksum.to_bytes(SEAL_BYTES))


def read_sealed(path: Path) -> bytes | None:
    """What was written, or None if the file is absent or damaged."""
    try:
        with path.open("rb") as file:
            content = file.read(max(os.fstat(file.fileno()).st_size - SEAL_BYTES, 0))
            return (
                content if file.read() == zlib.crc32(content, _START).to_bytes(SEAL_BYTES) else None
            )
    except FileNotFoundError:
        return None


def is_sealed(path: Path) -> bool:
    """Whether the file is there and whole. It may be larger than the memory."""
    checksum = _START
    try:
        with path.open("rb") as file:
            for left in range(os.fstat(file.fileno()).st_size - SEAL_BYTES, 0, -_AT_ONCE):
                checksum = zlib.crc32(file.read(min(left, _AT_ONCE)), checksum)
            return file.read() == checksum.to_bytes(SEAL_BYTES)
    except FileNotFoundError:
        return False
