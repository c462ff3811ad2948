"""The record of a run: enough to say what was done, to what, and where."""

import contextlib
import dataclasses
import datetime
import importlib.metadata
import platform
from typing import Any

import lexjax
from lexjax.evaluation.plan import Design, Plan
from lexjax.training.devices import describe_devices

_PACKAGES = "jax jaxlib flax optax numpy scipy scikit-learn opensmile av soxr transformers"


def describe_run(plan: Plan, design: Design, preset: str | None) -> dict[str, Any]:
    cohort = plan.cohort
    versions = {"lexjax": lexjax.__version__, "python": platform.python_version()}
    for package in _PACKAGES.split():
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    settled = {"protocol": plan.protocol, "folds": len(plan.folds), "preset": preset}
    lists = {"covariates": list(design.covariates), "fold_names": list(plan.folds)}
    return {
        "settings": dataclasses.asdict(design) | settled | lists,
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
