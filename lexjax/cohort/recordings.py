"""Decoding the audio that a table names, and saying which rows cannot be used."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lexjax.cohort.audio import OUTSIDE, SHORT, SILENT, Cut, Recording, cut_file
from lexjax.cohort.cache import Cache
from lexjax.cohort.rules import Rules
from lexjax.cohort.samples import Sample
from lexjax.cohort.segments import Audio, Segment
from lexjax.errors import InputError, name_rows
from lexjax.files import WriteError
from lexjax.threads import on_all_cores

Source = tuple[Audio, int | None]  # a file, and the channel if one is named


class _Take(NamedTuple):
    """One sample's segments of one source, one after another."""

    sample: int
    place: int  # among that sample's takes
    segments: tuple[Segment, ...]


def read_recordings(
    samples: Sequence[Sample], cache: Cache, rules: Rules
) -> tuple[list[tuple[Recording, ...]], list[str], list[str]]:
    """Each sample's recordings in order, the problems, and notices of what was skipped."""
    takes: dict[Source, list[_Take]] = defaultdict(list)
    for index, sample in enumerate(samples):
        heard = [((each.audio, each.channel), each) for each in sample.segments if each.audio]
        for place, (source, run) in enumerate(itertools.groupby(heard, lambda pair: pair[0])):
            takes[source].append(_Take(index, place, tuple(segment for _, segment in run)))

    def attempt(source: Source) -> list[Cut] | InputError:
        try:
            return cut_file(*source, [take.segments for take in takes[source]], cache, rules)
        except WriteError:
            raise
        except InputError as error:
            return error

    problems: list[str] = []
    cuts: list[tuple[_Take, Cut]] = []
    for own, outcome in zip(takes.values(), on_all_cores(attempt, takes), strict=True):
        if isinstance(outcome, InputError):
            problems.append(f"{name_rows(s.row for t in own for s in t.segments)}: {outcome}")
        else:
            cuts += zip(own, outcome, strict=True)

    recordings: list[tuple[Recording, ...]] = [()] * len(samples)
    skipped: dict[str, list[tuple[int, Segment]]] = defaultdict(list)
    for take, cut in sorted(cuts, key=lambda pair: pair[0].place):
        if cut.recording.samples:
            recordings[take.sample] += (cut.recording,)
        for segment, verdict in zip(take.segments, cut.verdicts, strict=True):
            skipped[verdict].append((take.sample, segment))
            problems += _faults(segment, verdict, cut)
    return recordings, problems, list(_notices(skipped, samples, recordings))


def _faults(segment: Segment, verdict: str, cut: Cut) -> Iterator[str]:
    if verdict == OUTSIDE:
        yield (
            f"row {segment.row}: the span lies outside {segment.audio}, which lasts "
            f"{cut.duration:.2f} s; correct its times, which are in seconds"
        )
    elif cut.two_speakers and not segment.timed:  # times pick a speaker out of the mix
        yield (
            f"row {segment.row}: the channels of {segment.audio} hold different speakers; name the "
            "participant's in a column audio_channel: left, right, or a number from 1"
        )


def _notices(
    spans: Mapping[str, list[tuple[int, Segment]]],
    samples: Sequence[Sample],
    recordings: Sequence[tuple[Recording, ...]],
) -> Iterator[str]:
    for verdict, cause in (SILENT, "digital silence"), (SHORT, "shorter than 25 ms"):
        spared = []
        for sample, segment in spans[verdict]:
            if recordings[sample]:
                spared.append(segment.row)
            else:
                yield (
                    f"row {segment.row}: the audio in {segment.audio} is {cause}, so subject "
                    f"{samples[sample].name} gets no prediction from audio"
                )
        if spared:
            yield f"{name_rows(spared)}: skipped, as the audio is {cause} ({len(spared)} in all)"
