"""Tie a journal to one submission: its server, stage, token and systems."""

from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk.campaign.http_client import is_local
from earlyrisk.readers.journal_file import Journal

#: The two parts of a setup that the organisers may change.
SERVER, TOKEN = "server", "token's check digits"


def move(journal: Journal, setup: dict[str, Any]) -> None:
    """Take the new server and token. The exchange then checks that its rounds follow ours."""
    if not journal.numbers():
        return
    before = journal.fact("setup")
    if is_local(before[SERVER]) != is_local(setup[SERVER]):
        raise InputError(
            f"{journal.path} was started with {before[SERVER]}, and cannot move between this "
            "machine and another: a rehearsal would spoil the campaign. Name a new journal."
        )
    journal.set_fact("setup", before | {key: setup[key] for key in (SERVER, TOKEN)})


def bind(journal: Journal, setup: dict[str, Any], systems: dict[str, str]) -> None:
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
            may_move = " If the organisers changed it, add --moved." * (what in (SERVER, TOKEN))
            raise InputError(
                f"{journal.path} belongs to another submission: its {what} is "
                f"{recorded or 'none'}, and this command's is {given or 'none'}. Give what it was "
                f"started with or, for a new submission, name a new journal.{may_move}"
            )
    if is_open:
        journal.drop_unsent()
        journal.set_fact("setup", setup)
        journal.set_fact("systems", systems)
