"""Set what a rehearsal received beside the labels, where it can be a result."""

import logging
from collections.abc import Mapping

from earlyrisk.campaign.protocols import Slot
from earlyrisk.campaign.rehearsal.rehearsal import Rehearsal
from earlyrisk.data.run import Run
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.matching import marked, trained_on
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.tasks.task import Task

log = logging.getLogger(__name__)


def results_of(
    rehearsal: Rehearsal, labels: Mapping[Task, Labels], contexts: Mapping[Task, Labels | None]
) -> dict[Slot, Readings]:
    """The runs of one task leave out the same subjects: all that any was trained on."""
    received, results = rehearsal.received(), {}
    if labels and (untold := [str(slot) for slot in received if slot not in rehearsal.trained_on]):
        log.info(
            "The rehearsal cannot tell whom these were trained on: %s. Their scores are a result "
            "only if it was no one in DATA.",
            ", ".join(untold),
        )
    for task, truth in labels.items():
        runs: dict[Slot, Run] = {}
        for slot in (slot for slot in received if slot.task == task):
            if set(truth) - trained_on(received[slot], *runs.values()):
                runs[slot] = received[slot]
            else:
                log.warning("%s is not scored: it was trained on the subjects in DATA.", slot)
        known = trained_on(*runs.values())
        for slot, run in runs.items():
            results[slot] = Readings.of(
                marked(run, known), truth, task, contexts=contexts.get(task)
            )
    return results
