"""The organisers' figures, and the command that is held to them."""

import json
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from earlyrisk.cli.main import app


def cases(name):
    file = Path(__file__).parent / "metrics" / "vectors" / f"{name}.json"
    found = json.loads(file.read_text())["cases"]
    return pytest.mark.parametrize("case", found, ids=lambda case: case["name"])


def assert_matches(metrics, expected):
    assert expected
    for name, value in expected.items():
        assert metrics[name] == (None if value is None else pytest.approx(value, abs=1e-9)), name


def command(line):
    """Run in this process, and return what was printed. An InputError is raised as it is."""
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def scored(line):
    return json.loads(command(f"score {line} --labels gold.csv --json"))


def write_gold(subjects, **columns):
    pl.DataFrame({"Subject": subjects, **columns}).write_csv("gold.csv")


def write_json(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(content))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
