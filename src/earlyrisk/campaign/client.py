"""Answer a campaign's server from the first round to the last, or from where the journal ends."""

import logging
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from earlyrisk.campaign.answers import restored
from earlyrisk.campaign.exchange import Exchange
from earlyrisk.campaign.link import Link, is_local
from earlyrisk.campaign.protocols import Round, Slot, fetch_path, slots_of, tasks_in_step
from earlyrisk.campaign.systems import Loaded, System, load
from earlyrisk.campaign.team import Team
from earlyrisk.campaign.token import Token
from earlyrisk.campaign.trained_on import known_among
from earlyrisk.campaign.transcript import Transcript, write_runs
from earlyrisk.cohort import Cohort
from earlyrisk.energy import Meter
from earlyrisk.errors import InputError
from earlyrisk.files import PathLike, check_destination
from earlyrisk.journal import Journal
from earlyrisk.readers.journal import posts_in
from earlyrisk.run import Run
from earlyrisk.scoring.matching import marked
from earlyrisk.scoring.tasks import Task

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 10
_SERVER, _TOKEN = "server", "token's check digits"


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
    link = Link(url, token, timeout, patience)
    if out is not None:
        check_destination(Path(out), folder=True)
    with Journal.claimed(Path(journal)) as opened:
        team = Team(_lineup(systems, runs, encoder), timezone)
        _check_stage(team.slots, link.url, trial)
        server, meter = team.slots[0].server, None
        if server.protocol == "mentalriskes":
            if not country:
                raise InputError("MentalRiskES asks for emissions. Give --country, such as ESP.")
            meter = Meter(country, since=opened.emissions())
        setup = {
            _SERVER: link.url,
            "stage": "trial" if trial else "test",
            "source of rounds": fetch_path(server, trial),
            _TOKEN: token.check_digits,
            "time zone": timezone,
        }
        if moved:
            _move(opened, setup)
        _bind(opened, setup, team.identities())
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


def _lineup(
    systems: Mapping[Task | PathLike, Sequence[System]], runs: int | None, encoder: PathLike | None
) -> dict[Slot, Loaded]:
    tasks = tasks_in_step(list(systems))
    by_task = dict(zip(tasks, systems.values(), strict=True))
    if not all(isinstance(listed, list) and listed for listed in by_task.values()):
        raise InputError("Each task needs a list of one system at least. Name one for each.")
    most = max(map(len, by_task.values()))
    slots = slots_of(tasks, runs, most)
    if most > (count := slots[-1].run + 1):
        raise InputError(f"There are {most} systems for {count} run(s). Leave some out.")
    for task, listed in by_task.items():
        if len(listed) < count:
            log.info("%s: %d system(s) are repeated as %d runs.", task.name, len(listed), count)
    loaded: dict[object, Loaded] = {}
    lineup = {}
    for slot in slots:
        system = by_task[slot.task][slot.run % len(by_task[slot.task])]
        key = system if isinstance(system, str | Path) else id(system)
        lineup[slot] = loaded[key] = loaded[key] if key in loaded else load(system, encoder)
    return lineup


def _check_stage(slots: Sequence[Slot], url: str, trial: bool) -> None:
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


def _move(journal: Journal, setup: dict[str, Any]) -> None:
    """Take the new server and token. The exchange then checks that its rounds follow ours."""
    if not journal.numbers():
        return
    before = journal.fact("setup")
    if is_local(before[_SERVER]) != is_local(setup[_SERVER]):
        raise InputError(
            f"{journal.path} was started with {before[_SERVER]}, and cannot move between this "
            "machine and another: a rehearsal would spoil the campaign. Name a new journal."
        )
    journal.set_fact("setup", before | {key: setup[key] for key in (_SERVER, _TOKEN)})


def _bind(journal: Journal, setup: dict[str, Any], systems: dict[str, str]) -> None:
    """Record what the journal is for, and refuse anything else once it holds a round.

    Until the second round, runs that have sent nothing may be added, changed or left out.
    """
    numbers, before = journal.numbers(), journal.fact("systems") or {}
    is_open = list(numbers) in ([], [1]) and not journal.fact("ended")
    bound = [*before, *systems]
    if is_open:
        bound = [run for run, status in journal.statuses(1).items() if status != "unsent"]
    pairs = {f"system for {run}": (before.get(run), systems.get(run)) for run in bound}
    if numbers:
        pairs = {key: (one, setup.get(key)) for key, one in journal.fact("setup").items()} | pairs
    for what, (recorded, given) in pairs.items():
        if recorded != given:
            may_move = " If the organisers changed it, add --moved." * (what in (_SERVER, _TOKEN))
            raise InputError(
                f"{journal.path} belongs to another submission: its {what} is "
                f"{recorded or 'none'}, and this command's is {given or 'none'}. Give what it was "
                f"started with or, for a new submission, name a new journal.{may_move}"
            )
    if is_open:
        journal.drop_unsent()
        journal.set_fact("setup", setup)
        journal.set_fact("systems", systems)


def _runs(journal: Journal, slots: Sequence[Slot]) -> dict[Slot, Run]:
    transcripts = {slot: Transcript(slot.task) for slot in slots}
    for k in journal.numbers():
        writers = set(Round(k, journal.items(k)).subjects)
        for slot, transcript in transcripts.items():
            transcript.add(k, writers, restored(journal.answers(k, str(slot))))
    return {slot: transcript.run() for slot, transcript in transcripts.items()}


def _marked(runs: Mapping[Slot, Run], team: Team, journal: Journal) -> dict[Slot, Run]:
    """Return the runs of detectors, with the subjects that they were trained on marked."""
    if not (acquaintances := team.acquaintances()):
        return {}
    cohort, found = Cohort(posts_in(journal).sort("subject", maintain_order=True)), {}
    for slot, theirs in acquaintances.items():
        if known := known_among(cohort, theirs):
            log.warning(
                "%s was trained on %d of these %d subjects. Their scores are marked trained_on, "
                "and are no result.",
                *(slot, len(known), len(cohort.subjects)),
            )
            found[slot] = marked(runs[slot], known)
    return found
