"""What an install needs, and what it says when something is missing."""

import os
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

from helpers import run_python
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]

RUN_WITHOUT = """
import sys
sys.modules |= dict.fromkeys(sys.argv.pop(1).split())  # None makes an import fail.
from earlyrisk.cli import main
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
