"""Deliver each round's answers exactly once and fetch the next round, whatever fails on the way.

A submission does not say which round it answers, so a repeat that arrives after the server has
moved on would count for the next round. While some run's answer is still unsent, the server cannot
move on, and a failed submission is simply sent again. Otherwise the client first asks the server
which round it is in, several times over, because a reply may come from a cache.
"""

import logging
from collections.abc import Iterator
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk.campaign.detectors import pack_fingerprints
from earlyrisk.campaign.http_client import HttpClient, Reply
from earlyrisk.campaign.protocols import Round, subject_of
from earlyrisk.campaign.slots import Slot
from earlyrisk.campaign.team import Team
from earlyrisk.readers.journal_file import Journal, Status

log = logging.getLogger(__name__)

#: One reply may be stale. This many that agree are taken to tell the server's real round.
_REPLIES_TO_TRUST = 4
#: With the waits between them, this many GETs outlast a cache that keeps a round for ten seconds.
_REPLIES_PAST_A_CACHE = 9


class Exchange:
    """The client's side of the conversation with a server, resumed from the journal."""

    def __init__(
        self, http: HttpClient, journal: Journal, team: Team, *, trial: bool, despite_gaps: bool
    ) -> None:
        self._http, self._journal, self._team = http, journal, team
        self._trial, self._despite_gaps = trial, despite_gaps
        self._protocol = team.slots[0].protocol
        before_first = (0, self._protocol.first_number - 1)
        #: The current round, by our count and by the server's.
        self._k, self._number = max(journal.numbers().items(), default=before_first)
        #: The subjects who wrote in the current round.
        self._writers = Round(self._k, journal.items(self._k) or []).subjects
        self._statuses: dict[str, Status] = journal.statuses(self._k)
        #: The latest failure to deliver an answer of this round, until one is accepted.
        self._delivery_error = ""
        self._unsent_fingerprints = team.fingerprints()
        http.has_worked = self._k > 0

    def rounds(self) -> Iterator[Round]:
        """Yield each new round, once it is in the journal.

        The caller must put the round's answers in the journal before it asks for the next.
        """
        if self._journal.fact("ended") and self._is_still_over():
            log.info("%s: this campaign has ended already. Nothing was sent.", self._journal.path)
            return
        in_round = False
        while items := self._deliver_and_fetch(in_round):
            number = self._protocol.round_number(items) or 0
            self._k, self._number = self._k + max(1, number - self._number), number
            self._journal.add_round(self._k, number, items)
            self._http.has_worked = in_round = True
            round = Round(self._k, items)
            self._writers, self._delivery_error = round.subjects, ""
            yield round
            self._statuses = self._journal.statuses(self._k)
        self._journal.set_fact("ended", True)

    def _is_still_over(self) -> bool:
        reply = self._http.get(self._protocol.fetch_path(self._trial))
        if self._protocol.round_number(reply.json()) is None:
            return True
        self._journal.set_fact("ended", False)
        return False

    def _deliver_and_fetch(self, in_round: bool) -> Any:
        """Return the next round's items, which are empty at the end of the campaign.

        `in_round` is whether the server is known to be in our current round. After a restart it is
        not, so nothing is sent before a GET has shown that.
        """
        attempts = self._http.attempts()
        while True:
            attempt = next(attempts)
            if self._despite_gaps and attempt == _REPLIES_TO_TRUST:
                # The server has lost our answers, or waits for those of a round that never
                # reached us. Either way, they must be sent again.
                accepted = [run for run, status in self._statuses.items() if status == "accepted"]
                self._statuses |= dict.fromkeys(accepted, "sent")
            if in_round:
                self._deliver(attempt)
            if (items := self._fetch()) is not None:
                return items
            in_round = True

    def _fetch(self) -> Any:
        """Return the next round's items, or None once the server is surely still in our round."""
        http, attempts = self._http, self._http.attempts()
        statuses = set(self._statuses.values())
        replies_needed = 1
        if "sent" in statuses and "unsent" not in statuses:  # The round may be complete.
            replies_needed = _REPLIES_TO_TRUST if http.is_rehearsal else _REPLIES_PAST_A_CACHE
        same_round = other_round = 0
        while same_round < replies_needed:
            next(attempts)
            reply = http.get(self._protocol.fetch_path(self._trial))
            self._send_fingerprints()
            items = reply.json()
            number = self._protocol.round_number(items)
            if items in ([], {}) or (number is not None and self._is_later_round(number, items)):
                self._check_no_gap(number)
                return items
            if number is None:
                if self._is_too_early(reply):
                    same_round += 1
                    http.last_error = self._explain_waiting(http.last_error)
            elif number == self._number and {*map(subject_of, items)} == {*self._writers}:
                same_round += 1
                http.last_error = self._explain_waiting(f"the server repeats its round {number}")
            elif (other_round := other_round + 1) < _REPLIES_TO_TRUST:
                http.last_error = f"the server's round {number} does not follow the journal's"
            else:
                raise InputError(
                    f"{http.url} is at its round {number}, which does not follow round "
                    f"{self._number} of {self._journal.path}. It was restarted, or serves another "
                    "campaign. For a new rehearsal, name a new journal."
                )
        return None

    def _is_later_round(self, number: int, items: Any) -> bool:
        """Return whether these items come after our round, in the same campaign.

        A round that has none of our last round's subjects is taken for another campaign's.
        """
        is_ours = not {*map(subject_of, items)}.isdisjoint(self._writers)
        return not self._k or (number > self._number and (is_ours or self._despite_gaps))

    def _is_too_early(self, reply: Reply) -> bool:
        """Return whether a reply without a round means that the server still waits for answers."""
        if reply.outcome == "unusable" or (reply.outcome == "refused" and not self._k):
            raise InputError(
                f"{self._http.url}: {self._http.last_error}. Check the URL, the token, --task and "
                "--trial. For a campaign that is under way, give its journal."
            )
        if reply.outcome == "ok":
            self._http.last_error = "the server's reply is not a whole round"
        return reply.outcome == "refused" and self._protocol.may_refuse_early_fetch

    def _explain_waiting(self, symptom: str) -> str:
        return (
            f"{self._delivery_error or symptom}. If the server awaits other tasks or more runs "
            f"than these {len(self._team.slots)}, add them with --task or --runs. If it has lost "
            "answers, or will not give a lost round again, add --despite-gaps"
        )

    def _send_fingerprints(self) -> None:
        """Tell a rehearsal whom the detectors were trained on, so that it does not score them."""
        while self._http.is_rehearsal and self._unsent_fingerprints:
            slot, fingerprints = self._unsent_fingerprints.popitem()
            path = f"trained_on/{slot.protocol.submit_path(self._trial)}"
            body = pack_fingerprints(fingerprints)
            for _ in self._http.attempts():
                if self._http.put(path, slot.run, body).outcome != "failed":
                    break

    def _check_no_gap(self, number: int | None) -> None:
        """Refuse a next round, or the end (None), if the journal does not lead up to it."""
        url, path = self._http.url, self._journal.path
        if number is None and not self._k:
            raise InputError(f"{url} has no round to give: the campaign is over, or not yet open.")
        if number is not None and number > self._number + 1:
            gap = f"{url} is at its round {number}, but {path} lacks round {self._number + 1}."
        elif "unsent" in self._statuses.values():
            gap = f"{url} has left its round {self._number} before all of {path}'s runs answered."
        else:
            return
        self._report_gap(f"{gap} Another client may have answered.")

    def _report_gap(self, gap: str) -> None:
        if not self._despite_gaps:
            raise InputError(
                f"{gap} Use the journal and --runs of the campaign's start, or else add "
                "--despite-gaps."
            )
        log.warning("%s Going on all the same.", gap)

    def _deliver(self, attempt: int) -> None:
        """Send the answers that are not known to have arrived."""
        statuses = self._statuses
        pending = [slot for slot in self._team.slots if statuses[str(slot)] != "accepted"]
        if pending and "unsent" not in statuses.values():
            # Any of these may complete the round, so only one is sent before the next GET.
            pending = [pending[-1 - attempt % len(pending)]]
        # Repeats go first, while an unsent answer still holds the server in this round.
        pending.sort(key=lambda slot: statuses[str(slot)] == "unsent")
        for slot in pending:
            for _ in self._http.attempts():
                if self._post(slot).outcome != "failed" or "unsent" not in statuses.values():
                    break

    def _post(self, slot: Slot) -> Reply:
        protocol, answers = slot.protocol, self._team.latest_answers[slot]
        if not protocol.answers_every_subject:
            answers = {subject: answers[subject] for subject in self._writers}
        body = protocol.encode_submission(answers, self._journal.emissions() or {})
        is_first = self._statuses[str(slot)] == "unsent"
        self._mark(slot, "sent")
        reply = self._http.post(protocol.submit_path(self._trial), slot.run, body)
        if _is_receipt(reply):
            self._mark(slot, "accepted")
            self._delivery_error = ""
        elif reply.outcome == "failed" or (reply.outcome == "refused" and not is_first):
            self._delivery_error = f"{self._http.last_error}, for {slot}"
        elif reply.outcome != "ok":
            fault = f"{self._http.url}: {self._http.last_error}, for {slot}."
            if is_first and not (reply.outcome == "refused" and self._despite_gaps):
                self._mark(slot, "unsent")
            if reply.outcome == "unusable":
                raise InputError(f"{fault} Check --task, --trial and --runs.")
            self._report_gap(f"{fault} The task may be wrong, or another client may have answered.")
        return reply

    def _mark(self, slot: Slot, status: Status) -> None:
        self._journal.mark(self._k, str(slot), status)
        self._statuses[str(slot)] = status


def _is_receipt(reply: Reply) -> bool:
    """Return whether a reply to a POST shows that the answer arrived.

    The status 200 is not enough, as it may come with a proxy's page, an error or an empty body.
    """
    text = reply.text.strip()
    body = reply.json() if text.startswith(("[", "{", '"', "null", "<")) else text
    return reply.outcome == "ok" and bool(body) and not (isinstance(body, dict) and "error" in body)
