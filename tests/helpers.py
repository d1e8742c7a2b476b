import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import earlyrisk as er
from earlyrisk.data.states import gather, scatter
from earlyrisk.features.symptoms import sentence_model

# Makes any attempt to connect an error that no `except Exception` can swallow.
NO_NETWORK = """
import sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("the network was used")
sys.addaudithook(refuse)
"""


def cohort_of(timelines, labels=None):
    rows = [(subject, text) for subject, texts in timelines.items() for text in texts]
    return er.Cohort.from_frame(pl.DataFrame(rows, ["subject", "text"], orient="row"), labels)


def with_classes(cohort):
    """Split those at risk by whether they mention the night."""
    texts = cohort.posts.group_by("subject").agg(pl.col("text").str.join(" "))
    classes = {
        subject: "control" if not cohort.labels[subject] else "night" if night else "day"
        for subject, night in texts.select(
            "subject", pl.col("text").str.contains("go to bed")
        ).iter_rows()
    }
    return er.Cohort.from_frame(cohort.posts, classes, positive="night,day")


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    options.setdefault("cwd", Path(__file__).parent)
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@dataclass(frozen=True)
class KeywordCount(er.Model):
    """A user's own model: it gives no probability, and leaves cross-validation to the detector."""

    name = "keyword-count"
    word: str = "I feel"

    def fit(self, batch, labels, seed):
        return {"rate": np.array(self._hits(batch).mean())}, None

    def advance(self, learned, batch, states):
        excess = self._hits(batch) - learned["rate"]
        total = batch.timelines.running_sum(excess, start=gather(states, "total"))
        return total, scatter(total=total[batch.timelines.last])

    def _hits(self, batch):
        return batch.posts["text"].str.count_matches(self.word).to_numpy().astype(float)


#: A plain statement of suicidal intent, by language.
INTENT = {
    "en": "I have decided to kill myself tonight. I have the pills",
    "es": "He decidido suicidarme esta noche. Tengo las pastillas",
    "zh": "我已经决定今晚自杀。药已经准备好了",
}


def flag_nothing(monkeypatch):
    """Raise the sentence model's bar for urgency out of reach."""
    weights = {name: array.copy() for name, array in sentence_model.shipped_weights().items()}
    weights["output.bias"][-1] -= 1e6
    monkeypatch.setattr(sentence_model, "shipped_weights", lambda: weights)
