"""Logistic regression on the mean embedding of the posts so far. Each post is encoded once.

Arguments: `evaluate [openvino]`, `train DATA FILE` or `predict`. A post is cut off at 128 tokens.
"""

import sys

import joblib
import numpy as np
import pandas as pd
from backends import load
from replaying import evaluate, replayed, running_sums, tuned
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import read_posts, write_run


def classifier() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced"))


def means(posts: pd.DataFrame) -> np.ndarray:
    encoder = load("OpenVINO int8" if "openvino" in sys.argv else "default")
    embeddings = encoder.encode(posts["text"].tolist(), normalize_embeddings=True)
    return running_sums(posts) @ embeddings / posts[["k"]].to_numpy()


match sys.argv[1:]:
    case ["evaluate", *_]:
        evaluate(classifier, means(posts := read_posts()), posts)
    case ["train", data, file]:
        posts = read_posts(data)
        joblib.dump(tuned(classifier, means(posts), posts, np.arange(len(posts))), file)
    case ["predict"]:
        write_run(posts := read_posts(), *replayed(joblib.load("model"), means(posts), posts["k"]))
