"""The body of a POST: written by the client, and read by the rehearsal server."""

import json
import math
from collections.abc import Mapping
from typing import Any

from earlyrisk.campaign.answers import EXTRA_KEYS, Answers
from earlyrisk.scoring.tasks import Server


def write(server: Server, answers: Answers, emissions: Mapping[str, Any]) -> bytes:
    if server.protocol == "erisk":
        entries = [
            {"nick": subject, "decision": answer.value, "score": answer.score}
            for subject, answer in answers.items()
        ]
        return json.dumps(entries).encode()
    payload = {"predictions": {subject: answer.value for subject, answer in answers.items()}}
    if key := EXTRA_KEYS.get(server.answer):
        payload[key] = {subject: answer.extra for subject, answer in answers.items()}
    # As the organisers' own client has it: NaN for what is absent, and JSON inside a JSON string.
    payload["emissions"] = {key: math.nan if one is None else one for key, one in emissions.items()}
    return json.dumps([json.dumps(payload)]).encode()


def read(server: Server, body: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return each subject's unchecked value, and the emissions. ValueError says what is wanted."""
    key = EXTRA_KEYS.get(server.answer)
    try:
        sent = json.loads(body)
        if server.protocol == "erisk":
            return {entry["nick"]: (entry["decision"], entry["score"]) for entry in sent}, {}
        (payload,) = sent
        payload = json.loads(payload) if isinstance(payload, str) else payload
        values = {**payload["predictions"]}
        if key:
            values = {subject: (one, payload[key].get(subject)) for subject, one in values.items()}
        return values, {**payload["emissions"]}
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        if server.protocol == "erisk":
            raise ValueError("a JSON list of objects with nick, decision and score") from None
        keys = ", ".join(filter(None, ["predictions", key]))
        raise ValueError(f"a JSON list of one object, with {keys} and emissions") from None
