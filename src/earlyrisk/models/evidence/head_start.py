"""Few subjects cannot show which sentences matter, so training starts from the anchors."""

from collections.abc import Sequence

import numpy as np

from earlyrisk.arrays import Bools, Floats
from earlyrisk.models.evidence.experts import Expert
from earlyrisk.models.evidence.inputs import Inputs
from earlyrisk.timelines import Timelines

#: The head start fades to nothing at this many subjects, whose labels do as well alone.
ENOUGH_SUBJECTS = 80
#: About half of the usual spread. A few like sentences would have none.
_LEAST_SPREAD = 0.05


def head_start(
    experts: Sequence[Expert], inputs: Inputs, timelines: Timelines, risk: Floats, training: Bools
) -> Floats | float:
    """Return the weights that the penalty pulls toward, by expert and then by fold.

    Only the last sign has any: a sentence's closeness to its nearest theme. A fold whose subjects
    at risk are no closer than its controls gets none, as its labels are about something else.
    """
    starts = np.array([expert.head_start for expert in experts]) * (1 - len(risk) / ENOUGH_SUBJECTS)
    if not (starts > 0).any():
        return 0.0
    sign = inputs.signs[:, -1].astype(float)
    spread, by_subject = max(sign.std(), _LEAST_SPREAD), timelines.totals @ inputs.by_post
    odds = by_subject @ np.exp((sign - sign.mean()) / spread)
    closeness = np.log((odds + 1) / (by_subject.sum(axis=1) + 1))
    agrees = [closeness[seen] @ (risk[seen] - risk[seen].mean()) > 0 for seen in training]

    dense = inputs.embeddings.shape[1] + inputs.signs.shape[1]
    weights = np.zeros((len(experts) * len(training), dense + inputs.terms.shape[1]), np.float32)
    weights[:, dense - 1] = np.outer(starts / spread, agrees).ravel()
    return weights
