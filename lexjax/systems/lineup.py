"""From the names and settings that a user gave to the systems that will run."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lexjax.cohort import Cohort
from lexjax.errors import InputError, raise_problems
from lexjax.systems.base import System
from lexjax.systems.catalogue import DEFAULT_SYSTEMS, KINDS, PRESETS
from lexjax.systems.vote import Vote

Entry = Mapping[str, Any] | System | Vote
Systems = str | Sequence[str] | Mapping[str, Entry]

_FEWEST_FOR_A_VOTE = 3  # with two, the rule is a logical AND


class Lineup(NamedTuple):
    systems: dict[str, System]
    votes: dict[str, Vote]
    notices: list[str]


def make_lineup(
    cohort: Cohort,
    systems: Systems | None,
    preset: str | None,
    shared: Mapping[str, Any],
    *,
    confounded: bool,
) -> Lineup:
    """Build every system, with its mitigation and each vote's members settled.

    Args:
        shared: settings for every system that has them. Only a preset's own settings outrank them.
        confounded: whether a confounder is named.
    """
    entries = _entries(cohort, systems, preset)
    known = sorted({name for kind in KINDS.values() for name in kind.names()})
    problems = [
        f"there is no setting {name!r}; the settings are {', '.join(known)}"
        for name in shared
        if name not in known
    ]
    built, notices = {}, []
    for name, entry in entries.items():
        pinned = entry if preset and isinstance(entry, Mapping) else {}
        notices += [f"the preset keeps its own {key}" for key in shared if key in pinned]
        try:
            built[name] = _build(name, entry, {**shared, **pinned})
        except InputError as error:
            problems += [f"{name}: {problem}" for problem in error.problems]
    raise_problems(problems)
    notices += [
        f"none of these systems has the setting {key}"
        for key in shared
        if not any(key in system.names() for system in built.values())
    ]

    fitted = {name: system for name, system in built.items() if isinstance(system, System)}
    votes = {name: vote for name, vote in built.items() if isinstance(vote, Vote)}
    built_in = tuple(name for name, system in fitted.items() if type(system) in KINDS.values())
    if len(built_in) >= _FEWEST_FOR_A_VOTE and not (votes or preset or "vote" in fitted):
        votes["vote"] = Vote()
    votes = {n: Vote(members=built_in) if v.members is None else v for n, v in votes.items()}
    raise_problems(_faults(fitted, votes, confounded))

    if unmasked := [n for n, system in fitted.items() if system.masked and not system.maskable]:
        notices.append(
            f"masks need acoustic features, so these run unmasked: {', '.join(unmasked)}"
        )
    for name, system in fitted.items():
        if name in unmasked or system.mitigation is None:
            balanced = confounded and name not in unmasked
            fitted[name] = dataclasses.replace(system, mitigation="balance" if balanced else "none")
    return Lineup(fitted, votes, list(dict.fromkeys(notices)))


def _entries(cohort: Cohort, systems: Systems | None, preset: str | None) -> Mapping[str, Entry]:
    if preset is not None:
        if systems is not None:
            raise InputError("a preset names its own systems: give the preset or the systems")
        if preset not in PRESETS:
            raise InputError(f"there is no preset {preset!r}; there is {', '.join(PRESETS)}")
        return PRESETS[preset]
    if systems is None:
        needs = {name: getattr(KINDS[name], "needs", "") for name in DEFAULT_SYSTEMS}
        systems = [name for name in DEFAULT_SYSTEMS if cohort.having(needs[name]).any()]
        if not systems:
            raise InputError("no subject has usable data in a column audio, transcript or text")
    if not systems:
        raise InputError("name at least one system")
    if isinstance(systems, Mapping):
        return systems
    return {name: {} for name in ([systems] if isinstance(systems, str) else systems)}


def _build(name: str, entry: Entry, shared: Mapping[str, Any]) -> System | Vote:
    if isinstance(entry, System | Vote):
        kind, settings = type(entry), {key: getattr(entry, key) for key in entry.names()}
    elif isinstance(entry, Mapping):
        settings = dict(entry)
        chosen = str(settings.pop("kind", "vote" if "members" in settings else name))
        if chosen not in KINDS:
            raise InputError(f"there is no system {chosen!r}; the systems are {', '.join(KINDS)}")
        kind = KINDS[chosen]
    else:
        raise InputError(f"its settings must be a table of names and values, not {entry!r}")
    return kind.from_mapping(settings | {k: v for k, v in shared.items() if k in kind.names()})


def _faults(
    systems: Mapping[str, System], votes: Mapping[str, Vote], confounded: bool
) -> Iterator[str]:
    for system in systems.values():
        if system.mitigation in ("balance", "wasserstein") and not confounded:
            yield f"the mitigation {system.mitigation} needs a confounder: name its column"
    for name, vote in votes.items():
        members = vote.members or ()
        if len(set(members)) < max(len(members), 2):
            yield f"{name}: a vote needs two or more members, each named once"
        for member in members:
            if member not in systems:
                yield f"{name}: its member {member!r} is not among the fitted systems"
