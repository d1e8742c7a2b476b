"""The guide's commands and its Python example, as they are written."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from campaigns import assert_same
from helpers import run_python
from releases import write_mentalriskes

import earlyrisk as er

GUIDE = (Path(__file__).parents[2] / "docs" / "guides" / "campaign.md").read_text("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="the guide is written for a POSIX shell")
def test_the_guide_leads_to_a_rehearsed_submission(cohort, newcomers, tmp_path):
    write_mentalriskes(tmp_path / "release", cohort)
    write_mentalriskes(tmp_path / "trial", newcomers, split="trial")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = "\n".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.S))
    for slow, quick in {
        "--port 8765": "--port 8765 --delay 0",
        "8765": str(port),
        "--table comparison.md": "--table comparison.md --folds 2 --repeats 1 --permutations 0",
    }.items():
        script = script.replace(slow, quick)
    start = f'set -e; earlyrisk() {{ "{sys.executable}" -m earlyrisk "$@"; }}\n'
    done = subprocess.run(
        ["sh", "-c", start + script], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert "mentalriskes-2023-2a: 12 subjects" in done.stdout
    again = er.read_run(tmp_path / "again.csv")
    assert again.alert.any()
    assert_same(er.read_run(tmp_path / "sent" / "mentalriskes-2023-2a-run-0.csv"), again)
    assert "ss3" in (tmp_path / "comparison.md").read_text()
    assert "run-1" in (tmp_path / "results.tex").read_text()

    (example,) = re.findall(r"```python\n(.*?)```", GUIDE, re.S)
    assert "erisk run 1 0." in run_python(example, cwd=tmp_path)
