"""A cohort's prepared features in one folder, which needs neither the recordings nor openSMILE."""

import dataclasses
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from lexjax.cohort.cache import Cache, digest, file_digest
from lexjax.cohort.features import Extractor
from lexjax.cohort.rules import FORMAT_1, Rules
from lexjax.cohort.samples import Cohort, Recording, Subject
from lexjax.errors import InputError
from lexjax.files import atomic, read_together, refuse_foreign, sole_writer, writable
from lexjax.formats import damaged, is_manifest, manifest_bytes, parse_manifest
from lexjax.threads import on_all_cores

PERSONAL_DATA = (
    "The export is still personal data: it holds what each person said, and filtered signals in "
    "which speech and voices can be recognised. Protect it as you do the recordings."
)
_MANIFEST, _ARRAYS = "features.json", "subjects"
_NOT_EXPORTED = "text", "segments", "interviewer", "export", "recordings"


def write_export(cohort: Cohort, extractors: Iterable[Extractor], folder: Path) -> None:
    """Files are named after their content and the manifest goes last, so a crash spoils nothing."""
    if any(s.export and s.export.parents[1].resolve() == folder.resolve() for s in cohort.subjects):
        raise InputError(f"{folder} holds the features that are being read; choose another folder")
    with sole_writer(writable(folder, 0o700)):
        refuse_foreign([folder / _MANIFEST], lambda path: is_manifest(path, "subjects", "checksum"))
        current = _write(cohort, {extractor.name: extractor for extractor in extractors}, folder)
        for path in (folder / _ARRAYS).glob("*.safetensors"):
            if path.stem not in current and file_digest(path) == path.stem:  # so it is ours
                path.unlink()


def _write(cohort: Cohort, distinct: dict[str, Extractor], folder: Path) -> set[str]:
    def write(subject: Subject) -> dict[str, Any]:
        arrays = {name: each.of(subject, cohort.cache) for name, each in distinct.items()}
        content = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        name = hashlib.sha256(content).hexdigest()
        with atomic(_arrays_of(folder, name), private=True) as file:
            file.write(content)
        recordings = [_fields(recording, ["path"]) for recording in subject.recordings]
        return _fields(subject, _NOT_EXPORTED) | {"recordings": recordings, "arrays": name}

    subjects = list(on_all_cores(write, cohort.subjects))
    names = {name: extractor.names(cohort) for name, extractor in distinct.items()}
    weights = {name: found for name, each in distinct.items() if (found := each.weights(cohort))}
    rules = cohort.rules._asdict()
    content = {"features": names, "subjects": subjects, "weights": weights, "rules": rules}
    checksum = digest(*content.values())
    with atomic(folder / _MANIFEST, private=True) as file:
        file.write(manifest_bytes({"notice": PERSONAL_DATA, **content, "checksum": checksum}))
    return {subject["arrays"] for subject in subjects}


def read_export(folder: Path, cache: Cache) -> Cohort:
    what, path = "a table, nor a folder of exported features", folder / _MANIFEST
    version, stored = parse_manifest(read_together(folder, [_MANIFEST]), path, what)
    parts = [stored[key] for key in ("features", "subjects", "weights", "rules") if key in stored]
    if stored.get("checksum") != digest(*parts):
        raise damaged(path)
    if version == 1:
        stored |= {"weights": {}, "rules": FORMAT_1._asdict()}

    def read(entry: dict[str, Any]) -> Subject:
        path = _arrays_of(folder.absolute(), entry.pop("arrays"))
        if not path.is_file() or file_digest(path) != path.stem:
            raise damaged(path)
        recordings = tuple(Recording(**_frozen(each)) for each in entry.pop("recordings"))
        return Subject(**_frozen(entry), recordings=recordings, export=path)

    subjects = tuple(on_all_cores(read, stored["subjects"]))
    return Cohort(
        subjects,
        "",
        "",
        cache,
        feature_names=stored["features"],
        feature_weights=stored["weights"],
        rules=Rules(**stored["rules"]),
    )


def _arrays_of(folder: Path, name: str) -> Path:
    return folder / _ARRAYS / f"{name}.safetensors"


def _fields(item: Any, but: Iterable[str]) -> dict[str, Any]:
    return {f.name: getattr(item, f.name) for f in dataclasses.fields(item) if f.name not in but}


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
