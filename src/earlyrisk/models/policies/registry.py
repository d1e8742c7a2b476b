"""The policies, by name."""

from earlyrisk._utils.errors import InputError
from earlyrisk.models.base import Model
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import CohortRank, Steps, four_steps
from earlyrisk.models.policies.threshold import Threshold

#: What `--policy` offers. For --help, cli/options.py repeats the names.
PRESETS: dict[str, Policy] = {
    "threshold": Threshold(),
    "four-step": Steps(four_steps()),
    "cohort-rank": CohortRank(),
}
#: The classes, by the name that a saved detector gives.
POLICIES: dict[str, type[Policy]] = {policy.name: type(policy) for policy in PRESETS.values()}


def find_policy(policy: str | Policy) -> Policy:
    """Return the preset of this name, or the policy itself."""
    if isinstance(policy, Policy):
        return policy
    if policy not in PRESETS:
        raise InputError(f"There is no policy {policy!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[policy]


def policy_for(model: Model, policy: str | Policy | None) -> Policy:
    """Return the policy that the user asked for, or else the model's own."""
    own = model.own_policy()
    # Naming a model's own ranking policy keeps the values that its settings gave, such as gamma.
    if policy is None or (own.ranks_within_cohort and policy == own.name):
        return own
    if policy == "four-step" and not model.gives_probability:
        raise InputError(
            f"The policy four-step reads probabilities, and {model.name} gives none. Name another."
        )
    return find_policy(policy)
