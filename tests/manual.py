"""Read the manual's pages, and run their examples."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from markdown_it import MarkdownIt
from typer.testing import CliRunner

from earlyrisk.cli.main import app

ROOT = Path(__file__).parents[1]


class Block(NamedTuple):
    mark: str
    code: str


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks_of(page):
    return [Block(token.info, token.content) for token in _tokens(page) if token.type == "fence"]


def links_of(page):
    inline = [child for token in _tokens(page) for child in token.children or ()]
    return [link for token in inline if (link := token.attrs.get("href") or token.attrs.get("src"))]


def anchors_of(page):
    """Return the headings' anchors, as GitHub spells them."""
    tokens = _tokens(page)
    titles = [title.content for token, title in pairwise(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands_in(script):
    """Return the words of each line."""
    lines = script.replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def run_shell(script, *, then=""):
    """Run in the working folder, and return what was printed. Every command must succeed.

    Plain calls of earlyrisk run in this process, which spares their start-up. Any other script
    gets a real shell, which goes on with `then`.
    """
    commands = commands_in(script)
    if all(words[0] == "earlyrisk" for words in commands) and not re.search(r"[$&|<>]", script):
        return "".join(_run_here(words[1:]) for words in commands)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with TemporaryFile("w+") as output:
        shell = subprocess.Popen(
            ["sh", "-ec", script + then],
            env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = shell.wait(timeout=600)
        finally:
            with suppress(ProcessLookupError):  # whatever a failure left in the background
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        printed = output.read()
    assert status == 0, printed
    return printed


def _run_here(arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
