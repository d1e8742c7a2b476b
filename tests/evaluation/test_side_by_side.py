"""Models that are fitted side by side do not disturb each other."""

from dataclasses import dataclass

import numpy as np
from helpers import run_python

import earlyrisk as er
from earlyrisk.models import Doc2vec

WATCHING_IMPORTS = """
import sys, threading
import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.importing import IMPORT_LOCK
from earlyrisk.models import Doc2vec, FeatureForest

class Watch:
    def find_spec(name, path, target=None):
        if name.startswith(("sklearn", "gensim", "scipy")) and not IMPORT_LOCK.locked():
            if threading.current_thread() is not threading.main_thread() and "." in name:
                print(name)

sys.meta_path.insert(0, Watch)
for model in "tfidf", FeatureForest(trees=2), Doc2vec(size=4, epochs=1, classifier="svm"):
    er.evaluate(invented_cohort(30), model, "threshold", holdout=0.3, permutations=0)
"""


def test_no_two_threads_import_libraries_at_once():
    assert run_python(WATCHING_IMPORTS) == ""


@dataclass(frozen=True)
class Reseeded(Doc2vec):
    def learn_vectors(self, batch, seed):
        return super().learn_vectors(batch, seed + 1)


def test_a_subclass_learns_its_own_vectors_beside_its_parent(cohort):
    parent, own = Doc2vec(size=4, epochs=1), Reseeded(size=4, epochs=1)
    alone, beside = (er.evaluate(cohort, models, folds=2) for models in ([own], [parent, own]))
    np.testing.assert_allclose(*(one.repeats["Reseeded"][0].score for one in (alone, beside)))
