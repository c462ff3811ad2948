"""Systems: each prepares a cohort, fits a run and scores samples. The named ones are `KINDS`."""

from lexjax.systems.base import Prepared, System
from lexjax.systems.catalogue import KINDS, PRESETS
from lexjax.systems.model import Model, load_model
from lexjax.systems.vote import Vote

__all__ = ["KINDS", "PRESETS", "Model", "Prepared", "System", "Vote", "load_model"]
