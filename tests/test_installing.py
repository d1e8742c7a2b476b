"""What an install needs, and what it says when something is missing."""

import os
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import run_python
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import earlyrisk as er
from earlyrisk._utils import imports as extras

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]

RUN_WITHOUT = """
import sys
from importlib.machinery import PathFinder
hidden, find_spec = sys.argv.pop(1).split(), PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find_spec(name, *rest)
from earlyrisk.cli.main import main
main()
"""


def modules_outside_the_core():
    """Name the installed modules that an install without extras would not have."""
    core, pending = {"earlyrisk"}, list(PROJECT["dependencies"])
    while pending:
        requirement = Requirement(pending.pop())
        name = canonicalize_name(requirement.name)
        if name not in core and (not requirement.marker or requirement.marker.evaluate()):
            core.add(name)
            pending += requires(name) or []
    return [
        module
        for module, packages in packages_distributions().items()
        if core.isdisjoint(map(canonicalize_name, packages))
    ]


@pytest.mark.slow
def test_the_core_reads_a_dated_study_on_a_system_with_no_time_zone_database(tmp_path):
    """Windows has none, nor have many containers."""
    (tmp_path / "posts.csv").write_text(
        "subject,time,text\np1,2024-03-01 10:00,I slept badly\np2,2024-03-02 05:00,Off to work\n"
    )
    (tmp_path / "labels.csv").write_text("subject,date,label\np1,2024-03-10,1\np2,2024-03-10,0\n")
    hidden = " ".join(modules_outside_the_core())
    arguments = ["inspect", tmp_path, "--timezone", "Asia/Taipei"]

    printed = run_python(RUN_WITHOUT, hidden, *arguments, env=os.environ | {"PYTHONTZPATH": ""})

    assert "2 of 2 in a known zone" in printed


@pytest.mark.parametrize("minor", [11, 13, 14, 15])
@pytest.mark.parametrize("model", ["doc2vec", "forest-doc2vec", "multimodal-cnn"])
def test_an_error_offers_the_extra_only_where_that_brings_gensim(model, minor, cohort, monkeypatch):
    classic = map(Requirement, PROJECT["optional-dependencies"]["classic"])
    marker = next(package.marker for package in classic if package.name == "gensim")
    is_brought = marker.evaluate({"python_version": f"3.{minor}"})
    monkeypatch.setitem(sys.modules, "gensim", None)
    monkeypatch.setattr(extras, "sys", SimpleNamespace(version_info=(3, minor)))

    remedy = "needs the extra 'classic'" if is_brought else "needs gensim.* Python 3.13 or earlier"
    with pytest.raises(er.InputError, match=remedy):
        er.Detector(model).fit(cohort)


@pytest.mark.slow
def test_the_rest_of_classic_works_without_gensim(tmp_path):
    (tmp_path / "posts.csv").write_text("subject,text\np1,I slept badly\np2,Off to work\n")
    out = tmp_path / "features.csv"
    run_python(RUN_WITHOUT, "gensim", "features", tmp_path / "posts.csv", "--out", out)
    assert len(out.read_text("utf-8").splitlines()) == 3
