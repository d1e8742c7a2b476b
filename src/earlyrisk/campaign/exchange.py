"""Deliver each round's answers once, and fetch the next round, whatever fails on the way.

A submission does not say which round it answers. So it is sent again blindly only while another
is unsent, which holds the server in the round. Otherwise the server is first asked where it is,
again and again, as a reply may be stale.
"""

import logging
from collections.abc import Iterator
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk.campaign import answers as submissions
from earlyrisk.campaign.http_client import HttpClient, Reply
from earlyrisk.campaign.protocols import (
    FIRST_NUMBER,
    Round,
    Slot,
    fetch_path,
    number_of,
    subject_of,
    submit_path,
)
from earlyrisk.campaign.team import Team
from earlyrisk.campaign.trained_on import packed
from earlyrisk.readers.journal_file import Journal, Status

log = logging.getLogger(__name__)

#: A reply may be stale now and then. So many times, it says where the server is.
_TIMES_TO_BELIEVE = 4
#: With the waits between them, so many GETs outlast a cache that keeps a round for ten seconds.
_TIMES_PAST_A_CACHE = 9
_HOW_TO_GO_ON = "Use the journal and --runs of the campaign's start, or else add --despite-gaps."


class Exchange:
    def __init__(
        self, link: HttpClient, journal: Journal, team: Team, *, trial: bool, despite_gaps: bool
    ) -> None:
        self._link, self._journal, self._team = link, journal, team
        self._trial, self._despite_gaps = trial, despite_gaps
        self._server = team.slots[0].server
        before_first = (0, FIRST_NUMBER[self._server.protocol] - 1)
        self._k, self._number = max(journal.numbers().items(), default=before_first)
        self._writers = Round(self._k, journal.items(self._k) or []).subjects
        self._statuses: dict[str, Status] = journal.statuses(self._k)
        #: What went wrong last with an answer of this round that is not known to have arrived.
        self._doubt = ""
        self._untold = team.fingerprints()
        link.is_known_to_work = self._k > 0

    def rounds(self) -> Iterator[Round]:
        """Yield each new round, once it is in the journal. Its answers must be there next."""
        if self._journal.fact("ended") and self._is_still_over():
            log.info("%s: this campaign has ended already. Nothing was sent.", self._journal.path)
            return
        in_round = False
        while items := self._next(in_round):
            number = number_of(items, self._server) or 0
            self._k, self._number = self._k + max(1, number - self._number), number
            self._journal.add_round(self._k, number, items)
            self._link.is_known_to_work = in_round = True
            round = Round(self._k, items)
            self._writers, self._doubt = round.subjects, ""
            yield round
            self._statuses = self._journal.statuses(self._k)
        self._journal.set_fact("ended", True)

    def _is_still_over(self) -> bool:
        reply = self._link.get(fetch_path(self._server, self._trial))
        if number_of(reply.json(), self._server) is None:
            return True
        self._journal.set_fact("ended", False)
        return False

    def _next(self, in_round: bool) -> Any:
        """Return the next round's items, which are none at the end.

        `in_round` is whether the server is known to be still in our round.
        """
        attempts = self._link.attempts()
        while True:
            attempt = next(attempts)
            if self._despite_gaps and attempt == _TIMES_TO_BELIEVE:
                # The server has lost our answers, or awaits those for a round that we have lost.
                accepted = [run for run, status in self._statuses.items() if status == "accepted"]
                self._statuses |= dict.fromkeys(accepted, "sent")
            if in_round:
                self._deliver(attempt)
            if (items := self._fetch()) is not None:
                return items
            in_round = True

    def _fetch(self) -> Any:
        """Return the next round's items, or None once the server is surely still in our round."""
        link, old_rounds, stays, attempts = self._link, 0, 0, self._link.attempts()
        statuses = set(self._statuses.values())
        may_have_left = "sent" in statuses and "unsent" not in statuses
        times = _TIMES_TO_BELIEVE if link.is_rehearsal else _TIMES_PAST_A_CACHE
        while stays < (times if may_have_left else 1):
            next(attempts)
            reply = link.get(fetch_path(self._server, self._trial))
            self._tell_rehearsal()
            items = reply.json()
            number = number_of(items, self._server)
            if items in ([], {}) or (number is not None and self._follows(number, items)):
                self._check_in_step(number)
                return items
            if number is None:
                if self._says_too_early(reply):
                    stays += 1
                    link.trouble = self._why_it_stays(link.trouble)
            elif number == self._number and {*map(subject_of, items)} == {*self._writers}:
                stays += 1
                link.trouble = self._why_it_stays(f"the server repeats its round {number}")
            elif (old_rounds := old_rounds + 1) < _TIMES_TO_BELIEVE:
                link.trouble = f"the server's round {number} does not follow the journal's"
            else:
                raise InputError(
                    f"{link.url} is at its round {number}, which does not follow round "
                    f"{self._number} of {self._journal.path}. It was restarted, or serves another "
                    "campaign. For a new rehearsal, name a new journal."
                )
        return None

    def _follows(self, number: int, items: Any) -> bool:
        """A later round in which none of our last round's subjects writes is another campaign's."""
        is_ours = not {*map(subject_of, items)}.isdisjoint(self._writers)
        return not self._k or (number > self._number and (is_ours or self._despite_gaps))

    def _why_it_stays(self, sign: str) -> str:
        return (
            f"{self._doubt or sign}. If the server awaits other tasks or more runs than these "
            f"{len(self._team.slots)}, add them with --task or --runs. If it has lost answers, or "
            "will not give a lost round again, add --despite-gaps"
        )

    def _tell_rehearsal(self) -> None:
        """It scores what it receives, so it must know whom the detectors were trained on."""
        while self._link.is_rehearsal and self._untold:
            slot, known = self._untold.popitem()
            path = f"trained_on/{submit_path(slot.server, self._trial)}"
            for _ in self._link.attempts():
                if self._link.put(path, slot.run, packed(known)).outcome != "failed":
                    break

    def _says_too_early(self, reply: Reply) -> bool:
        """Judge a reply that holds no round. MentalRiskES may refuse a GET until it is answered."""
        if reply.outcome == "unknown" or (reply.outcome == "refused" and not self._k):
            raise InputError(
                f"{self._link.url}: {self._link.trouble}. Check the URL, the token, --task and "
                "--trial. For a campaign that is under way, give its journal."
            )
        if reply.outcome == "ok":
            self._link.trouble = "the server's reply is not a whole round"
        return reply.outcome == "refused" and self._server.protocol == "mentalriskes"

    def _check_in_step(self, number: int | None) -> None:
        """Refuse a next round, or an end, that the journal does not lead up to."""
        url, path = self._link.url, self._journal.path
        if number is None and not self._k:
            raise InputError(f"{url} has no round to give: the campaign is over, or not yet open.")
        if number is not None and number > self._number + 1:
            gap = f"{url} is at its round {number}, but {path} lacks round {self._number + 1}."
        elif "unsent" in self._statuses.values():
            gap = f"{url} has left its round {self._number} before all of {path}'s runs answered."
        else:
            return
        self._face(f"{gap} Another client may have answered.")

    def _face(self, gap: str) -> None:
        if not self._despite_gaps:
            raise InputError(f"{gap} {_HOW_TO_GO_ON}")
        log.warning("%s Going on all the same.", gap)

    def _deliver(self, attempt: int) -> None:
        slots, statuses = self._team.slots, self._statuses
        waiting = [slot for slot in slots if statuses[str(slot)] != "accepted"]
        if "unsent" not in statuses.values():
            # Any one of them may complete the round, so only one goes before the next GET.
            waiting = waiting and [waiting[-1 - attempt % len(waiting)]]
        waiting.sort(key=lambda slot: statuses[str(slot)] == "unsent")
        for slot in waiting:
            for _ in self._link.attempts():
                if self._post(slot).outcome != "failed" or "unsent" not in statuses.values():
                    break

    def _post(self, slot: Slot) -> Reply:
        server, answers = slot.server, self._team.standing[slot]
        if server.protocol != "erisk":
            answers = {subject: answers[subject] for subject in self._writers}
        body = submissions.write(server, answers, self._journal.emissions() or {})
        is_first = self._statuses[str(slot)] == "unsent"
        self._mark(slot, "sent")
        reply = self._link.post(submit_path(server, self._trial), slot.run, body)
        if _is_receipt(reply):
            self._mark(slot, "accepted")
            self._doubt = ""
        elif reply.outcome == "failed" or (reply.outcome == "refused" and not is_first):
            self._doubt = f"{self._link.trouble}, for {slot}"
        elif reply.outcome != "ok":
            fault = f"{self._link.url}: {self._link.trouble}, for {slot}."
            if is_first and not (reply.outcome == "refused" and self._despite_gaps):
                self._mark(slot, "unsent")
            if reply.outcome == "unknown":
                raise InputError(f"{fault} Check --task, --trial and --runs.")
            self._face(f"{fault} The task may be wrong, or another client may have answered.")
        return reply

    def _mark(self, slot: Slot, status: Status) -> None:
        self._journal.mark(self._k, str(slot), status)
        self._statuses[str(slot)] = status


def _is_receipt(reply: Reply) -> bool:
    """A proxy's page, an error or nothing may come with the status 200. The next GET then tells."""
    text = reply.text.strip()
    said = reply.json() if text.startswith(("[", "{", '"', "null", "<")) else text
    return reply.outcome == "ok" and bool(said) and not (isinstance(said, dict) and "error" in said)
