"""The host side: tables, audio, transcripts and the cache."""

from lexjax.cohort.audio import Recording
from lexjax.cohort.load import load_cohort, survey_cohort
from lexjax.cohort.samples import Cohort, Sample
from lexjax.cohort.segments import Segment
from lexjax.cohort.tokens import tokenise
from lexjax.cohort.transcripts import read_transcript

__all__ = [
    "Cohort",
    "Recording",
    "Sample",
    "Segment",
    "load_cohort",
    "read_transcript",
    "survey_cohort",
    "tokenise",
]
