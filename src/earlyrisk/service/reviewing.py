"""Which posts a review covers, and when it comes too late to be saved."""

from earlyrisk.service.schemas import Refusal, Subject, Verdict


class Shown:
    """How far the API has shown each alerted subject's posts, for reviews that give no `k`.

    It is held in memory, so that reading writes nothing. After a restart a review covers less.
    """

    def __init__(self) -> None:
        self._k: dict[str, int] = {}

    def note(self, k_by_subject: dict[str, int]) -> None:
        self._k |= k_by_subject

    def forget(self, subject: str) -> None:
        self._k.pop(subject, None)

    def k(self, found: Subject) -> int:
        known = [review.k for review in found.reviews] or [found.alert_k or 0]
        return max(self._k.get(found.subject, 0), *known)


def check_review(found: Subject, verdict: Verdict, seen_k: int) -> None:
    """Refuse a review that would close an alert over posts or reviews that it has not seen."""
    if not 0 <= seen_k <= found.k:
        raise Refusal(422, "The subject has no post of that k. Give the k that you were shown.")
    dismisses = verdict.decision == "dismiss"
    if verdict.reviews_seen not in (None, len(found.reviews)):
        reason = "Another review was saved meanwhile. Read it, and then review again."
    elif dismisses and found.status == "confirmed" and verdict.reviews_seen is None:
        reason = (
            "This alert has been confirmed. To correct that, read its reviews, and give their "
            "number as reviews_seen."
        )
    elif dismisses and found.alert and seen_k < found.k:
        reason = "New evidence has come since you were shown this alert. Read it, and review again."
    else:
        return
    raise Refusal(409, reason, found.model_dump(mode="json"))
