"""Describe a cohort, and look for what tells its labels apart: sizes, dates, words and copies."""

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.metrics import roc_auc_score
from tables import read_posts

posts = read_posts()
posts = posts.assign(time=pd.to_datetime(posts["time"]), length=posts["text"].str.len())
subjects = posts.groupby("subject").agg(
    label=("label", "first"),
    posts=("k", "max"),
    length=("length", "mean"),
    start=("time", "min"),
    text=("text", " ".join),
)
print(subjects.describe(), subjects["text"].duplicated().sum(), posts["text"].duplicated().sum())
for name in ("posts", "length", "start"):
    print(name, roc_auc_score(subjects["label"], subjects[name].rank()))
words = CountVectorizer(binary=True, min_df=3)
strength, _ = chi2(words.fit_transform(subjects["text"]), subjects["label"])
print(words.get_feature_names_out()[strength.argsort()[-10:]])
