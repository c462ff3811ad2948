"""The host side: tables, audio, transcripts, openSMILE and the cache."""

from lexjax.cohort.load import load_cohort, survey_cohort
from lexjax.cohort.model import Cohort, Recording, Subject
from lexjax.cohort.transcripts import read_transcript, tokenise

__all__ = [
    "Cohort",
    "Recording",
    "Subject",
    "load_cohort",
    "read_transcript",
    "survey_cohort",
    "tokenise",
]
