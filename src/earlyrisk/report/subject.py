"""The subject's page: its charts, and how strongly each part is shaded."""

from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from earlyrisk.report.charts.chart import Axis, Chart, Line, Mark, Points, Reference
from earlyrisk.report.rendering import page

if TYPE_CHECKING:
    from earlyrisk.report.explanation import Explanation, Part, Symptom

#: Where each level of shading starts, as a share of the strongest part's contribution.
_LEVELS = (0.03, 0.1, 0.25, 0.6)
_WIDE = 848
_MOST_CLASSES, _MOST_SYMPTOMS = 7, 6


def subject_page(explanation: "Explanation") -> str:
    strongest = max((abs(part.contribution or 0) for part in explanation.parts), default=0)

    def level(part: "Part") -> int:
        return sum(abs(part.contribution or 0) > start * strongest for start in _LEVELS)

    by_peak = sorted(explanation.symptoms, key=lambda symptom: -max(symptom.similarity))
    shown = [symptom for symptom in by_peak if symptom.sentences][:_MOST_SYMPTOMS]
    answered = [post for post in explanation.posts if post.probabilities]
    return page(
        "subject.html",
        found=explanation,
        level=level,
        has_figure=lambda post: max(map(level, post.parts)) > 1,
        signed=signed,
        is_by_post=all(part.source == "post" for part in explanation.parts if part.contribution),
        score_chart=_score_chart(explanation),
        # In chunks, the answer on a post comes at the end of its chunk.
        answer=next((post for post in answered if post.k >= explanation.k), None),
        class_chart=_class_chart(explanation) if answered else None,
        symptom_charts=[(symptom, _symptom_chart(explanation, symptom)) for symptom in shown],
    )


def signed(value: float, style: str = ".2f") -> str:
    return format(value, f"+z{style}").replace("-", "−")


def _score_chart(explanation: "Explanation") -> Chart:
    k, scores = _k(explanation), [post.score for post in explanation.posts]
    thresholds = np.array([post.threshold for post in explanation.posts], float)
    marks: list[Mark] = [Line(k, scores, "Score", markers=True)]
    if np.isfinite(thresholds).any():
        marks.append(Line(k, thresholds, "Threshold", style=None, steps=True))
    if explanation.k not in (len(k), explanation.alert_k):
        marks.append(Reference(x=explanation.k, label=f"Explained: post {explanation.k:,}"))
    for at, name, style in ((explanation.alert_k, "Alert", 1), (explanation.closed_k, "Closed", 4)):
        if at:
            mark = Points(at, scores[at - 1], f"{name} at post {at:,}", style, size=7)
            marks += [Reference(x=at, style=style), mark]
    score = Axis("Score", limits=(0, 1) if explanation.gives_probability else None)
    rule = f"The policy: {explanation.rule}."
    return Chart(
        "The score after each post", _posts_axis(explanation), score, marks, rule, _WIDE, 250
    )


def _class_chart(explanation: "Explanation") -> Chart:
    posts = [post for post in explanation.posts if post.probabilities]
    by_class = {
        name: [post.probabilities[name] for post in posts] for name in posts[0].probabilities
    }
    names = sorted(by_class, key=lambda name: -max(by_class[name]))[:_MOST_CLASSES]
    k = [post.k for post in posts]
    marks = [Line(k, by_class[name], name, style) for style, name in enumerate(names)]
    probability = Axis("Probability", limits=(0, 1))
    return Chart(
        "The classes over time", _posts_axis(explanation), probability, marks, "", _WIDE, 200
    )


def _symptom_chart(explanation: "Explanation", symptom: "Symptom") -> Chart:
    """Chart one symptom. All symptoms share their limits, so that their charts can be compared."""
    values = np.array([other.similarity for other in explanation.symptoms])
    label, least_height = ("Similarity", 0.3) if symptom.by_anchors else ("Level", 0.1)
    limits = min(values.min(), 0), ceil(max(values.max(), least_height) * 10) / 10
    at = np.array([k for k, _ in symptom.sentences])
    marks: list[Mark] = [
        Line(_k(explanation), symptom.similarity),
        Points(at, np.array(symptom.similarity)[at - 1], size=3.5),
    ]
    title = symptom.name.replace("_", " ").capitalize()
    ticks = {at: f"{at:g}" for at in (0, limits[1] / 2, limits[1])}
    return Chart(title, _posts_axis(explanation), Axis(label, limits, ticks), marks, height=150)


def _posts_axis(explanation: "Explanation") -> Axis:
    return Axis("Posts read", limits=(1, max(len(explanation.posts), 2)), whole=True)


def _k(explanation: "Explanation") -> range:
    return range(1, len(explanation.posts) + 1)
