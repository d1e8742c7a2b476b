"""The guide's own commands, on invented exports, with no network and no home to write in."""

import json
import os
import random
import re
import shutil
from datetime import timedelta

import polars as pl
import pytest
from chats import write_reddit, write_whatsapp
from exports import START, posts_of, write_instagram, write_telegram
from helpers import NO_NETWORK, run_python
from manual import ROOT, blocks_of, commands_in

import earlyrisk as er
from earlyrisk.pseudonymising import Key

pytestmark = pytest.mark.slow

GUIDE = blocks_of(ROOT / "docs" / "guides" / "study.md")
FEWER_FITS = ["--repeats", "1", "--permutations", "19", "--folds", "2"]
COMMANDS = """
import json
from earlyrisk.cli.main import app
for arguments in json.loads(sys.argv[1]):
    app(arguments, standalone_mode=False)
"""
LOW = ["I feel empty", "Nothing matters now", "I cannot get up", "I am worthless", "I cry all day"]
LOW += [
    "I feel hopeless",
    "I am so alone",
    "No joy is left",
    "Everything is heavy",
    "I hate myself",
]
PLAIN = ["We baked bread", "The bus was late", "Nice match", "It rained", "Lunch at two"]
PLAIN += ["The bike is fixed", "See you soon", "Good film", "We need milk", "The cat is out"]


def write_study(folder):
    """A third are low before their second visit, and were recruited a month after the rest."""
    chance, visits, subjects = random.Random(0), [], []
    for number in range(60):
        subject, is_low = f"p{number:02}", number % 3 == 0
        start = START + timedelta(days=30 * is_low + chance.randrange(5))
        if number == 1:  # whose visit of 15 April the guide explains
            start = START.replace(year=2024, month=3, day=22)
        texts = chance.sample(PLAIN, 2) + chance.sample(LOW if is_low else PLAIN, 2)
        texts = [f"{text}, Iker. Call 600 111 2{number:02}" for text in texts]
        posts = posts_of([*texts, "written after the visits"], start, timedelta(days=7))
        said = [("Marta", post["time"], post["text"]) for post in posts]
        if number % 4 == 0:
            write_telegram(folder / subject, posts, donor=f"Marta {number}")
        elif number % 4 == 1:
            write_instagram(folder / subject, posts, username=f"marta.{number}")
        elif number % 4 == 2:
            write_whatsapp(folder / subject, [*said, ("Iker", said[-1][1], "not the donor's")])
        else:
            write_reddit(folder / subject, comments=said)
        for day, score in ((10, 99 if number == 1 else 3), (24, 15 if is_low else 4)):
            visits.append(f"{subject},{start + timedelta(days=day):%F},{score}")
        author = "Marta" * (number % 4 == 2)
        subjects.append(f"{subject},{author},Europe/Madrid,{20 + number % 11},{'fm'[number % 2]}")
    headers = [code.splitlines()[0] for mark, code in GUIDE if mark == "csv"]
    for name, header, rows in zip(("labels", "subjects"), headers, (visits, subjects), strict=True):
        (folder / f"{name}.csv").write_text("\n".join([header, *rows]))


def follow(blocks, folder, environment):
    commands = []
    for program, *arguments in commands_in("".join(blocks)):
        if program == "rm":
            for path in (folder / name for name in arguments[1:]):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            commands.append(arguments + FEWER_FITS * (arguments[0] == "evaluate"))
    return run_python(NO_NETWORK + COMMANDS, json.dumps(commands), cwd=folder, env=environment)


def test_the_study_runs_by_the_guide(tmp_path):
    er.download(tmp_path / "models")
    (tmp_path / "file").touch()
    home = str(tmp_path / "file" / "home")  # not even root can write there
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HOME": home, "XDG_CACHE_HOME": home}
    environment["EARLYRISK_MODELS"] = str(tmp_path / "models")
    write_study(study := tmp_path / "study")
    *steps, withdrawal = [code for mark, code in GUIDE if mark == "sh"]

    printed = follow(steps, tmp_path, environment)

    assert "the date of the" in printed
    posts = (tmp_path / "clean/posts.csv").read_text("utf-8")
    assert posts.count(". Call [phone]") == 240
    chats = "\n".join(re.findall(r".*(?:Telegram|WhatsApp)$", posts, re.M))  # which name Iker
    assert chats.count("[name]. Call") == 120 and "Iker" not in chats
    assert not re.search(r"Marta|p\d\d|600 111|donor", posts)
    metrics = json.loads((tmp_path / "results/metrics.json").read_text())
    assert (metrics["subjects"], metrics["at_risk"], metrics["posts"]) == (119, 20, 238)
    assert metrics["chance"]["evidence"]["better_than_chance"]
    assert 2 < metrics["models"]["evidence"]["metrics"]["days_before_tp"] < 10
    run, key = pl.read_csv(tmp_path / "run.csv"), Key.read(tmp_path / "keys/study.key")
    people = {key.pseudonym(f"p{number:02}") for number in range(60)}
    assert {case.partition("@")[0] for case in run["subject"]} == people
    assert run["days_before"].is_between(0, 14).all() and set(run["trained_on"]) == {1}
    page = (tmp_path / "p01.html").read_text("utf-8")
    assert 'id="post-2"' in page and "after the visits" not in page

    shutil.rmtree(study / "p07")
    for sheet in study.glob("*.csv"):
        sheet.write_text(re.sub(r"p07,.*\n", "", sheet.read_text()))
    printed = follow([withdrawal], tmp_path, environment)

    assert "59 subjects who remain" in printed
    others = [row for row in posts.splitlines() if key.pseudonym("p07") not in row]
    assert (tmp_path / "clean/posts.csv").read_text("utf-8").splitlines() == others
    shutil.rmtree(tmp_path / "models")
