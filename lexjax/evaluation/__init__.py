"""Folds, metrics and intervals: how well each system does on subjects it has not seen."""

from lexjax.evaluation.pipeline import evaluate
from lexjax.evaluation.result import Result

__all__ = ["Result", "evaluate"]
