"""Answer a campaign's server, and rehearse against a local one."""

from earlyrisk.campaign.client import run_campaign
from earlyrisk.campaign.protocols import Round
from earlyrisk.campaign.rehearsal import Faults, Rehearsal

__all__ = ["Faults", "Rehearsal", "Round", "run_campaign"]
