"""Tagging each distinct word once, against TextBlob's PatternTagger on every post."""

import numpy as np
import polars as pl
from common import parser
from printing import print_header, print_row
from textblob.en.taggers import PatternTagger

import earlyrisk as er
from earlyrisk.features.linguistic.english import tag
from earlyrisk.features.linguistic.tokens import Tokens

COHORTS = ["esconv", "composed-depression-en", "cssrs"]
PARTS = {"adjectives": "JJ", "verbs": "VB|MD", "adverbs": "RB", "nouns": "NN", "past": "VB[DN]"}
SUBJECTS = 150


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_header("Cohort", "Words of the same part of speech", *(f"r, {part}" for part in PARTS))
    for cohort in COHORTS:
        posts = er.read(data / cohort).posts.group_by("subject", maintain_order=True)
        texts = posts.agg(pl.col("text").str.join("\n"))["text"].head(SUBJECTS)
        tagged = [
            (subject, *pair)
            for subject, text in enumerate(texts)
            for pair in PatternTagger().tag(text)
        ]
        theirs = pl.DataFrame(tagged, ["subject", "word", "tag"], orient="row")
        theirs = theirs.filter(pl.col("word").str.contains(r"^[A-Za-z]+$"))
        tokens = Tokens.of(texts)
        ours = pl.DataFrame({"subject": tokens.texts.owner, "tag": tag(tokens)[tokens.ids]})

        # Word by word on its own tokens; then by subject, where each cuts words in its own way.
        single = Tokens.of(theirs["word"])
        again = tag(single)[single.ids].to_frame("tag")
        same = (parts(theirs).to_numpy() == parts(again).to_numpy()).all(axis=1).mean()
        rates = [
            parts(words).group_by(words["subject"], maintain_order=True).mean()
            for words in (theirs, ours)
        ]
        print_row([cohort, same, *(np.corrcoef(rates[0][p], rates[1][p])[0, 1] for p in PARTS)])


def parts(words: pl.DataFrame) -> pl.DataFrame:
    flags = {name: pl.col("tag").str.contains(f"^({tags})") for name, tags in PARTS.items()}
    return words.select(**flags)


if __name__ == "__main__":
    main()
