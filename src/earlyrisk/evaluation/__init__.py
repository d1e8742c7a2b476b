"""Measure detectors on subjects that they have never seen."""

from earlyrisk.evaluation.result import Evaluation
from earlyrisk.evaluation.validation import evaluate

__all__ = ["Evaluation", "evaluate"]
