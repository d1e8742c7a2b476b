import re
from pathlib import Path

import polars as pl
from helpers import run_python

ROOT = Path(__file__).parents[1]


def test_the_python_examples_run(cohort, newcomers, tmp_path):
    for name, one in (("study", cohort), ("new-subjects", newcomers)):
        (tmp_path / name).mkdir()
        labels = [one.labels[subject] for subject in one.posts["subject"]]
        severity = pl.col("label") * (1 + pl.col("text").str.contains("numb").any().over("subject"))
        posts = one.posts.with_columns(label=pl.Series(labels)).with_columns(severity=severity)
        posts.write_csv(tmp_path / name / "posts.csv")
    usage = (ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    one_split = "import earlyrisk.evaluation.split as split; split.SMALL_BELOW = 0"
    examples = re.findall(r"```python\n(.*?)```", usage, re.S)
    printed = run_python("\n".join([one_split, *examples]), cwd=tmp_path)
    assert "word-count found" in printed
    assert (tmp_path / "run.csv").exists()


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")
