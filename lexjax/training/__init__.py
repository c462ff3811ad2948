"""The fit of one run, and the sweep that maps it over runs and devices."""

from lexjax.training.devices import mapped
from lexjax.training.runs import Role, Run, run_keys
from lexjax.training.sweeps import sweep

__all__ = ["Role", "Run", "mapped", "run_keys", "sweep"]
