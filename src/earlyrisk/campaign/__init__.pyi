from .client import run_campaign as run_campaign
from .protocols import Round as Round
from .rehearsal import Faults as Faults
from .rehearsal import Rehearsal as Rehearsal
