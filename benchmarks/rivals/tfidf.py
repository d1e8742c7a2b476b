"""Logistic regression on the TF-IDF vector of the posts so far. Each post is counted once.

Arguments: `evaluate`, `train DATA FILE` or `predict`.
"""

import sys

import joblib
import numpy as np
from replaying import evaluate, replayed, running_sums, tuned
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from tables import read_posts, write_run


def classifier() -> Pipeline:
    logistic = LogisticRegression(C=10, class_weight="balanced")
    return make_pipeline(TfidfTransformer(sublinear_tf=True), logistic)


terms = CountVectorizer(ngram_range=(1, 2), min_df=3)
match sys.argv[1:]:
    case ["evaluate"]:
        posts = read_posts()
        evaluate(classifier, running_sums(posts) @ terms.fit_transform(posts["text"]), posts)
    case ["train", data, file]:
        posts = read_posts(data)
        so_far = running_sums(posts) @ terms.fit_transform(posts["text"])
        joblib.dump((terms, tuned(classifier, so_far, posts, np.arange(len(posts)))), file)
    case ["predict"]:
        posts, (terms, detector) = read_posts(), joblib.load("model")
        so_far = running_sums(posts) @ terms.transform(posts["text"])
        write_run(posts, *replayed(detector, so_far, posts["k"]))
