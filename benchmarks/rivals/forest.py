"""Empath's categories and TextBlob's parts of speech: `features` by subject, or `evaluate`."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from empath import Empath
from tables import read_posts, write_run
from textblob.en.taggers import PatternTagger

empath, tagger, posts = Empath(), PatternTagger(), read_posts()


def counts(texts: pd.Series) -> pd.DataFrame:
    def of(text: str) -> dict[str, float]:
        tags = Counter(tag[:2] for _, tag in tagger.tag(text))
        return empath.analyze(text.lower()) | tags | {"words": tags.total()}

    return pd.DataFrame(map(of, texts), texts.index).fillna(0)


def shares(counted: pd.DataFrame) -> pd.DataFrame:
    return counted.div(counted["words"].clip(lower=1), axis=0)


def evaluate() -> None:
    from replaying import fitted, folds
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.pipeline import Pipeline, make_pipeline

    def classifier() -> Pipeline:
        return make_pipeline(SelectKBest(chi2, k=50), RandomForestClassifier(n_jobs=-1))

    so_far = shares(counts(posts["text"]).groupby(posts["subject"]).cumsum()).to_numpy()
    scores = np.empty(len(posts))
    for train, held in folds(posts, 5):
        scores[held] = fitted(classifier, so_far, posts, train).predict_proba(so_far[held])[:, 1]
    write_run(posts, scores, scores > 0.5)


if sys.argv[1] == "features":
    shares(counts(posts.groupby("subject")["text"].agg(" ".join))).to_csv("out/features.csv")
else:
    evaluate()
