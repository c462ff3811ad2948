"""A model's two files. They hold arrays and JSON, and nothing that runs."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from lexjax import lexical, models
from lexjax.cohort.cache import digest, file_digest
from lexjax.cohort.rules import FORMAT_1
from lexjax.errors import InputError
from lexjax.files import read_together, refuse_foreign, replace_together
from lexjax.formats import damaged, is_manifest, manifest_bytes, parse_manifest
from lexjax.schema import migrate_data
from lexjax.systems.base import System
from lexjax.systems.catalogue import is_own
from lexjax.systems.lineup import Entry, build_candidates
from lexjax.training import conditioning, heads, steps, vectors

_MANIFEST, _ARRAYS = "model.json", "model.safetensors"
# These names, and those of their fields, are part of the format.
_PARTS: dict[str, Any] = {
    "vectors": vectors.VectorFit,
    "network": steps.NetworkFit,
    "conditioner": conditioning.Conditioner,
    "scaler": models.Scaler,
    "lexicons": lexical.Lexicons,
    "bag": lexical.Bag,
    "linear": models.Linear,
    "radial basis": models.RadialBasis,
    "two layers": models.TwoLayers,
    "tree": models.DecisionTree,
    "training set": heads.TrainingSet,
    "mapping": dict,
}
_NAMES = {kind: name for name, kind in _PARTS.items()}

Members = dict[str, System]
Files = dict[str, dict[str, str]]  # by system and setting, the text of each that is a file


def write_model(
    folder: Path, systems: Members, fits: Mapping[str, Any], record: Any, files: Files
) -> None:
    arrays: dict[str, np.ndarray] = {}
    described = {
        name: {
            "settings": system.describe(),
            "own": is_own(system),
            "files": files.get(name, {}),
            "fit": _encode(fits.get(name), str(index), arrays),
        }
        for index, (name, system) in enumerate(systems.items())
    }
    content, body = {"systems": described, "record": record}, save(arrays)
    manifest = manifest_bytes(content | {"checksums": _checksums(content, body)})
    replace_together(folder, {_MANIFEST: manifest, _ARRAYS: body}, check_folder, private=True)


def check_folder(folder: Path) -> None:
    """Refuse unless the files that a model would replace are those of an earlier one."""

    def is_ours(path: Path) -> bool:
        if not ((manifest := folder / _MANIFEST).is_file() and is_manifest(manifest, "checksums")):
            return False
        return path == manifest or file_digest(path).encode() in manifest.read_bytes()

    refuse_foreign([folder / _MANIFEST, folder / _ARRAYS], is_ours)


def read_model(
    folder: Path, own: Mapping[str, Entry]
) -> tuple[Members, dict[str, Any], Any, Files]:
    stored = read_together(folder, [_MANIFEST, _ARRAYS])
    version, content = parse_manifest(stored, folder / _MANIFEST, "a saved model")
    body, expected = stored.get(_ARRAYS, b""), content.pop("checksums", None)
    for name, found in _checksums(content, body).items():
        if not isinstance(expected, dict) or expected.get(name) != found:
            raise damaged(folder / name)
    if version == 1:
        _migrate_format_1(content)
    arrays, described = load(body), content["systems"]
    systems = {name: _rebuild(name, entry, own) for name, entry in described.items()}
    fits = {name: _decode(e["fit"], arrays) for name, e in described.items() if e["fit"]}
    return systems, fits, content["record"], {name: e["files"] for name, e in described.items()}


def _migrate_format_1(content: dict[str, Any]) -> None:
    content["record"] |= {"rules": FORMAT_1._asdict(), "weights": {}}
    migrate_data(content["record"]["data"])
    for entry in content["systems"].values():
        if entry["settings"]["kind"] in ("la-a", "la-ac", "bow"):
            entry["settings"]["min_subjects"] = 1


def _checksums(content: Any, body: bytes) -> dict[str, str]:
    return {_MANIFEST: digest(content), _ARRAYS: hashlib.sha256(body).hexdigest()}


def _rebuild(name: str, entry: dict[str, Any], own: Mapping[str, Entry]) -> System:
    settings = entry["settings"]
    if not entry["own"]:
        return build_candidates(name, settings, {})[0]
    if name not in own:
        raise InputError(
            f"{name} is a system of your own, and a file holds no code; in Python, call "
            f"load_model(folder, systems={{{name!r}: ...}}) with what you gave to train"
        )
    # The stored settings say which of a list was chosen, and how the mitigation was settled.
    plain = {key: value for key, value in settings.items() if not isinstance(value, dict)}
    for candidate in build_candidates(name, own[name], plain):
        theirs = candidate.describe()
        if all(theirs.get(key) == value for key, value in settings.items() if key not in plain):
            return candidate
    raise InputError(f"{name} was trained with other objects: {entry['settings']}")


def _encode(tree: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """The tree as JSON, with words in place and other arrays by their name in `arrays`."""
    if tree is None:
        return None
    if isinstance(tree, np.ndarray | np.generic):
        if tree.dtype.kind == "U":
            return {"words": tree.tolist()}
        arrays[path] = np.array(tree, order="C")
        return {"array": path}
    if type(tree) not in _NAMES:
        raise InputError(f"cannot save a {type(tree).__name__}; a fit may hold arrays and dicts")
    fields = tree if isinstance(tree, dict) else tree._asdict()
    encoded = {key: _encode(value, f"{path}/{key}", arrays) for key, value in fields.items()}
    return {"part": _NAMES[type(tree)], "fields": encoded}


def _decode(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if node is None:
        return None
    if "part" in node:
        return _PARTS[node["part"]](**{k: _decode(v, arrays) for k, v in node["fields"].items()})
    return arrays[node["array"]] if "array" in node else np.array(node["words"], str)
