"""The cohort report's figures. Each function gives charts by the stems of their files."""

import re

from earlyrisk.report.figures.curves import by_round, of_last_scores, trade, trajectories
from earlyrisk.report.figures.rows import ablation, errors, ranking, side_by_side
from earlyrisk.report.figures.shared import Figures

__all__ = [
    "OPTIONAL",
    "Figures",
    "ablation",
    "by_round",
    "errors",
    "of_last_scores",
    "ranking",
    "side_by_side",
    "trade",
    "trajectories",
]

#: The files of the figures that only some evaluations have.
OPTIONAL = re.compile(
    r"(calibration|f1-revisable|scores-\d|ablation|features|by-\d+-(missed|false-alerts))\.svg"
)
