"""eRisk's metrics of a run, without intervals."""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, ndcg_score, precision_recall_fscore_support, roc_auc_score

run = pd.read_csv("data/run.csv", engine="pyarrow").sort_values(["subject", "k"])
labels = pd.read_csv("data/labels.csv", index_col="subject")["label"]
delay = run[run["alert"] == 1].groupby("subject")["k"].min().reindex(labels.index)
alerted, last = delay.notna(), run.groupby("subject")["score"].last().reindex(labels.index)
print(precision_recall_fscore_support(labels, alerted, average="binary"))
print(f1_score(labels, alerted, average="macro"), roc_auc_score(labels, last))
for deadline in (5, 30, 50):
    lateness = (1 - 1 / (1 + np.exp((delay - deadline).clip(upper=50)))).fillna(1)
    print(np.where(labels == 1, lateness, alerted * labels.mean()).mean())
print(delay[labels == 1].median())
for k in (1, 100, 500, 1000):
    scores = run[run["k"] <= k].groupby("subject")["score"].last().reindex(labels.index)
    print(labels[scores.nlargest(10).index].mean(), ndcg_score([labels], [scores], k=100))
