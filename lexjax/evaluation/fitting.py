"""One system through the sweep: from a cohort to held-out scores."""

import dataclasses
import functools
import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

import lexjax
from lexjax.cohort import Cohort
from lexjax.cohort.cache import digest
from lexjax.cohort.speech import refuse_unsplit_text
from lexjax.errors import raise_problems
from lexjax.evaluation.plan import Plan
from lexjax.systems import Prepared, System
from lexjax.systems.lineup import Lineup
from lexjax.systems.network import NetworkSystem, require_working_flax
from lexjax.training.checkpoint import SUFFIX, Checkpoint
from lexjax.training.devices import is_first_host
from lexjax.training.runs import Role, Run
from lexjax.training.sweeps import Watch, sweep

logger = logging.getLogger(__name__)

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {n:.1f}/{total} runs [{elapsed}, {remaining} left]"
_SURELY_ENOUGH = 0.2  # seconds of audio, for any of our systems


class Ready(NamedTuple):
    """A system with its data."""

    system: System
    prepared: Prepared
    content: str  # a digest of what the data was made from


def make_ready(system: System, cohort: Cohort) -> Ready:
    extractor = system.extractor()
    keys = extractor and [extractor.key(subject) for subject in cohort.subjects]
    content = digest(cohort.fingerprint(), cohort.rules, keys, system.own or system.files())
    return Ready(system, system.prepare(cohort), content)


def check_inputs(lineup: Lineup, plan: Plan) -> None:
    """Refuse, before anything is prepared, a system that too few subjects have input for."""
    systems = lineup.systems.items()
    if any(each[0].reads_tokens for _, each in systems):
        refuse_unsplit_text(plan.cohort)
    if any(isinstance(each[0], NetworkSystem) for _, each in systems):
        require_working_flax()
    _check(lineup, plan, {name: [s.has_input(plan.cohort) for s in each] for name, each in systems})


def rehearse(lineup: Lineup, plan: Plan) -> None:
    """Raise what `prepare_lineup` would, from the few subjects who could be found wanting."""
    cohort = plan.cohort
    brief = np.array([0 < subject.seconds < _SURELY_ENOUGH for subject in cohort.subjects])
    sizes = np.array([subject.seconds + len(subject.tokens) for subject in cohort.subjects])

    def usable(system: System) -> np.ndarray:
        has, extractor = system.has_input(cohort), system.extractor()
        tried = brief | system.own
        # An export may lack its array; a file or an encoder may be at fault.
        if (
            cohort.subjects[0].export
            or system.own
            or system.files()
            or (extractor and extractor.weights_digest)
        ):
            tried[np.argmin(np.where(has, sizes, np.inf))] = True
        if tried.any():
            has[tried] = system.prepare(cohort.select(tried)).usable
        return has

    _check(lineup, plan, {name: list(map(usable, each)) for name, each in lineup.systems.items()})


def prepare_lineup(lineup: Lineup, plan: Plan) -> dict[str, list[Ready]]:
    """Every candidate's data, or every reason why one of them could not be fitted."""
    cohort = plan.cohort
    ready = {}
    for name, candidates in lineup.systems.items():
        logger.info("Preparing %s", name)
        ready[name] = [make_ready(system, cohort) for system in candidates]
    _check(lineup, plan, {name: [r.prepared.usable for r in each] for name, each in ready.items()})
    return ready


def _check(lineup: Lineup, plan: Plan, usable: Mapping[str, Sequence[np.ndarray]]) -> None:
    affected: dict[str, dict[str, None]] = {}
    for name, candidates in lineup.systems.items():
        for system, has in zip(candidates, usable[name], strict=True):
            cells, nested = system.mitigation != "none", name in lineup.nested
            problems = plan.shortages(has, cells=cells, nested=nested)
            for problem in problems if has.any() else [f"no subject has usable {system.needs}"]:
                affected.setdefault(problem, {})[name] = None
    raise_problems(f"{problem} (for {', '.join(names)})" for problem, names in affected.items())


def unscorable(name: str, ready: Ready, cohort: Cohort) -> Iterator[str]:
    """Notices of those who have input, and too little of it."""
    system = ready.system
    for subject in cohort.select(system.has_input(cohort) & ~ready.prepared.usable).subjects:
        yield f"{subject.place}: no usable {system.needs} for {name}, so no prediction"


@dataclasses.dataclass(frozen=True)
class Fitter:
    """Sweeps with a progress bar, and with checkpoints in a folder if there is one."""

    checkpoints: Path | None = None
    progress: bool = True

    def held_out(self, name: str, ready: Ready, runs: Run, *, details: bool) -> dict[str, Any]:
        """`scores` (runs, n), NaN for all but the held out; on request, `curve` and `masks` too."""
        system = ready.system

        def work(data: Any, chunk: Run, watch: Watch) -> dict[str, Any]:
            fits = system.fit(data, chunk, watch)
            found: dict[str, Any] = {"scores": system.score(data, chunk, fits, watch)}
            if details:
                masks = getattr(getattr(fits, "conditioner", None), "masks", None)
                found |= {"curve": getattr(fits, "curve", None), "masks": masks}
            return {key: value for key, value in found.items() if value is not None}

        runs = system.adopt(runs, ready.prepared.usable)
        found = self.sweep(name, ready, runs, work, self._path(ready, runs, details))
        return found | {"scores": np.where(runs.role == Role.SCORE, found["scores"], np.nan)}

    def sweep(
        self, name: str, ready: Ready, runs: Run, work: Callable, path: Path | None = None
    ) -> Any:
        hidden = None if self.progress and is_first_host() else True  # None: unless at a terminal
        data = ready.prepared.data
        with tqdm(
            total=len(runs.key), desc=name, bar_format=_BAR, leave=False, miniters=0, disable=hidden
        ) as bar:
            return sweep(
                work,
                data,
                runs,
                run_bytes=ready.system.run_bytes(data),
                checkpoint=Checkpoint(path),
                progress=functools.partial(_move, bar),
            )

    def _path(self, ready: Ready, runs: Run, details: bool) -> Path | None:
        """Named after all that decides the result but the device, so no stale work is found.

        We cannot tell whether a user's own code has changed, so that never resumes.
        """
        if self.checkpoints is None or ready.system.own:
            return None
        table = [hashlib.sha256(field.tobytes()).hexdigest() for field in runs]
        work = lexjax.__version__, ready.system.describe(), ready.content, table, details
        return self.checkpoints / f"{digest(*work)}{SUFFIX}"


def _move(bar: tqdm, runs_done: float) -> None:
    bar.n = runs_done
    bar.update(0)
