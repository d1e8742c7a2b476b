from .client import run_campaign as run_campaign
from .protocols import Round as Round
from .rehearsal.rehearsal import Faults as Faults
from .rehearsal.rehearsal import Rehearsal as Rehearsal
