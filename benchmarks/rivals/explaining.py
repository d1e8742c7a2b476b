"""A page of one subject: a plot of the score, the symptoms, and each sentence shaded."""

import html
import io
from pathlib import Path

import joblib
import numpy as np
from matplotlib.figure import Figure
from symptoms import profile, sentences_of
from tables import read_posts

posts, (model, threshold, _) = read_posts(), joblib.load("model")
symptoms, embeddings = profile(posts, sentences := sentences_of(posts))
means = embeddings.cumsum(0) / np.arange(1, len(embeddings) + 1)[:, None]
axes = (figure := Figure()).subplots()
axes.plot(model.predict_proba(means)[:, 1])
axes.axhline(threshold)
figure.savefig(plot := io.StringIO(), format="svg")
shaded = (
    f'<p style="background: rgb(255 0 0 / {risk:.2f})">{html.escape(text)}'
    for text, risk in zip(sentences["text"], model.predict_proba(embeddings)[:, 1], strict=True)
)
Path("out/page.html").write_text(plot.getvalue() + symptoms.tail(1).to_html() + "".join(shaded))
