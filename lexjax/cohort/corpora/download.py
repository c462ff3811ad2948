"""What the corpus readers share: finding files, reading label tables, and listing repairs."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from lexjax.cohort.decoding import duration
from lexjax.cohort.grid import read_grid
from lexjax.cohort.text import fold_case
from lexjax.errors import InputError
from lexjax.files import atomic

Entry = dict[str, Any]  # a row of the cohort table

REPAIRS = "labels", "offsets", "interruptions", "order", "spans"
_ROUNDING = 0.01


class Download:
    """The files beneath a folder, and an account of what was wrong with them."""

    def __init__(
        self, folder: Path, unpacked: Path, skipped: Sequence[str], overwrite: bool
    ) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; unpack the download, and name its folder")
        self.repairs: list[str] = []
        self.gaps: list[str] = []
        self._unpacked, self._skipped, self._overwrite = unpacked, skipped, overwrite
        self._files = sorted(_walk(folder.resolve()), key=lambda path: (len(path.parts), path))

    def find(self, pattern: str) -> dict[str, Path]:
        """The files whose path ends like this, in any letter case, by the pattern's first group.

        Of several copies, the least deep is taken.
        """
        found: dict[str, Path] = {}
        for path in self._files:
            if match := re.search(rf"(?i)/(?:{pattern})$", path.as_posix()):
                found.setdefault(match[1].upper(), path)
        return dict(sorted(found.items()))

    def refuse_output_inside(self, files: Iterable[Path], levels: int) -> None:
        """Refuse a table beneath the corpus, whose root is `levels` folders above these files."""
        for path in files:
            if self._unpacked.is_relative_to(
                root := path.parents[min(levels, len(path.parents) - 1)]
            ):
                raise InputError(
                    f"lexjax writes nothing into the corpus; choose --out outside {root}"
                )

    def unpack(self, archive: Path, pattern: str) -> Path | None:
        """The member with such a name, copied to a folder beside the table if it is not there."""
        try:
            with zipfile.ZipFile(archive) as contents:
                for member in contents.infolist():
                    name = PurePosixPath(member.filename).name
                    if re.fullmatch(f"(?i){pattern}", name) and "__MACOSX" not in member.filename:
                        target = self._unpacked / name
                        if target.exists() and _checksum(target) == member.CRC:
                            return target
                        self.refuse_to_replace(target)
                        with atomic(target) as file:
                            shutil.copyfileobj(contents.open(member), file)
                        return target
        except (zipfile.BadZipFile, zlib.error, EOFError):
            self.note(f"{archive.name} is incomplete or damaged; download it again")
        return None

    def refuse_to_replace(self, path: Path) -> None:
        if os.path.lexists(path) and not self._overwrite:
            raise InputError(
                f"{path} is there and differs; choose another name, or give --overwrite"
            )

    def repair(self, kind: str, what: str) -> bool:
        """Whether to make a repair. It is listed either way."""
        if kind in self._skipped:
            self.note(f"{kind} left unrepaired: {what}")
            return False
        self.repairs.append(f"{kind}: {what}")
        return True

    def note(self, gap: str) -> None:
        if gap not in self.gaps:
            self.gaps.append(gap)

    def duration(self, audio: Path | None) -> float | None:
        """In seconds, or None for a file that is absent or did not download whole."""
        try:
            if audio:
                return duration(audio)
        except InputError as error:
            self.note(str(error))
        return None

    def with_audio(self, subject: str, turns: list[Entry], audio: Path | None) -> list[Entry]:
        """Turns with the recording that their spans lie in. Without one, only words are kept."""
        if (length := self.duration(audio)) is None:
            self.note(f"{subject} has no usable recording")
        late = sum(turn.get("end", 0) > length + _ROUNDING for turn in turns) if length else 0
        clip = late and self.repair("spans", f"{subject}: cut {late} spans at the recording's end")
        entries = []
        for turn in turns:
            start, end = turn.get("start", 0), turn.get("end", 0)
            end = min(end, length) if clip and length else end
            if length and start < end:
                entries.append(turn | {"audio": audio, "start": start, "end": end})
            elif turn.get("text"):
                entries.append(untimed(turn))
        return entries


def untimed(turn: Entry) -> Entry:
    return {key: value for key, value in turn.items() if key not in ("start", "end")}


def read_records(path: Path, *keys: str) -> list[dict[str, str]]:
    """The rows of a table whose header has one of these columns, by lower-case name."""
    grid = read_grid(path, lambda names: len(names) > 1 and bool(names & set(keys)))
    if not grid:
        raise InputError(f"{path} has no header with {keys[0]}; download it again")
    header = list(map(fold_case, grid[0][1]))
    return [dict.fromkeys(header, "") | dict(zip(header, c, strict=False)) for _, c in grid[1:]]


def _walk(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link back up
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [f for f in folders if f.upper() != "__MACOSX" and not f.endswith("-unpacked")]
        yield from (Path(parent, name) for name in files if not name.startswith("._"))


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
