"""What figures of both kinds use."""

from typing import TypeAlias

from earlyrisk.report.charts import Axis, Chart

#: Charts by the stems of their files.
Figures: TypeAlias = dict[str, Chart]

FALSE_ALERTS = "Controls falsely alerted"


def share_axis(title: str) -> Axis:
    return Axis(title, (0, 1), percent=True)
