"""Answer a campaign's server from the first round to the last, or from where the journal ends."""

import logging
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from earlyrisk._utils import output_kinds
from earlyrisk._utils.energy import Meter
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, check_destination, check_replaceable
from earlyrisk.campaign.answers import restored
from earlyrisk.campaign.binding import SERVER, TOKEN, bind, move
from earlyrisk.campaign.exchange import Exchange
from earlyrisk.campaign.http_client import HttpClient
from earlyrisk.campaign.protocols import Round, Slot, fetch_path
from earlyrisk.campaign.systems import System, lineup_of, loaded
from earlyrisk.campaign.team import Team
from earlyrisk.campaign.token import Token
from earlyrisk.campaign.trained_on import known_among
from earlyrisk.campaign.transcript import Transcript, run_file, write_runs
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.run import Run
from earlyrisk.detector.detector import Detector
from earlyrisk.metrics.matching import marked
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.registry import ModelLike
from earlyrisk.readers.journal import posts_in
from earlyrisk.readers.journal_file import Journal

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 10


def run_campaign(
    systems: Mapping[Task | PathLike, Sequence[System]],
    *,
    url: str,
    journal: PathLike,
    trial: bool = False,
    runs: int | None = None,
    country: str | None = None,
    out: PathLike | None = None,
    encoder: PathLike | None = None,
    model: ModelLike | Sequence[ModelLike] | None = None,
    timezone: str | None = None,
    timeout: float = 300,
    patience: float = 3600,
    despite_gaps: bool = False,
    moved: bool = False,
) -> dict[str, list[Run]]:
    """Answer every round, and return each task's runs as they were sent.

    `systems` lists each task's runs in order. Too few for the server are repeated in turn.
    The token is read from EARLYRISK_CAMPAIGN_TOKEN. The other arguments are the command's options.
    """
    token = Token()
    token.keep_out_of(journal, out, systems)
    link = HttpClient(url, token, timeout, patience)
    lineup = lineup_of(systems, runs)
    _check_stage(lineup, link.url, trial)
    server = next(iter(lineup)).server
    if (is_metered := server.protocol == "mentalriskes") and not country:
        raise InputError("MentalRiskES asks for emissions. Give --country, such as ESP.")
    if out is not None:
        check_destination(Path(out), folder=True)
        for slot in lineup:
            check_replaceable(run_file(Path(out), slot), output_kinds.RUN)
    with Journal.claimed(Path(journal)) as opened:
        meter = Meter(country, since=opened.emissions()) if is_metered else None
        team = Team(loaded(lineup, partial(Detector.load, encoder=encoder, model=model)), timezone)
        setup = {
            SERVER: link.url,
            "stage": "trial" if trial else "test",
            "source of rounds": fetch_path(server, trial),
            TOKEN: token.check_digits,
            "time zone": timezone,
        }
        if moved:
            move(opened, setup)
        bind(opened, setup, team.identities())
        team.restore(opened, meter)
        reported = 0.0
        with link:
            exchange = Exchange(link, opened, team, trial=trial, despite_gaps=despite_gaps)
            for round in exchange.rounds():
                team.answer(round, opened, meter)
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    log.info("Round %d: %d subjects.", round.k, len(round.items))
                    reported = time.monotonic()
        sent = _runs(opened, team.slots)
        log.info("All %d rounds are answered, in %d run(s).", len(opened.numbers()), len(sent))
        sent |= _marked(sent, team, opened)
    if out is not None:
        write_runs(Path(out), sent)
    by_task: dict[str, list[Run]] = {}
    for slot, run in sent.items():
        by_task.setdefault(slot.task.name, []).append(run)
    return by_task


def _check_stage(slots: Iterable[Slot], url: str, trial: bool) -> None:
    """Refuse what is meant as practice and would answer the test, which cannot be taken back."""
    for slot in slots:
        if slot.task.name.endswith("-trial") and not trial:
            raise InputError(
                f"The task {slot.task.name} is for the trial, but without --trial the answers go "
                "to the test. Add --trial, or name the test's task."
            )
    if trial and re.search(r"/challenge-t\d$", url):
        raise InputError(
            f"{url} is a service of eRisk's test, and --trial does not change that. Give the URL "
            "for practice, which ends in /challenge-service, or leave out --trial."
        )


def _runs(journal: Journal, slots: Sequence[Slot]) -> dict[Slot, Run]:
    transcripts = {slot: Transcript(slot.task) for slot in slots}
    for k in journal.numbers():
        writers = set(Round(k, journal.items(k)).subjects)
        for slot, transcript in transcripts.items():
            transcript.add(k, writers, restored(journal.answers(k, str(slot))))
    return {slot: transcript.run() for slot, transcript in transcripts.items()}


def _marked(runs: Mapping[Slot, Run], team: Team, journal: Journal) -> dict[Slot, Run]:
    """Return the runs of detectors, with the subjects that they were trained on marked."""
    if not (fingerprints := team.fingerprints()):
        return {}
    cohort, found = Cohort(posts_in(journal).sort("subject", maintain_order=True)), {}
    for slot, theirs in fingerprints.items():
        if known := known_among(cohort, theirs):
            log.warning(
                "%s was trained on %d of these %d subjects. Their scores are marked trained_on, "
                "and are no result.",
                *(slot, len(known), len(cohort.subjects)),
            )
            found[slot] = marked(runs[slot], known)
    return found
