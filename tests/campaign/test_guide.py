"""The guide's commands and its Python example, as they are written."""

import socket
import sys

import pytest
from campaigns import assert_same
from helpers import run_python
from manual import ROOT, blocks_of, run_shell
from releases import write_mentalriskes

import earlyrisk as er

pytestmark = pytest.mark.slow

GUIDE = blocks_of(ROOT / "docs" / "guides" / "campaign.md")


@pytest.mark.skipif(sys.platform == "win32", reason="the guide is written for a POSIX shell")
def test_the_guide_leads_to_a_rehearsed_submission(cohort, newcomers, tmp_path, monkeypatch):
    write_mentalriskes(tmp_path / "release", cohort)
    write_mentalriskes(tmp_path / "trial", newcomers, split="trial")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = "\n".join(code for mark, code in GUIDE if mark == "sh")
    for slow, quick in {
        "--port 8765": "--port 8765 --delay 0",
        "8765": str(port),
        "--table comparison.md": "--table comparison.md --folds 2 --repeats 1 --permutations 0",
    }.items():
        script = script.replace(slow, quick)
    monkeypatch.chdir(tmp_path)
    assert "mentalriskes-2023-2a: 12 subjects" in run_shell(script)
    again = er.read_run(tmp_path / "again.csv")
    assert again.alert.any()
    assert_same(er.read_run(tmp_path / "sent" / "mentalriskes-2023-2a-run-0.csv"), again)
    assert "ss3" in (tmp_path / "comparison.md").read_text()
    assert "run-1" in (tmp_path / "results.tex").read_text()

    (example,) = (code for mark, code in GUIDE if mark == "python")
    assert "erisk run 1 0." in run_python(example, cwd=tmp_path)
