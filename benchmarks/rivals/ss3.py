"""PySS3 in five folds: its plain mode, its vectorised path, and quicker cleaning than its own."""

import string

import numpy as np
import pandas as pd
import pyss3
from replaying import folds
from tables import read_posts, write_run

SPACES = str.maketrans(dict.fromkeys(string.punctuation, " ") | {"'": None})

pyss3.set_verbosity(0)
posts = read_posts()
texts = np.array([text.lower().translate(SPACES) for text in posts["text"]], object)
scores, over = np.empty(len(posts)), np.empty(len(posts), bool)
for train, held in folds(posts, 5):
    model, own = pyss3.SS3(cv_m="gv", sg_m="vanilla"), posts.iloc[held]
    model.fit(list(texts[train]), list(posts["label"].iloc[train].astype(str)), prep=False)
    confidences = np.array(model.predict_proba(list(texts[held]), prep=False))
    risk = model.get_category_index("1")
    leads = pd.Series(confidences[:, risk] - confidences[:, 1 - risk], own.index)
    scores[held] = sums = leads.groupby(own["subject"]).cumsum()
    excess = sums - sums.groupby(own["k"]).transform("median")
    over[held] = (excess > 2 * excess.abs().groupby(own["k"]).transform("median")) & (own["k"] >= 3)
write_run(posts, scores, over)
