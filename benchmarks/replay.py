"""The time to replay ever longer timelines. Where it is linear, the time a post stays level."""

import time

import polars as pl
from common import parser
from printing import print_header, print_row

import earlyrisk as er

MODELS = ("feature-forest", "doc2vec")
LENGTHS = (200, 2_000, 20_000)
TRAINING_POSTS = 4_000


def timeline(texts: pl.Series, length: int) -> er.Cohort:
    posts = texts.sample(length, with_replacement=True, seed=0).to_frame()
    return er.Cohort.from_frame(posts.with_columns(subject=pl.lit("one")))


def main() -> None:
    cohort = er.read(parser(__doc__).parse_args().data / "esconv")
    posts = cohort.posts[:TRAINING_POSTS]
    training = er.Cohort.from_frame(
        posts, {subject: cohort.labels[subject] for subject in posts["subject"]}
    )
    print_header("Model", "Posts a subject", "Seconds", "Milliseconds a post")
    for model in MODELS:
        detector = er.Detector(model).fit(training)
        detector.predict(timeline(cohort.posts["text"], 10))  # warms up
        for length in LENGTHS:
            replayed = timeline(cohort.posts["text"], length)
            start = time.perf_counter()
            detector.predict(replayed)
            seconds = time.perf_counter() - start
            print_row([model, f"{length:,}", seconds, 1000 * seconds / length])


if __name__ == "__main__":
    main()
