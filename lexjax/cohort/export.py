"""A cohort's prepared features in one folder, which needs neither the recordings nor openSMILE."""

import dataclasses
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from lexjax.cohort.cache import Cache, digest, file_digest
from lexjax.cohort.features import Extractor
from lexjax.cohort.model import Cohort, Recording, Subject
from lexjax.files import atomic
from lexjax.formats import damaged, manifest_text, read_manifest
from lexjax.threads import on_all_cores

PERSONAL_DATA = (
    "The export is still personal data: it holds what each person said, and filtered signals in "
    "which speech and voices can be recognised. Protect it as you do the recordings."
)
_MANIFEST, _ARRAYS = "features.json", "subjects"
_NOT_EXPORTED = "text", "interviewer", "export", "recordings"


def write_export(cohort: Cohort, extractors: Iterable[Extractor], folder: Path) -> None:
    """Files are named after their content and the manifest goes last, so a crash spoils nothing."""
    distinct = {extractor.name: extractor for extractor in extractors}

    def write(subject: Subject) -> dict[str, Any]:
        arrays = {name: each.of(subject, cohort.cache) for name, each in distinct.items()}
        content = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        name = hashlib.sha256(content).hexdigest()
        with atomic(_arrays_of(folder, name)) as draft:
            draft.write_bytes(content)
        recordings = [_fields(recording, ["path"]) for recording in subject.recordings]
        return _fields(subject, _NOT_EXPORTED) | {"recordings": recordings, "arrays": name}

    subjects = list(on_all_cores(write, cohort.subjects))
    names = {name: extractor.names(cohort) for name, extractor in distinct.items()}
    content = {"features": names, "subjects": subjects, "checksum": digest(names, subjects)}
    with atomic(folder / _MANIFEST) as draft:
        draft.write_text(manifest_text({"notice": PERSONAL_DATA, **content}), encoding="utf-8")
    current = {subject["arrays"] for subject in subjects}
    for path in (folder / _ARRAYS).glob("*.safetensors"):
        if re.fullmatch("[0-9a-f]{64}", path.stem) and path.stem not in current:
            path.unlink()


def read_export(folder: Path, cache: Cache) -> Cohort:
    stored = read_manifest(folder / _MANIFEST, "a table, nor a folder of exported features")
    if stored.get("checksum") != digest(stored.get("features"), stored.get("subjects")):
        raise damaged(folder / _MANIFEST)

    def read(entry: dict[str, Any]) -> Subject:
        path = _arrays_of(folder.absolute(), entry.pop("arrays"))
        if not path.is_file() or file_digest(path) != path.stem:
            raise damaged(path)
        recordings = tuple(Recording(**_frozen(each)) for each in entry.pop("recordings"))
        return Subject(**_frozen(entry), recordings=recordings, export=path)

    subjects = tuple(on_all_cores(read, stored["subjects"]))
    return Cohort(subjects, "", "", cache, feature_names=stored["features"])


def _arrays_of(folder: Path, name: str) -> Path:
    return folder / _ARRAYS / f"{name}.safetensors"


def _fields(item: Any, but: Iterable[str]) -> dict[str, Any]:
    return {f.name: getattr(item, f.name) for f in dataclasses.fields(item) if f.name not in but}


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
