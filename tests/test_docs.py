"""The manual is true: its examples run, its links resolve, and its reference matches the code."""

import re
import shutil
import socket
import sys
import tomllib
from contextlib import ExitStack
from operator import attrgetter
from urllib.parse import unquote

import pytest
from distributed import LocalCluster
from manual import ROOT, anchors_of, blocks_of, commands_in, links_of, run_shell
from typer.main import get_command
from workspace import write_workspace

import earlyrisk as er
from earlyrisk import campaign, models
from earlyrisk.cli.main import app
from earlyrisk.features import pictures

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
#: The other guides have tests of their own, and the benchmarks need real cohorts.
MANUAL = [ROOT / "README.md", DOCS / "guides" / "no-labels.md"]
MANUAL += sorted([*DOCS.glob("reference/*.md"), *DOCS.glob("methods/*.md")])
RUN, NOT_RUN = {"sh", "python"}, {"sh not-run", "text", "csv", "toml"}
SCHEDULER = "tcp://head:8786"
STOP_BACKGROUND = '[ -z "$!" ] || { kill $!; wait $!; }'


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def options_by_command(command, name="earlyrisk"):
    names = [flag for param in command.params for flag in (*param.opts, *param.secondary_opts)]
    found = {name: {"--help", *(flag for flag in names if flag.startswith("--"))}}
    for word, inner in getattr(command, "commands", {}).items():
        found |= options_by_command(inner, f"{name} {word}")
    return found


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


COMMANDS = options_by_command(get_command(app))
OPTIONS = set().union(*COMMANDS.values())


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    write_workspace(folder)
    return folder


@pytest.fixture
def on_this_machine(page, workspace, tmp_path, monkeypatch):
    """Enter a copy of the workspace. Return what gives an example our own port and cluster."""
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "work"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, tmp_path / "work")  # it may hold 600 MB of models
        address = ""
        if SCHEDULER in page.read_text("utf-8"):
            cluster = LocalCluster(
                n_workers=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            )
            address = stack.enter_context(cluster).scheduler_address
        yield lambda code: re.sub(r"\b8000\b", port, code).replace(SCHEDULER, address)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the examples are written for a POSIX shell")
@each([page for page in MANUAL if any(block.mark in RUN for block in blocks_of(page))])
def test_the_examples_run(page, on_this_machine, request):
    if any("with-pictures/" in block.code for block in blocks_of(page)):
        request.getfixturevalue("siglip_file")
    variables = {"__name__": "__main__"}
    for mark, code in blocks_of(page):
        if mark == "sh":
            run_shell(on_this_machine(code), then=STOP_BACKGROUND)
        elif mark == "python":
            exec(compile(on_this_machine(code), page.name, "exec"), variables)


@each(MANUAL)
def test_every_block_says_whether_it_runs(page):
    assert {block.mark for block in blocks_of(page)} <= RUN | NOT_RUN


@each(PAGES)
def test_every_link_resolves(page):
    broken = []
    for link in links_of(page):
        if "://" not in link:
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(link)
    assert not broken


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_of(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_reference_has_every_command_and_option():
    reference = (DOCS / "reference" / "commands.md").read_text("utf-8")
    assert [command for command in COMMANDS if command not in reference] == []
    assert options_in(reference) == OPTIONS


@each([*MANUAL, DOCS / "privacy.md"])
def test_no_page_names_an_option_that_does_not_exist(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    assert options_in(re.sub(r"\]\(.*?\)", "", prose)) <= OPTIONS
    synopses = (block.code for block in blocks_of(page) if block.mark in ("text", "sh not-run"))
    for line in map(" ".join, commands_in("".join(synopses))):
        if line.startswith("earlyrisk "):
            command = max((name for name in COMMANDS if line.startswith(name)), key=len)
            assert command != "earlyrisk" and options_in(line) <= COMMANDS[command], line


@pytest.mark.parametrize("package", [er, campaign, models, pictures], ids=attrgetter("__name__"))
def test_the_reference_has_every_public_name(package):
    reference = (DOCS / "reference" / "python.md").read_text("utf-8")
    assert set(package.__all__) <= set(re.findall(r"`(?:er\.)?(\w+)`", reference))


def test_the_reference_has_no_name_that_does_not_exist():
    reference = (DOCS / "reference" / "python.md").read_text("utf-8")
    assert set(re.findall(r"\ber\.(\w+)", reference)) <= set(er.__all__)


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"version: {version}" in (ROOT / "CITATION.cff").read_text("utf-8").splitlines()
    assert re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[0] == version


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")
