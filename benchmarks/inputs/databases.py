"""A service's database."""

from pathlib import Path

import earlyrisk as er
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.schemas import PostWithSubject, ReviewRequest
from inputs.posts import CHAT, invented, labels_of


def reviewed(folder: Path, size: int) -> None:
    """Every subject has one post, which alerts, and a review."""
    training = invented(300, words=CHAT)
    always = er.Threshold(threshold=0, least_k=1, consecutive=1)
    detector = er.Detector("tfidf", always).fit(er.Cohort.from_frame(training, labels_of(training)))
    posts = [
        PostWithSubject(subject=f"p{number}", id="1", text="A post.") for number in range(size)
    ]
    with Monitor.opened(detector, folder / "live.sqlite") as monitor:
        monitor.add(posts)
        for post in posts:
            monitor.review(post.subject, ReviewRequest(decision="confirm"))
