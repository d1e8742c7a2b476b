"""Answer a campaign's server from the first round to the last, or from where the journal ends."""

import logging
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from earlyrisk._utils import output_kinds
from earlyrisk._utils.energy import Meter
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import PathLike, check_destination, check_replaceable
from earlyrisk.campaign.answers import answers_from_json
from earlyrisk.campaign.detectors import training_subjects
from earlyrisk.campaign.exchange import Exchange
from earlyrisk.campaign.http_client import HttpClient, is_local
from earlyrisk.campaign.protocols import Round
from earlyrisk.campaign.slots import Slot
from earlyrisk.campaign.systems import System, assign_systems, load_systems
from earlyrisk.campaign.team import Team
from earlyrisk.campaign.token import Token
from earlyrisk.campaign.transcript import Transcript, run_file, write_runs
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.posts import Posts
from earlyrisk.data.run import Run
from earlyrisk.detector.detector import Detector
from earlyrisk.metrics.matching import marked
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.registry import ModelLike
from earlyrisk.readers.journal import posts_in
from earlyrisk.readers.journal_file import Journal

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 10
#: The two keys of a journal's setup whose values the organisers may change during a campaign.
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
    model: ModelLike | Sequence[ModelLike] | None = None,
    timezone: str | None = None,
    timeout: float = 300,
    patience: float = 3600,
    despite_gaps: bool = False,
    moved: bool = False,
) -> dict[str, list[Run]]:
    """Answer every round of an eRisk or MentalRiskES campaign.

    The team's token is read from the variable EARLYRISK_CAMPAIGN_TOKEN. After any stop, the same
    call goes on from the journal.

    Parameters
    ----------
    systems : mapping from task to list
        For each task, the system of each run, in order. A system is a detector or its folder, a
        pair of detectors for a task whose answers have two parts, or a callable that takes a
        `Round` and returns an answer for each subject. Several tasks must share their rounds.
    url : str
        The server's base address, without the token.
    journal : path
        The file that keeps every round and answer. It holds posts, so it is personal data.
    trial : bool, default False
        Answer the practice stage, and not the test. In eRisk, `url` chooses the stage.
    runs : int, optional
        How many runs the server waits for in each task. By default it is the task's fixed number,
        or else one for each system. If there are fewer systems, they are repeated in turn.
    country : str, optional
        Where this machine is, in three letters such as "ESP". MentalRiskES needs it for emissions.
    out : path, optional
        A folder in which to write each run as CSV at the end.
    encoder, model : optional
        Passed to `Detector.load` for each detector that is given as a folder.
    timezone : str, optional
        The writers' time zone, such as "Europe/Madrid", for times that do not tell it.
    timeout : float, default 300
        The longest silence within a reply, in seconds.
    patience : float, default 3600
        How many seconds to retry before stopping. It is 30 at most until a round has arrived.
    despite_gaps : bool, default False
        Go on although the server is ahead of the journal. The missed posts are never read.
    moved : bool, default False
        Accept a new URL or token, if the organisers changed them during the campaign.

    Returns
    -------
    dict from str to list of Run
        The runs as they were sent, by the name of their task.

    Examples
    --------
    >>> import os
    >>> import earlyrisk as er
    >>> from earlyrisk.campaign import Rehearsal, run_campaign
    >>> os.environ["EARLYRISK_CAMPAIGN_TOKEN"] = "rehearsal"
    >>> detector = er.Detector("tfidf").fit(er.read("study/"))
    >>> with Rehearsal(er.read("new-study/"), "erisk") as server:
    ...     sent = run_campaign({"erisk": [detector]}, url=server.url, journal="practice.sqlite")
    >>> len(sent["erisk"])
    1
    """
    token = Token()
    token.keep_out_of(journal, out, systems)
    http = HttpClient(url, token, timeout, patience)
    assigned = assign_systems(systems, runs)
    _check_stage(assigned, http.url, trial)
    protocol = next(iter(assigned)).protocol
    if protocol.reports_emissions and not country:
        raise InputError("MentalRiskES asks for emissions. Give --country, such as ESP.")
    if out is not None:
        check_destination(Path(out), folder=True)
        for slot in assigned:
            check_replaceable(run_file(Path(out), slot), output_kinds.RUN)
    setup = {
        _SERVER: http.url,
        "stage": "trial" if trial else "test",
        "source of rounds": protocol.fetch_path(trial),
        _TOKEN: token.check_digits,
        "time zone": timezone,
    }

    with Journal.claimed(Path(journal)) as opened:
        meter = Meter(country, since=opened.emissions()) if protocol.reports_emissions else None
        load = partial(Detector.load, encoder=encoder, model=model)
        team = Team(load_systems(assigned, load), timezone)
        if moved:
            _move_journal(opened, setup)
        _bind_journal(opened, setup, team.identities())
        team.restore(opened, meter)
        reported = 0.0
        with http:
            exchange = Exchange(http, opened, team, trial=trial, despite_gaps=despite_gaps)
            for round in exchange.rounds():
                team.answer(round, opened, meter)
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    log.info("Round %d: %s.", round.k, counted(len(round.items), "subject"))
                    reported = time.monotonic()
        sent = _sent_runs(opened, team.slots)
        rounds = counted(len(opened.numbers()), "round")
        log.info("The campaign is over: %s answered, in %s.", rounds, counted(len(sent), "run"))
        sent |= _mark_training_subjects(sent, team, opened)

    if out is not None:
        write_runs(Path(out), sent)
    by_task: dict[str, list[Run]] = {}
    for slot, run in sent.items():
        by_task.setdefault(slot.task.name, []).append(run)
    return by_task


def _check_stage(slots: Iterable[Slot], url: str, trial: bool) -> None:
    """Refuse options that are meant for practice but would answer the test, which is final."""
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


def _move_journal(journal: Journal, setup: dict[str, Any]) -> None:
    """Record a new server and token. `Exchange` later checks that its rounds follow ours."""
    if not journal.numbers():
        return
    before = journal.fact("setup")
    if is_local(before[_SERVER]) != is_local(setup[_SERVER]):
        raise InputError(
            f"{journal.path} was started with {before[_SERVER]}, and cannot move between this "
            "machine and another: a rehearsal would spoil the campaign. Name a new journal."
        )
    journal.set_fact("setup", before | {key: setup[key] for key in (_SERVER, _TOKEN)})


def _bind_journal(journal: Journal, setup: dict[str, Any], systems: dict[str, str]) -> None:
    """Record the submission that the journal is for, and refuse any other once it holds a round.

    Until the second round, runs that have sent nothing may be added, changed or left out.
    """
    rounds, earlier_systems = list(journal.numbers()), journal.fact("systems") or {}
    may_change = rounds in ([], [1]) and not journal.fact("ended")
    if may_change:
        fixed_runs = [run for run, status in journal.statuses(1).items() if status != "unsent"]
    else:
        fixed_runs = [*earlier_systems, *systems]
    earlier_setup = journal.fact("setup") if rounds else {}
    comparisons = [(key, value, setup.get(key)) for key, value in earlier_setup.items()]
    comparisons += [
        (f"system for {run}", earlier_systems.get(run), systems.get(run)) for run in fixed_runs
    ]
    for what, recorded, given in comparisons:
        if recorded != given:
            hint = (
                " If the organisers changed it, add --moved." if what in (_SERVER, _TOKEN) else ""
            )
            raise InputError(
                f"{journal.path} belongs to another submission: its {what} is "
                f"{recorded or 'none'}, and this command's is {given or 'none'}. Give what it was "
                f"started with or, for a new submission, name a new journal.{hint}"
            )
    if may_change:
        journal.drop_unsent()
        journal.set_fact("setup", setup)
        journal.set_fact("systems", systems)


def _sent_runs(journal: Journal, slots: Sequence[Slot]) -> dict[Slot, Run]:
    transcripts = {slot: Transcript(slot.task) for slot in slots}
    for k in journal.numbers():
        writers = set(Round(k, journal.items(k)).subjects)
        for slot, transcript in transcripts.items():
            transcript.add(k, writers, answers_from_json(journal.answers(k, str(slot))))
    return {slot: transcript.run() for slot, transcript in transcripts.items()}


def _mark_training_subjects(
    runs: Mapping[Slot, Run], team: Team, journal: Journal
) -> dict[Slot, Run]:
    """Return the runs whose detectors were trained on some subjects, with those subjects marked."""
    if not (fingerprints := team.fingerprints()):
        return {}
    cohort = Cohort.from_posts(Posts.of(posts_in(journal)))
    marked_runs = {}
    for slot in fingerprints:
        if subjects := training_subjects(cohort, fingerprints[slot]):
            log.warning(
                "%s was trained on %d of these %s. Their scores are marked trained_on, and are no "
                "result.",
                slot,
                len(subjects),
                counted(len(cohort.subjects), "subject"),
            )
            marked_runs[slot] = marked(runs[slot], subjects)
    return marked_runs
