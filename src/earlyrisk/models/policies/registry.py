"""Turn scores into alerts. "Not yet" is an answer; an alert is final."""

from earlyrisk._utils.errors import InputError
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import CohortRank, Steps, four_steps
from earlyrisk.models.policies.threshold import Threshold

#: By the name that a saved detector gives.
POLICIES: dict[str, type[Policy]] = {kind.name: kind for kind in (Threshold, Steps, CohortRank)}
_PRESETS = {"threshold": Threshold(), "four-step": Steps(four_steps()), "cohort-rank": CohortRank()}


def find_policy(policy: str | Policy) -> Policy:
    """Return the policy of this name with its default settings, or the policy itself."""
    if isinstance(policy, Policy):
        return policy
    if policy not in _PRESETS:
        raise InputError(f"There is no policy {policy!r}. Choose from: {', '.join(_PRESETS)}.")
    return _PRESETS[policy]
