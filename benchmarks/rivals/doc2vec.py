"""gensim's two paragraph vectors into logistic regression, with a fifth of subjects held out."""

import os

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from gensim.utils import simple_preprocess
from replaying import fitted, folds, running_sums
from sklearn.linear_model import LogisticRegression
from tables import read_posts, write_run

posts = read_posts()
words = [simple_preprocess(text) for text in posts["text"]]
train, held = next(folds(posts, 5))
documents = [TaggedDocument(words[row], [place]) for place, row in enumerate(train)]
vectors = np.empty((len(posts), 2, 100))
for dm in (0, 1):
    model = Doc2Vec(documents, dm=dm, epochs=20, min_count=3, workers=os.cpu_count())
    vectors[train, dm] = model.dv.vectors
    vectors[held, dm] = [model.infer_vector(words[row]) for row in held]
so_far = running_sums(posts) @ vectors.reshape(-1, 200) / posts[["k"]].to_numpy()
scores = fitted(LogisticRegression, so_far, posts, train).predict_proba(so_far[held])[:, 1]
write_run(posts.iloc[held], scores, scores > 0.9)
