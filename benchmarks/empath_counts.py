"""Empath's 194 counts for every post: its own `analyze` against ours, and how far they agree."""

import time

import numpy as np
import polars as pl
from common import parser
from empath import Empath
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.features.linguistic.columns import AT
from earlyrisk.features.linguistic.lexicon import Lexicon
from earlyrisk.features.linguistic.tokens import Tokens
from earlyrisk.features.linguistic.word_lists import CATEGORIES, empath_entries

COHORTS = ["esconv", "composed-depression-en", "cssrs"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--posts", type=int, help="use only so many posts of each cohort")
    options = arguments.parse_args()
    theirs, ours = Empath(), Lexicon.of(empath_entries())  # loading is timed for neither
    names = [name.removeprefix("empath_") for name in CATEGORIES]
    print_header(
        *("Cohort", "Posts", "Words a post", "Empath, posts/s", "earlyrisk, posts/s", "Lead"),
        "Lead over one call a subject",
        *("Empath's hits that we find", "Our hits that Empath finds"),
    )
    for cohort in COHORTS:
        posts = er.read(options.data / cohort).posts[: options.posts]
        texts, start = posts["text"], time.perf_counter()
        for timeline in posts.group_by("subject").agg(pl.col("text").str.join(" "))["text"]:
            theirs.analyze(timeline)
        by_subject, start = time.perf_counter() - start, time.perf_counter()
        analysed = [theirs.analyze(text) for text in texts]
        middle = time.perf_counter()
        tokens = Tokens.of(texts)
        counts = ours.count(tokens)
        slow, fast = middle - start, time.perf_counter() - middle

        expected = pl.DataFrame(analysed).select(names).to_numpy()
        found = counts[:, [AT[name] for name in CATEGORIES]].toarray()
        shared = np.minimum(expected, found).sum()
        sizes = [len(texts), len(tokens.ids) / len(texts), len(texts) / slow, len(texts) / fast]
        agreement = [shared / expected.sum(), shared / found.sum()]
        leads = (f"{seconds / fast:.0f}x" for seconds in (slow, by_subject))
        print_row([cohort, *map(round, sizes), *leads, *agreement])


if __name__ == "__main__":
    main()
