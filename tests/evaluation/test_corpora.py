import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.evaluation.audit.audit import audit
from earlyrisk.metrics.chance import Chance

QUICK = {"repeats": 1, "permutations": 0}


def corpora(folder, shares=(0.8, 0.2), sign=""):
    """Write two corpora of 40 people with topics of their own. Only `sign` tells the label."""
    random, paths = np.random.default_rng(0), []
    for name, share in zip(("secret-clinic", "secret-forum"), shares, strict=True):
        words = [f"{name[7:]}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
        rows = [
            (f"p{person}", " ".join(random.choice(words, 8)) + sign * label, label)
            for person in range(40)
            for label in [int(person < 40 * share)] * 4
        ]
        paths.append(folder / f"{name}.csv")
        pl.DataFrame(rows, ["subject", "text", "label"], orient="row").write_csv(paths[-1])
    return paths


def test_telling_pooled_corpora_apart_is_no_finding(tmp_path):
    result = er.evaluate(er.read(corpora(tmp_path)), "tfidf", by="corpus", **QUICK)
    assert result.metrics["auc"] > 0.7
    assert result.metrics["auc_within_corpora"] < 0.6
    assert "cannot be told from chance within corpora" in repr(result)
    assert {found.kind: found.size for found in result.audit}["corpus"] == pytest.approx(0.8)
    assert list(result.groups["corpus"].missed)[:2] == ["corpus 1", "corpus 2"]
    shared = json.loads(result.to_json())["corpora"]
    assert {title: found["at_risk"] for title, found in shared.items()} == {
        "corpus 1": 32,
        "corpus 2": 8,
    }
    forum = {
        name: label for name, label in result.readings["tfidf"][0].labels.items() if "forum" in name
    }
    alone = er.score(result.run, forum)
    assert shared["corpus 2"]["models"]["tfidf"]["metrics"] == pytest.approx(
        {key: value for key, value in alone.items() if not key.startswith("revisable")}
    )
    assert "Within each corpus: tfidf" in result.to_html()
    assert "secret" not in result.to_html() + result.to_json()


def test_a_sign_within_the_corpora_is_a_finding(tmp_path):
    result = er.evaluate(er.read(corpora(tmp_path, (0.5, 0.5), " hopeless")), "tfidf", **QUICK)
    assert result.summary.chance["tfidf"].better_than_chance
    assert "corpus" not in [found.kind for found in result.audit]


@pytest.mark.slow
def test_the_permutation_test_keeps_each_corpus_its_share(tmp_path):
    cohort = er.read(corpora(tmp_path))
    corpus, seen = np.repeat([0, 1], 40), []

    def measure(labels):
        seen.append(labels.at_risk)
        return 0.5

    Chance.by_permutation(0.6, cohort.labelled()[1], measure, 19, 0, corpus)
    assert {flags[:40].sum() for flags in seen} == {32}
    assert len(np.unique(seen, axis=0)) == 19
    result = er.evaluate(cohort, "tfidf", repeats=1, permutations=19)
    assert not result.summary.chance["tfidf"].better_than_chance


def test_corpora_of_one_class_each_prove_nothing(tmp_path):
    result = er.evaluate(er.read(corpora(tmp_path, (1, 0))), "tfidf", repeats=1, permutations=19)
    assert not result.summary.chance["tfidf"].better_than_chance
    assert "no corpus has both classes" in result.to_html()


@pytest.mark.parametrize(("out", "key"), [("copy", None), ("copy", "k.key"), ("copy.jsonl", None)])
def test_a_converted_pool_keeps_its_corpora(tmp_path, out, key):
    paths = corpora(tmp_path)
    er.convert(paths, tmp_path / out, pseudonymise=key and tmp_path / key)
    original, copy = (
        [found for found in audit(er.read(data)) if found.kind == "corpus"]
        for data in (paths, tmp_path / out)
    )
    assert original == copy != []


def test_score_gives_the_figures_within_each_corpus(tmp_path):
    cohort = er.read(corpora(tmp_path))
    er.evaluate(cohort, "tfidf", **QUICK).run.write_csv(tmp_path / "run.csv")
    er.write(cohort, tmp_path / "pool")
    arguments = ["score", str(tmp_path / "run.csv"), "--labels", str(tmp_path / "pool")]
    printed = CliRunner().invoke(app, arguments).stdout
    assert "Within each corpus" in printed
    assert "corpus 2 is secret-forum.csv" in printed
