"""The record of an evaluation: enough to say what was run, on what, and where."""

import contextlib
import dataclasses
import datetime
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

import lexjax
from lexjax.evaluation.plan import Plan
from lexjax.systems import System, Vote
from lexjax.training.devices import describe_devices

_PACKAGES = "jax jaxlib flax optax numpy scipy scikit-learn opensmile soundfile soxr"


def describe_system(system: System | Vote) -> dict[str, Any]:
    """Its settings, in the form that `systems` takes."""
    plain = {Path: str, tuple: list}
    settings = {"kind": system.kind, **dataclasses.asdict(system)}
    for name, value in settings.items():
        for kind, convert in plain.items():
            if isinstance(value, kind):
                settings[name] = convert(value)
    return settings


def describe_run(plan: Plan, confounder: str | None, preset: str | None) -> dict[str, Any]:
    cohort = plan.cohort
    versions = {"lexjax": lexjax.__version__, "python": platform.python_version()}
    for package in _PACKAGES.split():
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return {
        "settings": {
            "protocol": plan.protocol,
            "folds": len(plan.folds),
            "seeds": len(plan.seeds),
            "seed": plan.seeds.start,
            "confounder": confounder,
            "preset": preset,
        },
        "data": {
            "fingerprint": cohort.fingerprint(),
            "positive": cohort.positive,
            "negative": cohort.negative,
            "subjects": len(cohort),
            "positives": int(cohort.labels.sum()),
            "held_out": int(plan.held_out.sum()),
        },
        "versions": versions,
        "device": describe_devices(),
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
    }
